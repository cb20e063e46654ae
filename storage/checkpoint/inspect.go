package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/checkpoint/internal/delta"
	"github.com/gust-stream/gust/storage/kv"
)

// Latest returns a store's latest checkpoint, or [ErrNoCheckpoint]. It claims and changes nothing.
func Latest(ctx context.Context, store blob.Store) (c Checkpoint, err error) {
	err = retryIfCollected(func() error {
		_, m, err := (&outbox{store: &deltaStore{Store: store}}).latest(ctx)
		c = Checkpoint{ID: m.ID, Meta: m.meta}
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = ErrNoCheckpoint
	}
	return c, err
}

// retryIfCollected repeats a read of the latest checkpoint if a running attempt has deleted its files meanwhile.
func retryIfCollected(read func() error) error {
	const most = 3
	for tries := 1; ; tries++ {
		err := read()
		if fault, ok := errors.AsType[*DamagedError](err); !ok || fault.Reason != reasonMissing || tries == most {
			return err
		}
	}
}

// Checkpoint returns the checkpoint that was exported.
func (e *Exported) Checkpoint() Checkpoint { return Checkpoint{ID: e.summary.ID, Meta: e.summary.Meta} }

// Scan visits the exported keys in [from, to) in order until visit returns false. An export
// of version 1 has no index, and is read from its start.
func (e *Exported) Scan(ctx context.Context, from, to []byte, visit func(key, value []byte) bool) error {
	records, err := e.cursor(ctx, from, to)
	if err != nil {
		return err
	}
	defer records.Close()
	for r := new(kv.Record); ctx.Err() == nil; {
		switch err := records.Next(r); {
		case err == io.EOF: //nolint:errorlint // a wrapped EOF is a failure
			return nil
		case err != nil:
			return err
		case r.Deleted || bytes.Compare(r.Key, from) < 0:
		case bytes.Compare(r.Key, to) >= 0 || !visit(r.Key, r.Value):
			return nil
		}
	}
	return ctx.Err()
}

func (e *Exported) cursor(ctx context.Context, from, to []byte) (cursor, error) {
	info := e.summary.File.Info
	content := io.NewSectionReader(e.file, int64(len(exportHeader)), info.Size)
	damaged := func(reason string) error { return fmt.Errorf("the export is damaged: %s", reason) }
	if !info.Indexed() {
		return &download{stream: delta.NewStream(info, content, damaged), in: io.NopCloser(nil)}, nil
	}
	fetch := func(_ context.Context, p []byte, offset int64) error {
		_, err := content.ReadAt(p, offset)
		return err
	}
	f, err := delta.Open(ctx, info, delta.Source{Local: content, Fetch: fetch, Damaged: damaged}, delta.NewCache(minCache))
	if err != nil {
		return nil, err
	}
	return f.Cursor(ctx, nil, delta.NewSpan(from, to)), nil
}
