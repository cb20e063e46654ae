package expression

import (
	"iter"
	"slices"

	"github.com/expr-lang/expr/ast"
)

// A loop is a call of a function that takes a predicate, such as map or filter.
type loop struct {
	body node
	// cost is the steps of one turn.
	cost int
	// item, index and acc are the slots of #, #index and #acc.
	item, index, acc int
	usesIndex        bool
	// extra is the third argument of reduce or sortBy, or nil.
	extra node
}

func (c *compiler) compileLoop(n *ast.BuiltinNode, run func(*Machine, *loop, []any) any) node {
	list := c.compile(n.Arguments[0])
	l := &loop{item: c.newSlot(), index: c.newSlot(), acc: c.newSlot()}
	if len(n.Arguments) > 2 {
		l.extra = c.compile(n.Arguments[2])
	}
	outer, before := c.loop, c.terms
	c.loop, l.body = l, slot(l.item)
	if len(n.Arguments) > 1 {
		l.body = c.compile(n.Arguments[1])
	}
	c.loop, l.cost = outer, 1+c.terms-before
	return func(m *Machine) any {
		items := list(m)
		m.function = n.Name
		all := m.list(items)
		m.function = ""
		return run(m, l, all)
	}
}

func (c *compiler) pointer(name string) node {
	switch {
	case c.loop == nil:
	case name == "":
		return slot(c.loop.item)
	case name == "acc":
		return slot(c.loop.acc)
	case name == "index":
		c.loop.usesIndex = true
		return slot(c.loop.index)
	}
	failf("unknown pointer #%s", name)
	return nil
}

// at evaluates the body for one item.
func (l *loop) at(m *Machine, i int, item any) any {
	m.chargeSteps(l.cost)
	m.slots[l.item] = item
	if l.usesIndex {
		m.slots[l.index] = i
	}
	return l.body(m)
}

// search returns the first index at which the body gives want, or -1.
func (l *loop) search(m *Machine, items iter.Seq2[int, any], want bool) int {
	for i, item := range items {
		if truth(l.at(m, i, item)) == want {
			return i
		}
	}
	return -1
}

var loops = map[string]func(m *Machine, l *loop, items []any) any{
	"all":   func(m *Machine, l *loop, items []any) any { return l.search(m, slices.All(items), false) < 0 },
	"any":   func(m *Machine, l *loop, items []any) any { return l.search(m, slices.All(items), true) >= 0 },
	"none":  func(m *Machine, l *loop, items []any) any { return l.search(m, slices.All(items), true) < 0 },
	"one":   func(m *Machine, l *loop, items []any) any { return count(m, l, items) == 1 },
	"count": count,

	"find":          finder(slices.All, false),
	"findIndex":     finder(slices.All, true),
	"findLast":      finder(slices.Backward, false),
	"findLastIndex": finder(slices.Backward, true),

	"filter":  filter,
	"map":     mapItems,
	"sum":     sum,
	"reduce":  reduce,
	"groupBy": groupBy,
	"sortBy":  sortBy,
}

func finder(order func([]any) iter.Seq2[int, any], wantIndex bool) func(*Machine, *loop, []any) any {
	return func(m *Machine, l *loop, items []any) any {
		switch i := l.search(m, order(items), true); {
		case i < 0:
			return nil
		case wantIndex:
			return i
		default:
			return items[i]
		}
	}
}

func count(m *Machine, l *loop, items []any) any {
	n := 0
	for i, item := range items {
		if truth(l.at(m, i, item)) {
			n++
		}
	}
	return n
}

func filter(m *Machine, l *loop, items []any) any {
	kept := []any{}
	for i, item := range items {
		if truth(l.at(m, i, item)) {
			m.chargeItems(1)
			kept = append(kept, item)
		}
	}
	return kept
}

func mapItems(m *Machine, l *loop, items []any) any {
	results := m.newList(len(items))
	for i, item := range items {
		results = append(results, l.at(m, i, item))
	}
	return results
}

func sum(m *Machine, l *loop, items []any) any {
	var total any = 0
	for i, item := range items {
		total = m.add(total, l.at(m, i, item))
	}
	return total
}

func reduce(m *Machine, l *loop, items []any) any {
	first := 0
	switch {
	case l.extra != nil:
		m.slots[l.acc] = l.extra(m)
	case len(items) == 0:
		failf("reduce of an empty array needs an initial value")
	default:
		m.slots[l.acc], first = items[0], 1
	}
	for i := first; i < len(items); i++ {
		m.slots[l.acc] = l.at(m, i, items[i])
	}
	return m.slots[l.acc]
}

func groupBy(m *Machine, l *loop, items []any) any {
	m.chargeItems(len(items))
	groups := m.newTable()
	groups.missing = []any(nil)
	for i, item := range items {
		e := m.entry(groups, l.at(m, i, item))
		group, _ := e.value.([]any)
		e.value = append(group, item)
	}
	return groups
}

func sortBy(m *Machine, l *loop, items []any) any {
	var direction any = "asc"
	if l.extra != nil {
		direction = l.extra(m)
	}
	keys := make([]any, 0, min(len(items), maxItems))
	for i, item := range items {
		keys = append(keys, l.at(m, i, item))
	}
	return m.sorted(items, keys, direction)
}
