package join

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/window"
	"github.com/gust-stream/gust/internal/eventtime"
)

func (in Input[T]) untyped() bool {
	_, untyped := any(*new(T)).(core.Values)
	return untyped
}

// fields returns the fields that a T is read from.
func (in Input[T]) fields() []core.Field {
	if in.untyped() {
		return slices.Clone(in.Fields)
	}
	return core.FieldsOf[T]()
}

// names returns the fields of an untyped input. The engine keeps track of a struct's.
func (in Input[T]) names() (names []string) {
	if in.untyped() {
		for _, f := range in.Fields {
			names = append(names, f.Name)
		}
	}
	return names
}

// name is the input's source, with its stream unless that is the default one.
func (in Input[T]) name() string {
	if in.Stream == "" || in.Stream == core.DefaultStream {
		return in.From
	}
	return in.From + "/" + in.Stream
}

func (in Input[T]) spec() core.InputSpec {
	return core.InputSpec{Source: in.From, Stream: cmp.Or(in.Stream, core.DefaultStream), Reads: in.fields(), Await: !in.SkipIdle}
}

// A side is one input of one task. It reads tuples, and separates those that are late or have no key.
type side[T any] struct {
	Input[T]
	handlers[T]
	task    *core.Task
	outer   bool // outer is true if unmatched tuples are results.
	lateOut *core.Out[T]
	read    func(*core.Tuple) error
	tuples  *uint64 // See saved.Tuples.

	// places holds, for each of an untyped input's Fields, its index in a stored row.
	places []int

	stamp      time.Time // stamp is the WatermarkField of the current tuple, or zero.
	nullKey    bool      // nullKey is true if the current tuple's key contains a null.
	lent       T         // lent is the row that lend last returned.
	lentValues core.Values
	lateTuples int64
	buffer     []byte
}

// openSide opens one input. stored is the order in which an untyped input's fields are stored.
func openSide[T any](t *core.Task, in Input[T], lateStream string, stored []string, tuples *uint64) *side[T] {
	s := &side[T]{Input: in, task: t, lateOut: core.Output[T](t, lateStream), tuples: tuples}
	untyped, isUntyped := any(s).(*side[core.Values])
	if !isUntyped {
		s.read = core.Each(t, s.take)
		return s
	}
	for _, name := range in.names() {
		s.places = append(s.places, slices.Index(stored, name))
	}
	s.lentValues = make(core.Values, len(s.places))
	s.read = func(in *core.Tuple) error {
		row := make(core.Values, len(stored)) // State keeps the row, so it cannot be reused.
		for i, name := range stored {
			row[i] = in.Get(name)
		}
		return untyped.take(row)
	}
	return s
}

// lend returns a row as the author's functions see it, valid until the next call. An untyped row gets the order
// of Fields, and null for the fields that were added after it was stored.
func (s *side[T]) lend(row T) *T {
	s.lent = row
	if values, untyped := any(&s.lent).(*core.Values); untyped {
		clear(s.lentValues)
		for i, place := range s.places {
			if place < len(*values) {
				s.lentValues[i] = (*values)[place]
			}
		}
		*values = s.lentValues
	}
	return &s.lent
}

func (s *side[T]) execute(in *core.Tuple) error {
	s.stamp = time.Time{}
	if stamp := in.Get(window.WatermarkField); !stamp.IsNull() {
		if err := stamp.Decode(&s.stamp); err != nil {
			return core.Reject(fmt.Errorf("field %q: %w", window.WatermarkField, err))
		}
	}
	s.nullKey = false
	for value := range in.Key() {
		s.nullKey = s.nullKey || value.IsNull()
	}
	return s.read(in)
}

func (s *side[T]) take(row T) error {
	eventTime := s.Time(*s.lend(row))
	if err := eventtime.Check(eventTime); err != nil {
		return core.Reject(err)
	}
	at := eventTime.UnixNano()
	deadline := at + 1
	if s.deadline != nil {
		deadline = s.deadline(at)
	}
	// The stamp is never behind the task's watermark while its partition is awaited. So lateness depends only
	// on each partition's order.
	switch watermark := max(eventtime.Nanos(s.task.Watermark()), eventtime.Nanos(s.stamp)); {
	case watermark >= deadline:
		s.takeLate(at, watermark, row)
	case !s.nullKey:
		s.add(at, row)
	case s.outer:
		s.unmatched(at, row)
	}
	return nil
}

func (s *side[T]) takeLate(at, watermark int64, row T) {
	s.lateOut.Emit(*s.lend(row))
	if s.late != nil && !s.nullKey {
		s.late(at, watermark, row)
	}
	s.lateTuples++
	if isPowerOfTwo(s.lateTuples) {
		s.task.Logger().Warn("a tuple is late for the join",
			"input", s.name(), "event_time", eventtime.At(at), "watermark", eventtime.At(watermark), "so_far", s.lateTuples)
	}
}

// isPowerOfTwo rate-limits warnings and samples: it is true less and less often as n grows.
func isPowerOfTwo(n int64) bool { return n&(n-1) == 0 }

// subkey returns a name for a tuple that no other stored tuple of its key has.
// Such names sort by time, and then by arrival. The result is valid until the next call.
func (s *side[T]) subkey(at int64) []byte {
	*s.tuples++
	s.buffer = append(eventtime.AppendSubkey(s.buffer[:0], at), 0)
	length := len(s.buffer)
	s.buffer = strconv.AppendUint(s.buffer, *s.tuples, 16)
	s.buffer[length-1] = 'a' + byte(len(s.buffer)-length) // The length prefix makes a longer number sort later.
	return s.buffer
}
