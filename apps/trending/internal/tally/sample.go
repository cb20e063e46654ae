package tally

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"unsafe"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
)

// A Sample is a post that is kept to be shown with a topic. Samples have a log
// of their own, and no count depends on them.
type Sample struct {
	Unix               int64
	Repost             bool
	Author, Name, Text string

	// Old-format state has none of the fields below.
	ID, Tags, Rules string // ID, Tags and Rules are copied from a posts.Post.
	Marks           marks.List
}

// SampleBytes is the most that is kept of each string of a sample.
const SampleBytes = 1200

// A block is a run of samples. Each is a header byte, and then these strings, each after its length:
//
//	topic author name text [id tags rules marks]
const (
	sampleIsRepost = 1
	sampleIsMarked = 1 << 7 // Bits 1 to 6 of the header hold the second of the minute.
)

func (s *Sample) fields() [7]*string {
	return [...]*string{&s.Author, &s.Name, &s.Text, &s.ID, &s.Tags, &s.Rules, (*string)(&s.Marks)}
}

const unmarkedFields = 3

// Append adds the sample to a block, under a topic.
func (s Sample) Append(block []byte, topic string) []byte {
	head := byte(s.Unix-60*MinuteOf(s.Unix))<<1 | sampleIsMarked
	if s.Repost {
		head |= sampleIsRepost
	}
	block = appendSized(append(block, head), topic)
	for _, field := range s.fields() {
		block = appendSized(block, Shorten(*field, SampleBytes))
	}
	return block
}

func appendSized(block []byte, field string) []byte {
	return append(binary.AppendUvarint(block, uint64(len(field))), field...)
}

// Shorten truncates a text to the given number of bytes, and adds an ellipsis if it did.
func Shorten(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes], "") + "…"
}

// EachSample visits the samples of a block, each with its bytes there. Their strings
// are parts of the block, so clone a sample to keep it after its visit.
func EachSample(minute int64, block []byte, visit func(topic string, s *Sample, record []byte)) {
	var s Sample
	for c := (cursor{block: block}); c.at < len(block); {
		start := c.at
		head := c.take(1)[0]
		s = Sample{Unix: 60*minute + int64(head&^sampleIsMarked>>1), Repost: head&sampleIsRepost != 0}
		topic := inPlace(c.field())
		for i, field := range s.fields() {
			if i < unmarkedFields || head&sampleIsMarked != 0 {
				*field = inPlace(c.field())
			}
		}
		visit(topic, &s, block[start:c.at])
	}
}

func inPlace(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Clone returns a sample that keeps no block alive.
func (s Sample) Clone() Sample {
	for _, field := range s.fields() {
		*field = strings.Clone(*field)
	}
	return s
}

// Recent returns up to n of a topic's samples in a span, newest first, among those that shown accepts.
func (l Log) Recent(topic string, span Span, n int, shown func(*Sample) bool) ([]Sample, error) {
	var samples []Sample
	err := l.backwards(span, func() bool { return len(samples) >= n }, func(minute int64, block []byte) {
		EachSample(minute, block, func(key string, s *Sample, _ []byte) {
			if key == topic && shown(s) {
				samples = append(samples, s.Clone())
			}
		})
		if len(samples) > 4*n {
			samples = newest(samples, n)
		}
	})
	return newest(samples, n), err
}

// NewestFirst orders samples by time, and then by what they hold.
func NewestFirst(a, b Sample) int {
	return cmp.Or(cmp.Compare(b.Unix, a.Unix), strings.Compare(a.Text, b.Text), strings.Compare(a.Author, b.Author), strings.Compare(a.ID, b.ID))
}

func newest(samples []Sample, n int) []Sample {
	slices.SortFunc(samples, NewestFirst)
	return samples[:min(n, len(samples))]
}
