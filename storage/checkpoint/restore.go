package checkpoint

import (
	"context"
	"encoding/json"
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
		m, err := l.load(ctx, name, into, faults)
		if err == nil {
			return l.adopt(ctx, m, faults)
		}
		fault, ok := errors.AsType[*DamagedError](err)
		if !ok {
			return nil, err
		}
		if faults = append(faults, fault); l.options.NoFallback {
			break
		}
	}
	if len(faults) > 0 {
		return nil, l.blame(ctx, faults[0])
	}
	return nil, l.startEmpty(ctx)
}

// manifests returns the manifests' names, oldest first. The last may be
// missing, and known only from the note of the latest. That is read first, and
// a manifest is collected only after a higher one is written, so a note that is
// higher than every name means a loss.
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
		return l.unlessLate(ctx, names)
	}
	switch latest, err := unseal(note, latestHeader); {
	case err != nil && len(names) == 0:
		return nil, damaged(l.store, latestName, err.Error()+", and every manifest is missing")
	case err != nil:
		l.warn(ctx, "ignoring the note of the latest checkpoint", damaged(l.store, latestName, err.Error()))
	case len(names) == 0:
		return l.unlessLate(ctx, []string{string(latest)})
	case string(latest) > names[len(names)-1]:
		names = append(names, string(latest))
	}
	return names, nil
}

// load reads one checkpoint, unless it needs a file that is known to be damaged.
func (l *Log) load(ctx context.Context, name string, into kv.Store, known []*DamagedError) (manifest, error) {
	m, err := l.manifest(ctx, name)
	if err != nil {
		return m, err
	}
	for _, fault := range known {
		if slices.Contains(fileNames(m.Files), fault.File) {
			return m, fault
		}
	}
	if l.options.Loading != nil {
		listing, _ := json.Marshal(m) // strings and integers cannot fail
		l.options.Loading(listing)
	}
	return m, l.fill(ctx, m, into)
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
	return into.Load(func(add func(kv.Record) error) error { return o.read(ctx, m.Files, add) })
}

// read visits the last record of each key that is kept, in key order.
func (o *outbox) read(ctx context.Context, files []file, visit func(kv.Record) error) error {
	return merge(ctx, o.store.runs(files), func(r *kv.Record) error {
		if o.options.Keep != nil && !o.options.Keep(r.Key) {
			return nil
		}
		return visit(*r)
	})
}

// adopt commits a loaded checkpoint again under this attempt.
func (l *Log) adopt(ctx context.Context, m manifest, faults []*DamagedError) (*Checkpoint, error) {
	c := Checkpoint{ID: m.ID, Meta: m.meta}
	l.chain = m.Files
	if err := l.publish(ctx, c, m.Older); err != nil {
		return nil, err
	}
	for _, fault := range slices.Compact(faults) {
		l.options.Logger.Warn("went back to an older checkpoint", "checkpoint", c.ID, "error", fault)
	}
	if err := l.collect(ctx); err != nil {
		return nil, l.blame(ctx, err)
	}
	l.restored = true
	return &c, nil
}
