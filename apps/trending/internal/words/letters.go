package words

import (
	_ "embed"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A class says how a character takes part in terms.
type class uint8

const (
	space       class = iota
	punctuation       // punctuation includes symbols.
	ignored           // ignored is for accents and invisible characters, which change no word.

	// A run of characters of one of these classes is a word.
	alphabet
	hiragana
	katakana

	// A run of characters of one of these classes is cut into overlapping pairs.
	han
	hangul
	thai // thai includes Lao, Khmer and Burmese.
)

// A letter is what the scanner knows of a character.
type letter struct {
	folded rune // folded is the form in which spellings are compared.
	class  class
	upper  bool
	// In Thai and its neighbours, vowels and tone marks belong to a consonant.
	joinsLast, joinsNext bool
}

const pageRunes = 256

// pages is filled on first use, so that it adds nothing to a program's start-up time.
var pages [(unicode.MaxRune + 1) / pageRunes]atomic.Pointer[[pageRunes]letter]

func pageOf(r rune) *[pageRunes]letter {
	if page := pages[r/pageRunes].Load(); page != nil {
		return page
	}
	page := new([pageRunes]letter)
	for i := range page {
		page[i] = describe(r/pageRunes*pageRunes + rune(i))
	}
	pages[r/pageRunes].Store(page)
	return page
}

func letterOf(r rune) *letter { return &pageOf(r)[r%pageRunes] }

// letterAt returns the character at an offset, and its size.
func letterAt(text string, at int) (*letter, int) {
	r, size := utf8.DecodeRuneInString(text[at:])
	return letterOf(r), size
}

func describe(r rune) letter {
	const thaiAm, laoAm = 'ำ', 'ຳ' // NFKC would cut these in two.
	if plain := []rune(norm.NFKC.String(string(r))); len(plain) == 1 {
		r = plain[0]
	}
	l := letter{folded: r, class: classOf(r), upper: unicode.IsUpper(r)}
	switch l.class {
	case alphabet:
		l.folded = unicode.ToLower(unicode.ToUpper(withoutAccent(r)))
	case han:
		if simple, found := simplified()[r]; found {
			l.folded = simple
		}
	case thai:
		l.joinsLast = unicode.IsMark(r) || r == thaiAm || r == laoAm || strings.ContainsRune("ะาๅๆະາ", r)
		l.joinsNext = unicode.Is(unicode.Logical_Order_Exception, r) || r == '\u17d2'
	default:
	}
	return l
}

func classOf(r rune) class {
	switch {
	case r == '\n':
		return punctuation
	case unicode.IsSpace(r):
		return space
	case unicode.In(r, unicode.Cf, unicode.Variation_Selector), unicode.IsMark(r) && unicode.In(r, unicode.Inherited, unicode.Arabic, unicode.Hebrew):
		return ignored
	case !unicode.In(r, unicode.L, unicode.M, unicode.Nd):
		return punctuation
	case unicode.Is(unicode.Han, r):
		return han
	case unicode.Is(unicode.Hiragana, r):
		return hiragana
	case unicode.Is(unicode.Katakana, r), r == 'ー':
		return katakana
	case unicode.Is(unicode.Hangul, r):
		return hangul
	case unicode.In(r, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
		return thai
	}
	return alphabet
}

// withoutAccent drops the accents that people often do not type: those of the
// European Latin letters, and of Greek.
func withoutAccent(r rune) rune {
	const lastEuropean = 'ſ'
	if r > lastEuropean && !unicode.Is(unicode.Greek, r) {
		return r
	}
	base, _ := utf8.DecodeRuneInString(norm.NFD.String(string(r)))
	return base
}

//go:embed simplified.txt
var simplifiedPairs string

// simplified maps traditional Chinese characters to simplified ones. OpenCC's Go
// port is not used, because it links a library under the GPL.
var simplified = sync.OnceValue(func() map[rune]rune {
	forms := map[rune]rune{}
	for line := range strings.Lines(simplifiedPairs) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		for pair := range strings.FieldsSeq(line) {
			runes := []rune(pair)
			forms[runes[0]] = runes[1]
		}
	}
	return forms
})

// Fold returns a text in the form in which terms are compared, for searching it.
func Fold(text string) string {
	return strings.Map(func(r rune) rune {
		l := letterOf(r)
		if l.class == ignored {
			return -1
		}
		return l.folded
	}, strings.Join(strings.Fields(text), " "))
}
