package container

import (
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// A shape says how one value of a field is written as JSON.
type shape uint8

const (
	shapeScalar  shape = iota
	shapeStruct        // The value is an object of its children.
	shapeWrapper       // The value is that of its only child. Lists and maps are stored in such groups.
	shapeEntry         // The value is a key and a value. A repeated entry is an object, not an array.
)

// A field is a node of a Parquet schema.
type field struct {
	name     string
	shape    shape
	children []*field
	scalar   scalarFormat

	repeated bool
	// A value below definition means that the field is null or has no elements.
	definition int
	// A value at repetition starts another element of a repeated field.
	repetition int
	// The field's values are in the leaf columns from first to first+leaves.
	first, leaves int
}

// A column is a cell of each row of the table: a scalar, a list or a map.
type column struct {
	name  string
	field *field
}

func newField(c *parquet.Column, first int) *field {
	f := &field{
		name:       strings.ToValidUTF8(c.Name(), "\uFFFD"),
		repeated:   c.Repeated(),
		definition: c.MaxDefinitionLevel(),
		repetition: c.MaxRepetitionLevel(),
		first:      first,
	}
	if c.Leaf() {
		f.leaves = 1
		f.scalar = formatOf(c.Type())
		return f
	}
	f.shape = shapeStruct
	for _, node := range c.Columns() {
		if child := newField(node, first+f.leaves); child.leaves > 0 {
			f.children = append(f.children, child)
			f.leaves += child.leaves
		}
	}
	if len(f.children) == 1 && f.children[0].repeated {
		f.markCollection(logicalType(c.Type()))
	}
	return f
}

// markCollection sets the shapes of a list or a map, and of its repeated child.
func (f *field) markCollection(annotation format.LogicalTypeValue) {
	inner := f.children[0]
	switch annotation.(type) {
	case *format.MapType:
		f.shape = shapeWrapper
		if len(inner.children) == 2 {
			inner.shape = shapeEntry
		} else if len(inner.children) == 1 {
			inner.shape = shapeWrapper // A map with only keys is a list of them.
		}
	case *format.ListType:
		f.shape = shapeWrapper
		// In the lists of old writers, the repeated field is itself the element.
		isElement := len(inner.children) != 1 || inner.children[0].repeated || inner.name == "array" || inner.name == f.name+"_tuple"
		if !isElement {
			inner.shape = shapeWrapper
		}
	}
}

// flatten returns the columns of a struct. Those of nested structs have dotted names.
func flatten(parent *field, prefix string) []column {
	var columns []column
	for _, f := range parent.children {
		if f.shape == shapeStruct && !f.repeated {
			columns = append(columns, flatten(f, prefix+f.name+".")...)
		} else {
			columns = append(columns, column{name: prefix + f.name, field: f})
		}
	}
	return columns
}

func logicalType(t parquet.Type) format.LogicalTypeValue {
	if logical := t.LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}
