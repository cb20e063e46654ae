package spec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
)

// Config maps keys to values. Read from JSON, it holds what YAML would give:
// nil, bool, int, float64, string, []any and map[string]any.
type Config map[string]any

// Merge returns the keys of all layers. A later layer overrides an earlier one, but a null overrides nothing.
func Merge(layers ...Config) Config {
	merged := Config{}
	for _, layer := range layers {
		for key, value := range layer {
			if value != nil {
				merged[key] = value
			}
		}
	}
	return merged
}

// MarshalJSON writes a whole float as 128.0, at any depth, so that it is read back as a
// float. Java code that casts a setting to Double would fail on an Integer.
func (c Config) MarshalJSON() ([]byte, error) {
	data, err := json.Marshal(map[string]any(c)) // It also finds cycles, which withPoints would follow for ever.
	if err != nil {
		return nil, err
	}
	if pointed, changed := withPoints(reflect.ValueOf(map[string]any(c))); changed {
		return json.Marshal(pointed)
	}
	return data, nil
}

// withPoints returns a copy of v in which whole floats are numbers with a point, if it has any.
func withPoints(v reflect.Value) (value any, changed bool) {
	if v.Kind() == reflect.Interface {
		if v.IsNil() {
			return nil, false
		}
		v = v.Elem()
	}
	_, ownForm := v.Interface().(json.Marshaler)
	switch {
	case ownForm:
	case v.CanFloat() && v.Float() == math.Trunc(v.Float()) && math.Abs(v.Float()) < 1e21: // A larger one gets an exponent.
		return json.Number(strconv.FormatFloat(v.Float(), 'f', 1, 64)), true
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		items := make([]any, v.Len())
		for i := range items {
			item, differs := withPoints(v.Index(i))
			items[i], changed = item, changed || differs
		}
		value = items
	case v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String:
		items := make(map[string]any, v.Len())
		for key, old := range v.Seq2() {
			item, differs := withPoints(old)
			items[key.String()], changed = item, changed || differs
		}
		value = items
	}
	if !changed {
		value = v.Interface()
	}
	return value, changed
}

// UnmarshalJSON reads a number with no point or exponent as an int.
func (c *Config) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode((*map[string]any)(c)); err != nil {
		return err
	}
	withNumbers(map[string]any(*c))
	return nil
}

func withNumbers(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key := range v {
			v[key] = withNumbers(v[key])
		}
	case []any:
		for i := range v {
			v[i] = withNumbers(v[i])
		}
	case json.Number:
		if n, err := strconv.Atoi(string(v)); err == nil {
			return n
		}
		if f, err := v.Float64(); err == nil {
			return f
		}
	}
	return value
}

// Args are a class's arguments. In JSON, each argument names its type.
type Args []any

type arg struct {
	String *string  `json:"string,omitempty"`
	Bool   *bool    `json:"bool,omitempty"`
	Int    *int64   `json:"int,omitempty"`
	Int32  *int32   `json:"int32,omitempty"`
	Float  *float64 `json:"float,omitempty"`
	Bytes  []byte   `json:"bytes,omitempty"` // An argument with no field set is an empty []byte.
}

// MarshalJSON implements [json.Marshaler].
func (a Args) MarshalJSON() ([]byte, error) {
	args := make([]arg, len(a))
	for i, value := range a {
		switch v := value.(type) {
		case string:
			args[i].String = &v
		case bool:
			args[i].Bool = &v
		case int64:
			args[i].Int = &v
		case int32:
			args[i].Int32 = &v
		case float64:
			args[i].Float = &v
		case []byte:
			args[i].Bytes = v
		default:
			return nil, fmt.Errorf("argument %d is a %T: want a string, bool, int32, int64, float64 or []byte", i+1, v)
		}
	}
	return json.Marshal(args)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (a *Args) UnmarshalJSON(data []byte) error {
	var args []arg
	err := json.Unmarshal(data, &args)
	*a = nil
	for _, v := range args {
		*a = append(*a, v.value())
	}
	return err
}

func (a arg) value() any {
	switch {
	case a.String != nil:
		return *a.String
	case a.Bool != nil:
		return *a.Bool
	case a.Int != nil:
		return *a.Int
	case a.Int32 != nil:
		return *a.Int32
	case a.Float != nil:
		return *a.Float
	}
	return append([]byte{}, a.Bytes...)
}
