package checkpoint

import (
	"context"
	"slices"

	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/kv"
)

// catchUpBytes is how much of the newer changes is written at a time.
const catchUpBytes = 1 << 20

// A Head is a store that is filled ahead of a restore, while the previous attempt still
// runs. Given as [Options.Head], it needs only the changes made since.
//
// Deprecated: Use an [Owner], which needs no filled store, and [Prefetch].
type Head struct {
	store kv.Store
	holds manifest
	// bottom has the name of the head's oldest file, if it has any. It never changes.
	bottom  []string
	current bool
}

// Preload fills a new store from the latest checkpoint, with the keys that keep
// accepts, or all if it is nil. It claims and writes nothing. It fails if there
// is no checkpoint, or if the running attempt collects a file first.
//
// Deprecated: Use [Prefetch].
func Preload(ctx context.Context, store blob.Store, into kv.Store, keep func(key []byte) bool) (*Head, error) {
	reader := outbox{options: Options{Keep: keep}, store: &deltaStore{Store: store}}
	_, m, err := reader.latest(ctx)
	if err != nil {
		return nil, err
	}
	files := filesOf(m.chain())
	return &Head{store: into, holds: m, bottom: fileNames(files[:min(len(files), 1)])}, reader.fill(ctx, m, into)
}

// latest returns the manifest that the file "latest" points to. That manifest has counted, but a newer one may
// not have.
func (o *outbox) latest(ctx context.Context) (string, manifest, error) {
	note, err := blob.ReadAll(ctx, o.store, latestName)
	if err != nil {
		return "", manifest{}, err
	}
	name, err := unseal(note, latestHeader)
	if err != nil {
		return "", manifest{}, damaged(o.store, latestName, err.Error())
	}
	m, err := o.manifest(ctx, string(name))
	return string(name), m, err
}

// Current reports whether the last restore went into h's store. The store that was passed to the restore is
// then still empty.
func (h *Head) Current() bool { return h.current }

// Outdated reports whether the store has rewritten its whole chain since h was loaded, as a
// scrub does. Then h is of no use, and may hold records that were scrubbed. It reports
// false if it cannot tell. Any goroutine may call it.
func (h *Head) Outdated(ctx context.Context, store blob.Store) bool {
	reader := outbox{store: &deltaStore{Store: store}}
	_, m, err := reader.latest(ctx)
	return err == nil && len(h.bottom) > 0 && !slices.Contains(m.names(), h.bottom[0])
}

// missing returns the files that bring h up to m, if applying them is correct and cheaper than a full restore.
//
// It is correct if m is a later checkpoint of the same attempt: then its files
// after the common ones hold every change that h's do, or a newer one. That
// fails only for a merge of the chain's bottom, which drops deletions. A manifest
// with shares has no such common files.
func (h *Head) missing(m manifest) (files []file, ok bool) {
	common := 0
	for common < min(len(m.Files), len(h.holds.Files)) && m.Files[common].same(h.holds.Files[common]) {
		common++
	}
	descends := m.ID>>32 == h.holds.ID>>32 && m.ID >= h.holds.ID
	return m.Files[common:], descends && common > 0 && sizeOf(m.Files[common:]) <= sizeOf(m.Files[:common])
}

// catchUp reports whether h now holds m. A head is tried only once.
func (h *Head) catchUp(ctx context.Context, o *outbox, m manifest) (bool, error) {
	files, ok := h.missing(m)
	h.holds, h.current = (manifest{}), false
	if !ok {
		return false, nil
	}
	var batch []kv.Record
	size := 0
	err := o.read(ctx, files, func(r kv.Record) error {
		r.Key, r.Value = slices.Clone(r.Key), slices.Clone(r.Value)
		batch = append(batch, r)
		size += len(r.Key) + len(r.Value)
		if size < catchUpBytes {
			return nil
		}
		full := batch
		batch, size = nil, 0
		return h.store.Write(full)
	})
	if err == nil && len(batch) > 0 {
		err = h.store.Write(batch)
	}
	h.current = err == nil
	return h.current, err
}
