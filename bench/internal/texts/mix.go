// Package texts makes the posts of the stories benchmarks: real text that is
// recombined, and made-up words that follow Zipf's law.
package texts

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/gust-stream/gust/bench/internal/breakouts"
	"github.com/gust-stream/gust/bench/internal/terms"
)

// A Source makes texts from random numbers.
type Source interface {
	Text(*rand.Rand) string
}

// A Mix makes a text from the first third of one real post, the second of
// another and the last of a third. Halves would too often make copies.
type Mix [][3]third

type third struct {
	text  string
	terms int
}

// unit matches a piece of text that is never cut: a Weibo topic, an emoticon, a Chinese character or a word.
var unit = regexp.MustCompile(`(?:#[^#\s]{1,40}#|\[[^\]\s]{1,8}\]|\p{Han}|[^\s\p{Han}][^\s\p{Han}#\[]*)\s*`)

// NewMix cuts real posts. It leaves out reposts, repeats and posts of a few words.
func NewMix(posts []string) Mix {
	const fewestUnits = 6
	var m Mix
	seen := map[string]bool{}
	for _, text := range posts {
		units, wording := unit.FindAllString(text, -1), breakouts.Wording(text)
		if len(units) < fewestUnits || seen[wording] || strings.Contains(text, "RT @") || strings.Contains(text, "//@") {
			continue
		}
		seen[wording] = true
		var thirds [3]third
		for i := range thirds {
			part := strings.Join(units[i*len(units)/3:(i+1)*len(units)/3], "")
			thirds[i] = third{part, len(terms.Append(nil, part))}
		}
		m = append(m, thirds)
	}
	return m
}

// Text returns a new combination. If one third has most of the terms, the text would be a copy of other texts
// with that third. The shorter thirds are then drawn again.
func (m Mix) Text(r *rand.Rand) string {
	const mostDraws = 50 // Few thirds are long enough to balance the longest ones.
	var parts [3]third
	for i := range parts {
		parts[i] = m[r.IntN(len(m))][i]
	}
	for range mostDraws {
		longest := slices.MaxFunc(parts[:], func(a, b third) int { return a.terms - b.terms })
		if 100*longest.terms <= 60*(parts[0].terms+parts[1].terms+parts[2].terms) {
			break
		}
		if i := r.IntN(len(parts)); parts[i] != longest {
			parts[i] = m[r.IntN(len(m))][i]
		}
	}
	return parts[0].text + parts[1].text + parts[2].text
}
