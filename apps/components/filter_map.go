package components

import (
	"errors"
	"fmt"
	"slices"

	"github.com/expr-lang/expr"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/registry"
)

type filterOptions struct {
	Where string `required:"true" doc:"an expression, such as status >= 500"`
}

func filter(o filterOptions, at *registry.Site) (core.BoltSpec, error) {
	where, err := compile(o.Where, at.Fields, expr.AsBool())
	if err != nil {
		return core.BoltSpec{}, &registry.Error{Option: "where", Err: err}
	}
	return core.BoltSpec{Streams: emits(at.Fields), Open: func(t *core.Task) (core.Bolt, error) {
		out := core.Output[core.Values](t, core.DefaultStream)
		var machine machine
		var row core.Values
		return core.Bolt{Execute: func(in *core.Tuple) error {
			result, err := machine.run(where, in.Get)
			if result == true {
				row = pick(row[:0], in, at.Fields)
				out.Emit(row)
			}
			return core.Reject(err)
		}}, nil
	}}, nil
}

type mapOptions struct {
	Set    registry.Pairs `doc:"a map from field to expression; each expression can use the fields set before it"`
	Fields []string       `doc:"what to emit; by default, the input's fields and the new ones"`
}

// An assignment puts an expression's result at an index in a row.
type assignment struct {
	expression *expression
	place      int
}

func mapFields(o mapOptions, at *registry.Site) (core.BoltSpec, error) {
	if len(o.Set)+len(o.Fields) == 0 {
		return core.BoltSpec{}, errors.New(`it needs "set" or "fields"`)
	}
	m := mapper{inputs: at.Fields, names: slices.Clone(at.Fields)}
	for _, set := range o.Set {
		e, err := compile(set.Value, m.names)
		if err != nil {
			return core.BoltSpec{}, optionError("set", "%s: %w", set.Name, err)
		}
		m.names = append(m.names, without([]string{set.Name}, m.names...)...)
		m.assignments = append(m.assignments, assignment{e, slices.Index(m.names, set.Name)})
	}
	m.outputs = m.names
	if len(o.Fields) > 0 {
		m.outputs = withPassThrough(at, o.Fields)
	}
	return core.BoltSpec{Streams: emits(m.outputs), Open: m.open}, (&registry.Site{Fields: m.names}).Need("fields", o.Fields...)
}

type mapper struct {
	inputs, outputs []string
	names           []string // names has the inputs, and then the new fields.
	assignments     []assignment
}

func (m mapper) open(t *core.Task) (core.Bolt, error) {
	out := core.Output[core.Values](t, core.DefaultStream)
	values, row := make(core.Values, len(m.names)), make(core.Values, len(m.outputs))
	field := func(name string) core.Value { return values[slices.Index(m.names, name)] }
	var machine machine
	return core.Bolt{Execute: func(in *core.Tuple) error {
		pick(values[:0], in, m.inputs)
		for _, a := range m.assignments {
			value, err := machine.value(a.expression, field)
			if err != nil {
				return core.Reject(fmt.Errorf("setting %q: %w", m.names[a.place], err))
			}
			values[a.place] = value
		}
		for i, name := range m.outputs {
			row[i] = field(name)
		}
		out.Emit(row)
		return nil
	}}, nil
}
