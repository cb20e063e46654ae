package checkpoint

import (
	"context"
	"slices"

	"github.com/gust-stream/gust/storage/blob"
)

// Purge deletes a store's checkpoints, so that the next attempt starts with no
// state. It returns [ErrNoCheckpoint] if there is nothing to delete.
//
// It first claims an attempt, so that a frozen coordinator can commit nothing
// more. If it is interrupted, the store restores its newest checkpoint or
// refuses to restore, until Purge is called again.
func Purge(ctx context.Context, store blob.Store) error {
	names, err := store.List(ctx, filePrefix)
	if err != nil {
		return err
	}
	w, err := newestMarker(ctx, store)
	if err != nil {
		return err
	}
	if len(names) == 0 && !w.committed {
		return ErrNoCheckpoint
	}
	last, err := lastAttempt(ctx, store)
	if err != nil {
		return err
	}
	if last == 0 { // No attempt has run here, so there is none to fence.
		return deleteCheckpoints(ctx, store)
	}
	l, err := Open(ctx, store, Options{})
	if err != nil {
		return err
	}
	defer func() { _ = l.Close() }()
	if err := deleteCheckpoints(ctx, store); err != nil {
		return err
	}
	return l.writeMarker(ctx, false)
}

// deleteCheckpoints deletes the manifests first, from the oldest on, so that no
// restore can fall back to an older checkpoint. The file "latest" sorts last.
func deleteCheckpoints(ctx context.Context, store blob.Store) error {
	names, err := store.List(ctx, filePrefix)
	if err != nil {
		return err
	}
	manifests := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !isManifest(name) })
	others := slices.DeleteFunc(names, isManifest)
	for _, name := range slices.Concat(manifests, others) {
		if err := store.Delete(ctx, name); err != nil {
			return err
		}
	}
	return nil
}
