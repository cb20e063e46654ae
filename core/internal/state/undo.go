package state

import (
	"bytes"
	"errors"
	"slices"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// A read lends the cached value itself, so a component can change a map or a slice in
// place and then fail without calling Set. So that this can be undone, a read first makes a backup.
// If only the items of slices can change, the backup is a copy of those. Otherwise it is the value's
// encoding, which is decoded like an evicted value. Neither needs an allocation.
//
// A backup costs time in proportion to the value's size, for every tuple, and most tuples do not
// fail. So each call backs up at most backupBytes. Once a call that needed more has failed,
// BackUpAll is set, and from then on Execute backs up every value that it reads.
const backupBytes = 4 << 10

// A loan is a cached value that the running call has read.
type loan[V any] struct {
	cell   *cell[V]
	writes uint16           // writes is the cell's count of writes at the time of the read.
	backup []byte           // backup is the encoded value. It points into the keeper's buffer.
	copied *tuple.Backup[V] // copied, if set, takes the place of backup.
}

// copiedLoans is how many of a call's loans of one state can have a tuple.Backup, each of which keeps its memory.
const copiedLoans = 8

// lend returns e's value, and prepares to undo changes that are made to it in place.
func (c *cache[V]) lend(e *cell[V]) V {
	if c.mutable && e.flags&cached != 0 {
		c.backUp(e)
	}
	return e.value
}

func (c *cache[V]) backUp(e *cell[V]) {
	k := c.keeper
	if !k.Lent { // This is the first loan of the running call.
		k.Lent = true
		k.backedUp = 0
		k.incomplete = false
		k.backups = k.backups[:0]
		for _, other := range k.caches {
			other.forgetLoans()
		}
	}
	if n := len(c.loans); n > 0 && c.loans[n-1].cell == e && c.loans[n-1].writes == e.writes {
		return
	}
	if k.backedUp+int(e.size) > backupBytes && (k.InHook || !k.BackUpAll.Load()) {
		k.incomplete = true
		return
	}
	k.backedUp += int(e.size)
	if copied := c.nextBackup(); copied != nil && e.size <= backupBytes {
		copied.Take(&e.value)
		c.loans = append(c.loans, loan[V]{cell: e, writes: e.writes, copied: copied})
		return
	}
	grown, err := tuple.Dump(k.backups, &e.value)
	if k.check(c.name, err) {
		c.loans = append(c.loans, loan[V]{cell: e, writes: e.writes, backup: grown[len(k.backups):]})
		k.backups = grown
	}
}

func (c *cache[V]) nextBackup() *tuple.Backup[V] {
	n := len(c.loans)
	if n >= copiedLoans {
		return nil
	}
	if n == len(c.backups) {
		c.backups = append(c.backups, tuple.NewBackup[V]())
	}
	return c.backups[n]
}

// clearBackups lets go of the strings in the backups, which may be parts of large buffers.
func (c *cache[V]) clearBackups() {
	c.forgetLoans()
	for _, copied := range c.backups {
		if copied != nil {
			copied.Clear()
		}
	}
}

func (c *cache[V]) forgetLoans() {
	clear(c.loans)
	c.loans = c.loans[:0]
}

// earlier returns the value as it was lent, if it has been changed in place and not Set since.
func (c *cache[V]) earlier(l loan[V]) (value V, changed bool) {
	if l.cell.flags&present == 0 || l.cell.writes != l.writes {
		return value, false
	}
	// The author's MarshalBinary or UnmarshalBinary may panic, and no hook is running to recover from that.
	defer func() {
		if p := recover(); p != nil {
			c.fail("panic: %v", p)
		}
	}()
	if l.copied != nil {
		value = l.copied.Value()
	} else if now, _ := tuple.Dump(nil, &l.cell.value); bytes.Equal(now, l.backup) {
		return value, false
	} else if v, _, err := tuple.Read(l.backup); !c.keeper.check(c.name, errors.Join(err, v.Decode(&value))) {
		return value, false
	}
	// Dump writes maps in any order, so only the sorted encodings show whether the value has changed.
	before, _ := tuple.Of(&value)
	now, _ := tuple.Of(&l.cell.value)
	return value, !bytes.Equal(tuple.Append(nil, before), tuple.Append(nil, now))
}

func (c *cache[V]) loansChanged() bool {
	return slices.ContainsFunc(c.loans, func(l loan[V]) bool {
		_, changed := c.earlier(l)
		return changed
	})
}

func (c *cache[V]) undoLoans() {
	for _, l := range slices.Backward(c.loans) { // In reverse order, a value's first backup wins.
		if value, changed := c.earlier(l); changed {
			l.cell.value = value
		}
	}
	c.forgetLoans()
}

// ChangedInPlace reports whether the running call is known to have changed a value without Set.
func (k *Keeper) ChangedInPlace() bool {
	return k.Lent && slices.ContainsFunc(k.caches, anyCache.loansChanged)
}

// Undo restores the values that the failed call changed in place and did not Set.
// It returns false if that call read a value that has no backup.
func (k *Keeper) Undo() (complete bool) {
	if !k.Lent {
		return true
	}
	k.Lent = false
	for _, c := range k.caches {
		c.undoLoans()
	}
	return !k.incomplete
}
