package state

import (
	"slices"
	"strings"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// loadBytes is the most that is loaded into a row. A larger key is read in the store at each scan.
const loadBytes = 16 << 10

// A visitor takes a subkey and a stored value, which never change. It may change the table, and the key in scope.
type visitor func(subkey string, stored []byte) bool

// rowToScan returns a key's row, or nil. It first tries to make the row whole, except during a query.
// A full cache loads nothing either, since one hook may scan every key and nothing is evicted until it returns.
func (p *packed) rowToScan(key tuple.Key) *cell[row] {
	r := p.rows.find(key.Hash, key.Text)
	if p.whole(r) || p.keeper.ReadOnly || p.keeper.Full() || r != nil && r.value.large {
		return r
	}
	return p.load(key)
}

// scanRow visits the entries of a row in [from, to), and reports whether visit wants more.
func (p *packed) scanRow(r *cell[row], from, to string, visit visitor) bool {
	at, _ := r.value.seek(&p.log, from)
	for r.value.has(at) {
		entry, changes := p.log.record(*r.value.ref(at)), p.changes
		subkey := entry.subkey()
		if to != "" && subkey >= to {
			break
		}
		if !visit(subkey, entry.stored()) {
			return false
		}
		found := true
		if p.changes != changes {
			r = p.rows.find(r.hash, r.id)
			if r == nil {
				break
			}
			at, found = r.value.seek(&p.log, subkey)
		}
		if found {
			at = r.value.after(at)
		}
	}
	return true
}

// A storeScan is a scan that reads a key in the store.
type storeScan struct {
	key     tuple.Key
	next    string          // next is the smallest subkey that has not been visited.
	deleted map[string]bool // deleted has the subkeys from next on that were deleted during the scan.
}

func (s *storeScan) noteDeletion(key tuple.Key, subkey string) {
	if key != s.key || subkey < s.next {
		return
	}
	if s.deleted == nil {
		s.deleted = map[string]bool{}
	}
	s.deleted[strings.Clone(subkey)] = true
}

// scanBoth merges a key's stored entries with those of its row.
func (p *packed) scanBoth(key tuple.Key, from, to string, visit visitor) {
	s := &storeScan{key: key, next: from}
	p.scans = append(p.scans, s)
	defer func() { p.scans = p.scans[:len(p.scans)-1] }()
	visitAndStep := func(subkey string, stored []byte) bool {
		s.next = subkey + "\x00"
		return visit(subkey, stored)
	}
	rowBefore := func(end string) bool {
		r := p.rows.find(key.Hash, key.Text)
		return r == nil || p.scanRow(r, s.next, end, visitAndStep)
	}
	more := true
	p.scanStore(key, from, to, func(subkey string, stored []byte) bool {
		more = rowBefore(subkey + "\x00")
		if more && subkey >= s.next && !s.deleted[subkey] {
			more = visitAndStep(subkey, slices.Clone(stored))
		}
		return more
	})
	if more {
		rowBefore(to)
	}
}

// scanStore visits a key's stored entries in [from, to). A stored value is valid until visit returns.
func (p *packed) scanStore(key tuple.Key, from, to string, visit func(subkey string, stored []byte) bool) {
	if to != "" && from >= to || !p.keeper.check(p.name, p.keeper.write()) {
		return
	}
	start, end := appendID(slices.Clip(p.prefix), key, from), appendID(slices.Clip(p.prefix), key, to)
	if to == "" {
		end = successor(end)
	}
	p.keeper.check(p.name, p.keeper.Store.Scan(start, end, func(stored, value []byte) bool {
		_, subkey := parseID(string(stored[len(p.prefix):]))
		return visit(subkey, value)
	}))
}

// load adds a key's stored entries to its row, so that later scans need not read the store.
func (p *packed) load(key tuple.Key) *cell[row] {
	r, bytes := p.rowFor(key), 0
	if r.value.empty() {
		// This record belongs to no entry. It lets an eviction find the row, which may stay empty.
		p.append(key, "", nil)
	}
	p.scanStore(key, "", "", func(subkey string, stored []byte) bool {
		bytes += len(subkey) + len(stored)
		if at, found := r.value.seek(&p.log, subkey); found {
			*r.value.ref(at) |= refKnown
		} else if bytes <= loadBytes {
			p.put(r, subkey, stored, refKnown)
		}
		return bytes <= loadBytes
	})
	r.value.whole, r.value.large = bytes <= loadBytes, bytes > loadBytes
	return r
}

// Keys yields each of the task's keys that has an entry, in no order. Keys that yield adds may not be visited.
func (p *packed) Keys(yield func(tuple.Key) bool) {
	cached := make(map[tuple.Key]bool, p.rows.count)
	var keys []tuple.Key
	for _, r := range p.rows.slots {
		if r != nil {
			cached[keyOfRow(r)] = true
			keys = append(keys, keyOfRow(r))
		}
	}
	from, to := p.keeper.owned(p.prefix)
	for found := p.spilled; found && p.keeper.check(p.name, p.keeper.write()); {
		var key tuple.Key
		found = false
		p.keeper.check(p.name, p.keeper.Store.Scan(from, to, func(stored, _ []byte) bool {
			key, _ = parseID(string(stored[len(p.prefix):]))
			found = true
			return false
		}))
		if found && !cached[key] && p.hasEntry(key) && !yield(key) {
			return
		}
		from = successor(appendID(slices.Clip(p.prefix), key, ""))
	}
	for _, key := range keys {
		if p.hasEntry(key) && !yield(key) {
			return
		}
	}
}

// hasEntry loads no row, since nothing is evicted while Keys runs.
func (p *packed) hasEntry(key tuple.Key) (found bool) {
	visit := func(_ string, stored []byte) bool {
		found = !p.keeper.expired(expiryOf(stored))
		return !found
	}
	if r := p.rows.find(key.Hash, key.Text); !p.whole(r) {
		p.scanBoth(key, "", "", visit)
	} else if r != nil {
		p.scanRow(r, "", "", visit)
	}
	return found
}
