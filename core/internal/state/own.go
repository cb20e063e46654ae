package state

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// A string from a tuple is often a small part of a large read buffer, all of which it
// keeps alive. So the cache replaces each written value with a copy, and measures that.
//
// It does so in passes between batches rather than in Set, which would copy a whole map
// for each entry that is added to it. Only what is merged is copied at once: a sum then
// never needs to be.

// Unsettled reports whether Settle has work to do.
func (k *Keeper) Unsettled() bool { return k.unsettled }

// Settle copies and measures the values that were written since it last ran.
func (k *Keeper) Settle() {
	k.unsettled = false
	for _, c := range k.caches {
		c.settle()
	}
}

// largeValue is the size in bytes from which only a pass measures a value.
const largeValue = 1 << 20

// noteWrite keeps the size of a value that is not fixed close until the next pass. It
// measures whenever the count of writes has doubled. That count wraps, so a large value is left out.
func (c *cache[V]) noteWrite(e *cell[V]) {
	e.writes++
	size, known := ownSize(&e.value)
	if known {
		c.resize(e, size)
	} else if e.writes&(e.writes-1) == 0 && e.size < largeValue {
		c.measure(e)
	}
	if e.flags&unsettled == 0 && (c.Merge == nil || !known) {
		e.flags |= unsettled
		c.unsettled, c.keeper.unsettled = append(c.unsettled, e), true
	}
}

func (c *cache[V]) settle() {
	for _, e := range c.unsettled {
		e.flags &^= unsettled
		switch {
		case e.flags&present == 0:
		case c.Merge != nil:
			c.measure(e)
		default:
			size, err := tuple.Own(&e.value)
			c.keeper.check(c.name, err)
			if own, known := ownSize(&e.value); known {
				size = own
			}
			c.resize(e, size)
		}
		c.keeper.Beat()
	}
	clear(c.unsettled)
	c.unsettled = c.unsettled[:0]
}

// ownOperand returns a copy of a value that goes into a table with a merge function.
func (c *cache[V]) ownOperand(value V) V {
	if c.fixed {
		return value
	}
	c.operand = value // a pointer to the argument would move it to the heap
	_, err := tuple.Own(&c.operand)
	c.keeper.check(c.name, err)
	value, c.operand = c.operand, *new(V)
	return value
}

// maxSpare bounds the buffer of mergeOwned.
const maxSpare = 64 << 10

// mergeOwned merges a copy of the operand into sum. Bytes are mostly appended, so
// their copy is made in one buffer, and the result is copied only if it lies there.
func (c *cache[V]) mergeOwned(sum, operand V) V {
	c.operand = operand
	bytes, isBytes := any(&c.operand).(*[]byte)
	if !isBytes || len(*bytes) == 0 || len(*bytes) > maxSpare {
		c.operand = *new(V)
		return c.Merge(sum, c.ownOperand(operand))
	}
	c.spare = append(c.spare[:0], *bytes...)
	*bytes = slices.Clip(c.spare)
	c.operand = c.Merge(sum, c.operand)
	if address(*bytes)-address(c.spare) <= uintptr(len(c.spare)) {
		*bytes = append([]byte{}, *bytes...)
	}
	sum, c.operand = c.operand, *new(V)
	return sum
}

func address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// ownSize returns the bytes that a value refers to, if that is known without a walk.
func ownSize(value any) (int, bool) {
	switch v := value.(type) {
	case *[]byte:
		return cap(*v), true
	case *string:
		return len(*v), true
	case interface{ Size() int }:
		return v.Size(), true
	}
	return 0, false
}

func (c *cache[V]) measure(e *cell[V]) {
	size, known := 0, c.fixed || e.flags&present == 0
	if !known {
		size, known = ownSize(&e.value)
	}
	if !known {
		var err error
		size, err = tuple.Measure(&e.value)
		c.keeper.check(c.name, err)
	}
	c.resize(e, size)
}

// cellOverhead is what a cell costs in the index and the lists.
const cellOverhead = 72

// resize records how much memory e's value refers to.
func (c *cache[V]) resize(e *cell[V], bytes int) {
	if e.operands != nil {
		bytes += int(reflect.TypeFor[operands]().Size()) + operandBytes*cap(e.absorbed)
	}
	size := min(cellOverhead+int(reflect.TypeFor[cell[V]]().Size())+len(e.id)+bytes, 1<<30)
	c.used += size - int(e.size)
	c.keeper.used += size - int(e.size)
	e.size = int32(size)
}
