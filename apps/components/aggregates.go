package components

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gust-stream/gust/apps/components/internal/multiset"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/registry"
)

// aggregateOptions are the options that table and window share, besides the aggregates themselves.
type aggregateOptions struct {
	MaxValues int            `default:"1000000" doc:"an exact count_distinct, median or percentile is null for a key or window with more different values than this"`
	Drop      []string       `doc:"stored aggregates or fields to delete in an upgrade, such as sum(size)"`
	Renamed   registry.Pairs `doc:"a map from the old name of an input's field to its new one, so that an upgrade keeps the state"`
}

// maxMaxValues limits max_values, and so the memory that a sliding window takes while it closes.
const maxMaxValues = 10_000_000

// aggregates describe what one table or window computes.
type aggregates struct {
	aggregateOptions
	list []aggregate
	pin  string // pin is the name of the pin that holds the slots.
}

// newAggregates parses and pins a component's aggregates. expires says that its entries have a TTL.
func newAggregates(given registry.Pairs, o aggregateOptions, expires bool, at *registry.Site) (all aggregates, err error) {
	if o.MaxValues < 1 || o.MaxValues > maxMaxValues {
		return all, optionError("max_values", "want 1 to %d, not %d", maxMaxValues, o.MaxValues)
	}
	all.aggregateOptions = o
	all.list, err = parseAggregates(given, at)
	if err != nil {
		return all, err
	}
	for _, r := range o.Renamed {
		if slices.Contains(at.Fields, r.Name) {
			return all, optionError("renamed", "the input still has the field %q: write {OLD: NEW}", r.Name)
		}
		if err := at.Need("renamed", r.Value); err != nil {
			return all, err
		}
		if slices.Contains(at.Key, r.Value) {
			at.Topology.Rename(at.ID+"/__key/"+r.Name, r.Value)
		}
	}
	w := wanted{aggregateOptions: o, noun: "aggregate", key: fmt.Sprintf("%q", at.Key), expires: expires}
	for _, a := range all.list {
		w.calls = append(w.calls, a.call)
	}
	all.pin, err = w.pin(at)
	return all, err
}

func (all aggregates) names() (names []string) {
	for _, a := range all.list {
		names = append(names, a.name)
	}
	return names
}

// An aggregator computes one task's aggregates. Its methods act on the current key.
type aggregator struct {
	slots   slots
	columns []*column
	outputs []output
	dropped []int               // dropped holds the indexes of the cells that an upgrade has dropped.
	nodes   *core.Table[[]byte] // nodes holds the nodes of the sets.
	machine machine
}

// An output is an aggregate as it is emitted.
type output struct {
	column  *column
	percent float64
}

func (all aggregates) open(t *core.Task) (*aggregator, error) {
	stored, err := parseSlots(t.Pinned(all.pin))
	if err != nil {
		return nil, err
	}
	ag := &aggregator{slots: stored, nodes: core.OpenTable(t, core.StateSpec[[]byte]{Name: "sets"})}
	byPlace := map[int]*column{}
	for _, s := range stored.Slots {
		if byPlace[s.Place] == nil {
			a := all.list[slices.IndexFunc(all.list, func(a aggregate) bool { return a.equals(s.call) })]
			byPlace[s.Place] = ag.newColumn(t, a, s.Place, all.MaxValues)
			ag.columns = append(ag.columns, byPlace[s.Place])
		}
	}
	for place := range stored.Places {
		if byPlace[place] == nil {
			ag.dropped = append(ag.dropped, place)
		}
	}
	var added []string
	for _, a := range all.list {
		s, _ := stored.find(a.call)
		_, percent := a.kind()
		ag.outputs = append(ag.outputs, output{byPlace[s.Place], percent})
		if s.Added {
			added = append(added, a.name)
		}
	}
	if index, _ := t.Index(); added != nil && index == 0 && !t.Reopened() {
		t.Logger().Info("aggregates that an upgrade added count only the tuples since that upgrade", "aggregates", strings.Join(added, ", "))
	}
	return ag, nil
}

func (ag *aggregator) newColumn(t *core.Task, a aggregate, place, maxValues int) *column {
	kind, _ := a.kind()
	var times int64
	exceeded := func() {
		times++
		t.Counter("aggregate_over_limit", "aggregate", a.name).Add(1)
		if times&(times-1) == 0 { // Warn only at powers of two.
			t.Logger().Warn("an exact aggregate has too many different values, so it is null: raise max_values, or use approx_"+a.Function,
				"aggregate", a.name, "key", jsonOf(valueOf(t.Key())), "max_values", maxValues, "so_far", times)
		}
	}
	return &column{
		aggregate: a, kind: kind, place: place, maxValues: maxValues, exceeded: exceeded,
		sets: multiset.Store{Table: ag.nodes, Prefix: nodePrefix(place)},
	}
}

func nodePrefix(place int) string { return strconv.Itoa(place) + "/" }

// read reads the aggregates' inputs from a tuple, for the next add. It rejects a tuple that add could not accept.
func (ag *aggregator) read(in *core.Tuple) error {
	for _, col := range ag.columns {
		if col.compiled == nil {
			col.input = in.Get(col.Field)
		} else if err := ag.evaluate(col, in); err != nil {
			return core.Reject(fmt.Errorf("%s: %w", col.call, err))
		}
		if err := col.check(); err != nil {
			return core.Reject(err)
		}
	}
	return nil
}

// evaluate computes a column's input from its expression. If the expression fails on a null field, the input is
// null, as in SQL.
func (ag *aggregator) evaluate(col *column, in *core.Tuple) (err error) {
	col.input, err = ag.machine.value(col.compiled, in.Get)
	if err == nil || !nilError.MatchString(err.Error()) {
		return err
	}
	for _, field := range col.compiled.reads {
		if in.Get(field).IsNull() {
			return nil
		}
	}
	return err
}

// add adds the tuple that was last read. eventTime is null if tuples are ordered by arrival.
func (ag *aggregator) add(cells []cell, eventTime core.Value) []cell {
	cells = ag.widened(cells)
	ag.clearDropped(cells)
	for _, col := range ag.columns {
		cells[col.place] = col.add(cells[col.place], eventTime)
	}
	return cells
}

// widened adds the empty cells of the aggregates that are newer than a stored row.
func (ag *aggregator) widened(cells []cell) []cell {
	return append(cells, make([]cell, ag.slots.Places-len(cells))...)
}

func cellAt(cells []cell, place int) cell {
	if place < len(cells) {
		return cells[place]
	}
	return cell{}
}

// merge combines two sessions. Only the result is kept.
func (ag *aggregator) merge(cells, later []cell) []cell {
	ag.deleteDroppedSets(later)
	return ag.combine(cells, later, (*column).merge)
}

// gather combines the parts of a sliding window. Its result is valid for one call of results.
func (ag *aggregator) gather(whole, part []cell) []cell {
	return ag.combine(whole, part, (*column).gather)
}

func (ag *aggregator) combine(cells, later []cell, join func(col *column, c, later cell) cell) []cell {
	cells = ag.widened(cells)
	for _, col := range ag.columns {
		cells[col.place] = join(col, cells[col.place], cellAt(later, col.place))
	}
	return cells
}

// results appends the aggregates' values to row.
func (ag *aggregator) results(row core.Values, cells []cell) core.Values {
	for _, o := range ag.outputs {
		row = append(row, o.column.result(cellAt(cells, o.column.place), o.percent))
	}
	for _, col := range ag.columns {
		col.union = union{}
	}
	return row
}

// discard deletes the sets of cells that are no longer stored.
func (ag *aggregator) discard(cells []cell) {
	ag.deleteDroppedSets(cells)
	for _, col := range ag.columns {
		if hasSet(col.kind) {
			col.sets.Delete(cellAt(cells, col.place).bytes())
		}
	}
}

// hasNodes reports whether any of the cells has a set that extends into the table of nodes.
func (ag *aggregator) hasNodes(cells []cell) bool {
	return slices.ContainsFunc(ag.columns, func(col *column) bool {
		return hasSet(col.kind) && multiset.Set(cells[col.place].bytes()).HasNodes()
	})
}

func (ag *aggregator) clearDropped(cells []cell) {
	ag.deleteDroppedSets(cells)
	for _, place := range ag.dropped {
		cells[place] = cell{}
	}
}

// deleteDroppedSets deletes the sets of dropped cells. It finds their nodes by prefix, since the kind of a
// dropped cell is not recorded.
func (ag *aggregator) deleteDroppedSets(cells []cell) {
	for _, place := range ag.dropped {
		if cellAt(cells, place).bytes() != nil {
			ag.deleteNodes(nodePrefix(place))
		}
	}
}

func (ag *aggregator) deleteNodes(prefix string) {
	for subkey := range ag.nodes.Scan(prefix, prefix+"\xff") {
		ag.nodes.Delete(subkey)
	}
}
