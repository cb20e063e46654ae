package components

import (
	"fmt"
	"slices"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/join"
	"github.com/gust-stream/gust/core/registry"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/core/window"
	"github.com/gust-stream/gust/internal/nearest"
)

// A joinSide is one input of a join.
type joinSide struct {
	spec.Input
	fields    []string // fields leaves out the passThrough fields.
	time      string
	checkTime func(*core.Tuple) error
	prefix    string
	skipIdle  bool
	renamed   map[string]string // See join.Input.
}

func joinSides(o joinOptions, at *registry.Site) (left, right joinSide, err error) {
	inputs := at.Spec.Component(at.ID).Inputs
	if len(inputs) != 2 {
		return left, right, fmt.Errorf("it needs two inputs, the left one and then the right one, and has %d", len(inputs))
	}
	skips := func(side string) bool {
		return slices.Contains(o.SkipIdle, side) || slices.Contains(o.SkipIdle, "both")
	}
	left = joinSide{Input: inputs[0], time: o.Time[0], prefix: o.LeftPrefix, skipIdle: skips("left")}
	right = joinSide{Input: inputs[1], time: o.Time[len(o.Time)-1], prefix: o.RightPrefix, skipIdle: skips("right")}
	if err := left.resolve(at); err != nil {
		return left, right, err
	}
	return left, right, right.resolve(at)
}

// resolve finds the side's fields, and checks that it has a key and event time.
func (s *joinSide) resolve(at *registry.Site) error {
	var fields []string
	source := at.Spec.Component(s.Source)
	for _, stream := range source.Streams {
		if stream.Name == s.Stream {
			fields = stream.Fields
		}
	}
	s.fields = without(fields, passThrough...)
	s.checkTime = checkTime(s.time)
	switch {
	case s.Grouping.Kind != spec.Fields && s.Grouping.Kind != spec.Global:
		// The default grouping would pair every tuple with every other.
		return &registry.Error{Source: s.Source, Err: fmt.Errorf(`the input from %q needs "by", the fields of its key`, s.Source)}
	case !slices.Contains(s.fields, s.time):
		return optionError("time", "the input from %q: %w", s.Source, nearest.Unknown("field", s.time, s.fields))
	case !hasField(source, s.Stream, window.WatermarkField) && !hasEventTime(&registry.Site{ID: s.Source, Spec: at.Spec}):
		return &registry.Error{Source: s.Source, Err: fmt.Errorf("it would wait for ever for the input from %q: put an event-time component before it", s.Source)}
	}
	return nil
}

func (s joinSide) sent(in *core.Tuple) bool {
	return in.Source() == s.Source && in.Stream() == s.Stream
}

func (s joinSide) input() join.Input[core.Values] {
	return join.Input[core.Values]{
		From: s.Source, Stream: s.Stream, Fields: named(s.fields), SkipIdle: s.skipIdle, Renamed: s.renamed,
		Time: timeIn(&registry.Site{Fields: s.fields}, s.time),
	}
}

// A joinedColumn is a field of a join's results, with its index in each input or -1. A key field that has one
// name in both inputs has two indexes.
type joinedColumn struct {
	name        string
	left, right int
}

type joinedColumns []joinedColumn

// joinColumns refuses two fields of one name, unless they are the same part of the key.
func joinColumns(left, right joinSide, reserved []string) (columns joinedColumns, err error) {
	for i, field := range left.fields {
		columns = append(columns, joinedColumn{left.prefix + field, i, -1})
	}
	var clashes []string
	for i, field := range right.fields {
		name, keyPart := right.prefix+field, slices.Index(right.Grouping.Fields, field)
		switch same := slices.Index(columns.names(), name); {
		case same < 0:
			columns = append(columns, joinedColumn{name, -1, i})
		case keyPart >= 0 && keyPart == slices.Index(left.Grouping.Fields, left.fields[same]):
			columns[same].right = i
		default:
			clashes = append(clashes, name)
		}
	}
	if len(clashes) > 0 {
		return nil, fmt.Errorf("both inputs have the fields %q: set left_prefix or right_prefix, or rename them with a map", clashes)
	}
	for _, name := range reserved {
		if slices.Contains(columns.names(), name) {
			return nil, fmt.Errorf("it emits the field %q itself, and an input has one too: set left_prefix or right_prefix, or rename it with a map", name)
		}
	}
	return columns, nil
}

func (columns joinedColumns) names() (names []string) {
	for _, c := range columns {
		names = append(names, c.name)
	}
	return names
}

// row returns a result, with nulls for a side that is nil. It has room for a window's bounds.
func (columns joinedColumns) row(left, right *core.Values) core.Values {
	row := make(core.Values, len(columns), len(columns)+2)
	for i, c := range columns {
		if left != nil && c.left >= 0 {
			row[i] = (*left)[c.left]
		} else if right != nil && c.right >= 0 {
			row[i] = (*right)[c.right]
		}
	}
	return row
}
