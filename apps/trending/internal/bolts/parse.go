package bolts

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/posts"
	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
)

// Posted is posts that a caller sent, and that passed Check.
type Posted struct{ Posts []posts.Post }

// Check refuses a post from the future, which would expire all the others.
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
	moderation *moderation
	identified *core.Out[posts.Post]
	now        time.Time // read again only when a post needs it
	row        file.Row  // the one at hand
	partition  record    // the last one's, with its name as the value
}

func (c *Config) parseBolt(in Inputs) core.BoltSpec {
	return core.BoltSpec{
		Streams: append(slices.Clone(packerStreams), core.StreamOf[posts.Post](idStream)),
		Open: func(t *core.Task) (core.Bolt, error) {
			moderation, err := c.openModeration(t)
			syntax, save := c.syntax(t, moderation.save)
			p := &parser{
				packer: newPacker(t, c, syntax), rows: c.NewParser(), moderation: moderation,
				identified: core.Output[posts.Post](t, idStream), now: time.Now(),
			}
			row := core.Each(t, func(row file.Row) error {
				p.row = row
				return p.parse(time.Time{})
			})
			record, posted, change := core.Each(t, p.record), core.Each(t, p.posted), core.Each(t, moderation.apply)
			execute := func(tuple *core.Tuple) error {
				switch tuple.Source() {
				case in.Rows:
					return row(tuple)
				case in.Posted:
					return posted(tuple)
				case in.Changes:
					return change(tuple)
				}
				if slices.Contains(in.Live, tuple.Source()) {
					return row(tuple)
				}
				return record(tuple)
			}
			return core.Bolt{Execute: execute, Idle: p.flush, Flush: p.flush, Save: save}, err
		},
	}
}

type saveHook = func(checkpoint uint64) (map[string][]byte, error)

func saveNothing(uint64) (map[string][]byte, error) { return map[string][]byte{}, nil }

// syntax returns the syntax of the first run, and a Save hook that adds it to what
// others saves. Older state may have one that no flag gave, and its counts must
// go on by the same rules.
func (c *Config) syntax(t *core.Task, others saveHook) (topics.Syntax, saveHook) {
	const name = "syntax"
	syntax := c.Syntax
	if saved, found := t.Restored()[name]; found {
		syntax = topics.Syntax(saved)
	}
	index, _ := t.Index()
	if index > 0 {
		return syntax, nil
	}
	if syntax != c.Syntax && t.Component() == Parse {
		t.Logger().Info("keeping the syntax that the first run chose", "syntax", DescribeSyntax(syntax))
	}
	return syntax, func(checkpoint uint64) (map[string][]byte, error) {
		saved, err := others(checkpoint)
		saved[name] = []byte(syntax)
		return saved, err
	}
}

// DescribeSyntax names a Config's syntax.
func DescribeSyntax(syntax topics.Syntax) string {
	if syntax == "" {
		return "hashtag or weibo, post by post"
	}
	return string(syntax)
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

// parse gives a post with no time the stamp of its row, or else the clock's.
// Among dated posts that would drag every window away from them, so it is skipped.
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
		p.pass(post, p.config.UniqueIDs)
	}
	return nil
}

func (p *parser) posted(batch Posted) error {
	p.now = time.Now()
	for _, post := range batch.Posts {
		p.pass(&post, true)
	}
	return nil
}

var errUndated = errors.New("it has no time, unlike the other posts; --time-field none ignores all times")

func (p *parser) skip(err error) {
	p.leftOut.skip(posts.Fault{Source: p.row.Source, Line: p.row.Line, Err: err})
}

func (p *parser) pass(post *posts.Post, unique bool) {
	if post.Time.IsZero() {
		post.Time = p.now
	}
	post.Author = posts.AuthorKey(post.Author)
	switch {
	case post.Repost && p.config.SkipReposts, p.moderation.muted(post.Author):
		p.leftOut.Filtered++
	case unique && post.ID != "":
		if len(post.ID) > 2*sha256.Size { // a key's length is limited
			post.ID = fmt.Sprintf("%x", sha256.Sum256([]byte(post.ID)))
		}
		p.identified.Emit(*post)
	default:
		p.add(post)
	}
}

// dedupeBolt passes on the first post with each id. In an endless feed it
// remembers an id for the length of the retention.
func (c *Config) dedupeBolt() core.BoltSpec {
	return core.BoltSpec{
		Streams: packerStreams,
		Keyed:   true,
		Open: func(t *core.Task) (core.Bolt, error) {
			spec := core.StateSpec[bool]{Name: "ids"}
			if c.Endless {
				spec.TTL = time.Duration(c.Retention) * time.Minute
			}
			syntax, save := c.syntax(t, saveNothing)
			p, ids := newPacker(t, c, syntax), core.OpenState(t, spec)
			execute := core.Each(t, func(post posts.Post) error {
				if _, seen := ids.Get(); seen {
					p.leftOut.Repeats++
				} else {
					ids.Set(true)
					p.add(&post)
				}
				return nil
			})
			return core.Bolt{Execute: execute, Idle: p.flush, Flush: p.flush, Save: save}, nil
		},
	}
}
