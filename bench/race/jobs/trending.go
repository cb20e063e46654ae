package main

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/kafka"
	"github.com/gust-stream/gust/core/window"
)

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
// trending application, which packs them. Each task must have one partition.
func trending(t *core.Topology, input string, tasks int) error {
	address, err := kafka.Parse("kafka://" + input)
	if err != nil {
		return err
	}
	t.Spout("posts", kafka.Spout(address)).Parallelism(tasks)
	t.Bolt("parse", core.BoltSpec{Reads: core.FieldsOf[string](), Streams: []core.Stream{core.StreamOf[mention](core.DefaultStream)}, Open: openParser}).
		From("posts", core.None())
	t.Bolt("count", window.Bolt(window.Spec[mention, int64, tally]{
		Shape: window.Tumbling(time.Hour),
		Time:  func(m mention) time.Time { return m.At },
		Add:   func(n int64, _ mention) int64 { return n + 1 },
		Emit:  func(w window.Window, n int64, out *core.Out[tally]) { out.Emit(tally{w.Key[0].String(), w.Start, n}) },
	})).From("parse", core.Fields("topic")).Parallelism(tasks)
	t.Bolt("rank", window.Bolt(window.Spec[tally, []tally, struct{}]{
		Shape: window.Tumbling(time.Hour),
		Time:  func(t tally) time.Time { return t.Hour },
		Add:   topTen,
		Emit: func(_ window.Window, top []tally, _ *core.Out[struct{}]) {
			r, _ := join() // The parser has already connected, so this cannot fail.
			for _, t := range top {
				r.say(t.Topic, t.Count)
			}
		},
	})).From("count", core.Global())
	return nil
}

func openParser(t *core.Task) (core.Bolt, error) {
	out, watermarks := core.Output[mention](t, core.DefaultStream), window.NewWatermarks(t, 0, time.Hour, map[string]time.Time{"posts": {}})
	var stamp string
	var at time.Time
	_, err := join()
	return core.Bolt{Execute: core.Each(t, func(post string) (err error) {
		if text := gjson.Get(post, "time").Str; text != stamp {
			if at, err = time.Parse(time.RFC3339, text); err != nil {
				return core.Reject(err)
			}
			stamp = text
			watermarks.Observe("posts", at)
		}
		for _, rest, found := strings.Cut(gjson.Get(post, "text").Str, "#"); found; _, rest, found = strings.Cut(rest, "#") {
			tag, _, _ := strings.Cut(rest, " ")
			out.Emit(mention{strings.ToLower(tag), at})
		}
		return nil
	})}, err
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
