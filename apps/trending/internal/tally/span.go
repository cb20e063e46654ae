package tally

// These are lengths of time, in minutes.
const (
	Hour = 60
	Day  = 24 * Hour
	Week = 7 * Day
)

// A Span is the minutes [From, To), counted from the Unix epoch.
type Span struct{ From, To int64 }

// Len returns the number of minutes in the span.
func (s Span) Len() int64 { return max(0, s.To-s.From) }

// Holds reports whether a minute is in the span.
func (s Span) Holds(minute int64) bool { return s.From <= minute && minute < s.To }

// Since returns the part of the span from a minute on.
func (s Span) Since(minute int64) Span { return Span{min(max(s.From, minute), s.To), s.To} }

// Steps cuts the span into up to n equal steps, which end with it. It returns their
// number, and a function that gives the step of a minute.
func (s Span) Steps(n int64) (steps int64, stepOf func(minute int64) int64) {
	length := max(1, Ceil(s.Len(), n)/n)
	steps = Ceil(s.Len(), length) / length
	return steps, func(minute int64) int64 { return steps - 1 - (s.To-1-minute)/length }
}

// MinuteOf returns the minute of a Unix time in seconds.
func MinuteOf(unix int64) int64 { return Floor(unix, 60) / 60 }

// Floor rounds down to a multiple of step, also for negative minutes.
func Floor(minute, step int64) int64 { return minute - (minute%step+step)%step }

// Ceil rounds up to a multiple of step.
func Ceil(minute, step int64) int64 { return Floor(minute+step-1, step) }

// A Log visits one shard's blocks within a span, in the order of their minutes.
// A minute may have several. A block is valid only during its visit.
type Log func(span Span, visit func(minute int64, block []byte)) error

func (l Log) scan(span Span, visit func(minute int64, block []byte)) error {
	if span.Len() == 0 {
		return nil
	}
	return l(span, visit)
}

// Backwards cuts the span into chunks that grow in length, from its end to its start.
func (s Span) Backwards(yield func(Span) bool) {
	const longest = 1 << 30 // At this length, the last chunk takes all that is left of the span.
	for length := int64(4); s.Len() > 0; length *= 4 {
		chunk := s
		if length < longest {
			chunk = s.Since(s.To - length)
		}
		if !yield(chunk) {
			return
		}
		s.To = chunk.From
	}
}

// backwards scans a span in chunks, the newest first, until enough returns true.
func (l Log) backwards(span Span, enough func() bool, visit func(minute int64, block []byte)) error {
	for chunk := range span.Backwards {
		if enough() {
			break
		}
		if err := l.scan(chunk, visit); err != nil {
			return err
		}
	}
	return nil
}
