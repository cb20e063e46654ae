// Package wire reads and writes multilang's messages: JSON, then a line "end".
//
// The JSON is that of real adapters, which encoding/json would refuse or change:
// integers have any size, 1.0 is no integer, NaN and Infinity are bare words, and
// half of a surrogate pair is kept, in the three bytes that UTF-8 would give it.
package wire

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	maxDepth = 100
	// maxDigits bounds a number, since converting one takes quadratic time.
	maxDigits = 10_000
)

// A parser keeps its first fault, after which it reads nothing. The strings that
// it returns share the memory of its text.
type parser struct {
	text  string
	at    int
	depth int
	fault string
}

func (p *parser) fail(fault string) {
	if p.fault == "" {
		p.fault = fault
		p.text = p.text[:p.at]
	}
}

func (p *parser) err() error {
	if p.fault == "" {
		return nil
	}
	return fmt.Errorf("%s at byte %d", p.fault, len(p.text))
}

// peek skips white space, and returns the next byte or 0.
func (p *parser) peek() byte {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (p *parser) take(c byte) bool {
	found := p.peek() == c
	if found {
		p.at++
	}
	return found
}

func (p *parser) expect(c byte) {
	if !p.take(c) {
		p.fail("want " + string(c))
	}
}

// items calls item for each member of an array or an object.
func (p *parser) items(open, shut byte, item func()) {
	p.depth++
	if p.depth > maxDepth {
		p.fail("nested too deeply")
	}
	p.expect(open)
	if !p.take(shut) {
		for more := p.fault == ""; more; more = p.take(',') {
			item()
		}
		p.expect(shut)
	}
	p.depth--
}

func (p *parser) key() string {
	key := p.string()
	p.expect(':')
	return key
}

var words = []struct {
	text  string
	value any
}{{"null", nil}, {"true", true}, {"false", false}, {"NaN", math.NaN()}, {"Infinity", math.Inf(1)}, {"-Infinity", math.Inf(-1)}}

// value returns nil, bool, int64, *big.Int, float64, string, []any or map[string]any.
func (p *parser) value() any {
	switch c := p.peek(); {
	case c == '"':
		return p.string()
	case c == '[':
		list := []any{}
		p.items('[', ']', func() { list = append(list, p.value()) })
		return list
	case c == '{':
		object := map[string]any{}
		p.items('{', '}', func() {
			key := p.key()
			object[key] = p.value()
		})
		return object
	case c > '9' || c == '-':
		for _, word := range words {
			if strings.HasPrefix(p.text[p.at:], word.text) {
				p.at += len(word.text)
				return word.value
			}
		}
	}
	return p.number()
}

func (p *parser) number() any {
	start := p.at
	for p.at < len(p.text) && strings.IndexByte("0123456789-+.eE", p.text[p.at]) >= 0 {
		p.at++
	}
	text := p.text[start:p.at]
	switch {
	case len(text) > maxDigits:
		p.fail(fmt.Sprintf("a number of over %d digits", maxDigits))
	case strings.ContainsAny(text, ".eE"):
		if f, err := strconv.ParseFloat(text, 64); err == nil || math.IsInf(f, 0) {
			return f
		}
	default:
		if i, err := strconv.ParseInt(text, 10, 64); err == nil {
			return i
		}
		if i, ok := new(big.Int).SetString(text, 10); ok {
			return i
		}
	}
	p.fail("want a value")
	return nil
}

func (p *parser) string() string {
	p.expect('"')
	var unescaped []byte
	for from := p.at; p.at < len(p.text) && p.text[p.at] != '\n'; {
		switch p.text[p.at] {
		case '"':
			rest := p.text[from:p.at]
			p.at++
			if unescaped == nil {
				return rest
			}
			return string(append(unescaped, rest...))
		case '\\':
			unescaped = p.escape(append(unescaped, p.text[from:p.at]...))
			from = p.at
		default:
			p.at++
		}
	}
	p.fail("a string does not end")
	return ""
}

func (p *parser) escape(b []byte) []byte {
	if r, ok := codeUnit(p.text[p.at:]); ok {
		p.at += 6
		if !utf16.IsSurrogate(r) {
			return utf8.AppendRune(b, r)
		}
		low, _ := codeUnit(p.text[p.at:])
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			p.at += 6
			return utf8.AppendRune(b, pair)
		}
		return append(b, 0xed, 0x80|byte(r>>6)&0x3f, 0x80|byte(r)&0x3f)
	}
	if p.at+1 < len(p.text) {
		if i := strings.IndexByte(`"\/bfnrt`, p.text[p.at+1]); i >= 0 {
			p.at += 2
			return append(b, "\"\\/\b\f\n\r\t"[i])
		}
	}
	p.fail("an unknown escape")
	return b
}

// codeUnit reads \uXXXX from the start of text.
func codeUnit(text string) (rune, bool) {
	if len(text) < 6 || text[:2] != `\u` {
		return 0, false
	}
	unit, err := strconv.ParseUint(text[2:6], 16, 16)
	return rune(unit), err == nil
}
