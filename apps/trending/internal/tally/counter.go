package tally

import (
	"bytes"
	"math/bits"

	"github.com/zeebo/xxh3"
)

// A counter numbers topics from zero and keeps a count for each. Unlike a map
// it holds no pointers for the garbage collector to follow, and its counts lie side by
// side: ranking a million topics is one scan of a slice, so no order has to
// be maintained while they change. The zero value is empty.
type counter struct {
	// slots is an open-addressing table that is at most half full. A slot holds a topic's number plus one.
	slots       []uint32
	ends        []int // ends holds where each topic ends in names.
	names       []byte
	counts      []int64
	live        int    // live is how many counts are not zero.
	prefetchSum uint32 // prefetchSum keeps prefetch's loads from being optimised away.
}

func (c *counter) topic(i int) []byte {
	if i == 0 {
		return c.names[:c.ends[0]]
	}
	return c.names[c.ends[i-1]:c.ends[i]]
}

// hashOf returns a topic's hash without the low bits. Those chose the shard, so all of its topics share them.
func hashOf(topic []byte) uint64 { return xxh3.Hash(topic) >> 32 }

// slot returns the slot that holds a topic, or the empty slot where it would go.
func (c *counter) slot(topic []byte, hash uint64) *uint32 {
	mask := uint64(len(c.slots) - 1)
	for i := hash; ; i++ {
		slot := &c.slots[i&mask]
		if *slot == 0 || bytes.Equal(c.topic(int(*slot-1)), topic) {
			return slot
		}
	}
}

// find returns a topic's number, or -1.
func (c *counter) find(topic []byte) int {
	if len(c.slots) == 0 {
		return -1
	}
	return int(*c.slot(topic, hashOf(topic))) - 1
}

// number returns a topic's number, giving it the next one if it is new.
func (c *counter) number(topic []byte) int { return c.numberAt(topic, hashOf(topic)) }

func (c *counter) numberAt(topic []byte, hash uint64) int {
	if 2*len(c.ends) >= len(c.slots) {
		c.index(max(16, 2*len(c.slots)))
	}
	slot := c.slot(topic, hash)
	if *slot == 0 {
		c.names = append(c.names, topic...)
		c.ends = append(c.ends, len(c.names))
		c.counts = append(c.counts, 0)
		*slot = uint32(len(c.ends))
	}
	return int(*slot) - 1
}

func (c *counter) get(topic []byte) int64 {
	if i := c.find(topic); i >= 0 {
		return c.counts[i]
	}
	return 0
}

// index rebuilds the slots. The topics are distinct, so none is compared.
func (c *counter) index(slots int) {
	c.slots = make([]uint32, slots)
	for i := range c.ends {
		at := hashOf(c.topic(i))
		for c.slots[at&uint64(slots-1)] != 0 {
			at++
		}
		c.slots[at&uint64(slots-1)] = uint32(i + 1)
	}
}

func (c *counter) add(topic []byte, n int64) { c.addTo(c.number(topic), n) }

func (c *counter) addTo(i int, n int64) {
	if c.counts[i] == 0 {
		c.live++
	}
	c.counts[i] += n
	if c.counts[i] == 0 {
		c.live--
	}
}

// group is how many mentions addBlock looks up together.
const group = 32

// addBlock adds n for each mention.
func (c *counter) addBlock(block []byte, n int64) {
	var topics [group][]byte
	var hashes [group]uint64
	for m := (cursor{block: block}); m.at < len(block); {
		size := 0
		for ; size < group && m.next(); size++ {
			topics[size], hashes[size] = m.topic, hashOf(m.topic)
		}
		c.prefetch(hashes[:size])
		for i := range size {
			c.addTo(c.numberAt(topics[i], hashes[i]), n)
		}
	}
}

// prefetch loads the memory that the lookups of some hashes will read. A lookup is a chain of three cache
// misses. Here the processor waits for the misses of a whole group at once.
func (c *counter) prefetch(hashes []uint64) {
	if len(c.names) < 4<<10 {
		return
	}
	var found [group]int
	for i, hash := range hashes {
		found[i] = max(0, int(c.slots[hash&uint64(len(c.slots)-1)])-1)
	}
	var sum uint32
	for i, number := range found[:len(hashes)] {
		found[i] = max(0, c.ends[number]-1)
		sum += uint32(c.counts[number])
	}
	for _, last := range found[:len(hashes)] {
		sum += uint32(c.names[last])
	}
	c.prefetchSum = sum
}

// prune forgets the topics whose count is zero, once they are the majority.
func (c *counter) prune() {
	if len(c.counts) <= 2*c.live+64 {
		return
	}
	var kept counter
	for i, n := range c.counts {
		if n != 0 {
			kept.names = append(kept.names, c.topic(i)...)
			kept.ends = append(kept.ends, len(kept.names))
			kept.counts = append(kept.counts, n)
		}
	}
	kept.live = c.live
	kept.index(4 << bits.Len(uint(c.live)))
	*c = kept
}

// reset empties the counter and keeps its memory.
func (c *counter) reset() {
	clear(c.slots)
	c.ends, c.names, c.counts, c.live = c.ends[:0], c.names[:0], c.counts[:0], 0
}

// numbered returns a counter in which each topic's number is its index in topics. The topics must be distinct.
func numbered(topics []string) *counter {
	c := new(counter)
	for _, topic := range topics {
		c.number([]byte(topic))
	}
	return c
}
