package tuple

import (
	"bytes"
	"errors"
	"math/big"
	"reflect"
	"testing"
	"time"
)

type nested struct {
	Text    string
	Bytes   []byte
	Numbers [2]float64
	Lists   [][]string
	Counts  map[string]int
	ByID    map[uint8]*nested
	Any     any
	Value   Value
	Big     *big.Int
	At      time.Time
	Next    *nested
}

func nestedSample() *nested {
	inner := nested{Text: "inner", Any: []any{int64(1), map[string]any{"k": "v"}}}
	return &nested{
		Text: "text", Bytes: []byte{0, 1}, Numbers: [2]float64{1.5, -2}, Lists: [][]string{{"a", ""}, nil},
		Counts: map[string]int{"a": 1, "b": 2, "c": 3}, ByID: map[uint8]*nested{1: &inner, 2: nil}, Any: "any",
		Value: List([]Value{String("s"), Int(3), List(nil)}), Big: new(big.Int).Lsh(big.NewInt(1), 80), At: time.Unix(5, 6).UTC(), Next: &inner,
	}
}

func encodedValue(t *testing.T, x any) []byte {
	t.Helper()
	v, err := Of(x)
	if err != nil {
		t.Fatal(err)
	}
	return Append(nil, v)
}

func TestOwnedValueIsEqualAndSharesNothing(t *testing.T) {
	original := nestedSample()
	owned := original
	size, err := Own(&owned)
	if measured, _ := Measure(&owned); err != nil || size != measured || size < 3*int(reflect.TypeFor[nested]().Size()) {
		t.Fatalf("Own gave %d bytes and %v; Measure gave %d", size, err, measured)
	}
	original.Bytes[0], original.Lists[0][0], original.Counts["a"], original.Next.Text = 9, "changed", 9, "changed"
	original.Next.Any.([]any)[1].(map[string]any)["k"] = "changed"
	original.Big.SetBit(original.Big, 0, 1)
	if !bytes.Equal(encodedValue(t, owned), encodedValue(t, nestedSample())) {
		t.Fatalf("got %+v", owned)
	}
}

func TestDumpDecodesToAnEqualValue(t *testing.T) {
	dumped, err := Dump(nil, nestedSample())
	v, rest, err2 := Read(dumped)
	var got nested
	if err = errors.Join(err, err2, v.Decode(&got)); err != nil || len(rest) > 0 || !bytes.Equal(encodedValue(t, &got), encodedValue(t, nestedSample())) {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestValueThatContainsItselfIsTooDeepToCopy(t *testing.T) {
	loop := new(nested)
	loop.Next, loop.ByID = loop, map[uint8]*nested{1: loop, 2: loop}
	_, dumping := Dump(nil, loop)
	_, measuring := Measure(loop)
	_, owning := Own(loop)
	for _, err := range []error{dumping, measuring, owning} {
		if !errors.Is(err, errTooDeep) {
			t.Errorf("got %v", err)
		}
	}
}
