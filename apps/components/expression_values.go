package components

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"unicode/utf8"
)

// A bigInt is an integer beyond 64 bits in an expression. The library would follow a bare
// pointer, and then print the struct behind it. Arithmetic and ordering refuse this type.
type bigInt struct{ *big.Int }

// bigInts holds one bigInt for each value in a run, so that equal ones are one key of a map.
type bigInts map[string]bigInt

// imported converts the result of core.Value.Any to the library's own types, at any depth. It changes lists and
// maps in place, as they are copies.
func (known bigInts) imported(value any) any {
	switch v := value.(type) {
	case int64:
		return int(v)
	case *big.Int:
		digits := v.String()
		if _, ok := known[digits]; !ok {
			known[digits] = bigInt{v}
		}
		return known[digits]
	case []any:
		for i, item := range v {
			v[i] = known.imported(item)
		}
	case map[string]any:
		for key, item := range v {
			v[key] = known.imported(item)
		}
	}
	return value
}

// exported returns a copy of a result in which each bigInt is a *big.Int again.
func exported(value any) any {
	switch v := value.(type) {
	case bigInt:
		return v.Int
	case []byte:
		return v
	}
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Slice, reflect.Array:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = exported(v.Index(i).Interface())
		}
		return list
	case reflect.Map:
		entries := make(map[any]any, v.Len())
		for key, item := range v.Seq2() {
			entries[exported(key.Interface())] = exported(item.Interface())
		}
		return entries
	}
	return value
}

func fitsInt(f float64) bool { return f >= math.MinInt64 && f < -math.MinInt64 }

// mapKey gives equal numbers one type, since the library finds a map's key by type and value.
func mapKey(key any) any {
	switch k := key.(type) {
	case int64: // The methods of times return this type.
		return int(k)
	case float64:
		if k == math.Trunc(k) && fitsInt(k) {
			return int(k)
		}
	}
	return key
}

// withMapKeys applies mapKey to the keys of the map that fromPairs has built.
func withMapKeys(value any) any {
	entries, ok := value.(map[any]any)
	if !ok {
		return value
	}
	result := make(map[any]any, len(entries))
	for key, item := range entries {
		result[mapKey(key)] = item
	}
	return result
}

// stringArgument keeps string() from printing bytes as a list of numbers.
func stringArgument(value any) (any, error) {
	data, isBytes := value.([]byte)
	if !isBytes {
		return value, nil
	}
	if !utf8.Valid(data) {
		return nil, errors.New("string: the bytes are not UTF-8 text")
	}
	return string(data), nil
}

// intArgument refuses a float for which int() would give an arbitrary result.
func intArgument(value any) (any, error) {
	if f, isFloat := value.(float64); isFloat && !fitsInt(f) {
		return nil, fmt.Errorf("int: %v does not fit in 64 bits", f)
	}
	return value, nil
}

// floatArgument lets float() take a bigInt.
func floatArgument(value any) any {
	if n, isBig := value.(bigInt); isBig {
		f, _ := n.Float64()
		return f
	}
	return value
}

// typeArgument makes type() report a bigInt as an integer.
func typeArgument(value any) any {
	if _, isBig := value.(bigInt); isBig {
		return 0
	}
	return value
}
