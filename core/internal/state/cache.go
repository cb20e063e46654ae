package state

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unsafe"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// A cell is one cached entry. It overrides whatever the store has for its id,
// unless it is partial.
//
// With a one-word value and a short id, a cell fills exactly one CPU cache line.
type cell[V any] struct {
	id      string
	hash    uint32
	size    int32
	expires int64 // expires is in Unix milliseconds, or 0 if the entry never expires.
	*operands
	writes uint16
	flags  flags
	short  [13]byte // short holds the bytes of id if they fit.
	value  V
}

// operands is the part of a cell for a state with a merge function. Such an entry is stored as numbered operands.
type operands struct {
	operand  uint64   // operand is the number of the operand that this cell writes.
	absorbed []uint64 // absorbed lists the stored operands that are already merged into value.
	longer   [32]byte // longer holds the cell's id if it fits, as most ids with a subkey do.
}

func (c *cache[V]) newCell(hash uint32, id string) *cell[V] {
	if c.Merge == nil {
		return &cell[V]{id: id, hash: hash}
	}
	// One object is cheaper than three, both for the garbage collector and for an eviction.
	both := &struct {
		cell     cell[V]
		operands operands
	}{cell: cell[V]{id: id, hash: hash}}
	both.cell.operands = &both.operands
	return &both.cell
}

type flags uint8

const (
	present  flags = 1 << iota // The cell has a value. Otherwise the entry is deleted, or known to be absent.
	unlogged                   // The cell has changed since it was last written to the journal.
	unstored                   // The cell differs from the store.
	recent                     // The cell was used since the eviction's clock hand last passed it.
	partial                    // The cell is only one operand, and the store may have earlier operands.
	known                      // The journal or the store may have the entry.
	cached                     // The cell is in the cache. A list may still point to a cell that has left.
	uncopied                   // The cell was written since CopyWritten last ran.

	written = present | unlogged | unstored | recent
)

// Options are the choices that a state is opened with.
type Options[V any] struct {
	TTL   time.Duration
	Merge func(sum, delta V) V
}

// A cache is the common part of a Map and a Table.
type cache[V any] struct {
	index[V]
	Options[V]
	keeper  *Keeper
	name    string
	prefix  []byte
	codec   *tuple.Codec
	table   bool // table says that an id is the whole stored key after the prefix, not a key's text.
	fixed   bool // fixed says that all values have the same size.
	mutable bool // mutable says that a value can be changed in place.

	// spilled says that the store may hold entries that the cache lacks. While it is false, a cache miss
	// means that the entry does not exist.
	spilled    bool
	used       int
	hand       int
	emptyFolds int        // See maxEmptyFolds.
	changed    []*cell[V] // changed lists the cells that the next snapshot must journal.
	journaled  int        // journaled counts the cells of changed that the current snapshot has done.
	dropped    int        // dropped counts the cells that have left the cache since changed was last pruned.
	uncopied   []*cell[V] // uncopied lists the cells that have the uncopied flag.
	loans      []loan[V]
	backups    []*tuple.Backup[V] // backups serve the first loans of a call. They are nil if V can have none.
	operand    V
	decoded    V          // decoded keeps the value that absorb decodes from moving to the heap.
	spare      []byte     // spare is the buffer of mergeOwned.
	deleted    []*cell[V] // deleted lists the cells whose entries must be removed from the store.
	order      *order[V]  // order sorts the cells by id. The first scan builds it.
	key, buf   []byte
}

func (c *cache[V]) open(k *Keeper, name string, options Options[V]) (err error) {
	t := reflect.TypeFor[V]()
	*c = cache[V]{Options: options, keeper: k, name: name, prefix: k.prefix(name), table: c.table, fixed: tuple.Fixed(t), mutable: tuple.Mutable(t)}
	c.allocate(16)
	if options.TTL < 0 || options.TTL > 0 && options.Merge != nil {
		return errors.New("a TTL must be positive, and cannot go with a merge function")
	}
	if c.spilled, err = k.register(c, c.layout(), t); err == nil {
		c.codec = tuple.CodecOf(t)
	}
	return err
}

func (c *cache[V]) layout() Layout {
	switch {
	case !c.table:
		return Plain
	case c.Merge != nil:
		return Merged
	}
	return Sorted
}

func (c *cache[V]) stateName() string { return c.name }
func (c *cache[V]) bytes() int        { return c.used }

// live reports whether e, which may be nil, has a value now.
func (c *cache[V]) live(e *cell[V]) bool {
	return e != nil && e.flags&present != 0 && !c.keeper.expired(e.expires)
}

// read returns the whole entry, or nil. During a query it does not change the cache.
func (c *cache[V]) read(hash uint32, id string) *cell[V] {
	e := c.find(hash, id)
	if e != nil && e.flags&partial == 0 {
		e.flags |= recent
		return e
	}
	if !c.spilled {
		return nil
	}
	loaded := c.load(hash, id, e)
	switch {
	case c.keeper.ReadOnly:
		return loaded
	case e == nil:
		c.insert(loaded)
		return loaded
	}
	c.complete(e, loaded)
	return e
}

// complete gives a partial cell the whole value, which load has merged from all operands.
func (c *cache[V]) complete(e, loaded *cell[V]) {
	e.value, e.absorbed = loaded.value, loaded.absorbed
	e.flags &^= partial
	e.writes = 0
	c.touch(e)
}

// cellForWrite returns the cell to write, without reading the store.
func (c *cache[V]) cellForWrite(hash uint32, id string) *cell[V] {
	e := c.find(hash, id)
	if e == nil {
		e = c.newCell(hash, id)
		if c.spilled {
			e.flags = known
			if c.Merge != nil {
				e.flags |= partial
			}
		}
		c.insert(e)
	}
	return e
}

// ownID copies the id, because it may point into a reused buffer or into a large string.
func (e *cell[V]) ownID() {
	switch {
	case len(e.id) <= len(e.short):
		e.id = unsafe.String(&e.short[0], copy(e.short[:], e.id))
	case e.operands != nil && len(e.id) <= len(e.longer):
		e.id = unsafe.String(&e.longer[0], copy(e.longer[:], e.id))
	default:
		e.id = strings.Clone(e.id)
	}
}

func (c *cache[V]) insert(e *cell[V]) {
	e.ownID()
	e.flags |= recent | cached
	if c.Merge != nil && e.operand == 0 {
		c.keeper.operands++
		e.operand = c.keeper.operands
	}
	c.add(e)
	if c.order != nil {
		c.order.add(e)
	}
	c.measure(e)
}

func (c *cache[V]) drop(e *cell[V]) {
	c.remove(e)
	if c.order != nil {
		c.order.remove(e)
	}
	c.used -= int(e.size)
	c.keeper.used -= int(e.size)
	e.value, e.flags = *new(V), 0 // short is not cleared, because a caller may still use the id.
}

// set stores a value in a cell.
func (c *cache[V]) set(e *cell[V], value V) {
	c.keeper.Written = true
	e.value, e.expires = value, 0 // An earlier version may have had a TTL.
	if c.TTL > 0 {
		e.expires = c.keeper.Now.Add(c.TTL).UnixMilli()
	}
	if e.flags&written != written || !c.fixed {
		c.touch(e)
	}
}

func (c *cache[V]) touch(e *cell[V]) {
	if e.flags&unlogged == 0 && c.keeper.Journal != nil {
		c.changed = append(c.changed, e)
	}
	e.flags |= written
	if !c.fixed {
		c.noteWrite(e)
	}
}

// erase deletes an entry. The deletion is journaled at once, so the cell needs to stay only
// while it hides an entry in the store.
func (c *cache[V]) erase(hash uint32, id string) {
	if c.Merge != nil {
		c.read(hash, id) // The read finds the operands to delete.
	}
	e := c.find(hash, id)
	if e == nil && !c.spilled {
		return
	}
	c.keeper.Written = true
	if e == nil {
		e = c.cellForWrite(hash, id)
	}
	e.value, e.expires = *new(V), 0
	e.flags = e.flags&^present | unstored
	if e.flags&known != 0 {
		c.journal(e)
	}
	if e.flags&known != 0 && !c.spilled {
		// The cache may read the store later, and the last checkpoint's value must not come back then.
		c.records(e, c.keeper.queue)
		c.keeper.sweepDue = c.keeper.sweepDue || len(c.keeper.arena) > writeBytes
	}
	if e.flags&known == 0 || !c.spilled {
		c.drop(e)
		c.dropped++
		c.pruneChanged()
		return
	}
	c.resize(e, 0)
	c.deleted = append(c.deleted, e)
	if len(c.deleted) >= sweepAt {
		c.keeper.sweepDue = true
	}
}

func (c *cache[V]) fail(format string, args ...any) {
	c.keeper.check(c.name, fmt.Errorf(format, args...))
}
