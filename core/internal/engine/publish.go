package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/gust-stream/gust/internal/deadletter"
	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/checkpoint"
)

// unpublished are this worker's dead letters under exactly once, by the blob name that they
// will have. Every checkpoint holds them until one has committed and they are copied to that name.
// The copy may safely be repeated after a crash, since names and contents are the same.
type unpublished map[string]*checkpoint.Attachment

func (u unpublished) add(id uint64, r *runner, letters *checkpoint.Attachment) {
	if letters != nil {
		u[deadletter.CheckpointFile(id, r.ID, r.Node.ID)] = letters
	}
}

func (u unpublished) ids() map[string]string {
	ids := make(map[string]string, len(u))
	for name, letters := range u {
		ids[name] = letters.ID()
	}
	return ids
}

func (u unpublished) publish(ctx context.Context, owner *checkpoint.Owner, store blob.Store) error {
	for name, letters := range u {
		in, err := owner.OpenAttachment(ctx, letters.ID())
		if err == nil {
			err = errors.Join(store.Put(ctx, name, in), in.Close())
		}
		if err != nil {
			return fmt.Errorf("publishing dead letters: %w", err)
		}
		delete(u, name)
	}
	return nil
}

// publishRestoredLetters publishes the restored checkpoint's dead letters, if their worker has not done so.
func (s *session) publishRestoredLetters() error {
	store, m := s.run.options.Blobs, s.stores.restored.meta
	for name, lines := range m.Letters {
		if err := store.Put(s.ctx, name, bytes.NewReader(lines)); err != nil {
			return fmt.Errorf("publishing dead letters: %w", err)
		}
	}
	for name, id := range m.LetterFiles {
		published, err := store.List(s.ctx, name)
		if err == nil && len(published) == 0 {
			err = s.readAttachment(id, func(in io.Reader) error { return store.Put(s.ctx, name, in) })
		}
		if errors.As(err, new(*checkpoint.DamagedError)) {
			// Refusing to run would not bring them back.
			s.run.logger.Error("dead letters are lost", "file", name, "error", err)
		} else if err != nil {
			return fmt.Errorf("publishing dead letters: %w", err)
		}
	}
	return s.restoreReplays()
}
