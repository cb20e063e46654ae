// Package multiset keeps sorted multisets in keyed state, so that adding a value and
// finding one by its rank take logarithmic time.
//
// A set is a B-tree in which each branch knows how many values are below it. The caller
// keeps the root, and the other nodes are entries of a table. So a small set needs no
// such entry, and a change to a large one copies and checkpoints only one path of nodes.
package multiset

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/rand/v2"
	"slices"
	"sort"
	"strconv"
)

// A Key is a value of a set. Keys sort as bytes.
type Key [16]byte

// A Set is the number of its different keys (8 bytes), and then its root node. Nil is
// the empty set. No function changes a Set's bytes.
type Set []byte

const headerBytes = 8

// Len returns the number of different keys.
func (s Set) Len() int {
	if len(s) == 0 {
		return 0
	}
	return int(binary.BigEndian.Uint64(s))
}

// HasNodes reports whether the set has entries in its store.
func (s Set) HasNodes() bool { return !s.root().isLeaf() }

func (s Set) root() node { return node(s[min(headerBytes, len(s)):]) }

// A node is a run of entries in the order of their keys. An entry has a key, a count and the id of a child. In
// a leaf that id is 0. In a branch, the count is that of all keys below the child, and the key is the child's
// smallest, except that the first child also takes smaller keys.
type node []byte

const (
	countAt, childAt, entryBytes = 16, 24, 32
	maxEntries                   = 32
)

func entry(key Key, count int64, child uint64) []byte {
	e := append(make([]byte, 0, entryBytes), key[:]...)
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(e, uint64(count)), child)
}

func (n node) len() int           { return len(n) / entryBytes }
func (n node) key(i int) Key      { return Key(n[i*entryBytes:]) }
func (n node) count(i int) int64  { return int64(binary.BigEndian.Uint64(n[i*entryBytes+countAt:])) }
func (n node) child(i int) uint64 { return binary.BigEndian.Uint64(n[i*entryBytes+childAt:]) }
func (n node) isLeaf() bool       { return len(n) == 0 || n.child(0) == 0 }

func (n node) addCount(i int, delta int64) {
	binary.BigEndian.PutUint64(n[i*entryBytes+countAt:], uint64(n.count(i)+delta))
}

// find returns the last entry that is not after key, or -1. A branch always has one.
func (n node) find(key Key) int {
	first := 0
	if !n.isLeaf() {
		first = 1
	}
	return sort.Search(n.len(), func(i int) bool {
		return i >= first && bytes.Compare(n[i*entryBytes:][:len(key)], key[:]) > 0
	}) - 1
}

// A Table is the part of a core.Table[[]byte] that sets need.
type Table interface {
	Get(subkey string) ([]byte, bool)
	Set(subkey string, value []byte)
	Delete(subkey string)
}

// A Store holds the nodes of any number of sets, under subkeys that begin with Prefix.
type Store struct {
	Table  Table
	Prefix string
}

func (st Store) subkey(id uint64) string { return st.Prefix + strconv.FormatUint(id, 36) }

func (st Store) load(id uint64) node {
	n, found := st.Table.Get(st.subkey(id))
	if !found {
		panic("the state lacks the node " + st.subkey(id) + " of an aggregate's set")
	}
	return n
}

// unusedID returns a random id, so that sets can share a store with no counter to keep.
func (st Store) unusedID() uint64 {
	for {
		id := rand.Uint64()
		if _, taken := st.Table.Get(st.subkey(id)); id != 0 && !taken {
			return id
		}
	}
}

// save stores a node, and returns the entry that points to it.
func (st Store) save(id uint64, n node) []byte {
	st.Table.Set(st.subkey(id), n)
	var total int64
	for i := range n.len() {
		total += n.count(i)
	}
	return entry(n.key(0), total, id)
}

// split stores the halves of a node, the first under id, and returns their entries.
func (st Store) split(id uint64, n node) []byte {
	half := n.len() / 2 * entryBytes
	first := st.save(id, slices.Clone(n[:half]))
	return append(first, st.save(st.unusedID(), slices.Clone(n[half:]))...)
}

// Add adds count copies of a key. It returns the set that replaces s.
func (st Store) Add(s Set, key Key, count int64) Set {
	root, isNew := st.insert(append(make(node, 0, len(s)+entryBytes), s.root()...), key, count)
	if root.len() > maxEntries {
		root = st.split(st.unusedID(), root)
	}
	keys := uint64(s.Len())
	if isNew {
		keys++
	}
	return append(binary.BigEndian.AppendUint64(make(Set, 0, headerBytes+len(root)), keys), root...)
}

// insert changes n in place. The result may have one entry too many.
func (st Store) insert(n node, key Key, count int64) (_ node, isNew bool) {
	i := n.find(key)
	if n.isLeaf() {
		if i < 0 || n.key(i) != key {
			return slices.Insert(n, (i+1)*entryBytes, entry(key, count, 0)...), true
		}
		n.addCount(i, count)
		return n, false
	}
	id := n.child(i)
	child, isNew := st.insert(st.load(id), key, count)
	if child.len() > maxEntries {
		return slices.Replace(n, i*entryBytes, (i+1)*entryBytes, st.split(id, child)...), isNew
	}
	st.Table.Set(st.subkey(id), child)
	n.addCount(i, count)
	return n, isNew
}

// Has reports whether a set holds a key.
func (st Store) Has(s Set, key Key) bool {
	n := s.root()
	for !n.isLeaf() {
		n = st.load(n.child(n.find(key)))
	}
	i := n.find(key)
	return i >= 0 && n.key(i) == key
}

// At returns the key that has rank copies of keys before it. The set must have such a key.
func (st Store) At(s Set, rank int64) Key {
	for n := s.root(); ; {
		i := 0
		for ; rank >= n.count(i); i++ {
			rank -= n.count(i)
		}
		if n.isLeaf() {
			return n.key(i)
		}
		n = st.load(n.child(i))
	}
}

// All yields the keys in order, with their counts.
func (st Store) All(s Set) iter.Seq2[Key, int64] {
	return func(yield func(Key, int64) bool) { st.walk(s.root(), yield) }
}

func (st Store) walk(n node, yield func(Key, int64) bool) (more bool) {
	more = true
	for i := 0; more && i < n.len(); i++ {
		if n.isLeaf() {
			more = yield(n.key(i), n.count(i))
		} else {
			more = st.walk(st.load(n.child(i)), yield)
		}
	}
	return more
}

// Merge returns the set that replaces a and b. It moves the smaller one's keys, so that
// over any series of merges a key moves only a logarithmic number of times.
func (st Store) Merge(a, b Set) Set {
	if a.Len() < b.Len() {
		a, b = b, a
	}
	for key, count := range st.All(b) {
		a = st.Add(a, key, count)
	}
	st.Delete(b)
	return a
}

// Delete removes a set's nodes from the table.
func (st Store) Delete(s Set) { st.deleteBelow(s.root()) }

func (st Store) deleteBelow(n node) {
	for i := 0; i < n.len() && !n.isLeaf(); i++ {
		st.deleteBelow(st.load(n.child(i)))
		st.Table.Delete(st.subkey(n.child(i)))
	}
}
