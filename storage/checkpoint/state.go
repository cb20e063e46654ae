package checkpoint

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gust-stream/gust/storage/checkpoint/internal/delta"
	"github.com/gust-stream/gust/storage/kv"
)

var errClosed = errors.New("the state store is closed")

// A State reads and writes an owner's keys. It is safe for concurrent use, and its methods
// behave like those of a [kv.Store].
//
// A read looks in the local changes, and then in the owner's files from the newest on. Parts of a file that are
// not on the local disk are fetched. Each write must also go to a journal, because a State forgets its local
// changes once the next checkpoint's file is written. From then on, it also shows the changes that went only to
// a journal.
type State struct {
	ctx   context.Context
	views *views
}

// Get returns a key's value, which is the caller's to keep.
func (s State) Get(key []byte) (value []byte, found bool, err error) {
	v := s.views.ref()
	if v == nil {
		return nil, false, errClosed
	}
	defer v.unref()
	r, found, err := v.get(s.ctx, key)
	if !found || err != nil || r.Deleted || r.Expires != 0 && !r.Live(time.Now().Unix()) {
		return nil, false, err
	}
	return r.Value, true, nil
}

var errEnough = errors.New("the scan has gone far enough")

// Scan visits the keys in [from, to) in order until visit returns false.
func (s State) Scan(from, to []byte, visit func(key, value []byte) bool) error {
	v := s.views.ref()
	if v == nil {
		return errClosed
	}
	defer v.unref()
	cursors, now := v.cursors(s.ctx, from, to), time.Now().Unix()
	defer closeAll(cursors)
	// Only a fetch checks the context, so that a task can read its state until it is closed.
	err := merge(context.Background(), cursors, func(r *kv.Record) error {
		if r.Live(now) && !visit(r.Key, r.Value) {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// Write applies records in order and keeps none of their slices.
func (s State) Write(records []kv.Record) error {
	v := s.views.ref()
	if v == nil {
		return errClosed
	}
	defer v.unref()
	return v.changes[len(v.changes)-1].write(records)
}

// A view lists the places in which a read looks, oldest first in each list. It never changes, and keeps them
// all open while it has references.
type view struct {
	refCount
	files []viewedFile
	// Writes go to the last of the changes.
	changes []*generation
}

type viewedFile struct {
	file
	opened *openFile
}

func newView(files []viewedFile, changes []*generation) *view {
	v := &view{files: files, changes: changes}
	each := func(do func(*refCount)) {
		for _, f := range files {
			do(&f.opened.refCount)
		}
		for _, g := range changes {
			do(&g.refCount)
		}
	}
	each((*refCount).ref)
	v.start(func() { each((*refCount).unref) })
	return v
}

func (v *view) get(ctx context.Context, key []byte) (r kv.Record, found bool, err error) {
	for _, g := range slices.Backward(v.changes) {
		if r, found, err = g.get(ctx, key); found || err != nil {
			return r, found, err
		}
	}
	hashed := delta.NewKey(key)
	for i := len(v.files) - 1; i >= 0 && !found && err == nil; i-- {
		if f := &v.files[i]; f.Part == 0 || f.Ranges.Contains(key) {
			r, found, err = f.opened.Get(ctx, hashed)
		}
	}
	return r, found, err
}

func (v *view) cursors(ctx context.Context, from, to []byte) []cursor {
	cursors, span := make([]cursor, 0, len(v.files)+len(v.changes)), delta.NewSpan(from, to)
	for i := range v.files {
		f := &v.files[i]
		cursors = append(cursors, f.opened.Cursor(ctx, f.filter(), span))
	}
	for _, g := range v.changes {
		cursors = g.appendCursors(ctx, cursors, span, from, to)
	}
	return cursors
}

// views holds an owner's current view, and replaces it at each step of a checkpoint.
type views struct {
	// dir is the folder for the generations, or "" to keep them in memory.
	dir string
	// sorted writes the files of [State.WriteSorted]. It is nil without a folder.
	sorted *deltaStore
	cache  *delta.Cache

	mu          sync.RWMutex
	current     *view // current is nil once the owner is closed.
	generations int
}

// ref returns the current view, or nil after close. The caller must unref the view.
func (s *views) ref() *view {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.current != nil {
		s.current.ref()
	}
	return s.current
}

// replace swaps the current view for what next makes of it. It does nothing once the views are closed.
func (s *views) replace(next func(*view) *view) {
	s.mu.Lock()
	old := s.current
	if old != nil {
		s.current = next(old)
	}
	s.mu.Unlock()
	if old != nil {
		old.unref() // This is outside the lock, since closing a generation waits for the disk.
	}
}

// withNewGeneration returns a view whose writes go to a new generation.
func (s *views) withNewGeneration(files []viewedFile, older []*generation) *view {
	dir := ""
	if s.dir != "" {
		s.generations++
		dir = filepath.Join(s.dir, strconv.Itoa(s.generations))
	}
	g := newGeneration(dir)
	defer g.unref()
	return newView(files, append(slices.Clone(older), g))
}

// freeze ends the generation that takes the writes. If an earlier one still waits for its
// file, as in an outage of the store, it does nothing, so that generations do not pile up.
func (s *views) freeze() {
	s.replace(func(v *view) *view {
		if len(v.changes) > 1 || v.changes[0].empty() {
			return newView(v.files, v.changes)
		}
		return s.withNewGeneration(v.files, v.changes)
	})
}

// advance switches reads to files that hold all of the frozen generation's changes, and drops that generation.
func (s *views) advance(files []viewedFile) {
	var frozen []*generation
	s.replace(func(v *view) *view {
		last := len(v.changes) - 1
		frozen = v.changes[:last]
		return newView(files, v.changes[last:])
	})
	for _, g := range frozen {
		g.unlink() // Otherwise a scan that hangs would keep the files on disk, even after a scrub.
	}
}

func (s *views) close() { s.replace(func(*view) *view { return nil }) }
