// Package async runs calls to a slow service for a bolt's held tuples. Lookups and the
// HTTP sink are built on it, and it uses only the public API.
//
// A tuple is held from its Execute until its result is emitted. So the engine keeps
// barriers, watermarks and the end of the input behind it, and there is nothing to save or
// to flush. Three rules keep that safe:
//
//   - Calls end and make room without the task's goroutine. So Execute may block for room,
//     although that keeps posted functions from running.
//   - Results are emitted only from posted functions. An emit during Execute would count as
//     an effect of the current tuple, which could then no longer be rejected.
//   - A call that waits for a retry has no slot, and takes the next free one when it is due.
package async

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/gust-stream/gust/core"
)

const (
	maxConcurrency = 1 << 14
	// tuplesPerSlot bounds the tuples that a task holds. It leaves room for the calls that
	// end while an earlier one is retried several times.
	tuplesPerSlot = 16
)

// Options are those of package lookup, which documents them.
type Options struct {
	Concurrency int
	Timeout     time.Duration
	Tries       int
	Backoff     time.Duration
	MaxBackoff  time.Duration
	Ordered     bool
	// Cache makes jobs with one key share a call, and keeps its value for TTL.
	Cache int
	TTL   time.Duration
	// Serial runs jobs with one key one after the other. It cannot be combined with Cache.
	Serial bool
}

// Check reports an option that is out of range.
func (o Options) Check() error {
	if min(o.Concurrency, o.Tries, o.Cache) < 0 || min(o.Timeout, o.Backoff, o.MaxBackoff, o.TTL) < 0 {
		return errors.New("no option can be negative")
	}
	if o.Concurrency > maxConcurrency {
		return fmt.Errorf("the concurrency is %d, and the limit is %d", o.Concurrency, maxConcurrency)
	}
	return nil
}

func (o Options) withDefaults() Options {
	o.Concurrency = cmp.Or(o.Concurrency, 64)
	o.Timeout = cmp.Or(o.Timeout, 10*time.Second)
	o.Backoff = cmp.Or(o.Backoff, 10*time.Millisecond)
	o.MaxBackoff = cmp.Or(o.MaxBackoff, max(o.Backoff, 2*time.Second))
	o.TTL = cmp.Or(o.TTL, time.Minute)
	return o
}

// A Job is the work for one tuple.
type Job[K comparable, V any] struct {
	Key K
	// Call runs on another goroutine, once for each try. If it is nil, the value is the zero V.
	Call func(context.Context) (V, error)
	// Done runs on the task's goroutine, and its error settles the tuple. err is
	// nil, an [Exhausted], or an error of Call for which [core.IsFinal] is true.
	Done func(held *core.Held, value V, err error) error
}

// An entry is a held tuple. Its value and err are set once, when it is answered.
type entry[K comparable, V any] struct {
	Job[K, V]
	held     *core.Held
	answered bool
	value    V
	err      error
}

type cached[V any] struct {
	value   V
	expires time.Time
}

// A Runner belongs to one task.
type Runner[K comparable, V any] struct {
	options Options
	task    *core.Task
	ctx     context.Context
	cancel  context.CancelFunc
	metrics Metrics
	hits    core.Counter
	// changed gets a token when Add may be able to return.
	changed chan struct{}

	flakyLog, stuckLog rate.Sometimes

	mu      sync.Mutex
	pending int               // pending counts the entries that are not yet ready.
	inOrder []*entry[K, V]    // inOrder holds those entries, if the output is ordered.
	ready   []*entry[K, V]    // While ready has any, a call of deliver is posted.
	byKey   map[K]*call[K, V] // byKey holds the latest unfinished call of each key.
	// fresh holds the calls that wait for a slot for their first try.
	fresh []*call[K, V]
	// due holds the calls that wait for a slot for a retry.
	due      []*call[K, V]
	unbegun  int // unbegun counts the fresh calls, and those that wait for their key's turn.
	occupied int // occupied counts the slots in use.
	cache    *simplelru.LRU[K, cached[V]]
	pace     pace
	failing  bool // failing is true while the diagnosis has an outage.
}

// Open returns a task's runner. The names of its metrics begin with kind.
func Open[K comparable, V any](t *core.Task, kind string, options Options) (*Runner[K, V], error) {
	err := options.Check()
	if err != nil {
		return nil, core.Fatal(err)
	}
	r := &Runner[K, V]{
		options: options.withDefaults(), task: t, metrics: OpenMetrics(t, kind),
		changed: make(chan struct{}, 1), byKey: map[K]*call[K, V]{},
		flakyLog: rate.Sometimes{Interval: time.Minute}, stuckLog: rate.Sometimes{Interval: 10 * time.Second},
	}
	r.pace.slots = r.options.Concurrency
	r.ctx, r.cancel = context.WithCancel(t.Context())
	if options.Cache > 0 {
		r.hits = t.Counter(kind + "_cache_hits")
		r.cache, err = simplelru.NewLRU[K, cached[V]](options.Cache, nil)
	}
	return r, err
}

// Close cancels the calls. It does not wait for them, since one may ignore its context.
func (r *Runner[K, V]) Close() error {
	r.cancel()
	return nil
}

// Add holds the tuple that Execute is processing, and starts its job. It returns when
// there is room for another, or the task is ending.
func (r *Runner[K, V]) Add(job Job[K, V]) {
	if text, isText := any(job.Key).(string); isText && r.cache != nil {
		job.Key = any(strings.Clone(text)).(K) // A cached key must not keep a source's read buffer alive.
	}
	// A key with a NaN in it differs from itself, so it could never be removed from a map.
	key := job.Key
	keyed := (r.cache != nil || r.options.Serial) && key == job.Key
	e := &entry[K, V]{Job: job, held: r.task.Hold()}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending++
	if r.options.Ordered {
		r.inOrder = append(r.inOrder, e)
	}
	switch {
	case job.Call == nil:
		r.answer(e, *new(V), nil)
	case keyed && r.cache != nil && r.reuse(e):
		r.hits.Add(1)
	default:
		r.begin(e, keyed)
	}
	r.awaitRoom()
}

// reuse gives e a cached value, or joins it to a running call with its key, if there is either.
func (r *Runner[K, V]) reuse(e *entry[K, V]) bool {
	if known, found := r.cache.Get(e.Key); found && time.Now().Before(known.expires) {
		r.answer(e, known.value, nil)
		return true
	}
	c := r.byKey[e.Key]
	if c != nil {
		c.entries = append(c.entries, e)
	}
	return c != nil
}

// awaitRoom blocks until the runner can take another tuple. It unlocks r.mu while it waits.
func (r *Runner[K, V]) awaitRoom() {
	for r.ctx.Err() == nil {
		var paid <-chan time.Time
		if r.pending < r.options.Concurrency*tuplesPerSlot && r.unbegun <= r.options.Concurrency {
			owed := r.pace.owed(r.occupied > 0)
			if owed == 0 {
				return
			}
			paid = time.After(owed)
		}
		began := time.Now()
		r.mu.Unlock()
		select {
		case <-r.changed:
		case <-paid:
		case <-r.ctx.Done():
		}
		r.mu.Lock()
		r.pace.pay(time.Since(began))
	}
}

func (r *Runner[K, V]) signal() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// answer records an entry's outcome, and marks as ready every entry that may now be emitted.
func (r *Runner[K, V]) answer(e *entry[K, V], value V, err error) {
	e.answered, e.value, e.err = true, value, err
	if !r.options.Ordered {
		r.release(e)
	}
	for len(r.inOrder) > 0 && r.inOrder[0].answered {
		r.release(shift(&r.inOrder))
	}
}

func (r *Runner[K, V]) release(e *entry[K, V]) {
	if len(r.ready) == 0 {
		r.task.Post(r.deliver)
	}
	r.ready = append(r.ready, e)
	r.pending--
}

// deliver settles the ready entries. The engine runs it between any two batches. So the task
// holds at most one batch more than pending counts.
func (r *Runner[K, V]) deliver() error {
	r.mu.Lock()
	ready := r.ready
	r.ready = nil
	r.mu.Unlock()
	for _, e := range ready {
		err := guard(func() error { return e.Done(e.held, e.value, e.err) })
		if err != nil {
			e.held.Fail(err)
		} else {
			e.held.Ack()
		}
	}
	return nil
}

// Reads returns each of the named fields once, for [core.BoltSpec.Reads].
func Reads(names ...[]string) (fields []core.Field) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(names...)))) {
		fields = append(fields, core.Field{Name: name})
	}
	return fields
}

// shift removes and returns the first item of a queue.
func shift[T any](queue *[]*T) *T {
	first := (*queue)[0]
	(*queue)[0] = nil
	*queue = (*queue)[1:]
	return first
}
