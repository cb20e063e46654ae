package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/kv"
)

// Restore loads the newest whole checkpoint into a new store, and returns it,
// or nil if none was ever committed.
//
// If the newest is damaged, Restore warns and goes back to an older one. If
// none is whole, or with [Options.NoFallback], it returns a [*DamagedError].
// If all have been deleted, other than by [Purge], it returns [ErrGone].
func (l *Log) Restore(ctx context.Context, into kv.Store) (*Checkpoint, error) {
	return l.restore(ctx, func(m *manifest) error {
		if l.options.Loading != nil {
			l.options.Loading(m.listing())
		}
		if err := l.fill(ctx, *m, into); err != nil {
			return err
		}
		l.chain = m.chain()
		return nil
	})
}

// Resume is [Log.Restore] for state that owners hold. It reads only manifests.
//
// It calls open for each checkpoint that it tries. That must call [Own] with the listing for
// every owner, and return their receipts. If it returns a [*DamagedError], Resume goes back to
// an older checkpoint. Resume does not call open if no checkpoint was ever committed.
func (l *Log) Resume(ctx context.Context, open func(c Checkpoint, listing []byte) (receipts [][]byte, err error)) (*Checkpoint, error) {
	return l.restore(ctx, func(m *manifest) error {
		// An owner that has a local copy would not notice that the store has lost the file.
		stored, err := l.store.List(ctx, filePrefix)
		if err == nil {
			err = l.checkPresent(m.names(), stored)
		}
		if err != nil {
			return err
		}
		listed := *m
		listed.Older = nil
		receipts, err := open(Checkpoint{ID: m.ID, Meta: m.meta}, listed.listing())
		if err != nil {
			return err
		}
		if m.firstVersion() {
			return l.keepConverted(receipts)
		}
		m.Files, m.Shares = nil, nil
		return l.include(m, receipts)
	})
}

// keepConverted protects the files that owners have converted from a checkpoint of version 1, but does not list
// them in a manifest yet. So the program that wrote that checkpoint can still resume, until this attempt commits
// a checkpoint of its own.
func (l *Log) keepConverted(receipts [][]byte) error {
	if err := l.include(new(manifest), receipts); err != nil {
		return err
	}
	for i, r := range l.owners {
		l.owners[i].Writing = append(r.Writing, fileNames(filesOf(r.Share.Layers))...)
	}
	return nil
}

// restore tries the checkpoints from the newest on. load may change how a manifest lists its state.
func (l *Log) restore(ctx context.Context, load func(*manifest) error) (*Checkpoint, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		return nil, l.err
	}
	if len(l.history)+len(l.chain)+len(l.pending) > 0 {
		return nil, errors.New("a checkpoint can be restored only once, before any commit")
	}
	names, err := l.manifests(ctx)
	if err != nil {
		return nil, err
	}
	var faults []*DamagedError
	for _, name := range slices.Backward(names) {
		m, err := l.candidate(ctx, name, faults)
		if err == nil {
			err = load(&m)
		}
		if err == nil {
			return l.adopt(ctx, m, faults)
		}
		fault, ok := errors.AsType[*DamagedError](err)
		if !ok {
			return nil, err
		}
		faults = append(faults, fault)
		if l.options.NoFallback {
			break
		}
	}
	if len(faults) > 0 {
		return nil, l.checkDamage(ctx, faults[0])
	}
	return nil, l.startEmpty(ctx)
}

// manifests returns the manifests' names, oldest first. The last may be missing, and known only from the file
// "latest". That file is read before the listing, and a manifest is collected only after a higher one is
// written. So if "latest" names a manifest above every listed one, that manifest has been lost.
func (l *Log) manifests(ctx context.Context) ([]string, error) {
	note, noteErr := blob.ReadAll(ctx, l.store, latestName)
	if noteErr != nil && !errors.Is(noteErr, fs.ErrNotExist) {
		return nil, noteErr
	}
	names, err := l.store.List(ctx, filePrefix)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !isManifest(name) })
	if noteErr != nil {
		return l.ignoreLateWrites(ctx, names)
	}
	switch latest, err := unseal(note, latestHeader); {
	case err != nil && len(names) == 0:
		return nil, damaged(l.store, latestName, err.Error()+", and every manifest is missing")
	case err != nil:
		l.warn(ctx, "ignoring the record of which checkpoint is the latest", damaged(l.store, latestName, err.Error()))
	case len(names) == 0:
		return l.ignoreLateWrites(ctx, []string{string(latest)})
	case string(latest) > names[len(names)-1]:
		names = append(names, string(latest))
	}
	return names, nil
}

// candidate reads a manifest, and refuses it if it needs a file that is known to be damaged.
func (l *Log) candidate(ctx context.Context, name string, known []*DamagedError) (manifest, error) {
	m, err := l.manifest(ctx, name)
	if err != nil {
		return m, err
	}
	for _, fault := range known {
		if slices.Contains(m.names(), fault.File) {
			return m, fault
		}
	}
	return m, nil
}

func (o *outbox) manifest(ctx context.Context, name string) (manifest, error) {
	data, err := blob.ReadAll(ctx, o.store, name)
	if errors.Is(err, fs.ErrNotExist) {
		return manifest{}, damaged(o.store, name, reasonMissing)
	} else if err != nil {
		return manifest{}, err
	}
	m, err := decodeManifest(data)
	if errors.Is(err, errVersion) {
		return m, fmt.Errorf("checkpoint file %s/%s: %w", o.store, name, err)
	} else if err != nil {
		return m, damaged(o.store, name, err.Error())
	}
	return m, nil
}

func (o *outbox) fill(ctx context.Context, m manifest, into kv.Store) error {
	if head := o.options.Head; head != nil {
		if current, err := head.catchUp(ctx, o, m); current || err != nil {
			return err
		}
	}
	return into.Load(func(add func(kv.Record) error) error { return o.read(ctx, filesOf(m.chain()), add) })
}

// read visits the last record of each key that is kept, in key order.
func (o *outbox) read(ctx context.Context, files []file, visit func(kv.Record) error) error {
	return merged(ctx, o.store.runs(files))(func(r *kv.Record) error {
		if o.options.Keep != nil && !o.options.Keep(r.Key) {
			return nil
		}
		return visit(*r)
	})
}

// adopt commits a loaded checkpoint again under this attempt.
func (l *Log) adopt(ctx context.Context, m manifest, faults []*DamagedError) (*Checkpoint, error) {
	c := Checkpoint{ID: m.ID, Meta: m.meta}
	if err := l.publish(ctx, m); err != nil {
		return nil, err
	}
	for _, fault := range slices.Compact(faults) {
		l.options.Logger.Warn("went back to an older checkpoint", "checkpoint", c.ID, "error", fault)
	}
	if err := l.collect(ctx); err != nil {
		return nil, l.checkDamage(ctx, err)
	}
	l.restored = true
	return &c, nil
}
