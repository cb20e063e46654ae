package window

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/eventtime"
)

// Late is the stream on which a [Bolt] passes on the tuples that came too late
// for a window. They are in no aggregate.
const Late = "late"

// A Window describes one window of one key.
type Window struct {
	Key        core.Values // Key holds the values of the fields that the bolt is grouped by.
	Start, End time.Time   // The window covers [Start, End). Both are zero for count windows.
	Count      int64       // Count is the number of tuples, at least 1.
}

// A Spec describes windows. I is the type of the input tuples, A of the aggregate, and O of the results. The
// aggregate is kept in state, so A may be any type that [core.ValueOf] accepts. All of the bolt's tasks share
// the functions.
type Spec[I, A, O any] struct {
	Shape Shape
	// Fields names the values of an I that is [core.Values]. Use it for streams whose fields are known only at
	// run time. The slice of values is reused for each tuple.
	Fields []core.Field
	// Time returns a tuple's event time. Without it, time windows use the clock of the task that receives the tuple.
	Time func(I) time.Time
	// Add adds a tuple to an aggregate, which starts as the zero A. Tuples come
	// in the order of arrival, not of event time.
	Add func(sum A, in I) A
	// Merge combines the aggregates of an earlier and a later part of a window. Sliding windows and event-time
	// sessions need it. It may modify sum, which can be the zero A. It must not modify later, or keep a
	// reference to later's memory.
	Merge func(sum, later A) A
	// Emit is called once for each window that has tuples, when it closes. A
	// key's windows close in the order of their ends.
	Emit func(w Window, sum A, out *core.Out[O])
	// Discard, if set, is called with each stored aggregate after the last Emit that
	// needs it, so that it can delete other state that the aggregate refers to. Sessions
	// that Merge has joined count as one.
	Discard func(sum A)
}

func (s Spec[I, A, O]) check() error {
	if err := s.Shape.check(); err != nil {
		return err
	}
	switch merges := s.Shape.size != s.Shape.slide || s.Shape.kind == byGap && s.Time != nil; {
	case s.Add == nil || s.Emit == nil:
		return errors.New("a window needs Add and Emit")
	case merges && s.Merge == nil:
		return fmt.Errorf("%v need Merge", s.Shape)
	case s.Shape.kind == byCount && s.Time != nil:
		return fmt.Errorf("%v follow the order of arrival, so they take no Time", s.Shape)
	}
	return nil
}

// Bolt returns a bolt that emits O on its default stream and late tuples on
// [Late]. Subscribe it with [core.Fields], which gives the key, or [core.Global].
func Bolt[I, A, O any](spec Spec[I, A, O]) core.BoltSpec {
	fields := fieldsOf[I](spec.Fields)
	return core.BoltSpec{
		Reads:   fields,
		Streams: []core.Stream{core.StreamOf[O](core.DefaultStream), {Name: Late, Fields: fields}},
		Keyed:   true,
		Open: func(t *core.Task) (core.Bolt, error) {
			if err := spec.check(); err != nil {
				return core.Bolt{}, err
			}
			b := &bolt[I, A, O]{
				Spec: spec, task: t,
				out: core.Output[O](t, core.DefaultStream), late: core.Output[I](t, Late),
			}
			return b.hooks(), b.restore()
		},
	}
}

// windows holds the open windows of one shape. Times are Unix nanoseconds, and the methods act on the current key.
type windows[I any] interface {
	// deadline returns the lowest watermark at which a tuple with the time at is late.
	deadline(at int64) int64
	add(at int64, in I)
	// closeAt handles a timer that add or closeAt has set.
	closeAt(end int64)
	// closeAll closes the windows of every key.
	closeAll()
}

// A bolt is one task. It never reopens a window. With event time, a tuple is added only to windows that end
// after the task's watermark, which the engine also restores. With processing time, it is added only to windows
// that end after now.
type bolt[I, A, O any] struct {
	Spec[I, A, O]
	task    *core.Task
	out     *core.Out[O]
	late    *core.Out[I]
	windows windows[I]

	now        int64     // now is the processing time. Unlike the clock, it never goes back.
	stamp      time.Time // stamp is the WatermarkField of the current tuple, or zero.
	lateTuples int64
}

func (b *bolt[I, A, O]) hooks() core.Bolt {
	switch b.Shape.kind {
	case byTime:
		b.windows = openPanes(b)
	case byCount:
		b.windows = counted[I, A, O]{openPanes(b)}
	case byGap:
		b.windows = openSessions(b)
	}
	hooks := core.Bolt{
		Execute: each(b.task, b.Fields, b.addNow),
		Timer: func(timer core.Timer) error {
			b.now = max(b.now, eventtime.Nanos(timer.At))
			b.windows.closeAt(eventtime.Nanos(timer.At))
			return nil
		},
		Finish: func() error {
			b.windows.closeAll()
			return nil
		},
		Save: b.save,
	}
	if b.Time != nil {
		add := each(b.task, b.Fields, b.addEvent)
		hooks.Execute = func(in *core.Tuple) error {
			b.stamp = time.Time{}
			if stamp := in.Get(WatermarkField); !stamp.IsNull() {
				if err := stamp.Decode(&b.stamp); err != nil {
					return core.Reject(fmt.Errorf("field %q: %w", WatermarkField, err))
				}
			}
			return add(in)
		}
	}
	return hooks
}

func (b *bolt[I, A, O]) addNow(in I) error {
	if b.Shape.kind != byCount {
		b.now = max(b.now, time.Now().UnixNano())
	}
	b.windows.add(b.now, in)
	return nil
}

func (b *bolt[I, A, O]) addEvent(in I) error {
	at := b.Time(in)
	if err := eventtime.Check(at); err != nil {
		return core.Reject(err)
	}
	watermark := max(eventtime.Nanos(b.task.Watermark()), eventtime.Nanos(b.stamp))
	if watermark < b.windows.deadline(at.UnixNano()) {
		b.windows.add(at.UnixNano(), in)
		return nil
	}
	b.late.Emit(in)
	b.lateTuples++
	if b.lateTuples&(b.lateTuples-1) == 0 { // Warn only at powers of two.
		b.task.Logger().Warn("a tuple is too late for its window", "event_time", at, "watermark", eventtime.At(watermark), "so_far", b.lateTuples)
	}
	return nil
}

func (b *bolt[I, A, O]) setTimer(end int64) {
	b.task.SetTimer(core.Timer{At: eventtime.At(end), EventTime: b.Time != nil})
}

// A part is the aggregate of some of a window's tuples.
type part[A any] struct {
	Count int64
	Sum   A
}

func (b *bolt[I, A, O]) added(p part[A], in I) part[A] { return part[A]{p.Count + 1, b.Add(p.Sum, in)} }

func (b *bolt[I, A, O]) merged(p, later part[A]) part[A] {
	return part[A]{p.Count + later.Count, b.Merge(p.Sum, later.Sum)}
}

func (b *bolt[I, A, O]) emit(start, end int64, whole part[A]) {
	w := Window{Key: b.task.Key(), Count: whole.Count}
	if b.Shape.kind != byCount {
		w.Start, w.End = eventtime.At(start), eventtime.At(end)
	}
	b.Emit(w, whole.Sum, b.out)
}

func (b *bolt[I, A, O]) discard(p part[A]) {
	if b.Discard != nil && p.Count > 0 {
		b.Discard(p.Sum)
	}
}

// savedVersion covers what a task saves and the layout of its keyed state.
const savedVersion = 1

type saved struct {
	Version int    `json:"version"`
	Shape   string `json:"shape"`
}

func (b *bolt[I, A, O]) shape() string {
	if b.Time != nil {
		return b.Shape.String() + " by event time"
	}
	return b.Shape.String()
}

func (b *bolt[I, A, O]) save(uint64) (map[string][]byte, error) {
	index, _ := b.task.Index()
	data, err := json.Marshal(saved{savedVersion, b.shape()})
	return map[string][]byte{strconv.Itoa(index): data}, err
}

// restore refuses state that was saved by a different kind of window.
func (b *bolt[I, A, O]) restore() error {
	for _, data := range b.task.Restored() {
		var s saved
		if err := json.Unmarshal(data, &s); err != nil || s.Version != savedVersion {
			return core.Fatal(errors.New("the stored state is not that of windows of this version of Gust"))
		}
		if s.Shape != b.shape() {
			return core.Fatal(fmt.Errorf("the stored run has %s, not %s: go back to those, or set topology.state.drop=%s to start this bolt empty",
				s.Shape, b.shape(), b.task.Component()))
		}
	}
	return nil
}
