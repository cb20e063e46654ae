package checkpoint

import (
	"context"
	"encoding/json"

	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/kv"
)

// A Share is another process's part in a [Log]'s attempt, for keys of its own.
// It reads and writes delta files itself, so that only their descriptions
// travel. It commits nothing, and so needs no fence. One goroutine uses it.
//
// Deprecated: Use an [Owner]. With shares, the Log compacts all state, and each share reads all of it.
type Share struct{ outbox }

// Join returns a share in the attempt that a Log claimed with the same epoch.
//
// Deprecated: Use [Own].
func Join(ctx context.Context, store blob.Store, attempt uint32, options Options) (*Share, error) {
	if err := checkShared(ctx, store, attempt, options.Epoch); err != nil {
		return nil, err
	}
	o, err := newOutbox(store, attempt, options)
	if err != nil {
		return nil, err
	}
	return &Share{o}, nil
}

// Load fills a new store from a listing that [Options.Loading] was given.
func (s *Share) Load(ctx context.Context, listing []byte, into kv.Store) error {
	var m manifest
	if err := json.Unmarshal(listing, &m); err != nil {
		return err
	}
	return s.fill(ctx, m, into)
}

// Upload stores deltas under a name from [Log.NewName], and returns a receipt
// for [Log.Include], or nil if nothing has changed. It takes ownership of the deltas even if it fails: after an
// error, the next Upload includes them.
func (s *Share) Upload(ctx context.Context, name string, deltas []*Delta) (receipt []byte, err error) {
	if !s.take(deltas) {
		return nil, nil
	}
	f, err := s.upload(ctx, name, false)
	if err != nil {
		return nil, err
	}
	return json.Marshal(f)
}

// Close drops the changes that were not uploaded.
func (s *Share) Close() error { return s.discard() }

// NewName returns the name for one delta file.
func (l *Log) NewName() string { return l.store.newName(deltaSuffix) }

// Include adds a share's file to the next checkpoint. Call it for every receipt
// before the next Commit, which collects the files that it does not know.
func (l *Log) Include(receipt []byte) error {
	var f file
	if err := json.Unmarshal(receipt, &f); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.chain = append(l.chain, layer{f})
	return nil
}
