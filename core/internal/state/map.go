package state

import (
	"github.com/gust-stream/gust/core/internal/tuple"
)

// A Map holds one value for each key.
type Map[V any] struct {
	cache[V]
	scratch V
	_       tuple.Pad
}

// OpenMap opens the named state of a task.
func OpenMap[V any](k *Keeper, name string, options Options[V]) (*Map[V], error) {
	m := new(Map[V])
	if k.hot == nil {
		k.hot = &m.index
	}
	return m, m.open(k, name, options)
}

// Get returns the value of the key in scope.
func (m *Map[V]) Get() (value V, found bool) {
	if k := m.keeper; k.readable() {
		if e := m.read(k.Key.Hash, k.Key.Text); m.live(e) {
			return m.lend(e), true
		}
	}
	return value, false
}

// Set replaces the value of the key in scope.
func (m *Map[V]) Set(value V) {
	if k := m.keeper; k.writable() {
		m.set(m.cellForWrite(k.Key.Hash, k.Key.Text), value)
	}
}

// Delete removes the value of the key in scope.
func (m *Map[V]) Delete() {
	if k := m.keeper; k.writable() {
		m.erase(k.Key.Hash, k.Key.Text)
	}
}

// An Edit is a Get and a Set that share one lookup.
type Edit[V any] struct{ cell *cell[V] }

// Begin returns a copy of the value of the key in scope, or nil after a misuse.
// Nothing may change the map before Commit.
func (m *Map[V]) Begin() (*V, Edit[V]) {
	k := m.keeper
	if e := m.find(k.Key.Hash, k.Key.Text); e != nil && e.flags&written == written && m.fixed && m.TTL == 0 {
		m.scratch = e.value
		return &m.scratch, Edit[V]{e}
	}
	if !k.writable() {
		return nil, Edit[V]{}
	}
	m.scratch, _ = m.Get()
	return &m.scratch, Edit[V]{}
}

// Commit stores the copy that Begin returned.
func (m *Map[V]) Commit(edit Edit[V]) {
	if k := m.keeper; edit.cell != nil && !k.ReadOnly {
		edit.cell.value = m.scratch // The cell is already marked as changed.
		k.Written = true
	} else {
		m.Set(m.scratch)
	}
}

// All yields every key of the task with its value, in no order. Keys that
// yield adds are not visited.
func (m *Map[V]) All(yield func(tuple.Key, V) bool) {
	cached := make([]*cell[V], 0, m.count)
	for _, e := range m.slots {
		if e != nil {
			cached = append(cached, e)
		}
	}
	if m.spilled && !m.allStored(cached, yield) {
		return
	}
	for _, e := range cached {
		if m.live(e) && !yield(tuple.Key{Text: e.id, Hash: e.hash}, m.lend(e)) {
			return
		}
	}
}

// allStored yields the stored keys that are not among the cached cells.
func (m *Map[V]) allStored(cached []*cell[V], yield func(tuple.Key, V) bool) bool {
	later := make(map[*cell[V]]bool, len(cached))
	for _, e := range cached {
		later[e] = true
	}
	more := true
	from, to := m.keeper.owned(m.prefix)
	m.keeper.check(m.name, m.keeper.Store.Scan(from, to, func(stored, value []byte) bool {
		id := stored[len(m.prefix):]
		key := storedKey(id, string(id[2:]))
		e := m.find(key.Hash, key.Text)
		if e == nil {
			e = new(cell[V])
			m.absorb(e, stored, value)
		}
		if !later[e] && m.live(e) {
			more = yield(key, m.lend(e))
		}
		return more
	}))
	return more
}
