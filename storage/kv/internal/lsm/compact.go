package lsm

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/dgraph-io/badger/v4/y"
)

// levelRatio is how many times larger each level is than the one above it. The limits
// follow from the size of the bottom level, which therefore holds most of the data.
const levelRatio = 8

// compactFresh merges the fresh runs into the top level until few are left, and brings every
// level within its limit. Nothing else changes the levels meanwhile, so it reads them without the lock.
func (t *Tree) compactFresh() error {
	for len(t.freshRuns()) >= t.sizes.FreshRuns {
		// The levels are compacted first. If that fails, the fresh runs remain, so the next call tries again.
		for level := range len(t.levels) - 1 {
			for t.levels[level].size() > t.limit(level) {
				if err := t.compactLevel(level); err != nil {
					return err
				}
			}
		}
		t.adjustDepth()
		taken := t.freshRuns()
		if err := t.compact(taken, 0, func() { t.fresh = slices.Clone(t.fresh[:len(t.fresh)-len(taken)]) }); err != nil {
			return err
		}
	}
	return nil
}

// flush writes the frozen memtable out as the newest fresh run.
func (t *Tree) flush() error {
	if t.frozen == nil {
		return nil
	}
	flushed, err := t.rewrite([]y.Iterator{t.frozen.NewUniIterator(false)}, false)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.frozen, t.fresh = nil, append([]run{flushed}, t.fresh...)
	return nil
}

// limit returns the size in bytes that a level should stay within.
func (t *Tree) limit(level int) int64 {
	bottom := len(t.levels) - 1
	size := t.levels[bottom].size()
	for range bottom - level {
		size /= levelRatio
	}
	return size
}

// adjustDepth keeps the top level small, since the fresh runs are merged with all of it.
// When the tree has shrunk, it drops the levels that are no longer needed.
func (t *Tree) adjustDepth() {
	largest := 4 * t.sizes.Memtable * int64(t.sizes.FreshRuns)
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.limit(0) > largest {
		t.levels = append([]run{nil}, t.levels...)
	}
	for len(t.levels) > 1 && len(t.levels[0]) == 0 && t.limit(1) < largest/2 {
		t.levels = t.levels[1:]
	}
}

// compactLevel moves one table to the level below. It takes the level's tables in turn.
func (t *Tree) compactLevel(level int) error {
	tables := t.levels[level]
	i := tables.search(t.cursors[level]) % len(tables)
	t.cursors[level] = keyAfter(lastKey(tables[i]))
	return t.compact([]run{tables[i : i+1]}, level+1, func() { t.levels[level] = slices.Concat(tables[:i], tables[i+1:]) })
}

// compact merges runs into a level. unlink takes them out of the tree, under the lock.
func (t *Tree) compact(upper []run, level int, unlink func()) error {
	var sources []y.Iterator
	low, high := firstKey(upper[0][0]), []byte(nil)
	for _, r := range upper {
		sources = append(sources, r.iterator())
		low = slices.MinFunc([][]byte{low, firstKey(r[0])}, bytes.Compare)
		high = slices.MaxFunc([][]byte{high, lastKey(r[len(r)-1])}, bytes.Compare)
	}
	lower := t.levels[level]
	first, end := lower.overlap(low, keyAfter(high))
	replaced := lower[first:end]
	merged, err := t.rewrite(append(sources, replaced.iterator()), level == len(t.levels)-1 && len(t.sealed) == 0)
	if err != nil {
		return err
	}
	t.mu.Lock()
	unlink()
	t.levels[level] = slices.Concat(lower[:first], merged, lower[end:])
	t.mu.Unlock()
	return errors.Join(slices.Concat(upper...).release(), replaced.release())
}

// rewrite writes the newest entry of each key to a new run. A dead entry is dropped only
// at the bottom of the tree: anywhere else it must go on hiding the older ones below it.
func (t *Tree) rewrite(sources []y.Iterator, bottom bool) (run, error) {
	w, now := t.newRunWriter(), time.Now().Unix()
	var failure error
	err := merge(sources, nil, nil, newest, func(versioned []byte, e Entry) bool {
		if e.Live(now) {
			failure = w.add(versioned, e)
		} else if !bottom {
			failure = w.add(versioned, Entry{Deleted: true})
		}
		return failure == nil
	})
	return w.finish(errors.Join(failure, err))
}
