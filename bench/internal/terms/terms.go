// Package terms cuts a text into words, and Chinese into pairs of characters. It
// shares no code with Gust's own scanner, so the benchmarks' checks are independent.
package terms

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Term is one use of a word, or of a pair of characters.
type Term struct {
	// Text is the term in lower case.
	Text string
	// Opens is true if the term starts a clause.
	Opens bool
	// Capital is true if the term starts with a capital letter.
	Capital bool
}

// Append adds the terms of a text to a list. Links, mentions, HTML entities and
// emoticons such as [泪] are left out.
func Append(list []Term, text string) []Term {
	opens := true
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch markup := markupLen(text); {
		case markup > 0:
			size, opens = markup, true
		case isHan(r):
			size = runLen(text, isHan)
			list = appendPairs(list, text[:size], opens)
			opens = false
		case inWord(r):
			size = runLen(text, inWord)
			list = append(list, Term{strings.ToLower(text[:size]), opens, unicode.IsUpper(r)})
			opens = false
		case !strings.ContainsRune(" #'’-", r):
			opens = true
		}
		text = text[size:]
	}
	return list
}

func isHan(r rune) bool { return 0x3400 <= r && r <= 0x9fff }

func inWord(r rune) bool { return !isHan(r) && (unicode.IsLetter(r) || unicode.IsDigit(r)) }

// runLen returns the length of the run of characters that starts a text.
func runLen(text string, belongs func(rune) bool) int {
	for at, r := range text {
		if !belongs(r) {
			return at
		}
	}
	return len(text)
}

// appendPairs adds each two neighbours in a run, or its only character.
func appendPairs(list []Term, run string, opens bool) []Term {
	const size = len("字") // Every character that isHan accepts has this size.
	if len(run) == size {
		return append(list, Term{Text: run, Opens: opens})
	}
	for at := 0; at+2*size <= len(run); at += size {
		list = append(list, Term{Text: run[at : at+2*size], Opens: opens && at == 0})
	}
	return list
}

// markupLen returns the length of the markup that starts a text, or zero.
func markupLen(text string) int {
	const longestEmoticon = 26 // in bytes
	switch text[0] {
	case 'h':
		if strings.HasPrefix(text, "http") {
			return runLen(text, func(r rune) bool { return ' ' < r && r < utf8.RuneSelf })
		}
	case '@':
		return 1 + runLen(text[1:], func(r rune) bool { return r == '_' || inWord(r) })
	case '&':
		return strings.IndexByte(text[:min(len(text), len("&quot;"))], ';') + 1
	case '[':
		return strings.IndexByte(text[:min(len(text), longestEmoticon)], ']') + 1
	}
	return 0
}
