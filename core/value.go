package core

import (
	"reflect"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// A Value is one field of a tuple: null, a bool, an integer of any size, a
// float, a time, a string, bytes, a list or a map. It is immutable and stays
// valid for ever. Its methods are:
//
//	Decode(dst any) error  // dst points to any type that could have been emitted.
//	Any() any              // It returns nil, bool, int64, *big.Int, float64, time.Time, string, []byte, []any or map[string]any.
//	IsNull() bool
//	String() string
//	MarshalJSON() ([]byte, error)
type Value = tuple.Value

// Values is a tuple without a Go type, in the order of its stream's fields. It
// can be the type of an [Out], and it names a key of several fields.
type Values = task.Row

// ValueOf converts a Go value. Slices and arrays become lists, maps and structs
// become maps, and a type with MarshalBinary and UnmarshalBinary becomes bytes.
// Times lose their zone. A byte slice is shared, so it must not change afterwards.
func ValueOf(x any) (Value, error) { return tuple.Of(x) }

// A Field is a name in a stream. With a Type, [Topology.Validate] can check it
// against its readers.
type Field struct {
	Name string
	Type reflect.Type
}

// FieldsOf returns the fields of a struct, named by their `gust:"name"` tags or
// else in snake case. The tag "-" skips a field, and ",inline" puts the fields
// of a nested struct in that struct's place. Any other type is one field, named "value".
func FieldsOf[T any]() []Field {
	var fields []Field
	for _, f := range tuple.FieldsOf(reflect.TypeFor[T]()) {
		fields = append(fields, Field(f))
	}
	return fields
}

func internalFields(fields []Field) []tuple.Field {
	converted := make([]tuple.Field, len(fields))
	for i, f := range fields {
		converted[i] = tuple.Field(f)
	}
	return converted
}
