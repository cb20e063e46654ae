package topics

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	nonJoiner = "\u200c"
	joiner    = "\u200d"

	// zeroWidthSpaces are used to end a tag where words have no space between them.
	zeroWidthSpaces = "\u200b\ufeff"

	// neverJoinNext are the common Arabic letters that do not join the next
	// letter. A non-joiner after one of them changes nothing.
	neverJoinNext = "ءآأؤإاةدذرزوٱڈڑژۀۆۇۈۋەےۓ"

	viramaClass     = 9 // viramaClass is the combining class of the sign that removes a consonant's vowel.
	malayalamVirama = '\u0d4d'
	blackFlag       = '🏴'
)

// invisibleRuns yields each longest run of invisible characters in s.
func invisibleRuns(s string) iter.Seq[span] {
	return func(yield func(span) bool) {
		start := -1
		for i, r := range s {
			hidden := r >= utf8.RuneSelf && is(r, invisible)
			if hidden && start < 0 {
				start = i
			} else if !hidden && start >= 0 {
				if !yield(span{start, i}) {
					return
				}
				start = -1
			}
		}
		if start >= 0 {
			yield(span{start, len(s)})
		}
	}
}

// dropInvisible removes the invisible characters that change no word.
func dropInvisible(s string) string {
	var out []byte
	from := 0
	for run := range invisibleRuns(s) {
		out = append(append(out, s[from:run.start]...), meaningfulPart(s, run)...)
		from = run.end
	}
	if from == 0 {
		return s
	}
	return string(append(out, s[from:]...))
}

// meaningfulPart returns the part of a run of invisible characters that changes
// how the word or emoji around it is drawn. Usually there is none.
func meaningfulPart(s string, run span) string {
	before, hidden, after := lastRune(s[:run.start]), s[run.start:run.end], firstRune(s[run.end:])
	switch {
	case before < '\u0600' || isCommonHan(before):
		return ""
	case before == blackFlag && isFlagLetter(firstRune(hidden)): // This is the flag of a region, such as Wales.
		return hidden[:len(hidden)-len(strings.TrimLeftFunc(hidden, isFlagLetter))]
	case is(before, emoji) && is(after, emoji):
		return firstOf(hidden, joiner)
	case !is(before, letter):
		return ""
	// In Mongolian, these characters select a letter's form.
	case unicode.Is(unicode.Mongolian, before) && is(after, letter):
		return firstOf(hidden, "\u180b\u180c\u180d\u180e\u180f")
	case is(after, letter) && (isVirama(before) || isVirama(after)):
		return firstOf(hidden, joiner+nonJoiner)
	case before == malayalamVirama: // With a joiner, this is the old spelling of a final consonant.
		return firstOf(hidden, joiner)
	case is(after, letter) && isCursive(after) && joinsNext(s[:run.start]):
		return firstOf(hidden, nonJoiner)
	default:
		return ""
	}
}

// firstOf returns the first character of s that is one of chars, or "".
func firstOf(s, chars string) string {
	i := strings.IndexAny(s, chars)
	if i < 0 {
		return ""
	}
	_, size := utf8.DecodeRuneInString(s[i:])
	return s[i : i+size]
}

func isFlagLetter(r rune) bool { return 0xE0020 <= r && r <= 0xE007F }

func isVirama(r rune) bool { return norm.NFC.PropertiesString(string(r)).CCC() == viramaClass }

func isCursive(r rune) bool { return unicode.In(r, unicode.Arabic, unicode.Syriac, unicode.Nko) }

// joinsNext reports whether the last letter of word would join a letter after it.
func joinsNext(word string) bool {
	last := lastRune(strings.TrimRightFunc(word, func(r rune) bool { return unicode.IsMark(r) && !is(r, invisible) }))
	return isCursive(last) && !strings.ContainsRune(neverJoinNext, last)
}

// separates reports whether a run of invisible characters ends a tag that has
// no closing sign. It does so before a sign. A zero-width space does so too,
// unless a reader would see one word there.
func separates(s string, run span) bool {
	after := firstRune(s[run.end:])
	if after == '#' || after == '$' {
		return true
	}
	inWord := isSpacedWordRune(lastRune(s[:run.start])) && isSpacedWordRune(after)
	return !inWord && strings.ContainsAny(s[run.start:run.end], zeroWidthSpaces)
}
