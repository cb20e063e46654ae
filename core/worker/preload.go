package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/engine"
	"github.com/gust-stream/gust/storage/blob"
)

// Preloaded is state that was loaded ahead of a [Start].
type Preloaded struct {
	files *engine.Preloaded
	dir   string
}

// Preload copies to the local disk the state that a Start with these options would fetch,
// so that its tasks run at full speed at once. An earlier placement may still run, even in the
// same DataDir. Of the Cluster, Preload reads only Self and the peers' Tasks. Give the result to Start, or close it.
// After an error, as when there is no checkpoint yet, Start still works without preloaded state.
func Preload(ctx context.Context, topology *core.Topology, options Options) (*Preloaded, error) {
	plan, err := compile(topology, options)
	if err != nil {
		return nil, err
	}
	if plan.Settings.CheckpointStore == "" || options.DataDir == "" {
		return nil, fmt.Errorf("loading state ahead needs a data folder and %s", core.CheckpointStore)
	}
	blobs, err := blob.Open(plan.Settings.CheckpointStore)
	if err = errors.Join(err, os.MkdirAll(options.DataDir, 0o700)); err != nil {
		return nil, err
	}
	p := new(Preloaded)
	if p.dir, err = os.MkdirTemp(options.DataDir, preloadPrefix); err != nil {
		return nil, err
	}
	placement := options.Cluster.placement()
	placement.Listener = nil
	if p.files, err = engine.Preload(ctx, plan, blobs, placement, p.dir, filepath.Join(options.DataDir, copiesName)); err != nil {
		return nil, errors.Join(err, os.RemoveAll(p.dir))
	}
	return p, nil
}

// install moves the files to a data folder's copies, if they were loaded for that folder.
func (p *Preloaded) install(dataDir string) {
	if p != nil && filepath.Dir(p.dir) == filepath.Clean(dataDir) {
		_ = p.files.Install() // Start fetches whatever is missing.
	}
}

// Close frees state that was not given to Start. It may be called on nil.
func (p *Preloaded) Close() error {
	if p == nil {
		return nil
	}
	p.files.Stop()
	return os.RemoveAll(p.dir)
}
