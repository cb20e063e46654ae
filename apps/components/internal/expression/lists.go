package expression

import (
	"slices"
	"unicode/utf8"
)

// length counts the characters of a text, as positions in it do.
func (m *Machine) length(value any) int {
	switch v := value.(type) {
	case string:
		return utf8.RuneCountInString(m.raw(v))
	case []byte:
		return len(v)
	case []any, map[string]any, *table:
		return size(v)
	}
	failType("an array, a map or a string", value)
	return 0
}

func isSequence(value any) bool {
	_, isList := value.([]any)
	return isList || isText(value)
}

// item returns the item at a position, which counts from the end if it is negative.
func (m *Machine) item(sequence any, i int) (item any, found bool) {
	if !isSequence(sequence) {
		failType("an array or a string", sequence)
	}
	n := m.length(sequence)
	if i < 0 {
		i += n
	}
	if i < 0 || i >= n {
		return nil, false
	}
	switch v := sequence.(type) {
	case []any:
		return v[i], true
	case []byte:
		return int(v[i]), true
	}
	return m.slice(sequence, i, i+1), true
}

// member is from[key], or from.key.
func (m *Machine) member(from, key any) any {
	if isMap(from) {
		value, _ := m.lookUp(from, key)
		return value
	}
	if !isSequence(from) || !isNumber(key) {
		failf("cannot fetch %.60s from %s", m.format(key), typeName(from))
	}
	item, found := m.item(from, whole(key))
	if !found {
		failf("index out of range: %.60s (the length is %d)", m.format(key), m.length(from))
	}
	return item
}

// get is member, but gives nil for what is not there.
func get(m *Machine, args []any) any {
	from, key := args[0], args[1]
	if isMap(from) {
		if value, found := m.lookUp(from, key); found {
			return value
		}
	} else if isSequence(from) {
		item, _ := m.item(from, whole(key))
		return item
	}
	return nil
}

// itemAt makes first and last.
func itemAt(i int) function {
	return function{1, 1, func(m *Machine, args []any) any {
		if args[0] == nil {
			return nil
		}
		item, _ := m.item(args[0], i)
		return item
	}}
}

func (m *Machine) slice(sequence any, from, to int) any {
	if !isSequence(sequence) {
		failf("cannot slice %s", typeName(sequence))
	}
	n := m.length(sequence)
	clamp := func(i int) int {
		if i < 0 {
			i += n
		}
		return max(0, min(i, n))
	}
	to = clamp(to)
	from = min(clamp(from), to)
	switch v := sequence.(type) {
	case []any:
		if from == to {
			return []any{}
		}
		return v[from:to]
	case []byte:
		return v[from:to]
	}
	text := sequence.(string)
	if n == len(text) {
		return text[from:to]
	}
	text = text[byteOffset(text, from):]
	return text[:byteOffset(text, to-from)]
}

func byteOffset(text string, characters int) int {
	for offset := range text {
		if characters == 0 {
			return offset
		}
		characters--
	}
	return len(text)
}

func take(m *Machine, args []any) any {
	n := whole(args[1])
	if n < 0 {
		failf("the count is negative")
	}
	if _, isBytes := args[0].([]byte); isBytes {
		return m.slice(args[0], 0, n)
	}
	return m.slice(m.list(args[0]), 0, n)
}

func reverse(m *Machine, args []any) any {
	list := concat(m, args).([]any)
	slices.Reverse(list)
	return list
}

func concat(m *Machine, args []any) any {
	lists, total := make([][]any, len(args)), 0
	for i, arg := range args {
		lists[i] = m.list(arg)
		total += len(lists[i])
	}
	joined := m.newList(total)
	for _, list := range lists {
		joined = append(joined, list...)
	}
	return joined
}

// eachLeaf visits the values in nested lists that are not lists themselves.
func (m *Machine) eachLeaf(list []any, depth int, visit func(any)) {
	for _, item := range list {
		m.visit(depth)
		if inner, isList := item.([]any); isList {
			m.eachLeaf(inner, depth+1, visit)
		} else {
			visit(item)
		}
	}
}

// leaves counts before it allocates, since shared lists can expand to any size.
func (m *Machine) leaves(list []any) []any {
	n := 0
	m.eachLeaf(list, 0, func(any) {
		m.chargeItems(1)
		n++
	})
	flat := make([]any, 0, n)
	m.eachLeaf(list, 0, func(leaf any) { flat = append(flat, leaf) })
	return flat
}

func flatten(m *Machine, args []any) any { return m.leaves(m.list(args[0])) }

func uniq(m *Machine, args []any) any {
	unique, seen := []any{}, map[any]bool{}
	var nested []any // These have no identity, so each is compared with the others.
	for _, item := range m.list(args[0]) {
		m.chargeSteps(1)
		if id, ok := m.identity(item); ok {
			if seen[id] {
				continue
			}
			seen[id] = true
		} else {
			if slices.ContainsFunc(nested, func(other any) bool { return m.equal(item, other, 0) }) {
				continue
			}
			nested = append(nested, item)
		}
		m.chargeItems(1)
		unique = append(unique, item)
	}
	return unique
}

func sortItems(m *Machine, args []any) any {
	items := m.list(args[0])
	return m.sorted(items, items, optional(args, 1, "asc"))
}

// sorted returns items in the order of their keys. Those with equal keys keep their order.
func (m *Machine) sorted(items, keys []any, direction any) []any {
	sign := 1
	switch m.text(direction) {
	case "asc":
	case "desc":
		sign = -1
	default:
		failf(`the order must be "asc" or "desc", not %.60q`, direction)
	}
	result, places := m.newList(len(items)), make([]int, len(items))
	for i := range places {
		places[i] = i
	}
	slices.SortFunc(places, func(i, j int) int {
		if order := m.order(keys[i], keys[j]); order != 0 {
			return sign * order
		}
		return i - j
	})
	for _, i := range places {
		result = append(result, items[i])
	}
	return result
}

// extreme makes min and max. They refuse text, in which "9" would beat "10".
func extreme(sign int) function {
	return function{1, maxInt, func(m *Machine, args []any) (best any) {
		if len(args) == 1 && args[0] == nil {
			return nil
		}
		m.eachLeaf(args, 0, func(leaf any) {
			if _, ordered := m.compare(leaf, leaf); isText(leaf) || !ordered && !isNaN(leaf) {
				failType("numbers, times or durations", leaf)
			}
			if best == nil {
				best = leaf
			}
			if sign*m.order(leaf, best) > 0 {
				best = leaf
			}
		})
		return best
	}}
}

// mean gives nil for no numbers, as min and max do.
func mean(m *Machine, args []any) any {
	var total any = 0
	n := 0
	m.eachLeaf(args, 0, func(leaf any) {
		total = m.add(total, number(leaf))
		n++
	})
	if n == 0 {
		return nil
	}
	return m.divide(total, n)
}

func median(m *Machine, args []any) any {
	numbers := m.leaves(args)
	if len(numbers) == 0 {
		return nil
	}
	slices.SortFunc(numbers, func(a, b any) int { return m.order(number(a), number(b)) })
	middle := numbers[(len(numbers)-1)/2 : len(numbers)/2+1]
	if len(middle) == 1 && !fitsFloat(middle[0]) {
		return middle[0]
	}
	return mean(m, middle)
}
