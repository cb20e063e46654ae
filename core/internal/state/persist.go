package state

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/storage/kv"
)

const (
	operandBytes = 8
	// One eviction of a partial cell in so many folds the entry's operands, which
	// bounds them even if the entry is never read.
	foldEvery = 32
	// After so many folds in a row that find no operand, they come an eighth as often.
	// Where each entry is written once, as in a log, they are all in vain.
	maxVainFolds = 64
	// scatter spreads operand numbers, or keys written in step would never fold.
	scatter = 0x9e3779b97f4a7c15
	// A merged value of this size leaves the cache at a checkpoint. Later merges
	// start a new operand, so the next checkpoint need not write it all again.
	largeOperand = 16 << 10
	// Deleted cells slow scans down, so they leave in batches of this size.
	sweepAt = 256
	// Eviction writes at least this often, to bound the memory that it takes.
	writeBytes = 1 << 20
)

// owned returns the range of stored keys that belongs to this task.
func (c *cache[V]) owned() (from, to []byte) {
	first, end := tuple.Owned(c.keeper.Index, c.keeper.Tasks)
	return appendGroup(slices.Clone(c.prefix), first), appendGroup(slices.Clone(c.prefix), end)
}

func (c *cache[V]) appendKey(b []byte, hash uint32, id string) []byte {
	b = append(b, c.prefix...)
	if !c.table {
		b = appendGroup(b, tuple.Group(hash))
	}
	return append(b, id...)
}

// encode returns e's expiry and value as stored, valid until the next call.
func (c *cache[V]) encode(e *cell[V]) []byte {
	v, err := tuple.Of(&e.value)
	c.keeper.check(c.name, err)
	c.buf = AppendValue(c.buf[:0], v, e.expires)
	if len(c.buf) > MaxValueBytes {
		c.fail("an entry takes %d bytes: the limit is %d", len(c.buf), MaxValueBytes)
	}
	return c.buf
}

// absorb decodes a stored record into e, after any earlier operands.
func (c *cache[V]) absorb(e *cell[V], key, stored []byte) {
	v, expires, err := DecodeValue(stored)
	var value V
	if !c.keeper.check(c.name, errors.Join(err, v.Decode(&value))) {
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

// load reads an entry from the store into a new cell, and adds to it the
// operand of newer, which may be nil.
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
// Deleted cells leave first. Written later, their keys would be back on the disk after a scrub.
func (c *cache[V]) journalChanges() (more bool) {
	c.retireDeleted()
	for bytes := 0; bytes < stepBytes && c.journaled < len(c.changed); c.journaled++ {
		e := c.changed[c.journaled]
		bytes += int(e.size)
		switch {
		case e.flags&unlogged == 0:
		case c.Merge != nil && e.size > largeOperand:
			c.retire(e)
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
	if c.vainFolds >= maxVainFolds {
		chance /= 8
	}
	if e.operand*scatter >= chance {
		return
	}
	c.complete(e, c.load(e.hash, e.id, e))
	c.vainFolds++
	if len(e.absorbed) > 0 {
		c.vainFolds = 0
	}
}

// retire takes e out of the cache. The caller then calls flush.
func (c *cache[V]) retire(e *cell[V]) {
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

// evict frees about so many bytes, sparing cells that were used since the hand
// last passed them. The hand strides through the index: emptying one stretch of
// it would crowd the rest, and probes there would grow long.
func (c *cache[V]) evict(bytes int) {
	stride := len(c.slots)*5/8 | 1
	for goal := max(c.used-bytes, 0); c.used > goal; {
		c.hand = (c.hand + stride) & (len(c.slots) - 1)
		switch e := c.slots[c.hand]; {
		case e == nil:
		case e.flags&recent != 0:
			e.flags &^= recent
		default:
			c.retire(e)
			c.evicted++
		}
	}
	c.flush()
	if c.evicted > len(c.changed)/8 { // so that the pass costs a constant for each
		c.changed, c.evicted = slices.DeleteFunc(c.changed, func(e *cell[V]) bool { return e.flags&cached == 0 }), 0
	}
}

func (c *cache[V]) sweep() {
	if len(c.deleted) >= sweepAt {
		c.retireDeleted()
	}
	c.flush()
}

// retireDeleted takes the deleted cells out of the cache. The caller then calls flush.
func (c *cache[V]) retireDeleted() {
	for _, e := range c.deleted {
		if e.flags&(present|cached) == cached {
			c.retire(e)
		}
	}
	c.deleted = nil
}
