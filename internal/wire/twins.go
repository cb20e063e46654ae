// Package wire is the border between plain values and generated Thrift types.
package wire

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/thrift/gen/cluster"
)

// Twin converts a value of package protocol to the matching generated struct, its twin, or back.
// Twins have the same fields in the same order, and a test checks that. The
// result may share slices and maps with the original.
func Twin[T any](from any) (T, error) {
	var to T
	err := convert(reflect.ValueOf(&to).Elem(), reflect.ValueOf(from))
	return to, err
}

func convert(to, from reflect.Value) error {
	if from.Kind() == reflect.Pointer {
		if from.IsNil() {
			return nil
		}
		from = from.Elem()
	}
	if to.Kind() == reflect.Pointer {
		to.Set(reflect.New(to.Type().Elem()))
		to = to.Elem()
	}
	switch {
	case from.CanInt() && to.CanInt():
		to.SetInt(from.Int())
		return nil
	case from.Type() == to.Type() && !from.IsZero():
		to.Set(from)
		return nil
	}
	if special, ok := specials[[2]reflect.Type{from.Type(), to.Type()}]; ok {
		return special(to, from)
	}
	switch to.Kind() {
	case reflect.Struct:
		for i := range to.NumField() {
			if err := convert(to.Field(i), from.Field(i)); err != nil {
				return err
			}
		}
	case reflect.Slice:
		to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
		for i := range from.Len() {
			if err := convert(to.Index(i), from.Index(i)); err != nil {
				return err
			}
		}
	case reflect.Map: // The keys are strings, and the values are scalars.
		to.Set(reflect.MakeMapWithSize(to.Type(), from.Len()))
		for key, value := range from.Seq2() {
			to.SetMapIndex(key, value.Convert(to.Type().Elem()))
		}
	default:
		to.Set(from.Convert(to.Type()))
	}
	return nil
}

// specials holds the conversions between twins that differ in form, by source type and target type.
var specials = map[[2]reflect.Type]func(to, from reflect.Value) error{}

func special[From, To any](f func(From) (To, error)) {
	specials[[2]reflect.Type{reflect.TypeFor[From](), reflect.TypeFor[To]()}] = func(to, from reflect.Value) error {
		value, err := f(from.Interface().(From))
		to.Set(reflect.ValueOf(value))
		return err
	}
}

func init() {
	special(func(t time.Time) (cluster.UnixNanos, error) { return cluster.UnixNanos(t.UnixNano()), nil })
	special(func(n cluster.UnixNanos) (time.Time, error) { return time.Unix(0, int64(n)), nil })
	special(configText)
	special(func(text cluster.JSON) (spec.Config, error) { return ParseConfig(string(text)) })
	special(func(owners []uint16) ([]byte, error) {
		data := make([]byte, 2*len(owners))
		for i, owner := range owners {
			binary.BigEndian.PutUint16(data[2*i:], owner)
		}
		return data, nil
	})
	special(func(data []byte) ([]uint16, error) {
		owners := make([]uint16, len(data)/2)
		for i := range owners {
			owners[i] = binary.BigEndian.Uint16(data[2*i:])
		}
		return owners, nil
	})
	special(func(t spec.Topology) (wire cluster.Topology, err error) {
		wire.Name = t.Name
		if wire.Config, err = configText(t.Config); err == nil {
			wire.Graph, err = ToStorm(t)
		}
		return wire, err
	})
	special(func(t cluster.Topology) (spec.Topology, error) { return FromStorm(t.Name, string(t.Config), t.Graph) })
}

func configText(config spec.Config) (cluster.JSON, error) {
	data, err := json.Marshal(config)
	return cluster.JSON(data), err
}

// ParseConfig reads a JSON object. An empty text gives no settings.
func ParseConfig(text string) (config spec.Config, err error) {
	if text == "" {
		return nil, nil
	}
	if err := json.Unmarshal([]byte(text), &config); err != nil {
		return nil, fmt.Errorf("the configuration is not a JSON object: %w", err)
	}
	return config, nil
}
