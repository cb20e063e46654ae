package state

import "slices"

// A stale cell has changed since the store last saw it, so the store may still hold its
// old value, and cannot know that this is garbage. A partial cell only adds to the store.
func (e *cell[V]) stale() bool { return e.flags&(cached|unstored|partial) == cached|unstored }

// WriteBack returns a function that evicts the entries whose old values the store may
// still take for live, a step at a time. Call that between tuples until it reports no more.
func (k *Keeper) WriteBack() (step func() (more bool)) {
	var steps []func() bool
	for _, c := range k.caches {
		steps = append(steps, c.writeBack())
	}
	return func() bool {
		return slices.ContainsFunc(steps, func(step func() bool) bool { return step() })
	}
}

func (c *cache[V]) writeBack() (step func() (more bool)) {
	var todo []*cell[V]
	if c.spilled {
		for _, e := range c.slots {
			if e != nil && e.stale() {
				todo = append(todo, e)
			}
		}
	}
	return func() bool {
		for bytes := 0; bytes < stepBytes && len(todo) > 0; todo = todo[1:] {
			if e := todo[0]; e.stale() {
				bytes += int(e.size)
				c.retire(e)
				c.evicted++
			}
		}
		c.flush()
		return len(todo) > 0
	}
}
