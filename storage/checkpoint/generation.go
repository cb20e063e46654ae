package checkpoint

import (
	"context"
	"errors"
	"io"
	"iter"
	"maps"
	"os"
	"sync"
	"sync/atomic"

	"github.com/gust-stream/gust/storage/checkpoint/internal/delta"
	"github.com/gust-stream/gust/storage/kv"
)

// A generation holds the changes that were written between two checkpoints, until a file has them.
//
// A deleted or expired record must keep hiding the older record in the files. So the local store's value is the
// whole record without its key, and the local store itself deletes and expires nothing.
type generation struct {
	refCount
	// dir is the generation's folder, or "" to keep it in memory.
	dir string

	// mu is held to set store or parts.
	mu    sync.Mutex
	store atomic.Pointer[kv.Store] // store is the tree. It is nil until the first write.
	parts atomic.Pointer[parts]
}

// parts say where a read must look in a generation. They never change.
type parts struct {
	// tables has the delta.Table of each key in the tree.
	tables map[string]bool
	// files are older than the tree, and the oldest is first. See [State.WriteSorted].
	files []*sortedFile
}

func (g *generation) change(edit func(*parts)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	next := *g.parts.Load()
	edit(&next)
	g.parts.Store(&next)
}

func newGeneration(dir string) *generation {
	g := &generation{dir: dir}
	g.parts.Store(&parts{tables: map[string]bool{}})
	g.start(func() {
		for _, f := range g.parts.Load().files {
			_ = f.local.Close()
		}
		if store := g.store.Load(); store != nil {
			_ = (*store).Close() // Files that this leaves are removed with the owner's folder.
			g.unlink()
		}
	})
	return g
}

func (g *generation) treeIsEmpty() bool { return g.store.Load() == nil }
func (g *generation) empty() bool       { return g.treeIsEmpty() && len(g.parts.Load().files) == 0 }

// unlink removes the names of the generation's files. Those that are open stay readable.
func (g *generation) unlink() {
	if g.dir != "" && !g.treeIsEmpty() {
		_ = os.RemoveAll(g.dir)
	}
}

func (g *generation) open() (store kv.Store, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if opened := g.store.Load(); opened != nil {
		return *opened, nil
	}
	if g.dir == "" {
		store = kv.NewMemory()
	} else if store, err = kv.OpenBadger(g.dir); err != nil {
		return nil, err
	}
	g.store.Store(&store)
	return store, nil
}

// A changeBuffer is the memory in which records are encoded for a generation's store.
type changeBuffer struct {
	records []kv.Record
	values  []byte
}

var changeBuffers = sync.Pool{New: func() any { return new(changeBuffer) }}

func (g *generation) write(records []kv.Record) error {
	store, err := g.open()
	if err != nil {
		return err
	}
	w := changeBuffers.Get().(*changeBuffer)
	for _, r := range records {
		g.addTable(delta.Table(r.Key))
		at, key := len(w.values), r.Key
		r.Key = nil
		w.values = delta.AppendRecord(w.values, &r)
		w.records = append(w.records, kv.Record{Key: key, Value: w.values[at:]})
	}
	err = store.Write(w.records)
	clear(w.records)
	if cap(w.values) <= spillSize { // A buffer that a large value has grown is not reused.
		w.records, w.values = w.records[:0], w.values[:0]
		changeBuffers.Put(w)
	}
	return err
}

func (g *generation) addTable(table []byte) {
	if !g.parts.Load().tables[string(table)] {
		g.change(func(c *parts) {
			c.tables = maps.Clone(c.tables)
			c.tables[string(table)] = true
		})
	}
}

var errBadChange = errors.New("the local copy of a change to state is malformed")

func unwrap(key, stored []byte, r *kv.Record) error {
	if _, ok := delta.CutRecord(stored, r); !ok {
		return errBadChange
	}
	r.Key = key
	return nil
}

func (g *generation) get(ctx context.Context, key []byte) (r kv.Record, found bool, err error) {
	r, found, err = g.getInTree(key)
	files := g.parts.Load().files
	for i := len(files) - 1; i >= 0 && !found && err == nil; i-- {
		if files[i].summary.MayHave(key) {
			r, found, err = files[i].Get(ctx, delta.NewKey(key))
		}
	}
	return r, found, err
}

func (g *generation) getInTree(key []byte) (r kv.Record, found bool, err error) {
	if !g.parts.Load().tables[string(delta.Table(key))] {
		return r, false, nil
	}
	stored, found, err := (*g.store.Load()).Get(key)
	if found {
		err = unwrap(key, stored, &r)
	}
	return r, found, err
}

// appendCursors adds a cursor for each part of the generation that may have keys of the span [from, to), the oldest first.
func (g *generation) appendCursors(ctx context.Context, cursors []cursor, span delta.Span, from, to []byte) []cursor {
	c := g.parts.Load()
	for _, f := range c.files {
		if f.summary.MayOverlap(span) {
			cursors = append(cursors, f.Cursor(ctx, nil, span))
		}
	}
	if table, known := span.Table(); c.tables[string(table)] || !known && len(c.tables) > 0 {
		cursors = append(cursors, g.cursor(from, to))
	}
	return cursors
}

// A generationCursor pulls records from a scan of a tree that is not empty.
type generationCursor struct {
	next func() (key, stored []byte, ok bool)
	stop func()
	err  error
}

func (g *generation) cursor(from, to []byte) *generationCursor {
	c := new(generationCursor)
	c.next, c.stop = iter.Pull2(func(yield func(key, stored []byte) bool) { c.err = (*g.store.Load()).Scan(from, to, yield) })
	return c
}

func (c *generationCursor) Next(r *kv.Record) error {
	key, stored, ok := c.next()
	switch {
	case ok:
		return unwrap(key, stored, r)
	case c.err != nil:
		return c.err
	}
	return io.EOF
}

func (c *generationCursor) Close() { c.stop() }
