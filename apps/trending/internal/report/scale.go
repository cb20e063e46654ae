package report

import (
	"cmp"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/history"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// regroup sums minutes in pieces of a length. It leaves out the empty ones.
func regroup(minutes []history.Piece, length int64) (pieces []history.Piece) {
	for _, m := range minutes {
		start := tally.Floor(m.Start, length)
		if len(pieces) == 0 || pieces[len(pieces)-1].Start != start {
			pieces = append(pieces, history.Piece{Start: start})
		}
		pieces[len(pieces)-1].Posts += m.Posts
	}
	return pieces
}

// fullest returns the fewest pieces that hold a share of the posts, the fullest first.
func fullest(pieces []history.Piece, share float64) []history.Piece {
	pieces = slices.Clone(pieces)
	slices.SortStableFunc(pieces, func(a, b history.Piece) int { return cmp.Compare(b.Posts, a.Posts) })
	var all, held int64
	for _, p := range pieces {
		all += p.Posts
	}
	for i, p := range pieces {
		held += p.Posts
		if float64(held) >= share*float64(all) {
			return pieces[:i+1]
		}
	}
	return nil
}

// suitableWindow returns the shortest usual window that has enough posts to find
// stories in, and that does not give more lists than a person would read.
func suitableWindow(minutes []history.Piece) int64 {
	const enoughPosts, fewWindows = 300, 4
	if len(minutes) == 0 {
		return tally.Hour
	}
	for _, w := range [...]struct {
		length int64
		most   int
	}{{15, 48}, {tally.Hour, 200}, {6 * tally.Hour, 200}, {tally.Day, 400}} {
		pieces := regroup(minutes, w.length)
		half, busy := fullest(pieces, 0.5), len(fullest(pieces, 0.9))
		if busy <= fewWindows || busy <= w.most && half[len(half)-1].Posts >= enoughPosts {
			return w.length
		}
	}
	return tally.Week
}

// maxBusyPeriods is how many parts a timeline may have.
const maxBusyPeriods = 12

// busyPeriods returns the parts of the feed that a timeline shows. It leaves out
// long, nearly empty times, such as the months between a few old posts and the rest.
// The minutes in keep are always shown.
func busyPeriods(minutes []history.Piece, window int64, keep []int64) []tally.Span {
	if len(minutes) == 0 {
		return nil
	}
	unit := min(window, tally.Day)
	busy := fullest(regroup(minutes, unit), 0.98)
	starts := make([]int64, 0, len(busy)+len(keep))
	for _, p := range busy {
		starts = append(starts, p.Start)
	}
	for _, minute := range keep {
		starts = append(starts, tally.Floor(minute, unit))
	}
	slices.Sort(starts)
	starts = slices.Compact(starts)

	// A gap is left out if it would take a large part of the width.
	long := max(6, int64(len(starts))/2) * unit
	var gaps []tally.Span
	for i := 1; i < len(starts); i++ {
		if gap := (tally.Span{From: starts[i-1] + unit, To: starts[i]}); gap.Len() >= long {
			gaps = append(gaps, gap)
		}
	}
	slices.SortStableFunc(gaps, func(a, b tally.Span) int { return cmp.Compare(b.Len(), a.Len()) })
	gaps = gaps[:min(len(gaps), maxBusyPeriods-1)]
	slices.SortFunc(gaps, func(a, b tally.Span) int { return cmp.Compare(a.From, b.From) })

	all := tally.Span{From: minutes[0].Start, To: minutes[len(minutes)-1].Start + 1}
	if starts[0]-all.From >= long {
		all.From = starts[0]
	}
	if last := starts[len(starts)-1] + unit; all.To-last >= long {
		all.To = last
	}
	var parts []tally.Span
	for _, gap := range gaps {
		parts = append(parts, tally.Span{From: all.From, To: gap.From})
		all.From = gap.To
	}
	return append(parts, all)
}

// quietPeriods returns the long times within some busy periods that have under a tenth of the
// usual volume, such as the night between two runs of a collection.
func quietPeriods(minutes []history.Piece, window int64, parts []tally.Span) (quietPeriods []tally.Span) {
	unit := min(window, tally.Day)
	pieces := regroup(minutes, unit)
	half := fullest(pieces, 0.5)
	busy := slices.DeleteFunc(pieces, func(p history.Piece) bool { return 10*p.Posts < half[len(half)-1].Posts })
	long := max(6, int64(len(busy))/2) * unit
	for _, part := range parts {
		from := part.From
		add := func(to int64) {
			if to-from >= long {
				quietPeriods = append(quietPeriods, tally.Span{From: from, To: to})
			}
		}
		for _, p := range busy {
			if p.Start+unit > part.From && p.Start < part.To {
				add(p.Start)
				from = p.Start + unit
			}
		}
		add(part.To)
	}
	return quietPeriods
}

// roundLength returns the shortest round length of time that cuts the given minutes into at most n pieces.
func roundLength(minutes, n int64) int64 {
	for _, length := range [...]int64{1, 2, 3, 5, 10, 15, 30, tally.Hour, 2 * tally.Hour, 3 * tally.Hour, 6 * tally.Hour, 12 * tally.Hour} {
		if minutes <= n*length {
			return length
		}
	}
	return tally.Ceil(minutes, n*tally.Day) / n
}

// widened returns the shortest span of whole steps that holds another.
func widened(span tally.Span, step int64) tally.Span {
	return tally.Span{From: tally.Floor(span.From, step), To: tally.Ceil(span.To, step)}
}

func overlap(a, b tally.Span) tally.Span {
	return tally.Span{From: max(a.From, b.From), To: min(a.To, b.To)}
}
