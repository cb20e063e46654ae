package state

import (
	"encoding/binary"

	"github.com/tidwall/btree"
)

// An order keeps a table's cells sorted by id.
type order[V any] struct {
	tree  *btree.BTreeG[ordered[V]]
	added uint64 // added counts the calls of add.
	pivot cell[V]
}

// An ordered repeats the start of its cell's id, so that most comparisons follow no pointer.
type ordered[V any] struct {
	head uint64
	cell *cell[V]
}

// headOf returns a number that sorts as the first eight bytes of an id do.
func headOf(id string) uint64 {
	var head [8]byte
	copy(head[:], id)
	return binary.BigEndian.Uint64(head[:])
}

func newOrder[V any](slots []*cell[V]) *order[V] {
	less := func(a, b ordered[V]) bool { return a.head < b.head || a.head == b.head && a.cell.id < b.cell.id }
	o := &order[V]{tree: btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})}
	for _, e := range slots {
		if e != nil {
			o.add(e)
		}
	}
	return o
}

func (o *order[V]) add(e *cell[V]) {
	o.added++
	o.tree.Set(ordered[V]{headOf(e.id), e})
}

func (o *order[V]) remove(e *cell[V]) { o.tree.Delete(ordered[V]{headOf(e.id), e}) }

// between fills the capacity of cells with the first cells in [from, to). If after is set, it leaves out from itself.
func (o *order[V]) between(cells []*cell[V], from string, after bool, to string) []*cell[V] {
	o.pivot.id = from
	end := headOf(to)
	o.tree.Ascend(ordered[V]{headOf(from), &o.pivot}, func(next ordered[V]) bool {
		if next.head > end || next.cell.id >= to {
			return false
		}
		if !after || len(cells) > 0 || next.cell.id != from {
			cells = append(cells, next.cell)
		}
		return len(cells) < cap(cells)
	})
	return cells
}
