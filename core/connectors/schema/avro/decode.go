package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	hamba "github.com/hamba/avro/v2"

	"github.com/gust-stream/gust/core/connectors/schema/internal/codec"
	"github.com/gust-stream/gust/core/connectors/schema/internal/decimal"
)

// These limit the number of items in a value. A null takes no bytes, so a short array could claim any number of
// nulls.
const baseItems, itemsPerByte = 4096, 16

var (
	errShort   = errors.New("the value ends too early")
	errTooMany = errors.New("the value has too many items for its size")
)

// A decoder allocates memory only for bytes that are in the input, and for a limited number of items.
type decoder struct {
	rest  []byte
	items int // items is how many more items the decoder may read.
}

func (c compiled) Decode(data []byte) (any, error) {
	d := decoder{rest: data, items: baseItems + itemsPerByte*len(data)}
	value, err := d.value(c.root, 0)
	if err == nil && len(d.rest) > 0 {
		err = fmt.Errorf("%d bytes follow the value, so it was written with another schema", len(d.rest))
	}
	return value, err
}

func (d *decoder) value(s hamba.Schema, depth int) (any, error) {
	d.items--
	switch {
	case d.items < 0:
		return nil, errTooMany
	case depth > codec.MaxDepth:
		return nil, codec.ErrTooDeep
	}
	switch s := named(s).(type) {
	case *hamba.RecordSchema:
		return d.record(s, depth)
	case *hamba.ArraySchema:
		list := []any{}
		err := d.blocks(func() error {
			item, err := d.value(s.Items(), depth+1)
			list = append(list, item)
			return err
		})
		return list, err
	case *hamba.MapSchema:
		object := map[string]any{}
		err := d.blocks(func() error {
			key, err := d.text()
			if err == nil {
				object[key], err = d.value(s.Values(), depth+1)
			}
			return err
		})
		return object, err
	case *hamba.UnionSchema:
		branch, err := choose(d, s.Types(), "branch")
		if err != nil {
			return nil, err
		}
		return d.value(branch, depth)
	case *hamba.EnumSchema:
		return choose(d, s.Symbols(), "symbol")
	case *hamba.FixedSchema:
		return d.bytes(s, int64(s.Size()))
	default:
		return d.primitive(s)
	}
}

func (d *decoder) record(s *hamba.RecordSchema, depth int) (any, error) {
	object := make(map[string]any, len(s.Fields()))
	for _, f := range s.Fields() {
		value, err := d.value(f.Type(), depth+1)
		if err != nil {
			return nil, codec.InField(f.Name(), err)
		}
		object[f.Name()] = value
	}
	return object, nil
}

func (d *decoder) primitive(s hamba.Schema) (any, error) {
	switch s.Type() {
	case hamba.Null:
		return nil, nil
	case hamba.String:
		return d.text()
	case hamba.Boolean:
		n, err := d.littleEndian(1)
		if err == nil && n > 1 {
			err = fmt.Errorf("%d is not a boolean", n)
		}
		return n == 1, err
	case hamba.Float:
		bits, err := d.littleEndian(4)
		return codec.Widen(math.Float32frombits(uint32(bits))), err
	case hamba.Double:
		bits, err := d.littleEndian(8)
		return math.Float64frombits(bits), err
	}
	n, err := d.long()
	switch {
	case err != nil:
		return nil, err
	case s.Type() == hamba.Bytes:
		return d.bytes(s, n)
	case s.Type() == hamba.Int && n != int64(int32(n)):
		return nil, fmt.Errorf("%d does not fit an int", n)
	}
	return clockOf(s).value(n)
}

// blocks calls item for each item of an array or a map.
func (d *decoder) blocks(item func() error) error {
	for {
		count, err := d.long()
		if err == nil && count < 0 {
			count = -count
			_, err = d.long() // This is the block's size in bytes.
		}
		switch {
		case err != nil || count == 0:
			return err
		case count < 0 || count > int64(d.items):
			return errTooMany
		}
		for range count {
			if err := item(); err != nil {
				return err
			}
		}
	}
}

func choose[T any](d *decoder, choices []T, what string) (choice T, err error) {
	index, err := d.long()
	if err != nil {
		return choice, err
	}
	if index < 0 || index >= int64(len(choices)) {
		return choice, fmt.Errorf("there is no %s %d", what, index)
	}
	return choices[index], nil
}

// long reads a zigzag varint, which is the same in Avro and in Go.
func (d *decoder) long() (int64, error) {
	n, size := binary.Varint(d.rest)
	switch {
	case size == 0:
		return 0, errShort
	case size < 0:
		return 0, errors.New("a number has over 64 bits")
	}
	d.rest = d.rest[size:]
	return n, nil
}

func (d *decoder) take(n int64) ([]byte, error) {
	switch {
	case n < 0:
		return nil, fmt.Errorf("%d is not a length", n)
	case n > int64(len(d.rest)):
		return nil, errShort
	}
	taken := d.rest[:n:n]
	d.rest = d.rest[n:]
	return taken, nil
}

func (d *decoder) littleEndian(size int64) (uint64, error) {
	var padded [8]byte
	b, err := d.take(size)
	copy(padded[:], b)
	return binary.LittleEndian.Uint64(padded[:]), err
}

func (d *decoder) text() (string, error) {
	n, err := d.long()
	if err != nil {
		return "", err
	}
	b, err := d.take(n)
	if err == nil && !utf8.Valid(b) {
		err = codec.ErrNotUTF8
	}
	return string(b), err
}

func (d *decoder) bytes(s hamba.Schema, n int64) (any, error) {
	b, err := d.take(n)
	if logical := decimalOf(s); logical != nil && err == nil {
		return decimal.Text(b, logical.Scale())
	}
	return b, err
}
