package tuple

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// A batch travels as its header, its rows and its anchors in little-endian
// words, and then its values. Those are as Append writes them, except for numbers.
const (
	headerBytes = 8 + 8 + 4*4 + 2
	rowBytes    = 8
	anchorBytes = 16
)

var wire = binary.LittleEndian

// An integer, a float or a time that fits in a word is numberTag, its kind in the next three bits, and its
// length in the low four. Its zigzag form follows, without the high bytes that are zero. Unlike a varint,
// that is written and read with one access and no loop.
const numberTag = 0x80

func appendNumber(out []byte, k Kind, number uint64) []byte {
	zigzag := number<<1 ^ uint64(int64(number)>>63)
	length := (bits.Len64(zigzag) + 7) / 8
	out = wire.AppendUint64(append(out, numberTag|byte(k)<<4|byte(length)), zigzag)
	return out[:len(out)-8+length]
}

// readNumber takes bytes that start with numberTag. It returns a size of 0 if they are corrupt.
func readNumber(b []byte) (v Value, size int) {
	k, length := Kind(b[0]>>4&7), int(b[0]&15)
	if k < KindInt || k > KindTime || length > min(8, len(b)-1) {
		return v, 0
	}
	if len(b) <= 8 {
		b = append(b[:len(b):len(b)], make([]byte, 8)...)
	}
	zigzag := wire.Uint64(b[1:]) & (1<<(8*length) - 1)
	return scalar(k, zigzag>>1^-(zigzag&1)), 1 + length
}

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
		switch k := v.kind(); {
		case k == KindString: // This is the most common kind, so it saves a call.
			out = append(binary.AppendUvarint(append(out, byte(KindString)), v.num&lengthMask), v.text()...)
		case v.tagOffset()-uintptr(KindInt) <= uintptr(KindTime-KindInt):
			out = appendNumber(out, k, v.num)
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
	r := reader{room: d.room}
	for i := range into {
		switch {
		case len(data) > 1 && Kind(data[0]) == KindString && data[1] < 0x80 && int(data[1]) <= len(data)-2:
			// A short string is the usual value, and its length is one byte.
			end := 2 + int(data[1])
			into[i], data = String(r.text(data[2:end])), data[end:]
		case len(data) > 0 && data[0] >= numberTag:
			v, size := readNumber(data)
			if size == 0 {
				return errCorrupt
			}
			into[i], data = v, data[size:]
		default:
			r.rest = data
			into[i] = r.value(0)
			data = r.rest
		}
	}
	d.room = r.room
	if len(data) > 0 {
		return errCorrupt
	}
	return r.err
}
