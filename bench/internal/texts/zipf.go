package texts

import (
	"math"
	"math/rand/v2"
)

// Zipf makes texts of 8 to 16 made-up words. The word of rank k has a chance close
// to 1/k, and common words are short. One text in five ends with a hashtag.
type Zipf struct {
	used     []bool
	distinct int
}

// NewZipf returns a source with a vocabulary of some size.
func NewZipf(words int) *Zipf { return &Zipf{used: make([]bool, words)} }

// Distinct returns how many different words the texts have had so far.
func (z *Zipf) Distinct() int { return z.distinct }

// Text returns a new text.
func (z *Zipf) Text(r *rand.Rand) string {
	// With this offset the law holds from the first rank on.
	const head = 0.56
	text, scale := make([]byte, 0, 160), math.Log(float64(len(z.used))/head+1)
	for left := 8 + r.IntN(9); left > 0; left-- {
		rank := min(len(z.used)-1, int(head*math.Exp(scale*r.Float64())-head))
		if !z.used[rank] {
			z.used[rank] = true
			z.distinct++
		}
		if left == 1 && r.IntN(5) == 0 {
			text = append(text, '#')
		}
		text = append(appendWord(text, rank), ' ')
	}
	return string(text[:len(text)-1])
}

// appendWord writes a rank with syllables as its digits.
func appendWord(to []byte, rank int) []byte {
	const consonants, vowels = "bdfgklmnprstvz", "aeiou"
	for n := rank + 1; n > 0; n /= len(consonants) * len(vowels) {
		n--
		to = append(to, consonants[n%len(consonants)], vowels[n/len(consonants)%len(vowels)])
	}
	return to
}
