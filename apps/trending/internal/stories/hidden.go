package stories

import (
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/words"
)

// hiddenTopics finds hidden topics in posts, with or without their signs. It is keyed by the hash of a topic's
// first term.
type hiddenTopics map[uint64][]words.Phrase

func newHiddenTopics(topics []string) hiddenTopics {
	var scanner words.Scanner
	hidden := hiddenTopics{}
	for _, topic := range topics {
		if phrase := words.PhraseOf(scanner.Scan(topic)); len(phrase) > 0 {
			hidden[phrase[0].Hash] = append(hidden[phrase[0].Hash], phrase)
		}
	}
	return hidden
}

// find returns the terms of the first hidden topic in a text, or nil.
func (h hiddenTopics) find(text []words.Term) []words.Term {
	for i, use := range text {
		for _, phrase := range h[use.Hash] {
			if from, to := phrase.Find(text[i:]); to > 0 {
				return text[i+from : i+to]
			}
		}
	}
	return nil
}

// mask takes the hidden topics out of a post's terms, so that they do not rise
// and are in no title. It returns their keys, a list for each use of a topic.
func (h hiddenTopics) mask(p *post) (masked [][]postlog.Key) {
	for found := h.find(p.text); found != nil; found = h.find(p.text) {
		var keys []postlog.Key
		start, end := found[0].Start, found[0].End
		for _, use := range found {
			keys = append(keys, postlog.KeyOf(use))
			end = max(end, use.End)
		}
		masked = append(masked, keys)
		p.text = slices.DeleteFunc(p.text, func(use words.Term) bool { return use.Start < end && start < use.End })
		if next := slices.IndexFunc(p.text, func(use words.Term) bool { return use.Start >= end && !use.Is(words.Part) }); next >= 0 {
			p.text[next].Flags = p.text[next].Flags&^words.Overlaps | words.Opens
		}
	}
	return masked
}

// moderate applies the hidden topics and the muted authors to a sample. A post
// with a hidden topic is never shown. If that topic is rising, the post is part of
// a story that editors do not want, so it does not count as a voice either. A hidden topic that
// is not rising may be on every post, as a collection's own tag is.
func (f *finder) moderate(posts []*post, terms []*term) {
	rising := map[postlog.Key]bool{}
	for _, t := range terms {
		rising[t.key] = t.surprise >= seedSurprise
	}
	isRising := func(keys []postlog.Key) bool {
		return !slices.ContainsFunc(keys, func(key postlog.Key) bool { return !rising[key] })
	}
	hidden, muted, scanner := newHiddenTopics(f.Hidden), marks.NewSet(f.Muted...), words.Scanner{NoParts: true}
	for _, p := range posts {
		masked := hidden.mask(p)
		// A topic that a post lists outside its text is not a term, so it may be rising without being
		// detected.
		listed := len(masked) == 0 && p.Tags != "" && hidden.find(scanner.Scan(p.Tags)) != nil
		isMuted := muted.HasPost(marks.OfAuthor(p.Author), p.Marks)
		p.masked = len(masked) > 0
		p.excluded = listed || isMuted || slices.ContainsFunc(masked, isRising)
	}
}
