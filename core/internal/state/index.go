package state

import "github.com/gust-stream/gust/core/internal/tuple"

// An index finds cells by hash and id, with linear probing. A Go map would hash
// each key again, though the grouping has already done so.
type index[V any] struct {
	// slots has a length that is a power of two.
	slots []*cell[V]
	// tags has the tag of each slot's hash, or 0 for an empty slot. So a probe, and the growth of the
	// index, read no cell but the right one. Each cell would be a CPU cache miss.
	tags  []uint32
	count int
}

// smallIndex is the most slots of an index that is kept at most a quarter full, so that nearly every
// first probe is right. A larger index may be half full, since it mostly waits for memory anyway.
const smallIndex = 1 << 16

func tagOf(hash uint32) uint32 { return hash | 1<<31 }

func (x *index[V]) allocate(slots int) {
	x.slots, x.tags = make([]*cell[V], slots), make([]uint32, slots)
	clear(x.tags) // A new page that is read before it is written takes two page faults.
}

func (x *index[V]) find(hash uint32, id string) *cell[V] {
	tags, tag := x.tags, tagOf(hash)
	mask := uint32(len(tags) - 1)
	for i := hash & mask; tags[i] != 0; i = (i + 1) & mask {
		if tags[i] != tag {
			continue
		}
		if c := x.slots[i]; c.hash == hash && c.id == id {
			return c
		}
	}
	return nil
}

func (x *index[V]) add(c *cell[V]) {
	x.count++
	if n := len(x.slots); 2*x.count > n || 4*x.count > n && n < smallIndex {
		slots, tags := x.slots, x.tags
		x.allocate(2 * n)
		for i, tag := range tags {
			if tag != 0 {
				x.place(tag, slots[i])
			}
		}
	}
	x.place(tagOf(c.hash), c)
}

func (x *index[V]) place(tag uint32, c *cell[V]) {
	mask := uint32(len(x.tags) - 1)
	i := tag & mask
	for x.tags[i] != 0 {
		i = (i + 1) & mask
	}
	x.tags[i], x.slots[i] = tag, c
}

// remove closes the gap by moving later cells back, so there are no tombstones.
func (x *index[V]) remove(c *cell[V]) {
	mask := uint32(len(x.tags) - 1)
	gap := c.hash & mask
	for x.slots[gap] != c {
		gap = (gap + 1) & mask
	}
	for i := (gap + 1) & mask; x.tags[i] != 0; i = (i + 1) & mask {
		if home := x.tags[i] & mask; (i-home)&mask >= (i-gap)&mask {
			x.tags[gap], x.slots[gap], gap = x.tags[i], x.slots[i], i
		}
	}
	x.tags[gap], x.slots[gap] = 0, nil
	x.count--
}

func (x *index[V]) warm(rows []tuple.Row) (sum uint32) {
	mask := uint32(len(x.slots) - 1)
	for _, row := range rows {
		sum += x.tags[row.Hash&mask]
		if c := x.slots[row.Hash&mask]; c != nil {
			sum += c.hash
		}
	}
	return sum
}
