package delta

import (
	"sync"
	"sync/atomic"
)

// A Cache bounds the memory of the index nodes that files keep decoded. A parent points
// to its cached children, so a hit takes no lock and no hash. Blocks of records are not
// cached: the system caches the file, and the tasks cache the entries.
type Cache struct {
	budget int

	mu    sync.Mutex
	bytes int
	queue []cached // queue has the oldest entry first.
}

type cached struct {
	node *node
	slot *atomic.Pointer[node]
}

// NewCache returns a cache with this limit in bytes.
func NewCache(bytes int) *Cache { return &Cache{budget: bytes} }

// add puts a node in its parent's slot. It evicts the oldest nodes, but a node that was read since the last
// eviction pass gets a second chance.
func (c *Cache) add(slot *atomic.Pointer[node], n *node) {
	if !slot.CompareAndSwap(nil, n) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue = append(c.queue, cached{n, slot})
	c.bytes += n.bytes
	for chances := len(c.queue); c.bytes > c.budget; chances-- {
		oldest := c.queue[0]
		c.queue[0], c.queue = cached{}, c.queue[1:]
		if oldest.node.used.Swap(false) && chances > 0 {
			c.queue = append(c.queue, oldest)
			continue
		}
		oldest.slot.Store(nil)
		c.bytes -= oldest.node.bytes
	}
}
