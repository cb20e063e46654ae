package tuple

import (
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"
)

// A Field is a name in a stream, with its Go type if that is known.
type Field struct {
	Name string
	Type reflect.Type
}

// Position returns where the named field is, or -1.
func Position(fields []Field, name string) int {
	return slices.IndexFunc(fields, func(f Field) bool { return f.Name == name })
}

// Names returns the names of fields.
func Names(fields []Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}

// FieldsOf returns a struct's fields. Any other type has one field, "value". A struct that fails
// Check also has only that field, which lets validation find and name the fault.
func FieldsOf(t reflect.Type) []Field {
	var fields []Field
	for _, f := range columns(t) {
		fields = append(fields, Field{f.name, f.Type})
	}
	return fields
}

// inline is the tag of a field whose own fields stand in its place in a stream.
const inline = ",inline"

func columns(t reflect.Type) []structField {
	if info := infoOf(t); info.shape == asStruct && Check(t) == nil {
		var flat []structField
		for _, f := range info.fields {
			if f.name != inline {
				flat = append(flat, f)
				continue
			}
			for _, inner := range columns(f.Type) {
				inner.Offset += f.Offset
				flat = append(flat, inner)
			}
		}
		return flat
	}
	return []structField{{"value", reflect.StructField{Type: t}}}
}

// A Binding copies between one Go type and the rows of one stream. Names are
// resolved once, and the common types move by offset, without reflection.
type Binding []column

type column struct {
	direct   Kind           // direct is the kind that the memory holds, or KindNull if the field needs reflection.
	tag      unsafe.Pointer // tag is the scalar tag of an integer or a float that moves as one word.
	offset   uintptr
	position int
	Field
}

// Bind finds each of t's fields among those of a stream.
func Bind(t reflect.Type, stream []Field) (Binding, error) {
	if err := Check(t); err != nil {
		return nil, err
	}
	b := Binding{}
	for _, f := range columns(t) {
		at := Position(stream, f.name)
		if at < 0 {
			return nil, fmt.Errorf("%s needs the field %q, but the stream has %q", t, f.name, Names(stream))
		}
		c := column{direct: directKind(f.Type), offset: f.Offset, position: at, Field: Field{f.name, f.Type}}
		if c.direct == KindInt || c.direct == KindFloat {
			c.tag = unsafe.Pointer(&scalarTags[c.direct])
		}
		b = append(b, c)
	}
	return b, nil
}

func directKind(t reflect.Type) Kind {
	k := map[shape]Kind{asString: KindString, asBytes: KindBytes, asBool: KindBool, asTime: KindTime, asInt: KindInt, asFloat: KindFloat}[infoOf(t).shape]
	if (k == KindInt || k == KindFloat) && t.Size() != 8 {
		return KindNull
	}
	return k
}

// Flat reports whether every field moves without reflection, so that writing
// cannot fail.
func (b Binding) Flat() bool {
	return !slices.ContainsFunc(b, func(c column) bool { return c.direct == KindNull })
}

// StringAt returns the address of the string in variable that is bound to a position, or nil.
func (b Binding) StringAt(position int, variable unsafe.Pointer) *string {
	for _, c := range b {
		if c.position == position && c.direct == KindString {
			return (*string)(unsafe.Add(variable, c.offset))
		}
	}
	return nil
}

// IntsAt returns the addresses of the integers in variable that are bound to positions, or nil unless all are integers.
func (b Binding) IntsAt(positions []int, variable unsafe.Pointer) (ints []*int64) {
	for _, position := range positions {
		at := slices.IndexFunc(b, func(c column) bool { return c.position == position && c.direct == KindInt })
		if at < 0 {
			return nil
		}
		ints = append(ints, (*int64)(unsafe.Add(variable, b[at].offset)))
	}
	return ints
}

// WriteFlat is Write for a flat binding. It returns the row's weight.
func (b Binding) WriteFlat(row []Value, src unsafe.Pointer) (weight int) {
	for i := range b {
		c := &b[i]
		p, v := unsafe.Add(src, c.offset), &row[c.position]
		switch {
		case c.tag != nil:
			v.ptr, v.num = c.tag, *(*uint64)(p)
		case c.direct == KindString:
			*v = String(*(*string)(p))
			weight += len(*(*string)(p))
		case c.direct == KindBytes:
			*v = bytesValue(*(*[]byte)(p))
			weight += len(*(*[]byte)(p))
		case c.direct == KindBool:
			*v = boolValue(*(*bool)(p))
		case c.direct == KindTime:
			*v = timeValue(*(*time.Time)(p))
		}
	}
	return RowWeight + weight
}

// Write fills row from src, which points to the bound type.
func (b Binding) Write(row []Value, src unsafe.Pointer) (err error) {
	b.WriteFlat(row, src)
	for i := range b {
		if c := &b[i]; c.direct == KindNull {
			if row[c.position], err = valueOf(reflect.NewAt(c.Type, unsafe.Add(src, c.offset)).Elem(), 0); err != nil {
				return fmt.Errorf("field %q: %w", c.Name, err)
			}
		}
	}
	return nil
}

// Read fills dst, which points to the bound type, from row.
func (b Binding) Read(dst unsafe.Pointer, row []Value) error {
	for i := range b {
		c := &b[i]
		p, v := unsafe.Add(dst, c.offset), row[c.position]
		switch k := v.kind(); {
		case k != c.direct || k == KindNull:
			if err := decode(v, reflect.NewAt(c.Type, p).Elem()); err != nil {
				return fmt.Errorf("field %q: %w", c.Name, err)
			}
		case k == KindString:
			*(*string)(p) = v.text()
		case k == KindBytes:
			*(*[]byte)(p) = v.bytes()
		case k == KindBool:
			*(*bool)(p) = v.num != 0
		case k == KindTime:
			*(*time.Time)(p) = v.time()
		default:
			*(*uint64)(p) = v.num
		}
	}
	return nil
}
