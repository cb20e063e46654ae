package checkpoint

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"testing"

	"github.com/gust-stream/gust/storage/blob"
)

// exported returns a checkpoint of the fourth attempt, with changes and deletions behind it.
func exported(t *testing.T) (*world, uint64, []byte) {
	w := newWorld(t)
	var c *coordinator
	for range 4 {
		c = w.resume()
		c.delete("key0")
		c.advance(2)
	}
	var file bytes.Buffer
	must(t, Export(t.Context(), w.store, "话题", &file))
	must(t, c.commit()) // it was not fenced
	return w, c.id - 1, file.Bytes()
}

func importInto(t *testing.T, store blob.Store, file []byte) error {
	e, err := OpenExport(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return err
	}
	if e.Label() != "话题" {
		t.Errorf("the label is %q", e.Label())
	}
	return e.Import(t.Context(), store)
}

func TestAnExportRestoresElsewhere(t *testing.T) {
	w, id, file := exported(t)
	if err := importInto(t, w.store, file); !errors.Is(err, fs.ErrExist) {
		t.Errorf("over a checkpoint: %v", err)
	}
	w.store = blob.NewMemory()
	if err := Export(t.Context(), w.store, "", new(bytes.Buffer)); !errors.Is(err, ErrNoCheckpoint) {
		t.Errorf("of an empty store: %v", err)
	}
	frozen := w.open(Options{Epoch: 9})
	must(t, importInto(t, w.store, file))
	if c := w.expectNewest(id); c.Attempt() <= 4 {
		t.Errorf("attempt %d has been used before", c.Attempt())
	}
	if _, err := Open(t.Context(), w.store, Options{Epoch: 8}); !errors.Is(err, ErrFenced) || !errors.Is(frozen.commit(), ErrFenced) {
		t.Errorf("the store's earlier users are not fenced: %v", err)
	}
}

func TestADamagedExportCommitsNothing(t *testing.T) {
	_, _, file := exported(t)
	for i := range file {
		changed := slices.Clone(file)
		changed[i] ^= 0x40
		for _, spoilt := range [][]byte{changed, file[:i]} {
			store := blob.NewMemory()
			err := importInto(t, store, spoilt)
			if left, _ := store.List(t.Context(), filePrefix); err == nil || len(left) > 0 {
				t.Fatalf("at byte %d of %d: got %v, and the files %q", i, len(spoilt), err, left)
			}
		}
	}
}
