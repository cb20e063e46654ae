package stories

import (
	"cmp"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// No story is stored, so its id must follow from the posts, and must come out the
// same at every time in its life. Its terms and their order change as it grows.
// The moment at which each term began to rise does not, because it depends only on
// earlier posts. So that moment is found again for each answer, by a replay.

const (
	// tracedTerms is how many of a story's terms are replayed.
	tracedTerms = 24
	// A replay reaches back by at most so many periods, and so many posts.
	maxPeriods  = 27
	tracedPosts = 1_500_000
	// A period is cut into so many ticks.
	periodTicks = 60
)

// alarmSpans are the lengths, in ticks, over which a replay tests a term.
var alarmSpans = [...]int{5, 10, 20, 30, 45, periodTicks}

// A rise is how a term began to be surprising, this time.
type rise struct {
	at       int64 // the minute of its first alarm
	surprise float64
	since    int64 // the minute of the first post that counted toward that alarm
}

// periodOf returns an hour, doubled until it holds the window.
func periodOf(window tally.Span) int64 {
	return tally.Hour * stepFor(window.Len(), tally.Hour)
}

// identify gives each story its id and its start. It reaches further back only
// for the terms that need it.
func (f *finder) identify(stories []*Story) error {
	var open []*term
	for _, s := range stories {
		open = append(open, s.terms[:min(len(s.terms), tracedTerms)]...)
	}
	for periods := int64(3); len(open) > 0; periods *= 3 {
		from, furthest := f.replayStart(periods)
		r, err := f.readReplay(from, open)
		if err != nil {
			return err
		}
		var older []*term
		for i, t := range open {
			if !r.findRise(t, i) && !furthest {
				older = append(older, t)
			}
		}
		open = older
	}
	for _, s := range stories {
		s.name(f.Window)
	}
	return nil
}

// replayStart returns where a replay of some periods before the window's last
// starts, and whether no replay may start earlier.
func (f *finder) replayStart(periods int64) (from int64, furthest bool) {
	period := periodOf(f.Window)
	from = tally.Floor(f.Window.From, period) - period
	for range periods - 2 {
		if from <= f.Hours[0].Start-period || f.postsIn(tally.Span{From: from - period, To: f.Window.To}) > tracedPosts*f.window.Step {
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
	ticks      postlog.Counts // for each tick
	earlier    postlog.Counts // of the baseline: for all time before from, then for each period
}

func (f *finder) readReplay(from int64, terms []*term) (r *replay, err error) {
	period := periodOf(f.Window)
	r = &replay{finder: f, from: from, tick: period / periodTicks}
	var keys []postlog.Key
	for _, t := range terms {
		keys = append(keys, t.key)
	}
	every := func(step int64) (starts []int64) {
		for start := from; start < f.Window.To; start += step {
			starts = append(starts, start)
		}
		return starts
	}
	recent := f.scope(tally.Span{From: from, To: f.Window.To}, f.window.Step)
	if r.ticks, err = f.source.Counts(inOrder(recent, every(r.tick), keys)); err != nil {
		return nil, err
	}
	starts := append([]int64{min(from-1, f.before.Span.From)}, every(period)...)
	r.earlier, err = f.source.Counts(inOrder(f.before, starts, keys))
	return r, err
}

// runningTotals returns, for each column, the rate in all columns before it.
func runningTotals(counts *postlog.Counts, row int) []rate {
	totals := make([]rate, len(counts.Posts)+1)
	for i, uses := range counts.Row(row) {
		totals[i+1] = totals[i].plus(rate{float64(uses), float64(counts.Posts[i])})
	}
	return totals
}

// findRise goes back from the window's end, through the term's alarms, until a
// whole period has none. It reports whether the replay was long enough for that.
func (r *replay) findRise(t *term, row int) (complete bool) {
	ticks, earlier := runningTotals(&r.ticks, row), runningTotals(&r.earlier, row)
	guess := guessFor(t.key, r.termsPerPost)
	quietFrom := int((r.Window.From - r.from) / r.tick) // an alarm before this tick belongs to another rise
	t.rise = nil
	for end := len(ticks) - 1; end > quietFrom; end-- {
		if end < periodTicks {
			return false
		}
		if ticks[end].uses == ticks[end-1].uses {
			continue
		}
		period := end/periodTicks - 1
		usual := earlier[period+1].minus(ticks[period*periodTicks])
		best := rise{at: r.from + int64(end-1)*r.tick}
		for _, length := range alarmSpans {
			start := end - length
			now := ticks[end].minus(ticks[start])
			s := surprise(now, usual.plus(ticks[start]).smoothed(guess))
			if now.uses < tMinV || s <= best.surprise {
				continue
			}
			for ticks[start+1].uses == ticks[start].uses {
				start++
			}
			best.surprise, best.since = s, r.from+int64(start)*r.tick
		}
		if best.surprise >= tAlarm {
			t.rise, quietFrom = &best, min(quietFrom, end-periodTicks)
		}
	}
	return true
}

// name names the story after the first of its main terms to rise.
func (s *Story) name(window tally.Span) {
	risen := slices.DeleteFunc(slices.Clone(s.terms), func(t *term) bool { return t.rise == nil || t.weight < s.top*tFound })
	if len(risen) == 0 {
		lead := s.terms[0]
		first := tally.MinuteOf(lead.voices[0].Unix)
		lead.rise, risen = &rise{at: first, since: first}, []*term{lead}
	}
	founder := slices.MinFunc(risen, func(a, b *term) int {
		return cmp.Or(cmp.Compare(a.rise.at, b.rise.at), cmp.Compare(b.rise.surprise, a.rise.surprise), cmp.Compare(a.key, b.key))
	})
	s.ID, s.Since = ID{tally.Floor(founder.rise.at, tally.Hour), founder.key}, founder.rise.since
}
