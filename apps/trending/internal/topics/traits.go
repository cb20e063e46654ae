package topics

import (
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// traits is a set of facts about a character.
type traits uint16

const (
	letter    traits = 1 << iota // letter is a letter or a mark.
	inHashtag                    // inHashtag is a character that a hashtag may hold.
	emoji                        // emoji is a symbol, or a skin tone.
	upper                        // upper is an ASCII capital.
	space
	punctuation
	han       // han means that the NFKC form holds a Chinese character.
	kana      // kana means that the NFKC form holds Japanese kana.
	invisible // invisible means that the character has no shape of its own.
	changes   // changes means that NFKC replaces the character.
	combines  // combines means that NFKC may join the character to the one before.
)

// tagJoiners may appear in a hashtag though they are neither letters nor
// digits: joiners, and punctuation that some scripts write inside words.
const tagJoiners = "_\u200c\u200d\ua67e\u05be\u05f3\u05f4\u301c\u309b\u309c\u30a0\u30fb\u3003\u0f0b\u0f0c\u00b7"

// A search of Unicode's tables is too slow for every character of every post.
// So the traits are kept in pages, each of which is filled at its first use.
const pageSize = 256

var (
	firstPage = *newPage(0)
	pages     [(unicode.MaxRune + 1) / pageSize]atomic.Pointer[[pageSize]traits]
)

// is reports whether r has any of the traits.
func is(r rune, t traits) bool { return traitsOf(r)&t != 0 }

func traitsOf(r rune) traits {
	if isCommonHan(r) {
		return letter | inHashtag | han
	}
	return lookUpTraits(r)
}

// traitsIn returns the union of the traits of the characters in s.
func traitsIn(s string) (all traits) {
	for _, r := range s {
		all |= traitsOf(r)
	}
	return all
}

func lookUpTraits(r rune) traits {
	slot := &pages[r/pageSize]
	page := slot.Load()
	if page == nil {
		page = newPage(r - r%pageSize)
		slot.Store(page)
	}
	return page[r%pageSize]
}

func newPage(first rune) *[pageSize]traits {
	var page [pageSize]traits
	for i := range page {
		page[i] = findTraits(first + rune(i))
	}
	return &page
}

func findTraits(r rune) traits {
	var t traits
	set := func(trait traits, has bool) {
		if has {
			t |= trait
		}
	}
	normal := norm.NFKC.String(string(r))
	set(letter, unicode.In(r, unicode.L, unicode.M))
	set(inHashtag, t&letter != 0 || unicode.IsDigit(r) || strings.ContainsRune(tagJoiners, r))
	set(emoji, unicode.Is(unicode.So, r) && r != utf8.RuneError || isNewEmoji(r) || '🏻' <= r && r <= '🏿')
	set(upper, 'A' <= r && r <= 'Z')
	set(space, unicode.IsSpace(r))
	set(punctuation, unicode.IsPunct(r) && t&inHashtag == 0 || unicode.Is(unicode.Sm, r))
	set(han, holds(normal, unicode.Han))
	set(kana, holds(normal, unicode.Hiragana, unicode.Katakana))
	set(invisible, isDefaultIgnorable(r))
	// The NFKC forms of ﷺ and ゛ hold a space, which would cut a valid hashtag.
	set(changes, normal != string(r) && (t&inHashtag == 0 || !strings.Contains(normal, " ")))
	set(combines, !norm.NFKC.PropertiesString(norm.NFKD.String(string(r))).BoundaryBefore())
	return t
}

func holds(s string, scripts ...*unicode.RangeTable) bool {
	return strings.ContainsFunc(s, func(r rune) bool { return unicode.In(r, scripts...) })
}

// isNewEmoji reports whether r is in the block that Unicode adds emoji to.
// Phones have them years before Go's tables do.
func isNewEmoji(r rune) bool { return 0x1FA70 <= r && r <= 0x1FAFF }

// isDefaultIgnorable derives Unicode's property of that name.
func isDefaultIgnorable(r rune) bool {
	annotation, hieroglyphFormat := 0xFFF9 <= r && r <= 0xFFFB, 0x13430 <= r && r <= 0x13440
	if annotation || hieroglyphFormat || unicode.Is(unicode.Prepended_Concatenation_Mark, r) {
		return false
	}
	return unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// firstRune and lastRune return a space for the empty string, because the ends
// of a text separate words as a space does.
func firstRune(s string) rune {
	for _, r := range s {
		return r
	}
	return ' '
}

func lastRune(s string) rune {
	if s == "" {
		return ' '
	}
	r, _ := utf8.DecodeLastRuneInString(s)
	return r
}

// isCommonHan reports whether r is in the main block of Chinese characters,
// which neither NFKC nor case folding changes.
func isCommonHan(r rune) bool { return 0x4E00 <= r && r <= 0x9FFF }

func isASCIILetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func isASCIIAlnum(c byte) bool { return isASCIILetter(c) || '0' <= c && c <= '9' }

// hanBytes is the length of a common Chinese character in UTF-8.
const hanBytes = 3

// hasHanAt is like isCommonHan, for the character at s[i], without the cost of decoding it.
func hasHanAt(s string, i int) bool {
	if i+hanBytes > len(s) {
		return false
	}
	lead := uint16(s[i])<<8 | uint16(s[i+1])
	return 0xE4B8 <= lead && lead <= 0xE9BF && s[i+1]&0xC0 == 0x80 && s[i+2]&0xC0 == 0x80
}

// isASCII tests many bytes at a time, since every post goes through it.
func isASCII(s string) bool {
	const highBits = 0x8080808080808080
	var all uint64
	if len(s) < 16 {
		for i := range len(s) {
			all |= uint64(s[i])
		}
		return all&highBits == 0
	}
	tail := s[len(s)-16:]
	all = word(tail) | word(tail[8:])
	for ; len(s) > 16 && all&highBits == 0; s = s[16:] {
		all |= word(s) | word(s[8:])
	}
	return all&highBits == 0
}

// word returns the first eight bytes of s. The compiler turns it into one load.
func word(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}
