package words

// Lengths are in half words, since a Chinese word has about two characters.
const (
	wordLength = 2
	// linkLength is more than wordLength, since people paste links and do not type them.
	linkLength = 2 * wordLength
	// shortLength is the length of the longest text that many people might type independently.
	shortLength = 5 * wordLength
	// fewestPlain is how many terms a text needs to be judged without its tags and numbers.
	fewestPlain = 3
)

// A Wording is what a post says in its author's own words, in the form in which
// copies are recognised.
type Wording struct {
	// Terms are the hashes of the terms in the text's order. They leave out a
	// quotation, unless the post is nothing else. If enough terms remain, they also
	// leave out tags, which all posts on a topic share, and numbers, which are what
	// a template changes.
	Terms []uint64
	// Short says that the words are so few that many people might type them independently. A tag counts as one
	// word, however long it is. A short post is never a copy.
	Short bool
}

// Wording describes the text that was scanned last. Its Terms are valid until
// the next call.
func (s *Scanner) Wording() Wording {
	commented, skipped, length := s.unquoted > 0, Part, 0
	switch {
	case s.unquoted == len(s.terms):
		length = s.links * linkLength
	case commented:
		skipped |= Quoted
	}
	own, plain := s.own[:0], s.plain[:0]
	for i := range s.terms {
		t := &s.terms[i]
		if t.Is(skipped) {
			continue
		}
		own = append(own, t.Hash)
		if !t.Is(InTag) && !isDigit(s.text[t.Start]) {
			plain = append(plain, t.Hash)
		}
		switch {
		case t.Flags&(InTag|Tag) == InTag:
		case t.Is(Overlaps):
			length++
		default:
			length += wordLength
		}
	}
	s.own, s.plain = own, plain
	if len(plain) >= fewestPlain {
		own = plain
	}
	return Wording{Terms: own, Short: commented && length <= shortLength}
}
