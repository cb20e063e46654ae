package tally

import (
	"github.com/zeebo/xxh3"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
)

// A Sampler chooses the mentions whose posts are stored. It keeps the first freeSamples of each minute, and
// after those a topic's 2nd, 8th, 32nd… mention in that minute. So a quiet feed is kept whole, and in a busy
// feed every topic that recurs has a sample.
//
// Repeats of a text or of an author are chosen in the same way, but are counted separately. So a flood is
// sampled however late in its minute it comes, and does not push out other posts.
//
// It counts in fixed tables, and a collision merely restarts a count.
type Sampler struct {
	minutes [1 << 11]sampleCount
	topics  [1 << 14]sampleCount
	repeats [1 << 14]sampleCount
}

const (
	freeSamples = 100
	// ownPosts is how many posts on a topic an author makes in a minute before they are repeats.
	ownPosts = 3
)

type sampleCount struct{ of, n uint32 }

// countIn counts a hash in a table, whose length is a power of two.
func countIn(table []sampleCount, hash uint64) uint32 {
	c, of := &table[hash&uint64(len(table)-1)], uint32(hash>>16)
	if c.of != of {
		*c = sampleCount{of: of}
	}
	c.n++
	return c.n
}

// Keep reports whether to keep the post of this mention. Its marks may be zero.
func (s *Sampler) Keep(topic string, minute int64, author, text marks.Mark) bool {
	hash, kind := xxh3.HashStringSeed(topic, uint64(minute)), uint64(0)
	if text != 0 && countIn(s.repeats[:], hash^uint64(text)) > 1 {
		kind = 1
	}
	if author != 0 && countIn(s.repeats[:], hash^uint64(author)) > ownPosts {
		kind = 1
	}
	n := countIn(s.topics[:], hash^kind)
	free := countIn(s.minutes[:], uint64(minute)<<16|uint64(uint16(minute<<1))|kind) <= freeSamples
	return free || n&(n-1) == 0 && n&0xAAAAAAAA != 0
}
