package core

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// An Out emits values of T on one stream of one task. Strings and byte slices
// travel by reference, so a byte slice must not change after it is emitted.
type Out[T any] struct {
	_     tuple.Pad
	port  task.Port
	task  *Task
	value T // A value that needs reflection is stored here, so that it does not escape to the heap.
	_     tuple.Pad
}

// Output returns the emitter of a declared stream. Call it in Open, which fails
// unless T has exactly the stream's fields or is [Values].
func Output[T any](t *Task, stream string) *Out[T] {
	o := &Out[T]{task: t}
	if err := o.port.Open(t.t, stream, reflect.TypeFor[T](), unsafe.Pointer(&o.value)); err != nil {
		t.t.Misuse(fmt.Errorf("output %q: %w", stream, err))
	}
	return o
}

// Task returns the task that o belongs to.
func (o *Out[T]) Task() *Task { return o.task }

// Emit sends a tuple. In a bolt it is anchored to the current input. In a spout
// it starts a tree. Emit waits if the receivers are far behind. If the tuple cannot be
// sent, the hook that emitted it fails when it returns.
func (o *Out[T]) Emit(v T) {
	if !o.port.EmitFlat(unsafe.Pointer(&v)) {
		o.value = v
		o.port.Emit()
	}
}

// A Delivery holds the options of [Out.Send].
type Delivery struct {
	// ID, if not 0, is passed to the spout's Ack or Fail.
	ID uint64
	// Task is the id of the receiver, on a direct stream.
	Task int
	// Anchors, if set, replace the current input as the anchor. The tuple joins all their trees.
	Anchors []*Held
	// Unanchored makes the tuple part of no tree, so its failure replays nothing.
	Unanchored bool
}

// Send is Emit with options. It returns the ids of the tasks that were reached.
func (o *Out[T]) Send(v T, d Delivery) (tasks []int, err error) {
	o.value = v
	delivery := task.Delivery{ID: d.ID, Task: d.Task, Unanchored: d.Unanchored}
	for _, h := range d.Anchors {
		delivery.Anchors = append(delivery.Anchors, h.h)
	}
	if tasks, err = o.port.Send(delivery); err == nil {
		o.task.t.NoteID(d.ID, d.Unanchored)
	}
	return tasks, err
}

// EmitID is Emit for a spout that wants an id passed to its Ack or Fail. Unlike
// Send it allocates nothing.
func (o *Out[T]) EmitID(v T, id uint64) {
	o.task.t.NextID = id
	o.Emit(v)
	o.task.t.NextID = 0
	o.task.t.NoteID(id, false)
}
