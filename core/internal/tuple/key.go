package tuple

import (
	"encoding/binary"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// Groups is the number of key groups, and so the most tasks that a component
// can have. A group is only a key prefix, so having many costs nothing.
const Groups = 1 << (32 - groupShift)

// MaxKeyBytes bounds a key's encoding, and a subkey. Both together, escaped,
// stay below Badger's limit on keys.
const MaxKeyBytes = 16 << 10

const groupShift = 20

// composite is the first byte of every key's text, except for a key that is one string. UTF-8 never has this byte.
const composite = 0xff

// A Key is the identity of the grouping fields of a tuple. Its hash is part of
// the stored format: it decides where state lives.
type Key struct {
	Text string // Text is the canonical encoding.
	Hash uint32 // Hash has the key group in its top bits.
}

// KeyText returns the canonical encoding of the given positions of row. A single
// string is its own encoding. Any other encoding is valid until scratch is used again.
func KeyText(row []Value, positions []int, scratch *[]byte) string {
	if len(positions) == 1 {
		if s, ok := LoneKey(row[positions[0]]); ok {
			return s
		}
	}
	b := append((*scratch)[:0], composite)
	for _, p := range positions {
		if v := row[p]; v.tagOffset() == uintptr(KindInt) { // This saves a call for the most common kind.
			b = appendInt(b, int64(v.num))
		} else {
			b = appendValue(b, v, true)
		}
	}
	*scratch = b
	return unsafe.String(&b[0], len(b))
}

// IntKeyText is KeyText for a key whose fields are all integers, at these offsets from src.
func IntKeyText(src unsafe.Pointer, offsets []uintptr, scratch *[]byte) string {
	b := append((*scratch)[:0], composite)
	for _, offset := range offsets {
		b = appendInt(b, *(*int64)(unsafe.Add(src, offset)))
	}
	*scratch = b
	return unsafe.String(&b[0], len(b))
}

func appendInt(b []byte, i int64) []byte { return binary.AppendVarint(append(b, byte(KindInt)), i) }

// LoneKey returns the text of a key that is only v, if v is its own encoding.
func LoneKey(v Value) (text string, ok bool) {
	if v.kind() != KindString {
		return "", false
	}
	return v.text(), Plain(v.text())
}

// Plain reports whether a key that is only the string s has s as its encoding.
func Plain(s string) bool { return s == "" || s[0] != composite }

// Hash hashes a key's text, with the same result in every process. The key with no fields,
// which the global grouping uses, is in the lowest task's group.
func Hash(text string) uint32 {
	if text == "\xff" {
		return 0
	}
	return HashPlain(text)
}

// HashPlain is Hash for a plain string.
func HashPlain(text string) uint32 { return uint32(xxh3.HashString(text)) }

// KeyOf returns the key made of all of values.
func KeyOf(values []Value) Key {
	positions := make([]int, len(values))
	for i := range positions {
		positions[i] = i
	}
	text := KeyText(values, positions, new([]byte))
	return Key{text, Hash(text)}
}

// Values returns the fields that k was made of.
func (k Key) Values() []Value {
	if k.Text == "" || k.Text[0] != composite {
		return []Value{String(k.Text)}
	}
	var values []Value
	for r := (reader{rest: unsafe.Slice(unsafe.StringData(k.Text), len(k.Text))[1:]}); len(r.rest) > 0; { // A reader only reads.
		values = append(values, r.value(0))
	}
	return values
}

// Group returns the key group of a hash.
func Group(hash uint32) int { return int(hash >> groupShift) }

// InGroup returns hash moved to another key group.
func InGroup(hash uint32, group int) uint32 {
	return uint32(group%Groups)<<groupShift | hash&(1<<groupShift-1)
}

// Owner returns the index of the task that owns a hash, in a component with the given number of tasks.
func Owner(hash uint32, tasks int) int { return int(uint(hash>>groupShift) * uint(tasks) / Groups) }

// Owned returns the key groups [from, to) of one task.
func Owned(index, tasks int) (from, to int) {
	return (index*Groups + tasks - 1) / tasks, ((index+1)*Groups + tasks - 1) / tasks
}
