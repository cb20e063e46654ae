package stories

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/words"
)

// useIn returns the place of the term's first use in a post, or -1.
func (t *term) useIn(p *post) int {
	return slices.IndexFunc(p.text, func(use words.Term) bool { return postlog.KeyOf(use) == t.key })
}

// readSpelling notes how a term's voices write it.
func (t *term) readSpelling() {
	spellings := map[string]int{}
	var capitals, telling float64
	for _, p := range t.voices {
		use := p.text[t.useIn(p)]
		spellings[strings.ToLower(p.Text[use.Start:use.End])]++
		// A capital says nothing at the start of a clause, or in a headline that has them throughout.
		weight := 1.0
		if use.Is(words.Tag|words.Part) || use.Is(words.Capital) && (use.Is(words.Opens) || p.headline) {
			weight = 0.3
		}
		telling += weight
		if use.Is(words.Capital | words.Tag | words.Part) {
			capitals += weight
		}
	}
	t.spelling, t.capitals = []rune(commonest(spellings)), capitals/(telling+0.4)
	// Short words are the grammar of a language. They rise with every event that is told in it.
	if t.weight = t.surprise * t.surprise; t.key.Shape() == postlog.ShortWord && !t.isName() && !t.isCharacter() {
		t.weight *= tShort
	}
	if t.isCharacter() {
		t.weight *= tChar
	}
}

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

// isName reports whether people write the term with a capital.
func (t *term) isName() bool { return t.capitals >= 0.7 }

// spelledAlike reports whether two words are forms of one: "flood" and
// "flooding", "Sardinia" and "Sardegna", "#SydneySiege" and "#SydneySeige".
func spelledAlike(t, other *term) bool {
	a, b := t.spelling, other.spelling
	if len(a) > len(b) {
		a, b = b, a
	}
	const shortest = 5
	switch {
	case len(a) < shortest || t.key.Shape() == postlog.PairOfCharacters || a[0] != b[0] || slices.ContainsFunc(b, isDigit):
		return false
	case slices.Equal(a, b[:len(a)]):
		return true
	}
	allowed := 0
	switch {
	case len(a) >= 8:
		allowed = 3
	case len(a) >= 6:
		allowed = 1
	}
	return len(b)-len(a) <= allowed && slices.Equal(a[:3], b[:3]) && levenshtein.ComputeDistance(string(a), string(b)) <= allowed
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }
