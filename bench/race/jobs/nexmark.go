package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/examples/nexmark/queries"
	"github.com/gust-stream/gust/internal/nexmark"
)

// nexmarkQuery runs one of the example's queries. ../nexmark_reports.go describes what it tells the referee.
//
// The input is QUERY,EVENTS,FRESH. EVENTS is the length of each partition. FRESH is 0, or a time in Unix milliseconds.
// A result is reported at once if its bid is from that time or later.
func nexmarkQuery(t *core.Topology, input string, tasks int) error {
	var name string
	var events, fresh int64
	if _, err := fmt.Sscan(strings.ReplaceAll(input, ",", " "), &name, &events, &fresh); err != nil {
		return fmt.Errorf("%q is not a query and two numbers: %w", input, err)
	}
	if err := queries.Add(t, name, tasks); err != nil {
		return err
	}
	query, _ := nexmark.Find(name)
	t.Spout("events", pacedEvents(events)).Parallelism(nexmark.Partitions)
	t.Bolt("sink", checksumSink(query)).From("results", core.None())
	if fresh != 0 {
		t.Bolt("fresh", freshResults(fresh)).From("results", core.None())
	}
	return nil
}

// pacedEvents emits the events that the referee has released, and reports its position after each commit.
func pacedEvents(events int64) core.SpoutSpec {
	spec := nexmark.Spout(nexmark.Source{Events: events})
	spec.Open = func(t *core.Task) (core.Spout, error) {
		r, err := join()
		if err != nil {
			return core.Spout{}, err
		}
		partition, _ := t.Index()
		var reached, saved, requests int64
		pace := nexmark.Pace{
			Released: func() int64 {
				if at := r.at.Load(); at != requests && at == reached && partition == 0 {
					requests = at
					t.RequestCheckpoint()
				}
				return r.until.Load()
			},
			Reached: func(_ int, events int64) {
				reached = events
				r.say(fmt.Sprint("reached,", partition), events)
			},
			Close: func() error {
				r.spouts.Delete(t)
				r.say("closed", int64(partition))
				return nil
			},
		}
		r.spouts.Store(t, nil)
		spout, err := nexmark.Spout(nexmark.Source{Events: events, Pace: func(*core.Task) (nexmark.Pace, error) { return pace, nil }}).Open(t)
		save := spout.Save
		spout.Save = func(checkpoint uint64) (map[string][]byte, error) {
			saved = reached // The spout has emitted at least that many.
			return save(checkpoint)
		}
		spout.Committed = func(checkpoint uint64) error {
			r.say(fmt.Sprintf("position,%d,%d", checkpoint, partition), saved)
			return nil
		}
		return spout, err
	}
	return spec
}

// checksumSink reports its part of the checksum after each commit.
func checksumSink(query nexmark.Query) core.BoltSpec {
	spec := query.Sink(nil)
	spec.Open = func(t *core.Task) (core.Bolt, error) {
		r, err := join()
		if err != nil {
			return core.Bolt{}, err
		}
		var part nexmark.Checksum
		sink, err := query.Sink(func(_ int, saved nexmark.Checksum) { part = saved }).Open(t)
		committed := sink.Committed
		sink.Committed = func(checkpoint uint64) error {
			err := committed(checkpoint)
			task, tasks := t.Index()
			r.say(fmt.Sprintf("checksum,%d,%d,%d,%d", checkpoint, task, tasks, part.Rows), part.Sum)
			return err
		}
		return sink, err
	}
	return spec
}

// freshResults reports a result for each millisecond of bids, from the given one on.
func freshResults(fromMillis int64) core.BoltSpec {
	type result struct{ Time time.Time }
	return core.BoltSpec{Reads: core.FieldsOf[result](), Open: func(t *core.Task) (core.Bolt, error) {
		r, err := join()
		task, _ := t.Index()
		next := fromMillis
		return core.Bolt{Execute: core.Each(t, func(in result) error {
			if millis := in.Time.UnixMilli(); millis >= next {
				next = millis + 1
				r.say(fmt.Sprint("fresh,", task), millis)
			}
			return nil
		})}, err
	}}
}
