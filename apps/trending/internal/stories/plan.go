package stories

import (
	"math/bits"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

const (
	// Above these sizes, a window and a baseline are sampled. So the cost of
	// finding stories is bounded at any rate of posts.
	windowPosts   = 600_000
	baselinePosts = 300_000

	// A baseline reaches back two days, so that it has this time of day twice.
	// In a sparse feed it goes on until it has enoughPosts.
	baselineLength = 2*tally.Day + sameTime
	enoughPosts    = 20_000
	// sameTime is how far from the window's time of day still counts as that time.
	sameTime = tally.Hour

	maxSlices = 12
)

// An Hour is the number of stored posts in one hour of the clock.
type Hour struct{ Start, Posts int64 }

// Reach returns the span whose posts can bear on the stories of a window.
func Reach(window tally.Span) tally.Span {
	return tally.Span{From: tally.Floor(window.From-max(tally.Week, 4*window.Len()), tally.Day), To: window.To}
}

// scope returns the scope of a span, sampled at a step.
func (q *Query) scope(span tally.Span, step int64) postlog.Scope {
	scope := postlog.Scope{Span: span, Step: step, Removed: q.Removed}
	for _, hour := range q.hoursIn(span) {
		scope.Hours = append(scope.Hours, hour.Start)
	}
	return scope
}

// hoursIn returns the hours that overlap a span.
func (q *Query) hoursIn(span tally.Span) []Hour {
	if span.Len() == 0 {
		return nil
	}
	find := func(minute int64) int {
		i, _ := slices.BinarySearchFunc(q.Hours, minute, func(h Hour, minute int64) int { return int(h.Start - minute) })
		return i
	}
	return q.Hours[find(tally.Floor(span.From, tally.Hour)):find(span.To)]
}

func (q *Query) postsIn(span tally.Span) (posts int64) {
	for _, hour := range q.hoursIn(span) {
		posts += hour.Posts
	}
	return posts
}

// stepFor returns the least step at which a sample of some posts has at most so many.
func stepFor(posts, most int64) int64 { return 1 << bits.Len64(uint64(max(0, posts-1)/most)) }

// baseline returns the posts before the window that show what is usual. It
// starts at a whole day, so that it seldom loses posts as the window moves.
func (q *Query) baseline() postlog.Scope {
	span := tally.Span{From: tally.Floor(q.Window.From-max(baselineLength, 2*q.Window.Len()), tally.Day), To: q.Window.From}
	for oldest := Reach(q.Window).From; span.From > oldest && q.postsIn(span) < enoughPosts; {
		span.From = max(oldest, span.From-tally.Ceil(span.Len()/4, tally.Day))
	}
	return q.scope(span, stepFor(q.postsIn(span), baselinePosts))
}

// sliceStarts cuts a window into equal slices that end with it. The first may be shorter.
func sliceStarts(window tally.Span) []int64 {
	length := tally.Ceil(window.Len(), maxSlices) / maxSlices
	var starts []int64
	for end := window.To; end > window.From; end -= length {
		starts = append(starts, max(window.From, end-length))
	}
	slices.Reverse(starts)
	return starts
}

// The columns of a baseline's counts.
const (
	otherTimes = iota
	sameTimes
)

// byTimeOfDay returns a query that counts the window's time of day, on earlier
// days, apart from the rest of a baseline.
func byTimeOfDay(baseline postlog.Scope, window tally.Span, keys []postlog.Key) postlog.CountsQuery {
	q := postlog.CountsQuery{Scope: baseline, Keys: keys, Starts: []int64{baseline.Span.From}, Columns: []int{otherTimes}}
	if window.Len() <= tally.Day/4 {
		for day := (window.From - sameTime - baseline.Span.From) / tally.Day; day > 0; day-- {
			q.Starts = append(q.Starts, window.From-sameTime-day*tally.Day, window.To+sameTime-day*tally.Day)
			q.Columns = append(q.Columns, sameTimes, otherTimes)
		}
	}
	// This stretch is empty. It gives the reply both columns.
	q.Starts, q.Columns = append(q.Starts, baseline.Span.To), append(q.Columns, sameTimes)
	return q
}

// inOrder returns a query with a column for each stretch.
func inOrder(scope postlog.Scope, starts []int64, keys []postlog.Key) postlog.CountsQuery {
	q := postlog.CountsQuery{Scope: scope, Keys: keys, Starts: starts}
	for i := range starts {
		q.Columns = append(q.Columns, i)
	}
	return q
}
