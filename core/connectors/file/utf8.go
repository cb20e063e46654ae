package file

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf8"

	simd "github.com/segmentio/asm/utf8"
)

// Bytes that are not UTF-8 have two causes. The file may be in another
// encoding, and then the run must end, or most rows would be lost. Or a writer
// was interrupted inside a character, and then only one row is broken.

// fullUTF8Score is the score at which a text is taken to be UTF-8.
const fullUTF8Score = 8

// addUTF8Score adds the evidence for UTF-8 in the characters of text that are not ASCII. Other encodings often
// have two bytes that are valid UTF-8 by chance, but seldom three.
func addUTF8Score(utf8Score int, text []byte) int {
	for i := 0; utf8Score < fullUTF8Score; i++ {
		i += asciiPrefix(text[i:])
		if i == len(text) {
			break
		}
		if text[i] >= 0xe0 {
			utf8Score += fullUTF8Score / 2
		} else if text[i] >= 0xc2 {
			utf8Score++
		}
	}
	return min(utf8Score, fullUTF8Score)
}

// asciiPrefix returns how many of text's first bytes are ASCII.
func asciiPrefix(text []byte) int {
	rest, order := text, binary.LittleEndian
	for len(rest) >= 32 && (order.Uint64(rest)|order.Uint64(rest[8:])|order.Uint64(rest[16:])|order.Uint64(rest[24:]))&0x8080808080808080 == 0 {
		rest = rest[32:]
	}
	for len(rest) > 0 && rest[0] < utf8.RuneSelf {
		rest = rest[1:]
	}
	return len(text) - len(rest)
}

// utf8ScoreUpTo returns the score of all text before a place in the block.
func (in *input) utf8ScoreUpTo(at int) int {
	if !in.beyondASCII {
		return in.UTF8Score
	}
	return addUTF8Score(in.UTF8Score, in.block[:at])
}

// checkText extends the text over the new bytes of the block. It returns false
// if they show that the file is in another encoding.
func (in *input) checkText() bool {
	if !in.beyondASCII {
		in.setText(len(in.text) + asciiPrefix(in.block[len(in.text):]))
		in.beyondASCII = len(in.text) < len(in.block)
	}
	for {
		valid, ok := validPrefix(in.block[len(in.text):])
		in.setText(len(in.text) + valid)
		if ok {
			return true
		}
		utf8Score := in.utf8ScoreUpTo(len(in.text))
		if utf8Score == fullUTF8Score {
			in.setText(wholeCharacters(in.block))
			in.suspect = len(in.text)
			return true
		}
		size := in.cutCharacter(utf8Score)
		if size == 0 {
			return false
		}
		in.setText(len(in.text) + size)
		in.suspect = len(in.text)
	}
}

// cutCharacter returns the size of the cut character that follows the text. It
// returns 0 if those bytes are more likely to be another encoding.
func (in *input) cutCharacter(utf8Score int) int {
	before, rest := in.block[:len(in.text)], in.block[len(in.text):]
	if !utf8.RuneStart(rest[0]) {
		// A rotation can cut a character, and the next file then begins with its end.
		atStart := in.base.Offset == 0 && len(before) < utf8.UTFMax-1 && !slices.ContainsFunc(before, utf8.RuneStart)
		if atStart && in.config.Follow {
			return 1
		}
		return 0
	}
	size := 0
	for !utf8.FullRune(rest[:size+1]) {
		size++
	}
	if size == 0 || rest[size] >= utf8.RuneSelf {
		return 0
	}
	if size > 1 || utf8Score > 0 {
		return size
	}
	// One such byte among ASCII is also how Latin-1 looks. So it can count as a cut character only in a followed source.
	lines := in.Line + int64(bytes.Count(before[in.at:], []byte("\n")))
	endsLine := rest[size] == '\n' || rest[size] == '\r'
	if in.config.Follow && (lines >= headLines || lines > 0 && endsLine) {
		return size
	}
	return 0
}

// wholeCharacters returns the length of text without a last character that is not complete yet.
func wholeCharacters(text []byte) int {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if utf8.RuneStart(text[i]) {
			if !utf8.FullRune(text[i:]) {
				return i
			}
			break
		}
	}
	return len(text)
}

// validPrefix returns how much of text is whole characters of UTF-8, and
// whether the rest could become one.
func validPrefix(text []byte) (n int, ok bool) {
	n = wholeCharacters(text)
	if simd.Valid(text[:n]) { // This is many times as fast as the standard library on Chinese.
		return n, true
	}
	for n = 0; ; {
		r, size := utf8.DecodeRune(text[n:])
		if r == utf8.RuneError && size <= 1 {
			return n, false
		}
		n += size
	}
}
