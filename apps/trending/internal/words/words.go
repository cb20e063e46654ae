// Package words cuts a post's text into terms, in any language, with no
// dictionary and no stop list.
//
// In a script with spaces, a term is a word. In Chinese, Korean and Thai it is two
// characters side by side, so the terms of a longer word overlap. Each Chinese
// character is a term by itself too. Links, mentions
// and emoticons are not terms. docs/stories.md has the whole rule.
package words

import (
	"strings"
	"unicode/utf8"
)

// A Term is one use of a word, or of a pair of characters.
type Term struct {
	// Hash is the same for spellings that differ in case, accents, width, or
	// traditional and simplified characters. It is stored, so it must not change.
	Hash       uint64
	Start, End int32 // in the text; a tag's sign is before Start
	Flags      Flags
	Letters    uint8 // of a word, up to 255; zero for a Pair
}

// Flags say how a term was written.
type Flags uint8

// The flags.
const (
	Tag      Flags = 1 << iota // it follows a # sign
	InTag                      // it is a tag, or in one
	Part                       // it repeats a part of the terms before it: a Chinese character, or Sydney in #SydneySiege
	Pair                       // it is characters of a script that is cut into pairs
	Overlaps                   // its first character is the last one of the term before
	Opens                      // it starts a clause: punctuation, a link or a mention is before it
	Capital                    // it starts with a capital letter
	Quoted                     // it is in another post, which this one quotes
)

// Is reports whether a term has any of some flags.
func (t Term) Is(flags Flags) bool { return t.Flags&flags != 0 }

// A Scanner finds terms. It reuses its buffer, so each goroutine needs its own.
// The zero value is ready.
type Scanner struct {
	text       string
	terms      []Term
	next       Flags // for the next term
	quoted     Flags // Quoted while inside a quotation
	inMarks    bool  // the quotation ends at a quotation mark, and not with the text
	tagEnd     int   // of the latest tag, before its closing sign
	run        []character
	links      int
	first      *[pageRunes]letter
	unquoted   int // terms
	own, plain []uint64
}

// Scan returns the terms of a text in order. They are valid until the next call.
func (s *Scanner) Scan(text string) []Term {
	s.text, s.terms, s.next, s.links = text, s.terms[:0], Opens, 0
	s.quoted, s.inMarks, s.tagEnd, s.unquoted = 0, false, -1, 0
	if s.first == nil {
		s.first = pageOf(0)
	}
	for at := 0; at < len(text); {
		if text[at] == ' ' {
			at++
			continue
		}
		switch l, size := s.letterAt(at); {
		case l.class >= han:
			at = s.pairs(at, l.class)
		case l.class >= alphabet:
			at = s.word(at, l.class)
		case l.class == punctuation:
			at = s.sign(at, size, l.folded)
		default:
			at += size
		}
	}
	return s.terms
}

func (s *Scanner) letterAt(at int) (*letter, int) {
	if c := s.text[at]; c < utf8.RuneSelf {
		return &s.first[c], 1
	}
	return letterAt(s.text, at)
}

const hashSeed, hashPrime = 0xcbf29ce484222325, 0x9e3779b97f4a7c15

func step(hash uint64, r rune) uint64 { return (hash ^ uint64(r)) * hashPrime }

// finish spreads a hash over all of its bits.
func finish(hash uint64) uint64 {
	hash = (hash ^ hash>>32) * hashPrime
	return hash ^ hash>>29
}

func (s *Scanner) add(hash uint64, start, end, letters int, flags Flags) {
	if s.quoted == 0 {
		s.unquoted++
	}
	if start < s.tagEnd {
		flags |= InTag
	}
	s.terms = append(s.terms, Term{finish(hash), int32(start), int32(end), flags | s.next | s.quoted, uint8(min(letters, 255))})
	s.next = 0
}

// word reads the word at an offset, and returns its end.
func (s *Scanner) word(start int, of class) int {
	text, at, hash, letters := s.text, start, uint64(hashSeed), 0
	for at < len(text) {
		if c := text[at]; c-'a' < 26 && of == alphabet {
			hash, letters = step(hash, rune(c)), letters+1
			at++
			continue
		}
		l, size := s.letterAt(at)
		if l.class == of || isDecimalPoint(text, at) {
			hash, letters = step(hash, l.folded), letters+1
		} else if l.class != ignored {
			break
		}
		at += size
	}
	if at < len(text) && text[at] != ' ' || at-start == len("http") {
		if end := linkEnd(text, start, at); end > 0 {
			s.next |= Opens
			s.links++
			return end
		}
	}
	if isQuoteMark(text, start, at) {
		s.quoted = Quoted
		return at
	}
	if s.next&Tag != 0 {
		s.tagEnd = max(s.tagEnd, at)
	}
	var flags Flags
	if l, _ := s.letterAt(start); l.upper {
		flags = Capital
	}
	s.add(hash, start, at, letters, flags)
	if s.terms[len(s.terms)-1].Is(Tag) {
		s.addParts(start, at)
	}
	return at
}

func isDigit(c byte) bool { return c-'0' < 10 }

func isDecimalPoint(text string, at int) bool {
	return text[at] == '.' && at > 0 && at+1 < len(text) && isDigit(text[at-1]) && isDigit(text[at+1])
}

// addParts adds the words of a tag such as #SydneySiege or #GOPDebate.
func (s *Scanner) addParts(start, end int) {
	from, hash, letters, wasUpper := start, uint64(hashSeed), 0, true
	for at := start; at < end; {
		l, size := s.letterAt(at)
		if l.upper && at > from && (!wasUpper || s.isLowerAt(at+size, end)) {
			s.add(hash, from, at, letters, Part)
			from, hash, letters = at, hashSeed, 0
		}
		if l.class != ignored {
			hash, letters, wasUpper = step(hash, l.folded), letters+1, l.upper
		}
		at += size
	}
	if from > start {
		s.add(hash, from, end, letters, Part)
	}
}

func (s *Scanner) isLowerAt(at, end int) bool {
	if at >= end {
		return false
	}
	l, _ := s.letterAt(at)
	return !l.upper && !isDigit(s.text[at])
}

// pairs reads the run of characters at an offset, and returns its end. A
// character that stands alone is a term too, and so is each Chinese one.
func (s *Scanner) pairs(start int, of class) int {
	run, at := s.run[:0], start
	for at < len(s.text) {
		hash, end := s.character(at, of)
		if end == at {
			break
		}
		run, at = append(run, character{hash, at, end}), end
	}
	s.run = run
	if s.next&Tag != 0 {
		s.tagEnd = max(s.tagEnd, at)
	}
	if len(run) == 1 {
		s.add(run[0].hash, start, at, 1, Pair)
		return at
	}
	flags := Pair
	for i, second := range run[1:] {
		s.add(run[i].hash*hashPrime+second.hash, run[i].start, second.end, 0, flags)
		flags |= Overlaps
	}
	if of == han {
		for _, c := range run {
			s.add(c.hash, c.start, c.end, 1, Pair|Part)
		}
	}
	return at
}

type character struct {
	hash       uint64
	start, end int
}

// character reads one character of a class, with the signs that belong to it. If
// there is none at the offset, that offset is its end.
func (s *Scanner) character(from int, of class) (hash uint64, end int) {
	hash, end = hashSeed, from
	open := true // it still lacks its main letter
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

// sign reads the punctuation at an offset, with the markup that it starts, and
// returns the end of both.
func (s *Scanner) sign(at, size int, sign rune) int {
	before, rest := s.text[:at], s.text[at+size:]
	switch sign {
	case '#':
		if at != s.tagEnd && rest != "" && rest[0] != ' ' {
			s.next |= Tag | Opens
			s.tagEnd = at + size + enclosedLen(rest)
			return at + size
		}
	case '\'', '’', '-', '_':
		if len(s.terms) > 0 && int(s.terms[len(s.terms)-1].End) == at && !strings.HasPrefix(rest, " ") {
			return at + size
		}
	case '@':
		s.openQuotation(before)
		size += mentionLen(rest)
	case '”', '"':
		if s.inMarks {
			s.quoted, s.inMarks = 0, false
		}
	case '&':
		size += entityLen(rest)
	case '[':
		size += emoticonLen(rest)
	}
	s.next = s.next&^Tag | Opens
	return at + size
}
