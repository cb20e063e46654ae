package fingerprint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/apps/trending/internal/words"
)

const (
	// fewestTerms is how many terms a text needs to be judged without its tags and numbers.
	fewestTerms = 3
	// surelyLong is more terms than a short text can have.
	surelyLong = 16
	// searchedTopics bounds the work for a post that is stuffed with tags.
	searchedTopics = 32
)

// signs are what a tag starts with.
var signs = [...]string{"#", "＃", "$"}

// A span is where a tag is in a text, with its sign.
type span struct{ start, end int }

// A Maker makes prints. It reuses its buffers, so each goroutine needs its own.
// The zero value is ready.
type Maker struct {
	tags    []span // in the text's order
	plain   []uint64
	scanner words.Scanner
}

// Of returns the print of a post's text, given what a [words.Scanner] said of it
// and the topics that were found in it. It is None if the text is so short that
// many people would type it alike.
//
// Tags are left out, since all posts on a topic share them, and a Weibo topic is
// often longer than the comment beside it. Numbers are left out, since they are
// what a template changes.
func (m *Maker) Of(text string, terms []words.Term, wording words.Wording, found []topics.Topic) Print {
	if wording.Short || len(wording.Terms) == 0 {
		return None
	}
	m.findTags(text, found[:min(len(found), searchedTopics)])
	inTags := m.findPlain(text, terms, wording.Terms)
	switch {
	case inTags > len(m.tags) && len(m.plain) < surelyLong && m.isShort(text):
		return None
	case len(m.plain) < fewestTerms:
		return ofTerms(wording.Terms)
	}
	return ofTerms(m.plain)
}

func (m *Maker) findTags(text string, found []topics.Topic) {
	m.tags = m.tags[:0]
	if len(found) == 0 {
		return
	}
	for _, sign := range signs {
		for rest := text; ; {
			_, after, signed := strings.Cut(rest, sign)
			if !signed {
				break
			}
			at, length := len(text)-len(after), longestLabel(after, found)
			if length > 0 {
				m.tags = append(m.tags, span{at - len(sign), at + length})
			}
			rest = after[length:]
		}
	}
	slices.SortFunc(m.tags, func(a, b span) int { return cmp.Compare(a.start, b.start) })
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

// findPlain keeps the author's own terms that are neither in a tag nor numbers, and
// returns how many are in tags. own is the hashes of some of the terms, in their order.
func (m *Maker) findPlain(text string, terms []words.Term, own []uint64) (inTags int) {
	plain, tags := m.plain[:0], m.tags
	for _, term := range terms {
		if len(own) == 0 || term.Hash != own[0] || term.Is(words.Part) {
			continue
		}
		own = own[1:]
		start := int(term.Start)
		for len(tags) > 0 && tags[0].end <= start {
			tags = tags[1:]
		}
		switch {
		case len(tags) > 0 && tags[0].start <= start:
			inTags++
		case text[start] < '0' || text[start] > '9':
			plain = append(plain, term.Hash)
		}
	}
	m.plain = plain
	return inTags
}

// isShort reports whether a text is short if each of its tags is one word.
func (m *Maker) isShort(text string) bool {
	var shortened strings.Builder
	from := 0
	for _, tag := range m.tags {
		if from <= tag.start { // one tag may hold another's sign
			shortened.WriteString(text[from:tag.start])
			shortened.WriteString(" tag ")
		}
		from = max(from, tag.end)
	}
	shortened.WriteString(text[from:])
	m.scanner.Scan(shortened.String())
	return m.scanner.Wording().Short
}
