package state

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"unsafe"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// A Table holds, for each key, values under ordered subkeys.
//
// An entry's id is its key group, its key with a length prefix, and its subkey with each zero byte
// escaped and an end mark. So ids sort as subkeys do, and no id is a prefix of another.
// This keeps the operands of an entry together in the store.
type Table[V any] struct {
	cache[V]
	id []byte
}

const (
	escapedZero = "\x00\xff"
	subkeyEnd   = "\x00\x01"
)

// ErrNoMerge is the misuse of merging into a table that cannot merge.
var ErrNoMerge = errors.New("Merge needs a table that was opened with a merge function") //nolint:staticcheck // Merge is a name

// OpenTable opens the named state of a task.
func OpenTable[V any](k *Keeper, name string, options Options[V]) (*Table[V], error) {
	t := &Table[V]{cache: cache[V]{table: true}}
	return t, t.open(k, name, options)
}

func appendID(b []byte, key tuple.Key, subkey string) []byte {
	b = appendSized(appendGroup(b, tuple.Group(key.Hash)), key.Text)
	for at := strings.IndexByte(subkey, 0); at >= 0; at = strings.IndexByte(subkey, 0) {
		b, subkey = append(append(b, subkey[:at]...), escapedZero...), subkey[at+1:]
	}
	return append(b, subkey...)
}

// unescape returns the subkey in what follows the key in an id.
func unescape(rest string) string {
	return strings.ReplaceAll(strings.TrimSuffix(rest, subkeyEnd), escapedZero, "\x00")
}

func parseID(id string) (key tuple.Key, subkey string) {
	length, n := binary.Uvarint([]byte(id[2:min(len(id), 8)]))
	text, rest := id[2+n:2+n+int(length)], id[2+n+int(length):]
	return storedKey([]byte(id[:2]), text), unescape(rest)
}

// locate returns the id of a subkey of the key in scope, valid until the next call.
func (t *Table[V]) locate(subkey string, allowed bool) (hash uint32, id string, ok bool) {
	if !allowed {
		return 0, "", false
	}
	if len(subkey) > tuple.MaxKeyBytes {
		t.keeper.Misuse(errLongKey)
		return 0, "", false
	}
	t.id = append(appendID(t.id[:0], t.keeper.Key, subkey), subkeyEnd...)
	id = unsafe.String(&t.id[0], len(t.id))
	return tuple.Hash(id), id, true
}

// Get returns the value under a subkey.
func (t *Table[V]) Get(subkey string) (value V, found bool) {
	if hash, id, ok := t.locate(subkey, t.keeper.readable()); ok {
		if e := t.read(hash, id); t.live(e) {
			return t.lend(e), true
		}
	}
	return value, false
}

// Set replaces the value under a subkey.
func (t *Table[V]) Set(subkey string, value V) {
	if hash, id, ok := t.locate(subkey, t.keeper.writable()); ok {
		if t.Merge != nil {
			t.read(hash, id) // The read finds the operands that this value replaces.
			value = t.ownOperand(value)
		}
		t.set(t.cellForWrite(hash, id), value)
	}
}

// Add merges delta into the value under a subkey, without reading the store.
func (t *Table[V]) Add(subkey string, delta V) {
	if t.Merge == nil {
		t.keeper.Misuse(ErrNoMerge)
	} else if hash, id, ok := t.locate(subkey, t.keeper.writable()); ok {
		e := t.cellForWrite(hash, id)
		t.set(e, t.mergeOwned(e.value, delta))
	}
}

// Delete removes a subkey.
func (t *Table[V]) Delete(subkey string) {
	if hash, id, ok := t.locate(subkey, t.keeper.writable()); ok {
		t.erase(hash, id)
	}
}

// Scan yields the subkeys [from, to) of the key in scope, in order. An empty to
// has no bound.
func (t *Table[V]) Scan(from, to string, yield func(string, V) bool) {
	if !t.keeper.readable() {
		return
	}
	keyEnd := len(appendID(t.id[:0], t.keeper.Key, ""))
	t.id = appendID(t.id[:0], t.keeper.Key, from)
	fromEnd := len(t.id)
	t.id = appendID(t.id, t.keeper.Key, to)
	if to == "" {
		t.id = successor(t.id)
	}
	bounds := string(t.id)
	t.scan(bounds[:fromEnd], bounds[fromEnd:], func(id string, value V) bool { return yield(unescape(id[keyEnd:]), value) })
}

// Keys yields each of the task's keys that has an entry.
func (t *Table[V]) Keys(yield func(tuple.Key) bool) {
	from, to := t.ownedIDs()
	for more := true; more; {
		var key tuple.Key
		more = false
		t.scan(from, to, func(id string, _ V) bool {
			key, _ = parseID(id)
			more = true
			return false
		})
		more = more && yield(key)
		from = string(successor(appendID(nil, key, "")))
	}
}

func (t *Table[V]) ownedIDs() (from, to string) {
	first, end := t.keeper.owned(t.prefix)
	return string(first[len(t.prefix):]), string(end[len(t.prefix):])
}

// successor returns the smallest id that is above all ids that begin with b. Such an id exists,
// because the key group at the start of an id is never all ones.
func successor(b []byte) []byte {
	for b[len(b)-1] == 0xff {
		b = b[:len(b)-1]
	}
	b[len(b)-1]++
	return b
}

// scan merges the cached and the stored entries with ids in [from, to).
func (t *Table[V]) scan(from, to string, yield func(id string, value V) bool) {
	if t.order == nil {
		t.order = newOrder(t.slots)
	}
	s := scanner[V]{Table: t, position: from, yield: yield}
	if from < to && (!t.spilled || s.stored(from, to)) {
		s.cachedBefore(to)
	}
}

// A scanner looks up its position in the cache again whenever yield has added a cell.
type scanner[V any] struct {
	*Table[V]
	position string
	visited  bool // visited says that the scan continues after position, and not at it.
	yield    func(id string, value V) bool
}

func (s *scanner[V]) visit(id string, e *cell[V]) bool {
	s.position, s.visited = id, true
	return !s.live(e) || s.yield(id, s.lend(e))
}

func (s *scanner[V]) cachedBefore(end string) bool {
	for more := true; more; {
		var room [16]*cell[V]
		cells, added := s.order.between(room[:0], s.position, s.visited, end), s.order.added
		more = len(cells) == len(room)
		for _, e := range cells {
			if e.flags&cached != 0 && !s.visit(e.id, e) {
				return false
			}
			if s.order.added != added {
				more = true
				break
			}
		}
	}
	return true
}

// stored visits everything up to the last stored entry in the range.
func (s *scanner[V]) stored(from, to string) bool {
	var entry *cell[V]  // entry gathers the operands of one id.
	var cached *cell[V] // cached is the cache's cell for that id, or nil.
	more := true
	finish := func() bool {
		more = s.cachedBefore(entry.id)
		if !more {
			return false
		}
		e := s.find(tuple.Hash(entry.id), entry.id)
		if e == nil || e.flags&partial != 0 {
			s.addOperand(entry, e)
			e = entry
		}
		more = s.visit(entry.id, e)
		entry = nil
		return more
	}
	s.keeper.check(s.name, s.keeper.Store.Scan(slices.Concat(s.prefix, []byte(from)), slices.Concat(s.prefix, []byte(to)), func(key, value []byte) bool {
		id := key[len(s.prefix):]
		if s.Merge != nil {
			id = id[:len(id)-operandBytes]
		}
		if entry != nil && entry.id != string(id) && !finish() {
			return false
		}
		if entry == nil {
			entry = s.newCell(0, string(id))
			cached = s.find(tuple.Hash(entry.id), entry.id)
		}
		if !cached.replaces(key) {
			s.absorb(entry, key, value)
		}
		return s.Merge != nil || finish()
	}))
	return more && (entry == nil || finish())
}
