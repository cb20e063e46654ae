package tuple

import (
	"fmt"
	"reflect"
	"slices"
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
	direct   Kind // direct is the kind that the memory holds, or KindNull if the field needs reflection.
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
		b = append(b, column{direct: directKind(f.Type), offset: f.Offset, position: at, Field: Field{f.name, f.Type}})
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

// Write fills row from src, which points to the bound type.
func (b Binding) Write(row []Value, src unsafe.Pointer) (err error) {
	for i := range b {
		c := &b[i]
		if c.direct != KindNull {
			Flat{c.flat()}.Write(row, src)
			continue
		}
		if row[c.position], err = valueOf(reflect.NewAt(c.Type, unsafe.Add(src, c.offset)).Elem(), 0); err != nil {
			return fmt.Errorf("field %q: %w", c.Name, err)
		}
	}
	return nil
}

// Read fills dst, which points to the bound type, from row.
func (b Binding) Read(dst unsafe.Pointer, row []Value) error {
	for i := range b {
		c := &b[i]
		if c.direct != KindNull && (Flat{c.flat()}).Fill(dst, row) {
			continue
		}
		if err := decode(row[c.position], reflect.NewAt(c.Type, unsafe.Add(dst, c.offset)).Elem()); err != nil {
			return fmt.Errorf("field %q: %w", c.Name, err)
		}
	}
	return nil
}
