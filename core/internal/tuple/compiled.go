package tuple

import (
	"encoding/binary"
	"reflect"
	"slices"
	"time"
	"unsafe"
)

// A Codec encodes and decodes one Go type, with the same bytes as [Of] and [Append] give. It resolves
// the type once, into a list of steps by offset, and builds no Value on the way.
type Codec struct {
	steps  []step
	size   uintptr
	shares bool
}

// A step is one part of a value that is not a struct. Nested structs leave only labels behind.
type step struct {
	// label is all the bytes before the part's content that never change: the headers of
	// structs, a field's name and, unless the step is of KindNull, the part's kind.
	label string
	// kind is KindNull for a part that needs reflection, and KindMap for a label alone.
	kind   Kind
	offset uintptr
	typ    reflect.Type
	depth  int
	item   *Codec // item is set for a slice.
}

// deepestStep limits how deeply a type is resolved. Deeper parts need reflection.
const deepestStep = 16

// CodecOf returns the codec of a type that has passed [Check].
func CodecOf(t reflect.Type) *Codec { return compile(t, nil) }

// compile takes the types that contain t, the outermost first.
func compile(t reflect.Type, above []reflect.Type) *Codec {
	c := &Codec{size: t.Size()}
	if label := c.add(t, 0, nil, above); len(label) > 0 {
		c.steps = append(c.steps, step{label: string(label), kind: KindMap})
	}
	return c
}

// add appends the steps of a part. It takes and returns the label that is not yet in a step.
func (c *Codec) add(t reflect.Type, offset uintptr, label []byte, above []reflect.Type) []byte {
	s, info := step{kind: directKind(t), offset: offset, typ: t, depth: len(above)}, infoOf(t)
	resolvable := len(above) < deepestStep && !slices.Contains(above, t)
	above = append(slices.Clip(above), t)
	switch {
	case resolvable && info.shape == asStruct:
		label = binary.AppendUvarint(append(label, byte(KindMap)), uint64(2*len(info.byName)))
		for _, f := range info.byName {
			label = c.add(f.Type, offset+f.Offset, Append(label, String(f.name)), above)
		}
		return label
	case resolvable && info.shape == asList && t.Kind() == reflect.Slice:
		s.kind, s.item = KindList, compile(t.Elem(), above)
	}
	if s.kind != KindNull {
		label = append(label, byte(s.kind))
	}
	s.label = string(label)
	c.shares = c.shares || s.kind == KindString || s.item != nil && s.item.shares
	c.steps = append(c.steps, s)
	return nil
}

// Shares reports whether a value from Read can refer to the bytes that it was read from.
func (c *Codec) Shares() bool { return c.shares }

// sliceHeader is the memory layout of any slice.
type sliceHeader struct {
	data             unsafe.Pointer
	length, capacity int
}

// Append encodes the value at pointer, which must point to the codec's type.
func (c *Codec) Append(b []byte, pointer unsafe.Pointer) (_ []byte, err error) {
	for i := range c.steps {
		s := &c.steps[i]
		p := unsafe.Add(pointer, s.offset)
		b = append(b, s.label...)
		switch s.kind {
		case KindInt:
			b = binary.AppendVarint(b, *(*int64)(p))
		case KindString, KindBytes: // A slice starts as a string does.
			b = append(binary.AppendUvarint(b, uint64(len(*(*string)(p)))), *(*string)(p)...)
		case KindTime:
			b = appendTime(b, *(*time.Time)(p))
		case KindFloat:
			b = binary.BigEndian.AppendUint64(b, *(*uint64)(p))
		case KindBool:
			b = binary.AppendVarint(b, int64(boolValue(*(*bool)(p)).num))
		case KindList:
			b, err = s.appendList(b, (*sliceHeader)(p))
		case KindNull:
			var v Value
			v, err = valueOf(reflect.NewAt(s.typ, p).Elem(), s.depth)
			b = Append(b, v)
		}
		if err != nil {
			return b, err
		}
	}
	return b, nil
}

func (s *step) appendList(b []byte, list *sliceHeader) (_ []byte, err error) {
	b = binary.AppendUvarint(b, uint64(list.length))
	for i := 0; i < list.length && err == nil; i++ {
		b, err = s.item.Append(b, unsafe.Add(list.data, uintptr(i)*s.item.size))
	}
	return b, err
}

// Read decodes b into the zero value at pointer, whose strings then refer to b. So b must never change.
//
// It returns false unless b is exactly what Append could have written. That is so if the type has changed
// since, or b is corrupt. The value is then incomplete, and the caller should use [Read] and [Value.Decode].
func (c *Codec) Read(b []byte, pointer unsafe.Pointer) bool {
	r := reader{rest: b}
	return c.read(&r, pointer) && r.err == nil
}

func (c *Codec) read(r *reader, pointer unsafe.Pointer) bool {
	for i := range c.steps {
		s := &c.steps[i]
		if len(r.rest) < len(s.label) || string(r.rest[:len(s.label)]) != s.label {
			return false
		}
		r.rest = r.rest[len(s.label):]
		p := unsafe.Add(pointer, s.offset)
		switch s.kind {
		case KindInt:
			*(*int64)(p) = r.varint()
		case KindString:
			content := r.content()
			*(*string)(p) = unsafe.String(unsafe.SliceData(content), len(content))
		case KindBytes:
			*(*[]byte)(p) = slices.Clone(r.content())
		case KindTime:
			*(*time.Time)(p) = time.Unix(r.varint(), r.varint()).UTC()
		case KindFloat:
			*(*uint64)(p) = binary.BigEndian.Uint64(r.take(8))
		case KindBool:
			*(*bool)(p) = r.varint() != 0
		case KindList:
			if !s.readList(r, p) {
				return false
			}
		case KindNull:
			if decode(r.value(s.depth), reflect.NewAt(s.typ, p).Elem()) != nil {
				return false
			}
		}
	}
	return true
}

func (s *step) readList(r *reader, p unsafe.Pointer) bool {
	n := r.length()
	list, header := reflect.NewAt(s.typ, p).Elem(), (*sliceHeader)(p)
	for i := range n {
		if i == header.capacity {
			list.Grow(min(n-i, max(i, 1024))) // A corrupt length must not take much memory.
		}
		header.length++
		if !s.item.read(r, unsafe.Add(header.data, uintptr(i)*s.item.size)) || r.err != nil {
			return false
		}
	}
	return true
}
