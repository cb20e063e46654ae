package tuple

import (
	"slices"
	"time"
	"unsafe"
)

// Most tuples are a few strings and numbers, and moving them is most of what a tuple costs. So their fields
// move one word at a time, straight between a row and the variable on the caller's stack. A copy of the whole
// struct in between would cost as much again: the processor stalls on a wide load that follows narrow stores.

// A Flat copies between rows and a Go type whose fields all move without reflection.
type Flat []flatField

type flatField struct {
	tag      unsafe.Pointer // tag is set for a number, which moves as one word.
	offset   uintptr
	position int32
	kind     Kind
}

// Flat returns nil unless b has fields, and none of them needs reflection.
func (b Binding) Flat() (f Flat) {
	for _, c := range b {
		if c.direct == KindNull {
			return nil
		}
		f = append(f, c.flat())
	}
	return f
}

func (c *column) flat() flatField {
	f := flatField{offset: c.offset, position: int32(c.position), kind: c.direct}
	if c.direct == KindInt || c.direct == KindFloat {
		f.tag = unsafe.Pointer(&scalarTags[c.direct])
	}
	return f
}

// Offsets returns where the fields at these positions of a row are in the Go type, or nil unless all are of one kind.
func (f Flat) Offsets(positions []int, kind Kind) (offsets []uintptr) {
	for _, position := range positions {
		at := slices.IndexFunc(f, func(field flatField) bool { return int(field.position) == position && field.kind == kind })
		if at < 0 {
			return nil
		}
		offsets = append(offsets, f[at].offset)
	}
	return offsets
}

// AddFrom appends the tuple that src points to, and returns its values. f must have all of the stream's fields.
// The caller appends the anchors.
func (b *Batch) AddFrom(header Row, f Flat, src unsafe.Pointer) []Value {
	rows, at := len(b.Rows), len(b.Values)
	if rows == cap(b.Rows) || at+len(f) > cap(b.Values) {
		b.Rows, b.Values = slices.Grow(b.Rows, 1), slices.Grow(b.Values, len(f))
	}
	b.Rows, b.Values = b.Rows[:rows+1], b.Values[:at+len(f)]
	b.Rows[rows] = header
	row := b.Values[at:]
	if len(f) == 1 && f[0].kind == KindString { // The smallest tuples are the most common, and a call would cost them a tenth.
		text := *(*string)(unsafe.Add(src, f[0].offset))
		row[0] = String(text)
		b.Weight += RowWeight + len(text)
		return row
	}
	b.Weight += f.Write(row, src)
	return row
}

// Write fills row from src, and returns the row's weight.
func (f Flat) Write(row []Value, src unsafe.Pointer) (weight int) {
	for i := range f {
		field := &f[i]
		p, v := unsafe.Add(src, field.offset), &row[field.position]
		switch {
		case field.tag != nil:
			v.ptr, v.num = field.tag, *(*uint64)(p)
		case field.kind == KindString || field.kind == KindBytes: // A slice starts as a string does.
			*v = textValue(field.kind, *(*string)(p))
			weight += len(*(*string)(p))
		case field.kind == KindTime:
			*v = timeValue(*(*time.Time)(p))
		case field.kind == KindBool:
			*v = boolValue(*(*bool)(p))
		}
	}
	return RowWeight + weight
}

// Fill copies row to dst. It returns false if f is nil, or a value is not of exactly its field's kind.
// [Binding.Read] must then convert the row.
func (f Flat) Fill(dst unsafe.Pointer, row []Value) bool {
	for i := range f {
		field := &f[i]
		p, v := unsafe.Add(dst, field.offset), &row[field.position]
		switch {
		case v.ptr == field.tag && field.tag != nil:
			*(*uint64)(p) = v.num
		case v.kind() != field.kind:
			return false
		case field.kind == KindString:
			*(*text)(p) = text{v.ptr, int(v.num & lengthMask)}
		case field.kind == KindTime:
			*(*time.Time)(p) = v.time()
		case field.kind == KindBytes:
			*(*[]byte)(p) = v.bytes()
		case field.kind == KindBool:
			*(*bool)(p) = v.num != 0
		}
	}
	return f != nil
}

// text is a string's memory layout. Building a string through it avoids the checks of unsafe.String.
type text struct {
	data   unsafe.Pointer
	length int
}
