// Package snapshot reads a checkpoint outside a run: it lists what the checkpoint holds, and checks
// whether a version of the topology can resume from it. "gust state" and "submit --replace" use it.
//
// This package is Gust's own machinery, and is not for authors of topologies.
package snapshot

import (
	"context"
	"fmt"
	"sync"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/engine"
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/core/internal/upgrade"
	"github.com/gust-stream/gust/storage/checkpoint"
)

// A Snapshot is one checkpoint of a topology.
type Snapshot struct {
	meta     []byte
	contents engine.Contents
	export   func() (*checkpoint.Exported, error)
}

// New returns the snapshot of a checkpoint. export gives its keyed state, which may be large.
// It is called at most once, and only if values must be read.
func New(c checkpoint.Checkpoint, export func() (*checkpoint.Exported, error)) (*Snapshot, error) {
	contents, err := engine.ReadContents(c.Meta)
	if err != nil {
		return nil, fmt.Errorf("reading the checkpoint: %w", err)
	}
	return &Snapshot{meta: c.Meta, contents: contents, export: sync.OnceValues(export)}, nil
}

// Check returns why a topology cannot resume from the checkpoint, with the remedies, or nil.
// Config holds defaults, which the topology's own keys override. Check opens and closes each
// keyed bolt: see [core.Task.Checking]. The warnings name those that did not open, and so are unchecked.
func (s *Snapshot) Check(ctx context.Context, topology *core.Topology, config map[string]any) (warnings []string, err error) {
	plan, err := (*graph.Topology)(topology).Compile(config)
	if err != nil {
		return nil, err
	}
	return engine.Check(ctx, plan, s.meta, s.records(ctx))
}

func (s *Snapshot) records(ctx context.Context) upgrade.Records {
	return upgrade.Records{To: tuple.Groups, Scan: func(from, to []byte, visit func(key, value []byte) bool) error {
		exported, err := s.export()
		if err != nil {
			return err
		}
		return exported.Scan(ctx, from, to, visit)
	}}
}
