// Package postlog stores posts, and counts their terms on request. It knows
// neither tuples nor clocks.
//
// Posts are spread over a fixed number of shards. All that is stored for a shard
// is a log: for each minute, its posts, appended without reading, in any order. Nothing is
// counted as they arrive. The rejected alternative is a stored count for each term
// and minute: it doubles what is written, and cannot say which posts use a term.
//
// Every reply is a function of the multiset of posts, and the replies of several
// stores add up. So an answer depends neither on the order of the posts nor on
// which shards share a task.
package postlog

import (
	"encoding/binary"
	"errors"
	"strings"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// A Post is one record of the log.
type Post struct {
	Unix                   int64
	ID, Author, Name, Text string
	Tags                   string // Tags holds the tags that the post lists in a field, one on each line.
	Rules                  string // Rules is the tag syntax of the post's platform, if that is known.
	Repost                 bool
	Bare                   bool // Bare says that the post is a repost with no words of its own.
	Marks                  marks.List
}

// MaxText is the most bytes that are kept of each string of a post.
const MaxText = 2000

// A block is a run of records, so blocks merge by concatenation. Each is
//
//	uvarint(flags) second uvarint(len(text)) text [uvarint(len(field)) field]…
//
// with a field for each flag from hasID on that is set. The flags that are not
// used here are free for more kinds of record and more fields. A reader refuses
// those that it does not know.
const (
	isRepost = 1 << iota
	isBare
	hasID
	hasAuthor
	hasName
	hasTags
	hasRules
	hasMarks
	unknownFlag
)

var errUnknownRecord = errors.New("the stored posts have a kind of record that this version does not know")

// Shard returns the shard that holds the post. All records with one id go to the same shard.
func (p *Post) Shard() int {
	if p.ID != "" {
		return int(xxh3.HashString(p.ID) % tally.Shards)
	}
	return int(p.hash() % tally.Shards)
}

func (p *Post) hash() uint64 {
	return xxh3.HashStringSeed(p.Text, xxh3.HashString(p.Author)+uint64(p.Unix))
}

// SampleKey returns a uniformly distributed hash of the post. A sample is the posts whose sample keys are
// below some limit.
func (p *Post) SampleKey() uint32 { return uint32(p.hash() >> 32) }

func (p *Post) optional() [6]*string {
	return [...]*string{&p.ID, &p.Author, &p.Name, &p.Tags, &p.Rules, (*string)(&p.Marks)}
}

// Append adds the post to the block of its minute.
func (p *Post) Append(block []byte) []byte {
	var flags uint64
	if p.Repost {
		flags |= isRepost
	}
	if p.Bare {
		flags |= isBare
	}
	optional := p.optional()
	for i, field := range optional {
		if *field != "" {
			flags |= hasID << i
		}
	}
	block = append(binary.AppendUvarint(block, flags), byte(p.Unix-60*tally.MinuteOf(p.Unix)))
	block = appendField(block, p.Text)
	for _, field := range optional {
		if *field != "" {
			block = appendField(block, *field)
		}
	}
	return block
}

func appendField(block []byte, field string) []byte {
	field = tally.Shorten(field, MaxText)
	return append(binary.AppendUvarint(block, uint64(len(field))), field...)
}

// A cursor reads a block's posts. Their strings are parts of the block.
type cursor struct {
	block  string
	minute int64
	at     int
	post   Post
}

// cursorOf returns a cursor over a block. The block must not change while it is read.
func cursorOf(minute int64, block []byte) cursor {
	return cursor{block: unsafe.String(unsafe.SliceData(block), len(block)), minute: minute}
}

func (c *cursor) more() bool { return c.at < len(c.block) }

func (c *cursor) next() error {
	flags := c.uvarint()
	if flags >= unknownFlag {
		return errUnknownRecord
	}
	c.post = Post{Unix: 60*c.minute + int64(c.block[c.at]), Repost: flags&isRepost != 0, Bare: flags&isBare != 0}
	c.at++
	c.post.Text = c.field()
	for i, field := range c.post.optional() {
		if flags&(hasID<<i) != 0 {
			*field = c.field()
		}
	}
	return nil
}

func (c *cursor) uvarint() uint64 {
	v, n := binary.Uvarint([]byte(c.block[c.at:min(len(c.block), c.at+binary.MaxVarintLen64)]))
	c.at += n
	return v
}

func (c *cursor) field() string {
	n := int(c.uvarint())
	c.at += n
	return c.block[c.at-n : c.at]
}

func (p *Post) passes(f *marks.Filter) bool {
	return f.KeepsAll() || f.Keeps(marks.OfAuthor(p.Author), p.Marks)
}

// Sample returns the post in the form that is shown. The two share their strings.
func (p *Post) Sample() tally.Sample {
	return tally.Sample{
		Unix: p.Unix, Repost: p.Repost, Author: p.Author, Name: p.Name, Text: p.Text,
		ID: p.ID, Tags: p.Tags, Rules: p.Rules, Marks: p.Marks,
	}
}

// Each visits the posts of a block, each with its bytes there. A post is valid only during its visit.
func Each(minute int64, block []byte, visit func(p *Post, record []byte)) error {
	for c := cursorOf(minute, block); c.more(); {
		start := c.at
		if err := c.next(); err != nil {
			return err
		}
		visit(&c.post, block[start:c.at])
	}
	return nil
}

// Keep returns the posts of a block that a filter keeps. It does not change the block.
func Keep(minute int64, block []byte, filter *marks.Filter) (kept []byte, err error) {
	if filter.KeepsAll() {
		return block, nil
	}
	err = Each(minute, block, func(p *Post, record []byte) {
		if p.passes(filter) {
			kept = append(kept, record...)
		}
	})
	return kept, err
}

// clone returns a post that keeps no block alive.
func (p Post) clone() Post {
	p.Text = strings.Clone(p.Text)
	for _, field := range p.optional() {
		*field = strings.Clone(*field)
	}
	return p
}
