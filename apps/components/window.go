package components

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/registry"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/core/window"
)

const windowStart, windowEnd = "window_start", "window_end"

type eventTimeOptions struct {
	Time     string        `required:"true" doc:"the field that holds the time"`
	Delay    time.Duration `doc:"how far a tuple may be behind the newest of its key without being late"`
	Idle     time.Duration `default:"1m" doc:"how long a silent key holds windows open"`
	MaxAhead time.Duration `doc:"reject times this far ahead of the clock"`
}

func eventTime(o eventTimeOptions, at *registry.Site) (core.BoltSpec, error) {
	return withCheck(window.Assign(window.EventTime[core.Values]{
		Fields: named(at.Fields), Time: timeIn(at, o.Time), Delay: o.Delay, Idle: o.Idle, MaxAhead: o.MaxAhead,
	}), checkTime(o.Time)), cmp.Or(at.Need("time", o.Time), needKey(at))
}

func timeIn(at *registry.Site, field string) func(core.Values) time.Time {
	place := slices.Index(at.Fields, field)
	return func(row core.Values) time.Time { return row[place].Any().(time.Time) }
}

func checkTime(field string) func(*core.Tuple) error {
	return func(in *core.Tuple) error {
		if _, ok := in.Get(field).Any().(time.Time); !ok {
			return core.Reject(fmt.Errorf(`field %q: %.60s does not have the type time: declare it in the "types" of a parser before this component`, field, jsonOf(in.Get(field))))
		}
		return nil
	}
}

// withCheck makes a bolt execute only the tuples that pass a check.
func withCheck(bolt core.BoltSpec, check func(*core.Tuple) error) core.BoltSpec {
	open := bolt.Open
	bolt.Open = func(t *core.Task) (core.Bolt, error) {
		hooks, err := open(t)
		execute := hooks.Execute
		hooks.Execute = func(in *core.Tuple) error {
			if err := check(in); err != nil {
				return err
			}
			return execute(in)
		}
		return hooks, err
	}
	return bolt
}

// hasEventTime reports whether something upstream sets watermarks.
func hasEventTime(at *registry.Site) bool {
	return slices.ContainsFunc(upstream(at), func(c *spec.Component) bool { return hasField(c, core.DefaultStream, window.WatermarkField) })
}

type windowOptions struct {
	Aggregates registry.Pairs `default:"count" doc:"a map from name to a function of a field or an expression, such as sum(price * quantity).\nExact: count, sum, avg, min, max, first, last, count_distinct, median, and percentiles such as p95 and p99.9.\nApproximate: approx_count_distinct (standard error 0.8%); approx_median and approx_p95 (values are rounded by up to 0.5%)."`
	Size       time.Duration  `doc:"the length of windows by time"`
	Slide      time.Duration  `doc:"how often a window begins; by default, the size"`
	Offset     time.Duration  `doc:"begin this much after the multiples of the slide: 16h for days in UTC+8"`
	Gap        time.Duration  `doc:"instead of a size: the time without tuples that ends a session"`
	Count      int            `doc:"instead of a size: the number of tuples in a window"`
	Every      int            `doc:"with count: the number of tuples between windows; by default, the count"`
	Time       string         `doc:"the time field of the event-time component; by default, the clock is used"`
	aggregateOptions
}

func (o windowOptions) shape() (shape window.Shape, err error) {
	switch {
	case o.Size > 0 && o.Gap == 0 && o.Count == 0 && o.Every == 0:
		shape = window.Sliding(o.Size, cmp.Or(o.Slide, o.Size)).Offset(o.Offset)
	case o.Gap > 0 && o.Size == 0 && o.Slide == 0 && o.Offset == 0 && o.Count == 0 && o.Every == 0:
		shape = window.Session(o.Gap)
	case o.Count > 0 && o.Size == 0 && o.Slide == 0 && o.Offset == 0 && o.Gap == 0 && o.Time == "":
		shape = window.SlidingCount(o.Count, cmp.Or(o.Every, o.Count))
	default:
		err = errors.New("it needs one of: size (with slide, offset and time), gap (with time), and count (with every)")
	}
	switch {
	case err != nil:
	case o.Slide > o.Size:
		err = optionError("slide", "it cannot exceed the size")
	case o.Every > o.Count:
		err = optionError("every", "it cannot exceed the count")
	}
	return shape, err
}

func windows(o windowOptions, at *registry.Site) (core.BoltSpec, error) {
	shape, shapeErr := o.shape()
	all, err := newAggregates(o.Aggregates, o.aggregateOptions, false, at)
	if err = cmp.Or(shapeErr, err, needIfSet(at, "time", o.Time), needKey(at)); err != nil {
		return core.BoltSpec{}, err
	}
	if o.Time != "" && !hasEventTime(at) {
		return core.BoltSpec{}, optionError("time", "these windows would never close: put an event-time component before them")
	}
	var bounds []string
	if o.Count == 0 {
		bounds = []string{windowStart, windowEnd}
	}
	common := window.Spec[core.Values, []cell, core.Values]{Shape: shape, Fields: named(at.Fields)}
	bolt := window.Bolt(common)
	bolt.Streams[0] = emits(at.Key, bounds, all.names())[0]
	bolt.Open = func(t *core.Task) (core.Bolt, error) {
		ag, err := all.open(t)
		if err != nil {
			return core.Bolt{}, err
		}
		return withCheck(window.Bolt(o.computedBy(ag, common, at)), ag.read).Open(t)
	}
	if o.Time != "" {
		bolt = withCheck(bolt, checkTime(o.Time))
	}
	return bolt, nil
}

// computedBy gives windows the functions of one task's aggregator.
func (o windowOptions) computedBy(ag *aggregator, w window.Spec[core.Values, []cell, core.Values], at *registry.Site) window.Spec[core.Values, []cell, core.Values] {
	w.Add = func(cells []cell, _ core.Values) []cell { return ag.add(cells, core.Value{}) }
	if o.Time != "" {
		place := slices.Index(at.Fields, o.Time)
		w.Time = timeIn(at, o.Time)
		w.Add = func(cells []cell, row core.Values) []cell { return ag.add(cells, row[place]) }
	}
	w.Merge, w.Discard = ag.gather, ag.discard
	if o.Gap > 0 {
		w.Merge = ag.merge
	}
	w.Emit = func(closed window.Window, cells []cell, out *core.Out[core.Values]) {
		row := slices.Clone(closed.Key)
		if o.Count == 0 {
			row = append(row, valueOf(closed.Start), valueOf(closed.End))
		}
		out.Emit(ag.results(row, cells))
	}
	return w
}
