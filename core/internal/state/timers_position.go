package state

import (
	"encoding/binary"
	"strings"

	"github.com/tidwall/btree"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// A timer's id is its key group, its time with the sign bit flipped, its key's hash,
// its key's text with each zero byte escaped and an end mark, and its tag. So the ids
// of a group sort as its timers fire. The longest takes 48 KiB, which a store accepts.
const (
	timeOffset = 2
	hashOffset = timeOffset + 8
	textOffset = hashOffset + 4

	signBit = 1 << 63
)

func appendTimerID(b []byte, timer Timer) []byte {
	b = appendGroup(b, tuple.Group(timer.Key.Hash))
	b = binary.BigEndian.AppendUint64(b, uint64(timer.At)^signBit)
	b = binary.BigEndian.AppendUint32(b, timer.Key.Hash)
	for text := timer.Key.Text; ; {
		before, after, found := strings.Cut(text, "\x00")
		b = append(b, before...)
		if !found {
			return append(append(b, subkeyEnd...), timer.Tag...)
		}
		b, text = append(b, escapedZero...), after
	}
}

// A position is a point in the order of firing. It repeats the time and the hash
// of its id, so that most comparisons follow no pointer.
type position struct {
	at   int64
	hash uint32
	id   string // id is a timer's id. A horizon has a prefix of one, at least textOffset bytes long.
}

func positionOf(id string) position {
	head := []byte(id[:textOffset])
	return position{int64(binary.BigEndian.Uint64(head[timeOffset:]) ^ signBit), binary.BigEndian.Uint32(head[hashOffset:]), id}
}

func newPositions() *btree.BTreeG[position] {
	return btree.NewBTreeGOptions(earlier, btree.Options{NoLocks: true})
}

func earlier(a, b position) bool {
	switch {
	case a.at != b.at:
		return a.at < b.at
	case a.hash != b.hash:
		return a.hash < b.hash
	}
	return a.id < b.id
}

func (p position) group() int { return tuple.Group(p.hash) }

// positionOverhead is what a position costs in a tree whose nodes are half full.
const positionOverhead = 64

func (p position) size() int { return positionOverhead + len(p.id) }

func (p position) timer() Timer {
	text, tag, _ := strings.Cut(p.id[textOffset:], subkeyEnd)
	return Timer{p.at, tuple.Key{Text: strings.ReplaceAll(text, escapedZero, "\x00"), Hash: p.hash}, tag}
}

// horizonAfter returns a position with a short id of its own that is later than
// last, and not later than p. The id is long only if the two share a time and a hash.
func (p position) horizonAfter(last position) position {
	shared := 0
	for shared < min(len(last.id), len(p.id)-1) && last.id[shared] == p.id[shared] {
		shared++
	}
	p.id = strings.Clone(p.id[:max(shared+1, textOffset)])
	return p
}
