package words

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// linkEnd returns the end of the link that starts with the word text[start:end],
// or zero if that word starts none. A link may have been cut short after "http".
func linkEnd(text string, start, end int) int {
	word, rest := text[start:end], text[end:]
	switch {
	case word == "http", word == "https", strings.HasPrefix(rest, "://"):
	case word == "www" && strings.HasPrefix(rest, "."), word == "pic" && strings.HasPrefix(rest, ".twitter."):
	default:
		return 0
	}
	for end < len(text) && ' ' < text[end] && text[end] < utf8.RuneSelf {
		end++
	}
	return end
}

// isQuoteMark reports whether the word text[start:end] starts a quotation, as in "RT @name".
func isQuoteMark(text string, start, end int) bool {
	word := text[start:end]
	return (word == "RT" || word == "MT" || word == "QT") && strings.HasPrefix(text[end:], " @")
}

// openQuotation starts a quotation if the text before a mention shows one, as in
// Weibo's //@name: and in “@name: …”.
func (s *Scanner) openQuotation(before string) {
	switch {
	case s.quoted != 0:
	case strings.HasSuffix(before, "//"), strings.HasSuffix(before, "// "):
		s.quoted = Quoted
	case strings.HasSuffix(before, "“"), strings.HasSuffix(before, `"`):
		s.quoted, s.inMarks = Quoted, true
	}
}

// mentionLen returns the length of the name that starts a text. A Chinese name is
// not set apart by its script, so it ends only at a space or at punctuation.
func mentionLen(text string) int {
	const longest = 30 // A Weibo name has at most this many characters.
	ascii := text != "" && text[0] < utf8.RuneSelf
	runes := 0
	for at, r := range text {
		inner := strings.ContainsRune(".@", r) && ascii && at+1 < len(text) && unicode.IsLetter(rune(text[at+1]))
		runes++
		if ascii && r >= utf8.RuneSelf || !ascii && runes > longest {
			return at
		}
		if !inner && r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return at
		}
	}
	return len(text)
}

// entityLen returns the length of "amp;" or the like at the start of a text.
// Some exports leave HTML escaped.
func entityLen(text string) int {
	for _, name := range [...]string{"amp;", "lt;", "gt;", "quot;", "nbsp;", "#39;"} {
		if strings.HasPrefix(text, name) {
			return len(name)
		}
	}
	return 0
}

// emoticonLen returns the length of "泪]" or the like at the start of a text.
// Chinese platforms export an emoticon as its name in square brackets.
func emoticonLen(text string) int {
	const longest = 24 // in bytes
	name, _, closed := strings.Cut(text[:min(len(text), longest)], "]")
	if !closed || !hasHan(name) {
		return 0
	}
	return len(name) + len("]")
}

// enclosedLen returns the length of a Weibo topic that starts a text, up to its
// closing sign, or zero.
func enclosedLen(text string) int {
	const longest = 200 // in bytes
	inner, _, closed := strings.Cut(text[:min(len(text), longest)], "#")
	if !closed || strings.HasSuffix(inner, " ") || !hasHan(inner) {
		return 0
	}
	return len(inner)
}

func hasHan(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf && letterOf(r).class == han })
}
