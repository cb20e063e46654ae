package fingerprint

import (
	"strings"

	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/apps/trending/internal/words"
)

const (
	// fewestTerms is how many terms a text needs to be judged without its tags and numbers.
	fewestTerms = 3
	// maskedTopics bounds the work for a post that is stuffed with tags.
	maskedTopics = 32
	// mask stands for a tag. It is a number, so it is one word long and is in no pair.
	mask = " 0 "
)

// A Maker makes prints. It reuses its buffers, so each goroutine needs its own.
// The zero value is ready.
type Maker struct {
	scanner words.Scanner
	masked  []byte
	terms   []uint64
}

// Of returns the print of a post's text, in which some topics were found. It is
// None if the text is so short that many people would type it alike.
//
// Tags are left out, since all posts on a topic share them, and a Weibo topic is
// often longer than the comment beside it. Numbers are left out, since they are
// what a template changes.
func (m *Maker) Of(text string, found []topics.Topic) Print {
	masked := m.maskTags(text, found[:min(len(found), maskedTopics)])
	terms := m.scanner.Scan(masked)
	wording := m.scanner.Wording()
	if wording.Short || len(wording.Terms) == 0 {
		return None
	}
	own := m.withoutNumbers(masked, terms, wording.Terms)
	if len(own) < fewestTerms {
		m.scanner.Scan(text)
		own = m.scanner.Wording().Terms
	}
	if len(own) == 0 {
		return None
	}
	return ofTerms(own)
}

// maskTags replaces each topic's tag, with its sign, by the mask.
func (m *Maker) maskTags(text string, found []topics.Topic) string {
	if len(found) == 0 {
		return text
	}
	m.masked = m.masked[:0]
	for {
		before, after, signed := cutSign(text)
		m.masked = append(m.masked, before...)
		if !signed {
			return string(m.masked)
		}
		length := longestLabel(after, found)
		if length > 0 {
			m.masked = append(m.masked, mask...)
		} else {
			m.masked = append(m.masked, ' ')
		}
		text = after[length:]
	}
}

// cutSign cuts a text around the first sign that may start a tag.
func cutSign(text string) (before, after string, found bool) {
	const wide = "＃"
	for at := range len(text) {
		switch c := text[at]; {
		case c == '#', c == '$':
			return text[:at], text[at+1:], true
		case c == wide[0] && strings.HasPrefix(text[at:], wide):
			return text[:at], text[at+len(wide):], true
		}
	}
	return text, "", false
}

// longestLabel returns the length of the longest label that starts a text, or zero.
func longestLabel(text string, found []topics.Topic) (length int) {
	for _, topic := range found {
		if strings.HasPrefix(text, topic.Label) {
			length = max(length, len(topic.Label))
		}
	}
	return length
}

// withoutNumbers returns the hashes in own whose terms do not start with a digit.
// own is the hashes of some of the terms, in their order.
func (m *Maker) withoutNumbers(text string, terms []words.Term, own []uint64) []uint64 {
	m.terms = m.terms[:0]
	for _, term := range terms {
		if len(own) == 0 || term.Hash != own[0] {
			continue
		}
		own = own[1:]
		if first := text[term.Start]; first < '0' || first > '9' {
			m.terms = append(m.terms, term.Hash)
		}
	}
	return m.terms
}
