package nimbus

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/gust-stream/gust/core/nimbus/internal/master"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/deadletter"
	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/checkpoint"
)

// reserving keeps a name from being submitted while its state is changed.
func (n *Nimbus) reserving(name string, do func() error) error {
	if err := spec.CheckName(name); err != nil {
		return invalid(err)
	}
	if err := n.change(func(m *master.Master, _ time.Time) error { return m.Reserve(name) }); err != nil {
		return err
	}
	defer func() { _ = n.change(func(m *master.Master, _ time.Time) error { m.Release(name); return nil }) }()
	return do()
}

// removeState deletes a topology's checkpoints and dead letters. Claims stay, since
// they fence off a frozen worker. Files that Gust did not write stay too.
func (n *Nimbus) removeState(ctx context.Context, name string) error {
	return n.reserving(name, func() error {
		// Opening a store creates its folder, which a mistyped name should not do.
		if files, err := n.blobs.store.List(ctx, "state/"+name+"/"); err != nil {
			return err
		} else if len(files) == 0 {
			return n.noState(name)
		}
		opened, err := blob.Open(n.blobs.stateOf(name))
		if err != nil {
			return err
		}
		store := leadersStore{opened, n}
		err = checkpoint.Purge(ctx, store)
		hadCheckpoints := !errors.Is(err, checkpoint.ErrNoCheckpoint)
		if err != nil && hadCheckpoints {
			return err
		}
		letters, err := store.List(ctx, deadletter.Folder)
		if err != nil {
			return err
		}
		replays, err := store.List(ctx, deadletter.ReplayFolder)
		if err != nil {
			return err
		}
		// The records of replays go last. Without them, a dead letter that is left could be replayed twice.
		letters = append(letters, replays...)
		if !hadCheckpoints && len(letters) == 0 {
			return n.noState(name)
		}
		for _, file := range letters {
			if err := store.Delete(ctx, file); err != nil {
				return err
			}
		}
		return nil
	})
}

func (n *Nimbus) noState(name string) error {
	return protocol.NotAlive.Errorf("the blob store %s has no state of a topology %q", n.blobs.store, name)
}

// openState returns the store of a topology that has checkpoints.
func (n *Nimbus) openState(ctx context.Context, name string) (blob.Store, error) {
	if err := spec.CheckName(name); err != nil {
		return nil, invalid(err)
	}
	if files, err := n.blobs.store.List(ctx, "state/"+name+"/checkpoints/"); err != nil {
		return nil, err
	} else if len(files) == 0 {
		return nil, n.noState(name)
	}
	return blob.Open(n.blobs.stateOf(name))
}

// checkpointMeta returns the handle of a download.
func (n *Nimbus) checkpointMeta(ctx context.Context, name string) (string, error) {
	store, err := n.openState(ctx, name)
	if err != nil {
		return "", err
	}
	latest, err := checkpoint.Latest(ctx, store)
	if errors.Is(err, checkpoint.ErrNoCheckpoint) {
		return "", n.noState(name)
	} else if err != nil {
		return "", err
	}
	return n.library.Serve(io.NopCloser(bytes.NewReader(latest.Meta)), time.Now())
}

// exportState returns the handle of a download.
func (n *Nimbus) exportState(ctx context.Context, name string) (string, error) {
	store, err := n.openState(ctx, name)
	if err != nil {
		return "", err
	}
	r, w := io.Pipe()
	go func() { // It outlives this call, and ends when r is closed.
		buffered := bufio.NewWriter(w)
		err := checkpoint.Export(context.Background(), store, name, buffered)
		w.CloseWithError(errors.Join(err, buffered.Flush()))
	}()
	return n.library.Serve(r, time.Now())
}

// importState returns the name of the topology whose state an upload holds.
func (n *Nimbus) importState(ctx context.Context, location string) (string, error) {
	file, err := n.inbox.Open(location, time.Now())
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return "", err
	}
	exported, err := checkpoint.OpenExport(file, size)
	if err != nil {
		return "", invalid(err)
	}
	name := exported.Label()
	return name, n.reserving(name, func() error {
		store, err := blob.Open(n.blobs.stateOf(name))
		if err == nil {
			err = exported.Import(ctx, leadersStore{store, n})
		}
		if errors.Is(err, fs.ErrExist) {
			return protocol.AlreadyAlive.Errorf(`this cluster has state of a topology %q: "gust purge" removes it`, name)
		} else if err != nil {
			return invalid(err)
		}
		return nil
	})
}
