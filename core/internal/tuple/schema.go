package tuple

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// A Schema is what a Go type means for its stored values. Checkpoints hold it as JSON,
// so its names never change.
type Schema struct {
	Kind     string             `json:"kind"`
	Optional bool               `json:"optional,omitempty"` // Optional says that a value may be null.
	Bits     int                `json:"bits,omitempty"`     // Bits is the size of a number.
	Length   int                `json:"length,omitempty"`   // Length is the length of an array.
	Name     string             `json:"name,omitempty"`     // Name is the Go type of a binary value.
	Key      *Schema            `json:"key,omitempty"`
	Item     *Schema            `json:"item,omitempty"`
	Fields   map[string]*Schema `json:"fields,omitempty"`
	// Up says how many levels above a recursive schema its type is described.
	Up int `json:"up,omitempty"`

	// Type is nil in a schema that was read from a checkpoint.
	Type reflect.Type `json:"-"`
}

// The kinds of schema.
const (
	SchemaAny       = "any"
	SchemaBool      = "bool"
	SchemaInt       = "int"
	SchemaUint      = "uint"
	SchemaFloat     = "float"
	SchemaBig       = "bigint"
	SchemaTime      = "time"
	SchemaString    = "string"
	SchemaBytes     = "bytes"
	SchemaBinary    = "binary"
	SchemaList      = "list"
	SchemaArray     = "array"
	SchemaMap       = "map"
	SchemaStruct    = "struct"
	SchemaRecursive = "recursive"
)

var schemaKinds = map[shape]string{
	asValue: SchemaAny, asAny: SchemaAny, asBool: SchemaBool, asInt: SchemaInt, asUint: SchemaUint, asFloat: SchemaFloat,
	asBig: SchemaBig, asTime: SchemaTime, asString: SchemaString, asBytes: SchemaBytes, asBinary: SchemaBinary,
	asList: SchemaList, asMap: SchemaMap, asStruct: SchemaStruct,
}

// SchemaOf describes a type that has passed [Check].
func SchemaOf(t reflect.Type) *Schema { return schemaOf(t, nil) }

func schemaOf(t reflect.Type, above []reflect.Type) *Schema {
	s := new(Schema)
	for depth := 0; infoOf(t).shape == asPointer && depth < MaxDepth; depth++ {
		t, s.Optional = t.Elem(), true
	}
	if at := slices.Index(above, t); at >= 0 {
		s.Kind, s.Up = SchemaRecursive, len(above)-at
		return s
	}
	info := infoOf(t)
	s.Kind, s.Type, above = schemaKinds[info.shape], t, append(above, t)
	switch info.shape {
	case asInt, asUint, asFloat:
		s.Bits = t.Bits()
	case asBinary:
		s.Name = t.String()
	case asList:
		s.Item = schemaOf(t.Elem(), above)
		if t.Kind() == reflect.Array {
			s.Kind, s.Length = SchemaArray, t.Len()
		}
	case asMap:
		s.Key, s.Item = schemaOf(t.Key(), above), schemaOf(t.Elem(), above)
	case asStruct:
		s.Fields = map[string]*Schema{}
		for _, f := range info.fields {
			s.Fields[f.name] = schemaOf(f.Type, above)
		}
	}
	return s
}

// String writes the schema much as Go would write its type.
func (s *Schema) String() string {
	text := s.Kind
	switch s.Kind {
	case SchemaInt, SchemaUint, SchemaFloat:
		text = fmt.Sprint(s.Kind, s.Bits)
	case SchemaBinary:
		text = "binary " + s.Name
	case SchemaList:
		text = "[]" + s.Item.String()
	case SchemaArray:
		text = fmt.Sprintf("[%d]%s", s.Length, s.Item)
	case SchemaMap:
		text = fmt.Sprintf("map[%s]%s", s.Key, s.Item)
	case SchemaStruct:
		var fields []string
		for _, name := range slices.Sorted(maps.Keys(s.Fields)) {
			fields = append(fields, name+" "+s.Fields[name].String())
		}
		text = "{" + strings.Join(fields, ", ") + "}"
	}
	if s.Optional {
		return "*" + text
	}
	return text
}

// KindOf returns a value's tag.
func KindOf(v Value) Kind { return v.kind() }

// Items returns a list's items, or a map's keys and values in turn. Do not modify them.
func Items(v Value) []Value { return v.items() }

// Map returns a map that refers to items: its keys and values in turn, sorted by key.
func Map(items []Value) Value { return listValue(KindMap, items) }
