package topics

import (
	"strings"
	"unicode"
)

// maxCodeBytes bounds the search for the start of a code such as [笑哭R].
const maxCodeBytes = 32

// appendDouyinTags appends the tags by Douyin's rules: a tag may begin anywhere.
func (v *view) appendDouyinTags(tags []span) []span {
	v.dropFalseSigns()
	for i, sign := range v.signs {
		if !v.followsMarker(i) {
			tags = v.appendOpenTag(tags, sign)
		}
	}
	return tags
}

func (v *view) appendOpenTag(tags []span, sign int) []span {
	s := v.untilBreak(sign + 1)
	n := openTagLen(s)
	if n == 0 || longerThan(s[:n], maxTagRunes) || strings.HasPrefix(s[n:], "://") || v.beginsFragment(sign) {
		return tags
	}
	return append(tags, span{sign + 1, sign + 1 + n})
}

// openTagLen returns the length of the tag that s begins with, or 0. Besides
// what a hashtag may hold, it may hold emoji, and the punctuation of names such
// as "DOU+", "iOS17.4" and "R&B".
func openTagLen(s string) int {
	for i, r := range s {
		switch {
		case is(r, inHashtag|emoji), isFlagLetter(r):
		case r == '+' && i > 0:
		case strings.ContainsRune(".-&'", r) && i > 0 && i+1 < len(s) && isASCIIAlnum(s[i-1]) && isASCIIAlnum(s[i+1]):
		default:
			return i
		}
	}
	return len(s)
}

// appendXiaohongshuTags appends the topics that a marker and a sign close, as
// in #手工皂[话题]#. Any other sign may begin a tag as on Douyin.
func (v *view) appendXiaohongshuTags(tags []span) []span {
	v.dropFalseSigns()
	closer := -1 // closer is the sign that closed the last topic.
	for i := 0; i < len(v.signs); i++ {
		sign := v.signs[i]
		topic, last := v.markedTopic(i)
		switch {
		case last > i && (i != closer || topic.start == sign+1): // Two topics may share a sign.
			if topic.start < topic.end {
				tags = append(tags, topic)
			}
			closer, i = last, last-1
		case i != closer && !v.isRank(sign):
			tags = v.appendOpenTag(tags, sign)
		}
	}
	return tags
}

// markedTopic returns the topic that sign i opens, and the sign that closes it.
// That is i itself if there is no such topic.
func (v *view) markedTopic(i int) (topic span, closer int) {
	start := v.signs[i] + 1
	for closer = i + 1; closer < len(v.signs) && closer <= i+2; closer++ {
		s := v.text[start:v.signs[closer]]
		name, code := cutCode(s)
		if isKind(code) && !longerThan(name, maxTagRunes) && !strings.ContainsFunc(name, isLineBreak) {
			return v.trim(span{start, start + len(trimEmojiCodes(name))}), closer
		}
		// The only sign that a topic holds is that of a name such as C#.
		if !v.isSharp(v.signs[closer]) || strings.ContainsFunc(s, unicode.IsSpace) {
			break
		}
	}
	return span{}, i
}

// cutCode splits s before the code in square brackets that it ends with. The
// code is empty if there is none.
func cutCode(s string) (before, code string) {
	if rest, found := cutMarker(s); found {
		return rest, "话题"
	}
	inner, closed := strings.CutSuffix(s, "]")
	from := max(0, len(inner)-maxCodeBytes)
	open := strings.LastIndexByte(inner[from:], '[')
	if !closed || open < 0 {
		return s, ""
	}
	return s[:from+open], inner[from+open+1:]
}

// isKind reports whether a code names a kind of topic, as 话题, 地点 and 商品
// do. The codes of emoji end in a Latin letter.
func isKind(code string) bool {
	return code != "" && !strings.ContainsFunc(code, func(r rune) bool { return !isCommonHan(r) })
}

// trimEmojiCodes removes codes such as [笑哭R] and [赞H] from the end of s.
func trimEmojiCodes(s string) string {
	for {
		before, code := cutCode(s)
		if !isKind(strings.TrimRight(code, "RH")) || isKind(code) {
			return s
		}
		s = before
	}
}
