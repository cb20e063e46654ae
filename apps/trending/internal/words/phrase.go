package words

// A Phrase is terms that follow each other in one clause.
type Phrase []PhraseTerm

// A PhraseTerm is a term without its position in a text.
type PhraseTerm struct {
	Hash     uint64
	Overlaps bool
}

// PhraseOf returns the phrase that some consecutive terms make. The parts of a tag
// are left out, since the tag stands for them.
func PhraseOf(terms []Term) Phrase {
	var p Phrase
	for i, t := range terms {
		if i == 0 || !t.Is(Part) || terms[0].Is(Part) {
			p = append(p, PhraseTerm{t.Hash, i > 0 && t.Is(Overlaps)})
		}
	}
	return p
}

// Find returns the first occurrence of the phrase among a text's terms, as terms[from:to].
// If it is not there, both are zero.
func (p Phrase) Find(terms []Term) (from, to int) {
	for from := range terms {
		if terms[from].Hash != p[0].Hash {
			continue
		}
		if to := p.endAt(terms, from); to > 0 {
			return from, to
		}
	}
	return 0, 0
}

// In reports whether the phrase is among a text's terms.
func (p Phrase) In(terms []Term) bool {
	_, to := p.Find(terms)
	return to > 0
}

func (p Phrase) endAt(terms []Term, from int) int {
	at := from + 1
	for _, want := range p[1:] {
		for at < len(terms) && terms[at].Is(Part) && terms[at].Hash != want.Hash {
			at++
		}
		if at == len(terms) || terms[at].Hash != want.Hash || terms[at].Is(Opens) || terms[at].Is(Overlaps) != want.Overlaps {
			return 0
		}
		at++
	}
	return at
}
