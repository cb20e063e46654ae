package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/checkpoint"
	"github.com/gust-stream/gust/storage/kv"
)

// outdatedEvery is how often state that was loaded ahead is compared with the store.
const outdatedEvery = 2 * time.Second

// Preloaded is one worker's state for a placement that has yet to start.
type Preloaded struct {
	store kv.Store // nil once an attempt has taken it, or it is outdated
	head  *checkpoint.Head
	whose [16]byte
	// stopWatching returns once watch has. Until then, only that may use store.
	stopWatching func()
}

// Preload takes a new store over, and fills it.
func Preload(ctx context.Context, plan *graph.Plan, blobs blob.Store, placement Placement, into kv.Store) (*Preloaded, error) {
	p := &Preloaded{store: into, stopWatching: func() {}}
	place, err := newPlace(plan, placement)
	if err == nil {
		p.whose = place.share(plan, blobs)
		p.head, err = checkpoint.Preload(ctx, blobs, into, place.keeps(plan))
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	watching, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var watcher sync.WaitGroup
	watcher.Go(func() { p.watch(watching, blobs) })
	p.stopWatching = func() {
		cancel()
		watcher.Wait()
	}
	return p, nil
}

// watch frees the state once it is outdated. The placement may be long in coming, and
// until then no scrub reaches this copy.
func (p *Preloaded) watch(ctx context.Context, blobs blob.Store) {
	for ctx.Err() == nil {
		pause(ctx, outdatedEvery, nil)
		if ctx.Err() == nil && p.head.Outdated(ctx, blobs) {
			_ = p.store.Close() // its folder is removed again with the rest
			p.store = nil
			return
		}
	}
}

// share names the keys that this worker restores.
func (p *place) share(plan *graph.Plan, blobs blob.Store) [16]byte {
	facts := []any{blobs.String(), p.several()}
	for _, n := range plan.Nodes {
		facts = append(facts, n.ID, n.Parallelism, n.FirstTask, p.localTasks(n))
	}
	return hash(facts...)
}

// Close frees the state, unless an attempt has taken it.
func (p *Preloaded) Close() (err error) {
	p.stopWatching()
	if p.store != nil {
		err, p.store = p.store.Close(), nil
	}
	return err
}

// head returns what was preloaded for this worker's keys, or nil.
func (a *attempt) head() *checkpoint.Head {
	p := a.run.options.Preloaded
	if p == nil || a.reopened {
		return nil
	}
	p.stopWatching()
	if p.store == nil || p.whose != a.run.place.share(a.run.plan, a.run.options.Blobs) {
		return nil
	}
	return p.head
}

// takeHead makes the preloaded store the working copy, if the restore went there.
func (a *attempt) takeHead(head *checkpoint.Head) error {
	if head == nil || !head.Current() {
		return nil
	}
	p, unused := a.run.options.Preloaded, a.store
	a.store, p.store = p.store, nil
	a.run.logger.Info("brought the state that was loaded ahead up to date")
	return unused.Close()
}
