package postlog

import (
	"math/bits"

	"github.com/gust-stream/gust/apps/trending/internal/words"
)

// A Key stands for a term in counts: 30 bits of its hash, and its [Shape]. It is
// never zero. Two terms seldom share a key, and exact counts do not rely on keys.
// Stories' ids hold keys, so a term's key must not change.
type Key uint32

// A Shape classifies a term by its length, which suggests how common it may be.
type Shape uint8

// These are the shapes.
const (
	PairOfCharacters Shape = iota
	ShortWord              // ShortWord is a word of up to three letters.
	MiddleWord             // MiddleWord is a word of four or five letters.
	LongWord
)

const shapeBits = 2

// KeyOf returns a term's key.
func KeyOf(t words.Term) Key {
	shape := shapeByLetters[min(int(t.Letters), len(shapeByLetters)-1)]
	return Key(max(1, uint32(t.Hash>>(32+shapeBits)))<<shapeBits) | Key(shape)
}

var shapeByLetters = [...]Shape{PairOfCharacters, ShortWord, ShortWord, ShortWord, MiddleWord, MiddleWord, LongWord}

// Shape returns the shape of the key's term.
func (k Key) Shape() Shape { return Shape(k % (1 << shapeBits)) }

// A table holds a number for each of some keys. Keys are hashes already, so a
// lookup takes a third of a map's time, and every query is mostly lookups.
type table struct {
	slots []slot // slots uses open addressing, and is at most half full.
	shift uint8
	used  int
}

type slot struct {
	key   Key
	value uint32
}

func newTable(keys int) *table {
	size := max(10, bits.Len(uint(keys))+2)
	return &table{slots: make([]slot, 1<<size), shift: uint8(32 - size)}
}

// numbered returns a table that holds each key's index in a list, plus one.
func numbered(keys []Key) *table {
	t := newTable(len(keys))
	for i, key := range keys {
		*t.find(key) = slot{key, uint32(i + 1)}
	}
	return t
}

// find returns the slot that holds a key, or the empty slot where it would go. The value of a missing key is zero.
func (t *table) find(key Key) *slot {
	for i := int(key >> (t.shift % 32)); ; i = (i + 1) & (len(t.slots) - 1) {
		if s := &t.slots[i]; s.key == key || s.key == 0 {
			return s
		}
	}
}

func (t *table) increment(key Key) {
	s := t.find(key)
	s.value++
	if s.key != 0 {
		return
	}
	s.key = key
	t.used++
	if 2*t.used > len(t.slots) {
		t.grow()
	}
}

func (t *table) grow() {
	old := t.slots
	t.slots = make([]slot, 2*len(old))
	t.shift--
	for _, s := range old {
		if s.key != 0 {
			*t.find(s.key) = s
		}
	}
}
