package topics

import (
	"strings"
	"unicode/utf8"
)

// appendSimplePairs is a fast path for the usual Weibo post, in which the signs
// pair from the left around plain Chinese names. It reads the typed text, and
// none of the prose between the topics. ok is false for any other post.
//
// The pairer would give the same topics. Any other reading leaves one of these
// opening signs alone, and such a sign costs more than the pair that it saves.
func (v *view) appendSimplePairs(tags []span) (_ []span, ok bool) {
	if v.wide || len(v.signs)%2 != 0 {
		return tags, false
	}
	more := tags
	for i := 0; i < len(v.signs); i += 2 {
		opener, closer := v.signs[i], v.signs[i+1]
		name := v.typed[opener+1 : closer]
		if !isSimpleName(name) || !isSimpleOpener(v.typed[:opener], name) || !isSimpleCloser(v.typed[closer+1:]) {
			return tags, false
		}
		more = append(more, span{opener + 1, closer})
	}
	return more, true
}

// isSimpleName reports whether s is common Chinese characters, perhaps among
// ASCII letters and digits. A digit at its start could be a rank.
func isSimpleName(s string) bool {
	hasHan := false
	for i := 0; i < len(s); {
		switch {
		case hasHanAt(s, i):
			hasHan = true
			i += hanBytes
		case isASCIILetter(s[i]), i > 0 && isASCIIAlnum(s[i]):
			i++
		default:
			return false
		}
	}
	return hasHan && !longerThan(s, maxWeiboRunes)
}

// isSimpleOpener reports whether a sign between before and name is surely not
// that of "C#", a URL or a character reference, and follows no marker.
func isSimpleOpener(before, name string) bool {
	switch r := lastRune(before); {
	case r == '#', r == ' ', isCommonHan(r):
		return true
	case name[0] < utf8.RuneSelf:
		return false
	case r < utf8.RuneSelf:
		return r != ']' && !strings.ContainsRune(sharpLetters, r)
	default:
		return is(r, punctuation) && !strings.ContainsRune("】］﹈︼", r) || is(r, emoji) && !is(r, changes)
	}
}

// isSimpleCloser reports whether a sign is surely not that of the emoji #️⃣.
func isSimpleCloser(after string) bool {
	return after == "" || after[0] < utf8.RuneSelf || hasHanAt(after, 0) || !is(firstRune(after), letter|invisible)
}
