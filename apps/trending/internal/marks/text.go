package marks

import (
	"encoding/binary"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/gust-stream/gust/apps/trending/internal/words"
)

// A Texter makes the marks of texts. It reuses its buffers, so each goroutine
// needs its own. The zero value is ready.
//
// The rejected alternative treats a near match of fingerprints as a copy. That is wrong
// for two posts in a million, which is fine for a count but not for a removal.
type Texter struct {
	scanner words.Scanner
	buffer  []byte
}

// Of returns the mark that all copies of a text share, and the text's wording,
// which is valid until the next call. The mark is zero if the text says nothing.
//
// Copies of a long text may differ in all that a wording leaves out. In a short
// text a tag, a number or a link is much of the message, so those must agree too.
func (t *Texter) Of(text string) (Mark, words.Wording) {
	wording := t.Wording(text)
	if wording.Short || len(wording.Terms) == 0 {
		return t.ofShort(text), wording
	}
	t.buffer = t.buffer[:0]
	for _, term := range wording.Terms {
		t.buffer = binary.LittleEndian.AppendUint64(t.buffer, term)
	}
	return shrink(xxh3.HashSeed(t.buffer, longTextSeed)), wording
}

// Wording returns only the wording.
func (t *Texter) Wording(text string) words.Wording {
	t.scanner.NoParts = true
	t.scanner.Scan(text)
	return t.scanner.Wording()
}

// ofShort returns the mark of a short text. It ignores letter case, spaces and punctuation.
func (t *Texter) ofShort(text string) Mark {
	t.buffer = t.buffer[:0]
	for _, r := range text {
		switch {
		case 'a' <= r && r <= 'z', '0' <= r && r <= '9':
			t.buffer = append(t.buffer, byte(r))
		case unicode.IsSpace(r), unicode.IsPunct(r):
		default:
			t.buffer = utf8.AppendRune(t.buffer, unicode.ToLower(r))
		}
	}
	if len(t.buffer) == 0 {
		return 0
	}
	return shrink(xxh3.HashSeed(t.buffer, shortTextSeed))
}
