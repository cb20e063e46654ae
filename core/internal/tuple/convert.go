package tuple

import (
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Of converts a Go value. Strings and byte slices are shared, not copied.
func Of(x any) (Value, error) {
	switch x := x.(type) {
	case nil:
		return Value{}, nil
	case Value:
		return x, nil
	case string:
		return String(x), nil
	case int:
		return Int(int64(x)), nil
	case int64:
		return Int(x), nil
	case float64:
		return floatValue(x), nil
	case *int64:
		if x != nil {
			return Int(*x), nil
		}
	}
	return valueOf(reflect.ValueOf(x), 0)
}

func valueOf(x reflect.Value, depth int) (Value, error) {
	if depth > MaxDepth {
		return Value{}, errTooDeep
	}
	switch info := infoOf(x.Type()); info.shape {
	case asValue:
		v, _ := reflect.TypeAssert[Value](x)
		if !within(v, MaxDepth-depth) {
			return Value{}, errTooDeep
		}
		return v, nil
	case asAny, asPointer:
		if x.IsNil() {
			return Value{}, nil
		}
		x = x.Elem()
		if x.Kind() == reflect.Pointer || x.Kind() == reflect.Interface {
			depth++ // Otherwise a pointer to itself would recurse for ever.
		}
		return valueOf(x, depth)
	case asBool:
		return boolValue(x.Bool()), nil
	case asInt:
		return Int(x.Int()), nil
	case asUint:
		return uintValue(x.Uint()), nil
	case asFloat:
		return floatValue(x.Float()), nil
	case asBig:
		return bigValue(address(x).(*big.Int)), nil
	case asTime:
		t, _ := reflect.TypeAssert[time.Time](x)
		return timeValue(t), nil
	case asString:
		return String(x.String()), nil
	case asBytes:
		return bytesValue(x.Bytes()), nil
	case asBinary:
		b, err := address(x).(binaryCodec).MarshalBinary()
		return bytesValue(b), err
	case asList:
		return listOf(x, depth)
	case asMap:
		return mapOf(x, depth)
	case asStruct:
		return structOf(x, info, depth)
	}
	return Value{}, Check(x.Type())
}

func within(v Value, levels int) bool {
	if k := v.kind(); k != KindList && k != KindMap {
		return levels >= 0
	}
	return levels >= 0 && !slices.ContainsFunc(v.items(), func(item Value) bool { return !within(item, levels-1) })
}

func uintValue(u uint64) Value {
	if u <= math.MaxInt64 {
		return Int(int64(u))
	}
	return bigValue(new(big.Int).SetUint64(u))
}

func address(x reflect.Value) any {
	if x.CanAddr() {
		return x.Addr().Interface()
	}
	p := reflect.New(x.Type())
	p.Elem().Set(x)
	return p.Interface()
}

func listOf(x reflect.Value, depth int) (_ Value, err error) {
	items := make([]Value, x.Len())
	if texts, ok := reflect.TypeAssert[[]string](x); ok && depth < MaxDepth { // The commonest list needs no reflection.
		for i, text := range texts {
			items[i] = String(text)
		}
		return List(items), nil
	}
	for i := range items {
		if items[i], err = valueOf(x.Index(i), depth+1); err != nil {
			return Value{}, err
		}
	}
	return List(items), nil
}

func mapOf(x reflect.Value, depth int) (_ Value, err error) {
	type entry struct {
		order      string
		key, value Value
	}
	entries := make([]entry, 0, x.Len())
	for it := x.MapRange(); it.Next(); {
		var e entry
		if e.key, err = valueOf(it.Key(), depth+1); err != nil {
			return Value{}, err
		}
		if e.value, err = valueOf(it.Value(), depth+1); err != nil {
			return Value{}, err
		}
		e.order = KeyText([]Value{e.key}, []int{0}, new([]byte))
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.order, b.order) })
	items := make([]Value, 0, 2*len(entries))
	for _, e := range entries {
		items = append(items, e.key, e.value)
	}
	return listValue(KindMap, items), nil
}

func structOf(x reflect.Value, info *typeInfo, depth int) (Value, error) {
	items := make([]Value, 0, 2*len(info.byName))
	for _, f := range info.byName {
		if !f.IsExported() {
			return Value{}, Check(x.Type())
		}
		v, err := valueOf(x.Field(f.Index[0]), depth+1)
		if err != nil {
			return Value{}, err
		}
		items = append(items, String(f.name), v)
	}
	return listValue(KindMap, items), nil
}

// Decode stores v in the Go value that dst points to. A map fills a struct by
// field name, null gives the zero value, and a number must fit exactly.
func (v Value) Decode(dst any) error {
	if at, isTime := dst.(*time.Time); isTime && at != nil && v.kind() == KindTime { // Windows and joins decode a time for each tuple.
		*at = v.time()
		return nil
	}
	p := reflect.ValueOf(dst)
	if p.Kind() != reflect.Pointer || p.IsNil() {
		return fmt.Errorf("decoding needs a pointer, not %T", dst)
	}
	return decode(v, p.Elem())
}

func decode(v Value, x reflect.Value) error {
	x.SetZero()
	k := v.kind()
	isText := k == KindString || k == KindBytes
	switch info := infoOf(x.Type()); {
	case k == KindNull:
	case info.shape == asValue:
		x.Set(reflect.ValueOf(v))
	case info.shape == asAny:
		x.Set(reflect.ValueOf(v.Any()))
	case info.shape == asPointer:
		x.Set(reflect.New(x.Type().Elem()))
		return decode(v, x.Elem())
	case info.shape == asBool && k == KindBool:
		x.SetBool(v.num != 0)
	case info.shape == asTime && k == KindTime:
		*x.Addr().Interface().(*time.Time) = v.time()
	case info.shape == asBytes && k == KindBytes:
		x.SetBytes(v.bytes())
	case info.shape == asString && k == KindString:
		x.SetString(v.text())
	case info.shape == asBytes && isText:
		x.SetBytes([]byte(v.text()))
	case info.shape == asString && isText:
		x.SetString(string(v.bytes()))
	case info.shape == asBinary && isText:
		return address(x).(binaryCodec).UnmarshalBinary(v.bytes())
	case info.shape == asList && k == KindList:
		return decodeList(v.items(), x)
	case info.shape == asMap && k == KindMap:
		return decodeMap(v.items(), x)
	case info.shape == asStruct && k == KindMap:
		return decodeStruct(v.items(), x, info)
	case !decodeNumber(v, x, info.shape):
		return fmt.Errorf("the %s %.60q does not fit %s", k, v.String(), x.Type())
	}
	return nil
}

func decodeNumber(v Value, x reflect.Value, s shape) bool {
	if v.kind() == KindFloat && s != asFloat {
		v = canonicalFloat(v.float())
	}
	k, i := v.kind(), int64(v.num)
	whole := k == KindInt || k == KindBigInt
	switch {
	case s == asFloat && k == KindFloat && !x.OverflowFloat(v.float()):
		x.SetFloat(v.float())
	case s == asFloat && whole:
		f, _ := v.big().Float64()
		x.SetFloat(f)
	case s == asInt && k == KindInt && !x.OverflowInt(i):
		x.SetInt(i)
	case s == asUint && k == KindInt && i >= 0 && !x.OverflowUint(v.num):
		x.SetUint(v.num)
	case s == asUint && k == KindBigInt && v.big().IsUint64() && !x.OverflowUint(v.big().Uint64()):
		x.SetUint(v.big().Uint64())
	case s == asBig && whole:
		address(x).(*big.Int).Set(v.big())
	default:
		return false
	}
	return true
}

func decodeList(items []Value, x reflect.Value) error {
	if x.Kind() == reflect.Slice && len(items) > 0 {
		x.Grow(len(items))
		x.SetLen(len(items))
	}
	if x.Len() != len(items) {
		return fmt.Errorf("a list of %d does not fit %s", len(items), x.Type())
	}
	texts, _ := reflect.TypeAssert[[]string](x)
	for i, item := range items {
		if texts != nil && item.kind() == KindString {
			texts[i] = item.text()
		} else if err := decode(item, x.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func decodeMap(items []Value, x reflect.Value) error {
	x.Set(reflect.MakeMapWithSize(x.Type(), len(items)/2))
	key, value := reflect.New(x.Type().Key()).Elem(), reflect.New(x.Type().Elem()).Elem()
	for i := 0; i < len(items); i += 2 {
		if err := decode(items[i], key); err != nil {
			return err
		}
		if err := decode(items[i+1], value); err != nil {
			return err
		}
		if !key.Comparable() {
			return fmt.Errorf("a %s cannot be a key of %s", items[i].kind(), x.Type())
		}
		x.SetMapIndex(key, value)
	}
	return nil
}

// decodeStruct skips unknown names, so a reader may declare only the fields that it needs.
func decodeStruct(items []Value, x reflect.Value, info *typeInfo) error {
	for i := 0; i < len(items); i += 2 {
		at, found := slices.BinarySearchFunc(info.byName, items[i].String(), func(f structField, name string) int { return strings.Compare(f.name, name) })
		if !found {
			continue
		}
		f := &info.byName[at]
		if !f.IsExported() {
			return Check(x.Type())
		}
		if err := decode(items[i+1], x.Field(f.Index[0])); err != nil {
			return fmt.Errorf("field %q: %w", f.name, err)
		}
	}
	return nil
}
