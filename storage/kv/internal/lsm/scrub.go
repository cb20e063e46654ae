package lsm

import (
	"errors"
	"slices"
	"time"

	"github.com/dgraph-io/badger/v4/y"
)

// A scrub replaces every table, so that no file keeps an entry that a newer one hides.
// Compacting level by level would block the writer the whole time. So Seal sets all the
// runs aside, MergeSealed merges them while a new tree grows above, and ReplaceSealed
// puts the result at that tree's bottom.

// Merged is what MergeSealed made. It must be given to ReplaceSealed.
type Merged struct{ run run }

// Seal flushes the memtable and sets every run aside. Only the writer may call it.
// The runs of a scrub that failed are still sealed, and are part of this one.
func (t *Tree) Seal() error {
	if t.active != nil && !t.active.Empty() {
		if err := t.rotate(); err != nil {
			return err
		}
	}
	if err := t.flushing.finish(t.flush); err != nil {
		return err
	}
	t.compacting.wait()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sealed = slices.DeleteFunc(slices.Concat(t.fresh, t.levels, t.sealed), func(r run) bool { return len(r) == 0 })
	t.fresh, t.levels = nil, make([]run, 1)
	return nil
}

// WalkSealed visits the newest entry of each key in the sealed runs, if it is live, until
// visit fails. It may run concurrently with the writer. The slices are valid until visit returns.
func (t *Tree) WalkSealed(visit func(versioned []byte, e Entry) error) error {
	var sources []y.Iterator
	for _, r := range t.sealed {
		sources = append(sources, r.iterator())
	}
	var failure error
	now := time.Now().Unix()
	err := merge(sources, nil, nil, newest, func(versioned []byte, e Entry) bool {
		if e.Live(now) {
			failure = visit(versioned, e)
		}
		return failure == nil
	})
	return errors.Join(failure, err)
}

// MergeSealed writes what WalkSealed visits to new tables, each entry as edit returns it.
func (t *Tree) MergeSealed(edit func(Entry) (Entry, error)) (Merged, error) {
	w := t.newRunWriter()
	merged, err := w.finish(t.WalkSealed(func(versioned []byte, e Entry) error {
		e, err := edit(e)
		if err != nil {
			return err
		}
		return w.add(versioned, e)
	}))
	return Merged{merged}, err
}

// ReplaceSealed ends a scrub, even if it fails to remove a file. Only the writer may call it.
func (t *Tree) ReplaceSealed(merged Merged) error {
	t.compacting.wait()
	t.mu.Lock()
	replaced := slices.Concat(t.sealed...)
	t.sealed = nil
	if len(merged.run) > 0 {
		t.levels = append(t.levels, merged.run)
	}
	t.mu.Unlock()
	return replaced.release()
}
