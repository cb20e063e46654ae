package tally

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// A Sample is a post that is kept to be shown with a topic. Samples have a log
// of their own, and no count depends on them.
type Sample struct {
	Unix               int64
	Repost             bool
	Author, Name, Text string
}

// sampleBytes is the most that is kept of each string of a sample.
const sampleBytes = 1200

// Append adds the sample to a block, under a topic.
func (s Sample) Append(block []byte, topic string) []byte {
	head := uint64(s.Unix-60*MinuteOf(s.Unix)) << 1
	if s.Repost {
		head |= 1
	}
	block = append(block, byte(head))
	for _, field := range [...]string{topic, shorten(s.Author), shorten(s.Name), shorten(s.Text)} {
		block = append(binary.AppendUvarint(block, uint64(len(field))), field...)
	}
	return block
}

func shorten(text string) string { return Shorten(text, sampleBytes) }

// Shorten cuts a text that has more than some bytes, and marks the cut.
func Shorten(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes], "") + "…"
}

// Recent returns up to n of a topic's samples in a span, newest first, leaving
// out those of some authors. It reads backwards, in ever longer stretches.
func (l Log) Recent(topic string, span Span, n int, leftOut func(author string) bool) ([]Sample, error) {
	var samples []Sample
	for stretch := int64(4); span.Len() > 0 && len(samples) < n; stretch *= 4 {
		part := span.Since(span.To - stretch)
		span.To = part.From
		err := l.scan(part, func(minute int64, block []byte) {
			for c := (cursor{block: block}); c.at < len(block); {
				head := c.take(1)[0]
				key, author, name, text := c.field(), c.field(), c.field(), c.field()
				if string(key) == topic && !leftOut(string(author)) {
					samples = append(samples, Sample{60*minute + int64(head>>1), head&1 != 0, string(author), string(name), string(text)})
				}
			}
			if len(samples) > 4*n {
				samples = newest(samples, n)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return newest(samples, n), nil
}

func newest(samples []Sample, n int) []Sample {
	slices.SortFunc(samples, func(a, b Sample) int {
		return cmp.Or(cmp.Compare(b.Unix, a.Unix), strings.Compare(a.Text, b.Text), strings.Compare(a.Author, b.Author))
	})
	return samples[:min(n, len(samples))]
}

// A Sampler chooses the mentions whose posts are kept: all of a minute's first
// freeSamples, and after those a topic's 2nd, 8th, 32nd… in that minute. A quiet
// feed is kept whole; of a flood, every topic that recurs is seen. It counts in
// fixed tables, and a collision merely restarts a count.
type Sampler struct {
	minutes [1 << 11]sampleCount
	topics  [1 << 14]sampleCount
}

const freeSamples = 100

type sampleCount struct{ of, n uint32 }

func (c *sampleCount) next(of uint32) uint32 {
	if c.of != of {
		*c = sampleCount{of: of}
	}
	c.n++
	return c.n
}

// Keep reports whether to keep the post of this mention.
func (s *Sampler) Keep(topic string, minute int64) bool {
	hash := xxh3.HashStringSeed(topic, uint64(minute))
	n := s.topics[hash%uint64(len(s.topics))].next(uint32(hash >> 32))
	free := s.minutes[uint64(minute)%uint64(len(s.minutes))].next(uint32(minute)) <= freeSamples
	return free || n&(n-1) == 0 && n&0xAAAAAAAA != 0
}
