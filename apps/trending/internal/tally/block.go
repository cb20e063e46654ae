// Package tally counts and ranks topics. It knows neither tuples nor clocks.
//
// Topics are spread over a fixed number of shards. All that is stored for a
// shard is a log: for each minute, the mentions of its topics, appended without reading,
// in any order. The rejected alternative is an entry per topic, which must be read
// before each write and costs a gigabyte at a million topics. Everything else
// here is a cache of the log, which can be dropped at any time.
//
// Every result is a function of the multiset of mentions, so it depends neither
// on their order nor on which shards share a task.
package tally

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/gust-stream/gust/apps/trending/internal/distinct"
	"github.com/gust-stream/gust/apps/trending/internal/fingerprint"
	"github.com/gust-stream/gust/apps/trending/internal/marks"
)

// Shards is the number of shards, and so the most tasks that can count.
// Each shard costs up to one entry per minute. With fewer shards, a topic is slower to find.
const Shards = 32

// ShardOf returns the shard that holds a topic.
func ShardOf(topic string) int { return int(xxh3.HashString(topic) % Shards) }

// A Mention is one post's use of one topic.
type Mention struct {
	Topic   string
	Label   string // Label is the topic as the post spelt it.
	Author  uint64 // Author comes from distinct.Hash, or is zero if the author is unknown.
	Stuffed bool   // Stuffed says that the post has too many topics, so it makes none of them rise.
	Origin  Origin
	Marks   marks.List // Marks is empty if no filter will need the marks.
}

// An Origin tells whether a post may be a copy. A post with the zero Origin is never a copy.
type Origin struct {
	Repost bool              // Repost says that the post only repeats another post.
	Print  fingerprint.Print // Print is the text's fingerprint, if the post is not a repost.
}

// A block is a run of mentions, so blocks merge by concatenation. Each is
//
//	[marks] [origin] uvarint(len(topic)<<flagBits | flags) topic [uvarint(len(label)) label] [author]
const (
	hasLabel = 1 << iota
	hasAuthor
	isStuffed
	flagBits = iota
)

// An origin is a marker byte and a zero byte. After printMarker, the fingerprint follows. Those two bytes are
// an overlong uvarint, so no old-format mention starts with them. Marks start in the same way: their marker is
// repostMarker plus the number of marks.
const (
	printMarker  = 0x80
	repostMarker = 0x81
	printBytes   = 8
)

func (o Origin) append(block []byte) []byte {
	switch {
	case o.Repost:
		return append(block, repostMarker, 0)
	case o.Print != fingerprint.None:
		return binary.LittleEndian.AppendUint64(append(block, printMarker, 0), uint64(o.Print))
	}
	return block
}

func appendMarks(block []byte, list marks.List) []byte {
	if list == "" {
		return block
	}
	return append(append(block, byte(repostMarker+list.Len()), 0), list...)
}

// Append adds the mention to a block.
func (m Mention) Append(block []byte) []byte {
	block = m.Origin.append(appendMarks(block, m.Marks))
	head := uint64(len(m.Topic)) << flagBits
	if m.Label != m.Topic {
		head |= hasLabel
	}
	if m.Author != 0 {
		head |= hasAuthor
	}
	if m.Stuffed {
		head |= isStuffed
	}
	block = append(binary.AppendUvarint(block, head), m.Topic...)
	if head&hasLabel != 0 {
		block = appendSized(block, m.Label)
	}
	if head&hasAuthor != 0 {
		block = marks.Append(block, marks.Mark(m.Author))
	}
	return block
}

// A cursor reads a block's mentions in place.
type cursor struct {
	block        []byte
	at           int
	flags        uint64
	topic, label []byte // label is valid only if flags has hasLabel.
	origin       Origin
	marks        marks.List // marks points into the block.
}

func (c *cursor) next() bool {
	if c.at == len(c.block) {
		return false
	}
	c.origin, c.marks = Origin{}, ""
	if marker := c.block[c.at]; marker > repostMarker && c.block[c.at+1] == 0 {
		c.at += 2
		c.marks = marks.List(inPlace(c.take(uint64(marker-repostMarker) * marks.Size)))
	}
	if c.block[c.at] >= printMarker && c.block[c.at+1] == 0 {
		c.readOrigin()
	}
	c.flags = c.uvarint()
	c.topic = c.take(c.flags >> flagBits)
	if c.flags&hasLabel != 0 {
		c.label = c.field()
	}
	if c.flags&hasAuthor != 0 {
		c.at += distinct.HashBytes
	}
	return true
}

func (c *cursor) readOrigin() {
	marker := c.take(2)[0]
	if marker == repostMarker {
		c.origin.Repost = true
		return
	}
	c.origin.Print = fingerprint.Print(binary.LittleEndian.Uint64(c.take(printBytes)))
}

// author is valid only with hasAuthor.
func (c *cursor) author() uint64 {
	b := c.block[c.at-distinct.HashBytes : c.at]
	return uint64(binary.LittleEndian.Uint32(b)) | uint64(binary.LittleEndian.Uint16(b[4:]))<<32
}

func (c *cursor) authorMark() marks.Mark {
	if c.flags&hasAuthor == 0 {
		return 0
	}
	return marks.Mark(c.author())
}

func (c *cursor) uvarint() uint64 {
	v, n := binary.Uvarint(c.block[c.at:])
	c.at += n
	return v
}

func (c *cursor) field() []byte { return c.take(c.uvarint()) }

func (c *cursor) take(n uint64) []byte {
	from := c.at
	c.at += int(n)
	return c.block[from:c.at]
}
