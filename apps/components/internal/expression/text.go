package expression

import (
	"encoding/base64"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// searching makes an operator that is false if either side is nil.
func searching(search func(text, part string) bool) func(m *Machine, a, b any) any {
	return func(m *Machine, a, b any) any { return a != nil && b != nil && search(m.raw(a), m.raw(b)) }
}

var (
	contains   = searching(strings.Contains)
	startsWith = searching(strings.HasPrefix)
	endsWith   = searching(strings.HasSuffix)
)

// matches charges by the size of the pattern too, since matching can take the product of the two sizes.
func (m *Machine) matches(value any, pattern *regexp.Regexp, patternSize int) bool {
	if value == nil {
		return false
	}
	text := m.raw(value)
	m.chargeSteps(product(len(text), 1+patternSize/1024))
	return pattern.MatchString(text)
}

// maxPattern bounds the bytes of a regular expression that is computed for a tuple.
const maxPattern = 16 << 10

func (m *Machine) matchesValue(value, pattern any) any {
	if value == nil || pattern == nil {
		return false
	}
	source := m.text(pattern)
	if len(source) > maxPattern {
		failf("a computed pattern has over %d bytes", maxPattern)
	}
	if m.pattern == nil || m.pattern.String() != source {
		instructions := patternSize(must(syntax.Parse(source, syntax.Perl)))
		m.chargeItems(product(instructions, itemsPerInstruction))
		m.pattern, m.patternSize = must(regexp.Compile(strings.Clone(source))), instructions
	}
	return m.matches(value, m.pattern, m.patternSize)
}

// itemsPerInstruction is about how much memory it takes to compile one instruction of a pattern.
const itemsPerInstruction = 8

// patternSize estimates the instructions that a pattern compiles to: x{1000} has a thousand.
func patternSize(pattern *syntax.Regexp) int {
	n := 1
	if pattern.Op == syntax.OpLiteral {
		n = len(pattern.Rune)
	}
	for _, part := range pattern.Sub {
		n += patternSize(part)
	}
	return n * max(1, pattern.Min, pattern.Max)
}

// product multiplies two sizes, and gives a size beyond every limit in place of an overflow.
func product(a, b int) int {
	if b > 0 && a > maxInt/2/b {
		return maxInt / 2
	}
	return a * b
}

func trim(m *Machine, args []any) any {
	text := m.text(args[0])
	if len(args) == 1 {
		return strings.TrimSpace(text)
	}
	characters := m.text(args[1])
	m.chargeReading(product(len(text), len(characters)/bytesPerStep))
	return strings.Trim(text, characters)
}

func trimming(cut func(text, part string) string) function {
	return function{1, 2, func(m *Machine, args []any) any { return cut(m.text(args[0]), m.text(optional(args, 1, " "))) }}
}

func changingCase(change func(string) string) function {
	return function{1, 1, func(m *Machine, args []any) any {
		text := m.text(args[0])
		m.needText(len(text))
		return m.built(change(text))
	}}
}

func affix(has func(text, part string) bool) function {
	return function{2, 2, func(m *Machine, args []any) any { return has(m.raw(args[0]), m.raw(args[1])) }}
}

// position makes indexOf and lastIndexOf. They count as a slice does: characters in a text, and bytes in bytes.
func position(index func(text, part string) int) function {
	return function{2, 2, func(m *Machine, args []any) any {
		text := m.raw(args[0])
		offset := index(text, m.raw(args[1]))
		if _, isBytes := args[0].([]byte); isBytes || offset < 0 {
			return offset
		}
		return utf8.RuneCountInString(text[:offset])
	}}
}

// atMost applies an optional count, of which a negative one means no limit.
func atMost(n int, args []any, i int) int {
	if limit := whole(optional(args, i, -1)); limit >= 0 {
		return min(n, limit)
	}
	return n
}

func splitting(split func(text, separator string, n int) []string) function {
	return function{2, 3, func(m *Machine, args []any) any {
		text, separator := m.text(args[0]), m.text(args[1])
		n := atMost(strings.Count(text, separator)+1, args, 2)
		parts := m.newList(n)
		for _, part := range split(text, separator, n) {
			parts = append(parts, part)
		}
		return parts
	}}
}

func replace(m *Machine, args []any) any {
	text, old, replacement := m.text(args[0]), m.text(args[1]), m.text(args[2])
	n := atMost(strings.Count(text, old), args, 3)
	if n > 0 {
		m.chargeText(len(text) - n*len(old) + product(n, len(replacement)))
	}
	return strings.Replace(text, old, replacement, n)
}

func repeat(m *Machine, args []any) any {
	text, n := m.text(args[0]), whole(args[1])
	if n < 0 {
		failf("the count is negative")
	}
	m.chargeText(product(len(text), n))
	return strings.Repeat(text, n)
}

func join(m *Machine, args []any) any {
	items, separator := m.list(args[0]), m.text(optional(args, 1, ""))
	m.chargeSteps(len(items))
	m.chargeText(product(max(0, len(items)-1), len(separator)))
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = m.built(m.text(item))
	}
	return strings.Join(parts, separator)
}

func toBase64(m *Machine, args []any) any {
	data := m.raw(args[0])
	m.chargeText(base64.StdEncoding.EncodedLen(len(data)))
	return base64.StdEncoding.EncodeToString([]byte(data))
}

// fromBase64 gives bytes for what is not text, since JSON would change such a string.
func fromBase64(m *Machine, args []any) any {
	text := m.raw(args[0])
	m.chargeText(base64.StdEncoding.DecodedLen(len(text)))
	data := must(base64.StdEncoding.DecodeString(text))
	if utf8.Valid(data) {
		return string(data)
	}
	return data
}
