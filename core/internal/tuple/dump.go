package tuple

import (
	"encoding/binary"
	"reflect"
)

// Dump appends what Append would for the Go value that pointer points to, except that
// maps are in no order. It builds no Value on the way, so it seldom allocates.
func Dump(b []byte, pointer any) ([]byte, error) {
	x, d := reflect.ValueOf(pointer).Elem(), dumper{out: b}
	d.dump(x, infoOf(x.Type()), 0)
	return d.out, d.err
}

type dumper struct {
	out []byte
	err error
}

func (d *dumper) open(k Kind, items int) {
	d.out = binary.AppendUvarint(append(d.out, byte(k)), uint64(items))
}

// dump encodes x, which must be addressable.
func (d *dumper) dump(x reflect.Value, info *typeInfo, depth int) {
	switch {
	case d.err != nil:
	case depth > MaxDepth:
		d.err = errTooDeep
	case info.shape == asValue:
		d.out = Append(d.out, *(*Value)(x.Addr().UnsafePointer()))
	case info.shape == asInt:
		d.out = Append(d.out, Int(x.Int()))
	case info.shape == asString:
		d.out = Append(d.out, String(x.String()))
	case info.shape == asList:
		d.open(KindList, x.Len())
		for i := range x.Len() {
			d.dump(x.Index(i), info.item(), depth+1)
		}
	case info.shape == asStruct:
		d.open(KindMap, 2*len(info.stored))
		for _, f := range info.stored {
			d.out = Append(d.out, String(f.name))
			d.dump(x.Field(f.index), f.typeInfo, depth+1)
		}
	case info.shape == asMap:
		d.entries(x, info, depth)
	case info.shape == asPointer && !x.IsNil() && info.item().shape == asStruct:
		d.dump(x.Elem(), info.item(), depth)
	default:
		var v Value
		v, d.err = valueOf(x, depth)
		d.out = Append(d.out, v)
	}
}

func (d *dumper) entries(x reflect.Value, info *typeInfo, depth int) {
	d.open(KindMap, 2*x.Len())
	// The commonest maps need no reflection.
	switch m := x.Interface().(type) {
	case map[string]int:
		dumpMap(d, m, func(n int) Value { return Int(int64(n)) })
	case map[string]int64:
		dumpMap(d, m, Int)
	case map[string]bool:
		dumpMap(d, m, boolValue)
	case map[string]string:
		dumpMap(d, m, String)
	default:
		key, value := reflect.New(x.Type().Key()).Elem(), reflect.New(x.Type().Elem()).Elem()
		keys := infoOf(key.Type())
		for it := x.MapRange(); it.Next(); {
			key.SetIterKey(it)
			value.SetIterValue(it)
			d.dump(key, keys, depth+1)
			d.dump(value, info.item(), depth+1)
		}
	}
}

func dumpMap[V any](d *dumper, m map[string]V, convert func(V) Value) {
	for key, value := range m {
		d.out = Append(Append(d.out, String(key)), convert(value))
	}
}
