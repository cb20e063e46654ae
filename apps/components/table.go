package components

import (
	"cmp"
	"slices"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/registry"
)

type tableOptions struct {
	Fields     []string       `doc:"keep these of each key's latest tuple; by default all, unless there are aggregates"`
	Aggregates registry.Pairs `doc:"running aggregates, as for window"`
	TTL        time.Duration  `doc:"forget a key this long after its last tuple"`
}

// An entry is what a table holds for a key.
type entry struct {
	Latest []core.Value
	Cells  []cell
}

func table(o tableOptions, at *registry.Site) (core.BoltSpec, error) {
	all, err := parseAggregates(o.Aggregates, at)
	if err = cmp.Or(err, at.Need("fields", o.Fields...), needKey(at)); err != nil {
		return core.BoltSpec{}, err
	}
	latest := without(o.Fields, at.Key...)
	if len(o.Fields)+len(all) == 0 {
		latest = without(at.Fields, slices.Concat(at.Key, riders)...)
	}
	all.pin(at)
	pin(at, "the fields", "%q", latest)
	names := slices.Concat(at.Key, latest, all.names())
	return core.BoltSpec{Keyed: true, Streams: emits(names), Open: func(t *core.Task) (core.Bolt, error) {
		entries := core.OpenState(t, core.StateSpec[entry]{Name: "entries", TTL: o.TTL})
		rowOf := func(e entry) core.Values { return all.results(slices.Concat(t.Key(), e.Latest), e.Cells) }
		serveRows(t, names, entries, func(e entry) []core.Values { return []core.Values{rowOf(e)} })
		out := core.Output[core.Values](t, core.DefaultStream)
		var input core.Values
		return core.Bolt{Execute: func(in *core.Tuple) error {
			if err := all.check(in); err != nil {
				return err
			}
			e, _ := entries.Get()
			input = pick(input[:0], in, at.Fields)
			e.Latest, e.Cells = pick(nil, in, latest), all.add(e.Cells, input, core.Value{})
			entries.Set(e)
			out.Emit(rowOf(e))
			return nil
		}}, nil
	}}, nil
}
