package tuple

import (
	"slices"
	"time"
	"unsafe"
)

// Most tuples are a few strings and numbers, and moving them is most of what a
// tuple costs. So a binding of only those can be tied to one variable, with every
// address computed beforehand. Each load that depends on another load has a measurable cost.

// A Source is a variable that rows are copied from, field by field in the
// stream's order and with no branch.
type Source []source

type source struct {
	ptr    *unsafe.Pointer // ptr points to a string's data pointer, or to a number's tag.
	num    *uint64
	kind   uint64 // kind is ORed into the bits above a string's length.
	weighs uint64 // weighs is a mask that is all ones for a string, whose length adds to the weight.
}

// Source ties b, which must have all the stream's fields, to a variable. It returns
// nil unless the fields are all strings and numbers.
func (b Binding) Source(variable unsafe.Pointer) Source {
	s := make(Source, len(b))
	for i := range b {
		switch c, p := &b[i], unsafe.Add(variable, b[i].offset); {
		case c.tag != nil:
			s[c.position] = source{ptr: &c.tag, num: (*uint64)(p)}
		case c.direct == KindString && wordLengths:
			s[c.position] = source{(*unsafe.Pointer)(p), (*uint64)(unsafe.Add(p, 8)), uint64(KindString) << kindShift, ^uint64(0)}
		default:
			return nil
		}
	}
	return s
}

const wordLengths = unsafe.Sizeof("") == 16

// AddFrom appends a tuple, and returns its values. The caller appends its anchors.
func (b *Batch) AddFrom(header Row, from Source) []Value {
	rows, at, weight := len(b.Rows), len(b.Values), uint64(b.Weight+RowWeight)
	if rows == cap(b.Rows) || at+len(from) > cap(b.Values) {
		return b.growAndAdd(header, from)
	}
	b.Rows, b.Values = b.Rows[:rows+1], b.Values[:at+len(from)]
	row := b.Values[at:][:len(from)]
	b.Rows[rows] = header
	for i := range from {
		s := &from[i]
		n := *s.num
		row[i].ptr, row[i].num, weight = *s.ptr, n|s.kind, weight+n&s.weighs
	}
	b.Weight = int(weight)
	return row
}

//go:noinline
func (b *Batch) growAndAdd(header Row, from Source) []Value {
	b.Rows, b.Values = slices.Grow(b.Rows, 1), slices.Grow(b.Values, len(from))
	return b.AddFrom(header, from)
}

// A Target is a variable that rows are copied to.
type Target []target

type target struct {
	position int
	tag      unsafe.Pointer // tag is nil unless the field is a number.
	field    unsafe.Pointer
	isTime   bool
}

// Target ties b to a variable. It returns nil unless b has fields, and they are
// all strings, numbers and times.
func (b Binding) Target(variable unsafe.Pointer) (t Target) {
	for _, c := range b {
		if c.tag == nil && c.direct != KindString && c.direct != KindTime {
			return nil
		}
		t = append(t, target{c.position, c.tag, unsafe.Add(variable, c.offset), c.direct == KindTime})
	}
	return t
}

// Fill copies row to the variable. It returns false if a value is not of exactly its field's
// kind. [Binding.Read] must then convert the row.
func (t Target) Fill(row []Value) bool {
	for _, f := range t {
		switch v := row[f.position]; {
		case f.tag != nil && v.ptr == f.tag:
			*(*uint64)(f.field) = v.num
		case f.tag == nil && !f.isTime && v.kind() == KindString:
			*(*text)(f.field) = text{v.ptr, int(v.num & lengthMask)}
		case f.isTime && v.tagOffset() == uintptr(KindTime):
			*(*time.Time)(f.field) = time.Unix(0, int64(v.num)).UTC()
		default:
			return false
		}
	}
	return true
}

// text is a string's memory layout. Building a string through it avoids the checks of unsafe.String.
type text struct {
	data   unsafe.Pointer
	length int
}
