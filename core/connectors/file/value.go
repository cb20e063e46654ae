package file

import "strings"

// valueScanner finds the end of one JSON value whose text arrives in pieces. It
// is as lenient as objectSize: it looks only at quotes and at one kind of bracket.
type valueScanner struct {
	opening  byte // opening is the first byte of the value.
	size     int  // size is how many bytes of the current text belong to the value.
	depth    int
	inString bool
	escaped  bool
}

// outcome is why a scan has stopped.
type outcome int

const (
	textEnded outcome = iota
	valueEnded
	lineEnded // This occurs only in a document that must be one line.
)

var isSyntax = [256]bool{'"': true, '\\': true, '{': true, '}': true, '[': true, ']': true, '\n': true, '\r': true}

// afterWord is what ends a number or a word, such as null or NaN.
const afterWord = " \t\r\n,:\"[]{}"

// scan continues from text[s.size]. Unless lineEnd is 0, it stops before that byte.
func (s *valueScanner) scan(text string, lineEnd byte) outcome {
	if s.opening == '{' || s.opening == '[' || s.opening == '"' {
		return s.scanEnclosed(text, lineEnd)
	}
	n := strings.IndexAny(text[s.size:], afterWord)
	if n < 0 {
		s.size = len(text)
		return textEnded
	}
	s.size += n
	return valueEnded
}

func (s *valueScanner) scanEnclosed(text string, lineEnd byte) outcome {
	closing := byte('}')
	if s.opening == '[' {
		closing = ']'
	}
	for i := s.size; ; i++ {
		if !s.escaped {
			for i < len(text) && !isSyntax[text[i]] {
				i++
			}
		}
		if i == len(text) {
			s.size = i
			return textEnded
		}
		switch c := text[i]; {
		case c == lineEnd && c != 0:
			s.size = i
			return lineEnded
		case s.escaped || c == '\\':
			s.escaped = !s.escaped
		case c == '"':
			s.inString = !s.inString
		case c == '\n': // No string contains a newline, so a missing quote breaks only one line.
			s.inString = false
		case s.inString:
		case c == s.opening:
			s.depth++
		case c == closing:
			s.depth--
		}
		if s.depth == 0 && !s.inString {
			s.size = i + 1
			return valueEnded
		}
	}
}
