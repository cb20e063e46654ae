package topics

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// ellipsis is what a service appends to a text that it has shortened. A
	// tag with only this after it has probably lost its end.
	ellipsis = "…"

	// keycap follows # in the emoji #️⃣.
	keycap = "\u20e3"

	maxTagRunes = 280 // maxTagRunes is the length of a whole tweet.
)

// appendHashtags appends the tags by Twitter's rules.
func (v *view) appendHashtags(tags []span) []span {
	for i, sign := range v.signs {
		if end := v.hashtagEnd(i); end > 0 {
			tags = append(tags, span{sign + 1, end})
		}
	}
	return tags
}

// hashtagEnd returns the end of the hashtag that sign i begins, or 0.
func (v *view) hashtagEnd(i int) int {
	sign := v.signs[i]
	if sign > 0 && v.text[sign-1] != ' ' && !v.mayBeginHashtag(i) {
		return 0
	}
	end := sign + 1 + hashtagLen(v.untilBreak(sign+1))
	if end == sign+1 || end < len(v.text) && v.text[end] != ' ' && !v.mayEndHashtag(end) {
		return 0
	}
	return end
}

func (v *view) mayBeginHashtag(i int) bool {
	sign := v.signs[i]
	before := lastRune(v.text[:sign])
	touches := before == '&' || is(before, inHashtag) // An & begins a character reference.
	return (!touches || v.breaksAt(sign)) && !v.followsMarker(i) && !v.inURL(sign)
}

func (v *view) mayEndHashtag(end int) bool {
	rest := v.text[end:]
	return (rest[0] != '#' || v.breaksAt(end)) && !strings.HasPrefix(rest, "://") && !v.isCutAt(end)
}

// isCutAt reports whether all that follows end is the ellipsis of a shortened text.
func (v *view) isCutAt(end int) bool {
	rest := v.text[end:]
	return rest == ellipsis || rest == "..." && strings.HasSuffix(v.typed, ellipsis)
}

// hashtagLen returns the length of the hashtag that s begins with, or 0.
func hashtagLen(s string) int {
	var all traits
	end := 0
	for end < len(s) && s[end] < utf8.RuneSelf && firstPage[s[end]]&inHashtag != 0 {
		all |= firstPage[s[end]]
		end++
	}
	if end < len(s) && s[end] >= utf8.RuneSelf && !strings.HasPrefix(s, keycap) {
		n, more := hashtagTail(s[end:])
		end, all = end+n, all|more
	}
	if all&letter == 0 || longerThan(s[:end], maxTagRunes) {
		return 0
	}
	return end
}

// hashtagTail returns the length of the prefix of s that a hashtag may hold, and the traits of that part.
func hashtagTail(s string) (n int, all traits) {
	var last traits
	for i, r := range s {
		// After kana a tilde is a long vowel, as in メ～テレ.
		if r == '~' && last&kana != 0 {
			continue
		}
		last = traitsOf(r)
		if last&inHashtag == 0 {
			return i, all
		}
		all |= last
	}
	return len(s), all
}

func longerThan(s string, runes int) bool {
	return len(s) > runes && utf8.RuneCountInString(s) > runes
}

// appendCashtags appends the cashtags.
func (v *view) appendCashtags(tags []span) []span {
	for _, sign := range v.signs {
		if !is(lastRune(v.text[:sign]), space) && !v.breaksAt(sign) {
			continue
		}
		end := sign + 1 + cashtagLen(v.untilBreak(sign+1))
		if end > sign+1 && !v.isCutAt(end) {
			tags = append(tags, span{sign + 1, end})
		}
	}
	return tags
}

// cashtagLen returns the length of the symbol that s begins with, or 0. A
// symbol has up to six letters, and may end in a class such as ".B" or "_pr".
func cashtagLen(s string) int {
	n := wordLen(s, 6)
	if n > 0 && n < len(s) && (s[n] == '.' || s[n] == '_') {
		if class := wordLen(s[n+1:], 2); class > 0 {
			return n + 1 + class
		}
	}
	return n
}

// wordLen returns the length of the word that s begins with, if that word is
// up to limit ASCII letters, and otherwise 0.
func wordLen(s string, limit int) int {
	n := 0
	for n < len(s) && n < limit && isASCIILetter(s[n]) {
		n++
	}
	if next, _ := utf8.DecodeRuneInString(s[n:]); unicode.IsLetter(next) || unicode.IsDigit(next) {
		return 0
	}
	return n
}
