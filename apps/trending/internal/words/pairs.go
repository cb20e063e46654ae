package words

import (
	"slices"
	"sync"
)

// A character is one letter of a script that is cut into pairs, with its combining marks.
type character struct {
	hash       uint64
	start, end int32
}

// pairs reads the run of characters at an offset, and returns its end. A
// character that stands alone is a term too, and so is each Chinese one.
func (s *Scanner) pairs(start int, of class) int {
	run, end := s.run[:0], start
	for {
		if of == han {
			run, end = appendCommonHan(run, s.text, end)
		}
		hash, next := s.character(end, of)
		if next == end {
			break
		}
		run = append(run, character{hash, int32(end), int32(next)})
		end = next
	}
	s.run = run
	if s.next&Tag != 0 {
		s.tagEnd = max(s.tagEnd, end)
	}
	if len(run) == 1 {
		s.add(run[0].hash, start, end, 1, Pair)
		return end
	}
	s.add(run[0].hash*hashPrime+run[1].hash, start, int(run[1].end), 0, Pair)
	// The other terms of the run differ only in their positions, so they are written in one loop.
	flags := s.terms[len(s.terms)-1].Flags &^ (Tag | Opens)
	terms := s.extend(len(run) - 2)
	for i := range terms {
		t, first, second := &terms[i], &run[i+1], &run[i+2]
		t.Hash, t.Start, t.End, t.Flags, t.Letters = finish(first.hash*hashPrime+second.hash), first.start, second.end, flags|Overlaps, 0
	}
	if of != han || s.NoParts {
		return end
	}
	terms = s.extend(len(run))
	for i := range terms {
		t, c := &terms[i], &run[i]
		t.Hash, t.Start, t.End, t.Flags, t.Letters = finish(c.hash), c.start, c.end, flags|Part, 1
	}
	return end
}

// extend adds some terms for the caller to fill in. Building a Term elsewhere and
// copying it in takes several times as long.
func (s *Scanner) extend(n int) []Term {
	if s.quoted == 0 {
		s.unquoted += n
	}
	from := len(s.terms)
	s.terms = slices.Grow(s.terms, n)[:from+n]
	return s.terms[from:]
}

// character reads one character of a class, with the combining marks that belong to it. If there is none at
// the offset, end is that offset.
func (s *Scanner) character(from int, of class) (hash uint64, end int) {
	hash, end = hashSeed, from
	open := true // open says that the character still lacks its main letter.
	for at := from; at < len(s.text); {
		l, size := s.letterAt(at)
		at += size
		if l.class == ignored {
			continue
		}
		if l.class != of || !open && !l.joinsLast {
			break
		}
		hash, end, open = step(hash, l.folded), at, l.joinsNext
		if of != thai {
			break
		}
	}
	return hash, end
}

// Nearly all Chinese text is in this block of Unicode.
const firstHan, commonHan = 0x4e00, 0x5200

var foldedHan = sync.OnceValue(func() *[commonHan]rune {
	folded := new([commonHan]rune)
	for i := range folded {
		folded[i] = firstHan + rune(i)
	}
	for traditional, simple := range simplified() {
		if i := uint32(traditional - firstHan); i < commonHan {
			folded[i] = simple
		}
	}
	return folded
})

// appendCommonHan does what character does for as long as the text stays in that
// block, in a fifth of the time. It returns where it stopped.
func appendCommonHan(run []character, text string, at int) ([]character, int) {
	folded := foldedHan()
	for ; at+3 <= len(text); at += 3 {
		bytes := uint32(text[at])<<16 | uint32(text[at+1])<<8 | uint32(text[at+2])
		i := (bytes>>4&0xf000 | bytes>>2&0xfc0 | bytes&0x3f) - firstHan
		if bytes&0xf0c0c0 != 0xe08080 || i >= commonHan {
			break
		}
		run = append(run, character{step(hashSeed, folded[i]), int32(at), int32(at + 3)})
	}
	return run, at
}
