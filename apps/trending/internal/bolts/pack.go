package bolts

import (
	"slices"
	"strings"

	"github.com/gust-stream/gust/apps/trending/internal/distinct"
	"github.com/gust-stream/gust/apps/trending/internal/fingerprint"
	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/posts"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/core"
)

// A delta is what some posts add to one minute of one shard.
type delta struct {
	Shard, Minute     int64
	Mentions, Samples []byte
	Retract           []byte // Retract holds the marks of the posts to take out after the rest is added.
}

// A volume is what some posts add to one minute of the whole feed.
type volume struct {
	Minute        int64
	Posts, Tagged int64
	Authored      int64 // Authored counts the posts that name their author.
	Archived      int64 // Archived counts the posts that were sent to the archive.
	Crowd         []byte
	Retract       []byte // Retract holds the marks of the posts to take out after the rest is added.
}

// A location says where the records of the posts with one id are. It is stored.
type location struct {
	Minutes []int64
	Shards  uint32 // Shards has a bit set for each shard that has mentions.
}

func (p *location) add(minute int64, shards uint32) {
	if !slices.Contains(p.Minutes, minute) {
		p.Minutes = append(p.Minutes, minute)
	}
	p.Shards |= shards
}

var packerStreams = []core.Stream{
	core.StreamOf[delta](deltaStream), core.StreamOf[batch](batchStream),
	core.StreamOf[volume](volumeStream), core.StreamOf[LeftOut](leftOutStream), core.StreamOf[segmentUse](segmentStream),
}

// A packer emits when it reaches one of these limits. It also emits when its task runs out of input, and at
// each barrier.
const (
	packedBytes   = 256 << 10
	packedMinutes = 128
)

// A packer turns posts into deltas and volumes.
type packer struct {
	config    *Config
	extractor *topics.Extractor
	sampler   *tally.Sampler // sampler is nil if no samples are kept.
	verbatim  bool           // verbatim says that a post's whole text is its topic.
	marker    marker

	deltas      *core.Out[delta]
	batches     *core.Out[batch]
	volumes     *core.Out[volume]
	leftOuts    *core.Out[LeftOut]
	segmentUses *core.Out[segmentUse]

	// pending[:len(indexes)] are in use. The rest are kept so that their buffers can be reused.
	pending  []*packedMinute
	indexes  map[int64]int
	last     *packedMinute
	size     int
	leftOut  LeftOut
	segments map[string]segmentUse
}

type packedMinute struct {
	volume
	mentions, samples, posts      [tally.Shards][]byte
	retractMentions, retractPosts [tally.Shards][]byte
}

func newPacker(t *core.Task, c *Config, syntax topics.Syntax) *packer {
	p := &packer{
		config:      c,
		extractor:   topics.New(syntax, c.Keywords),
		deltas:      core.Output[delta](t, deltaStream),
		batches:     core.Output[batch](t, batchStream),
		volumes:     core.Output[volume](t, volumeStream),
		leftOuts:    core.Output[LeftOut](t, leftOutStream),
		indexes:     map[int64]int{},
		verbatim:    syntax == topics.Field,
		segmentUses: core.Output[segmentUse](t, segmentStream),
		segments:    map[string]segmentUse{},
	}
	if c.KeepSamples {
		p.sampler = new(tally.Sampler)
	}
	return p
}

// describe returns the origin and the marks that a post's records carry. Splitting the text into words takes
// as long as all other work on a post, so describe skips that when it can.
func (p *packer) describe(post *posts.Post, tagged bool) (origin tally.Origin, list marks.List) {
	origin.Repost = !p.config.NoRising && post.IsBareRepost()
	fingerprinted := !p.config.NoRising && !origin.Repost && tagged && !p.verbatim
	if p.config.KeepSamples {
		text, wording := p.marker.texter.Of(post.Text)
		if fingerprinted {
			origin.Print = fingerprint.Of(wording)
		}
		return origin, p.marker.of(post, text)
	}
	if fingerprinted {
		origin.Print = fingerprint.Of(p.marker.texter.Wording(post.Text))
	}
	if post.Revisable || post.Segments != "" {
		list = p.marker.of(post, 0)
	}
	return origin, list
}

// add packs a post, and returns its minute and the shards that have its mentions.
func (p *packer) add(post *posts.Post) (minute int64, shards uint32) {
	unix := post.Time.Unix()
	minute = tally.MinuteOf(unix)
	m := p.minute(minute)
	var author uint64
	if post.Author != "" {
		author = distinct.Hash(post.Author)
		m.Authored++
	}
	found := p.extractor.ExtractPost(post.Text, post.Rules, post.Tags)
	m.Posts++
	m.Tagged += int64(min(1, len(found)))
	origin, list := p.describe(post, len(found) > 0)
	p.size -= len(m.Crowd)
	m.Crowd = tally.AppendPoster(m.Crowd, author, origin, list, len(found) > 0)
	p.size += len(m.Crowd)
	stuffed := len(found) > p.config.MaxTopics
	for i, topic := range found {
		shard := tally.ShardOf(topic.Key)
		shards |= 1 << shard
		mentions, samples := &m.mentions[shard], &m.samples[shard]
		p.size -= len(*mentions) + len(*samples)
		*mentions = tally.Mention{Topic: topic.Key, Label: topic.Label, Author: author, Stuffed: stuffed, Origin: origin, Marks: list}.Append(*mentions)
		if p.sampler != nil && i < p.config.MaxTopics && p.sampler.Keep(topic.Key, minute, marks.Mark(author), list.Text()) {
			record := recordOf(post, list)
			*samples = record.Sample().Append(*samples, topic.Key)
		}
		p.size += len(*mentions) + len(*samples)
	}
	if p.config.Stories {
		p.archive(m, recordOf(post, list))
	}
	p.noteSegments(post.Segments, minute)
	p.emitIfFull()
	return minute, shards
}

func recordOf(post *posts.Post, list marks.List) postlog.Post {
	return postlog.Post{
		Unix: post.Time.Unix(), ID: post.ID, Author: post.Author, Name: post.Name, Text: post.Text,
		Tags: post.Tags, Rules: string(post.Rules), Repost: post.Repost, Bare: post.IsBareRepost(), Marks: list,
	}
}

func (p *packer) archive(m *packedMinute, record postlog.Post) {
	block := &m.posts[record.Shard()]
	p.size -= len(*block)
	*block = record.Append(*block)
	p.size += len(*block)
	m.Archived++
}

func (p *packer) noteSegments(segments string, minute int64) {
	for line := range strings.Lines(segments) {
		segment := strings.TrimSuffix(line, "\n")
		use, found := p.segments[segment]
		if !found {
			use = segmentUse{Segment: strings.Clone(segment), Newest: minute}
		}
		use.Posts++
		use.Newest = max(use.Newest, minute)
		p.segments[use.Segment] = use
	}
}

// retract deletes the posts with an id from every log, including posts that are not emitted yet. The archive
// is told even with stories off, because it may have the posts from an earlier run.
func (p *packer) retract(id string, from location) {
	mark, stored := marks.OfID(id), postlog.Post{ID: id}
	put := func(list *[]byte) {
		*list = marks.Append(*list, mark)
		p.size += marks.Size
	}
	for _, minute := range from.Minutes {
		m := p.minute(minute)
		put(&m.Retract)
		put(&m.retractPosts[stored.Shard()])
		for shard := range tally.Shards {
			if from.Shards&(1<<shard) != 0 {
				put(&m.retractMentions[shard])
			}
		}
	}
	p.emitIfFull()
}

func (p *packer) emitIfFull() {
	if p.size >= packedBytes || len(p.indexes) >= packedMinutes {
		p.emit()
	}
}

func (p *packer) minute(minute int64) *packedMinute {
	if p.last != nil && p.last.Minute == minute {
		return p.last
	}
	index, found := p.indexes[minute]
	if !found {
		index = len(p.indexes)
		p.indexes[minute] = index
		if index == len(p.pending) {
			p.pending = append(p.pending, new(packedMinute))
		}
		p.pending[index].Minute = minute
	}
	p.last = p.pending[index]
	return p.last
}

// flush calls emit, and has the signature of a hook.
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
		*buffer = (*buffer)[:0]
		if cap(*buffer) > packedBytes/4 {
			*buffer = nil
		}
		return shipped[from:len(shipped):len(shipped)]
	}
	for _, m := range p.pending[:len(p.indexes)] {
		for shard := range m.mentions {
			if len(m.mentions[shard])+len(m.retractMentions[shard]) > 0 {
				p.deltas.Emit(delta{int64(shard), m.Minute, ship(&m.mentions[shard]), ship(&m.samples[shard]), ship(&m.retractMentions[shard])})
			}
			if len(m.posts[shard])+len(m.retractPosts[shard]) > 0 {
				p.batches.Emit(batch{int64(shard), m.Minute, ship(&m.posts[shard]), ship(&m.retractPosts[shard])})
			}
		}
		v := m.volume
		v.Crowd, v.Retract = ship(&m.Crowd), ship(&m.Retract)
		p.volumes.Emit(v)
		m.volume = volume{Crowd: m.Crowd}
	}
	for _, use := range p.segments {
		p.segmentUses.Emit(use)
	}
	clear(p.segments)
	if !p.leftOut.isEmpty() {
		p.leftOuts.Emit(p.leftOut)
	}
	clear(p.indexes)
	p.last, p.size, p.leftOut = nil, 0, LeftOut{}
}
