package kv

import (
	"bytes"
	"sync"
	"time"

	"github.com/tidwall/btree"
)

// NewMemory returns a store that lives on the heap and starts no goroutine.
func NewMemory() Store {
	return &memory{tree: newTree()}
}

type memory struct {
	mu sync.Mutex
	// tree is nil once the store is closed. Its records are immutable.
	tree    *btree.BTreeG[Record]
	written bool
	// expiring counts the records with an expiry that were written since the last sweep.
	expiring int
}

func newTree() *btree.BTreeG[Record] {
	less := func(a, b Record) bool { return bytes.Compare(a.Key, b.Key) < 0 }
	return btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})
}

func (m *memory) Get(key []byte) ([]byte, bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.tree == nil {
		return nil, false, errClosed
	}
	r, found := m.tree.Get(Record{Key: key})
	if !found || !r.Live(time.Now().Unix()) {
		return nil, false, nil
	}
	return bytes.Clone(r.Value), true, nil
}

func (m *memory) Scan(from, to []byte, visit func(key, value []byte) bool) error {
	m.mu.Lock()
	if m.tree == nil {
		m.mu.Unlock()
		return errClosed
	}
	snapshot := m.tree.Copy() // The copy is copy-on-write, so visit may write.
	m.mu.Unlock()

	now := time.Now().Unix()
	snapshot.Ascend(Record{Key: from}, func(r Record) bool {
		return before(r.Key, to) && (!r.Live(now) || visit(r.Key, r.Value))
	})
	return nil
}

func (m *memory) Write(records []Record) error {
	if err := validate(records); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.tree == nil {
		return errClosed
	}
	for _, r := range records {
		m.written = true
		if r.Deleted {
			m.tree.Delete(r)
			continue
		}
		m.tree.Set(clone(r))
		if r.Expires != 0 {
			m.expiring++
		}
	}
	if m.expiring > m.tree.Len()/2 {
		m.sweep()
	}
	return nil
}

func (m *memory) sweep() {
	now := time.Now().Unix()
	m.tree.Copy().Scan(func(r Record) bool {
		if !r.Live(now) {
			m.tree.Delete(r)
		}
		return true
	})
	m.expiring = 0
}

func (m *memory) Load(fill func(add func(Record) error) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.tree == nil {
		return errClosed
	}
	if m.written {
		return errNotEmpty
	}
	tree := newTree()
	err := fill(loadFilter(time.Now().Unix(), func(r Record) error {
		tree.Load(clone(r))
		return nil
	}))
	if err == nil {
		m.tree, m.written = tree, tree.Len() > 0
	}
	return err
}

func (m *memory) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tree = nil
	return nil
}

func clone(r Record) Record {
	r.Key, r.Value = bytes.Clone(r.Key), bytes.Clone(r.Value)
	return r
}
