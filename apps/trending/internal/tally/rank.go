package tally

import (
	"cmp"
	"slices"
	"strings"
)

// An Order is what topics are ranked by.
type Order string

// These are the orders.
const (
	ByPosts   Order = "posts"
	ByAuthors Order = "authors"
	ByRising  Order = "rising"
)

// A Query asks for the first N topics of a span.
type Query struct {
	N    int
	By   Order
	Span Span
	// Length is the window's length as asked, before retention cut the span.
	Length int64
	// Latest says that the span ends at or near the end of the log, and will move with it.
	Latest bool

	// For ByRising: a topic is expected to have its voices in Baseline, scaled
	// by Growth, and is listed only if it has at least MinVoices.
	Baseline  Span
	Growth    Growth
	MinVoices int64
}

// An Entry is a topic's line in a ranking.
type Entry struct {
	Topic, Label string
	Counts               // Counts has Voices only for ByRising.
	Usual        int64   // Usual is the number of voices in the baseline, for ByRising.
	Expected     float64 // Expected is the number of voices expected in the window, for ByRising.
	Score        float64 // Score is what the topic is ranked by.
}

// Best sorts entries, with ties in the order of their topics, and keeps n.
func Best(entries []Entry, n int) []Entry {
	slices.SortFunc(entries, func(a, b Entry) int {
		if c := cmp.Compare(b.Score, a.Score); c != 0 {
			return c
		}
		return strings.Compare(a.Topic, b.Topic)
	})
	return entries[:min(n, len(entries))]
}

func topicsOf(entries []Entry) []string {
	topics := make([]string, len(entries))
	for i, e := range entries {
		topics[i] = e.Topic
	}
	return topics
}

// Top ranks the topics of some shards, given by number, among those that
// listed accepts.
//
// Posts are cheap to count for every topic, and authors are not. But a topic
// has no more authors than posts, which bounds its score. So Top counts authors
// for the N topics with the best bounds, and then only for those whose bound
// still beats the Nth score.
func Top(shards map[int]*Shard, q Query, listed func(topic []byte) bool) ([]Entry, error) {
	r := ranking{q: &q, listed: listed}
	bestBounds := topN{n: q.N}
	for _, s := range shards {
		if err := r.candidates(s, &bestBounds, bestBounds.add); err != nil {
			return nil, err
		}
	}
	counted := map[string]bool{}
	var byShard [Shards][]Entry
	for _, e := range bestBounds.trim() {
		counted[e.Topic] = true
		byShard[ShardOf(e.Topic)] = append(byShard[ShardOf(e.Topic)], e)
	}
	winners := topN{n: q.N}
	for i, s := range shards {
		if err := r.score(s, byShard[i], &winners); err != nil {
			return nil, err
		}
	}
	if q.By == ByPosts || len(counted) < q.N {
		return winners.trim(), nil
	}
	for _, s := range shards {
		winners.trim()
		var entries []Entry
		err := r.candidates(s, &winners, func(e Entry) {
			if !counted[e.Topic] {
				entries = append(entries, e)
			}
		})
		if err != nil {
			return nil, err
		}
		if err := r.score(s, entries, &winners); err != nil {
			return nil, err
		}
	}
	return winners.trim(), nil
}

// Listed counts the topics that have posts in a query's span, among those that listed accepts.
func Listed(shards map[int]*Shard, q Query, listed func(topic []byte) bool) (n int, err error) {
	for _, s := range shards {
		posts, err := s.posts(&q)
		if err != nil {
			return 0, err
		}
		for i, count := range posts.counts {
			if count > 0 && listed(posts.topic(i)) {
				n++
			}
		}
	}
	return n, nil
}

type ranking struct {
	q      *Query
	listed func(topic []byte) bool
}

// candidates visits those of a shard's topics whose upper bound is high enough to enter p.
func (r *ranking) candidates(s *Shard, p *topN, visit func(Entry)) error {
	posts, err := s.posts(r.q)
	if err != nil {
		return err
	}
	fewest, usual := int64(1), new(counter)
	if r.q.By == ByRising {
		fewest = max(1, r.q.MinVoices)
		if usual, err = s.usual(r.q.Baseline, r.q.Length); err != nil {
			return err
		}
	}
	for i, n := range posts.counts {
		if n < fewest {
			continue
		}
		most := Counts{Posts: n, Authors: n, Voices: n}
		if p.full && r.q.score(most, 0) < p.last.Score {
			fewest = n + 1
			continue
		}
		topic := posts.topic(i)
		before := usual.get(topic)
		bound := r.q.score(most, before)
		if bound >= 0 && p.admits(bound, topic) && r.listed(topic) {
			visit(Entry{Topic: string(topic), Usual: before, Score: bound})
		}
	}
	return nil
}

// score computes the exact score of some of a shard's candidates, and adds them to p.
func (r *ranking) score(s *Shard, candidates []Entry, p *topN) error {
	entries, err := s.Count(topicsOf(candidates), r.q)
	for i, e := range entries {
		e.Usual = candidates[i].Usual
		e.Score = r.q.score(e.Counts, e.Usual)
		if r.q.By == ByRising {
			e.Expected = r.q.Growth.Scale(e.Voices) * float64(e.Usual)
		}
		if e.Score >= 0 {
			p.add(e)
		}
	}
	return err
}

// score is negative for a topic that the order leaves out.
func (q *Query) score(c Counts, usual int64) float64 {
	switch {
	case q.By == ByPosts:
		return float64(c.Posts)
	case q.By == ByAuthors:
		return float64(c.Authors)
	case c.Voices < q.MinVoices:
		return -1
	}
	scale := q.Growth.Scale(c.Voices)
	if score := Score(c.Voices, scale*float64(usual), scale); score >= MinScore {
		return score
	}
	return -1
}

// A topN keeps the best n entries, sorting only when it holds twice as many.
type topN struct {
	n       int
	entries []Entry
	full    bool
	last    Entry // last is the nth entry at the last sort, if full is set.
}

func (p *topN) admits(score float64, topic []byte) bool {
	return !p.full || score > p.last.Score || score == p.last.Score && string(topic) < p.last.Topic
}

func (p *topN) add(e Entry) {
	p.entries = append(p.entries, e)
	if len(p.entries) >= 2*p.n {
		p.trim()
	}
}

func (p *topN) trim() []Entry {
	p.entries = Best(p.entries, p.n)
	p.full = len(p.entries) == p.n
	if p.full {
		p.last = p.entries[p.n-1]
	}
	return p.entries
}
