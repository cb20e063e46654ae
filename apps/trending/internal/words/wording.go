package words

import "slices"

// Lengths are in half words, since a Chinese word has about two characters.
const (
	wordLength = 2
	// linkLength is more than a word's, since people paste links and do not type them.
	linkLength = 2 * wordLength
	// shortLength is the most that many people would type alike.
	shortLength = 5 * wordLength
)

// A Wording is what a post says in its author's own words, in the form in which
// copies are recognised.
type Wording struct {
	// Terms are the hashes of the terms in the text's order. They leave out a
	// quotation, unless the post is nothing else.
	Terms []uint64
	// Short says that the words are so few that many people would type them
	// alike. A short post is never a copy.
	Short bool
}

// Wording describes the text that was scanned last. Its Terms are valid until
// the next call.
func (s *Scanner) Wording() Wording {
	commented := slices.ContainsFunc(s.terms, func(t Term) bool { return !t.Is(Quoted) })
	length := 0
	s.own = s.own[:0]
	for _, t := range s.terms {
		if t.Is(Part) || commented && t.Is(Quoted) {
			continue
		}
		s.own = append(s.own, t.Hash)
		if t.Is(Overlaps) {
			length++
		} else {
			length += wordLength
		}
	}
	if !slices.ContainsFunc(s.terms, func(t Term) bool { return t.Is(Quoted) }) {
		length += s.links * linkLength
	}
	return Wording{Terms: s.own, Short: commented && length <= shortLength}
}
