// Package jsonpick checks a JSON object and picks fields out of it, in one pass
// and without allocating. General libraries need a pass for each path or a tree
// for each row, and this is the hottest loop of trending.
//
// It accepts RFC 8259 and three slips that leave no doubt: the NaN and Infinity
// that Python writes, trailing commas, and raw control characters in strings.
package jsonpick

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// A Scanner belongs to one goroutine. Its unexported methods take the offset of
// a value and return the offset after it, or failed.
type Scanner struct {
	// Values holds the JSON text of the last object's wanted fields.
	Values []string

	want          func(path []string) (wanted, enter bool)
	root          node
	found, before []*node // the fields of the last object, and of the one before

	text     string
	depth    int
	failedAt int
	arena    strings.Builder
}

// MaxDepth is the deepest nesting that is accepted.
const MaxDepth = 200

const failed = -1

// New returns a scanner that asks, once for each path of keys, whether the field
// is wanted and whether anything inside it is. An array's keys are 0, 1, 2….
func New(want func(path []string) (wanted, enter bool)) *Scanner { return &Scanner{want: want} }

// Path returns the keys that lead to Values[i].
func (s *Scanner) Path(i int) []string { return s.found[i].path }

// Scan reads an object. It reports whether the paths of its wanted fields are
// those of the last object that had no error.
func (s *Scanner) Scan(text string) (samePaths bool, err error) {
	s.text, s.depth, s.Values = text, 0, s.Values[:0]
	s.found, s.before = s.before[:0], s.found
	i := s.space(0)
	if s.at(i) != '{' {
		err = fmt.Errorf("not a JSON object: %.60q", text)
	} else if !s.endsAt(s.object(i, &s.root)) {
		err = s.fault()
	}
	if err != nil {
		s.found, s.before = s.before, s.found
	}
	return slices.Equal(s.found, s.before), err
}

func (s *Scanner) endsAt(i int) bool {
	if i == failed {
		return false
	}
	if i = s.space(i); s.at(i) == ',' {
		i = s.space(i + 1)
	}
	s.failedAt = i
	return i == len(s.text)
}

func (s *Scanner) fault() error {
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
	if s.depth++; s.depth > MaxDepth {
		return failed
	}
	closer, enter := s.text[i]+'}'-'{', n.enter || n == &s.root // ']' is as far from '['
	i = s.space(i + 1)
	for count := 0; s.at(i) != closer; count++ {
		child := unwanted
		if closer == '}' {
			if s.at(i) != '"' {
				return s.fail(i)
			}
			end := s.string(i)
			if end == failed {
				return failed
			}
			if enter {
				child = s.child(n, count, s.text[i+1:end-1])
			}
			if i = s.space(end); s.at(i) != ':' {
				return s.fail(i)
			}
			i = s.space(i + 1)
		} else if enter {
			child = s.child(n, count, strconv.Itoa(count))
		}
		if i = s.value(i, child); i == failed {
			return failed
		}
		if i = s.space(i); s.at(i) == closer {
			break
		} else if s.at(i) != ',' {
			return s.fail(i)
		}
		i = s.space(i + 1)
	}
	s.depth--
	return i + 1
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
	if n.wanted && end != failed {
		s.found, s.Values = append(s.found, n), append(s.Values, s.text[i:end])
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
	} else if i = s.digits(i); i == failed {
		return failed
	}
	if s.at(i) == '.' {
		if i = s.digits(i + 1); i == failed {
			return failed
		}
	}
	if s.at(i)|0x20 == 'e' {
		if i++; s.at(i) == '+' || s.at(i) == '-' {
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
	text := s.text
	for i++; ; {
		if i = quoteOrBackslash(text, i); i >= len(text) {
			return s.fail(i)
		}
		if text[i] == '"' {
			return i + 1
		}
		switch s.at(i + 1) {
		case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
			i += 2
		case 'u':
			if hex4(text[i+2:]) < 0 {
				return s.fail(i)
			}
			i += 6
		default:
			return s.fail(i)
		}
	}
}

// quoteOrBackslash returns the offset of the first from i on, or len(s). It
// looks at eight bytes at once: for strings as short as keys, that beats two
// calls of strings.IndexByte.
func quoteOrBackslash(s string, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(s); i += 8 {
		b := s[i : i+8]
		word := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		quotes, slashes := word^(ones*'"'), word^(ones*'\\')
		if zeros := ((quotes-ones)&^quotes | (slashes-ones)&^slashes) & highs; zeros != 0 {
			return i + bits.TrailingZeros64(zeros)/8
		}
	}
	for i < len(s) && s[i] != '"' && s[i] != '\\' {
		i++
	}
	return i
}
