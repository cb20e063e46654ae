package tuple

import (
	"encoding"
	"fmt"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// A shape is the way that a Go type maps to values.
type shape uint8

const (
	unsupported shape = iota
	asValue
	asAny
	asBool
	asInt
	asUint
	asFloat
	asBig
	asTime
	asString
	asBytes
	asBinary // The type has MarshalBinary and UnmarshalBinary.
	asPointer
	asList
	asMap
	asStruct
)

type binaryCodec interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

type typeInfo struct {
	shape  shape
	fields []structField // fields are a struct's fields, in the order of declaration.
	byName []structField // byName has the same fields, sorted by name.
	layout
	// item describes the elements. It is computed lazily, since a type may contain itself.
	item func() *typeInfo
}

type structField struct {
	name string
	reflect.StructField
}

// typeInfos caches the *typeInfo of each reflect.Type.
var typeInfos sync.Map

func infoOf(t reflect.Type) *typeInfo {
	if known, ok := typeInfos.Load(t); ok {
		return known.(*typeInfo)
	}
	info := &typeInfo{shape: shapeOf(t), item: sync.OnceValue(func() *typeInfo { return infoOf(t.Elem()) })}
	if info.shape == asStruct {
		for f := range t.Fields() {
			if name := fieldName(f); name != "-" {
				info.fields = append(info.fields, structField{name, f})
			}
		}
		info.byName = slices.SortedFunc(slices.Values(info.fields), func(a, b structField) int { return strings.Compare(a.name, b.name) })
	}
	info.layout = layoutOf(t, info)
	typeInfos.Store(t, info)
	return info
}

func shapeOf(t reflect.Type) shape {
	switch t {
	case reflect.TypeFor[Value]():
		return asValue
	case reflect.TypeFor[any]():
		return asAny
	case reflect.TypeFor[time.Time]():
		return asTime
	case reflect.TypeFor[big.Int]():
		return asBig
	}
	if reflect.PointerTo(t).Implements(reflect.TypeFor[binaryCodec]()) {
		return asBinary
	}
	switch zero := reflect.Zero(t); {
	case zero.CanInt():
		return asInt
	case zero.CanUint():
		return asUint
	case zero.CanFloat():
		return asFloat
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return asBytes
	}
	return map[reflect.Kind]shape{
		reflect.Bool: asBool, reflect.String: asString, reflect.Pointer: asPointer,
		reflect.Slice: asList, reflect.Array: asList, reflect.Map: asMap, reflect.Struct: asStruct,
	}[t.Kind()]
}

var wordBreak = regexp.MustCompile(`(\p{Ll}|\d)(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})`)

// fieldName is the field's `gust` tag, or else its name in snake case.
func fieldName(f reflect.StructField) string {
	if name := f.Tag.Get("gust"); name != "" {
		return name
	}
	return SnakeCase(f.Name)
}

// SnakeCase returns the name that a Go field has in a value.
func SnakeCase(name string) string {
	return strings.ToLower(wordBreak.ReplaceAllString(name, "${1}${3}_${2}${4}"))
}

// Check returns an error if values of type t cannot be sent or stored without loss.
func Check(t reflect.Type) error { return check(t, map[reflect.Type]bool{}) }

func check(t reflect.Type, seen map[reflect.Type]bool) error {
	if seen[t] {
		return nil
	}
	seen[t] = true
	switch info := infoOf(t); info.shape {
	case unsupported:
		return fmt.Errorf("type %s cannot be a value", t)
	case asMap:
		if err := check(t.Key(), seen); err != nil {
			return err
		}
		return check(t.Elem(), seen)
	case asPointer, asList:
		return check(t.Elem(), seen)
	case asStruct:
		for i, f := range info.byName {
			if !f.IsExported() {
				return fmt.Errorf("field %s of %s would be lost: export it, tag it `gust:\"-\"`, or give the type MarshalBinary and UnmarshalBinary", f.Name, t)
			}
			if i > 0 && f.name == info.byName[i-1].name {
				return fmt.Errorf("two fields of %s are named %q", t, f.name)
			}
			if err := check(f.Type, seen); err != nil {
				return fmt.Errorf("field %s of %s: %w", f.Name, t, err)
			}
		}
	}
	return nil
}

// Fits reports whether a value written as one type may be read as another. A
// nil type is unknown, and fits until a tuple shows otherwise.
func Fits(written, read reflect.Type) bool {
	if written == nil || read == nil {
		return true
	}
	a, b := family(written), family(read)
	return a == b || a == asAny || b == asAny
}

func family(t reflect.Type) shape {
	switch s := infoOf(t).shape; s {
	case asPointer:
		return family(t.Elem())
	case asValue:
		return asAny
	case asUint, asFloat, asBig:
		return asInt
	case asBytes, asBinary:
		return asString
	case asStruct:
		return asMap
	default:
		return s
	}
}
