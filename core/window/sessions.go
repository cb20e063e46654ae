package window

import (
	"math"
	"slices"
	"sort"

	"github.com/gust-stream/gust/core"
)

// A session is an open session window. It covers [Start, End).
type session[A any] struct {
	Start, End int64
	Part       part[A]
}

// sessions implements session windows. A key's open sessions are sorted and do not overlap, and the key has a
// timer at or before the end of the first session. A timer is not moved when its session grows. It is set again
// when it fires early, so most tuples touch no timer.
type sessions[I, A, O any] struct {
	*bolt[I, A, O]
	open *core.State[[]session[A]]
}

func openSessions[I, A, O any](b *bolt[I, A, O]) sessions[I, A, O] {
	return sessions[I, A, O]{b, core.OpenState(b.task, core.StateSpec[[]session[A]]{Name: "sessions"})}
}

// deadline makes every tuple before the watermark late, because it might belong to a session that has closed.
func (s sessions[I, A, O]) deadline(at int64) int64 { return at + 1 }

func (s sessions[I, A, O]) add(at int64, in I) {
	open, _ := s.open.Get()
	joined := session[A]{Start: at, End: at + s.Shape.size}
	// Every session is at least a gap long, so the tuple overlaps two at most.
	from := sort.Search(len(open), func(i int) bool { return open[i].End > at })
	to := from
	for ; to < len(open) && open[to].Start < at+s.Shape.size; to++ {
		joined.Start, joined.End = min(joined.Start, open[to].Start), max(joined.End, open[to].End)
		if to == from {
			joined.Part = open[to].Part
		} else {
			joined.Part = s.merged(joined.Part, open[to].Part)
		}
	}
	joined.Part = s.added(joined.Part, in)
	s.open.Set(slices.Replace(open, from, to, joined))
	if to == 0 {
		s.setTimer(joined.End)
	}
}

func (s sessions[I, A, O]) closeAt(end int64) {
	open, _ := s.open.Get()
	for len(open) > 0 && open[0].End <= end {
		s.emit(open[0].Start, open[0].End, open[0].Part)
		s.discard(open[0].Part)
		open = open[1:]
	}
	if len(open) == 0 {
		s.open.Delete()
		return
	}
	s.open.Set(open)
	s.setTimer(open[0].End)
}

func (s sessions[I, A, O]) closeAll() {
	for range s.open.All() {
		s.closeAt(math.MaxInt64)
	}
}
