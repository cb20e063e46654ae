package stories

import (
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/words"
)

// Real stories are about names more often than chance clusters are. So the way a term is written changes its
// surprise, by about the logarithm of those odds.
const (
	nameOdds      = 0.5
	wordOdds      = -2 // wordOdds is for a word that is not a name.
	characterOdds = -1 // characterOdds is for a Chinese character by itself.
	fragmentOdds  = -3 // fragmentOdds is for a pair of characters that only borders on a word.
	// Chinese has no capitals, but a sentence starts with its subject. These are the shares of uses that start
	// a clause: for a subject, and for any pair of characters.
	subjectOpens, anyPairOpens  = 0.45, 0.15
	leastPairOdds, mostPairOdds = -1, 3
)

// functionWordWeight is the share of its weight that a term keeps if it may be a function word.
const functionWordWeight = 0.15

// readForm records how a term's voices write it, and gives the term its weight.
func (f *finder) readForm(t *term) {
	spellings := map[string]int{}
	for _, p := range t.voices {
		use := p.text[t.useIn(p)]
		spellings[strings.ToLower(p.Text[use.Start:use.End])]++
	}
	t.spelling, t.isName = []rune(commonest(spellings)), t.hasCapitals()
	t.surprise += f.odds(t)
	t.weight = t.surprise * t.surprise
	if t.isFunctionWord() {
		t.weight *= functionWordWeight
	}
}

// isFunctionWord reports whether the term is a short word and not a name. Most such words are function words,
// like "the", and rise with every event that is described in their language.
func (t *term) isFunctionWord() bool {
	return t.key.Shape() == postlog.ShortWord && !t.isName && !t.isCharacter()
}

func (f *finder) odds(t *term) float64 {
	first := t.voices[0]
	at := t.useIn(first)
	switch {
	case t.isName:
		return nameOdds
	case t.isCharacter():
		return characterOdds
	case t.key.Shape() != postlog.PairOfCharacters:
		return wordOdds
	case f.isFragment(excerpt{first, at, at + 1}):
		return fragmentOdds
	}
	var odds float64
	for _, p := range t.voices {
		if p.text[t.useIn(p)].Is(words.Overlaps) {
			odds += math.Log((1 - subjectOpens) / (1 - anyPairOpens))
		} else {
			odds += math.Log(subjectOpens / anyPairOpens)
		}
	}
	return max(leastPairOdds, min(odds, mostPairOdds))
}

// useIn returns the index of the term's first use in a post, or -1.
func (t *term) useIn(p *post) int {
	return slices.IndexFunc(p.text, func(use words.Term) bool { return postlog.KeyOf(use) == t.key })
}

// isCharacter reports whether the term is a single Chinese character.
func (t *term) isCharacter() bool {
	return len(t.spelling) == 1 && unicode.Is(unicode.Han, t.spelling[0])
}

// hasCapitals reports whether people write the term as a name: with a capital, or as a tag.
func (t *term) hasCapitals() bool {
	const (
		faint     = 0.3 // faint is the weight of a tag, and of a capital that any word would have in that place.
		doubt     = 0.4 // doubt keeps a single use from deciding.
		nameShare = 0.7
	)
	var capital, unclear, plain float64
	for _, p := range t.voices {
		use := p.text[t.useIn(p)]
		switch {
		case use.Is(words.Pair), !use.Is(words.Capital | words.InTag):
			plain++
		case use.Is(words.Tag):
			capital, unclear = capital+faint, unclear+faint
		case use.Is(words.InTag|words.Opens) || isHeadline(p.text):
			unclear += faint
		default:
			capital++
		}
	}
	// Unclear uses alone never make a name, however many there are.
	capital += min(unclear, 3*faint+capital)
	return capital/(capital+plain+doubt) >= nameShare
}

// isHeadline reports whether most words of a text have capitals.
func isHeadline(text []words.Term) bool {
	capitals := 0
	for _, use := range text {
		if use.Is(words.Capital) {
			capitals++
		}
	}
	return len(text) > 4 && 3*capitals > 2*len(text)
}

func commonest(counts map[string]int) (best string) {
	for text, n := range counts {
		if n > counts[best] || n == counts[best] && text < best {
			best = text
		}
	}
	return best
}
