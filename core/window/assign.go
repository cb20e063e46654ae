package window

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/eventtime"
)

// EventTime tells [Assign] how to find the event times in a stream of T.
type EventTime[T any] struct {
	// Fields names the values of a T that is [core.Values], as [Spec.Fields] does.
	Fields []core.Field
	// Time returns a tuple's event time.
	Time func(T) time.Time
	// Delay is how far a tuple may be behind the newest tuple of its partition with no risk of being late.
	// Windows close that much later.
	Delay time.Duration
	// Idle is how long a silent partition holds the watermark back. The default is a minute. If a join waits
	// for this input, a silent partition holds the watermark back for ever.
	Idle time.Duration
	// Partitions lists the partitions' keys, in the form that [core.Task.SetKey] takes. Without the list, a new
	// run's first watermark waits for Idle, so that each partition has time to send a tuple.
	Partitions []any
	// MaxAhead, if set, rejects a tuple whose time is more than this far ahead of the clock. Such a tuple would
	// make all later tuples late.
	MaxAhead time.Duration
}

// Assign returns a bolt that sets watermarks. It passes on the fields of T,
// and adds [WatermarkField].
//
// The bolt's grouping says what a partition is: subscribe it with [core.Global] to a source with one order, or
// with [core.Fields] that name the file or the Kafka partition. Each partition's progress is keyed state, so it
// follows the partition to any parallelism. No step before this bolt may reorder a partition.
func Assign[T any](spec EventTime[T]) core.BoltSpec {
	fields := slices.DeleteFunc(fieldsOf[T](spec.Fields), func(f core.Field) bool { return f.Name == WatermarkField })
	stamped := append(slices.Clone(fields), core.FieldsOf[stamp]()...)
	return core.BoltSpec{
		Reads:   fieldsOf[T](spec.Fields),
		Streams: []core.Stream{{Name: core.DefaultStream, Fields: stamped}},
		Keyed:   true,
		Open: func(t *core.Task) (core.Bolt, error) {
			if spec.Time == nil || spec.Delay < 0 || spec.Idle < 0 || spec.MaxAhead < 0 {
				return core.Bolt{}, errors.New("EventTime needs Time, and takes no negative duration")
			}
			a := openAssigner(t, spec, fields)
			observe := each(t, spec.Fields, a.observe)
			return core.Bolt{Save: a.save, Execute: func(in *core.Tuple) error {
				if err := observe(in); err != nil {
					return err
				}
				return a.forward(in)
			}}, nil
		},
	}
}

type stamp struct {
	EventWatermark time.Time
}

// progress is a partition's keyed state.
type progress struct {
	Name   string
	Newest time.Time
}

const (
	// unseen is a placeholder for the partitions that have not sent a tuple yet. It never has a tuple itself,
	// so it holds the watermark back until it becomes idle.
	unseen = "\x00unseen"
	// settled is the prefix of the name that a task saves once it has stopped waiting for unseen partitions.
	settled = "settled/"
)

type assigner[T any] struct {
	EventTime[T]
	task       *core.Task
	fields     []core.Field
	out        *core.Out[core.Values]
	progress   *core.State[progress]
	watermarks *Watermarks
	empty      bool // empty is true while the task knows no partition.

	stamp time.Time // stamp is the watermark for the current tuple.
	row   core.Values
}

func openAssigner[T any](t *core.Task, spec EventTime[T], fields []core.Field) *assigner[T] {
	a := &assigner[T]{
		EventTime: spec, task: t, fields: fields, row: make(core.Values, len(fields)+1),
		out:      core.Output[core.Values](t, core.DefaultStream),
		progress: core.OpenState(t, core.StateSpec[progress]{Name: "partitions"}),
	}
	newest := map[string]time.Time{}
	for _, key := range spec.Partitions {
		if t.SetKey(key) {
			newest[nameOf(t.Key())] = time.Time{}
		}
	}
	for _, p := range a.progress.All() {
		newest[p.Name] = p.Newest
	}
	a.empty = len(newest) == 0
	if len(spec.Partitions) == 0 && len(t.Restored()) == 0 {
		newest[unseen] = time.Time{}
	}
	a.watermarks = NewWatermarks(t, spec.Delay, spec.Idle, newest)
	a.watermarks.namedByKey = true
	a.watermarks.publish()
	return a
}

func nameOf(key core.Values) string { return fmt.Sprintf("%q", key) }

// labelOf turns the result of nameOf, which is stored and so cannot change, into a name for people.
// It runs for each tuple, so it only cuts: ["2"] becomes 2, and ["a" "b"] becomes "a" "b".
// The one partition of a global grouping gets no name, since it cannot be behind another.
func labelOf(name string) string {
	name = strings.TrimSuffix(strings.TrimPrefix(name, "["), "]")
	if len(name) > len(`""`) && !strings.Contains(name[1:len(name)-1], `"`) {
		return name[1 : len(name)-1]
	}
	return name
}

func (a *assigner[T]) observe(in T) error {
	at := a.Time(in)
	if err := eventtime.Check(at); err != nil {
		return core.Reject(err)
	}
	if a.MaxAhead > 0 && time.Until(at) > a.MaxAhead {
		return core.Reject(fmt.Errorf("the event time %s is more than %v ahead of the clock", at.Format(time.RFC3339), a.MaxAhead))
	}
	p, found := a.progress.Get()
	if !found {
		p.Name = nameOf(a.task.Key())
	}
	if at.After(p.Newest) {
		p.Newest = at
		a.progress.Set(p)
	}
	if a.empty && len(a.Partitions) == 0 && a.task.Awaited() {
		// The input may have been silent since the start, so the wait for the other partitions begins now.
		a.watermarks.partitions.observe(unseen, noTime)
	}
	a.empty = false
	a.stamp = a.watermarks.Observe(p.Name, at)
	if !found && len(a.task.Key()) == 0 { // With the global grouping, there is no other partition to wait for.
		a.watermarks.Remove(unseen)
	}
	return nil
}

func (a *assigner[T]) forward(in *core.Tuple) (err error) {
	for i, f := range a.fields {
		a.row[i] = in.Get(f.Name)
	}
	if a.row[len(a.fields)], err = core.ValueOf(&a.stamp); err == nil {
		a.out.Emit(a.row)
	}
	return err
}

func (a *assigner[T]) save(uint64) (map[string][]byte, error) {
	if a.watermarks.partitions.isActive(unseen) {
		return nil, nil
	}
	index, _ := a.task.Index()
	return map[string][]byte{settled + strconv.Itoa(index): {savedVersion}}, nil
}
