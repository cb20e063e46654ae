package bolts

import (
	"iter"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
)

// keptSegments is how many segments a task caches. Any other segment is counted from the log when it is asked
// for.
const keptSegments = 32

// A view is the cache that a task has computed from its logs under one filter.
type view[T any] struct {
	filter  *marks.Filter
	derived T
}

// views holds the view of all posts, and the views of the most recently used segments.
//
// The rejected alternative stores a segment's posts again, in separate logs. That multiplies what is written,
// and what a deletion must rewrite.
type views[T any] struct {
	derive   func(*marks.Filter) T
	all      view[T]
	segments []view[T] // segments has the most recently used view first.
}

// reset drops all cached views, and sets the new set of removed posts.
func (vs *views[T]) reset(removed marks.Set) {
	vs.all, vs.segments = vs.open(&marks.Filter{Removed: removed}), nil
}

func (vs *views[T]) open(filter *marks.Filter) view[T] { return view[T]{filter, vs.derive(filter)} }

// of returns the view for a segment's key, or the view of all posts for "".
func (vs *views[T]) of(segment string) view[T] {
	mark := marks.OfSegment(segment)
	if mark == 0 {
		return vs.all
	}
	var found view[T]
	if i := slices.IndexFunc(vs.segments, func(v view[T]) bool { return v.filter.Segment == mark }); i >= 0 {
		found = vs.segments[i]
		vs.segments = slices.Delete(vs.segments, i, i+1)
	} else {
		found = vs.open(&marks.Filter{Removed: vs.all.filter.Removed, Segment: mark})
	}
	vs.segments = slices.Insert(vs.segments[:min(len(vs.segments), keptSegments-1)], 0, found)
	return found
}

func (vs *views[T]) each() iter.Seq[view[T]] {
	return func(yield func(view[T]) bool) {
		if yield(vs.all) {
			slices.Values(vs.segments)(yield)
		}
	}
}
