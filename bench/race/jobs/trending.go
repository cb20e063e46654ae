package main

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/jsonlite"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/kafka"
	"github.com/gust-stream/gust/core/window"
)

// partitions is the topic's number of partitions.
const partitions = 16

type post struct {
	Partition int
	Value     string
}

type mention struct {
	Topic string
	At    time.Time
}

type tally struct {
	Topic string
	Hour  time.Time
	Count int64
}

// trending is the peers' algorithm, with a tuple for each hashtag. It is not the
// trending application, which packs them.
func trending(t *core.Topology, input string, tasks int) error {
	address, err := kafka.Parse("kafka://" + input)
	if err != nil {
		return err
	}
	t.Spout("posts", kafka.Spout(address)).Parallelism(tasks)
	t.Bolt("parse", core.BoltSpec{Reads: core.FieldsOf[post](), Streams: []core.Stream{core.StreamOf[mention](core.DefaultStream)}, Open: openParser}).
		From("posts", core.None())
	t.Bolt("count", asCounter(window.Bolt(window.Spec[mention, int64, tally]{
		Shape: window.Tumbling(time.Hour),
		Time:  func(m mention) time.Time { return m.At },
		Add:   func(n int64, _ mention) int64 { return n + 1 },
		Emit:  func(w window.Window, n int64, out *core.Out[tally]) { out.Emit(tally{w.Key[0].String(), w.Start, n}) },
	}))).From("parse", core.Fields("topic")).Parallelism(tasks)
	t.Bolt("rank", window.Bolt(window.Spec[tally, []tally, struct{}]{
		Shape: window.Tumbling(time.Hour),
		Time:  func(t tally) time.Time { return t.Hour },
		Add:   topTen,
		Emit: func(_ window.Window, top []tally, _ *core.Out[struct{}]) {
			r, _ := join() // The parser in this worker has already connected, so this cannot fail.
			for _, t := range top {
				r.say(t.Topic, t.Count)
			}
		},
	})).From("count", core.Global())
	return nil
}

// asCounter tells the referee where the bolt's tasks run.
func asCounter(spec core.BoltSpec) core.BoltSpec {
	open := spec.Open
	spec.Open = func(t *core.Task) (core.Bolt, error) {
		if _, err := joinAs("@counter"); err != nil {
			return core.Bolt{}, err
		}
		return open(t)
	}
	return spec
}

// openParser moves a partition's watermark as soon as an hour begins there, as the peers do.
func openParser(t *core.Task) (core.Bolt, error) {
	own := map[string]time.Time{}
	for partition, tasks := t.Index(); partition < partitions; partition += tasks {
		own[strconv.Itoa(partition)] = time.Time{}
	}
	out, watermarks := core.Output[mention](t, core.DefaultStream), window.NewWatermarks(t, 0, time.Hour, own)
	var nextHour [partitions]time.Time
	var reader postReader
	_, err := joinAs("@source")
	return core.Bolt{Execute: core.Each(t, func(p post) error {
		if err := reader.read(p.Value); err != nil {
			return core.Reject(err)
		}
		if !reader.at.Before(nextHour[p.Partition]) {
			nextHour[p.Partition] = reader.at.Truncate(time.Hour).Add(time.Hour)
			watermarks.Observe(strconv.Itoa(p.Partition), reader.at)
		}
		for _, rest, found := strings.Cut(reader.text, "#"); found; _, rest, found = strings.Cut(rest, "#") {
			tag, _, _ := strings.Cut(rest, " ")
			out.Emit(mention{strings.ToLower(tag), reader.at})
		}
		return nil
	})}, err
}

// A postReader does the work of the peers' PostReader. It checks every field in one pass of a streaming parser, and
// parses a time only if it differs from the one before.
type postReader struct {
	at          time.Time
	stamp, text string
	json        jsonlite.Iterator
}

func (r *postReader) read(post string) error {
	r.json.Reset(post)
	if !utf8.ValidString(post) || !r.json.Next() || r.json.Kind() != jsonlite.Object {
		return errors.New("the post is not a JSON object")
	}
	for name, err := range r.json.Object {
		if err != nil {
			return err
		}
		if err := r.readField(name); err != nil {
			return err
		}
	}
	return r.json.Err()
}

func (r *postReader) readField(name string) error {
	if r.json.Kind() != jsonlite.String {
		_, err := r.json.Value()
		return err
	}
	value, err := r.json.String()
	switch {
	case err != nil:
	case name == "text":
		r.text = value
	case name == "time" && value != r.stamp:
		r.stamp = value
		r.at, err = time.Parse(time.RFC3339, value)
	}
	return err
}

func topTen(top []tally, t tally) []tally {
	place, _ := slices.BinarySearchFunc(top, t, func(a, b tally) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), strings.Compare(a.Topic, b.Topic))
	})
	if place == 10 {
		return top
	}
	return slices.Insert(top[:min(len(top), 9)], place, t)
}
