package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	hamba "github.com/hamba/avro/v2"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/schema/internal/codec"
	"github.com/gust-stream/gust/core/connectors/schema/internal/decimal"
	"github.com/gust-stream/gust/internal/nearest"
)

// An encoder appends values to data. After an error, data is not valid.
type encoder struct{ data []byte }

func (c compiled) Append(data []byte, value any) ([]byte, error) {
	e := encoder{data}
	err := e.value(c.root, value, 0)
	return e.data, err
}

func (e *encoder) value(s hamba.Schema, value any, depth int) error {
	if depth > codec.MaxDepth {
		return codec.ErrTooDeep
	}
	switch s := named(s).(type) {
	case *hamba.RecordSchema:
		return e.record(s, value, depth)
	case *hamba.ArraySchema:
		return e.array(s, value, depth)
	case *hamba.MapSchema:
		return e.entries(s, value, depth)
	case *hamba.UnionSchema:
		index, err := branchOf(s, value)
		if err != nil {
			return err
		}
		e.long(int64(index))
		return e.value(s.Types()[index], value, depth)
	case *hamba.EnumSchema:
		symbol, err := codec.As[string](value)
		index := slices.Index(s.Symbols(), symbol)
		if err == nil && index < 0 {
			err = nearest.Unknown("symbol", symbol, s.Symbols())
		}
		e.long(int64(index))
		return err
	case *hamba.FixedSchema:
		b, err := bytesOf(s, value, s.Size())
		if err == nil && len(b) != s.Size() {
			err = fmt.Errorf("it has %d bytes, not %d", len(b), s.Size())
		}
		e.data = append(e.data, b...)
		return err
	default:
		return e.primitive(s, value)
	}
}

func (e *encoder) record(s *hamba.RecordSchema, value any, depth int) error {
	object, err := codec.As[map[string]any](value)
	if err != nil {
		return err
	}
	if err := checkNames(s, object); err != nil {
		return err
	}
	for _, f := range s.Fields() {
		value, given := object[f.Name()]
		if value == nil && (!given || !nullable(f.Type())) {
			value, err = plainDefault(defaultOf(f))
		}
		if err == nil {
			err = e.value(f.Type(), value, depth+1)
		}
		if err != nil {
			return codec.InField(f.Name(), err)
		}
	}
	return nil
}

// checkNames refuses a name that the record lacks, since its value would be lost.
func checkNames(s *hamba.RecordSchema, object map[string]any) error {
	known := 0
	for _, f := range s.Fields() {
		if _, given := object[f.Name()]; given {
			known++
		}
	}
	if known == len(object) {
		return nil
	}
	var names []string
	for _, f := range s.Fields() {
		names = append(names, f.Name())
	}
	return codec.UnknownField(object, s.FullName(), names)
}

func nullable(s hamba.Schema) bool {
	if union, ok := s.(*hamba.UnionSchema); ok {
		return slices.ContainsFunc(union.Types(), nullable)
	}
	return s.Type() == hamba.Null
}

// plainDefault converts hamba's form of a default to that of any other value.
func plainDefault(value any) (_ any, err error) {
	switch x := value.(type) {
	case []any:
		list := make([]any, len(x))
		for i := 0; i < len(x) && err == nil; i++ {
			list[i], err = plainDefault(x[i])
		}
		return list, err
	case map[string]any:
		object := make(map[string]any, len(x))
		for name, item := range x {
			if object[name], err = plainDefault(item); err != nil {
				return nil, err
			}
		}
		return object, nil
	case int64:
		// Hamba reads a default through a float.
		if x >= 1<<53 || x <= -1<<53 {
			return nil, errors.New("its default is too large to be read exactly, so give it a value")
		}
	}
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Struct: // This is hamba's null.
		return nil, nil
	case reflect.Array: // This is a fixed.
		b := make([]byte, v.Len())
		reflect.Copy(reflect.ValueOf(b), v)
		return b, nil
	}
	converted, err := core.ValueOf(value)
	return converted.Any(), err
}

func (e *encoder) array(s *hamba.ArraySchema, value any, depth int) error {
	list, err := codec.As[[]any](value)
	if len(list) > 0 {
		e.long(int64(len(list)))
	}
	for i, item := range list {
		if err := e.value(s.Items(), item, depth+1); err != nil {
			return fmt.Errorf("item %d: %w", i, err)
		}
	}
	e.long(0)
	return err
}

func (e *encoder) entries(s *hamba.MapSchema, value any, depth int) error {
	object, err := codec.As[map[string]any](value)
	if len(object) > 0 {
		e.long(int64(len(object)))
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if err := errors.Join(e.text(key), e.value(s.Values(), object[key], depth+1)); err != nil {
			return codec.InField(key, err)
		}
	}
	e.long(0)
	return err
}

func (e *encoder) primitive(s hamba.Schema, value any) error {
	switch s.Type() {
	case hamba.Null:
		if value != nil {
			return errors.New("want null")
		}
		return nil
	case hamba.String:
		return e.text(value)
	case hamba.Bytes:
		b, err := bytesOf(s, value, 0)
		e.long(int64(len(b)))
		e.data = append(e.data, b...)
		return err
	case hamba.Boolean:
		truth, err := codec.As[bool](value)
		e.data, _ = binary.Append(e.data, binary.LittleEndian, truth) // A bool cannot fail.
		return err
	case hamba.Float:
		f, err := codec.Narrow(value)
		e.data = binary.LittleEndian.AppendUint32(e.data, math.Float32bits(f))
		return err
	case hamba.Double:
		f, err := codec.As[float64](value)
		e.data = binary.LittleEndian.AppendUint64(e.data, math.Float64bits(f))
		return err
	}
	n, err := clockOf(s).number(value)
	if err == nil && s.Type() == hamba.Int && n != int64(int32(n)) {
		err = fmt.Errorf("%d does not fit an int", n)
	}
	e.long(n)
	return err
}

func (e *encoder) long(n int64) { e.data = binary.AppendVarint(e.data, n) }

func (e *encoder) text(value any) error {
	text, err := codec.Text(value)
	e.long(int64(len(text)))
	e.data = append(e.data, text...)
	return err
}

// bytesOf returns the content of a bytes or a fixed. Bytes are unchanged, even for a decimal.
func bytesOf(s hamba.Schema, value any, size int) ([]byte, error) {
	logical := decimalOf(s)
	if _, raw := value.([]byte); raw || value == nil || logical == nil {
		return codec.As[[]byte](value)
	}
	unscaled, _, err := decimal.Parse(value, logical.Scale())
	if err != nil {
		return nil, err
	}
	if decimal.Digits(unscaled) > logical.Precision() {
		return nil, fmt.Errorf("%v has over %d digits", value, logical.Precision())
	}
	return decimal.Bytes(unscaled, size), nil
}

// branchOf prefers a branch of the value's own type to one that it converts to. It looks
// at one level only, since trying each branch in full would take exponential time.
func branchOf(union *hamba.UnionSchema, value any) (int, error) {
	branches := union.Types()
	if len(branches) == 2 && nullable(union) {
		// The usual union has one candidate, which then gives the clearest error.
		return slices.IndexFunc(branches, func(s hamba.Schema) bool { return (s.Type() == hamba.Null) == (value == nil) }), nil
	}
	for _, exact := range []bool{true, false} {
		for i, s := range branches {
			if isOwnType(named(s), value) == exact && takes(named(s), value) {
				return i, nil
			}
		}
	}
	return 0, fmt.Errorf("no branch of the union takes %.60q", fmt.Sprint(value))
}

func isOwnType(s hamba.Schema, value any) bool {
	switch kind := s.Type(); value.(type) {
	case int64:
		return (kind == hamba.Int || kind == hamba.Long) && clockOf(s).unit == 0
	case float64:
		return kind == hamba.Double
	case string:
		return kind == hamba.String || kind == hamba.Enum
	case []byte:
		return (kind == hamba.Bytes || kind == hamba.Fixed) && decimalOf(s) == nil
	case time.Time:
		return clockOf(s).unit != day
	}
	return s.Type() == hamba.Record
}

func takes(s hamba.Schema, value any) bool {
	object, isObject := value.(map[string]any)
	switch s := s.(type) {
	case *hamba.RecordSchema:
		lacks := func(f *hamba.Field) bool {
			return object[f.Name()] == nil && defaultOf(f) == nil && !nullable(f.Type())
		}
		return isObject && checkNames(s, object) == nil && !slices.ContainsFunc(s.Fields(), lacks)
	case *hamba.MapSchema:
		return isObject
	case *hamba.ArraySchema:
		_, isList := value.([]any)
		return isList
	}
	return new(encoder).value(s, value, 0) == nil
}
