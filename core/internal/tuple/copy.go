package tuple

import (
	"bytes"
	"maps"
	"math/big"
	"math/bits"
	"reflect"
	"strings"
	"time"
	"unsafe"
)

// The functions here take a pointer to a Go value of a type that passes Check. They
// replace its parts with equal copies, and never write to memory that it refers to,
// which other goroutines may be reading.

// Mutable reports whether a copy of a t shares memory with it that either could change.
func Mutable(t reflect.Type) bool { return infoOf(t).mutable }

// Measure returns about how many bytes of the heap a value refers to.
func Measure(pointer any) (int, error) { return walk(pointer, measuring) }

// Detach makes a value share nothing that could change. Fields that are not
// stored are cleared if they might refer to those that are.
func Detach(pointer any) error {
	_, err := walk(pointer, detaching)
	return err
}

// Own makes a value share no memory at all, so that no string or slice in it keeps
// a larger one alive. It returns what Measure would.
func Own(pointer any) (int, error) { return walk(pointer, owning) }

type copyMode uint8

const (
	measuring copyMode = iota
	detaching
	owning
)

// maxCopyDepth is above the depth of any value that can be encoded, pointers included.
const maxCopyDepth = 4 * MaxDepth

// A layout says which parts of a type refer to other memory.
type layout struct {
	refers    bool
	mutable   bool
	referring []fieldInfo // the stored fields of a struct that refer
	// hidden says that a struct has a mutable field that is not stored. It may be an
	// index of the stored fields, which a copy of those would leave out of date.
	hidden bool
}

type fieldInfo struct {
	index int
	*typeInfo
}

func layoutOf(t reflect.Type, info *typeInfo) (l layout) {
	switch info.shape {
	case asString, asValue:
		l.refers = true
	case asBinary:
		l.refers = !Fixed(t)
		l.mutable = l.refers
	case asAny, asBig, asBytes, asPointer, asMap, asList:
		if t.Kind() == reflect.Array {
			item := infoOf(t.Elem())
			return layout{refers: item.refers, mutable: item.mutable}
		}
		l.refers, l.mutable = true, true
	case asStruct:
		for f := range t.Fields() {
			switch field := infoOf(f.Type); {
			case fieldName(f) == "-" || !f.IsExported():
				l.hidden = l.hidden || !Fixed(f.Type) && f.Type.Kind() != reflect.String
			case field.refers:
				l.refers, l.mutable = true, l.mutable || field.mutable
				l.referring = append(l.referring, fieldInfo{f.Index[0], field})
			}
		}
	}
	return l
}

// Fixed reports whether a t refers to no other memory. A time's zone does not count.
func Fixed(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return Fixed(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if !Fixed(f.Type) && t != reflect.TypeFor[time.Time]() {
				return false
			}
		}
		return true
	}
	return t.Kind() <= reflect.Complex128
}

// A copier visits the parts of one value.
type copier struct {
	mode  copyMode
	depth int
	bytes int
	err   error
}

func walk(pointer any, mode copyMode) (int, error) {
	x, c := reflect.ValueOf(pointer).Elem(), copier{mode: mode}
	c.visit(x, infoOf(x.Type()))
	return c.bytes, c.err
}

// count adds one allocation, which the allocator rounds up.
func (c *copier) count(size int) { c.bytes += (size + size/16 + 7) &^ 7 }

// enters reports whether there is anything to do in a value of this type.
func (c *copier) enters(info *typeInfo) bool {
	return c.err == nil && (info.mutable || info.refers && c.mode != detaching)
}

// visit takes an addressable x.
func (c *copier) visit(x reflect.Value, info *typeInfo) {
	if !c.enters(info) {
		return
	}
	if c.depth == maxCopyDepth {
		c.err = errTooDeep
		return
	}
	c.depth++
	switch info.shape {
	case asString:
		c.count(x.Len())
		if c.mode == owning {
			x.SetString(strings.Clone(x.String()))
		}
	case asValue:
		c.value((*Value)(x.Addr().UnsafePointer()))
	case asBig:
		i := (*big.Int)(x.Addr().UnsafePointer())
		c.count(i.BitLen() / 8)
		if c.mode != measuring {
			*i = *new(big.Int).Set(i)
		}
	case asBinary:
		c.binary(x)
	case asAny, asPointer:
		c.target(x)
	case asBytes, asList:
		c.list(x)
	case asMap:
		c.entries(x)
	case asStruct:
		c.fields(x, info)
	}
	c.depth--
}

func (c *copier) value(v *Value) {
	switch k := v.kind(); {
	case k == KindList || k == KindMap:
		items := v.items()
		c.count(len(items) * int(unsafe.Sizeof(*v)))
		if c.mode == owning {
			items = append([]Value(nil), items...)
			*v = listValue(k, items)
		}
		for i := range items {
			c.value(&items[i])
		}
	case k >= KindString:
		c.count(v.length())
		if c.mode == owning {
			*v = textValue(k, strings.Clone(v.text()))
		}
	}
}

// binary copies a value as eviction would, since only its type knows what it holds.
func (c *copier) binary(x reflect.Value) {
	var encoded []byte
	encoded, c.err = address(x).(binaryCodec).MarshalBinary()
	c.count(2 * len(encoded))
	if c.err != nil || c.mode == measuring {
		return
	}
	fresh := reflect.New(x.Type())
	if c.err = fresh.Interface().(binaryCodec).UnmarshalBinary(bytes.Clone(encoded)); c.err == nil {
		x.Set(fresh.Elem())
	}
}

// target visits what a pointer or an interface holds.
func (c *copier) target(x reflect.Value) {
	if x.IsNil() {
		return
	}
	old, boxed := x.Elem(), x.Kind() == reflect.Interface
	info := infoOf(old.Type())
	c.count(int(old.Type().Size()))
	if boxed && !c.enters(info) {
		return
	}
	if !boxed && c.mode == measuring {
		c.visit(old, info)
		return
	}
	fresh := reflect.New(old.Type())
	fresh.Elem().Set(old)
	c.visit(fresh.Elem(), info)
	switch {
	case !boxed:
		x.Set(fresh)
	case c.mode != measuring:
		x.Set(fresh.Elem())
	}
}

func (c *copier) list(x reflect.Value) {
	n, item := x.Len(), x.Type().Elem()
	if x.Kind() == reflect.Slice && !x.IsNil() {
		// An owned slice keeps some room, so that the next append need not copy it again.
		switch room := min(x.Cap(), 2*n); {
		case c.mode == measuring:
		case item.Kind() == reflect.Uint8:
			x.SetBytes(append(make([]byte, 0, room), x.Bytes()...))
		case c.mode == detaching: // growing a full slice copies it with one allocation
			x.SetCap(n)
			x.Grow(1)
		default:
			fresh := reflect.MakeSlice(x.Type(), n, room)
			reflect.Copy(fresh, x)
			x.Set(fresh)
		}
		c.count(x.Cap() * int(item.Size()))
	}
	info := infoOf(item)
	for i := 0; i < n && c.enters(info); i++ {
		c.visit(x.Index(i), info)
	}
}

func (c *copier) entries(x reflect.Value) {
	if x.IsNil() || c.mode == detaching && cloneFlatMap(x) {
		return
	}
	t := x.Type()
	// A map has a header, and a power of two of slots that are at most seven eighths full.
	slots := 8
	if x.Len() > slots {
		slots = 1 << bits.Len(uint(x.Len()*8/7))
	}
	c.count(48 + slots*int(1+t.Key().Size()+t.Elem().Size()))
	keys, values := infoOf(t.Key()), infoOf(t.Elem())
	var fresh reflect.Value
	if c.mode != measuring {
		fresh = reflect.MakeMapWithSize(t, x.Len())
	} else if !keys.refers && !values.refers {
		return
	}
	key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
	for it := x.MapRange(); it.Next(); {
		key.SetIterKey(it)
		value.SetIterValue(it)
		if !keys.mutable || t.Key().Kind() == reflect.Interface && !infoOf(dynamicType(key)).mutable {
			c.visit(key, keys) // the copy of a pointer would be another key
		}
		c.visit(value, values)
		if fresh.IsValid() {
			fresh.SetMapIndex(key, value)
		}
	}
	if fresh.IsValid() {
		x.Set(fresh)
	}
}

// dynamicType returns the type of what an interface holds, or its own if it is nil.
func dynamicType(x reflect.Value) reflect.Type {
	if x.IsNil() {
		return x.Type()
	}
	return x.Elem().Type()
}

// cloneFlatMap copies the commonest maps ten times as fast as reflection does.
func cloneFlatMap(x reflect.Value) bool {
	switch m := x.Addr().Interface().(type) {
	case *map[string]int:
		*m = maps.Clone(*m)
	case *map[string]int64:
		*m = maps.Clone(*m)
	case *map[string]float64:
		*m = maps.Clone(*m)
	case *map[string]bool:
		*m = maps.Clone(*m)
	case *map[string]string:
		*m = maps.Clone(*m)
	default:
		return false
	}
	return true
}

func (c *copier) fields(x reflect.Value, info *typeInfo) {
	mode := c.mode
	if info.hidden && mode == detaching {
		stored := reflect.New(x.Type()).Elem()
		for _, f := range info.fields {
			if f.IsExported() {
				stored.Field(f.Index[0]).Set(x.Field(f.Index[0]))
			}
		}
		x.Set(stored)
	}
	for _, f := range info.referring {
		if info.hidden && mode == owning && f.mutable {
			c.mode = measuring
		}
		c.visit(x.Field(f.index), f.typeInfo)
		c.mode = mode
	}
}
