package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/storage/checkpoint"
	"github.com/gust-stream/gust/storage/kv"
)

// restore rebuilds this worker's working copy of state.
func (a *attempt) restore() (err error) {
	if a.part.transient || len(a.part.nodes) == 0 {
		return nil
	}
	o := a.run.options
	if err := a.newStore(); err != nil || o.Blobs == nil {
		return err
	}
	options := checkpoint.Options{Logger: a.run.logger, Epoch: a.run.place.Epoch, Keep: a.run.place.keeps(a.run.plan), Head: a.head()}
	if o.WorkDir != "" {
		options.Dir = filepath.Join(o.WorkDir, "spills")
	}
	if a.mesh.leads() {
		err = final(a.claim(options))
	} else {
		err = a.join(options)
	}
	if err != nil {
		return err
	}
	return a.takeHead(options.Head)
}

func (a *attempt) newStore() (err error) {
	if a.store != nil {
		err, a.store = a.store.Close(), nil
	}
	if dir := a.run.options.WorkDir; dir == "" {
		a.store = kv.NewMemory()
	} else if err == nil {
		a.store, err = kv.OpenBadger(filepath.Join(dir, "state"))
	}
	return err
}

// claim takes the next attempt number and chooses the checkpoint. The followers
// load each candidate while this worker does.
func (a *attempt) claim(options checkpoint.Options) (err error) {
	plan := a.run.plan
	options.NoFallback = !plan.Settings.AllowRewind && slices.ContainsFunc(plan.Nodes, func(n *graph.Node) bool { return n.Publishes })
	options.Loading = func(listing []byte) { a.mesh.order(note{Kind: noteLoad, Data: listing}) }
	if a.log, err = checkpoint.Open(a.ctx, a.run.options.Blobs, options); err != nil {
		return err
	}
	a.changes = a.log
	a.mesh.order(note{Kind: noteClaimed, Number: uint64(a.log.Attempt())})
	c, err := a.log.Restore(a.ctx, a.store)
	switch {
	case options.NoFallback && errors.As(err, new(*checkpoint.DamagedError)):
		return fmt.Errorf("%w; an older checkpoint would repeat published output or lose acknowledged writes: -c %s=true allows that", err, graph.KeyAllowRewind)
	case err != nil:
		return err
	case c == nil && a.run.committed.Load() != 0:
		return task.Fatal{Err: fmt.Errorf("the checkpoints of this run are gone from %s", a.run.options.Blobs)}
	case c == nil:
		c = new(checkpoint.Checkpoint)
	}
	if err := a.resume(*c); err != nil {
		return err
	}
	a.mesh.order(note{Kind: noteRestored, Number: c.ID, Data: c.Meta})
	a.warnOfLostComponents()
	return nil
}

// join is a follower's side of claim. No error of its own is final: only the
// coordinator can tell damage from what a later attempt has collected.
func (a *attempt) join(options checkpoint.Options) (err error) {
	for {
		n, ok := a.mesh.next()
		switch {
		case !ok:
			return a.ctx.Err()
		case n.Kind == noteClaimed:
			if a.share, err = checkpoint.Join(a.ctx, a.run.options.Blobs, uint32(n.Number), options); err != nil {
				return err
			}
			a.changes = a.share
		case n.Kind == noteLoad && a.share != nil:
			if err = a.newStore(); err == nil {
				err = a.share.Load(a.ctx, n.Data, a.store)
			}
		case err != nil:
			return err
		default:
			return a.resume(checkpoint.Checkpoint{ID: n.Number, Meta: n.Data})
		}
	}
}

// resume takes a checkpoint's meta up. One with no id is a fresh start.
func (a *attempt) resume(c checkpoint.Checkpoint) error {
	if c.ID == 0 {
		return nil
	}
	a.run.committed.Store(c.ID)
	a.restored = new(meta)
	if err := errors.Join(json.Unmarshal(c.Meta, a.restored), a.restored.check(a.run.plan)); err != nil {
		return task.Fatal{Err: fmt.Errorf("cannot resume from %s: %w", a.run.options.Blobs, err)}
	}
	return nil
}

func (a *attempt) warnOfLostComponents() {
	if a.restored == nil || a.reopened {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(a.restored.Components)) {
		if a.run.plan.Node(id) == nil && slices.ContainsFunc(a.restored.Components[id], taskMeta.saved) {
			a.run.logger.Warn("the checkpoint has a component that the topology lacks; under a new id it starts with no position and no state", "component", id)
		}
	}
}

// final marks the errors of a checkpoint log that no retry would fix.
func final(err error) error {
	switch {
	case errors.Is(err, checkpoint.ErrFenced), errors.Is(err, checkpoint.ErrGone),
		errors.Is(err, errors.ErrUnsupported), errors.As(err, new(*checkpoint.DamagedError)):
		return task.Fatal{Err: err}
	}
	return err
}
