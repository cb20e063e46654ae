package tuple

import (
	"encoding/binary"
	"slices"
)

// A batch travels as its header, its rows and its anchors in little-endian
// words, and then its values as Append writes them.
const (
	headerBytes = 8 + 8 + 4*4 + 2
	rowBytes    = 8
	anchorBytes = 16
)

var wire = binary.LittleEndian

// AppendBatch encodes all of a batch but its Link, Arrived and Window.
func AppendBatch(out []byte, b *Batch) []byte {
	out = slices.Grow(out, headerBytes+rowBytes*len(b.Rows)+anchorBytes*len(b.Anchors))
	out = wire.AppendUint64(wire.AppendUint64(out, uint64(b.Watermark)), b.Checkpoint)
	for _, n := range [...]int{b.Weight, len(b.Rows), len(b.Anchors), len(b.Values)} {
		out = wire.AppendUint32(out, uint32(n))
	}
	out = append(out, byte(b.Mark), byte(boolValue(b.Idle).num))
	for _, r := range b.Rows {
		out = wire.AppendUint64(out, uint64(r.Hash)|uint64(r.Input)<<32|uint64(r.Anchors)<<48)
	}
	out = AppendAnchors(out, b.Anchors)
	for _, v := range b.Values {
		switch v.kind() { // The most common kinds are encoded here, which saves a call.
		case KindString:
			out = append(binary.AppendUvarint(append(out, byte(KindString)), v.num&lengthMask), v.text()...)
		case KindInt:
			out = binary.AppendVarint(append(out, byte(KindInt)), int64(v.num))
		default:
			out = Append(out, v)
		}
	}
	return out
}

// AppendAnchors encodes anchors end to end.
func AppendAnchors(out []byte, anchors []Anchor) []byte {
	for _, a := range anchors {
		out = wire.AppendUint64(wire.AppendUint64(out, a.Root), a.Edge)
	}
	return out
}

// ReadAnchors appends the anchors that fill data.
func ReadAnchors(into []Anchor, data []byte) []Anchor {
	for ; len(data) >= anchorBytes; data = data[anchorBytes:] {
		into = append(into, Anchor{wire.Uint64(data), wire.Uint64(data[8:])})
	}
	return into
}

// A Decoder reads the batches of one connection. The zero value is ready.
type Decoder struct{ room []byte }

// Batch decodes a batch for a task. widths gives the number of fields of each of the task's inputs.
// The batch does not refer to data, and its rows account for all its values and anchors.
func (d *Decoder) Batch(data []byte, widths []int) (*Batch, error) {
	if len(data) < headerBytes {
		return nil, errCorrupt
	}
	count := func(i int) int { return int(wire.Uint32(data[16+4*i:])) }
	rows, anchors, values, rest := count(1), count(2), count(3), data[headerBytes:]
	if rowBytes*rows+anchorBytes*anchors+values > len(rest) || Mark(data[32]) > Finished {
		return nil, errCorrupt
	}
	b := NewBatch()
	b.Watermark, b.Checkpoint, b.Weight = int64(wire.Uint64(data)), wire.Uint64(data[8:]), count(0)
	b.Mark, b.Idle = Mark(data[32]), data[33] != 0
	b.Rows = slices.Grow(b.Rows, rows)[:rows]
	needValues, needAnchors := 0, 0
	for i := range b.Rows {
		word := wire.Uint64(rest[rowBytes*i:])
		r := Row{uint32(word), uint16(word >> 32), uint16(word >> 48)}
		if int(r.Input) >= len(widths) {
			return nil, errCorrupt
		}
		b.Rows[i] = r
		needValues += widths[r.Input]
		needAnchors += int(r.Anchors)
	}
	if needValues != values || needAnchors != anchors {
		return nil, errCorrupt
	}
	rest = rest[rowBytes*rows:]
	b.Anchors = ReadAnchors(b.Anchors, rest[:anchorBytes*anchors])
	b.Values = slices.Grow(b.Values, values)[:values]
	return b, d.values(b.Values, rest[anchorBytes*anchors:])
}

func (d *Decoder) values(into []Value, data []byte) error {
	if d.room == nil {
		d.room = []byte{}
	}
	r := reader{rest: data, room: d.room}
	for i := range into {
		// A short string is the usual value, and its length is one byte.
		if b := r.rest; len(b) > 1 && Kind(b[0]) == KindString && b[1] < 0x80 && int(b[1]) <= len(b)-2 {
			into[i] = String(r.text(b[2 : 2+int(b[1])]))
			r.rest = b[2+int(b[1]):]
		} else {
			into[i] = r.value(0)
		}
	}
	d.room = r.room
	if len(r.rest) > 0 {
		return errCorrupt
	}
	return r.err
}
