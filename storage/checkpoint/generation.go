package checkpoint

import (
	"errors"
	"io"
	"iter"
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

	opening sync.Mutex
	store   atomic.Pointer[kv.Store] // store is nil until the first write.
}

func newGeneration(dir string) *generation {
	g := &generation{dir: dir}
	g.start(func() {
		if store := g.store.Load(); store != nil {
			_ = (*store).Close() // Files that this leaves are removed with the owner's folder.
			g.unlink()
		}
	})
	return g
}

func (g *generation) empty() bool { return g.store.Load() == nil }

// unlink removes the names of the generation's files. Those that are open stay readable.
func (g *generation) unlink() {
	if g.dir != "" && !g.empty() {
		_ = os.RemoveAll(g.dir)
	}
}

func (g *generation) open() (store kv.Store, err error) {
	g.opening.Lock()
	defer g.opening.Unlock()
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

var errBadChange = errors.New("the local copy of a change to state is malformed")

func unwrap(key, stored []byte, r *kv.Record) error {
	if _, ok := delta.CutRecord(stored, r); !ok {
		return errBadChange
	}
	r.Key = key
	return nil
}

func (g *generation) get(key []byte) (r kv.Record, found bool, err error) {
	store := g.store.Load()
	if store == nil {
		return r, false, nil
	}
	stored, found, err := (*store).Get(key)
	if found {
		err = unwrap(key, stored, &r)
	}
	return r, found, err
}

// A generationCursor pulls records from a scan of a generation that is not empty.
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
