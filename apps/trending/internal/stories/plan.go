package stories

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

const (
	// Above these sizes, a window and a baseline are sampled. So the cost of
	// finding stories is bounded at any rate of posts.
	windowPosts   = 600_000
	baselinePosts = 200_000

	// A baseline reaches back two days, so that it has this time of day twice.
	// In a sparse feed it reaches further back, until it has enoughPosts.
	baselineLength = 2*tally.Day + sameTime
	enoughPosts    = 20_000
	// sameTime is how far from the window's time of day still counts as that time.
	sameTime = tally.Hour

	maxSlices  = 12
	longWindow = 3 * tally.Hour
)

// A Total is the number of archived posts up to the end of a minute, counted
// from any start, and of those that edits and deletions have taken out.
type Total struct{ Minute, Posts, Retracted int64 }

// Reach returns the span whose posts can affect the stories of a window.
func Reach(window tally.Span) tally.Span {
	earliest := tally.Span{From: window.From - (followedWindows+1)*max(window.Len(), maxSlices) - window.Len()}
	earliest.To = earliest.From + window.Len()
	return tally.Span{From: oldestBaseline(earliest), To: window.To}
}

func oldestBaseline(window tally.Span) int64 {
	return tally.Floor(window.From-max(tally.Week, 4*window.Len()), tally.Day)
}

// totalsBefore returns how many of the query's totals are before a minute.
func (q *Query) totalsBefore(minute int64) int {
	n, _ := slices.BinarySearchFunc(q.Totals, minute, func(t Total, minute int64) int { return cmp.Compare(t.Minute, minute) })
	return n
}

func (q *Query) totalBefore(minute int64) Total {
	if n := q.totalsBefore(minute); n > 0 {
		return q.Totals[n-1]
	}
	return Total{}
}

func (q *Query) postsIn(span tally.Span) int64 {
	return q.totalBefore(span.To).Posts - q.totalBefore(span.From).Posts
}

// scope returns the scope of a span, sampled at a step.
func (q *Query) scope(span tally.Span, step int64) postlog.Scope {
	scope := postlog.Scope{Span: span, Step: step, Removed: q.Removed, Segment: q.Segment}
	for i := q.totalsBefore(span.From); i < len(q.Totals) && q.Totals[i].Minute < span.To; {
		hour := tally.Floor(q.Totals[i].Minute, tally.Hour)
		scope.Hours = append(scope.Hours, hour)
		i = q.totalsBefore(hour + tally.Hour)
	}
	if len(q.Totals) > 0 {
		// Minutes that retention has cut may still be in the log.
		scope.Span = span.Since(q.Totals[0].Minute)
	}
	return scope
}

// stepFor returns the smallest step that reduces the given number of posts to a sample of at most most.
func stepFor(posts, most int64) int64 { return 1 << bits.Len64(uint64(max(0, posts-1)/most)) }

// baseline returns the posts before the window that show what is usual. It
// starts at a whole day, so that it seldom loses posts as the window moves.
func (q *Query) baseline() postlog.Scope {
	span := tally.Span{From: tally.Floor(q.Window.From-max(baselineLength, 2*q.Window.Len()), tally.Day), To: q.Window.From}
	for oldest := oldestBaseline(q.Window); span.From > oldest && q.postsIn(span) < enoughPosts; {
		span.From = max(oldest, span.From-tally.Ceil(span.Len()/4, tally.Day))
	}
	return q.scope(span, stepFor(q.postsIn(span), baselinePosts))
}

func sliceLength(window tally.Span) int64 { return tally.Ceil(window.Len(), maxSlices) / maxSlices }

// sliceStarts cuts the window into slices. They are of equal length and end with
// the window, so the first may be shorter. A long window may be mostly empty, so
// its slices have equal numbers of posts instead.
func (q *Query) sliceStarts() []int64 {
	starts := []int64{q.Window.From}
	if q.Window.Len() <= longWindow {
		length := sliceLength(q.Window)
		for start := q.Window.To - (q.Window.Len()-1)/length*length; start < q.Window.To; start += length {
			starts = append(starts, start)
		}
		return starts
	}
	before, posts := q.totalBefore(q.Window.From).Posts, max(1, q.postsIn(q.Window))
	var slice int64
	for i := q.totalsBefore(q.Window.From); i < q.totalsBefore(q.Window.To)-1; i++ {
		if next := (q.Totals[i].Posts - before) * maxSlices / posts; next > slice {
			starts = append(starts, q.Totals[i+1].Minute)
			slice = next
		}
	}
	return starts
}

// These are the columns of a baseline's counts. Columns 0 to 3 are combinations of two bits. The bits say
// whether a minute is in the window after the window is moved back by whole days, or by whole hours.
const (
	sameTimeOfDay  = 1
	sameTimeOfHour = 2
	recentColumn   = 4 // recentColumn counts the two windows before this one.
	baselineWidth  = 5
)

// bySeason returns a query that counts separately the parts of a baseline in which a daily or an hourly
// pattern would show, and the part in which a story may have begun.
func bySeason(baseline postlog.Scope, window tally.Span, keys []postlog.Key) postlog.CountsQuery {
	q := postlog.CountsQuery{Scope: baseline, Keys: keys, Starts: []int64{math.MinInt64}, Columns: []int{0}, Width: baselineWidth}
	if window.Len() > tally.Day/4 {
		return q
	}
	within := func(minute, from, length, period int64) bool {
		return minute-from-tally.Floor(minute-from, period) < length
	}
	latest := window.From - 2*window.Len()
	for minute := baseline.Span.From; minute < latest; minute++ {
		column := 0
		if minute < window.From-sameTime && within(minute, window.From-sameTime, window.Len()+2*sameTime, tally.Day) {
			column |= sameTimeOfDay
		}
		if within(minute, window.From, window.Len(), tally.Hour) {
			column |= sameTimeOfHour
		}
		if column != q.Columns[len(q.Columns)-1] {
			q.Starts, q.Columns = append(q.Starts, minute), append(q.Columns, column)
		}
	}
	q.Starts, q.Columns = append(q.Starts, latest), append(q.Columns, recentColumn)
	return q
}

// usualOf returns a term's rate in a baseline. If the term has been rising recently,
// that time is left out, or a story would soon be judged against itself.
func usualOf(uses, posts []uint32) rate {
	const risen = 8 // A term counts as rising from this surprise on.
	all, recent := rate{sum(uses), sum(posts)}, rate{float64(uses[recentColumn]), float64(posts[recentColumn])}
	older := all.minus(recent)
	if recent.uses >= minUses && older.posts >= max(reliablePosts, recent.posts) && surprise(recent, older.smoothed(0)) >= risen {
		return older
	}
	return all
}

// seasonalShareOf returns a lower bound on the share of posts that have a term at the window's time of day, or
// at its time within the hour. Only what is clearly above chance counts.
func seasonalShareOf(uses, posts []uint32) (share float64) {
	const both = sameTimeOfDay | sameTimeOfHour
	for _, column := range [...]int{sameTimeOfDay, sameTimeOfHour} {
		n := float64(uses[column] + uses[both])
		share = max(share, (n-math.Sqrt(n)-1)/max(1, float64(posts[column]+posts[both])))
	}
	return share
}

// inOrder returns a query with a column for each period.
func inOrder(scope postlog.Scope, starts []int64, keys []postlog.Key) postlog.CountsQuery {
	q := postlog.CountsQuery{Scope: scope, Keys: keys, Starts: starts, Width: len(starts)}
	for i := range starts {
		q.Columns = append(q.Columns, i)
	}
	return q
}
