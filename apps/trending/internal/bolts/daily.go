package bolts

import "github.com/gust-stream/gust/apps/trending/internal/tally"

// dailyTotals caches the sum of the stored volumes for each day, so that a window of ten years does not read
// millions of minutes for each answer.
type dailyTotals struct {
	volumes volumeTable
	days    map[int64]Volume // days is keyed by a day's first minute. It is nil until the days are counted.
	stale   map[int64]bool   // stale holds the days that must be counted again.
}

// startEmpty records that no volume is stored, so there is nothing to count.
func (d *dailyTotals) startEmpty() { d.days, d.stale = map[int64]Volume{}, map[int64]bool{} }

// forget drops all sums.
func (d *dailyTotals) forget() { d.days, d.stale = nil, nil }

// added records that a volume was merged into a minute.
func (d *dailyTotals) added(minute int64, v Volume) {
	if d.days != nil {
		day := tally.Floor(minute, tally.Day)
		d.days[day] = d.days[day].plus(v)
	}
}

// replaced records that a minute's volume was overwritten, so its day must be counted again.
func (d *dailyTotals) replaced(minute int64) {
	if d.days != nil {
		d.stale[tally.Floor(minute, tally.Day)] = true
	}
}

// sum returns the volume of a span that consists of whole days.
func (d *dailyTotals) sum(span tally.Span) (sum Volume) {
	if d.days == nil {
		d.startEmpty()
		d.count(AllTime)
	}
	for day := range d.stale {
		delete(d.days, day)
		d.count(tally.Span{From: day, To: day + tally.Day})
	}
	clear(d.stale)
	for day, v := range d.days {
		if span.Holds(day) {
			sum = sum.plus(v)
		}
	}
	return sum
}

func (d *dailyTotals) count(span tally.Span) {
	for minute, v := range d.volumes.scan(span) {
		d.added(minute, v)
	}
}
