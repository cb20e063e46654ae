package lsm

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sort"

	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
	"github.com/dgraph-io/ristretto/v2/z"
)

// A run is a list of tables in the order of their keys, with no key in two of them. It is never
// changed in place. A table's file is removed when the tree and all iterators have released it.
type run []*table.Table

func firstKey(t *table.Table) []byte { return y.ParseKey(t.Smallest()) }
func lastKey(t *table.Table) []byte  { return y.ParseKey(t.Biggest()) }

// keyAfter returns the lowest key that is higher than key.
func keyAfter(key []byte) []byte { return append(slices.Clip(key), 0) }

// search returns the index of the first table that has key or a higher one.
func (r run) search(key []byte) int {
	return sort.Search(len(r), func(i int) bool { return bytes.Compare(lastKey(r[i]), key) >= 0 })
}

// overlap returns the bounds of the tables that may have keys in [from, to).
func (r run) overlap(from, to []byte) (first, end int) {
	first = r.search(from)
	end = sort.Search(len(r), func(i int) bool { return !before(firstKey(r[i]), to) })
	return first, max(first, end)
}

// before reports whether key lies below an upper bound. An empty bound means no limit.
func before(key, to []byte) bool { return len(to) == 0 || bytes.Compare(key, to) < 0 }

// get looks up a key that has the version newest. The hash is that of the bare key.
func (r run) get(sought []byte, hash uint32) (Entry, bool) {
	i := r.search(y.ParseKey(sought))
	if i == len(r) || r[i].DoesNotHave(hash) {
		return Entry{}, false
	}
	it := r[i].NewIterator(0)
	defer func() { _ = it.Close() }() // Close cannot fail while the tree holds the table.
	it.Seek(sought)
	if !it.Valid() || !y.SameKey(it.Key(), sought) {
		return Entry{}, false
	}
	return decode(it.Value()).clone(), true
}

func (r run) iterator() y.Iterator { return table.NewConcatIterator(r, 0) }

func (r run) size() (total int64) {
	for _, t := range r {
		total += t.Size()
	}
	return total
}

func (r run) release() (err error) {
	for _, t := range r {
		if failure := t.DecrRef(); !errors.Is(failure, fs.ErrNotExist) { // A store that closes removes its files first.
			err = errors.Join(err, failure)
		}
	}
	return err
}

// merge visits each key in [from, to) once, with its newest entry up to version, until
// visit returns false. The keys that it passes include their version. It closes the sources.
func merge(sources []y.Iterator, from, to []byte, version uint64, visit func(versioned []byte, e Entry) bool) (err error) {
	if len(sources) == 0 {
		return nil
	}
	it := table.NewMergeIterator(sources, false)
	defer func() { err = it.Close() }()
	var last []byte
	for it.Seek(y.KeyWithTs(from, newest)); it.Valid(); it.Next() {
		key := it.Key()
		if !before(y.ParseKey(key), to) {
			break
		}
		if y.ParseTs(key) > version || y.SameKey(key, last) {
			continue
		}
		last = append(last[:0], key...)
		if !visit(key, decode(it.Value())) {
			break
		}
	}
	return nil
}

// A runWriter makes a run from entries with ascending keys.
type runWriter struct {
	tree    *Tree
	options table.Options
	builder *table.Builder // builder is nil between two tables.
	buffer  []byte
	written run
}

func (t *Tree) newRunWriter() *runWriter {
	return &runWriter{tree: t, options: table.Options{
		TableSize: uint64(t.sizes.Table), BlockSize: 4 << 10, BloomFalsePositive: 0.01, AllocPool: z.NewAllocatorPool(1),
		Compression: options.None, // Tables are then read in place, and need no block cache.
	}}
}

func (w *runWriter) add(versioned []byte, e Entry) error {
	if w.builder == nil {
		w.builder = table.NewTableBuilder(w.options)
	}
	w.builder.Add(versioned, e.encode(), 0)
	if w.builder.ReachedCapacity() {
		return w.endTable()
	}
	return nil
}

func (w *runWriter) endTable() error {
	built := w.builder.Done()
	w.buffer = slices.Grow(w.buffer[:0], built.Size)[:built.Size]
	built.Copy(w.buffer)
	w.builder.Close()
	w.builder = nil
	if w.tree.closed.Load() {
		return ErrClosed // Close then need not wait for a whole compaction.
	}
	if err := os.MkdirAll(w.tree.dir, 0o700); err != nil {
		return err
	}
	path := table.NewFilename(w.tree.tables.Add(1), w.tree.dir)
	created, err := createTable(path, w.buffer, w.options)
	if err != nil {
		_ = os.Remove(path) // If this fails, Close removes the file.
		return err
	}
	w.written = append(w.written, created)
	return nil
}

func createTable(path string, data []byte, options table.Options) (*table.Table, error) {
	// The file is closed before it is mapped, since NFS reports a full disk only then.
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0) // Badger truncates a table before it removes it.
	if err != nil {
		return nil, err
	}
	const writable = false
	mapped, err := z.OpenMmapFileUsing(file, 0, writable)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return table.OpenTable(mapped, options)
}

// finish returns the run. err is the result of adding the entries. If it is not nil, finish removes the tables.
func (w *runWriter) finish(err error) (run, error) {
	defer w.options.AllocPool.Release()
	if w.builder != nil && err == nil {
		err = w.endTable()
	}
	if w.builder != nil {
		w.builder.Close()
	}
	if err != nil {
		return nil, errors.Join(err, w.written.release())
	}
	return w.written, nil
}
