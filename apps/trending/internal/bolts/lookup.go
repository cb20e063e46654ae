package bolts

import (
	"slices"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/core"
)

const (
	lookupQuery = "lookup"
	// lookupBytes is about how much of each shard's newest posts a lookup reads.
	lookupBytes = 2 << 20
)

// LookupQuery asks for the newest stored post of each of some marks, removed or not.
// It finds the name or the text of something that is known only by its mark.
type LookupQuery struct {
	Marks []marks.Mark
	Span  tally.Span
}

// Examples is the answer to a LookupQuery. A mark is missing if no post was found.
type Examples map[marks.Mark]tally.Sample

// Has reports whether a post was found for a mark.
func (e Examples) Has(mark marks.Mark) bool {
	_, found := e[mark]
	return found
}

// offer keeps a post for a mark, unless a newer post is already kept.
func (e Examples) offer(mark marks.Mark, s *tally.Sample) {
	if known, found := e[mark]; !found || tally.NewestFirst(*s, known) < 0 {
		e[mark] = s.Clone()
	}
}

// A blockReader visits the posts of a block.
type blockReader func(minute int64, block []byte, visit func(*tally.Sample)) error

// run looks through some shards of a log.
func (q LookupQuery) run(log *blockLog, shards []int, m *moderator, read blockReader) (Examples, error) {
	found, wanted := Examples{}, marks.NewSet(q.Marks...)
	visit := func(s *tally.Sample) {
		author := marks.OfAuthor(s.Author)
		if !wanted.HasPost(author, s.Marks) || !m.unerased.Keeps(author, s.Marks) {
			return
		}
		for _, mark := range append(s.Marks.All(), author) {
			if wanted.Has(mark) {
				found.offer(mark, s)
			}
		}
	}
	// No post is dated later than this limit, and a shorter span takes fewer steps to read.
	span := tally.Span{From: q.Span.From, To: min(q.Span.To, minuteOf(time.Now())+2*tally.Day)}
	for _, shard := range shards {
		log.task.SetKey(shard)
		if _, err := log.readNewest(span, lookupBytes, func(minute int64, block []byte) error { return read(minute, block, visit) }); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// LookUp searches the samples first, and then the archive for the marks that are still missing.
func (r Reader) LookUp(q LookupQuery) (Examples, error) {
	found := Examples{}
	for _, component := range []string{Count, Archive} {
		q.Marks = slices.DeleteFunc(slices.Clone(q.Marks), found.Has)
		if len(q.Marks) == 0 {
			break
		}
		parts, err := core.Ask[Examples](r.Context, r.Querier, core.Query{Component: component, Name: lookupQuery, Args: q})
		if err != nil {
			return nil, err
		}
		for _, part := range parts {
			for mark, s := range part {
				found.offer(mark, &s)
			}
		}
	}
	return found, nil
}
