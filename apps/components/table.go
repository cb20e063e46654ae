package components

import (
	"cmp"
	"slices"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/registry"
)

type tableOptions struct {
	Fields     []string       `doc:"the fields to keep from each key's latest tuple; by default all, unless there are aggregates"`
	Aggregates registry.Pairs `doc:"a map from name to a function of a field or an expression, such as sum(price * quantity).\nExact: count, sum, avg, min, max, first, last, count_distinct, median, and percentiles such as p95 and p99.9.\nApproximate: approx_count_distinct (standard error 0.8%); approx_median and approx_p95 (values are rounded by up to 0.5%)."`
	TTL        time.Duration  `doc:"forget a key this long after its last tuple"`
	aggregateOptions
}

// An entry is what a table holds for a key. Pinned slots give the places in both lists.
type entry struct {
	Latest []core.Value
	Cells  []cell
}

func table(o tableOptions, at *registry.Site) (core.BoltSpec, error) {
	all, err := newAggregates(o.Aggregates, o.aggregateOptions, o.TTL > 0, at)
	if err = cmp.Or(err, at.Need("fields", o.Fields...), needKey(at)); err != nil {
		return core.BoltSpec{}, err
	}
	latest := without(o.Fields, at.Key...)
	if len(o.Fields)+len(all.list) == 0 {
		latest = without(at.Fields, slices.Concat(at.Key, passThrough)...)
	}
	fields := wanted{aggregateOptions: o.aggregateOptions, noun: "field"}
	for _, name := range latest {
		fields.calls = append(fields.calls, call{Field: name})
	}
	fieldsPin, err := fields.pin(at)
	names := slices.Concat(at.Key, latest, all.names())
	return core.BoltSpec{Keyed: true, Streams: emits(names), Open: func(t *core.Task) (core.Bolt, error) {
		ag, err := all.open(t)
		stored, fieldsErr := parseSlots(t.Pinned(fieldsPin))
		if err = cmp.Or(err, fieldsErr); err != nil {
			return core.Bolt{}, err
		}
		b := &tableBolt{
			aggregator: ag, task: t, ttl: o.TTL, width: stored.Places, out: core.Output[core.Values](t, core.DefaultStream),
			entries: core.OpenState(t, core.StateSpec[entry]{Name: "entries", TTL: o.TTL}),
		}
		for _, c := range fields.calls {
			s, _ := stored.find(c)
			b.fields = append(b.fields, s)
		}
		serveRows(t, names, b.entries, func(e entry) []core.Values { return []core.Values{b.rowOf(e)} })
		if ag.slots.Timers {
			return core.Bolt{Execute: b.execute, Timer: b.timer}, nil
		}
		return core.Bolt{Execute: b.execute}, nil
	}}, err
}

type tableBolt struct {
	*aggregator
	task    *core.Task
	ttl     time.Duration
	fields  []slot // fields is in the order of the output.
	width   int    // width is the length of a new entry's Latest.
	entries *core.State[entry]
	out     *core.Out[core.Values]
}

func (b *tableBolt) execute(in *core.Tuple) error {
	if err := b.read(in); err != nil {
		return err
	}
	e, found := b.entries.Get()
	if !found && b.slots.Timers { // The key may have expired before its timer.
		b.deleteNodes("")
	}
	e.Latest = make([]core.Value, b.width)
	for _, f := range b.fields {
		e.Latest[f.Place] = in.Get(f.Field)
	}
	e.Cells = b.add(e.Cells, core.Value{})
	b.entries.Set(e)
	if b.slots.Timers && b.hasNodes(e.Cells) {
		b.setTimer()
	}
	b.out.Emit(b.rowOf(e))
	return nil
}

func (b *tableBolt) rowOf(e entry) core.Values {
	key := b.task.Key()
	row := append(make(core.Values, 0, len(key)+len(b.fields)+len(b.outputs)), key...)
	for _, f := range b.fields {
		var value core.Value // A field that is newer than the entry is null.
		if f.Place < len(e.Latest) {
			value = e.Latest[f.Place]
		}
		row = append(row, value)
	}
	return b.results(row, e.Cells)
}

// setTimer schedules the deletion of a key's nodes after its entry has expired. They cannot have a TTL of their
// own, since a tuple renews only a few of them. Equal timers are one timer, so a key has at most two.
func (b *tableBolt) setTimer() {
	if b.ttl > 0 {
		b.task.SetTimer(core.Timer{At: time.Now().Truncate(b.ttl).Add(b.ttl).Add(b.ttl)})
	}
}

func (b *tableBolt) timer(core.Timer) error {
	if _, found := b.entries.Get(); found {
		b.setTimer()
	} else {
		b.deleteNodes("")
	}
	return nil
}
