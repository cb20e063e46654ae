package engine

import (
	"context"
	"sync"
	"time"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/checkpoint"
)

// pruneEvery is how often files that were fetched ahead are compared with the store.
const pruneEvery = 2 * time.Second

// Preloaded are one worker's files for a placement that has yet to start.
type Preloaded struct {
	files *checkpoint.Prefetched
	// Stop returns once nothing touches the folder any more.
	Stop func()
}

// Preload copies to dir the files that a worker of the placement would fetch, except those already in copies.
func Preload(ctx context.Context, plan *graph.Plan, blobs blob.Store, placement Placement, dir, copies string) (*Preloaded, error) {
	place, err := newPlace(plan, placement)
	if err != nil {
		return nil, err
	}
	options := place.ownership(plan, nil)
	options.Copies = copies
	files, err := checkpoint.Prefetch(ctx, blobs, dir, options)
	if err != nil {
		return nil, err
	}
	// The placement may not start for a long time, and until then no scrub deletes these files.
	pruning, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var pruner sync.WaitGroup
	pruner.Go(func() {
		for pruning.Err() == nil {
			_ = files.Prune(pruning) // After an error, the next round tries again.
			pause(pruning, pruneEvery, nil)
		}
	})
	return &Preloaded{files: files, Stop: func() {
		cancel()
		pruner.Wait()
	}}, nil
}

// Install moves the files to the worker's folder of copies. No run may be using that folder.
func (p *Preloaded) Install() error {
	p.Stop()
	return p.files.Install()
}
