package core

import (
	"reflect"
	"unsafe"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// A Tuple is a bolt's input. It is valid during Execute, or while it is held;
// the values read from it stay valid for ever.
type Tuple struct{ in task.Input }

// Source returns the id of the component that emitted the tuple.
func (t *Tuple) Source() string { return t.in.Edge.From.ID }

// SourceTask returns the id of the task that emitted it.
func (t *Tuple) SourceTask() int { return t.in.Sender }

// Stream returns the name of the stream that it came on.
func (t *Tuple) Stream() string { return t.in.Edge.Source().Name }

// Values returns its values, in the order of the stream's fields. The slice is
// valid as long as the tuple.
func (t *Tuple) Values() Values { return t.in.Values }

// Get returns the named field, or null if the stream has none. It searches the
// names; [Each] resolves them once.
func (t *Tuple) Get(field string) Value {
	fields := t.in.Edge.Source().Fields
	for i := range fields {
		if fields[i].Name == field {
			return t.in.Values[i]
		}
	}
	return Value{}
}

// A Held is a tuple that its bolt will ack or fail later, from any goroutine. Only
// the first Ack or Fail counts.
type Held struct {
	Tuple
	h *task.Held
}

// Hold takes the tuple that Execute is processing, so that returning nil does
// not ack it. Under exactly once a checkpoint waits until every held tuple is
// acked or failed, so a tuple that waits for later input belongs in state.
func (t *Task) Hold() *Held {
	h := t.t.Hold()
	return &Held{Tuple{h.Input}, h}
}

// Ack says that the tuple is processed.
func (h *Held) Ack() { h.h.Settle(nil) }

// Fail does what returning err from Execute would have done.
func (h *Held) Fail(err error) { h.h.Settle(err) }

// Each returns an Execute hook that passes each tuple to f as a T, matching
// fields by name. A tuple whose values do not fit T is rejected.
func Each[T any](t *Task, f func(T) error) func(*Tuple) error {
	r := newReader[T](t)
	return func(in *Tuple) (err error) {
		var value T
		if !r.flats[in.in.Number].Fill(unsafe.Pointer(&value), in.in.Values) {
			if value, err = r.read(in); err != nil {
				return err
			}
		}
		return f(value)
	}
}

// A reader decodes tuples. Its slices have one element for each input.
type reader[T any] struct {
	// flats are the fast path, which the hooks call themselves. If that fails, they call read.
	flats    []tuple.Flat
	bindings []tuple.Binding
	errs     []error
	_        tuple.Pad
	value    T // read decodes into value, so that no tuple's copy escapes to the heap.
	_        tuple.Pad
}

// A bolt may read its inputs as different types, so a mismatch is an error only
// when a tuple of that input arrives.
func newReader[T any](t *Task) *reader[T] {
	r := new(reader[T])
	for _, e := range t.t.Node.In {
		b, err := tuple.Bind(reflect.TypeFor[T](), e.Source().Fields)
		r.flats, r.bindings, r.errs = append(r.flats, b.Flat()), append(r.bindings, b), append(r.errs, Fatal(err))
	}
	return r
}

func (r *reader[T]) read(t *Tuple) (T, error) {
	err := r.errs[t.in.Number]
	if err == nil {
		err = Reject(r.bindings[t.in.Number].Read(unsafe.Pointer(&r.value), t.in.Values))
	}
	return r.value, err
}
