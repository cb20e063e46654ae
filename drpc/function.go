package drpc

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc/internal/steps"
)

// A Call is one call, as a step of its function sees it. It is the context of
// that work, which ends at the deadline, when the caller leaves, or when another
// task fails the call. It is also a [core.Querier] that records how fresh its
// answers are.
//
// A step runs its calls concurrently, so it may block, and must be
// safe for concurrent use. Its error or panic fails that call and nothing else.
type Call struct {
	context.Context
	at *steps.Call
}

// Query implements [core.Querier].
func (c *Call) Query(ctx context.Context, q core.Query) ([]core.Answer, error) {
	return c.at.Query(ctx, q)
}

// AsOf returns when the earliest query of the call so far, in this step or one
// before it, read its state. It is the zero time if there was none.
func (c *Call) AsOf() time.Time {
	if at := c.at.AsOf(); at != 0 {
		return time.Unix(0, at)
	}
	return time.Time{}
}

// Get reads a bolt's keyed state, or asks the query that it serves under that
// name. It returns a value for each key, in order: the zero V where there is none.
func Get[V, K any](c *Call, bolt, name string, keys ...K) ([]V, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	q := core.Query{Component: bolt, Name: name, Keys: make([]any, len(keys))}
	for i, key := range keys {
		q.Keys[i] = key
	}
	return core.Ask[V](c, c, q)
}

// AskAll sends a query to every task of a bolt. It returns all of their answers, for the caller to merge, or
// an error and no answers.
func AskAll[V any](c *Call, bolt, name string, args any) ([]V, error) {
	return core.Ask[V](c, c, core.Query{Component: bolt, Name: name, Args: args})
}

// Handle adds a function of one step. Its bolt has the function's name, and its
// spout, which Handle returns, that name followed by "-calls".
func Handle(t *core.Topology, function string, answer func(c *Call, args string) (string, error)) *core.Component {
	f, spout := addFunction(t, function)
	f.Add(t, lastStep(function, func(c *Call, _ []struct{}) (string, error) { return answer(c, c.at.Args) }))
	return spout
}

// A Flow is the items that one step of a function gives for each call. Pass it
// to exactly one [Step] or [Finish]. T may be any type that [core.ValueOf] takes.
type Flow[T any] struct {
	topology  *core.Topology
	function  *steps.Function
	component *core.Component
	key       func(T) string
	taken     bool
}

// Begin adds a function of several steps, and its first step, which turns a call's arguments into items. Its
// components are named as by [Handle].
func Begin[Out any](t *core.Topology, function string, work func(c *Call, args string) ([]Out, error)) *Flow[Out] {
	f, spout := addFunction(t, function)
	flow := addStep(t, f, function, func(c *Call, _ []struct{}) ([]Out, error) { return work(c, c.at.Args) })
	flow.component = spout // The first step runs in the spout's tasks.
	return flow
}

// Step adds a bolt whose tasks divide a flow's items among them. Each task runs work once
// for every call, when it has all of its share, even if that is empty.
func Step[In, Out any](from *Flow[In], id string, work func(c *Call, items []In) ([]Out, error)) *Flow[Out] {
	from.take(id)
	return addStep(from.topology, from.function, id, work)
}

// Finish adds a function's last bolt. One of its tasks runs answer for each call,
// with all the items of the step before, in no order, even if there are none.
func Finish[In any](from *Flow[In], id string, answer func(c *Call, items []In) (string, error)) *core.Component {
	from.take(id)
	return from.function.Add(from.topology, lastStep(id, answer))
}

// Parallelism sets the number of tasks of the step that gives this flow.
func (f *Flow[T]) Parallelism(tasks int) *Flow[T] {
	f.component.Parallelism(tasks)
	return f
}

// By sends a call's items with equal keys to the same task of the next step.
// Without it, the items are spread evenly.
func (f *Flow[T]) By(key func(T) string) *Flow[T] {
	f.key = key
	return f
}

func (f *Flow[T]) take(by string) {
	if f.taken {
		f.function.Fault = fmt.Errorf("function %q: step %q takes a flow that already feeds another", f.function.Name, by)
	}
	f.taken = true
}

// parcelSize bounds the items in one tuple.
const parcelSize = 1024

// partition packs items into parcels for each receiver.
func (f *Flow[T]) partition(items []T, receivers int) ([][]core.Value, error) {
	shares := make([][]T, receivers)
	for to := range shares {
		shares[to] = make([]T, 0, (len(items)+len(items)/8)/receivers) // The extra eighth allows for uneven keys.
	}
	turn := rand.IntN(receivers)
	for i, item := range items {
		to := (turn + i) % receivers
		if f.key != nil {
			to = int(xxh3.HashString(f.key(item)) % uint64(receivers))
		}
		shares[to] = append(shares[to], item)
	}
	parcels := make([][]core.Value, receivers)
	for to, share := range shares {
		for chunk := range slices.Chunk(share, parcelSize) {
			parcel, err := core.ValueOf(chunk)
			if err != nil {
				return nil, err
			}
			parcels[to] = append(parcels[to], parcel)
		}
	}
	return parcels, nil
}

func unpack[T any](parcels []core.Value) ([]T, error) {
	chunks := make([][]T, len(parcels))
	for i, parcel := range parcels {
		if err := parcel.Decode(&chunks[i]); err != nil {
			return nil, err
		}
	}
	if len(chunks) == 1 {
		return chunks[0], nil
	}
	return slices.Concat(chunks...), nil
}

func addStep[In, Out any](t *core.Topology, f *steps.Function, id string, work func(*Call, []In) ([]Out, error)) *Flow[Out] {
	flow := &Flow[Out]{topology: t, function: f}
	flow.component = f.Add(t, &steps.Step{ID: id, Work: func(c *steps.Call, input []core.Value, receivers int) ([][]core.Value, error) {
		items, err := unpack[In](input)
		if err != nil {
			return nil, err
		}
		output, err := work(&Call{c.Context, c}, items)
		if err != nil {
			return nil, err
		}
		return flow.partition(output, receivers)
	}})
	return flow
}

func lastStep[In any](id string, answer func(*Call, []In) (string, error)) *steps.Step {
	return &steps.Step{ID: id, Answer: func(c *steps.Call, input []core.Value) (string, error) {
		items, err := unpack[In](input)
		if err != nil {
			return "", err
		}
		return answer(&Call{c.Context, c}, items)
	}}
}
