package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/storage/kv"
)

const (
	operandBytes = 8
	// One in foldEvery evictions of a partial cell folds the entry's operands into one. This
	// bounds the number of operands even if the entry is never read.
	foldEvery = 32
	// After maxEmptyFolds folds in a row have found no stored operand, folds happen an eighth as often.
	// If each entry is written only once, as in a log, no fold ever finds one.
	maxEmptyFolds = 64
	// scatter is the multiplier that hashes operand numbers, to choose the evictions that fold. Without it,
	// keys that are written in a fixed order might never fold.
	scatter = 0x9e3779b97f4a7c15
	// A merged value over largeOperand bytes leaves the cache at a checkpoint. Later merges
	// start a new operand, so the next checkpoint need not write it all again.
	largeOperand = 16 << 10
	// Deleted cells slow scans down, so they are removed in batches of sweepAt.
	sweepAt = 256
	// An eviction writes to the store after every writeBytes, to bound the memory that it takes.
	writeBytes = 1 << 20
)

func (c *cache[V]) appendKey(b []byte, hash uint32, id string) []byte {
	b = append(b, c.prefix...)
	if !c.table {
		b = appendGroup(b, tuple.Group(hash))
	}
	return append(b, id...)
}

// encode returns e's expiry and value as stored, valid until the next call.
func (c *cache[V]) encode(e *cell[V]) []byte {
	c.buf = encode(c.keeper, c.name, c.codec, c.buf[:0], &e.value, e.expires)
	return c.buf
}

// encode appends a value and its expiry as stored.
func encode[V any](k *Keeper, state string, codec *tuple.Codec, b []byte, value *V, expires int64) []byte {
	b, err := codec.Append(binary.AppendVarint(b, expires), unsafe.Pointer(value))
	if err == nil && len(b) > MaxValueBytes {
		err = fmt.Errorf("an entry takes %d bytes: the limit is %d", len(b), MaxValueBytes)
	}
	k.check(state, err)
	return b
}

// decode is the reverse of encode. The value's strings may refer to stored, so that must never change.
func decode[V any](k *Keeper, state string, codec *tuple.Codec, stored []byte, value *V) (expires int64, ok bool) {
	*value = *new(V)
	expires, n := binary.Varint(stored)
	if n > 0 && codec.Read(stored[n:], unsafe.Pointer(value)) {
		return expires, true
	}
	v, expires, err := DecodeValue(stored)
	return expires, k.check(state, errors.Join(err, v.Decode(value)))
}

// absorb decodes a stored record into e, and merges it with any earlier operands.
func (c *cache[V]) absorb(e *cell[V], key, stored []byte) {
	if c.codec.Shares() {
		stored = slices.Clone(stored)
	}
	expires, ok := decode(c.keeper, c.name, c.codec, stored, &c.decoded)
	if ok && c.mutable && c.codec.Shares() && len(stored) > backupBytes {
		// One short string would keep the whole record alive, beside the copies of its other parts.
		_, err := tuple.Own(&c.decoded)
		ok = c.keeper.check(c.name, err)
	}
	value := c.decoded
	c.decoded = *new(V)
	if !ok {
		return
	}
	if c.Merge != nil {
		if e.operand != 0 {
			e.absorbed = append(e.absorbed, e.operand)
			value = c.Merge(e.value, value)
		}
		e.operand = binary.BigEndian.Uint64(key[len(key)-operandBytes:])
	}
	e.value, e.expires = value, expires
	e.flags |= present | known
}

// load reads an entry from the store into a new cell. If newer is not nil, load also merges its operand.
func (c *cache[V]) load(hash uint32, id string, newer *cell[V]) *cell[V] {
	e := c.newCell(hash, id)
	key := c.appendKey(nil, hash, id)
	if c.Merge == nil {
		stored, found, err := c.keeper.Store.Get(key)
		if c.keeper.check(c.name, err) && found {
			c.absorb(e, key, stored)
		}
		return e
	}
	c.keeper.check(c.name, c.keeper.Store.Scan(key, append(slices.Clone(key), 0xff), func(key, stored []byte) bool {
		if !newer.replaces(key) {
			c.absorb(e, key, stored)
		}
		return true
	}))
	c.addOperand(e, newer)
	return e
}

// replaces reports whether a cell, which may be nil, overrides a record that is stored under its id.
// A partial cell overrides only its own operand, which the store shows once a checkpoint has it.
func (e *cell[V]) replaces(key []byte) bool {
	return e != nil && (e.flags&partial == 0 || e.operand == binary.BigEndian.Uint64(key[len(key)-operandBytes:]))
}

func (c *cache[V]) addOperand(e, newer *cell[V]) {
	if newer == nil {
		return
	}
	if e.operand != 0 {
		e.absorbed = append(e.absorbed, e.operand)
	}
	e.value, e.operand = c.Merge(e.value, newer.value), newer.operand
	e.flags |= present
}

// records yields what must be written for the store or a checkpoint to hold e.
func (c *cache[V]) records(e *cell[V], yield func(kv.Record)) {
	c.key = c.appendKey(c.key[:0], e.hash, e.id)
	if c.Merge != nil {
		for _, operand := range e.absorbed {
			yield(kv.Record{Key: binary.BigEndian.AppendUint64(c.key, operand), Deleted: true})
		}
		c.key = binary.BigEndian.AppendUint64(c.key, e.operand)
	}
	if e.flags&present == 0 {
		yield(kv.Record{Key: c.key, Deleted: true})
		return
	}
	yield(kv.Record{Key: c.key, Value: c.encode(e), Expires: ExpirySeconds(e.expires)})
}

func (c *cache[V]) appendToJournal(r kv.Record) { c.keeper.check(c.name, c.keeper.Journal.Append(r)) }

func (c *cache[V]) journal(e *cell[V]) {
	if c.keeper.Journal != nil {
		c.records(e, c.appendToJournal)
		e.flags = e.flags&^unlogged | known
	}
}

// journalChanges journals about stepBytes of the changes, and reports whether any are left.
//
// Deleted cells are written back first. A later write would put their keys on the disk again after a scrub.
func (c *cache[V]) journalChanges() (more bool) {
	c.writeBackDeleted()
	for bytes := 0; bytes < stepBytes && c.journaled < len(c.changed); c.journaled++ {
		e := c.changed[c.journaled]
		bytes += int(e.size)
		switch {
		case e.flags&unlogged == 0:
		case c.Merge != nil && e.size > largeOperand:
			c.writeBack(e)
		default:
			c.journal(e)
		}
	}
	c.flush()
	if c.journaled < len(c.changed) {
		return true
	}
	clear(c.changed)
	c.changed, c.journaled = c.changed[:0], 0
	return false
}

func (c *cache[V]) foldSometimes(e *cell[V]) {
	chance := uint64(math.MaxUint64 / foldEvery)
	if c.emptyFolds >= maxEmptyFolds {
		chance /= 8
	}
	if e.operand*scatter >= chance {
		return
	}
	c.complete(e, c.load(e.hash, e.id, e))
	c.emptyFolds++
	if len(e.absorbed) > 0 {
		c.emptyFolds = 0
	}
}

// writeBack queues e's changes for the store, and takes e out of the cache. The caller then calls flush.
func (c *cache[V]) writeBack(e *cell[V]) {
	if e.flags&partial != 0 {
		c.foldSometimes(e)
	}
	if e.flags&unstored != 0 {
		c.spilled = true
		log := e.flags&unlogged != 0 && c.keeper.Journal != nil
		c.records(e, func(r kv.Record) {
			if log {
				c.appendToJournal(r)
			}
			c.keeper.queue(r)
		})
	}
	c.drop(e)
	if len(c.keeper.arena) > writeBytes {
		c.flush()
	}
}

func (c *cache[V]) flush() { c.keeper.check(c.name, c.keeper.write()) }

// evict frees about the given number of bytes, by the clock algorithm: it skips cells that were used since
// the hand last passed them. The hand moves through the index in large strides. If it emptied one region,
// the other regions would get crowded, and probes there would grow long.
func (c *cache[V]) evict(bytes int) {
	stride := len(c.slots)*5/8 | 1
	for goal := max(c.used-bytes, 0); c.used > goal; {
		c.hand = (c.hand + stride) & (len(c.slots) - 1)
		switch e := c.slots[c.hand]; {
		case e == nil:
		case e.flags&recent != 0:
			e.flags &^= recent
		default:
			c.writeBack(e)
			c.dropped++
		}
	}
	c.flush()
	c.pruneChanged()
}

// pruneChanged frees the cells that have left the cache. Otherwise they would pile up until the next checkpoint.
func (c *cache[V]) pruneChanged() {
	if c.dropped > len(c.changed)/4 { // This keeps the cost of the pass constant for each cell.
		c.changed = slices.DeleteFunc(c.changed, func(e *cell[V]) bool { return e.flags&cached == 0 })
		c.dropped = 0
	}
}

func (c *cache[V]) sweep() {
	if len(c.deleted) >= sweepAt {
		c.writeBackDeleted()
	}
	c.flush()
}

// writeBackDeleted takes the deleted cells out of the cache. The caller then calls flush.
func (c *cache[V]) writeBackDeleted() {
	for _, e := range c.deleted {
		if e.flags&(present|cached) == cached {
			c.writeBack(e)
		}
	}
	c.deleted = nil
}
