package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/internal/nearest"
)

// Pairs is the type of an option that maps names to strings, and keeps the order in which they were written. A
// name that is written alone, or in a list, maps to itself.
type Pairs []struct{ Name, Value string }

// An Option describes one field of a class's options.
type Option struct {
	Name     string   `json:"name"`
	Type     string   `json:"type"`
	Doc      string   `json:"doc"`
	Default  string   `json:"default,omitempty"`
	Required bool     `json:"required,omitempty"`
	OneOf    []string `json:"one_of,omitempty"`

	index []int
}

var typeNames = map[reflect.Type]string{
	reflect.TypeFor[string]():        "text",
	reflect.TypeFor[bool]():          "bool",
	reflect.TypeFor[int]():           "integer",
	reflect.TypeFor[float64]():       "number",
	reflect.TypeFor[time.Duration](): "duration",
	reflect.TypeFor[[]string]():      "list",
	reflect.TypeFor[Pairs]():         "map",
}

func optionsOf(t reflect.Type) []Option {
	options := []Option{}
	for _, f := range reflect.VisibleFields(t) {
		if f.Anonymous || !f.IsExported() {
			continue
		}
		o := Option{
			Name: tuple.FieldsOf(reflect.StructOf([]reflect.StructField{{Name: f.Name, Type: f.Type, Tag: f.Tag}}))[0].Name,
			Type: typeNames[f.Type], Doc: f.Tag.Get("doc"), Default: f.Tag.Get("default"), Required: f.Tag.Get("required") == "true",
			index: f.Index,
		}
		if o.Type == "" {
			panic(fmt.Sprintf("registry: option %s of %v cannot be a %v", f.Name, t, f.Type))
		}
		if choices := f.Tag.Get("oneof"); choices != "" {
			o.OneOf = strings.Split(choices, ",")
		}
		options = append(options, o)
	}
	return options
}

// decode reads a component's arguments: none, or one JSON object in a string.
func (c *Class) decode(args []any) (any, error) {
	given, err := c.given(args)
	if err != nil {
		return nil, err
	}
	options := reflect.New(c.options).Elem()
	for _, o := range c.Options {
		value := given[o.Name]
		if value.Type == gjson.Null && o.Default != "" {
			value = gjson.Result{Type: gjson.String, Str: o.Default}
		}
		field := options.FieldByIndex(o.index)
		if value.Type != gjson.Null {
			err = o.set(field.Addr().Interface(), value)
		}
		if err == nil && o.Required && (value.Type == gjson.Null || isEmpty(field)) {
			err = fmt.Errorf("it is required: %s", o.Doc)
		}
		if err != nil {
			return nil, &Error{Option: o.Name, Err: err}
		}
	}
	return options.Interface(), nil
}

func isEmpty(v reflect.Value) bool {
	return (v.Kind() == reflect.String || v.Kind() == reflect.Slice) && v.Len() == 0
}

func (c *Class) given(args []any) (map[string]gjson.Result, error) {
	given := map[string]gjson.Result{}
	if len(args) == 0 {
		return given, nil
	}
	text, _ := args[0].(string)
	object := gjson.Parse(text)
	if len(args) > 1 || !json.Valid([]byte(text)) || !object.IsObject() {
		return nil, fmt.Errorf("%s takes one argument: its options as a JSON object, in a string", c.Name)
	}
	var names []string
	for _, o := range c.Options {
		names = append(names, o.Name)
	}
	for name, value := range object.ForEach {
		if !slices.Contains(names, name.Str) {
			return nil, &Error{Option: name.Str, Err: nearest.Unknown("option", name.Str, names)}
		}
		if _, twice := given[name.Str]; twice {
			return nil, &Error{Option: name.Str, Err: errors.New("it is given twice")}
		}
		given[name.Str] = value
	}
	return given, nil
}

// set stores value in field. Any scalar may be in quotes, because YAML files pass all scalars as strings.
func (o Option) set(field any, value gjson.Result) (err error) {
	switch field := field.(type) {
	case *[]string:
		return setList(field, value)
	case *Pairs:
		return setPairs(field, value)
	}
	text, err := scalar(value)
	if err != nil {
		return err
	}
	if o.OneOf != nil && !slices.Contains(o.OneOf, text) {
		return nearest.Unknown("value", text, o.OneOf)
	}
	if want := setScalar(field, text); want != "" {
		return fmt.Errorf("want %s, not %q", want, text)
	}
	return nil
}

// setScalar parses text into field. If text is not valid, it returns a description of a valid value.
func setScalar(field any, text string) (want string) {
	var err error
	switch field := field.(type) {
	case *string:
		*field = text
	case *bool:
		at := slices.Index([]string{"true", "yes", "on", "false", "no", "off"}, strings.ToLower(text))
		*field = at < 3
		if at < 0 {
			return "true or false"
		}
	case *int:
		if *field, err = strconv.Atoi(text); err != nil || *field < 0 {
			return "a whole number, 0 or more"
		}
	case *float64:
		if *field, err = strconv.ParseFloat(text, 64); err != nil {
			return "a number"
		}
	case *time.Duration:
		if *field, err = time.ParseDuration(strings.ReplaceAll(text, " ", "")); err != nil || *field < 0 {
			return "a length of time, such as 500ms, 30s, 5m or 24h"
		}
	}
	return ""
}

func scalar(value gjson.Result) (string, error) {
	switch value.Type {
	case gjson.String:
		return value.Str, nil
	case gjson.JSON:
		return "", errors.New("want one value, not a list or a map; text that begins with [ or { needs quotes")
	case gjson.Null:
		return "", errors.New("a value is missing")
	}
	return value.Raw, nil
}

// setList treats a single value as a list with one item.
func setList(list *[]string, value gjson.Result) error {
	if value.IsObject() {
		return errors.New("want a list, not a map")
	}
	for _, item := range value.Array() {
		text, err := scalar(item)
		if err != nil {
			return err
		}
		*list = append(*list, text)
	}
	return nil
}

func setPairs(pairs *Pairs, value gjson.Result) error {
	seen := map[string]bool{}
	add := func(name, value gjson.Result) error {
		key, err := scalar(name)
		if err != nil {
			return err
		}
		text, err := scalar(value)
		if err != nil {
			return fmt.Errorf("%q: %w", key, err)
		}
		if seen[key] {
			return fmt.Errorf("%q is given twice", key)
		}
		seen[key] = true
		*pairs = append(*pairs, struct{ Name, Value string }{key, text})
		return nil
	}
	for _, item := range value.Array() {
		if !item.IsObject() {
			if err := add(item, item); err != nil {
				return err
			}
			continue
		}
		for name, value := range item.ForEach {
			if err := add(name, value); err != nil {
				return err
			}
		}
	}
	return nil
}
