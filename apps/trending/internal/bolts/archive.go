package bolts

import (
	"bytes"
	"encoding/gob"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/moderation"
	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/core"
)

// A batch is what some posts add to one minute of one shard of the post log.
type batch struct {
	Shard, Minute int64
	Posts         []byte
	Retract       []byte // Retract holds the marks of the posts to take out after Posts is added.
}

// An archiver is a task of the archive bolt. It owns some shards of the post log.
type archiver struct {
	// posts is not a split log, because the store finds a post by its offset within its minute.
	posts    *blockLog
	horizons *core.State[int64] // horizons holds the Before of each shard's last expiry.
	store    *postlog.Store
	// moderator knows only what is erased. Each query says what is removed.
	moderator *moderator
	eraser    *eraser
}

const (
	frequentQuery = "frequent"
	countsQuery   = "counts"
	sampleQuery   = "sample"
	matchQuery    = "match"
)

func (c *Config) archiveBolt(in Inputs) core.BoltSpec {
	return core.BoltSpec{Keyed: true, Open: func(t *core.Task) (core.Bolt, error) {
		moderator, err := c.openModerator(t)
		b := &archiver{posts: openBlockLog(t, "posts"), horizons: core.OpenState(t, core.StateSpec[int64]{Name: "horizon"}), moderator: moderator}
		logs, owned := map[int]tally.Log{}, ownedShards(t)
		for _, shard := range owned {
			logs[shard] = b.posts.of(shard)
		}
		b.store = postlog.NewStore(logs)
		b.eraser = newEraser(t, erasable{b.posts.table, func(shard int, minute int64, block []byte) ([]byte, error) {
			return b.rewrite(shard, minute, block, &moderator.unerased)
		}})
		core.Serve(t, lookupQuery, func(q LookupQuery) (Examples, error) { return q.run(b.posts, owned, moderator, eachArchived) })
		_, tasks := t.Index()
		serveBulk(t, frequentQuery, func(q postlog.FrequentQuery) (postlog.Frequent, error) { return b.store.Frequent(q, tasks) })
		serveBulk(t, countsQuery, b.store.Counts)
		serveBulk(t, sampleQuery, b.store.Sample)
		serveBulk(t, matchQuery, b.store.Match)
		add, expire, change := core.Each(t, b.add), core.Each(t, b.expire), core.Each(t, b.change)
		execute := func(tuple *core.Tuple) error {
			switch tuple.Source() {
			case Totals:
				return expire(tuple)
			case in.Changes:
				return change(tuple)
			}
			return add(tuple)
		}
		return core.Bolt{Execute: execute, Timer: b.eraser.step, Save: moderator.save}, err
	}}
}

func eachArchived(minute int64, block []byte, visit func(*tally.Sample)) error {
	var s tally.Sample
	return postlog.Each(minute, block, func(p *postlog.Post, _ []byte) {
		s = p.Sample()
		visit(&s)
	})
}

func (b *archiver) add(posts batch) error {
	if horizon, found := b.horizons.Get(); found && posts.Minute < horizon {
		return nil
	}
	shard := int(posts.Shard)
	added, err := postlog.Keep(posts.Minute, posts.Posts, &b.moderator.unerased)
	if len(added) > 0 {
		b.posts.append(posts.Minute, added)
		b.store.Appended(shard, posts.Minute)
	}
	if err != nil || len(posts.Retract) == 0 {
		return err
	}
	keep := without(posts.Retract)
	return b.posts.rewrite(posts.Minute, func(block []byte) ([]byte, error) { return b.rewrite(shard, posts.Minute, block, keep) })
}

// rewrite returns what a filter keeps of a stored block, which the caller then replaces.
func (b *archiver) rewrite(shard int, minute int64, block []byte, filter *marks.Filter) ([]byte, error) {
	kept, err := postlog.Keep(minute, block, filter)
	if len(kept) < len(block) {
		b.store.Rewritten(shard, minute)
	}
	return kept, err
}

func (b *archiver) change(c moderation.Change) error {
	if !c.Erase.IsEmpty() {
		b.moderator.apply(moderation.Change{Erase: c.Erase})
		b.eraser.start()
	}
	return nil
}

func (b *archiver) expire(e expiry) error {
	b.store.Expired(int(e.Shard), e.Before)
	b.horizons.Set(e.Before)
	b.posts.deleteBefore(e.Before)
	return nil
}

// serveBulk serves a query whose arguments and result are encoded with gob. These queries carry long lists of
// numbers. A number takes one or two bytes in gob, and sixteen as a tuple's value.

func serveBulk[Args, Result any](t *core.Task, name string, handler func(Args) (Result, error)) {
	core.Serve(t, name, func(encoded []byte) ([]byte, error) {
		args, err := fromGob[Args](encoded)
		if err != nil {
			return nil, err
		}
		result, err := handler(args)
		if err != nil {
			return nil, err
		}
		return toGob(&result)
	})
}

func askArchive[Result any](r Reader, name string, args any) ([]Result, error) {
	encoded, err := toGob(args)
	if err != nil {
		return nil, err
	}
	replies, err := core.Ask[[]byte](r.Context, r.Querier, core.Query{Component: Archive, Name: name, Args: encoded})
	results := make([]Result, len(replies))
	for i := 0; i < len(replies) && err == nil; i++ {
		results[i], err = fromGob[Result](replies[i])
	}
	return results, err
}

func toGob(value any) ([]byte, error) {
	var encoded bytes.Buffer
	err := gob.NewEncoder(&encoded).Encode(value)
	return encoded.Bytes(), err
}

func fromGob[T any](encoded []byte) (value T, err error) {
	err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&value)
	return value, err
}

// Frequent asks every task of the archive, and merges the replies. Counts, Sample and Match do the same.
func (r Reader) Frequent(q postlog.FrequentQuery) ([]postlog.Key, error) {
	replies, err := askArchive[postlog.Frequent](r, frequentQuery, q)
	return postlog.MergeFrequent(replies, q.Least), err
}

// Counts counts the posts of some terms.
func (r Reader) Counts(q postlog.CountsQuery) (postlog.Counts, error) {
	replies, err := askArchive[postlog.Counts](r, countsQuery, q)
	if err != nil {
		return postlog.Counts{}, err
	}
	return postlog.MergeCounts(replies), nil
}

// Sample returns a sample of the posts of some terms.
func (r Reader) Sample(q postlog.SampleQuery) ([]postlog.Post, error) {
	replies, err := askArchive[[]postlog.Post](r, sampleQuery, q)
	return slices.Concat(replies...), err
}

// Match counts the posts of some groups of phrases.
func (r Reader) Match(q postlog.MatchQuery) (postlog.Matches, error) {
	replies, err := askArchive[postlog.Matches](r, matchQuery, q)
	if err != nil {
		return postlog.Matches{}, err
	}
	return postlog.MergeMatches(replies, q.Recent), nil
}
