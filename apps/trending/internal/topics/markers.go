package topics

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// markers say what kind of topic a tag is: a super topic on Weibo, or a plain
// one on Xiaohongshu. The view has no full-width ［ or ］.
var markers = []string{"[超话]", "[话题]", "[超話]", "[話題]", "【超话】", "【话题】", "【超話】", "【話題】"}

// cutMarker returns s without the marker that it ends with.
func cutMarker(s string) (rest string, found bool) {
	if !strings.HasSuffix(s, "]") && !strings.HasSuffix(s, "】") {
		return s, false
	}
	for _, marker := range markers {
		rest, found = strings.CutSuffix(s, marker)
		if found {
			return rest, true
		}
	}
	return s, false
}

// followsMarker reports whether sign i closes a topic that ends with a marker.
func (v *view) followsMarker(i int) bool {
	if i == 0 {
		return false
	}
	_, found := cutMarker(v.text[v.signs[i-1]:v.signs[i]])
	return found
}

// trim removes from a tag's ends what is no part of a topic: spaces, markers,
// and the icons that Weibo's own font has in Unicode's private use area.
func (v *view) trim(tag span) span {
	s := v.text[tag.start:tag.end]
	for {
		rest, found := cutMarker(s)
		if !found && (s == "" || !is(lastRune(s), space)) {
			break
		}
		s = strings.TrimRightFunc(rest, unicode.IsSpace)
	}
	end := tag.start + len(s)
	for n := leadLen(s); n > 0; n = leadLen(s) {
		s = s[n:]
	}
	return span{end - len(s), end}
}

// leadLen returns the length of the space, sign, icon or marker that s begins with, or 0.
func leadLen(s string) int {
	switch r, size := utf8.DecodeRuneInString(s); {
	case r == '[' || r == '【':
		for _, marker := range markers {
			if strings.HasPrefix(s, marker) {
				return len(marker)
			}
		}
	case r == '#' && !strings.HasPrefix(s[1:], keycap), is(r, space), r >= 0xE000 && unicode.Is(unicode.Co, r):
		return size
	}
	return 0
}

// soleTag returns the topic in a text that is one tag, with or without its signs.
func (v *view) soleTag(typed string) span {
	v.openAll(typed)
	s := strings.TrimRightFunc(v.text, unicode.IsSpace)
	if strings.HasPrefix(strings.TrimSpace(s), "#") {
		s = strings.TrimRight(s, "#")
	}
	// With no opening sign, a sign closes the tag only after a marker. So the sign of "C#" stays.
	for tag := (span{0, len(s)}); ; {
		tag = v.trim(tag)
		name, marked := cutMarker(strings.TrimRight(v.text[tag.start:tag.end], "#"))
		if !marked {
			return tag
		}
		tag.end = tag.start + len(name)
	}
}
