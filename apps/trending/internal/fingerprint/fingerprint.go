// Package fingerprint reduces a post's wording to eight bytes, from which two
// posts can be recognised as copies of each other.
//
// A fingerprint is 16 MinHash values of the text's pairs of neighbouring terms,
// cut to four bits each. Two texts agree in about the same share of values as of
// pairs. Single terms would not do: short posts on one event share many words,
// but seldom in the same order.
package fingerprint

import (
	"math"
	"math/bits"

	"github.com/gust-stream/gust/apps/trending/internal/words"
)

const (
	values    = 16
	valueBits = 4
	// agreeing is the fewest values that two copies share. Two unrelated texts share so many
	// with a chance of 2 in a million.
	agreeing = 8
)

// A Print is the fingerprint of a text. It is stored, so the way it is computed must not change.
type Print uint64

// None is the fingerprint of a post that is never a copy.
const None Print = 0

// Matches reports whether two texts are copies. Neither fingerprint may be None.
func (p Print) Matches(other Print) bool {
	const lowBits = 0x1111111111111111
	differing := uint64(p ^ other)
	differing |= differing >> 2
	differing |= differing >> 1
	return bits.OnesCount64(differing&lowBits) <= values-agreeing
}

// Of returns the fingerprint of a post's wording. It is None if the text is so short
// that many people might type it independently.
func Of(wording words.Wording) Print {
	if wording.Short || len(wording.Terms) == 0 {
		return None
	}
	return ofTerms(wording.Terms)
}

// ofTerms returns the fingerprint of some terms' hashes, which must not be empty.
//
// In each round, every pair competes for one of the values, and an earlier round
// beats a later one. The rounds end when every value is taken. So a long text
// costs one hash for each pair, where plain MinHash costs 16.
func ofTerms(terms []uint64) Print {
	const roundShift = 48
	var least [values]uint64
	for i := range least {
		least[i] = math.MaxUint64
	}
	pairs := max(1, len(terms)-1)
	seconds := terms[len(terms)-pairs:] // A term that stands alone is paired with itself.
	var taken uint16
	for round := uint64(0); taken != math.MaxUint16; round++ {
		for i, second := range seconds {
			hash := mix(bits.RotateLeft64(terms[i], 21) + second + round*golden)
			place := hash % values
			least[place] = min(least[place], round<<roundShift|hash>>(64-roundShift))
			taken |= 1 << place
		}
	}
	var p Print
	for _, hash := range least {
		p = p<<valueBits | Print(hash%(1<<valueBits))
	}
	return max(None+1, p)
}

const golden = 0x9e3779b97f4a7c15

func mix(hash uint64) uint64 {
	high, low := bits.Mul64(hash, hash^golden)
	return high ^ low
}
