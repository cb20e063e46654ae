package dedupe

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/window"
)

// firstYear and lastYear limit event times to the range that windows accept.
const firstYear, lastYear = 1700, 2239

// A history is one task of an event-time dedupe. It has an entry for each time at which a key was passed on,
// and a timer that deletes the entry.
type history struct {
	task               *core.Task
	within             time.Duration
	passed             *core.Table[bool]
	pass, remove, late func(*core.Tuple)
	lateTuples         int64
}

func byEventTime[T any](t *core.Task, spec Spec[T], fields []core.Field) core.Bolt {
	h := &history{
		task: t, within: spec.Within, passed: core.OpenTable(t, core.StateSpec[bool]{Name: passedState}),
		pass: forwarder(t, core.DefaultStream, fields), remove: forwarder(t, Duplicates, fields), late: forwarder(t, window.Late, fields),
	}
	timeOf := spec.timeReader(t)
	return core.Bolt{
		Execute: func(in *core.Tuple) error {
			at, err := timeOf(in)
			if err != nil {
				return err
			}
			return h.route(in, at)
		},
		Timer: func(timer core.Timer) error {
			h.passed.Delete(timer.Tag)
			return nil
		},
	}
}

// timeReader returns a function that gives a tuple's event time.
func (s Spec[T]) timeReader(t *core.Task) func(*core.Tuple) (time.Time, error) {
	if untyped, ok := any(s.Time).(func(core.Values) time.Time); ok {
		row := make(core.Values, len(s.Fields))
		return func(in *core.Tuple) (time.Time, error) {
			for i, f := range s.Fields {
				row[i] = in.Get(f.Name)
			}
			return untyped(row), nil
		}
	}
	var at time.Time
	read := core.Each(t, func(value T) error {
		at = s.Time(value)
		return nil
	})
	return func(in *core.Tuple) (time.Time, error) {
		err := read(in)
		return at, err
	}
}

func (h *history) route(in *core.Tuple, at time.Time) error {
	if year := at.UTC().Year(); year < firstYear || year > lastYear {
		return core.Reject(fmt.Errorf("the event time %s is not in the years %d to %d", at.Format(time.RFC3339), firstYear, lastYear))
	}
	// The tuple's own watermark makes lateness independent of batching.
	watermark := h.task.Watermark()
	if stamp, ok := in.Get(window.WatermarkField).Any().(time.Time); ok && stamp.After(watermark) {
		watermark = stamp
	}
	switch {
	case !watermark.Before(at.Add(h.within)):
		h.late(in)
		h.lateTuples++
		if h.lateTuples&(h.lateTuples-1) == 0 { // Warn only at powers of two.
			h.task.Logger().Warn("a tuple is too late to be checked for duplicates", "event_time", at, "watermark", watermark, "so_far", h.lateTuples)
		}
	case h.passedNear(at):
		h.remove(in)
	default:
		key := subkey(at)
		h.passed.Set(key, true)
		h.task.SetTimer(core.Timer{At: at.Add(2 * h.within), EventTime: true, Tag: key})
		h.pass(in)
	}
	return nil
}

func (h *history) passedNear(at time.Time) bool {
	for range h.passed.Scan(subkey(at.Add(-h.within+time.Nanosecond)), subkey(at.Add(h.within))) {
		return true
	}
	return false
}

// subkey encodes a time so that the texts sort as the times do.
func subkey(at time.Time) string {
	digits := strconv.FormatUint(uint64(at.UnixNano()^math.MinInt64), 16)
	return "0000000000000000"[len(digits):] + digits
}
