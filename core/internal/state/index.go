package state

import "github.com/gust-stream/gust/core/internal/tuple"

// An index finds cells by hash and id, with linear probing. A Go map would hash
// each key again, though the grouping has already done so.
type index[V any] struct {
	// slots has a length that is a power of two. It is at most a quarter full, because each probe is a CPU
	// cache miss.
	slots []*cell[V]
	count int
}

func (x *index[V]) find(hash uint32, id string) *cell[V] {
	mask := uint32(len(x.slots) - 1)
	for i := hash & mask; ; i = (i + 1) & mask {
		if c := x.slots[i]; c == nil || c.hash == hash && c.id == id {
			return c
		}
	}
}

func (x *index[V]) add(c *cell[V]) {
	x.count++
	if 4*x.count > len(x.slots) {
		old := x.slots
		x.slots = make([]*cell[V], 2*len(old))
		for _, moved := range old {
			if moved != nil {
				x.place(moved)
			}
		}
	}
	x.place(c)
}

func (x *index[V]) place(c *cell[V]) {
	mask := uint32(len(x.slots) - 1)
	i := c.hash & mask
	for x.slots[i] != nil {
		i = (i + 1) & mask
	}
	x.slots[i] = c
}

// remove closes the gap by moving later cells back, so there are no tombstones.
func (x *index[V]) remove(c *cell[V]) {
	mask := uint32(len(x.slots) - 1)
	gap := c.hash & mask
	for x.slots[gap] != c {
		gap = (gap + 1) & mask
	}
	for i := (gap + 1) & mask; x.slots[i] != nil; i = (i + 1) & mask {
		if home := x.slots[i].hash & mask; (i-home)&mask >= (i-gap)&mask {
			x.slots[gap], gap = x.slots[i], i
		}
	}
	x.slots[gap] = nil
	x.count--
}

func (x *index[V]) warm(rows []tuple.Row) (sum uint32) {
	mask := uint32(len(x.slots) - 1)
	for _, row := range rows {
		if c := x.slots[row.Hash&mask]; c != nil {
			sum += c.hash
		}
	}
	return sum
}
