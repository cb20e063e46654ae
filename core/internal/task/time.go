package task

import "math"

// These are the limits of event time, which is in Unix nanoseconds.
const (
	NoWatermark = math.MinInt64
	EndOfTime   = math.MaxInt64
)

// EventTime holds the watermarks of a task's input and output.
type EventTime struct {
	InputWatermark int64
	inputIdle      bool
	Watermark      int64 // Watermark is the output's watermark.
	Idle           bool
	OwnWatermark   bool // OwnWatermark says that the component sets Watermark. Otherwise it follows the input.
	// Behind, if set, computes the output's watermark from the input's.
	Behind func(input int64) int64

	Slowest Partition // Slowest is the partition that holds the component's own watermark back.
}

// A Partition is a source of event time. Newest is its newest time, and Front is that of the fastest partition.
type Partition struct {
	Name          string
	Newest, Front int64
}

// FollowInput passes the input's watermark on, with whether the input is idle.
func (t *Task) FollowInput(idle bool) {
	t.inputIdle = idle
	t.passWatermark()
}

// passWatermark makes the output follow the input's watermark, unless the component sets
// its own. The watermark never overtakes a held tuple, because that tuple's results would be late.
func (t *Task) passWatermark() {
	if t.OwnWatermark {
		return
	}
	t.Watermark, t.Idle = t.InputWatermark, t.inputIdle
	if oldest := t.cohorts.Front(); oldest != nil {
		t.Watermark, t.Idle = oldest.Value.(*cohort).watermark, false
	}
	if t.Behind != nil && t.Watermark != NoWatermark && t.Watermark != EndOfTime {
		t.Watermark = min(t.Watermark, t.Behind(t.Watermark))
	}
}
