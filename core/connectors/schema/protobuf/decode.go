package protobuf

import (
	"fmt"
	"math"
	"math/big"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/gust-stream/gust/core/connectors/schema/internal/codec"
	"github.com/gust-stream/gust/core/connectors/schema/internal/decimal"
)

func fromMessage(m protoreflect.Message, depth int) (any, error) {
	if depth >= codec.MaxDepth {
		return nil, codec.ErrTooDeep
	}
	if err := checkUnknown(m); err != nil {
		return nil, err
	}
	fields := m.Descriptor().Fields()
	switch formOf(m.Descriptor()) {
	case timeForm:
		at := time.Unix(m.Get(fields.Get(0)).Int(), m.Get(fields.Get(1)).Int()).UTC()
		return at, checkYear(at)
	case decimalForm:
		return decimal.Text(m.Get(fields.Get(0)).Bytes(), int(m.Get(fields.Get(2)).Int()))
	case wrapperForm:
		return fromField(m, fields.Get(0), depth)
	}
	object := make(map[string]any, fields.Len())
	for i := range fields.Len() {
		f := fields.Get(i)
		if f.HasPresence() && !f.HasDefault() && !m.Has(f) {
			object[string(f.Name())] = nil
			continue
		}
		value, err := fromField(m, f, depth+1)
		if err != nil {
			return nil, codec.InField(string(f.Name()), err)
		}
		object[string(f.Name())] = value
	}
	return object, nil
}

func checkYear(at time.Time) error {
	if at.Year() < 1 || at.Year() > 9999 {
		return fmt.Errorf("a timestamp is in the years 1 to 9999, not in %d", at.Year())
	}
	return nil
}

// checkUnknown allows the unknown fields of a later schema, but refuses a known field with the wrong type. The
// library counts such a field as unknown too, so it would be read as empty.
func checkUnknown(m protoreflect.Message) error {
	for rest := m.GetUnknown(); len(rest) > 0; {
		number, _, size := protowire.ConsumeField(rest)
		if size < 0 {
			return protowire.ParseError(size)
		}
		if f := m.Descriptor().Fields().ByNumber(number); f != nil {
			return fmt.Errorf("field %q is not encoded as a %v, so the value was written with another schema", f.Name(), f.Kind())
		}
		rest = rest[size:]
	}
	return nil
}

func fromField(m protoreflect.Message, f protoreflect.FieldDescriptor, depth int) (_ any, err error) {
	value := m.Get(f)
	switch {
	case f.IsMap():
		object := make(map[string]any, value.Map().Len())
		value.Map().Range(func(key protoreflect.MapKey, item protoreflect.Value) bool {
			object[key.String()], err = fromSingle(f.MapValue(), item, depth+1)
			return err == nil
		})
		return object, err
	case f.IsList():
		list := make([]any, value.List().Len())
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = fromSingle(f, value.List().Get(i), depth+1)
		}
		return list, err
	default:
		return fromSingle(f, value, depth)
	}
}

func fromSingle(f protoreflect.FieldDescriptor, value protoreflect.Value, depth int) (any, error) {
	switch x := value.Interface().(type) {
	case protoreflect.Message:
		return fromMessage(x, depth)
	case protoreflect.EnumNumber:
		if known := f.Enum().Values().ByNumber(x); known != nil {
			return string(known.Name()), nil
		}
		return int64(x), nil
	case int32:
		return int64(x), nil
	case uint32:
		return int64(x), nil
	case uint64:
		if x > math.MaxInt64 {
			return new(big.Int).SetUint64(x), nil
		}
		return int64(x), nil
	case float32:
		return codec.Widen(x), nil
	case []byte:
		if x == nil {
			return []byte{}, nil // JSON would show nil as null.
		}
		return x, nil
	default:
		return x, nil
	}
}
