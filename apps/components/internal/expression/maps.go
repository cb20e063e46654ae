package expression

import (
	"math/big"
	"slices"
	"strings"
	"time"
)

// smallestMap is the items that a map is charged for at least, since Go allocates room for so many.
const smallestMap = 8

// A table is a map whose keys need not be text. It finds a key by value, so 2 and 2.0 are one key.
type table struct {
	entries []entry
	// places holds the index in entries for each identity.
	places map[any]int
	// missing is the value of a key that is not there.
	missing any
}

type entry struct{ key, value any }

func (m *Machine) newTable() *table {
	m.chargeItems(smallestMap)
	return &table{places: map[any]int{}}
}

// bigIdentity is the digits of a big integer, and zoneIdentity the name of a time zone.
type (
	bigIdentity  string
	zoneIdentity string
)

// identity returns a Go map key that is the same for equal values. Lists, maps and NaN have none.
func (m *Machine) identity(value any) (id any, ok bool) {
	switch v := plain(value).(type) {
	case []any, map[string]any, *table:
		return nil, false
	case string, []byte:
		return m.raw(v), true
	case *big.Int:
		return bigIdentity(m.built(v.String())), true
	case float64:
		if isWhole(v) {
			return m.identity(m.integer(bigOf(v)))
		}
		return v, !isNaN(v)
	case time.Time:
		return v.UTC(), true
	case *time.Location:
		return zoneIdentity(v.String()), true
	default:
		return v, true
	}
}

// entry returns a key's entry in a table that is being built, and adds it if needed.
func (m *Machine) entry(t *table, key any) *entry {
	id, ok := m.identity(key)
	if _, isZone := key.(*time.Location); isZone || !ok {
		failf("this %s cannot be the key of a map", typeName(key))
	}
	place, found := t.places[id]
	if !found {
		if isText(key) {
			key = m.text(key)
		}
		place = len(t.entries)
		t.places[id], t.entries = place, append(t.entries, entry{key: key})
	}
	return &t.entries[place]
}

func isMap(value any) bool {
	switch value.(type) {
	case map[string]any, *table:
		return true
	}
	return false
}

// find returns the value of the key that equals key.
func (m *Machine) find(from, key any) (value any, found bool) {
	if t, ok := from.(*table); ok {
		id, isKey := m.identity(key)
		if place, found := t.places[id]; found && isKey {
			return t.entries[place].value, true
		}
		return t.missing, false
	}
	if isText(key) {
		value, found = from.(map[string]any)[m.raw(key)]
	}
	return value, found
}

// lookUp is find for a key that the expression gives. It fails where a key of the wrong type would be missed.
func (m *Machine) lookUp(from, key any) (value any, found bool) {
	value, found = m.find(from, key)
	if found || key == nil {
		return value, found
	}
	if _, hasTextKeys := from.(map[string]any); hasTextKeys {
		if !isText(key) {
			failf("the keys of this map are text, not %s: use string()", typeName(key))
		}
		return nil, false
	}
	var twin any
	if isText(key) {
		n, spelled := spelledNumber(m.raw(key))
		if !spelled {
			return value, false
		}
		twin = n
	} else {
		twin = m.format(key)
	}
	if _, mistaken := m.find(from, twin); mistaken {
		failf("the map has the key %.60q as %s, not as %s", m.format(key), kindOfKey(twin), kindOfKey(key))
	}
	return value, false
}

func kindOfKey(key any) string {
	if isNumber(key) {
		return "a number"
	}
	return typeName(key)
}

// entries returns a map's entries in the order of their keys, so that a replay gives the same result.
func (m *Machine) entries(value any) []entry {
	var entries []entry
	m.chargeSteps(size(value))
	switch v := value.(type) {
	case *table:
		entries = slices.Clone(v.entries)
	case map[string]any:
		entries = make([]entry, 0, len(v))
		for key, item := range v {
			entries = append(entries, entry{key, item})
		}
	default:
		failType("a map", value)
	}
	slices.SortFunc(entries, func(a, b entry) int {
		m.chargeSteps(1)
		if order, ordered := m.compare(a.key, b.key); ordered {
			return order
		}
		if order := strings.Compare(kindOfKey(a.key), kindOfKey(b.key)); order != 0 {
			return order
		}
		return strings.Compare(m.format(a.key), m.format(b.key))
	})
	return entries
}

// listing makes a function that gives one item for each entry of a map.
func listing(item func(*Machine, entry) any) function {
	return function{1, 1, func(m *Machine, args []any) any {
		list := m.newList(size(args[0]))
		for _, e := range m.entries(args[0]) {
			list = append(list, item(m, e))
		}
		return list
	}}
}

func keyOf(_ *Machine, e entry) any { return e.key }

func valueOf(_ *Machine, e entry) any { return e.value }

func pairOf(m *Machine, e entry) any { return append(m.newList(2), e.key, e.value) }

func fromPairs(m *Machine, args []any) any {
	pairs, t := m.list(args[0]), m.newTable()
	m.chargeItems(len(pairs))
	for _, item := range pairs {
		pair, _ := item.([]any)
		if len(pair) != 2 {
			failf("a pair is an array of a key and a value")
		}
		m.entry(t, pair[0]).value = pair[1]
	}
	return t
}

func merge(m *Machine, args []any) any {
	t := m.newTable()
	for _, arg := range args {
		m.chargeItems(size(arg))
		for _, e := range m.entries(arg) {
			m.entry(t, e.key).value = e.value
		}
	}
	return t
}
