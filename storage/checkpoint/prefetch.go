package checkpoint

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/checkpoint/internal/delta"
)

// Prefetched are copies of files that wait in a folder of their own for a later [Owner].
type Prefetched struct {
	store  blob.Store
	folder copies
	target copies
}

// Prefetch copies to dir what an Owner with these options would read of the latest checkpoint,
// while an earlier attempt still runs. Whole files in options.Copies are not fetched again.
// It claims nothing. It fails if there is no checkpoint, or if the running attempt collects a file first.
func Prefetch(ctx context.Context, store blob.Store, dir string, options OwnerOptions) (*Prefetched, error) {
	p := &Prefetched{store: store, folder: copies(dir), target: copies(options.Copies)}
	m, err := p.latest(ctx)
	if err != nil {
		return nil, err
	}
	chain := m.chain()
	if slices.ContainsFunc(filesOf(chain), func(f file) bool { return !f.shareable() }) {
		return nil, errors.New("the checkpoint's files have no index yet")
	}
	through := opener{store: store, copies: p.folder, cache: delta.NewCache(minCache)}
	// The newest files come first, since they are the first to be compacted away.
	for _, f := range slices.Backward(filesOf(narrow(chain, options.scopeIn(filesOf(chain))))) {
		if _, err := os.Stat(p.target.path(f.Name)); err == nil {
			continue
		}
		opened, err := through.open(ctx, f)
		if err != nil {
			return nil, err
		}
		err = opened.warm(ctx, f)
		opened.retire()
		opened.unref()
		if err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *Prefetched) latest(ctx context.Context) (manifest, error) {
	reader := outbox{store: &deltaStore{Store: p.store}}
	_, m, err := reader.latest(ctx)
	return m, err
}

// Prune deletes the copies of files that the latest checkpoint no longer has. They are of no
// use, and may hold records that were scrubbed.
func (p *Prefetched) Prune(ctx context.Context) error {
	m, err := p.latest(ctx)
	if err != nil {
		return err
	}
	return p.folder.sweep(m.names())
}

// Install moves the copies to where the Owner will find them. No Owner may be using that folder.
func (p *Prefetched) Install() error {
	entries, err := os.ReadDir(string(p.folder))
	err = errors.Join(err, os.MkdirAll(string(p.target), 0o700))
	for _, e := range entries {
		err = errors.Join(err, os.Rename(p.folder.path(e.Name()), p.target.path(e.Name())))
	}
	return err
}
