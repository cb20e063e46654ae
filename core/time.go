package core

import (
	"math"
	"time"

	"github.com/gust-stream/gust/core/internal/state"
	"github.com/gust-stream/gust/core/internal/task"
)

// A Timer calls a bolt's Timer hook for a key. Timers are checkpointed with
// state, and can outgrow memory as state can. Equal timers of one key are one timer.
type Timer struct {
	At time.Time
	// EventTime makes it due when the watermark reaches At, rather than the clock.
	// The end of a finite source fires all event-time timers, and no clock timers.
	EventTime bool
	Tag       string
}

// SetTimer sets a timer for the key in scope.
func (t *Task) SetTimer(timer Timer) {
	if timers := t.timers(timer); timers != nil {
		timers.Set(toNanos(timer.At), timer.Tag)
	}
}

// CancelTimer removes a timer of the key in scope, if it is set.
func (t *Task) CancelTimer(timer Timer) {
	if timers := t.timers(timer); timers != nil {
		timers.Cancel(toNanos(timer.At), timer.Tag)
	}
}

func (t *Task) timers(timer Timer) *state.Timers {
	if t.t.Keeper == nil {
		t.t.Misuse(errNotKeyed)
	}
	if timer.EventTime {
		return t.t.EventTimers
	}
	return t.t.ClockTimers
}

// Watermark returns the event time before which a bolt expects no more input:
// the earliest watermark of the tasks upstream that are neither idle nor finished.
// See also [InputSpec.Await]. It is the zero time until all those tasks have a watermark, and
// it never goes back. It moves only between batches. So it may be earlier than the watermark
// that the sender had set when it emitted the current tuple.
func (t *Task) Watermark() time.Time { return fromNanos(t.t.InputWatermark) }

// SetWatermark promises the bolts downstream that no tuple before this event
// time will follow, and ends idleness. A bolt that never calls it or SetIdle
// passes on the watermark of its input.
func (t *Task) SetWatermark(at time.Time) {
	t.t.Watermark, t.t.Idle, t.t.OwnWatermark = max(t.t.Watermark, toNanos(at)), false, true
}

// HoldWatermark keeps the watermark that a bolt passes on behind that of its input.
// Call it in Open, if the bolt may emit stored tuples after the watermark has passed them.
// earliest returns the earliest time that the bolt can still emit, once the timers up
// to input have fired. Its result must not go back as input goes forward.
func (t *Task) HoldWatermark(earliest func(input time.Time) time.Time) {
	t.t.Behind = func(input int64) int64 { return toNanos(earliest(fromNanos(input))) }
}

// Awaited reports whether a bolt downstream, such as a join, waits for all of this
// task's tuples: see [InputSpec.Await]. A task that sets its own watermark should
// then skip no silent partition, and be idle only while it has no partition.
func (t *Task) Awaited() bool { return t.t.Node.Awaited() }

// SetSlowest tells the diagnosis which partition holds the watermark back. newest is that
// partition's newest event time, and front is the newest event time of any partition.
// Pass "" as the partition if none holds the watermark back.
func (t *Task) SetSlowest(partition string, newest, front time.Time) {
	t.t.Slowest = task.Partition{Name: partition, Newest: toNanos(newest), Front: toNanos(front)}
}

// SetIdle keeps this task's watermark from holding others back, until it is set again.
func (t *Task) SetIdle() { t.t.Idle, t.t.OwnWatermark = true, true }

// toNanos clamps to the years 1678 to 2262, which is what nanoseconds can hold.
func toNanos(at time.Time) int64 {
	const limit = math.MaxInt64 / int64(time.Second)
	if seconds := at.Unix(); -limit < seconds && seconds < limit { // Sub is several times slower.
		return at.UnixNano()
	}
	return int64(at.Sub(time.Unix(0, 0)))
}

func fromNanos(nanos int64) time.Time {
	if nanos == task.NoWatermark {
		return time.Time{}
	}
	return time.Unix(0, nanos).UTC()
}
