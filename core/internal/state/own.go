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
// The copies are made in passes between batches. Copying in Set would copy a whole map for each
// entry that is added to it. Only a merge operand is copied at once, so a merged value needs no copy.

// NeedsCopy reports whether CopyWritten has work to do.
func (k *Keeper) NeedsCopy() bool { return k.uncopied }

// CopyWritten copies and measures the values that were written since it last ran.
func (k *Keeper) CopyWritten() {
	k.uncopied = false
	for _, c := range k.caches {
		c.copyWritten()
	}
}

// largeValue is the size in bytes from which a value is measured only by CopyWritten.
const largeValue = 1 << 20

// noteWrite keeps the recorded size of a variable-size value roughly right until the next CopyWritten. It
// measures the value whenever the count of writes has doubled. That count wraps, so large values are skipped.
func (c *cache[V]) noteWrite(e *cell[V]) {
	e.writes++
	size, known := ownSize(&e.value)
	if known {
		c.resize(e, size)
	} else if e.writes&(e.writes-1) == 0 && e.size < largeValue {
		c.measure(e)
	}
	if e.flags&uncopied == 0 && (c.Merge == nil || !known) {
		e.flags |= uncopied
		c.uncopied = append(c.uncopied, e)
		c.keeper.uncopied = true
	}
}

func (c *cache[V]) copyWritten() {
	for _, e := range c.uncopied {
		e.flags &^= uncopied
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
	c.clearBackups()
	clear(c.uncopied)
	c.uncopied = c.uncopied[:0]
}

// ownOperand returns a copy of a value that goes into a table with a merge function.
func (c *cache[V]) ownOperand(value V) V {
	if c.fixed {
		return value
	}
	c.operand = value // A pointer to the argument would move the argument to the heap.
	_, err := tuple.Own(&c.operand)
	c.keeper.check(c.name, err)
	value, c.operand = c.operand, *new(V)
	return value
}

// maxSpare bounds the buffer of mergeOwned.
const maxSpare = 64 << 10

// mergeOwned merges a copy of the operand into sum. Merge functions usually append bytes, so bytes are
// copied into one reused buffer. The result is copied only if it points into that buffer.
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

// ownSize returns how many bytes a value refers to, if that is known without reflection.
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
