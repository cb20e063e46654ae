package tuple

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"
	"unsafe"
)

type tree struct {
	Name     string
	Children []tree
	Nothing  struct{}
}

type flat struct {
	Text  string
	Inner struct {
		Raw   []byte
		Items []inner
	}
	At time.Time
}

func checkCodec[V any](t *testing.T, value V) {
	t.Helper()
	codec, want := CodecOf(reflect.TypeFor[V]()), encodedValue(t, &value)
	got, err := codec.Append(nil, unsafe.Pointer(&value))
	if err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%T is encoded as %q, %v; want %q", value, got, err, want)
	}
	var quick, plain V
	v, _, err := Read(want)
	if err := errors.Join(err, v.Decode(&plain)); err != nil {
		t.Fatal(err)
	}
	if !codec.Read(want, unsafe.Pointer(&quick)) || !bytes.Equal(encodedValue(t, &quick), encodedValue(t, &plain)) {
		t.Fatalf("got %+v, want %+v", quick, plain)
	}
	for cut := range len(want) {
		if codec.Read(want[:cut], unsafe.Pointer(new(V))) {
			t.Fatalf("took the first %d of %d bytes for a %T", cut, len(want), value)
		}
	}
}

func TestACodecAgreesWithReflection(t *testing.T) {
	checkCodec(t, sample())
	checkCodec(t, everything{})
	checkCodec(t, *nestedSample())
	checkCodec(t, nestedSample())
	checkCodec(t, tree{Name: "root", Children: []tree{{Name: "leaf"}, {Children: []tree{{}}}}})
	checkCodec(t, []Value{Int(1), String("two"), {}})
	checkCodec(t, make([]bool, 3000))
	checkCodec(t, "text")
	checkCodec(t, struct{}{})
}

func TestACodecLeavesAnotherTypeToReflection(t *testing.T) {
	type wider struct{ A, B int64 }
	for _, other := range []any{struct{ A int64 }{1}, struct{ A, C int64 }{1, 2}, struct{ A, B float64 }{1, 2}, nil} {
		if CodecOf(reflect.TypeFor[wider]()).Read(encodedValue(t, other), unsafe.Pointer(new(wider))) {
			t.Errorf("read %+v as its own type", other)
		}
	}
}

func TestACodecRefusesAValueThatIsTooDeep(t *testing.T) {
	var deep tree
	for range MaxDepth {
		deep = tree{Children: []tree{deep}}
	}
	if _, err := CodecOf(reflect.TypeFor[tree]()).Append(nil, unsafe.Pointer(&deep)); !errors.Is(err, errTooDeep) {
		t.Fatalf("got %v", err)
	}
}

func TestABackupUndoesChangesInPlace(t *testing.T) {
	fresh := func() (f flat) {
		f.Text, f.Inner.Raw, f.Inner.Items = "text", []byte{1, 2}, []inner{{1, "a"}, {2, "b"}}
		return f
	}
	backup, longer, value := NewBackup[flat](), fresh(), fresh()
	longer.Inner.Items = make([]inner, 9)
	backup.Take(&longer)
	backup.Take(&value)
	value.Inner.Raw[0], value.Inner.Items[1].HTTPURL = 9, "changed"
	restored := backup.Value()
	backup.Take(&longer)
	if !reflect.DeepEqual(restored, fresh()) {
		t.Fatalf("got %+v", restored)
	}
	if NewBackup[tree]() != nil || NewBackup[map[string]int]() != nil || NewBackup[[2][]int]() != nil || NewBackup[*inner]() != nil {
		t.Fatal("a value that can change in other ways has a backup")
	}
}

func TestOwnedStringsLeaveTheirBuffer(t *testing.T) {
	buffer := strings.Repeat("0123456789", 1000)
	var items []inner
	for length := range 700 {
		items = append(items, inner{uint64(length), buffer[length : 2*length]})
	}
	if _, err := Own(&items); err != nil {
		t.Fatal(err)
	}
	for length, item := range items {
		offset := uintptr(unsafe.Pointer(unsafe.StringData(item.HTTPURL))) - uintptr(unsafe.Pointer(unsafe.StringData(buffer)))
		if item.HTTPURL != buffer[length:2*length] || offset < uintptr(len(buffer)) {
			t.Fatalf("the string of %d bytes is %q, at offset %d of the buffer", length, item.HTTPURL, offset)
		}
	}
}
