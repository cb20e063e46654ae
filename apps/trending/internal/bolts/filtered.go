package bolts

import (
	"iter"
	"maps"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// filteredTotals is the stored totals, minus what a filter leaves out. The amounts to subtract are a cache,
// which is computed from the posters log when it is needed.
type filteredTotals struct {
	volumes volumeTable
	daily   *dailyTotals
	posters *blockLog
	filter  *marks.Filter
	crowd   *tally.Crowd

	// leftOut has only the minutes that lose posts. It is nil until they are counted.
	leftOut map[int64]tally.LeftOut
	stale   map[int64]bool // stale holds the minutes that have changed since they were counted.
}

func (b *totaller) newFiltered(filter *marks.Filter) *filteredTotals {
	return &filteredTotals{
		volumes: b.volumes, daily: &b.daily, posters: b.posters, filter: filter, stale: map[int64]bool{},
		crowd: tally.NewCrowd(b.posters.of(everything).Filtered(filter)),
	}
}

// minus returns the volume that remains.
func (v Volume) minus(out tally.LeftOut) Volume {
	v.Posts, v.Tagged, v.Authored = v.Posts-out.Posts, v.Tagged-out.Tagged, v.Authored-out.Authored
	v.Archived, v.Marked = min(v.Archived, v.Posts), max(0, v.Marked-out.Marked)
	return v
}

// leftOutByMinute returns what the filter takes from each minute.
func (f *filteredTotals) leftOutByMinute() map[int64]tally.LeftOut {
	if f.filter.KeepsAll() {
		return nil
	}
	if f.leftOut == nil {
		f.leftOut = map[int64]tally.LeftOut{}
		f.countAll()
	}
	for minute := range f.stale {
		f.count(minute, f.volumes.get(minute), f.posters.minute(minute))
	}
	clear(f.stale)
	return f.leftOut
}

// countAll reads the volumes and the posters side by side, so that it reads each entry once.
func (f *filteredTotals) countAll() {
	next, stop := iter.Pull2(f.posters.scan(AllTime))
	defer stop()
	blockMinute, block, more := next()
	for minute, stored := range f.volumes.scan(AllTime) {
		f.count(minute, stored, func(yield func([]byte) bool) {
			for more && blockMinute <= minute {
				if blockMinute == minute && !yield(block) {
					return
				}
				blockMinute, block, more = next()
			}
		})
	}
}

func (f *filteredTotals) count(minute int64, stored Volume, posters iter.Seq[[]byte]) {
	if out := tally.CountLeftOut(posters, stored.Tagged, f.filter); out.Posts > 0 {
		f.leftOut[minute] = out
	} else {
		delete(f.leftOut, minute)
	}
}

// changed records that a minute has gained or lost posts.
func (f *filteredTotals) changed(minute int64) {
	f.crowd.Changed(minute)
	if f.leftOut != nil {
		f.stale[minute] = true
	}
}

// expired forgets everything before the given minute.
func (f *filteredTotals) expired(before int64) {
	f.crowd.Expired(before)
	maps.DeleteFunc(f.leftOut, func(minute int64, _ tally.LeftOut) bool { return minute < before })
	maps.DeleteFunc(f.stale, func(minute int64, _ bool) bool { return minute < before })
}

// leftOutOf sums what the filter takes from a span.
func (f *filteredTotals) leftOutOf(span tally.Span) (sum tally.LeftOut) {
	for minute, out := range f.leftOutByMinute() {
		if span.Holds(minute) {
			sum = sum.Plus(out)
		}
	}
	return sum
}

// each visits the stored minutes of a span, until visit returns false. A visited minute may have no posts left.
func (f *filteredTotals) each(span tally.Span, visit func(minute int64, v Volume) bool) {
	leftOut := f.leftOutByMinute()
	for minute, stored := range f.volumes.scan(span) {
		if !visit(minute, stored.minus(leftOut[minute])) {
			return
		}
	}
}

func (f *filteredTotals) sum(span tally.Span) Volume {
	days := tally.Span{From: tally.Ceil(span.From, tally.Day), To: tally.Floor(span.To, tally.Day)}
	if days.Len() < tally.Week || !f.filter.KeepsAll() {
		return f.sumMinutes(span)
	}
	edges := f.sumMinutes(tally.Span{From: span.From, To: days.From}).plus(f.sumMinutes(span.Since(days.To)))
	return edges.plus(f.daily.sum(days))
}

func (f *filteredTotals) sumMinutes(span tally.Span) (sum Volume) {
	f.each(span, func(_ int64, v Volume) bool {
		sum = sum.plus(v)
		return true
	})
	return sum
}

// oldest returns the first minute of a span that has posts, or else the span's end.
func (f *filteredTotals) oldest(span tally.Span) int64 {
	oldest := span.To
	f.each(span, func(minute int64, v Volume) bool {
		if v.Posts > 0 {
			oldest = minute
		}
		return v.Posts == 0
	})
	return oldest
}

// newest returns the last minute of a span that has posts, or else the minute before the span.
func (f *filteredTotals) newest(span tally.Span) int64 {
	newest := max(never, span.From-1)
	for chunk := range span.Backwards {
		f.each(chunk, func(minute int64, v Volume) bool {
			if v.Posts > 0 {
				newest = minute
			}
			return true
		})
		if newest >= chunk.From {
			break
		}
	}
	return newest
}
