package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gust-stream/gust/storage/checkpoint/internal/delta"
	"github.com/gust-stream/gust/storage/kv"
)

// A write of many sorted changes goes to a local delta file of its own, and not into the generation's tree. That one
// file serves the reads and the journal. The tree would rewrite each change at every level, and the journal would
// write it once more. In a generation the tree is newer than these files, so a key that the tree has is written to both.
const (
	// minSorted is the fewest bytes that get a file.
	minSorted = 1 << 20
	// maxSorted is the most files of one generation. Each stays open, and each read checks its summary.
	maxSorted = 512
	// writeStep is how many bytes of sorted changes go into the tree at a time.
	writeStep = 1 << 20
)

// A sortedFile is a local file of changes.
type sortedFile struct {
	*delta.File
	summary delta.Summary
	local   io.Closer
}

// WriteSorted applies changes that take about size bytes, and also adds them to journal unless that is nil.
// open is as in [Journal.AppendSorted], but is not called after WriteSorted returns. After an error, any of the changes may have been applied.
func (s State) WriteSorted(open func() (next func(*kv.Record) bool), size int, journal *Journal) error {
	v := s.views.ref()
	if v == nil {
		return errClosed
	}
	defer v.unref()
	g := v.changes[len(v.changes)-1]
	if s.views.sorted == nil || size < minSorted || len(g.parts.Load().files) >= maxSorted {
		return g.writeEach(open(), func(r *kv.Record) (bool, error) {
			if journal == nil {
				return true, nil
			}
			return true, journal.Append(*r)
		})
	}
	if journal != nil {
		// The file must follow the journal's buffer. If that stayed in memory, each file would add one until the next checkpoint.
		if err := journal.spillBuffer(); err != nil {
			return err
		}
	}
	if !g.treeIsEmpty() {
		err := g.writeEach(open(), func(r *kv.Record) (inTree bool, err error) {
			_, inTree, err = g.getInTree(r.Key)
			return inTree, err
		})
		if err != nil {
			return err
		}
	}
	f, written, err := s.views.writeSorted(open())
	if err != nil {
		return fmt.Errorf("writing state changes to the local disk: %w", err)
	}
	g.change(func(c *parts) { c.files = append(slices.Clip(c.files), f) })
	if journal == nil {
		release(context.Background(), []run{written}) // The open file stays readable.
		return nil
	}
	journal.older = append(journal.older, written)
	return nil
}

// writeEach writes to the tree those records that wanted returns true for.
func (g *generation) writeEach(next func(*kv.Record) bool, wanted func(*kv.Record) (bool, error)) error {
	var records []kv.Record
	var arena []byte
	for r := new(kv.Record); next(r); {
		write, err := wanted(r)
		if err != nil {
			return err
		}
		if !write {
			continue
		}
		at, copied := len(arena), *r
		arena = append(append(arena, r.Key...), r.Value...)
		copied.Key, copied.Value = arena[at:at+len(r.Key)], arena[at+len(r.Key):]
		records = append(records, copied)
		if len(arena) >= writeStep {
			if err := g.write(records); err != nil {
				return err
			}
			records, arena = records[:0], arena[:0]
		}
	}
	if len(records) == 0 {
		return nil
	}
	return g.write(records)
}

var errNotInPlace = errors.New("a local file cannot be read in place")

func (s *views) writeSorted(next func(*kv.Record) bool) (_ *sortedFile, _ run, err error) {
	ctx, f, written := context.Background(), new(sortedFile), run{store: s.sorted}
	written.file, err = s.sorted.write(ctx, s.sorted.newName(sortedSuffix), func(visit func(*kv.Record) error) (err error) {
		for r := new(kv.Record); err == nil && next(r); {
			f.summary.Add(r.Key)
			err = visit(r)
		}
		return err
	}, false)
	if err != nil {
		return nil, run{}, err
	}
	f.summary.Finish()
	if err = f.open(ctx, written, s.cache); err != nil {
		release(ctx, []run{written})
	}
	return f, written, err
}

// open keeps the file open, since its name is removed once it is uploaded.
func (f *sortedFile) open(ctx context.Context, r run, cache *delta.Cache) error {
	in, err := get(ctx, r.store, r.file.Name)
	if err != nil {
		return err
	}
	inPlace, ok := in.(io.ReaderAt)
	if !ok {
		return errors.Join(errNotInPlace, in.Close())
	}
	f.local = in
	f.File, err = delta.Open(ctx, r.file.Info, delta.Source{
		Local: inPlace,
		Fetch: func(context.Context, []byte, int64) error { return errBadChange },
		// The checkpoint is not damaged, so this is no DamagedError. A rollback drops the file.
		Damaged: func(reason string) error { return fmt.Errorf("%w: %s", errBadChange, reason) },
	}, cache)
	if err != nil {
		return errors.Join(err, in.Close())
	}
	return nil
}
