package texts

import (
	"cmp"
	"hash/maphash"
	"iter"
	"slices"

	"github.com/gust-stream/gust/bench/internal/terms"
)

// Two posts are copies if each has this percentage of its distinct terms in the other.
const copyPercent = 70

// CopyShare returns the percentage of every step-th text that has a copy anywhere
// among all the texts, before it or after it. It reads the texts twice.
func CopyShare(all iter.Seq2[int, string], step int) float64 {
	type sample struct {
		place  int
		terms  []uint64
		copied bool
	}
	var samples []*sample
	sets, uses := termSets{seed: maphash.MakeSeed()}, map[uint64]int{}
	for place, text := range all {
		if place%step == 0 {
			samples = append(samples, &sample{place: place, terms: slices.Clone(sets.of(text))})
		}
	}
	for _, s := range samples {
		for _, term := range s.terms {
			uses[term]++
		}
	}
	// A copy lacks at most 30% of a sample's terms, so it has a term of any subset that is larger than 30%.
	// The subset of the rarest terms gives the fewest texts to compare.
	byTerm := map[uint64][]*sample{}
	for _, s := range samples {
		rarest := slices.SortedFunc(slices.Values(s.terms), func(a, b uint64) int { return cmp.Compare(uses[a], uses[b]) })
		for _, term := range rarest[:min(len(rarest), len(rarest)*(100-copyPercent)/100+1)] {
			byTerm[term] = append(byTerm[term], s)
		}
	}
	copied := 0
	for place, text := range all {
		set := sets.of(text)
		for _, term := range set {
			for _, s := range byTerm[term] {
				if !s.copied && s.place != place && areCopies(s.terms, set) {
					s.copied = true
					copied++
				}
			}
		}
	}
	return 100 * float64(copied) / float64(len(samples))
}

// areCopies takes two sorted sets.
func areCopies(a, b []uint64) bool {
	needed := copyPercent * max(len(a), len(b))
	for shared := 0; 100*(shared+min(len(a), len(b))) >= needed; {
		switch {
		case len(a) == 0 || len(b) == 0:
			return true
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			a, b, shared = a[1:], b[1:], shared+1
		}
	}
	return false
}

// termSets reuses its buffers.
type termSets struct {
	seed   maphash.Seed
	terms  []terms.Term
	hashes []uint64
}

// of returns the sorted hashes of a text's distinct terms. They are valid until the next call.
func (s *termSets) of(text string) []uint64 {
	s.terms, s.hashes = terms.Append(s.terms[:0], text), s.hashes[:0]
	for _, t := range s.terms {
		s.hashes = append(s.hashes, maphash.String(s.seed, t.Text))
	}
	slices.Sort(s.hashes)
	return slices.Compact(s.hashes)
}
