package join

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/eventtime"
)

// LateLeft and LateRight are the streams on which a join passes on each input's late tuples.
const (
	LateLeft  = "late-left"
	LateRight = "late-right"
)

// A Kind says what happens to a tuple that has no match.
type Kind int

// These are the kinds of join. An outer join also emits a tuple that has no match, with nil for the other side.
// It does so when the watermark shows that no match can come.
const (
	Inner Kind = iota
	LeftOuter
	RightOuter
	FullOuter
)

var kindNames = [...]string{"inner", "left outer", "right outer", "full outer"}

// An Input is one side of a join. Its tuples are read and stored as T, so give
// T only the fields that the results need.
type Input[T any] struct {
	// From is the id of the component that emits the tuples.
	From string
	// Stream is the stream that has the tuples. If it is empty, the default stream is used.
	Stream string
	// Time returns a tuple's event time.
	Time func(T) time.Time
	// SkipIdle lets the join continue without this input, or without one of its partitions, after it has been
	// silent for the idle time of its source. Tuples that it sends afterwards may be late.
	SkipIdle bool
	// Fields names the values of a T that is [core.Values]. Use it for streams whose fields are known only at
	// run time.
	Fields []core.Field
	// Renamed lets an upgrade keep the stored tuples when Fields changes. It maps a field's old name to its new
	// name, or to "" if the field is dropped. For a struct, use [core.Topology.Rename].
	Renamed map[string]string
}

// A Spec describes the two inputs of a join. All of the bolt's tasks share its functions.
type Spec[L, R any] struct {
	Kind  Kind
	Left  Input[L]
	Right Input[R]
}

// A method is one way to join, in one task. Times are Unix nanoseconds, and the functions act on the current key.
type method[L, R any] struct {
	left  handlers[L]
	right handlers[R]
	timer func(at int64, tag string)
}

// handlers take the tuples of one input.
type handlers[T any] struct {
	// add takes a tuple that may find a match.
	add func(at int64, row T)
	// unmatched takes a tuple with a null key, on an outer side.
	unmatched func(at int64, row T)
	// late, if set, takes a late tuple, which also goes to the late stream.
	late func(at, watermark int64, row T)
	// deadline, if set, returns the lowest watermark at which a tuple is late. Otherwise a tuple is late once
	// the watermark has passed it.
	deadline func(at int64) int64
}

// A joiner is the part of a task that all methods share.
type joiner[L, R any] struct {
	task  *core.Task
	left  *side[L]
	right *side[R]
}

// bolt declares a join. settings describes everything that the method's state depends on, and invalid is what is
// wrong with the method's own arguments.
func bolt[O, L, R any](spec Spec[L, R], settings string, invalid error, open func(*joiner[L, R], *core.Out[O]) method[L, R]) core.BoltSpec {
	return core.BoltSpec{
		Inputs: []core.InputSpec{spec.Left.spec(), spec.Right.spec()},
		Streams: []core.Stream{
			core.StreamOf[O](core.DefaultStream),
			{Name: LateLeft, Fields: spec.Left.fields()},
			{Name: LateRight, Fields: spec.Right.fields()},
		},
		Keyed: true,
		Open: func(t *core.Task) (core.Bolt, error) {
			if err := cmp.Or(spec.check(), invalid); err != nil {
				return core.Bolt{}, err
			}
			s, err := restore(t, spec, settings)
			if err != nil {
				return core.Bolt{}, core.Fatal(err)
			}
			j := &joiner[L, R]{
				task:  t,
				left:  openSide(t, spec.Left, LateLeft, s.LeftFields, &s.Tuples),
				right: openSide(t, spec.Right, LateRight, s.RightFields, &s.Tuples),
			}
			j.left.outer = spec.Kind == LeftOuter || spec.Kind == FullOuter
			j.right.outer = spec.Kind == RightOuter || spec.Kind == FullOuter
			hooks := j.hooks(open(j, core.Output[O](t, core.DefaultStream)))
			hooks.Save = func(uint64) (map[string][]byte, error) { return s.encode(t) }
			return hooks, nil
		},
	}
}

func (k Kind) valid() bool { return k >= Inner && k <= FullOuter }

// name returns the kind in SQL's words. Checkpoints store it, to detect a change.
func (k Kind) name() string {
	if !k.valid() {
		return fmt.Sprintf("Kind(%d)", int(k))
	}
	return kindNames[k]
}

func (s Spec[L, R]) check() error {
	switch {
	case !s.Kind.valid():
		return fmt.Errorf("%v is not a kind of join", s.Kind.name())
	case s.Left.Time == nil || s.Right.Time == nil:
		return errors.New("a join needs the Time of both inputs")
	}
	return nil
}

var errNoEmit = errors.New("a join needs a function that emits its results")

func (j *joiner[L, R]) hooks(m method[L, R]) core.Bolt {
	j.left.handlers, j.right.handlers = m.left, m.right
	left := j.left.spec()
	keys := newKeyCheck(j.task, j.left.name(), j.right.name())
	return core.Bolt{
		Execute: func(in *core.Tuple) error {
			if in.Source() == left.Source && in.Stream() == left.Stream {
				keys.observe(0, in)
				return j.left.execute(in)
			}
			keys.observe(1, in)
			return j.right.execute(in)
		},
		Timer: func(timer core.Timer) error {
			m.timer(timer.At.UnixNano(), timer.Tag)
			return nil
		},
	}
}

func setTimer(t *core.Task, at int64, tag string) {
	t.SetTimer(core.Timer{At: eventtime.At(at), EventTime: true, Tag: tag})
}
