package async

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/retry"
)

// stuckAfter is the number of failed tries after which the log names the tuple.
const stuckAfter = 8

// Exhausted is the outcome of a job whose last try has failed.
type Exhausted struct {
	Tries int
	Err   error
}

func (e Exhausted) Error() string { return fmt.Sprintf("gave up after try %d: %v", e.Tries, e.Err) }
func (e Exhausted) Unwrap() error { return e.Err }

// Delayed is an error after which the next try waits for at least Delay.
type Delayed struct {
	Delay time.Duration
	Err   error
}

func (d Delayed) Error() string { return d.Err.Error() }
func (d Delayed) Unwrap() error { return d.Err }

// Metrics count a task's calls.
type Metrics struct{ Calls, Failures, Retries, Exhausted core.Counter }

// OpenMetrics returns the metrics whose names begin with kind.
func OpenMetrics(t *core.Task, kind string) Metrics {
	return Metrics{t.Counter(kind + "_calls"), t.Counter(kind + "_failures"), t.Counter(kind + "_retries"), t.Counter(kind + "_exhausted")}
}

// A call is all the tries of one job. The runner's mutex guards the fields after first.
type call[K comparable, V any] struct {
	first *entry[K, V]
	// entries are the tuples that share this call's outcome.
	entries []*entry[K, V]
	// next is the call with the same key that waits for this call to end.
	next  *call[K, V]
	tries int
}

func (r *Runner[K, V]) begin(e *entry[K, V], keyed bool) {
	c := &call[K, V]{first: e, entries: []*entry[K, V]{e}}
	r.unbegun++
	r.pace.charge()
	if keyed {
		earlier := r.byKey[e.Key]
		r.byKey[e.Key] = c
		if earlier != nil {
			earlier.next = c
			return
		}
	}
	r.enqueue(&r.fresh, c)
}

func (r *Runner[K, V]) enqueue(queue *[]*call[K, V], c *call[K, V]) {
	*queue = append(*queue, c)
	if r.occupied < r.options.Concurrency {
		r.occupied++
		go r.work()
	}
}

// work occupies one slot, and runs calls until none is waiting.
func (r *Runner[K, V]) work() {
	for c := r.take(); c != nil; c = r.take() {
		r.try(c)
	}
}

// take returns the next call, or frees the slot. Retries go first, since a barrier
// and ordered output wait for the oldest tuple.
func (r *Runner[K, V]) take() (c *call[K, V]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.signal()
	switch {
	case r.ctx.Err() != nil || len(r.due)+len(r.fresh) == 0:
		r.occupied--
		return nil
	case len(r.due) > 0:
		c = shift(&r.due)
		r.metrics.Retries.Add(1)
	default:
		c = shift(&r.fresh)
		r.unbegun--
	}
	r.metrics.Calls.Add(1)
	c.tries++
	return c
}

// try makes one try. It counts as failed at the time-out even if the function ignores its
// context. That function keeps the slot until it returns, so the concurrency is never exceeded.
func (r *Runner[K, V]) try(c *call[K, V]) {
	began := time.Now()
	ctx, cancel := context.WithTimeout(r.ctx, r.options.Timeout)
	defer cancel()
	inTime := context.AfterFunc(ctx, func() {
		r.conclude(c, *new(V), fmt.Errorf("no answer within %v: %w", r.options.Timeout, ctx.Err()), began)
	})
	var value V
	err := guard(func() (err error) {
		value, err = c.first.Call(ctx)
		return err
	})
	if inTime() {
		r.conclude(c, value, err, began)
	}
}

// conclude ends a call, or schedules its next try.
func (r *Runner[K, V]) conclude(c *call[K, V], value V, err error, began time.Time) {
	if r.ctx.Err() != nil {
		return // The task is ending, and its tuples will come again.
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pace.observe(time.Since(began))
	if err != nil {
		r.metrics.Failures.Add(1)
	}
	defer r.noteOutage(err)
	switch {
	case err == nil || core.IsFinal(err):
		r.end(c, value, err)
	case c.tries == r.options.Tries:
		r.metrics.Exhausted.Add(1)
		r.flakyLog.Do(func() { r.warn("a call failed, and has no tries left", c, err) })
		r.end(c, *new(V), Exhausted{c.tries, err})
	default:
		r.retry(c, err)
	}
}

// noteOutage tells the diagnosis of a try's result. An outage ends with any answer from the
// service, or when no tuple waits for it any more.
func (r *Runner[K, V]) noteOutage(err error) {
	if core.IsFinal(err) || r.pending == 0 {
		err = nil
	}
	if err != nil || r.failing {
		r.task.SetOutage("the service that it calls", err)
	}
	r.failing = err != nil
}

func (r *Runner[K, V]) end(c *call[K, V], value V, err error) {
	key := c.first.Key
	if (r.cache != nil || r.options.Serial) && r.byKey[key] == c {
		delete(r.byKey, key)
		if r.cache != nil && err == nil {
			r.cache.Add(key, cached[V]{value, time.Now().Add(r.options.TTL)})
		}
	}
	for _, e := range c.entries {
		r.answer(e, value, err)
	}
	if c.next != nil {
		r.enqueue(&r.fresh, c.next)
	}
	r.signal()
}

func (r *Runner[K, V]) retry(c *call[K, V], err error) {
	if c.tries < stuckAfter {
		r.flakyLog.Do(func() { r.warn("a call failed, and will be retried", c, err) })
	} else {
		r.stuckLog.Do(func() { r.warn("a call keeps failing, and its tuple waits", c, err) })
	}
	delayed, _ := errors.AsType[Delayed](err)
	pause := max(delayed.Delay, r.options.pause(c.tries))
	if pause == 0 {
		r.enqueue(&r.due, c)
		return
	}
	go func() {
		if retry.Sleep(r.ctx, pause) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.enqueue(&r.due, c)
		}
	}()
}

// pause returns the back-off after a number of failed tries. The first retry has no back-off:
// most failures happen only once, and any wait would delay nearly every barrier.
func (o Options) pause(tries int) time.Duration {
	if tries == 1 {
		return 0
	}
	longest := o.MaxBackoff
	if doublings := tries - 2; o.Backoff <= o.MaxBackoff>>doublings {
		longest = o.Backoff << doublings
	}
	return longest - rand.N(longest/4+1) // The jitter keeps calls that failed together from retrying together.
}

func (r *Runner[K, V]) warn(message string, c *call[K, V], err error) {
	attrs := []any{"error", err, "tries", c.tries}
	if c.tries >= stuckAfter {
		attrs = append(attrs, "tuple", fmt.Sprintf("%.200s", fmt.Sprint(c.first.held.Values())))
	}
	if p, panicked := errors.AsType[panicError](err); panicked {
		attrs = append(attrs, "stack", p.stack)
	}
	r.task.Logger().Warn(message, attrs...)
}

type panicError struct {
	value any
	stack string
}

func (p panicError) Error() string { return fmt.Sprint("panic: ", p.value) }

// guard turns a panic into an error, as the engine does for a hook.
func guard(f func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = panicError{value, string(debug.Stack())}
		}
	}()
	return f()
}
