package jsonpick

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Text returns a field's value as text, if it is a string, a number or a boolean.
func (s *Scanner) Text(i int) (text string, ok bool) {
	value := s.Raw(i)
	switch value[0] {
	case '{', '[', 'n', 'N':
		return "", false
	case '"':
		value = value[1 : len(value)-1]
		if s.escaped && strings.IndexByte(value, '\\') >= 0 {
			return s.unescape(value), true
		}
	}
	return value, true
}

// unescape decodes the escapes in a string that Scan has validated. Its results share one buffer.
func (s *Scanner) unescape(text string) string {
	if capacity := s.arena.Cap(); capacity-s.arena.Len() < len(text) {
		s.arena.Reset()
		s.arena.Grow(max(len(text), min(2*capacity, 32<<10)))
	}
	start := s.arena.Len()
	for text != "" {
		if text[0] != '\\' {
			n := strings.IndexByte(text, '\\')
			if n < 0 {
				n = len(text)
			}
			s.arena.WriteString(text[:n])
			text = text[n:]
			continue
		}
		if text[1] != 'u' {
			s.arena.WriteByte("\"\\/\b\f\n\r\t"[strings.IndexByte(`"\/bfnrt`, text[1])])
			text = text[2:]
			continue
		}
		r := hex4(text[2:])
		text = text[6:]
		if utf16.IsSurrogate(r) && strings.HasPrefix(text, `\u`) {
			if pair := utf16.DecodeRune(r, hex4(text[2:])); pair != utf8.RuneError {
				r, text = pair, text[6:]
			}
		}
		s.arena.WriteRune(r)
	}
	return s.arena.String()[start:]
}

// hex4 reads four hexadecimal digits, or returns -1.
func hex4(s string) (r rune) {
	if len(s) < 4 {
		return -1
	}
	for _, c := range [4]byte{s[0], s[1], s[2], s[3]} {
		switch {
		case isDigit(c):
			r = r<<4 | rune(c-'0')
		case c|0x20 >= 'a' && c|0x20 <= 'f':
			r = r<<4 | rune(c|0x20-'a'+10)
		default:
			return -1
		}
	}
	return r
}
