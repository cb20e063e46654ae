package components

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/registry"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/core/window"
	"github.com/gust-stream/gust/drpc"
)

func optionError(option, format string, args ...any) error {
	return &registry.Error{Option: option, Err: fmt.Errorf(format, args...)}
}

func named(names []string) []core.Field {
	fields := make([]core.Field, len(names))
	for i, name := range names {
		fields[i].Name = name
	}
	return fields
}

func emits(names ...[]string) []core.Stream {
	return []core.Stream{{Name: core.DefaultStream, Fields: named(slices.Concat(names...))}}
}

func namesOf(pairs registry.Pairs) (names []string) {
	for _, p := range pairs {
		names = append(names, p.Name)
	}
	return names
}

func valuesOf(pairs registry.Pairs) (values []string) {
	for _, p := range pairs {
		values = append(values, p.Value)
	}
	return values
}

func without(names []string, unwanted ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(unwanted, name) })
}

// passThrough lists the fields that travel with a tuple for a later component. Parsers and maps always pass
// them on, and sinks and tables leave them out.
var passThrough = []string{drpc.ReturnInfo, window.WatermarkField}

// withPassThrough adds the input's passThrough fields to names.
func withPassThrough(at *registry.Site, names []string) []string {
	names = slices.Clone(names)
	for _, name := range without(passThrough, names...) {
		if slices.Contains(at.Fields, name) {
			names = append(names, name)
		}
	}
	return names
}

// chosen returns the fields that the option "fields" names, or else the input's own.
func chosen(at *registry.Site, fields []string) ([]string, error) {
	if len(fields) > 0 {
		return fields, at.Need("fields", fields...)
	}
	fields = without(at.Fields, passThrough...)
	if len(fields) == 0 {
		return nil, optionError("fields", "the inputs have no field in common")
	}
	return fields, nil
}

// pick appends a tuple's named fields to row.
func pick(row core.Values, in *core.Tuple, names []string) core.Values {
	for _, name := range names {
		row = append(row, in.Get(name))
	}
	return row
}

// valueOf converts a value whose conversion cannot fail: the forms that core.Value's Any returns, and lists and
// maps of values.
func valueOf(x any) core.Value {
	v, _ := core.ValueOf(x)
	return v
}

// upstream returns the components whose tuples can reach this one.
func upstream(at *registry.Site) []*spec.Component {
	found := []*spec.Component{at.Spec.Component(at.ID)}
	for i := 0; i < len(found); i++ {
		for _, in := range found[i].Inputs {
			if source := at.Spec.Component(in.Source); !slices.Contains(found, source) {
				found = append(found, source)
			}
		}
	}
	return found[1:]
}

func hasField(c *spec.Component, stream, field string) bool {
	return slices.ContainsFunc(c.Streams, func(s spec.Stream) bool { return s.Name == stream && slices.Contains(s.Fields, field) })
}

// pin records what a component's stored state depends on.
func pin(at *registry.Site, what, format string, args ...any) {
	pinVersion(at)
	at.Topology.Pin(what+" of "+at.ID, fmt.Sprintf(format, args...))
}

// pinVersion pins the version of the built-in components' state. It also accepts a checkpoint without this pin,
// which has no such state yet.
func pinVersion(at *registry.Site) {
	const name = "the version of built-in components' state"
	at.Topology.Pin(name, "1").AcceptPin(name, "")
}

// needKey refuses a grouping under which a key's state would be split among tasks, or have no key. It also pins
// the key's types.
func needKey(at *registry.Site) error {
	for _, in := range at.Spec.Component(at.ID).Inputs {
		if kind := in.Grouping.Kind; kind != "" && kind != spec.Fields && kind != spec.Global {
			return &registry.Error{Source: in.Source, Err: fmt.Errorf("it keeps state for each key, so it needs the grouping fields or global, not %s", kind)}
		}
	}
	pinKeyKinds(at)
	return nil
}

func needIfSet(at *registry.Site, option, field string) error {
	if field == "" {
		return nil
	}
	return at.Need(option, field)
}

// objectOf writes a row as a JSON object, with its fields in order.
func objectOf(names []string, row core.Values) string {
	members := make([]string, len(names))
	for i, name := range names {
		members[i] = jsonOf(valueOf(name)) + ":" + jsonOf(row[i])
	}
	return "{" + strings.Join(members, ",") + "}"
}

func jsonOf(v core.Value) string {
	text, _ := v.MarshalJSON() // Every kind of value has a form in JSON.
	return string(text)
}

// textAsNumber returns the number that a text holds, and reports whether it holds one.
func textAsNumber(text string) (float64, bool) {
	text = strings.TrimSpace(text)
	if text == "" || !strings.Contains("+-.0123456789", text[:1]) {
		return 0, false // This saves the cost of strconv's error.
	}
	return parseFloat(text)
}
