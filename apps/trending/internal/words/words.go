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
	Start, End int32 // Start and End are offsets in the text. A tag's sign is before Start.
	Flags      Flags
	Letters    uint8 // Letters is the length of a word, up to 255. It is zero for a pair of characters.
}

// Flags say how a term was written.
type Flags uint8

// These are the flags.
const (
	Tag   Flags = 1 << iota // Tag means that the term follows a # sign.
	InTag                   // InTag means that the term is a tag, or is in one.
	// Part means that the term repeats a part of the terms before it, as a Chinese character does, or Sydney in
	// #SydneySiege.
	Part
	Pair     // Pair means that the term is in a script that is cut into pairs.
	Overlaps // Overlaps means that the term's first character is the last one of the term before.
	// Opens means that the term starts a clause: punctuation, a link or a mention is before it.
	Opens
	Capital // Capital means that the term starts with a capital letter.
	Quoted  // Quoted means that the term is in another post, which this one quotes.
)

// Is reports whether a term has any of some flags.
func (t Term) Is(flags Flags) bool { return t.Flags&flags != 0 }

// A Scanner finds terms. It reuses its buffer, so each goroutine needs its own.
// The zero value is ready.
type Scanner struct {
	// NoParts leaves out the terms with the flag Part, which a Wording does not need.
	NoParts bool

	text     string
	terms    []Term
	next     Flags // next holds flags for the next term.
	quoted   Flags // quoted is Quoted inside a quotation, and zero elsewhere.
	inMarks  bool  // inMarks says that the quotation ends at a quotation mark, and not with the text.
	tagEnd   int   // tagEnd is where the latest tag ends, before its closing sign.
	links    int
	unquoted int // unquoted is the number of terms outside quotations.

	first      *[pageRunes]letter // first is the page that has ASCII.
	run        []character
	own, plain []uint64
}

// Scan returns the terms of a text in order. They are valid until the next call.
func (s *Scanner) Scan(text string) []Term {
	s.text, s.terms, s.next, s.links = text, s.terms[:0], Opens, 0
	s.quoted, s.inMarks, s.tagEnd, s.unquoted = 0, false, -1, 0
	if s.first == nil {
		s.first = pageOf(0)
	}
	for at := s.plainWords(0); at < len(text); at = s.plainWords(at) {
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
	if start < s.tagEnd {
		flags |= InTag
	}
	t := &s.extend(1)[0]
	t.Hash, t.Start, t.End = finish(hash), int32(start), int32(end)
	t.Flags, t.Letters = flags|s.next|s.quoted, uint8(min(letters, 255))
	s.next = 0
}

// plainWords reads the words that are only ASCII letters and digits and are
// followed by a space, which most words are. It leaves all else to word, and
// returns where it stopped.
func (s *Scanner) plainWords(start int) int {
	text, letters := s.text, s.first
	for start < len(text) {
		at, hash := start, uint64(hashSeed)
		for ; at < len(text) && text[at] < utf8.RuneSelf && letters[text[at]].class == alphabet; at++ {
			hash = step(hash, letters[text[at]].folded)
		}
		if at == start || at < len(text) && text[at] != ' ' || s.next&Tag != 0 {
			break
		}
		if text[start] == 'h' && linkEnd(text, start, at) > 0 || text[at-1] == 'T' && isQuoteMark(text, start, at) {
			break
		}
		var flags Flags
		if letters[text[start]].upper {
			flags = Capital
		}
		s.add(hash, start, at, at-start, flags)
		start = at + 1
	}
	return start
}

// word reads the word at an offset, and returns its end.
func (s *Scanner) word(start int, of class) int {
	text, at, hash, letters := s.text, start, uint64(hashSeed), 0
	for at < len(text) {
		l, size := s.letterAt(at)
		if l.class == of || isDecimalPoint(text, at) {
			hash, letters = step(hash, l.folded), letters+1
		} else if l.class != ignored {
			break
		}
		at += size
	}
	if end := linkEnd(text, start, at); end > 0 {
		s.next |= Opens
		s.links++
		return end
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
	if s.terms[len(s.terms)-1].Is(Tag) && !s.NoParts {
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
