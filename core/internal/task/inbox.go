package task

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// An Inbox holds everything that waits for one goroutine of the engine. Adding to it
// never blocks: credit bounds the batches, pending trees bound the acks, and
// the number of callers bounds the queries.
//
// Every addition leaves a token in wake. So the goroutine may sleep whenever it has
// emptied the inbox since it last consumed a token.
type Inbox struct {
	// Attention is set when the goroutine should leave its loop before the next tuple: a query
	// waits, a link is overdrawn, the engine has work for it, or the run has stopped.
	Attention atomic.Bool
	stopped   atomic.Bool
	wake      chan struct{}
	Stopwatch Stopwatch // Stopwatch measures the goroutine's time.
	Pulse     Pulse

	mu      sync.Mutex
	batches []*tuple.Batch
	first   int // first is the index of the first batch that has not been taken.
	calls   []func()
	queries []func()
	acks    []tuple.Anchor
}

// Mail is what one Take returns. The next Take reuses its buffers.
type Mail struct {
	Batch *tuple.Batch
	More  bool // More says that another batch is waiting.
	Calls []func()
	Acks  []tuple.Anchor
}

// NewInbox returns an empty inbox.
func NewInbox() *Inbox {
	return &Inbox{wake: make(chan struct{}, 1), Stopwatch: Stopwatch{epoch: time.Now()}}
}

// Poke ends the goroutine's current or next Sleep.
func (in *Inbox) Poke() {
	select {
	case in.wake <- struct{}{}:
	default:
	}
}

// Sleep waits for a Poke.
func (in *Inbox) Sleep() { <-in.wake }

// Stop tells the goroutine to drop its work and return.
func (in *Inbox) Stop() {
	in.stopped.Store(true)
	in.Attention.Store(true)
	in.Poke()
}

// Stopped reports whether Stop was called.
func (in *Inbox) Stopped() bool { return in.stopped.Load() }

// Put queues a batch.
func (in *Inbox) Put(b *tuple.Batch) {
	in.mu.Lock()
	if in.first > 0 && len(in.batches) == cap(in.batches) {
		in.batches = in.batches[:copy(in.batches, in.batches[in.first:])]
		in.first = 0
	}
	in.batches = append(in.batches, b)
	in.mu.Unlock()
	in.Poke()
}

// PutBack queues batches that were taken, ahead of those that wait.
func (in *Inbox) PutBack(taken []*tuple.Batch) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.batches = slices.Insert(in.batches, in.first, taken...)
}

// Call queues a function to run between batches.
func (in *Inbox) Call(f func()) {
	in.mu.Lock()
	if !in.Stopped() {
		in.calls = append(in.calls, f)
	}
	in.mu.Unlock()
	in.Poke()
}

// Query queues a function to run between tuples, ahead of all else.
func (in *Inbox) Query(f func()) {
	in.mu.Lock()
	in.queries = append(in.queries, f)
	in.mu.Unlock()
	in.Attention.Store(true)
	in.Poke()
}

// Ack queues a copy of acks for a spout.
func (in *Inbox) Ack(acks []tuple.Anchor) {
	in.mu.Lock()
	in.acks = append(in.acks, acks...)
	in.mu.Unlock()
	in.Poke()
}

// Take replaces m with the calls and acks that wait, and one batch if wanted.
func (in *Inbox) Take(m *Mail, wantBatch bool) {
	clear(m.Calls)
	m.Batch, m.More = nil, false
	in.mu.Lock()
	defer in.mu.Unlock()
	m.Calls, in.calls = in.calls, m.Calls[:0]
	m.Acks, in.acks = in.acks, m.Acks[:0]
	if wantBatch && in.first < len(in.batches) {
		m.Batch, in.batches[in.first] = in.batches[in.first], nil
		in.first++
		m.More = in.first < len(in.batches)
	}
}

// TakeBatch returns the next batch, or nil.
func (in *Inbox) TakeBatch() (b *tuple.Batch) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.first < len(in.batches) {
		b, in.batches[in.first] = in.batches[in.first], nil
		in.first++
	}
	return b
}

// TakeAcks returns the acks that wait.
func (in *Inbox) TakeAcks() []tuple.Anchor {
	in.mu.Lock()
	defer in.mu.Unlock()
	acks := in.acks
	in.acks = nil
	return acks
}

// TakeQueries returns the queries that wait.
func (in *Inbox) TakeQueries() []func() {
	in.mu.Lock()
	defer in.mu.Unlock()
	queries := in.queries
	in.queries = nil
	return queries
}

// Backlog returns how many tuples wait, and how much of its window the fullest link has used for them.
func (in *Inbox) Backlog(window int) (tuples int, fill float64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	weights := map[int]int{}
	for _, b := range in.batches[in.first:] {
		tuples += len(b.Rows)
		weights[b.Link] += b.Weight
		fill = max(fill, float64(weights[b.Link])/float64(window))
	}
	return tuples, min(fill, 1)
}
