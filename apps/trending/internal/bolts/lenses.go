package bolts

import (
	"iter"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
)

// keptSegments is how many segments a task keeps ready. Any other is counted from
// the log when it is asked for.
const keptSegments = 32

// A lens is what a task has derived from its logs under one filter.
type lens[T any] struct {
	filter  *marks.Filter
	derived T
}

// lenses holds the lens of all posts, and those of the segments that were asked for last.
//
// The design that lost stores a segment's posts again in logs of its own. That
// multiplies what is written, and what a deletion must rewrite.
type lenses[T any] struct {
	derive   func(*marks.Filter) T
	all      lens[T]
	segments []lens[T] // the most recently used first
}

// reset drops all that was derived, and takes a new set of removed posts.
func (ls *lenses[T]) reset(removed marks.Set) {
	ls.all, ls.segments = ls.open(&marks.Filter{Removed: removed}), nil
}

func (ls *lenses[T]) open(filter *marks.Filter) lens[T] { return lens[T]{filter, ls.derive(filter)} }

// of returns the lens of a segment's key, or that of all posts for "".
func (ls *lenses[T]) of(segment string) lens[T] {
	mark := marks.OfSegment(segment)
	if mark == 0 {
		return ls.all
	}
	var found lens[T]
	if i := slices.IndexFunc(ls.segments, func(l lens[T]) bool { return l.filter.Segment == mark }); i >= 0 {
		found = ls.segments[i]
		ls.segments = slices.Delete(ls.segments, i, i+1)
	} else {
		found = ls.open(&marks.Filter{Removed: ls.all.filter.Removed, Segment: mark})
	}
	ls.segments = slices.Insert(ls.segments[:min(len(ls.segments), keptSegments-1)], 0, found)
	return found
}

func (ls *lenses[T]) each() iter.Seq[lens[T]] {
	return func(yield func(lens[T]) bool) {
		if yield(ls.all) {
			slices.Values(ls.segments)(yield)
		}
	}
}
