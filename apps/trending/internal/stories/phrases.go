package stories

import (
	"slices"
	"strings"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/words"
)

const (
	maxPhrases = 8
	// commonShare is the share of all text from which a character counts as common.
	commonShare = 0.002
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

// neighbour returns the index of the term before (-1) or after (+1) the excerpt
// in its clause, or -1. A pair's neighbour overlaps it.
func (e excerpt) neighbour(side int) int {
	first := e.text[e.from]
	inner, outer := e.to-1, e.to
	if side < 0 {
		inner, outer = e.from, e.from-1
	}
	isPair := first.Is(words.Pair)
	standsAlone := first.Is(words.Part) || first.Is(words.Tag) && !isPair
	if standsAlone || outer < 0 || outer == len(e.text) {
		return -1
	}
	next, later := e.text[outer], e.text[max(inner, outer)]
	sameKind := !next.Is(words.Part) && next.Is(words.Pair) == isPair
	if !sameKind || later.Is(words.Opens) || later.Is(words.Overlaps) != isPair {
		return -1
	}
	return outer
}

// excerpts returns the term's first use in each of some posts.
func (t *term) excerpts(posts []*post) (uses []excerpt) {
	for _, p := range posts {
		at := t.useIn(p)
		uses = append(uses, excerpt{p, at, at + 1})
	}
	return uses
}

// phraseAround returns the uses of the longest phrase that most of a term's uses
// are part of, both among its voices and among all of its posts.
func (t *term) phraseAround() []excerpt {
	uses := t.excerpts(t.sample)
	isEnough := func(uses []excerpt) bool {
		voices := slices.DeleteFunc(slices.Clone(uses), func(e excerpt) bool { return !slices.Contains(t.voices, e.post) })
		return float64(len(uses)) >= neighbourShare*float64(len(t.sample)) && float64(len(voices)) >= neighbourShare*float64(len(t.voices))
	}
	longest := maxPhraseWords
	if t.key.Shape() == postlog.PairOfCharacters {
		longest = maxPhrasePairs
	}
	for _, side := range [...]int{+1, -1} {
		kept := uses // A phrase of words must start and end with a rising word.
		for len(uses[0].terms()) < longest {
			longer, added := grow(uses, side)
			if !isEnough(longer) {
				break
			}
			uses = longer
			if added.Shape() == postlog.PairOfCharacters || uses[0].hasRising(added) {
				kept = uses
			}
		}
		uses = kept
	}
	return uses
}

// hasRising reports whether a term of the post is rising, and is not a function word.
func (p *post) hasRising(key postlog.Key) bool {
	return slices.ContainsFunc(p.rising, func(t *term) bool { return t.key == key && !t.isFunctionWord() })
}

// grow finds the commonest neighbour on one side of some excerpts, and extends the excerpts that have it.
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

// choosePhrases lists a story's terms for people, and for counting its posts. It
// leaves out those that many other posts use too.
func (f *finder) choosePhrases(s *Story, part *cluster) {
	listed, limit := map[uint64]bool{}, len(s.Terms)+maxPhrases
	for i, t := range part.wordsFirst() {
		if len(s.Terms) == limit {
			return
		}
		first := t.voices[0]
		if i > 0 && (!part.isCharacteristic(t) || listed[first.text[t.useIn(first)].Hash]) {
			continue
		}
		uses := f.trim(t.phraseAround())
		isListed := func(use words.Term) bool { return listed[use.Hash] }
		if slices.ContainsFunc(uses[0].terms(), isListed) {
			// The phrase would add no posts. A name is still worth showing, by itself.
			if !t.isName {
				continue
			}
			uses = t.excerpts(t.sample)
		}
		terms := uses[0].terms()
		if i > 0 && f.isFragment(uses[0]) {
			continue
		}
		for _, use := range uses[0].text {
			inside := terms[0].Start <= use.Start && use.End <= terms[len(terms)-1].End
			// The characters of a word need not be listed separately. The words of a tag may be, since they
			// can have more posts than the tag.
			if inside && (use.Is(words.Pair) || !use.Is(words.Part) || use == terms[0]) {
				listed[use.Hash] = true
			}
		}
		key := t.key
		if !slices.Contains(keysOf(terms), key) {
			key = postlog.KeyOf(terms[0])
		}
		s.Terms = append(s.Terms, spell(uses))
		s.patterns = append(s.patterns, postlog.Pattern{Phrase: words.PhraseOf(terms), Key: key})
		s.limit = min(s.limit, t.limit)
	}
}

// trim takes common characters, such as 的, off the ends of a Chinese phrase.
func (f *finder) trim(uses []excerpt) []excerpt {
	for _, side := range [...]int{-1, +1} {
		if len(uses[0].terms()) == 1 || uses[0].terms()[0].Is(words.InTag) || !f.endsInCommonCharacter(uses[0], side) {
			continue
		}
		for i := range uses {
			uses[i].from, uses[i].to = uses[i].from-min(0, side), uses[i].to-max(0, side)
		}
	}
	return uses
}

// isFragment reports whether an excerpt is a pair that only borders on a word.
func (f *finder) isFragment(e excerpt) bool {
	return len(e.terms()) == 1 && (f.endsInCommonCharacter(e, -1) || f.endsInCommonCharacter(e, +1))
}

func (f *finder) endsInCommonCharacter(e excerpt, side int) bool {
	start, end := e.text[e.from].Start, e.text[e.to-1].End
	return slices.ContainsFunc(e.text, func(use words.Term) bool {
		atEnd := side < 0 && use.Start == start || side > 0 && use.End == end
		return atEnd && use.Is(words.Part) && use.Is(words.Pair) && f.isCommon(postlog.KeyOf(use))
	})
}

// isCommon reports whether a term is among the commonest, and is not rising.
func (f *finder) isCommon(key postlog.Key) bool {
	t := f.terms[key]
	return !f.thinBaseline() && f.rates[key] > commonShare*f.termsPerPost && (t == nil || t.surprise < minSurprise)
}

// wordsFirst returns the story's terms, with single characters after the others.
// A character says less to a reader than the words that it is in.
func (c *cluster) wordsFirst() (terms []*term) {
	var characters []*term
	for _, t := range c.terms {
		if t.isCharacter() {
			characters = append(characters, t)
		} else {
			terms = append(terms, t)
		}
	}
	return append(terms, characters...)
}

// isCharacteristic reports whether a term identifies the story's posts well enough to count them by.
func (c *cluster) isCharacteristic(t *term) bool {
	const leastSurprise, leastLift = 7, 2.5
	leastWeight := c.top / 16
	if t.key.Shape() == postlog.ShortWord && !t.isName {
		leastWeight = c.top / 2
	}
	// Its everyday posts would be counted as the story's, so a weaker term must have few.
	fewOthers := t.lift() >= leastLift && (t.weight >= mainName*c.top || t.expected <= max(1, sum(c.lead().uses)/10))
	isWord := func(e excerpt) bool { return !e.terms()[0].Is(words.Part) || t.isCharacter() }
	onlyInTags := !slices.ContainsFunc(t.excerpts(t.voices), isWord)
	return t == c.lead() || t.weight >= leastWeight && t.surprise >= leastSurprise && fewOthers && !onlyInTags
}
