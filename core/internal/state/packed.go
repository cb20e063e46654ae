package state

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/storage/kv"
)

// A Packed table has the methods and the stored form of a [Table], and a different cache. It is for
// entries that are written once, where a Table's cell, its copy and its place in a tree cost far more than the entry.
//
// A write encodes the entry at the end of a log in memory, which holds no pointers. Each key has a row,
// which lists its records in the order of their subkeys. A checkpoint reads the records where they are.
// An eviction takes the log's oldest chunks.
//
// A row overrides the store. A deletion leaves nothing in the row, and goes to the journal and the store at once.
type Packed[V any] struct {
	packed
	codec *tuple.Codec
	value V // value keeps a value that is encoded or decoded from moving to the heap.
}

// packed is the part of a [Packed] that does not depend on the type of the values.
type packed struct {
	keeper *Keeper
	name   string
	prefix []byte

	log  log
	rows index[row]
	used int
	// spilled says that the store may hold entries that the rows lack.
	spilled bool
	// changes counts the changes of all rows, so that a scan knows when to find its place again.
	changes uint64
	// scans are those that are reading the store, which may still show them an entry that was deleted since.
	scans []*storeScan

	changed   []*cell[row] // changed lists the rows that the next snapshot must visit.
	writes    int          // writes counts the calls of Set since the last snapshot.
	journaled int          // journaled counts the rows of changed that the current snapshot has done.
	run       *sortedRun   // run gathers the current snapshot.

	key, buf []byte
}

// OpenPacked opens the named state of a task.
func OpenPacked[V any](k *Keeper, name string, options Options[V]) (_ *Packed[V], err error) {
	p := &Packed[V]{packed: packed{keeper: k, name: name, prefix: k.prefix(name)}}
	p.rows.allocate(16)
	if options.TTL != 0 || options.Merge != nil {
		return p, errors.New("a packed table cannot have a TTL or a merge function")
	}
	if p.spilled, err = k.register(&p.packed, Sorted, reflect.TypeFor[V]()); err == nil {
		p.codec = tuple.CodecOf(reflect.TypeFor[V]())
	}
	return p, err
}

// Get returns the value under a subkey.
func (p *Packed[V]) Get(subkey string) (value V, found bool) {
	if p.keeper.readable() && p.fits(subkey) {
		p.Scan(subkey, subkey+"\x00", func(_ string, v V) bool {
			value, found = v, true
			return false
		})
	}
	return value, found
}

// Set replaces the value under a subkey.
func (p *Packed[V]) Set(subkey string, value V) {
	k := p.keeper
	if !k.writable() || !p.fits(subkey) {
		return
	}
	p.value = value
	p.buf = encode(k, p.name, p.codec, p.buf[:0], &p.value, 0)
	p.value = *new(V)
	k.Written = true
	p.writes++
	r := p.rowFor(k.Key)
	p.put(r, subkey, p.buf, refUnlogged|refUnstored)
	if r.flags&unlogged == 0 && k.Journal != nil {
		r.flags |= unlogged
		p.changed = append(p.changed, r)
	}
	if cap(p.buf) > maxSpare {
		p.buf = nil
	}
}

// Scan yields the subkeys [from, to) of the key in scope, in order. An empty to has no bound.
func (p *Packed[V]) Scan(from, to string, yield func(string, V) bool) {
	if !p.keeper.readable() {
		return
	}
	// Each branch has its own function, since only the one that reads the store must be on the heap.
	switch r := p.rowToScan(p.keeper.Key); {
	case !p.whole(r):
		key := cloneKey(p.keeper.Key)
		p.scanBoth(key, strings.Clone(from), strings.Clone(to), func(subkey string, stored []byte) bool { return p.decodeFor(yield, subkey, stored) })
	case r != nil:
		p.scanRow(r, from, to, func(subkey string, stored []byte) bool { return p.decodeFor(yield, subkey, stored) })
	}
}

func (p *Packed[V]) decodeFor(yield func(string, V) bool, subkey string, stored []byte) bool {
	expires, ok := decode(p.keeper, p.name, p.codec, stored, &p.value)
	value := p.value
	p.value = *new(V)
	return ok && (p.keeper.expired(expires) || yield(subkey, value))
}

// Delete removes a subkey.
func (p *packed) Delete(subkey string) {
	k := p.keeper
	if !k.writable() || !p.fits(subkey) {
		return
	}
	r := p.rows.find(k.Key.Hash, k.Key.Text)
	stored := !p.whole(r)
	if r != nil {
		if at, found := r.value.seek(&p.log, subkey); found {
			k.Written = true
			stored = stored || *r.value.ref(at)&refKnown != 0
			p.remove(r, at)
			p.dropIfEmpty(r)
			k.sweepDue = k.sweepDue || p.log.mostlyGarbage()
		}
	}
	if !stored {
		return
	}
	k.Written = true
	p.key = appendStoredKey(p.key[:0], p.prefix, k.Key, subkey)
	deletion := kv.Record{Key: p.key, Deleted: true}
	if k.Journal != nil {
		k.check(p.name, k.Journal.Append(deletion))
	}
	k.queue(deletion)
	k.sweepDue = k.sweepDue || len(k.arena) > writeBytes
	for _, s := range p.scans {
		s.noteDeletion(k.Key, subkey)
	}
}

func (p *packed) fits(subkey string) bool {
	if len(subkey) > tuple.MaxKeyBytes {
		p.keeper.Misuse(errLongKey)
		return false
	}
	return true
}

// whole reports whether a row, which may be nil, has all of its key's entries.
func (p *packed) whole(r *cell[row]) bool { return !p.spilled || r != nil && r.value.whole }

// These are what a row and a ref cost, with the room that their lists keep free.
const rowBytes, refBytes = cellOverhead + 160, 16

func (p *packed) charge(bytes int) {
	p.used += bytes
	p.keeper.used += bytes
}

// rowFor returns a key's row, and adds one if there is none. The caller must then add a record of the key to
// the log, since an eviction finds rows only through their records.
func (p *packed) rowFor(key tuple.Key) *cell[row] {
	r := p.rows.find(key.Hash, key.Text)
	if r == nil {
		r = &cell[row]{id: key.Text, hash: key.Hash}
		r.ownID()
		p.rows.add(r)
		p.charge(rowBytes + len(r.id))
	}
	return r
}

func (p *packed) dropIfEmpty(r *cell[row]) {
	if r.value.empty() {
		p.rows.remove(r)
		p.charge(-rowBytes - len(r.id))
		p.changes++
		if len(p.changed) > 2*p.rows.count { // Otherwise dropped rows would pile up until the next checkpoint.
			p.changed = slices.DeleteFunc(p.changed, func(r *cell[row]) bool { return r.value.empty() })
		}
	}
}

// put adds an entry to a row, or replaces the one that has its subkey.
func (p *packed) put(r *cell[row], subkey string, stored []byte, flags ref) {
	at, found := r.value.seek(&p.log, subkey)
	added := p.append(keyOfRow(r), subkey, stored) | flags
	p.changes++
	if !found {
		r.value.insert(at, added)
		p.charge(refBytes)
		return
	}
	old := r.value.ref(at)
	p.log.discard(*old)
	*old = added | *old&refKnown
	p.keeper.sweepDue = p.keeper.sweepDue || p.log.mostlyGarbage()
}

func (p *packed) append(key tuple.Key, subkey string, stored []byte) ref {
	before := p.log.bytes
	added := p.log.append(key, subkey, stored, p.keeper.Budget)
	p.charge(p.log.bytes - before)
	return added
}

func (p *packed) remove(r *cell[row], at place) {
	p.log.discard(*r.value.ref(at))
	r.value.remove(at)
	p.charge(-refBytes)
	p.changes++
}

func keyOfRow(r *cell[row]) tuple.Key { return tuple.Key{Text: r.id, Hash: r.hash} }

func appendStoredKey(b, prefix []byte, key tuple.Key, subkey string) []byte {
	return append(appendID(append(b, prefix...), key, subkey), subkeyEnd...)
}

func cloneKey(key tuple.Key) tuple.Key {
	return tuple.Key{Text: strings.Clone(key.Text), Hash: key.Hash}
}

func (p *packed) stateName() string { return p.name }
func (p *packed) bytes() int        { return p.used }

// A packed table lends no value, and keeps none of the caller's.
func (*packed) copyWritten()       {}
func (*packed) forgetLoans()       {}
func (*packed) undoLoans()         {}
func (*packed) loansChanged() bool { return false }
