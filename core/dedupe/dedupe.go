// Package dedupe removes tuples that repeat a key within a given time.
//
// A tuple is a duplicate if the bolt has passed on a tuple with the same key, and their times are less than
// [Spec.Within] apart. Duplicates do not extend that time, so a key that keeps coming is passed on once in each
// such period.
//
// The bolt needs the exactly-once guarantee. Under at least once, a tuple that fails downstream is replayed,
// and the replay would look like a duplicate.
package dedupe

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/window"
)

// Duplicates is the stream on which a [Bolt] emits the tuples that it removes.
const Duplicates = "duplicates"

// The names of the states end in the version of their format.
const seenState, passedState = "seen.1", "passed.1"

// shortest and longest are the limits of Within. The upper limit keeps every sum of times in range.
const shortest, longest = time.Millisecond, 10 * 365 * 24 * time.Hour

// A Spec describes the duplicates in a stream of T.
type Spec[T any] struct {
	// Within is how far apart two tuples of a key must be for both to be passed on. It must be from a
	// millisecond to ten years.
	Within time.Duration
	// Time returns a tuple's event time. It needs watermarks, such as those of [window.Assign]. Without it, the
	// bolt uses the clock of the task that receives the tuple.
	Time func(T) time.Time
	// Fields names the values of a T that is [core.Values], as in a [window.Spec].
	Fields []core.Field
}

// Bolt returns a bolt that passes on the fields of T, for each tuple that is not a
// duplicate. Subscribe it with [core.Fields], which gives the key.
//
// Without [Spec.Time], a key is forgotten Within after its tuple was passed on.
//
// With [Spec.Time], the tuple that arrives first is passed on, even if its duplicate has an earlier time. A
// tuple goes to the stream [window.Late] if the watermark is Within or more past its time. A tuple is forgotten
// when it can only have late duplicates, which is when the watermark is twice Within past its time. The bolt
// also passes on [window.WatermarkField].
func Bolt[T any](spec Spec[T]) core.BoltSpec {
	reads := core.FieldsOf[T]()
	if _, untyped := any(*new(T)).(core.Values); untyped {
		reads = slices.Clone(spec.Fields)
	}
	fields, streams := reads, []string{core.DefaultStream, Duplicates}
	if spec.Time != nil {
		streams = append(streams, window.Late)
		if !slices.ContainsFunc(reads, func(f core.Field) bool { return f.Name == window.WatermarkField }) {
			fields = append(slices.Clone(reads), core.Field{Name: window.WatermarkField})
		}
	}
	bolt := core.BoltSpec{Reads: reads, Keyed: true, Open: func(t *core.Task) (core.Bolt, error) {
		if err := spec.check(t); err != nil {
			return core.Bolt{}, core.Fatal(err)
		}
		if spec.Time == nil {
			return byClock(t, spec.Within, fields), nil
		}
		return byEventTime(t, spec, fields), nil
	}}
	for _, name := range streams {
		bolt.Streams = append(bolt.Streams, core.Stream{Name: name, Fields: fields})
	}
	return bolt
}

func (s Spec[T]) check(t *core.Task) error {
	if s.Within < shortest || s.Within > longest {
		return fmt.Errorf("dedupe within %v: the time must be from 1ms to 10 years", s.Within)
	}
	if !t.ExactlyOnce() {
		return errors.New("dedupe needs topology.guarantee: exactly-once, or the replay of a failed tuple would be lost as a duplicate")
	}
	return nil
}

// forwarder returns a function that emits the given fields of a tuple on a stream.
func forwarder(t *core.Task, stream string, fields []core.Field) func(*core.Tuple) {
	out, row := core.Output[core.Values](t, stream), make(core.Values, len(fields))
	return func(in *core.Tuple) {
		for i, f := range fields {
			row[i] = in.Get(f.Name)
		}
		out.Emit(row)
	}
}

func byClock(t *core.Task, within time.Duration, fields []core.Field) core.Bolt {
	seen := core.OpenState(t, core.StateSpec[bool]{Name: seenState, TTL: within})
	pass, remove := forwarder(t, core.DefaultStream, fields), forwarder(t, Duplicates, fields)
	execute := func(in *core.Tuple) error {
		if _, found := seen.Get(); found {
			remove(in)
			return nil
		}
		seen.Set(true)
		pass(in)
		return nil
	}
	// An earlier version that used event time may have left timers.
	return core.Bolt{Execute: execute, Timer: func(core.Timer) error { return nil }}
}
