package bolts

import (
	"github.com/gust-stream/gust/apps/trending/internal/distinct"
	"github.com/gust-stream/gust/apps/trending/internal/fingerprint"
	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/posts"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/apps/trending/internal/words"
	"github.com/gust-stream/gust/core"
)

// A delta is what some posts add to one minute of one shard.
type delta struct {
	Shard, Minute     int64
	Mentions, Samples []byte
}

// A volume is what some posts add to one minute of the whole feed.
type volume struct {
	Minute        int64
	Posts, Tagged int64
	Authored      int64 // posts that name their author
	Archived      int64 // posts that were sent to the archive
	Crowd         []byte
}

var packerStreams = []core.Stream{
	core.StreamOf[delta](deltaStream), core.StreamOf[batch](batchStream),
	core.StreamOf[volume](volumeStream), core.StreamOf[LeftOut](leftOutStream),
}

// A packer holds at most this much. It lets go earlier when its task runs out
// of input, and at each barrier.
const (
	packedBytes   = 256 << 10
	packedMinutes = 128
)

// A packer turns posts into deltas and volumes.
type packer struct {
	config    *Config
	extractor *topics.Extractor
	sampler   *tally.Sampler // nil if no samples are kept
	scanner   *words.Scanner // nil if the text is the topic itself

	deltas   *core.Out[delta]
	batches  *core.Out[batch]
	volumes  *core.Out[volume]
	leftOuts *core.Out[LeftOut]

	// pending[:len(places)] are in use; the rest wait with their buffers.
	pending []*packedMinute
	places  map[int64]int
	last    *packedMinute
	size    int
	leftOut LeftOut
}

type packedMinute struct {
	volume
	mentions, samples, posts [tally.Shards][]byte
}

func newPacker(t *core.Task, c *Config, syntax topics.Syntax) *packer {
	p := &packer{
		config:    c,
		extractor: topics.New(syntax, c.Keywords),
		deltas:    core.Output[delta](t, deltaStream),
		batches:   core.Output[batch](t, batchStream),
		volumes:   core.Output[volume](t, volumeStream),
		leftOuts:  core.Output[LeftOut](t, leftOutStream),
		places:    map[int64]int{},
	}
	if c.KeepSamples {
		p.sampler = new(tally.Sampler)
	}
	if syntax != topics.Field {
		p.scanner = &words.Scanner{NoParts: true}
	}
	return p
}

func (p *packer) originOf(post *posts.Post, tagged bool) tally.Origin {
	switch {
	case p.config.NoRising:
	case post.IsBareRepost():
		return tally.Origin{Repost: true}
	case tagged && p.scanner != nil: // a print takes as long as all else that is done for a post
		p.scanner.Scan(post.Text)
		return tally.Origin{Print: fingerprint.Of(p.scanner.Wording())}
	}
	return tally.Origin{}
}

func (p *packer) add(post *posts.Post) {
	unix := post.Time.Unix()
	m := p.minute(tally.MinuteOf(unix))
	var author uint64
	if post.Author != "" {
		author = distinct.Hash(post.Author)
		m.Authored++
	}
	found := p.extractor.ExtractPost(post.Text, post.Rules, post.Tags)
	m.Posts++
	m.Tagged += int64(min(1, len(found)))
	origin := p.originOf(post, len(found) > 0)
	p.size -= len(m.Crowd)
	m.Crowd = tally.AppendPoster(m.Crowd, author, origin, len(found) > 0)
	p.size += len(m.Crowd)
	stuffed := len(found) > p.config.MaxTopics
	for i, topic := range found {
		shard := tally.ShardOf(topic.Key)
		mentions, samples := &m.mentions[shard], &m.samples[shard]
		p.size -= len(*mentions) + len(*samples)
		*mentions = tally.Mention{Topic: topic.Key, Label: topic.Label, Author: author, Stuffed: stuffed, Origin: origin}.Append(*mentions)
		if p.sampler != nil && i < p.config.MaxTopics && p.sampler.Keep(topic.Key, m.Minute) {
			sample := tally.Sample{Unix: unix, Repost: post.Repost, Author: post.Author, Name: post.Name, Text: post.Text}
			*samples = sample.Append(*samples, topic.Key)
		}
		p.size += len(*mentions) + len(*samples)
	}
	if p.config.Stories {
		p.archive(m, post)
	}
	if p.size >= packedBytes || len(p.places) >= packedMinutes {
		p.emit()
	}
}

func (p *packer) archive(m *packedMinute, post *posts.Post) {
	record := postlog.Post{
		Unix: post.Time.Unix(), ID: post.ID, Author: post.Author, Name: post.Name, Text: post.Text,
		Tags: post.Tags, Rules: string(post.Rules), Repost: post.Repost, Bare: post.IsBareRepost(),
	}
	block := &m.posts[record.Shard()]
	p.size -= len(*block)
	*block = record.Append(*block)
	p.size += len(*block)
	m.Archived++
}

func (p *packer) minute(minute int64) *packedMinute {
	if p.last != nil && p.last.Minute == minute {
		return p.last
	}
	place, found := p.places[minute]
	if !found {
		place = len(p.places)
		p.places[minute] = place
		if place == len(p.pending) {
			p.pending = append(p.pending, new(packedMinute))
		}
		p.pending[place].Minute = minute
	}
	p.last = p.pending[place]
	return p.last
}

// flush is the hook form of emit.
func (p *packer) flush() error {
	p.emit()
	return nil
}

func (p *packer) emit() {
	// Emitted bytes must not change, so they move to one new allocation.
	shipped := make([]byte, 0, p.size)
	ship := func(buffer *[]byte) []byte {
		from := len(shipped)
		shipped = append(shipped, *buffer...)
		if *buffer = (*buffer)[:0]; cap(*buffer) > packedBytes/4 {
			*buffer = nil
		}
		return shipped[from:len(shipped):len(shipped)]
	}
	for _, m := range p.pending[:len(p.places)] {
		for shard := range m.mentions {
			if len(m.mentions[shard]) > 0 {
				p.deltas.Emit(delta{int64(shard), m.Minute, ship(&m.mentions[shard]), ship(&m.samples[shard])})
			}
			if len(m.posts[shard]) > 0 {
				p.batches.Emit(batch{int64(shard), m.Minute, ship(&m.posts[shard])})
			}
		}
		v := m.volume
		v.Crowd = ship(&m.Crowd)
		p.volumes.Emit(v)
		m.volume = volume{Crowd: m.Crowd}
	}
	if !p.leftOut.isEmpty() {
		p.leftOuts.Emit(p.leftOut)
	}
	clear(p.places)
	p.last, p.size, p.leftOut = nil, 0, LeftOut{}
}
