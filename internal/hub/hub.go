// Package hub shares values that must be polled among the viewers who watch them.
// The pages' event streams and DRPC's watches are both built on it.
package hub

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// restFactor keeps a slow feed's fetches to a quarter of the time.
const restFactor = 3

// A Value is the outcome of one fetch. It never changes.
type Value[V any] interface {
	// Same reports whether this value equals other, so that a viewer who has other needs no update.
	Same(other V) bool
	// Failed reports whether the value is an error.
	Failed() bool
}

// A Feed is a value that viewers watch. Feeds with the same Key are one feed.
type Feed[K comparable, V any] struct {
	Key K
	// Every is the shortest pause between two fetches.
	Every time.Duration
	// Fetch is never called concurrently. Its context ends when the last viewer leaves.
	Fetch func(context.Context) V
}

// Limits bound a hub.
type Limits struct{ Viewers, Feeds int }

// These are the errors of [Hub.Join].
var (
	ErrTooManyViewers = errors.New("too many viewers")
	ErrTooManyFeeds   = errors.New("too many feeds")
)

// A Hub runs feeds for their viewers. Its zero value is ready.
//
// A feed has one goroutine for as long as anyone watches it, so its cost does not
// grow with its viewers. Nothing queues: a feed keeps only its newest value, and
// each viewer's own goroutine takes whichever is newest when it can. A stalled
// viewer therefore delays nobody, and misses only values that are out of date.
type Hub[K comparable, V Value[V]] struct {
	mu      sync.Mutex
	feeds   map[K]*running[V]
	viewers int
}

type running[V any] struct {
	stop    context.CancelFunc
	refresh signal
	// newest is nil until the first fetch returns.
	newest atomic.Pointer[V]
	// viewers is guarded by Hub.mu.
	viewers map[signal]bool
}

// A signal wakes a goroutine without ever blocking the sender.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Join adds a viewer of some feeds, and starts the feeds that had no viewer. The caller must call [Viewer.Leave].
func (h *Hub[K, V]) Join(limits Limits, feeds ...Feed[K, V]) (*Viewer[V], error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	total := len(h.feeds)
	for _, f := range feeds {
		if h.feeds[f.Key] == nil {
			total++
		}
	}
	switch {
	case h.viewers >= limits.Viewers:
		return nil, ErrTooManyViewers
	case total > limits.Feeds:
		return nil, ErrTooManyFeeds
	case h.feeds == nil:
		h.feeds = map[K]*running[V]{}
	}
	h.viewers++
	v := &Viewer[V]{changed: make(signal, 1), taken: make([]*V, len(feeds))}
	for _, f := range feeds {
		if h.feeds[f.Key] == nil {
			h.feeds[f.Key] = h.start(f)
		}
		h.feeds[f.Key].viewers[v.changed] = true
		v.feeds = append(v.feeds, h.feeds[f.Key])
	}
	v.leave = func() { h.leave(v, feeds) }
	return v, nil
}

func (h *Hub[K, V]) leave(v *Viewer[V], feeds []Feed[K, V]) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.viewers--
	for i, r := range v.feeds {
		delete(r.viewers, v.changed)
		if len(r.viewers) == 0 {
			r.stop()
			delete(h.feeds, feeds[i].Key)
		}
	}
}

// Refresh makes every feed fetch again at once.
func (h *Hub[K, V]) Refresh() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, r := range h.feeds {
		r.refresh.send()
	}
}

// Size returns how many viewers and feeds there are.
func (h *Hub[K, V]) Size() (viewers, feeds int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.viewers, len(h.feeds)
}

func (h *Hub[K, V]) start(f Feed[K, V]) *running[V] {
	ctx, stop := context.WithCancel(context.Background())
	r := &running[V]{stop: stop, refresh: make(signal, 1), viewers: map[signal]bool{}}
	go func() {
		for took := time.Duration(0); ctx.Err() == nil; {
			began, before := time.Now(), took
			value := f.Fetch(ctx)
			took = time.Since(began)
			if value.Failed() {
				took = 0
			}
			h.publish(r, value)
			select {
			// A feed counts as slow only after two slow fetches in a row. A single one may have waited for a restart.
			case <-time.After(max(f.Every, restFactor*min(before, took))):
			case <-r.refresh:
			case <-ctx.Done():
			}
		}
	}()
	return r
}

func (h *Hub[K, V]) publish(r *running[V], value V) {
	if last := r.newest.Load(); last != nil && value.Same(*last) {
		return
	}
	r.newest.Store(&value)
	h.mu.Lock()
	defer h.mu.Unlock()
	for viewer := range r.viewers {
		viewer.send()
	}
}
