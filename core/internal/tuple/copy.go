package tuple

import (
	"bytes"
	"math/big"
	"math/bits"
	"reflect"
	"strings"
	"time"
	"unsafe"
)

// Mutable reports whether two copies of a value of type t share memory that either of them could change.
func Mutable(t reflect.Type) bool { return infoOf(t).mutable }

// Measure returns about how many bytes of the heap the value at pointer refers to.
func Measure(pointer any) (int, error) { return walk(pointer, false) }

// Own replaces the parts of the value at pointer with equal copies, so that no string
// or slice in it keeps a larger one alive. It never writes to the old parts, which other
// goroutines may be reading. It returns what Measure would.
func Own(pointer any) (int, error) { return walk(pointer, true) }

// maxCopyDepth is above the depth of any value that can be encoded, pointers included.
const maxCopyDepth = 4 * MaxDepth

// A layout says which parts of a type refer to other memory.
type layout struct {
	refers  bool
	mutable bool
	stored  []fieldInfo // stored lists the stored fields of a struct.
	// hidden says that a struct has a mutable field that is not stored. That field may point into the
	// stored fields, as an index does, so copying the stored fields would leave it out of date.
	hidden bool
	// texts has the offsets of a value's strings, if it refers to nothing else.
	texts []uintptr
}

type fieldInfo struct {
	name  string
	index int
	*typeInfo
}

func layoutOf(t reflect.Type, info *typeInfo) (l layout) {
	switch info.shape {
	case asString:
		l.refers, l.texts = true, []uintptr{0}
	case asValue:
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
			field := infoOf(f.Type)
			switch {
			case fieldName(f) == "-" || !f.IsExported():
				l.hidden = l.hidden || !Fixed(f.Type) && f.Type.Kind() != reflect.String
			default:
				l.refers, l.mutable = l.refers || field.refers, l.mutable || field.mutable
				l.stored = append(l.stored, fieldInfo{fieldName(f), f.Index[0], field})
			}
		}
		l.texts = textsOf(t, l.stored)
	}
	return l
}

func textsOf(t reflect.Type, stored []fieldInfo) (offsets []uintptr) {
	for _, f := range stored {
		if f.refers && f.texts == nil {
			return nil
		}
		for _, offset := range f.texts {
			offsets = append(offsets, t.Field(f.index).Offset+offset)
		}
	}
	return offsets
}

// Fixed reports whether a value of type t refers to no other memory. A time's zone does not count.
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
	copies bool // If copies is false, the copier only measures.
	depth  int
	bytes  int
	err    error
}

func walk(pointer any, copies bool) (int, error) {
	x, c := reflect.ValueOf(pointer).Elem(), copier{copies: copies}
	c.visit(x, infoOf(x.Type()))
	return c.bytes, c.err
}

// count adds one allocation, which the allocator rounds up.
func (c *copier) count(size int) { c.bytes += (size + size/16 + 7) &^ 7 }

// visit measures x, and copies its parts if c.copies is set. x must be addressable.
func (c *copier) visit(x reflect.Value, info *typeInfo) {
	if !info.refers || c.err != nil {
		return
	}
	if c.depth == maxCopyDepth {
		c.err = errTooDeep
		return
	}
	if info.texts != nil {
		c.texts(x.Addr().UnsafePointer(), 1, 0, info.texts)
		return
	}
	c.depth++
	switch info.shape {
	case asValue:
		c.value((*Value)(x.Addr().UnsafePointer()))
	case asBig:
		i := (*big.Int)(x.Addr().UnsafePointer())
		c.count(i.BitLen() / 8)
		if c.copies {
			*i = *new(big.Int).Set(i)
		}
	case asBinary:
		c.binary(x)
	case asAny, asPointer:
		c.target(x)
	case asBytes, asList:
		c.list(x, info.item())
	case asMap:
		c.entries(x)
	case asStruct:
		c.fields(x, info)
	}
	c.depth--
}

// maxShared is the most bytes of strings that share one allocation.
const maxShared = 4 << 10

// texts visits the strings of n values that lie stride apart. Short strings share an allocation.
func (c *copier) texts(first unsafe.Pointer, n int, stride uintptr, offsets []uintptr) {
	at := func(i int, offset uintptr) *string { return (*string)(unsafe.Add(first, uintptr(i)*stride+offset)) }
	left := 0
	for i := range n {
		for _, offset := range offsets {
			left += len(*at(i, offset))
		}
	}
	c.count(left)
	if !c.copies {
		return
	}
	var room []byte
	for i := range n {
		for _, offset := range offsets {
			text := at(i, offset)
			size := len(*text)
			switch {
			case size == 0 || size > maxShared/8:
				*text = strings.Clone(*text)
			case size > len(room):
				room = make([]byte, min(left, maxShared))
				fallthrough
			default:
				*text = unsafe.String(&room[0], copy(room, *text))
				room = room[size:]
			}
			left -= size
		}
	}
}

func (c *copier) value(v *Value) {
	switch k := v.kind(); {
	case k == KindList || k == KindMap:
		items := v.items()
		c.count(len(items) * int(unsafe.Sizeof(*v)))
		if c.copies {
			items = append([]Value(nil), items...)
			*v = listValue(k, items)
		}
		for i := range items {
			c.value(&items[i])
		}
	case k >= KindString:
		c.count(v.length())
		if c.copies {
			*v = textValue(k, strings.Clone(v.text()))
		}
	}
}

// binary copies a value as eviction would, since only its type knows what it holds.
func (c *copier) binary(x reflect.Value) {
	var encoded []byte
	encoded, c.err = address(x).(binaryCodec).MarshalBinary()
	c.count(2 * len(encoded))
	if c.err != nil || !c.copies {
		return
	}
	fresh := reflect.New(x.Type())
	c.err = fresh.Interface().(binaryCodec).UnmarshalBinary(bytes.Clone(encoded))
	if c.err == nil {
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
	if boxed && !info.refers {
		return
	}
	if !boxed && !c.copies {
		c.visit(old, info)
		return
	}
	fresh := reflect.New(old.Type())
	fresh.Elem().Set(old)
	c.visit(fresh.Elem(), info)
	switch {
	case !boxed:
		x.Set(fresh)
	case c.copies:
		x.Set(fresh.Elem())
	}
}

func (c *copier) list(x reflect.Value, item *typeInfo) {
	n := x.Len()
	if x.Kind() == reflect.Slice && !x.IsNil() {
		if c.copies {
			// The copy keeps some spare capacity, so that the next append need not copy it again.
			fresh := reflect.MakeSlice(x.Type(), n, min(x.Cap(), 2*n))
			reflect.Copy(fresh, x)
			x.Set(fresh)
		}
		c.count(x.Cap() * int(x.Type().Elem().Size()))
	}
	if n > 0 && item.texts != nil {
		c.texts(x.Index(0).Addr().UnsafePointer(), n, x.Type().Elem().Size(), item.texts)
		return
	}
	for i := 0; i < n && item.refers; i++ {
		c.visit(x.Index(i), item)
	}
}

func (c *copier) entries(x reflect.Value) {
	if x.IsNil() {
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
	if c.copies {
		fresh = reflect.MakeMapWithSize(t, x.Len())
	} else if !keys.refers && !values.refers {
		return
	}
	key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
	for it := x.MapRange(); it.Next(); {
		key.SetIterKey(it)
		value.SetIterValue(it)
		if !keys.mutable || t.Key().Kind() == reflect.Interface && !infoOf(dynamicType(key)).mutable {
			c.visit(key, keys) // Only keys without pointers are copied: the copy of a pointer would be a different key.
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

func (c *copier) fields(x reflect.Value, info *typeInfo) {
	copies := c.copies
	for _, f := range info.stored {
		c.copies = copies && (!info.hidden || !f.mutable)
		c.visit(x.Field(f.index), f.typeInfo)
	}
	c.copies = copies
}
