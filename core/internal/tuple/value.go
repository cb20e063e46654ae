// Package tuple holds the data that moves through a topology: tagged values,
// their encodings, and the batches that carry them.
package tuple

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"time"
	"unsafe"
)

// Kind is a value's tag. The numbers are stored, so they never change.
type Kind uint8

// The kinds of value.
const (
	KindNull Kind = iota
	KindBool
	KindInt
	KindFloat
	KindTime
	KindString
	KindBytes
	KindBigInt // This is an integer outside the range of int64, kept as decimal text.
	KindList
	KindMap
)

func (k Kind) String() string {
	return [...]string{"null", "bool", "integer", "float", "time", "string", "bytes", "big integer", "list", "map"}[k]
}

// A Value is an immutable tagged value in two words. The zero Value is null.
//
// A scalar keeps its bits in num and points ptr at its kind's byte in
// scalarTags. Any other value points at its data and keeps its kind in the top
// byte of num, above its length. An interface would allocate for every string
// and most integers; copying bytes into the batch would make each reader
// allocate instead, or hand out strings that expire.
type Value struct {
	_   [0]func() // This field forbids ==, which would compare addresses.
	ptr unsafe.Pointer
	num uint64
}

var scalarTags [KindTime + 1]byte

const (
	kindShift  = 56
	lengthMask = 1<<kindShift - 1
)

func scalar(k Kind, bits uint64) Value { return Value{ptr: unsafe.Pointer(&scalarTags[k]), num: bits} }

func reference(k Kind, data unsafe.Pointer, length int) Value {
	return Value{ptr: data, num: uint64(k)<<kindShift | uint64(length)}
}

func (v Value) tagOffset() uintptr { return uintptr(v.ptr) - uintptr(unsafe.Pointer(&scalarTags)) }

func (v Value) kind() Kind {
	if at := v.tagOffset(); at < uintptr(len(scalarTags)) {
		return Kind(at)
	}
	return Kind(v.num >> kindShift)
}

// length returns the number of bytes or elements that v refers to.
func (v Value) length() int {
	if v.tagOffset() < uintptr(len(scalarTags)) {
		return 0
	}
	return int(v.num & lengthMask)
}

func boolValue(b bool) Value {
	if b {
		return scalar(KindBool, 1)
	}
	return scalar(KindBool, 0)
}

// Int returns an integer value.
func Int(i int64) Value { return scalar(KindInt, uint64(i)) }

func floatValue(f float64) Value { return scalar(KindFloat, math.Float64bits(f)) }

// String returns a string value.
func String(s string) Value { return textValue(KindString, s) }

func textValue(k Kind, s string) Value {
	return reference(k, unsafe.Pointer(unsafe.StringData(s)), len(s))
}

func bytesValue(b []byte) Value {
	return reference(KindBytes, unsafe.Pointer(unsafe.SliceData(b)), len(b))
}

func bigValue(i *big.Int) Value {
	if i.IsInt64() {
		return Int(i.Int64())
	}
	return textValue(KindBigInt, i.String())
}

// Nanoseconds since 1970 fit in a word for about 292 years either way.
const inlineSeconds = math.MaxInt64/int64(time.Second) - 1

func timeValue(t time.Time) Value {
	if s := t.Unix(); -inlineSeconds < s && s < inlineSeconds {
		return scalar(KindTime, uint64(t.UnixNano()))
	}
	if t.IsZero() {
		return reference(KindTime, nil, 0)
	}
	boxed := t.UTC()
	return reference(KindTime, unsafe.Pointer(&boxed), 0)
}

// List returns a list that refers to items.
func List(items []Value) Value { return listValue(KindList, items) }

// listValue returns a list or a map. A map's items are its keys and values in turn, sorted by key.
func listValue(k Kind, items []Value) Value {
	return reference(k, unsafe.Pointer(unsafe.SliceData(items)), len(items))
}

func (v Value) text() string   { return unsafe.String((*byte)(v.ptr), v.num&lengthMask) }
func (v Value) bytes() []byte  { return unsafe.Slice((*byte)(v.ptr), v.num&lengthMask) }
func (v Value) items() []Value { return unsafe.Slice((*Value)(v.ptr), v.num&lengthMask) }
func (v Value) float() float64 { return math.Float64frombits(v.num) }

func (v Value) big() *big.Int {
	if v.kind() == KindInt {
		return big.NewInt(int64(v.num))
	}
	i, _ := new(big.Int).SetString(v.text(), 10)
	return i
}

func (v Value) time() time.Time {
	switch v.ptr {
	case unsafe.Pointer(&scalarTags[KindTime]):
		return time.Unix(0, int64(v.num)).UTC()
	case nil:
		return time.Time{}
	}
	return *(*time.Time)(v.ptr)
}

// IsNull reports whether v is the zero Value.
func (v Value) IsNull() bool { return v.kind() == KindNull }

// Any returns v as nil, bool, int64, *big.Int, float64, time.Time (in UTC),
// string, []byte, []any or map[string]any.
func (v Value) Any() any {
	switch v.kind() {
	case KindBool:
		return v.num != 0
	case KindInt:
		return int64(v.num)
	case KindFloat:
		return v.float()
	case KindTime:
		return v.time()
	case KindString:
		return v.text()
	case KindBytes:
		return v.bytes()
	case KindBigInt:
		return v.big()
	case KindList:
		list := make([]any, len(v.items()))
		for i, item := range v.items() {
			list[i] = item.Any()
		}
		return list
	case KindMap:
		items := v.items()
		m := make(map[string]any, len(items)/2)
		for i := 0; i < len(items); i += 2 {
			m[items[i].String()] = items[i+1].Any()
		}
		return m
	}
	return nil
}

// String returns the text of a string value, and a readable form of any other value.
func (v Value) String() string {
	if v.kind() == KindString {
		return v.text()
	}
	return fmt.Sprint(v.Any())
}

// MarshalJSON writes v as encoding/json writes [Value.Any], except that NaN
// and the infinities, which JSON lacks, become strings.
func (v Value) MarshalJSON() ([]byte, error) {
	switch v.kind() {
	case KindFloat:
		if f := v.float(); math.IsNaN(f) || math.IsInf(f, 0) {
			return json.Marshal(v.String())
		}
	case KindTime:
		return json.Marshal(v.time().Format(time.RFC3339Nano))
	case KindList:
		return json.Marshal(append([]Value{}, v.items()...))
	case KindMap:
		items := v.items()
		m := make(map[string]Value, len(items)/2)
		for i := 0; i < len(items); i += 2 {
			m[items[i].String()] = items[i+1]
		}
		return json.Marshal(m)
	}
	return json.Marshal(v.Any())
}
