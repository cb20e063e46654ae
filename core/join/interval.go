package join

import (
	"fmt"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/eventtime"
)

// Interval returns a bolt that pairs each left tuple with the right tuples of its key that are near it in event
// time. A pair matches if the right time minus the left time is between from and to, both included. Either may
// be negative. For example, Interval(spec, 0, time.Hour, emit) finds the payments within an hour after their
// order.
//
// emit is called for a pair as soon as both tuples have arrived. Its pointers are valid until it returns, and
// it must not change what they refer to.
//
// The watermark is held back so that neither tuple's time is late for a bolt downstream.
func Interval[L, R, O any](spec Spec[L, R], from, to time.Duration, emit func(left *L, right *R, out *core.Out[O])) core.BoltSpec {
	var invalid error
	switch {
	case emit == nil:
		invalid = errNoEmit
	case from > to:
		invalid = fmt.Errorf("the interval from %v to %v is empty", from, to)
	case from < -eventtime.Longest || to > eventtime.Longest:
		invalid = fmt.Errorf("the interval from %v to %v reaches further than 20 years", from, to)
	}
	settings := fmt.Sprintf("%v, by an interval from %v to %v", spec.Kind.name(), from, to)
	return bolt(spec, settings, invalid, func(j *joiner[L, R], out *core.Out[O]) method[L, R] {
		left, right := openWaiting(j.left, "left", from, to), openWaiting(j.right, "right", -to, -from)
		emitLeft := func(l *L, r *R) { emit(l, r, out) }
		emitRight := func(r *R, l *L) { emit(l, r, out) }
		j.task.HoldWatermark(func(input time.Time) time.Time { return input.Add(-max(to, -from)) })
		return method[L, R]{
			left:  intervalHandlers(left, right, emitLeft),
			right: intervalHandlers(right, left, emitRight),
			timer: func(at int64, tag string) {
				if tag == left.tag {
					left.expire(at, func(l *L) { emitLeft(l, nil) })
				} else {
					right.expire(at, func(r *R) { emitRight(r, nil) })
				}
			},
		}
	})
}

// waiting holds one side's tuples, in the order of their times, until no match can come. A tuple reads only its
// matches on the other side, even if its key has many more tuples.
type waiting[T any] struct {
	*side[T]
	tag      string // tag is the name of the table, and the tag of the timers.
	table    *core.Table[entry[T]]
	from, to int64 // A match is between from and to later than a tuple of this side.
	// slot is the length of time in which a key's tuples share one timer. On an outer side it is a nanosecond,
	// so that each unmatched tuple is emitted as early as possible.
	slot int64
}

type entry[T any] struct {
	Row     T
	Matched bool // Only an outer side keeps Matched up to date.
}

const (
	// slots is how many timers a busy key needs for the length of the interval, on an inner side.
	slots = 8
	// longestSlot keeps the timers of the longest interval within the range of event time.
	longestSlot = int64(24 * time.Hour)
)

func openWaiting[T any](s *side[T], name string, from, to time.Duration) *waiting[T] {
	w := &waiting[T]{
		side: s, tag: name, from: int64(from), to: int64(to), slot: 1,
		table: core.OpenTable(s.task, core.StateSpec[entry[T]]{Name: name, Packed: true}),
	}
	if !s.outer {
		w.slot = min(max(1, (w.to-w.from)/slots), longestSlot)
	}
	return w
}

func intervalHandlers[T, U any](own *waiting[T], other *waiting[U], emit func(*T, *U)) handlers[T] {
	// The body of the scan is made only once. A loop's body, and all that it uses, would be allocated for each tuple.
	var current entry[T]
	pair := func(subkey string, match entry[U]) bool {
		emit(own.lend(current.Row), other.lend(match.Row))
		current.Matched = true
		if other.outer && !match.Matched {
			other.table.Set(subkey, entry[U]{match.Row, true})
		}
		return true
	}
	return handlers[T]{
		add: func(at int64, row T) {
			current = entry[T]{Row: row}
			other.table.Scan(eventtime.Subkey(at+own.from), eventtime.Subkey(at+own.to+1))(pair)
			own.table.Set(string(own.subkey(at)), current)
			slotEnd := at - eventtime.Mod(at, own.slot) + own.slot
			setTimer(own.task, slotEnd+own.to, own.tag)
		},
		unmatched: func(_ int64, row T) { emit(own.lend(row), nil) },
	}
}

// expire drops the slot whose timer has fired. Any match for its tuples would now be late.
func (w *waiting[T]) expire(timer int64, unmatched func(*T)) {
	slotEnd := timer - w.to
	for subkey, e := range w.table.Scan(eventtime.Subkey(slotEnd-w.slot), eventtime.Subkey(slotEnd)) {
		if w.outer && !e.Matched {
			unmatched(w.lend(e.Row))
		}
		w.table.Delete(subkey)
	}
}
