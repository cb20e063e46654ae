// Package lookup enriches tuples by calling a service, with many calls in flight at once.
//
// A call that fails, panics or times out is retried by the bolt itself, so it causes no replay and no rollback.
// [core.Reject] makes a dead letter with no retry, and [core.Fatal] ends the run. A call's context is cancelled
// at its time-out and at a rollback.
//
// A tuple is held until its result is emitted, so a lookup keeps the topology's guarantee. A call may be
// repeated under either guarantee. docs/lookups.md is the manual.
package lookup

import (
	"context"
	"errors"
	"fmt"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/async"
)

// Func returns a bolt that emits what call returns for each tuple. call runs on many
// goroutines at once. For a cache, or for the outcome [Keep], use [ByKey].
func Func[I, O any](call func(ctx context.Context, in I) (O, error), options Options) core.BoltSpec {
	return typed[I, O](func(t *core.Task) (core.Bolt, error) {
		if options.Cache > 0 || options.Missing == Keep || options.Exhausted == Keep {
			return core.Bolt{}, core.Fatal(errors.New("lookup: Func takes no Cache and no Keep: use ByKey"))
		}
		b, err := open[struct{}, O, O](t, options)
		if err != nil {
			return core.Bolt{}, err
		}
		return core.Bolt{Close: b.runner.Close, Execute: core.Each(t, func(in I) error {
			b.add(struct{}{}, func(ctx context.Context) (O, error) { return call(ctx, in) }, func(_ *core.Held, out O) O { return out })
			return nil
		})}, nil
	})
}

// ByKey returns a bolt that looks up a value for each tuple's key. key gives the key, call fetches its value,
// and merge combines the tuple and the value into the result. call runs on many goroutines at once. With a
// cache, many tuples get the same value, so merge must not change it.
func ByKey[I any, K comparable, V, O any](
	key func(I) K, call func(context.Context, K) (V, error), merge func(I, V) O, options Options,
) core.BoltSpec {
	return typed[I, O](func(t *core.Task) (core.Bolt, error) {
		b, err := open[K, V, O](t, options)
		if err != nil {
			return core.Bolt{}, err
		}
		return core.Bolt{Close: b.runner.Close, Execute: core.Each(t, func(in I) error {
			k := key(in)
			b.add(k, func(ctx context.Context) (V, error) { return call(ctx, k) }, func(_ *core.Held, value V) O { return merge(in, value) })
			return nil
		})}, nil
	})
}

func typed[I, O any](open func(*core.Task) (core.Bolt, error)) core.BoltSpec {
	return core.BoltSpec{Reads: core.FieldsOf[I](), Streams: []core.Stream{core.StreamOf[O](core.DefaultStream)}, Open: open}
}

// An answer is the service's result for one key.
type answer[V any] struct {
	value V
	found bool
}

// A bolt is one task of any kind of lookup.
type bolt[K comparable, V, O any] struct {
	options Options
	runner  *async.Runner[K, answer[V]]
	out     *core.Out[O]
	missing core.Counter
}

// transientTries is the default of [Options.Tries] behind a transient spout. No rollback frees a tuple there,
// so tuples whose callers have left would be retried until they filled the task.
const transientTries = 3

func open[K comparable, V, O any](t *core.Task, options Options) (*bolt[K, V, O], error) {
	if err := options.Validate(); err != nil {
		return nil, core.Fatal(fmt.Errorf("lookup: %w", err))
	}
	if options.Tries == 0 && t.Layout().Transient {
		options.Tries = transientTries
	}
	runner, err := async.Open[K, answer[V]](t, "lookup", options.forRunner())
	return &bolt[K, V, O]{options, runner, core.Output[O](t, core.DefaultStream), t.Counter("lookup_missing")}, err
}

// add starts the lookup of the current tuple. If call is nil, the tuple counts as not found.
func (b *bolt[K, V, O]) add(key K, call func(context.Context) (V, error), merge func(*core.Held, V) O) {
	job := async.Job[K, answer[V]]{Key: key, Done: func(held *core.Held, a answer[V], err error) error {
		if emit, err := b.decide(a, err); !emit {
			return err
		}
		_, err = b.out.Send(merge(held, a.value), core.Delivery{Anchors: []*core.Held{held}})
		return err
	}}
	if call != nil {
		job.Call = func(ctx context.Context) (answer[V], error) {
			value, err := call(ctx)
			if errors.Is(err, ErrNotFound) && !core.IsFinal(err) {
				return answer[V]{}, nil
			}
			return answer[V]{value, true}, err
		}
	}
	b.runner.Add(job)
}

// decide reports whether a tuple is emitted. If it is not, the returned error settles the tuple.
func (b *bolt[K, V, O]) decide(a answer[V], err error) (emit bool, _ error) {
	outcome := b.options.Exhausted
	switch {
	case core.IsFinal(err):
		return false, err
	case err == nil && a.found:
		return true, nil
	case err == nil:
		b.missing.Add(1)
		outcome, err = b.options.Missing, ErrNotFound
	}
	switch outcome {
	case Reject:
		return false, core.Reject(err)
	case Fail:
		return false, err
	}
	return outcome == Keep, nil
}
