// Package jsonpick checks a JSON object and picks fields out of it, in one pass
// and without allocating. General libraries need a pass for each path or a tree
// for each row, and this is the hottest loop of trending.
//
// It accepts RFC 8259 and three mistakes whose meaning is clear: the NaN and Infinity
// that Python writes, trailing commas, and raw control characters in strings.
package jsonpick

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Scanner belongs to one goroutine. Its unexported methods take the offset of
// a value and return the offset after it, or failed.
type Scanner struct {
	want func(path []string) (wanted, enter bool)
	root node

	// These describe the wanted fields of the last object. Values are offsets, and nodes are stored only when
	// they change, because each stored pointer costs the garbage collector time.
	values  []span
	nodes   []*node
	order   []int // order holds indexes into values and nodes, sorted by path.
	changed bool  // changed says that nodes has changed since the last object that had no error.

	text      string
	depth     int
	backslash int  // backslash is an offset before which the unscanned text has no backslash.
	escaped   bool // escaped says that the text has a backslash.
	failedAt  int
	arena     strings.Builder
}

type span struct{ from, to int }

// MaxDepth is the deepest nesting that is accepted.
const MaxDepth = 200

const (
	failed    = -1
	maxValues = 1024 // maxValues is reached only by an object that repeats its keys.
)

// New returns a scanner that asks, once for each path of keys, whether the field
// is wanted and whether anything inside it is. An array's keys are 0, 1, 2….
func New(want func(path []string) (wanted, enter bool)) *Scanner {
	return &Scanner{want: want, root: node{enter: true}}
}

// Len returns the number of wanted fields in the last object. They are sorted by
// path, since some programs write each object's keys in a new order.
func (s *Scanner) Len() int { return len(s.values) }

// Path returns the keys that lead to a field.
func (s *Scanner) Path(i int) []string { return s.nodes[s.order[i]].path }

// Raw returns a field's JSON text.
func (s *Scanner) Raw(i int) string {
	value := s.values[s.order[i]]
	return s.text[value.from:value.to]
}

// Scan reads an object. If samePaths is set, its wanted fields have the paths
// of the last object that had no error.
func (s *Scanner) Scan(text string) (samePaths bool, err error) {
	s.text, s.depth, s.values = text, 0, s.values[:0]
	s.backslash = s.find('\\', 0)
	s.escaped = s.backslash < len(text)
	i := s.space(0)
	if s.at(i) != '{' {
		return false, fmt.Errorf("not a JSON object: %.60q", text)
	}
	if !s.endsAt(s.object(i, &s.root)) {
		return false, s.syntaxError()
	}
	if !s.changed && len(s.nodes) == len(s.values) {
		return true, nil
	}
	s.nodes, s.order, s.changed = s.nodes[:len(s.values)], s.order[:0], false
	for i := range s.nodes {
		s.order = append(s.order, i)
	}
	slices.SortStableFunc(s.order, func(a, b int) int { return slices.Compare(s.nodes[a].path, s.nodes[b].path) })
	return false, nil
}

func (s *Scanner) endsAt(i int) bool {
	if i == failed {
		return false
	}
	i = s.space(i)
	if s.at(i) == ',' {
		i = s.space(i + 1)
	}
	s.failedAt = i
	return i == len(s.text)
}

func (s *Scanner) syntaxError() error {
	switch {
	case s.depth > MaxDepth:
		return fmt.Errorf("JSON nested deeper than %d levels", MaxDepth)
	case s.failedAt >= len(s.text):
		return errors.New("broken JSON: the row ends too soon")
	}
	return fmt.Errorf("broken JSON at byte %d: %.60q", s.failedAt+1, s.text[s.failedAt:])
}

func (s *Scanner) fail(i int) int {
	s.failedAt = i
	return failed
}

func (s *Scanner) space(i int) int {
	for i < len(s.text) && s.text[i] <= ' ' && (s.text[i] == ' ' || s.text[i] == '\n' || s.text[i] == '\t' || s.text[i] == '\r') {
		i++
	}
	return i
}

// at returns the byte at i, or 0 past the end.
func (s *Scanner) at(i int) byte {
	if i < len(s.text) {
		return s.text[i]
	}
	return 0
}

// object scans an object or an array.
func (s *Scanner) object(i int, n *node) int {
	s.depth++
	if s.depth > MaxDepth {
		return failed
	}
	closer := s.text[i] + '}' - '{' // In ASCII, ']' is as far from '[' as '}' is from '{'.
	i = s.space(i + 1)
	for count := 0; s.at(i) != closer; count++ {
		child := unwanted
		if closer == '}' {
			if count < len(n.recent) && strings.HasPrefix(s.text[i:], n.recent[count].key) {
				child = n.recent[count]
				i += len(child.key)
			} else {
				child, i = s.key(n, count, i)
				if i == failed {
					return failed
				}
			}
			i = s.space(i)
			if s.at(i) != ':' {
				return s.fail(i)
			}
			i = s.space(i + 1)
		} else if n.enter {
			child = s.child(n, count, strconv.Quote(strconv.Itoa(count)))
		}
		i = s.value(i, child)
		if i == failed {
			return failed
		}
		i = s.space(i)
		if s.at(i) == closer {
			break
		} else if s.at(i) != ',' {
			return s.fail(i)
		}
		i = s.space(i + 1)
	}
	s.depth--
	return i + 1
}

// key scans the key of an object's member.
func (s *Scanner) key(n *node, count, i int) (child *node, end int) {
	if s.at(i) != '"' {
		return nil, s.fail(i)
	}
	end = s.string(i)
	if end == failed || !n.enter {
		return unwanted, end
	}
	return s.child(n, count, s.text[i:end]), end
}

func (s *Scanner) value(i int, n *node) (end int) {
	switch c := s.at(i); {
	case c == '"':
		end = s.string(i)
	case c == '{' || c == '[':
		end = s.object(i, n)
	case c == 'n' || c == 'N':
		end = s.word(i, "null", "NaN")
	case c == 't' || c == 'f':
		end = s.word(i, "true", "false")
	case c == 'I' || c == '-' && s.at(i+1) == 'I':
		end = s.word(i, "Infinity", "-Infinity")
	default:
		end = s.number(i)
	}
	if n.wanted && end != failed && len(s.values) < maxValues {
		if at := len(s.values); at >= len(s.nodes) || s.nodes[at] != n {
			s.nodes = append(s.nodes[:at], n)
			s.changed = true
		}
		s.values = append(s.values, span{i, end})
	}
	return end
}

func (s *Scanner) word(i int, a, b string) int {
	switch rest := s.text[i:]; {
	case strings.HasPrefix(rest, a):
		return i + len(a)
	case strings.HasPrefix(rest, b):
		return i + len(b)
	}
	return s.fail(i)
}

func (s *Scanner) number(i int) int {
	if s.at(i) == '-' {
		i++
	}
	if s.at(i) == '0' {
		i++
	} else {
		i = s.digits(i)
		if i == failed {
			return failed
		}
	}
	if s.at(i) == '.' {
		i = s.digits(i + 1)
		if i == failed {
			return failed
		}
	}
	if s.at(i)|0x20 == 'e' {
		i++
		if s.at(i) == '+' || s.at(i) == '-' {
			i++
		}
		return s.digits(i)
	}
	return i
}

func (s *Scanner) digits(start int) int {
	i := start
	for isDigit(s.at(i)) {
		i++
	}
	if i == start {
		return s.fail(i)
	}
	return i
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func (s *Scanner) string(i int) int {
	quote := i
	for i++; ; {
		if quote < i {
			quote = s.find('"', i)
		}
		if s.at(i) == '\\' {
			s.backslash = i
		} else if s.backslash < i {
			s.backslash = s.find('\\', i)
		}
		if quote < s.backslash {
			return quote + 1
		}
		i = s.backslash
		switch s.at(i + 1) {
		case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
			i += 2
		case 'u':
			if hex4(s.text[i+2:]) < 0 {
				return s.fail(i)
			}
			i += 6
		default:
			return s.fail(i)
		}
	}
}

// find returns the offset of the first c from i on, or the length of the text.
func (s *Scanner) find(c byte, i int) int {
	if n := strings.IndexByte(s.text[i:], c); n >= 0 {
		return i + n
	}
	return len(s.text)
}
