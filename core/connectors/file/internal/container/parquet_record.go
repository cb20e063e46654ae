package container

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go"
)

// Parquet stores a row as a run of values for each leaf column, with levels that
// say how they nest. The library can rebuild a row as Go maps, but those lose the
// order of keys and the logical types. So a record writes JSON from the levels.

// A record turns one row at a time into cells.
type record struct {
	values  [][]parquet.Value // values holds what is left of the row in each leaf column.
	uneven  bool              // uneven is true if a leaf column had too few values.
	cell    bytes.Buffer
	encoder *json.Encoder // encoder writes to cell.
	scratch []byte
}

func newRecord(leaves int) *record {
	r := &record{values: make([][]parquet.Value, leaves)}
	r.encoder = json.NewEncoder(&r.cell)
	r.encoder.SetEscapeHTML(false)
	return r
}

func (r *record) write(w *csvWriter, row parquet.Row, columns []column) error {
	for len(row) > 0 {
		leaf := row[0].Column()
		n := 1
		for n < len(row) && row[n].Column() == leaf {
			n++
		}
		r.values[leaf] = row[:n]
		row = row[n:]
	}
	for _, c := range columns {
		w.cell(r.cellText(c.field))
		if len(w.text)-w.rowStart > maxParquetRow {
			return errLongRow
		}
	}
	if r.uneven || slices.ContainsFunc(r.values, func(left []parquet.Value) bool { return len(left) > 0 }) {
		return damagedParquet(errors.New("its columns do not have the same rows"))
	}
	return nil
}

// cellText returns text that is valid until the next call.
func (r *record) cellText(f *field) []byte {
	definition := f.definition
	if f.repeated {
		definition-- // With no elements it is an empty list, unless its parent is null.
	}
	if r.skipIfBelow(f, definition) {
		return nil
	}
	if f.shape == shapeScalar && !f.repeated {
		text, _ := r.scalarText(f)
		return text
	}
	r.cell.Reset()
	r.writeField(f)
	return r.cell.Bytes()
}

// take removes the next value of a leaf column.
func (r *record) take(leaf int) parquet.Value {
	left := r.values[leaf]
	if len(left) == 0 {
		r.uneven = true
		return parquet.Value{}
	}
	r.values[leaf] = left[1:]
	return left[0]
}

// skipIfBelow reports whether f's next value is below a definition level, and so is
// absent. Each of its leaf columns then has one placeholder, which it removes.
func (r *record) skipIfBelow(f *field, definition int) bool {
	if left := r.values[f.first]; len(left) > 0 && left[0].DefinitionLevel() >= definition {
		return false
	}
	for i := range f.leaves {
		r.take(f.first + i)
	}
	return true
}

func (r *record) scalarText(f *field) (text []byte, ok bool) {
	value := r.take(f.first)
	if value.IsNull() {
		return nil, false
	}
	r.scratch, ok = f.scalar.append(r.scratch[:0], value)
	return r.scratch, ok
}

func (r *record) writeField(f *field) {
	switch {
	case f.repeated && f.shape == shapeEntry:
		r.writeElements(f, '{', '}')
	case f.repeated:
		r.writeElements(f, '[', ']')
	case r.skipIfBelow(f, f.definition):
		r.cell.WriteString("null")
	default:
		r.writeValue(f)
	}
}

func (r *record) writeElements(f *field, opening, closing byte) {
	r.cell.WriteByte(opening)
	if !r.skipIfBelow(f, f.definition) {
		r.writeValue(f)
		// The row is refused if this stops at the limit.
		for r.hasMoreElements(f) && r.cell.Len() <= maxParquetRow {
			r.cell.WriteByte(',')
			r.writeValue(f)
		}
	}
	r.cell.WriteByte(closing)
}

func (r *record) hasMoreElements(f *field) bool {
	left := r.values[f.first]
	return len(left) > 0 && left[0].RepetitionLevel() == f.repetition
}

// writeValue writes one value of a field that is present.
func (r *record) writeValue(f *field) {
	switch f.shape {
	case shapeScalar:
		r.writeScalar(f)
	case shapeWrapper:
		r.writeField(f.children[0])
	case shapeEntry:
		r.writeKey(f.children[0])
		r.cell.WriteByte(':')
		r.writeField(f.children[1])
	case shapeStruct:
		r.cell.WriteByte('{')
		for i, child := range f.children {
			if i > 0 {
				r.cell.WriteByte(',')
			}
			r.writeString(child.name)
			r.cell.WriteByte(':')
			r.writeField(child)
		}
		r.cell.WriteByte('}')
	}
}

// writeKey writes a map's key as a string, whatever its type.
func (r *record) writeKey(f *field) {
	start := r.cell.Len()
	r.writeField(f)
	if key := string(r.cell.Bytes()[start:]); key[0] != '"' {
		r.cell.Truncate(start)
		r.writeString(key)
	}
}

func (r *record) writeScalar(f *field) {
	text, ok := r.scalarText(f)
	switch {
	case !ok:
		r.cell.WriteString("null")
	case f.scalar.quoted:
		r.writeString(string(text))
	default:
		r.cell.Write(text)
	}
}

func (r *record) writeString(text string) {
	_ = r.encoder.Encode(text)        // A string and a buffer cannot fail.
	r.cell.Truncate(r.cell.Len() - 1) // The encoder adds a newline.
}
