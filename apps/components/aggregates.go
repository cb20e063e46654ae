package components

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/registry"
	"github.com/gust-stream/gust/internal/nearest"
)

// An aggregate is a function of one field, or count() of none. As in SQL, it skips nulls.
type aggregate struct {
	name, function, field string
	place                 int // of the field in a row, or -1
}

// A cell is an aggregate's state: how many values it has had, and what it keeps of them.
type cell struct {
	Count int64
	Value core.Value
	// At is the event time of Value, for first and last. It is null outside windows
	// by event time, and in a cell that was stored without it.
	At core.Value
}

type aggregates []aggregate

var (
	functions = []string{"count", "sum", "avg", "min", "max", "first", "last"}
	callForm  = regexp.MustCompile(`^\s*(\w+)\s*(?:\(\s*([^()]*?)\s*\))?\s*$`)
)

func parseAggregates(given registry.Pairs, at *registry.Site) (all aggregates, _ error) {
	for _, p := range given {
		call := callForm.FindStringSubmatch(p.Value)
		if call == nil {
			return nil, optionError("aggregates", "want a function of one field, such as sum(size), not %q; a map before it can compute one", p.Value)
		}
		a := aggregate{name: p.Name, function: strings.ToLower(call[1]), field: strings.TrimPrefix(call[2], "*")}
		if !slices.Contains(functions, a.function) {
			return nil, &registry.Error{Option: "aggregates", Err: nearest.Unknown("function", call[1], functions)}
		}
		if a.place = slices.Index(at.Fields, a.field); a.place < 0 && (a.field != "" || a.function != "count") {
			return nil, at.Need("aggregates", a.field)
		}
		all = append(all, a)
	}
	return all, nil
}

// pin keeps stored cells from being read as those of other aggregates or keys.
func (all aggregates) pin(at *registry.Site) {
	var calls []string
	for _, a := range all {
		calls = append(calls, a.function+"("+a.field+")")
	}
	pin(at, "the aggregates", "%s by %q", strings.Join(calls, ", "), at.Key)
}

func (all aggregates) names() (names []string) {
	for _, a := range all {
		names = append(names, a.name)
	}
	return names
}

// check rejects a tuple that add could not take.
func (all aggregates) check(in *core.Tuple) error {
	for _, a := range all {
		unfit := false
		switch a.function {
		case "sum", "avg":
			v := in.Get(a.field)
			unfit = !v.IsNull() && kindOrder(v.Any()) != numberKind
		case "min", "max": // as text, "9" would beat "10"
			text, _ := in.Get(a.field).Any().(string)
			_, unfit = spelledNumber(text)
		}
		if unfit {
			return core.Reject(notNumber(a.field, in.Get(a.field)))
		}
	}
	return nil
}

func notNumber(field string, v core.Value) error {
	return fmt.Errorf(`field %q: %.60s is not a number: give it a type in the parser's "types"`, field, jsonOf(v))
}

// add adds a row to the cells. eventTime is null where rows go by arrival.
func (all aggregates) add(cells []cell, row core.Values, eventTime core.Value) []cell {
	if cells == nil {
		cells = make([]cell, len(all))
	}
	for i, a := range all {
		if a.place < 0 {
			cells[i].Count++
		} else if v := row[a.place]; !v.IsNull() {
			added := cell{Count: 1, Value: v}
			if a.function == "first" || a.function == "last" {
				added.At = eventTime
			}
			cells[i] = a.merge(cells[i], added)
		}
	}
	return cells
}

func (all aggregates) merge(cells, later []cell) []cell {
	if cells == nil {
		cells = make([]cell, len(all))
	}
	for i := range later {
		cells[i] = all[i].merge(cells[i], later[i])
	}
	return cells
}

// merge joins a cell and one that arrived later, or that covers a later part of the window.
func (a aggregate) merge(c, later cell) cell {
	switch {
	case later.Count == 0 || a.function == "count":
	case c.Count == 0,
		a.function == "first" && later.precedes(c),
		a.function == "last" && !later.precedes(c),
		a.function == "min" && compare(later.Value, c.Value) < 0,
		a.function == "max" && compare(later.Value, c.Value) > 0:
		c.Value, c.At = later.Value, later.At
	case a.function == "sum", a.function == "avg":
		c.Value = sum(c.Value.Any(), later.Value.Any())
	}
	c.Count += later.Count
	return c
}

// precedes reports whether c has an earlier event time than other. It is false
// if the times are equal or one is unknown, so that the order of arrival decides.
func (c cell) precedes(other cell) bool {
	at, known := c.At.Any().(time.Time)
	otherAt, otherKnown := other.At.Any().(time.Time)
	return known && otherKnown && at.Before(otherAt)
}

// results appends the aggregates' values to row.
func (all aggregates) results(row core.Values, cells []cell) core.Values {
	for i, a := range all {
		switch c := cells[i]; {
		case a.function == "count":
			row = append(row, valueOf(c.Count))
		case a.function == "avg" && c.Count > 0:
			row = append(row, valueOf(float(c.Value.Any())/float64(c.Count)))
		default:
			row = append(row, c.Value)
		}
	}
	return row
}

// sum is exact for integers of any size.
func sum(a, b any) core.Value {
	x, xSmall := a.(int64)
	y, ySmall := b.(int64)
	if total := x + y; xSmall && ySmall && total > x == (y > 0) {
		return valueOf(total)
	}
	if x, y := integer(a), integer(b); x != nil && y != nil {
		return valueOf(new(big.Int).Add(x, y))
	}
	return valueOf(float(a) + float(b))
}

func integer(x any) *big.Int {
	if small, ok := x.(int64); ok {
		return big.NewInt(small)
	}
	large, _ := x.(*big.Int)
	return large
}

func float(x any) float64 {
	if whole := integer(x); whole != nil {
		f, _ := whole.Float64()
		return f
	}
	f, _ := x.(float64)
	return f
}

// kindOrder sorts values of different kinds: null, numbers, times, text, and the rest.
func kindOrder(x any) int {
	switch x.(type) {
	case nil:
		return 0
	case int64, float64, *big.Int:
		return numberKind
	case time.Time:
		return 2
	case string:
		return 3
	}
	return 4
}

const numberKind = 1

// compare is a total order, so that no result depends on the order of arrival.
func compare(a, b core.Value) int {
	x, y := a.Any(), b.Any()
	if order := cmp.Compare(kindOrder(x), kindOrder(y)); order != 0 {
		return order
	}
	switch x := x.(type) {
	case string:
		return strings.Compare(x, y.(string))
	case time.Time:
		return x.Compare(y.(time.Time))
	case int64:
		if y, small := y.(int64); small {
			return cmp.Compare(x, y)
		}
	}
	if x, y := integer(x), integer(y); x != nil && y != nil {
		return x.Cmp(y)
	}
	if kindOrder(x) == numberKind {
		return cmp.Compare(float(x), float(y))
	}
	return strings.Compare(jsonOf(a), jsonOf(b))
}
