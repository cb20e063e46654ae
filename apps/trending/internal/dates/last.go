package dates

import "time"

// lastMinute caches the last parsed time, because neighbouring rows usually differ only in their seconds.
type lastMinute struct {
	value    string
	from, to int // value[from:to] is the seconds, with their fraction.
	order    Order
	start    Date
}

// secondsOf returns the seconds of a time in the same minute.
func (l *lastMinute) secondsOf(value string) (seconds int, ok bool) {
	if len(value) != len(l.value) || value[:l.from] != l.value[:l.from] || value[l.to:] != l.value[l.to:] {
		return 0, false
	}
	for i := l.from; i < l.to; i++ {
		if isDigit(l.value[i]) && !isDigit(value[i]) || !isDigit(l.value[i]) && value[i] != l.value[i] {
			return 0, false
		} else if i < l.from+2 {
			seconds = 10*seconds + int(value[i]-'0')
		}
	}
	return seconds, seconds < 60 && value != ""
}

func (r *Reader) remember(f *form, value string, d Date) {
	seconds, span := f.number(value, partSecond), f.spans[partSecond]
	if f.has(partSecond) && (span.to-span.from != 2 || seconds == 60) || f.number(value, partHour) == 24 || d.Doubt != "" {
		return
	}
	d.Time = d.Add(-time.Duration(seconds) * time.Second)
	r.last = lastMinute{value, span.from, max(span.to, f.spans[partFraction].to), r.Order, d}
}
