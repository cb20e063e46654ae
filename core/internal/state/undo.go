package state

import (
	"bytes"
	"slices"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// A read lends the cached value itself, so a component can change a map or a slice in
// place and then fail without calling Set. To undo that, a read first makes a backup.
//
// A backup costs as much as the value is large, for every tuple, and most tuples do not
// fail. So one call gets backups of backupBytes in all, until a call that needed more
// has failed. From then on the task is careful, and Execute gets all that it needs.
const backupBytes = 4 << 10

// A loan is a cached value that the running call has read.
type loan[V any] struct {
	cell   *cell[V]
	writes uint16 // the cell's, at that time
	backup V
}

// lend returns e's value, and prepares to undo changes that are made to it in place.
func (c *cache[V]) lend(e *cell[V]) V {
	if c.mutable && e.flags&cached != 0 {
		c.backUp(e)
	}
	return e.value
}

func (c *cache[V]) backUp(e *cell[V]) {
	k := c.keeper
	if !k.Lent { // the first loan of this call
		k.Lent, k.backedUp, k.incomplete = true, 0, false
		for _, other := range k.caches {
			other.forgetLoans()
		}
	}
	if n := len(c.loans); n > 0 && c.loans[n-1].cell == e && c.loans[n-1].writes == e.writes {
		return
	}
	if k.backedUp+int(e.size) > backupBytes && (k.InHook || !k.Careful.Load()) {
		k.incomplete = true
		return
	}
	k.backedUp += int(e.size)
	c.loans = append(c.loans, loan[V]{e, e.writes, e.value})
	k.check(c.name, tuple.Detach(&c.loans[len(c.loans)-1].backup))
}

func (c *cache[V]) forgetLoans() {
	clear(c.loans)
	c.loans = c.loans[:0]
}

// changedInPlace reports whether the value differs from its backup, and was not Set since.
func (l *loan[V]) changedInPlace() bool {
	return l.cell.flags&present != 0 && l.cell.writes == l.writes && !encodeAlike(&l.cell.value, &l.backup)
}

func (c *cache[V]) loansChanged() bool {
	for i := range c.loans {
		if c.loans[i].changedInPlace() {
			return true
		}
	}
	return false
}

func (c *cache[V]) undoLoans() {
	for i := len(c.loans) - 1; i >= 0; i-- { // so that a value's first backup wins
		if l := &c.loans[i]; l.changedInPlace() {
			l.cell.value = l.backup
		}
	}
	c.forgetLoans()
}

// encodeAlike spares an unchanged value, whose backup lacks the fields that are not stored.
func encodeAlike(a, b any) (alike bool) {
	defer func() { _ = recover() }() // MarshalBinary may not expect what a failed call has left
	first, err := tuple.Of(a)
	second, err2 := tuple.Of(b)
	return err == nil && err2 == nil && bytes.Equal(tuple.Append(nil, first), tuple.Append(nil, second))
}

// ChangedInPlace reports whether the running call is known to have changed a value without Set.
func (k *Keeper) ChangedInPlace() bool {
	return k.Lent && slices.ContainsFunc(k.caches, anyCache.loansChanged)
}

// Undo takes back what the call that has just failed changed in place and did not Set.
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
