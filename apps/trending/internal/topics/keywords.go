package topics

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"html"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Keywords is a list of words, phrases and tags, each standing for a topic.
// It does not change once read, so extractors can share it.
type Keywords struct {
	byTag     map[string]Topic // byTag is keyed by the key that a spelling has as a tag.
	spellings trie             // spellings holds the spellings in their search form.

	// These maps hold the list in the form of version 1 of trending's state. The digest is stored, so they
	// decide both the digest and whether two lines conflict.
	formerBySpelling map[string]Topic
	formerByTag      map[string]Topic
}

// Digest identifies what the list counts. It ignores the file's layout and order.
func (k *Keywords) Digest() string {
	if k == nil {
		return ""
	}
	var lines []byte
	for _, spelling := range slices.Sorted(maps.Keys(k.formerBySpelling)) {
		lines = fmt.Appendf(lines, "%q %q\n", spelling, k.formerBySpelling[spelling].Key)
	}
	sum := sha256.Sum256(lines)
	return hex.EncodeToString(sum[:8])
}

// trie holds the spellings, with one byte on each edge.
type trie struct {
	edges    []byte
	children []*trie
	topic    *Topic // topic is set where a spelling ends.
}

func (t *trie) child(edge byte) *trie {
	if i := bytes.IndexByte(t.edges, edge); i >= 0 {
		return t.children[i]
	}
	return nil
}

func (t *trie) insert(spelling string, topic Topic) {
	for _, edge := range []byte(spelling) {
		next := t.child(edge)
		if next == nil {
			next = new(trie)
			t.edges = append(t.edges, edge)
			t.children = append(t.children, next)
		}
		t = next
	}
	if t.topic == nil || outranks(topic, *t.topic, spelling) {
		t.topic = &topic
	}
}

// outranks decides between two topics whose spellings differ only in what a key
// drops. The topic whose key is the spelling wins, and otherwise the first by key, so
// that the order of the file's lines does not matter.
func outranks(topic, other Topic, spelling string) bool {
	return other.Key != spelling && (topic.Key == spelling || topic.Key < other.Key)
}

// addKeywords adds the topic of every spelling that text holds outside its URLs.
func (e *Extractor) addKeywords(text string) {
	text, cut := strings.CutSuffix(html.UnescapeString(text), ellipsis)
	from := 0
	for urls := (links{text: text}); urls.next(); from = urls.end {
		e.search(text[from:urls.start], false)
	}
	e.search(text[from:], cut)
}

// search adds the spellings in prose. If the prose was truncated, its last word may be part of a longer one.
func (e *Extractor) search(prose string, cut bool) {
	e.text = appendSearchForm(e.text[:0], prose, fold)
	text := e.text
	if cut {
		text = bytes.TrimRightFunc(text, isSpacedWordRune)
	}
	inWord := false
	for start := 0; start < len(text); {
		r, size := utf8.DecodeRune(text[start:])
		wasInWord := inWord
		inWord = isSpacedWordRune(r)
		if !wasInWord || !inWord {
			e.addSpellingsAt(text[start:])
		}
		start += size
	}
}

// addSpellingsAt adds the spellings that text begins with.
func (e *Extractor) addSpellingsAt(text []byte) {
	node := &e.keywords.spellings
	for i, edge := range text {
		node = node.child(edge)
		if node == nil {
			return
		}
		if node.topic != nil {
			last, _ := utf8.DecodeLastRune(text[:i+1])
			next, _ := utf8.DecodeRune(text[i+1:])
			if !isSpacedWordRune(last) || !isSpacedWordRune(next) {
				e.add(*node.topic)
			}
		}
	}
}

// unspaced are the scripts in which a word can touch the next. Korean has
// spaces, but attaches its particles.
var unspaced = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
	unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan,
}

// isSpacedWordRune reports whether r belongs to a word of a script that marks
// where words end. No keyword starts or ends between two such runes.
func isSpacedWordRune(r rune) bool {
	switch {
	case r < utf8.RuneSelf:
		return isASCIIAlnum(byte(r)) || r == '_'
	case isCommonHan(r), r == 'ー', unicode.Is(unicode.Variation_Selector, r):
		return false
	default:
		return (unicode.IsLetter(r) || unicode.IsMark(r) || unicode.IsDigit(r)) && !unicode.In(r, unspaced...)
	}
}

// appendSearchForm appends s as spellings and posts are compared: folded like
// a key, with plain apostrophes, and one space for each run of white space.
func appendSearchForm(dst []byte, s string, fold func(string) string) []byte {
	if strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf && !isCommonHan(r) }) {
		s = fold(s)
	}
	for _, r := range s {
		switch {
		case unicode.IsSpace(r):
			if len(dst) > 0 && dst[len(dst)-1] != ' ' {
				dst = append(dst, ' ')
			}
		case r < utf8.RuneSelf:
			dst = append(dst, lowerASCII(byte(r)))
		case r == '’':
			dst = append(dst, '\'')
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}
