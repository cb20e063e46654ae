package bolts

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/moderation"
	"github.com/gust-stream/gust/apps/trending/internal/posts"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
)

// Posted holds posts that a caller sent, and that passed Check.
type Posted struct {
	Posts []posts.Post
	Call  int64 // Call is a random number, under which [Reader.Repeats] counts the skipped repeats.
}

// Check refuses a post that is dated more than a day ahead.
func Check(post *posts.Post, now time.Time) error {
	if post.Time.Unix() > now.Unix()+24*60*60 {
		return fmt.Errorf("the time %s is more than a day ahead of the clock", post.Time.Format(time.RFC3339))
	}
	return nil
}

// A parser turns rows into posts, and leaves out those that do not count.
type parser struct {
	*packer
	rows       *posts.Parser
	moderator  *moderator // moderator tells who is muted.
	identified *core.Out[identified]
	plainKeys  bool       // plainKeys says that ids are stored unhashed, as in old-format state. See idKey.
	repeats    repeatRule // repeats is the rule for the current row.
	now        time.Time  // now caches the time. It is refreshed only when a post needs it.
	row        file.Row   // row is the current row.
	partition  record     // partition is the last record's partition. Its Value holds the display name.
}

func (c *Config) parseBolt(in Inputs) core.BoltSpec {
	return core.BoltSpec{
		Streams: append(slices.Clone(packerStreams), core.StreamOf[identified](idStream)),
		Open: func(t *core.Task) (core.Bolt, error) {
			moderator, err := c.openModerator(t)
			syntax, save := c.syntax(t, moderator.save)
			plainKeys, save := usesPlainKeys(t, save)
			p := &parser{
				packer: newPacker(t, c, syntax), rows: c.NewParser(), moderator: moderator, plainKeys: plainKeys,
				identified: core.Output[identified](t, idStream), now: time.Now(),
			}
			row := core.Each(t, func(row file.Row) error {
				p.row = row
				return p.parse(time.Time{})
			})
			record, posted, change := core.Each(t, p.record), core.Each(t, p.posted), core.Each(t, p.change)
			usual := countRepeats
			if c.UniqueIDs {
				usual = reportRepeats
			}
			execute := func(tuple *core.Tuple) error {
				p.repeats = usual
				switch source := tuple.Source(); {
				case source == in.Rows:
					return row(tuple)
				case source == in.Posted:
					return posted(tuple)
				case source == in.Changes:
					return change(tuple)
				case slices.Contains(in.Live, source):
					p.repeats = dropRepeats
					return row(tuple)
				}
				return record(tuple)
			}
			return core.Bolt{Execute: execute, Idle: p.flush, Flush: p.flush, Save: save}, err
		},
	}
}

func (p *parser) change(c moderation.Change) error {
	p.moderator.apply(c.OfPosts())
	return nil
}

// A record is what parse reads of a Kafka record.
type record struct {
	Topic             string
	Partition, Offset int64
	Time              time.Time
	Value             string
}

func (p *parser) record(r record) error {
	if r.Topic != p.partition.Topic || r.Partition != p.partition.Partition {
		p.partition = record{Topic: r.Topic, Partition: r.Partition, Value: fmt.Sprintf("kafka %s/%d", r.Topic, r.Partition)}
	}
	p.row = file.Row{Source: p.partition.Value, Line: r.Offset, Text: r.Value}
	return p.parse(r.Time)
}

// parse parses the current row. A post with no time gets stamp, or else the current time. If the other posts
// are dated, the current time would move every window away from them, so such a post is skipped instead.
func (p *parser) parse(stamp time.Time) error {
	row := &p.row
	found, err := p.rows.Parse(row)
	if err != nil {
		return core.Fatal(err)
	}
	for _, fault := range found.Skipped {
		p.leftOut.skip(fault)
	}
	for _, doubt := range found.Doubts {
		p.leftOut.doubt(doubt)
	}
	for i := range found.Posts {
		post := &found.Posts[i]
		if post.Deleted {
			p.route(post, 0)
			continue
		}
		if post.Time.IsZero() {
			post.Time = stamp
		}
		if post.Time.IsZero() && p.config.Dated {
			p.skip(errUndated)
			continue
		}
		if post.Time.IsZero() || post.Time.After(p.now) {
			p.now = time.Now()
			if err := Check(post, p.now); err != nil {
				p.skip(err)
				continue
			}
		}
		p.route(post, 0)
	}
	return nil
}

func (p *parser) posted(batch Posted) error {
	p.now, p.repeats = time.Now(), reportRepeats
	for _, post := range batch.Posts {
		p.route(&post, batch.Call)
	}
	return nil
}

var errUndated = errors.New("it has no time, unlike the other posts; --time-field none ignores all times")

func (p *parser) skip(err error) {
	p.leftOut.skip(posts.Fault{Source: p.row.Source, Line: p.row.Line, Err: err})
}

// route counts a post, or sends it to dedupe if its id matters.
func (p *parser) route(post *posts.Post, call int64) {
	if post.Time.IsZero() {
		post.Time = p.now
	}
	post.Author = posts.AuthorKey(post.Author)
	switch {
	case !post.Deleted && (post.Repost && p.config.SkipReposts || p.isMuted(post)):
		p.leftOut.Filtered++
	case post.ID != "" && (post.Revisable || p.repeats != countRepeats):
		p.identified.Emit(identify(post, p.plainKeys, p.repeats, call))
	case !post.Deleted:
		p.add(post)
	}
}

func (p *parser) isMuted(post *posts.Post) bool {
	muted := p.moderator.muted
	return !muted.Empty() && (muted.Has(marks.OfAuthor(post.Author)) || muted.Has(handleOf(post)))
}
