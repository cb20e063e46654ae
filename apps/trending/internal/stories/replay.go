package stories

import (
	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

const (
	// These bound how far a replay reaches back.
	maxPeriods    = 27
	replayedPosts = 1_500_000
	// periodTicks is the number of ticks in a period.
	periodTicks = 60
	// riseSurprise is the surprise from which a replay considers a term to have risen. Reaching it is called
	// an alarm.
	riseSurprise = 11
)

// alarmSpans are the lengths, in ticks, over which a replay tests a term.
var alarmSpans = [...]int{5, 10, 20, 30, 45, periodTicks}

// A rise describes how a term's latest period of surprising use began.
type rise struct {
	at       int64 // at is the minute of the first alarm.
	since    int64 // since is the minute of the first post that counted toward the first alarm.
	surprise float64
	// support is the excess uses of the story's other terms between since and at, divided by the term's own.
	support float64
}

// periodOf returns an hour, doubled until it holds the window.
func periodOf(window tally.Span) int64 {
	return tally.Hour * stepFor(window.Len(), tally.Hour)
}

// replayStart returns where a replay starts that has about the given number of periods, and whether
// no replay may start earlier.
func (f *finder) replayStart(periods int64) (from int64, furthest bool) {
	period := periodOf(f.Window)
	from = tally.Floor(f.Window.From, period) - period
	for range periods - 2 {
		tooMany := f.postsIn(tally.Span{From: from - period, To: f.Window.To}) > replayedPosts*f.window.Step
		if tooMany || from <= f.Totals[0].Minute-period {
			return from, true
		}
		from -= period
	}
	return from, periods >= maxPeriods
}

// A replay is the counts of some terms over time.
type replay struct {
	*finder
	from, tick int64
	histories  map[postlog.Key]history
}

// A history is the running totals of one term.
type history struct {
	ticks   []rate // ticks holds the totals from the replay's start to the start of each tick.
	periods []rate // periods holds the baseline's totals up to the start of each period.
}

func (f *finder) readReplay(from int64, keys []postlog.Key) (*replay, error) {
	period := periodOf(f.Window)
	r := &replay{finder: f, from: from, tick: period / periodTicks, histories: map[postlog.Key]history{}}
	every := func(step int64) (starts []int64) {
		for start := from; start < f.Window.To; start += step {
			starts = append(starts, start)
		}
		return starts
	}
	recent := f.scope(tally.Span{From: from, To: f.Window.To}, f.window.Step)
	ticks, err := f.source.Counts(inOrder(recent, every(r.tick), keys))
	if err != nil {
		return nil, err
	}
	starts := append([]int64{min(from-1, f.before.Span.From)}, every(period)...)
	periods, err := f.source.Counts(inOrder(f.before, starts, keys))
	if err != nil {
		return nil, err
	}
	for row, key := range keys {
		r.histories[key] = history{runningTotals(&ticks, row), runningTotals(&periods, row)[1:]}
	}
	return r, nil
}

// runningTotals returns, for each column, the rate in all columns before it.
func runningTotals(counts *postlog.Counts, row int) []rate {
	totals := make([]rate, len(counts.Posts)+1)
	for i, uses := range counts.Row(row) {
		totals[i+1] = totals[i].plus(rate{float64(uses), float64(counts.Posts[i])})
	}
	return totals
}

// before returns the term's rate before a tick, as it was known at a later tick.
// The result does not depend on where the replay starts.
func (h history) before(tick, later int) rate {
	period := later/periodTicks - 1
	return h.periods[period].plus(h.ticks[tick].minus(h.ticks[period*periodTicks]))
}

func (r *replay) tickOf(minute int64) int { return int((minute - r.from) / r.tick) }

// findRise goes back from the window's end, through the term's alarms, until a
// whole period has none. It also reports whether the replay was long enough for
// that. The rise is zero if there is no alarm.
func (r *replay) findRise(key postlog.Key) (first rise, whole bool) {
	h := r.histories[key]
	quiet := r.tickOf(r.Window.To) - periodTicks
	for end := len(h.ticks) - 1; end > quiet; end-- {
		if end < periodTicks {
			return first, false
		}
		if h.ticks[end].uses == h.ticks[end-1].uses {
			continue
		}
		if found := r.test(key, end); found.surprise >= riseSurprise {
			first, quiet = found, end-periodTicks
		}
	}
	return first, true
}

// test returns the most surprising of the spans that end just before a tick.
func (r *replay) test(key postlog.Key, end int) rise {
	h, best := r.histories[key], rise{at: max(r.Totals[0].Minute, r.from+int64(end-1)*r.tick)}
	for _, length := range alarmSpans {
		start := end - length
		now := h.ticks[end].minus(h.ticks[start])
		if now.uses < minUses {
			continue
		}
		s := surprise(now, h.before(start, end).smoothed(guessFor(key, r.termsPerPost)))
		if s <= best.surprise {
			continue
		}
		for h.ticks[start+1].uses == h.ticks[start].uses {
			start++
		}
		best.surprise, best.since = s, max(r.Totals[0].Minute, r.from+int64(start)*r.tick)
	}
	return best
}

// excess returns a term's uses above its usual level, during some term's rise.
func (r *replay) excess(key postlog.Key, during rise) float64 {
	h, start, end := r.histories[key], r.tickOf(during.since), r.tickOf(during.at)+1
	now, usual := h.ticks[end].minus(h.ticks[start]), h.before(start, end).smoothed(0)
	return max(0, now.uses-now.posts*usual.share())
}
