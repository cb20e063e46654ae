package delta

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"sort"
)

// State that is divided among owners has keys of this form, where a sized string is its length as a
// varint and then its bytes:
//
//	sized name | sized table | group (2 bytes, big-endian) | rest
//
// If the rest starts with a sized string, the key up to that string's end is a row.

// A Range is the key groups [From, To) of one name, in all of its tables.
type Range struct {
	Name string `json:"name"`
	From int    `json:"from"`
	To   int    `json:"to"`
}

// Groups is the number of key groups that a key can name.
const Groups = 1 << 16

// A Scope is a set of keys, as sorted ranges that neither overlap nor are adjacent.
// A nil scope has every key, and an empty one has none.
type Scope []Range

// NewScope returns the union of ranges. It is never nil.
func NewScope(ranges []Range) Scope {
	sorted := slices.SortedFunc(slices.Values(ranges), func(a, b Range) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.From-b.From) })
	scope := Scope{}
	for _, r := range sorted {
		last := len(scope) - 1
		if last >= 0 && scope[last].Name == r.Name && scope[last].To >= r.From {
			scope[last].To = max(scope[last].To, r.To)
		} else if r.From < r.To {
			scope = append(scope, r)
		}
	}
	return scope
}

// Intersect returns the keys that are in both scopes. Neither may be nil.
func (s Scope) Intersect(other Scope) Scope {
	common := Scope{}
	for _, a := range s {
		for _, b := range other {
			if from, to := max(a.From, b.From), min(a.To, b.To); a.Name == b.Name && from < to {
				common = append(common, Range{a.Name, from, to})
			}
		}
	}
	return common
}

// Width returns the number of key groups in all ranges.
func (s Scope) Width() (groups int) {
	for _, r := range s {
		groups += r.To - r.From
	}
	return groups
}

// Contains reports whether the scope has a key.
func (s Scope) Contains(key []byte) bool {
	if s == nil {
		return true
	}
	name, groupAt := split(key)
	if groupAt == 0 {
		return false
	}
	group := int(binary.BigEndian.Uint16(key[groupAt:]))
	r, found := s.rangeFrom(name, group)
	return found && r.From <= group
}

// rangeFrom returns the first range of a name that has group or a later one.
func (s Scope) rangeFrom(name []byte, group int) (Range, bool) {
	i := sort.Search(len(s), func(i int) bool { return s[i].Name > string(name) || s[i].Name == string(name) && s[i].To > group })
	if i == len(s) || s[i].Name != string(name) {
		return Range{}, false
	}
	return s[i], true
}

// skip moves a lower bound past keys that are not in the scope. It may reuse the bound's memory.
func (s Scope) skip(from []byte) []byte {
	for s != nil {
		name, groupAt := split(from)
		if groupAt == 0 {
			break
		}
		group := int(binary.BigEndian.Uint16(from[groupAt:]))
		r, found := s.rangeFrom(name, group)
		switch {
		case !found:
			from = successor(from[:groupAt])
		case r.From > group:
			return binary.BigEndian.AppendUint16(from[:groupAt], uint16(r.From))
		default:
			return from
		}
	}
	return from
}

// successor turns b into the least key above all that start with b. b must hold a varint.
func successor(b []byte) []byte {
	for b[len(b)-1] == 0xff {
		b = b[:len(b)-1]
	}
	b[len(b)-1]++
	return b
}

// Name returns the name in a key, and reports whether the key has the form that scopes need.
func Name(key []byte) ([]byte, bool) {
	name, groupAt := split(key)
	return name, groupAt != 0
}

// split returns a key's name and the offset of its group, which is 0 for a key of another form.
func split(key []byte) (name []byte, groupAt int) {
	name, rest, _ := cutSized(key)
	_, rest, _ = cutSized(rest)
	if len(rest) < 2 {
		return nil, 0
	}
	return name, len(key) - len(rest)
}

// rowOf returns the row that a key starts with, or nil.
func rowOf(key []byte) []byte {
	_, groupAt := split(key)
	if groupAt == 0 {
		return nil
	}
	_, rest, ok := cutSized(key[groupAt+2:])
	if !ok {
		return nil
	}
	return key[:len(key)-len(rest)]
}

// commonRow returns the row that all keys in [from, to) start with, or nil.
func commonRow(from, to []byte) []byte {
	row := rowOf(from)
	if row == nil || len(to) == 0 {
		return nil
	}
	if bytes.HasPrefix(to, row) || bytes.Equal(to, successor(slices.Clone(row))) {
		return row
	}
	return nil
}

func appendSized(b, content []byte) []byte {
	return append(binary.AppendUvarint(b, uint64(len(content))), content...)
}

func cutSized(b []byte) (content, rest []byte, ok bool) {
	size, n := binary.Uvarint(b)
	if n <= 0 || size > uint64(len(b)-n) {
		return nil, nil, false
	}
	return b[n:][:size], b[n:][size:], true
}
