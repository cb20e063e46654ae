package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// A Layout is how a state's entries are keyed in the store. Checkpoints hold these names.
type Layout string

// The layouts.
const (
	Plain  Layout = "state"
	Sorted Layout = "table"
	Merged Layout = "merging table"
)

// Prefix returns the start of a component's stored keys or, with a name, of one state's.
func Prefix(component string, name ...string) []byte {
	prefix := appendSized(nil, component)
	for _, part := range name {
		prefix = appendSized(prefix, part)
	}
	return prefix
}

// GroupStart returns the least stored key of a key group, in the state that has this prefix.
func GroupStart(prefix []byte, group int) []byte { return appendGroup(bytes.Clone(prefix), group) }

// Names returns the component and the state of a stored key, and the rest of it from the key group on.
func Names(stored []byte) (component, name string, rest []byte) {
	first, rest, _ := cutSized(stored)
	second, rest, _ := cutSized(rest)
	return string(first), string(second), rest
}

func cutSized(b []byte) (content, rest []byte, ok bool) {
	length, n := binary.Uvarint(b)
	if n <= 0 || length > uint64(len(b)-n) {
		return nil, nil, false
	}
	return b[n : n+int(length)], b[n+int(length):], true
}

// LayoutOf infers the layout from the rest of a stored key, for a checkpoint that does not record the layout.
//
// A State's key could be made to look like a Table's. So the key's group decides first: it follows
// from the key's text, except under the partial key grouping.
func LayoutOf(rest []byte) Layout {
	group, id := int(binary.BigEndian.Uint16(rest)), rest[2:]
	text, tail, ok := cutSized(id)
	_, after, ended := bytes.Cut(tail, []byte(subkeyEnd))
	inGroup := func(text []byte) bool { return tuple.Group(tuple.Hash(string(text))) == group }
	switch {
	case !ok || !ended || inGroup(id) && !inGroup(text):
		return Plain
	case len(after) == 0:
		return Sorted
	case len(after) == operandBytes:
		return Merged
	}
	return Plain
}

// KeyOf returns the key and the subkey in the rest of a stored key.
func KeyOf(layout Layout, rest []byte) (key tuple.Key, subkey string) {
	switch layout {
	case Sorted:
		return parseID(string(rest))
	case Merged:
		return parseID(string(rest[:len(rest)-operandBytes]))
	}
	return storedKey(rest, string(rest[2:])), ""
}

// TimerOf returns the timer in the rest of a stored key of a timers' table.
func TimerOf(table string, rest []byte) Timer {
	if strings.HasSuffix(table, timersSuffix) {
		return positionOf(string(rest)).timer()
	}
	return earlierTimer(string(rest))
}

// DecodeValue returns a stored value, and its expiry in Unix milliseconds or 0.
func DecodeValue(stored []byte) (v tuple.Value, expires int64, err error) {
	expires, n := binary.Varint(stored)
	if n <= 0 {
		return v, 0, errors.New("a stored value is truncated")
	}
	v, _, err = tuple.Read(stored[n:])
	return v, expires, err
}

func expiryOf(stored []byte) int64 {
	expires, _ := binary.Varint(stored)
	return expires
}

// AppendValue is the reverse of [DecodeValue].
func AppendValue(b []byte, v tuple.Value, expires int64) []byte {
	return tuple.Append(binary.AppendVarint(b, expires), v)
}

// ExpirySeconds converts a value's expiry to the seconds that a kv.Record holds, rounding up.
func ExpirySeconds(expires int64) int64 { return (expires + 999) / 1000 }
