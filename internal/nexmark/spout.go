package nexmark

import (
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/gust-stream/gust/core"
)

// These are the streams of [Spout].
const (
	Persons  = "persons"
	Auctions = "auctions"
	Bids     = "bids"
)

const (
	// delay is how far the watermark is behind the newest event, as in the benchmark's published tables.
	delay = 4 * time.Second
	// lastStep is how far the watermark moves on after the last event. It closes every window.
	lastStep = time.Minute
	// watermarkEvents is how many events lie between two watermarks. That is 200 ms of event time.
	watermarkEvents = 200 * roundEvents
)

// A Source says how many events a [Spout] emits.
type Source struct {
	// Events is the length of each partition.
	Events int64
	// Pace, if set, is called when a task opens, and lets a benchmark release the events in steps.
	// A paced spout does not end, so that the end of the input is no part of the measured work.
	Pace func(*core.Task) (Pace, error)
}

// A Pace controls one task of a spout.
type Pace struct {
	// Released returns how many events of each partition may be emitted. Call [core.Task.Wake] when it grows.
	Released func() int64
	// Reached is called when the task has emitted that many.
	Reached func(partition int, events int64)
	Close   func() error
}

var sharedGenerator = sync.OnceValue(NewGenerator)

// Spout returns the source of all events. It needs one task for each of the [Partitions].
func Spout(source Source) core.SpoutSpec {
	return core.SpoutSpec{
		Streams:     []core.Stream{core.StreamOf[Person](Persons), core.StreamOf[Auction](Auctions), core.StreamOf[Bid](Bids)},
		RunsInTests: true,
		Open:        source.open,
	}
}

type spout struct {
	*Generator
	Source
	pace      Pace
	task      *core.Task
	persons   *core.Out[Person]
	auctions  *core.Out[Auction]
	bids      *core.Out[Bid]
	round     [roundEvents]Bid // round has the bids that are made but not yet emitted. Each step is quicker in a loop of its own.
	partition int
	next      int64
	reported  int64 // reported is the number that Reached was last called with, or -1.
}

func (source Source) open(t *core.Task) (_ core.Spout, err error) {
	partition, tasks := t.Index()
	if tasks != Partitions {
		return core.Spout{}, fmt.Errorf("the events have %d partitions, so their spout needs %[1]d tasks, not %d", Partitions, tasks)
	}
	s := &spout{
		Generator: sharedGenerator(), Source: source, task: t, partition: partition, reported: -1,
		persons: core.Output[Person](t, Persons), auctions: core.Output[Auction](t, Auctions), bids: core.Output[Bid](t, Bids),
	}
	name := strconv.Itoa(partition)
	if saved, found := t.Restored()[name]; found {
		s.next, err = strconv.ParseInt(string(saved), 10, 64)
	}
	if err == nil && source.Pace != nil {
		s.pace, err = source.Pace(t)
	}
	return core.Spout{
		Next:  s.emitRound,
		Save:  func(uint64) (map[string][]byte, error) { return map[string][]byte{name: fmt.Append(nil, s.next)}, nil },
		Close: s.pace.Close,
	}, err
}

func (s *spout) emitRound() error {
	limit := s.Events
	if s.pace.Released != nil {
		limit = min(limit, s.pace.Released())
	}
	if s.next >= limit {
		return s.pause()
	}
	end, bids := min(limit, s.next-s.next%roundEvents+roundEvents), 0
	for n := s.next; n < end; n++ {
		switch KindOf(n) {
		case IsPerson:
			s.persons.Emit(s.Person(s.partition, n))
		case IsAuction:
			s.auctions.Emit(s.Auction(s.partition, n))
		case IsBid:
			s.fillBid(&s.round[bids], s.partition, n)
			bids++
		}
	}
	for i := range bids {
		s.bids.Emit(s.round[i])
	}
	s.next = end
	s.task.SetWatermark(timeOf(end - end%watermarkEvents).Add(-delay))
	return nil
}

func (s *spout) pause() error {
	if s.pace.Released == nil {
		return io.EOF
	}
	if s.next == s.Events {
		s.task.SetWatermark(timeOf(s.next).Add(lastStep))
	}
	if s.reported != s.next {
		s.reported = s.next
		s.pace.Reached(s.partition, s.next)
	}
	return core.ErrIdle
}
