package topics

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// This file has the keys of version 1 of trending's state. Stored data depends
// on them, so these functions must keep their results.

// FormerKey returns the key that version 1 of trending's state has for a typed
// topic, or "" if that is the same as Key. Stored counts and moderators' lists
// still hold such keys.
func (e *Extractor) FormerKey(typed string) string {
	former, tag := typed, typed
	if e.syntax != Field {
		tag = formerBare(strings.TrimSpace(typed))
		former = formerFold(tag)
	}
	if e.keywords != nil {
		if topic, ok := e.keywords.formerByTag[formerFold(tag)]; ok {
			former = topic.Key
		}
	}
	if former == e.Key(typed) {
		return ""
	}
	return strings.Clone(former)
}

// formerFold applies NFKC and full case folding, and nothing else.
func formerFold(s string) string {
	return norm.NFKC.String(caseFolder.String(norm.NFKC.String(s)))
}

// formerBare removes the signs around a tag, and nothing else.
func formerBare(tag string) string {
	sign, size := utf8.DecodeRuneInString(tag)
	switch sign {
	case '#', '＃':
		return strings.TrimRight(tag[size:], "#＃")
	case '$':
		if cashtagLen(tag[size:]) > 0 {
			return tag[size:]
		}
	}
	return tag
}
