package components

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/expr-lang/expr"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/join"
	"github.com/gust-stream/gust/core/registry"
	"github.com/gust-stream/gust/core/window"
	"github.com/gust-stream/gust/internal/eventtime"
)

func registerJoins(r *registry.Registry) {
	registry.Bolt(r, "join", "Pairs the tuples of two inputs by key: within an interval, in a window, or with a table. Emits the fields of both.", joinInputs)
}

type joinOptions struct {
	Kind string   `default:"inner" oneof:"inner,left,right,full" doc:"which inputs' unmatched tuples are emitted too, with nulls; the first input is the left one"`
	Time []string `required:"true" doc:"the time field of the event-time component; or two fields, the left input's and the right one's"`

	Between []string      `doc:"an interval: the minimum and maximum of the right tuple's time minus the left tuple's, such as [0s, 1h] or [-5m, 5m]"`
	Size    time.Duration `doc:"instead of an interval: the length of windows"`
	Slide   time.Duration `doc:"with size: how often a window begins; by default, the size"`
	Offset  time.Duration `doc:"with size: begin this much after the multiples of the slide"`
	Table   bool          `doc:"instead of an interval: the right input is the changes of a table"`
	Deleted string        `doc:"with table: an expression that is true for a change that deletes its row"`

	LeftPrefix  string   `doc:"a prefix for the names of the left input's fields"`
	RightPrefix string   `doc:"a prefix for the names of the right input's fields"`
	SkipIdle    []string `doc:"left, right or both: do not wait for that input once its event-time has found it idle"`

	Renamed registry.Pairs `doc:"a map from the old name of an input's field to its new one, so that an upgrade keeps the stored tuples"`
	Drop    []string       `doc:"fields that an input no longer has, to delete in an upgrade"`
}

var joinKinds = map[string]join.Kind{"inner": join.Inner, "left": join.LeftOuter, "right": join.RightOuter, "full": join.FullOuter}

func (o joinOptions) check() error {
	methods := 0
	for _, chosen := range []bool{len(o.Between) > 0, o.Size > 0, o.Table} {
		if chosen {
			methods++
		}
	}
	switch {
	case methods != 1 || o.Size == 0 && (o.Slide > 0 || o.Offset > 0) || !o.Table && o.Deleted != "":
		return errors.New("it needs one of: between, size (with slide and offset), and table (with deleted)")
	case len(o.Time) > 2:
		return optionError("time", "want one field, or one for each of the two inputs")
	case o.Table && o.Kind != "inner" && o.Kind != "left":
		return optionError("kind", "a join with a table is inner or left")
	case len(without(o.SkipIdle, "left", "right", "both")) > 0:
		return optionError("skip_idle", "want left, right or both, not %q", o.SkipIdle)
	}
	return nil
}

func joinInputs(o joinOptions, at *registry.Site) (core.BoltSpec, error) {
	if err := o.check(); err != nil {
		return core.BoltSpec{}, err
	}
	left, right, err := joinSides(o, at)
	if err != nil {
		return core.BoltSpec{}, err
	}
	if err := allowUpgrades(o, at, &left, &right); err != nil {
		return core.BoltSpec{}, err
	}
	var bounds []string
	if o.Size > 0 {
		bounds = []string{windowStart, windowEnd}
	}
	columns, err := joinColumns(left, right, bounds)
	if err != nil {
		return core.BoltSpec{}, err
	}
	j := rowJoin{join.Spec[core.Values, core.Values]{Kind: joinKinds[o.Kind], Left: left.input(), Right: right.input()}, columns}
	var bolt core.BoltSpec
	switch {
	case o.Table:
		bolt, err = j.withTable(o.Deleted, right)
	case o.Size > 0:
		bolt, err = j.inWindows(window.Sliding(o.Size, cmp.Or(o.Slide, o.Size)).Offset(o.Offset))
	default:
		bolt, err = j.inInterval(o.Between)
	}
	if err != nil {
		return core.BoltSpec{}, err
	}
	bolt.Streams[0] = emits(columns.names(), bounds)[0]
	return withCheck(bolt, func(in *core.Tuple) error {
		if left.sent(in) {
			return left.checkTime(in)
		}
		return right.checkTime(in)
	}), nil
}

// A rowJoin is a join of untyped rows.
type rowJoin struct {
	spec    join.Spec[core.Values, core.Values]
	columns joinedColumns
}

func (j rowJoin) emit(left, right *core.Values, out *core.Out[core.Values]) {
	out.Emit(j.columns.row(left, right))
}

func (j rowJoin) inInterval(between []string) (core.BoltSpec, error) {
	if len(between) != 2 {
		return core.BoltSpec{}, optionError("between", "want two lengths of time, such as [0s, 1h]")
	}
	from, fromErr := time.ParseDuration(between[0])
	to, toErr := time.ParseDuration(between[1])
	switch {
	case fromErr != nil || toErr != nil:
		return core.BoltSpec{}, optionError("between", "want two lengths of time, such as [0s, 1h], not %q", between)
	case from > to:
		return core.BoltSpec{}, optionError("between", "the first duration cannot exceed the second")
	case from < -eventtime.Longest || to > eventtime.Longest:
		return core.BoltSpec{}, optionError("between", "it cannot reach further than 20 years")
	}
	return join.Interval(j.spec, from, to, j.emit), nil
}

func (j rowJoin) inWindows(shape window.Shape) (core.BoltSpec, error) {
	if _, _, err := shape.First(time.Unix(0, 0)); err != nil {
		return core.BoltSpec{}, &registry.Error{Option: "size", Err: err}
	}
	return join.Window(j.spec, shape, func(start, end time.Time, left, right *core.Values, out *core.Out[core.Values]) {
		out.Emit(append(j.columns.row(left, right), valueOf(start), valueOf(end)))
	}), nil
}

func (j rowJoin) withTable(deleted string, changes joinSide) (core.BoltSpec, error) {
	if deleted == "" {
		return join.Table(j.spec, nil, j.emit), nil
	}
	condition, err := compile(deleted, changes.fields, expr.AsBool())
	if err != nil {
		return core.BoltSpec{}, &registry.Error{Option: "deleted", Err: err}
	}
	bolt := join.Table(j.spec, nil, j.emit)
	// Each task gets a join of its own, whose check has evaluated the condition for the current tuple. So a
	// change for which that fails is rejected before it is stored.
	bolt.Open = func(t *core.Task) (core.Bolt, error) {
		var machine machine
		var deletes bool
		own := join.Table(j.spec, func(core.Values) bool { return deletes }, j.emit)
		return withCheck(own, func(in *core.Tuple) error {
			if !changes.sent(in) {
				return nil
			}
			result, err := machine.run(condition, in.Get)
			if err != nil {
				return core.Reject(fmt.Errorf(`option "deleted": %w`, err))
			}
			deletes = result == true
			return nil
		}).Open(t)
	}
	return bolt, nil
}
