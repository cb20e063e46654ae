package stories

import (
	"slices"
	"strings"
	"unicode"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/words"
)

const (
	maxPhrases = 8
	// A phrase grows by a neighbour that this share of its term's posts have.
	neighbourShare = 0.7
	maxPhraseWords = 4
	maxPhrasePairs = 24
)

// An excerpt is the terms text[from:to] of a post.
type excerpt struct {
	*post
	from, to int
}

func (e excerpt) terms() []words.Term { return e.text[e.from:e.to] }

// String returns the excerpt as it was written.
func (e excerpt) String() string { return e.Text[e.text[e.from].Start:e.text[e.to-1].End] }

// neighbour returns the place of the term before (-1) or after (+1) the excerpt
// in its clause, or -1. A pair's neighbour overlaps it.
func (e excerpt) neighbour(side int) int {
	first := e.text[e.from]
	inner, outer := e.to-1, e.to
	if side < 0 {
		inner, outer = e.from, e.from-1
	}
	if outer < 0 || outer == len(e.text) || first.Is(words.Part|words.Tag) && !first.Is(words.Pair) || first.Is(words.Part) {
		return -1
	}
	next, later := e.text[outer], e.text[max(inner, outer)]
	if next.Is(words.Part) || later.Is(words.Opens) || later.Is(words.Overlaps) != first.Is(words.Pair) || next.Is(words.Pair) != first.Is(words.Pair) {
		return -1
	}
	return outer
}

// phraseAround returns the uses of the longest phrase that nearly all of a term's
// uses are part of.
func (t *term) phraseAround() []excerpt {
	var uses []excerpt
	for _, p := range t.voices {
		at := t.useIn(p)
		uses = append(uses, excerpt{p, at, at + 1})
	}
	longest := maxPhraseWords
	if t.key.Shape() == postlog.PairOfCharacters {
		longest = maxPhrasePairs
	}
	needed := neighbourShare * float64(len(uses))
	for _, side := range [...]int{+1, -1} {
		kept := uses // a phrase of words starts and ends with a rising one
		for len(uses[0].terms()) < longest {
			longer, added := grow(uses, side)
			if float64(len(longer)) < needed {
				break
			}
			if uses = longer; added.Shape() == postlog.PairOfCharacters || uses[0].hasRising(added) {
				kept = uses
			}
		}
		uses = kept
	}
	return uses
}

func (p *post) hasRising(key postlog.Key) bool {
	return slices.ContainsFunc(p.rising, func(t *term) bool { return t.key == key })
}

// grow adds their commonest neighbour to the excerpts that have it.
func grow(uses []excerpt, side int) (longer []excerpt, added postlog.Key) {
	byKey := map[postlog.Key][]excerpt{}
	for _, e := range uses {
		at := e.neighbour(side)
		if at < 0 {
			continue
		}
		key := postlog.KeyOf(e.text[at])
		byKey[key] = append(byKey[key], excerpt{e.post, min(e.from, at), max(e.to, at+1)})
		if len(byKey[key]) > len(longer) {
			longer, added = byKey[key], key
		}
	}
	return longer, added
}

// spell returns the commonest spelling of some excerpts, in lower case.
func spell(uses []excerpt) string {
	spellings := map[string]int{}
	for _, e := range uses {
		text := strings.ToLower(strings.Join(strings.Fields(e.String()), " "))
		if first := e.text[e.from]; first.Is(words.Tag) && !first.Is(words.Pair) {
			text = "#" + text
		}
		spellings[text]++
	}
	return commonest(spellings)
}

// choosePhrases lists the story's terms for people, and for counting its posts.
// It leaves out those that many other posts use too.
func (s *Story) choosePhrases() {
	inPhrase := map[uint64]bool{}
	for i, t := range s.wordsFirst() {
		if i > 0 && !s.isTelling(t) || len(s.Terms) == maxPhrases {
			continue
		}
		uses := t.phraseAround()
		text := spell(uses)
		if inPhrase[t.voices[0].text[t.useIn(t.voices[0])].Hash] || t.isCharacter() && strings.Contains(strings.Join(s.Terms, " "), text) {
			continue
		}
		// The parts of a tag, and the characters of a word, need no place of their own.
		terms := uses[0].terms()
		for _, use := range uses[0].text {
			if terms[0].Start <= use.Start && use.End <= terms[len(terms)-1].End {
				inPhrase[use.Hash] = true
			}
		}
		s.Terms = append(s.Terms, text)
		s.patterns = append(s.patterns, postlog.Pattern{Phrase: words.PhraseOf(uses[0].terms()), Key: t.key})
		s.limit = min(s.limit, t.limit)
	}
}

// isCharacter reports whether the term is a single Chinese character.
func (t *term) isCharacter() bool {
	return len(t.spelling) == 1 && unicode.Is(unicode.Han, t.spelling[0])
}

// wordsFirst returns the story's terms, with single characters after the others.
// A character says less to a reader than the words that it is in.
func (s *Story) wordsFirst() []*term {
	terms := slices.Clone(s.terms)
	return append(slices.DeleteFunc(slices.Clone(terms), (*term).isCharacter), slices.DeleteFunc(terms, func(t *term) bool { return !t.isCharacter() })...)
}

func (s *Story) isTelling(t *term) bool {
	return t == s.lead() || t.weight >= s.top/16 && t.surprise >= 7 && t.lift() >= 2.5
}
