package join

import (
	"fmt"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/window"
	"github.com/gust-stream/gust/internal/eventtime"
)

// Window returns a bolt that pairs the tuples of a key that are in the same tumbling
// or sliding window of event time. Two tuples are a pair in each window that holds both.
//
// emit is called when the window [start, end) closes. Its pointers follow the same rules as in [Interval]. A
// tuple is late once its earliest window has closed.
//
// The watermark is held back to the start of the earliest open window, so a bolt downstream can use start, or
// either tuple's time, as its event time.
func Window[L, R, O any](spec Spec[L, R], shape window.Shape, emit func(start, end time.Time, left *L, right *R, out *core.Out[O])) core.BoltSpec {
	g, invalid := gridOf(shape)
	if emit == nil {
		invalid = errNoEmit
	}
	return bolt(spec, fmt.Sprintf("by %v", shape), invalid, func(j *joiner[L, R], out *core.Out[O]) method[L, R] {
		w := &windows[L, R]{
			grid: g, left: openWindowed(j.left, "left"), right: openWindowed(j.right, "right"),
			emit: func(end int64, l *L, r *R) { emit(eventtime.At(end-g.size), eventtime.At(end), l, r, out) },
		}
		j.task.HoldWatermark(func(input time.Time) time.Time {
			if eventtime.Check(input) != nil {
				return input.Add(-time.Duration(g.size)) // The grid's arithmetic could overflow.
			}
			return eventtime.At(g.firstEnd(input.UnixNano()) - g.size)
		})
		return method[L, R]{
			left:  w.left.windowHandlers(g, func(end int64, l *L) { w.emit(end, l, nil) }),
			right: w.right.windowHandlers(g, func(end int64, r *R) { w.emit(end, nil, r) }),
			timer: func(end int64, _ string) { w.closeAt(end) },
		}
	})
}

// A grid describes a shape's windows in nanoseconds.
type grid struct {
	size, slide int64
	anEnd       int64 // anEnd is the end of any one window, which aligns the grid.
}

func gridOf(shape window.Shape) (grid, error) {
	start, end, err := shape.First(time.Unix(0, 0))
	if err != nil {
		return grid{}, err
	}
	_, next, err := shape.First(end)
	return grid{size: int64(end.Sub(start)), slide: int64(next.Sub(end)), anEnd: end.UnixNano()}, err
}

// firstEnd returns the end of the earliest window that holds at.
func (g grid) firstEnd(at int64) int64 { return at - eventtime.Mod(at-g.anEnd, g.slide) + g.slide }

// windowed holds one side's tuples, each once, until the last window that holds it has closed.
type windowed[T any] struct {
	*side[T]
	table *core.Table[T]
}

func openWindowed[T any](s *side[T], name string) windowed[T] {
	return windowed[T]{s, core.OpenTable(s.task, core.StateSpec[T]{Name: name, Packed: true})}
}

func (s windowed[T]) windowHandlers(g grid, unmatched func(end int64, row *T)) handlers[T] {
	return handlers[T]{
		deadline: g.firstEnd,
		add: func(at int64, row T) {
			s.table.Set(string(s.subkey(at)), row)
			setTimer(s.task, g.firstEnd(at), "")
		},
		unmatched: func(at int64, row T) {
			for end := g.firstEnd(at); end-g.size <= at; end += g.slide {
				unmatched(end, s.lend(row))
			}
		},
	}
}

// windows holds the open windows. A key with tuples always has a timer for its earliest window.
type windows[L, R any] struct {
	grid
	left  windowed[L]
	right windowed[R]
	emit  func(end int64, l *L, r *R)
}

// closeAt emits one window of the current key, and drops the tuples that no later window holds. It keeps
// neither side in memory, since a key's tuples may not fit.
func (w *windows[L, R]) closeAt(end int64) {
	from, to := eventtime.Subkey(end-w.size), eventtime.Subkey(end)
	kept := eventtime.Subkey(end - w.size + w.slide)
	hasLeft, hasRight, shared := false, true, false
	for subkey, l := range w.left.table.Scan(from, to) {
		hasLeft = true
		hasRight = hasRight && w.pair(end, l, from, to)
		if !hasRight && w.left.outer {
			w.emit(end, w.left.lend(l), nil)
		}
		shared = w.left.keep(subkey, kept) || shared
	}
	if hasRight {
		for subkey, r := range w.right.table.Scan(from, to) {
			if !hasLeft && w.right.outer {
				w.emit(end, nil, w.right.lend(r))
			}
			shared = w.right.keep(subkey, kept) || shared
		}
	}
	if shared {
		setTimer(w.left.task, end+w.slide, "")
	}
}

// pair emits a left tuple with each right one in a range, and reports whether there was any.
func (w *windows[L, R]) pair(end int64, l L, from, to string) (found bool) {
	for _, r := range w.right.table.Scan(from, to) {
		w.emit(end, w.left.lend(l), w.right.lend(r))
		found = true
	}
	return found
}

// keep deletes a tuple that comes before the subkey from, and reports whether the tuple stays.
func (s windowed[T]) keep(subkey, from string) bool {
	if subkey < from {
		s.table.Delete(subkey)
	}
	return subkey >= from
}
