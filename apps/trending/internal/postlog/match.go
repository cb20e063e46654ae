package postlog

import (
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/distinct"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/apps/trending/internal/words"
)

// A Pattern is a phrase to look for.
type Pattern struct {
	Phrase words.Phrase
	Key    Key // Key is the key of one of the phrase's terms. A rare term is best.
}

// MatchQuery asks for an exact count of the posts that have any pattern of a
// group, for each of some groups. It reads all of the scope's span. The scope's
// step only says if the posts are few enough to be kept in pages.
type MatchQuery struct {
	Scope
	Groups [][]Pattern
	Recent int // Recent is how many of each group's newest posts to return, leaving out bare reposts.
}

// Matches is a reply to a MatchQuery.
type Matches struct {
	Posts  int64 // Posts counts all posts in the span.
	Groups []Match
}

// A Match is the posts of one group.
type Match struct {
	Posts, Bare int64
	Authors     distinct.Set
	Minutes     map[int64]int64 // Minutes holds the number of posts in each minute.
	Recent      []Post
}

// A matcher counts the posts that are added to it.
type matcher struct {
	MatchQuery
	scanner  words.Scanner
	rows     *table
	patterns [][]groupPattern // patterns is indexed by a key's number in rows, minus one.
	matches  Matches
	found    []int // found holds the groups of the current post.
}

type groupPattern struct {
	group  int
	phrase words.Phrase
}

func newMatcher(q MatchQuery) *matcher {
	m := &matcher{MatchQuery: q}
	byKey := map[Key][]groupPattern{}
	for group, patterns := range q.Groups {
		m.matches.Groups = append(m.matches.Groups, Match{Minutes: map[int64]int64{}})
		for _, p := range patterns {
			byKey[p.Key] = append(byKey[p.Key], groupPattern{group, p.Phrase})
		}
	}
	var keys []Key
	for key, patterns := range byKey {
		keys = append(keys, key)
		m.patterns = append(m.patterns, patterns)
	}
	m.rows = numbered(keys)
	return m
}

func (m *matcher) add(post *Post) {
	terms := m.scanner.Scan(post.Text)
	m.found = m.found[:0]
	for _, t := range terms {
		row := m.rows.find(KeyOf(t)).value
		if row == 0 {
			continue
		}
		for _, p := range m.patterns[row-1] {
			if !slices.Contains(m.found, p.group) && p.phrase.In(terms) {
				m.found = append(m.found, p.group)
				m.matches.Groups[p.group].add(post, m.Recent)
			}
		}
	}
}

func (m *Match) add(post *Post, recent int) {
	m.Posts++
	m.Minutes[tally.MinuteOf(post.Unix)]++
	if post.Author != "" {
		m.Authors.Add(distinct.Hash(post.Author))
	}
	switch {
	case post.Bare:
		m.Bare++
	case recent > 0:
		m.Recent = append(m.Recent, post.clone())
		if len(m.Recent) > 2*recent {
			m.Recent = newest(m.Recent, recent)
		}
	}
}

// Match answers a MatchQuery.
func (s *Store) Match(q MatchQuery) (Matches, error) {
	m := newMatcher(q)
	if q.Step > 1 {
		err := s.matchInLogs(m)
		return m.matches, err
	}
	wanted := func(_ *entry, keys []Key) bool {
		m.matches.Posts++
		for _, key := range keys {
			if m.rows.find(key).value > 0 {
				return true
			}
		}
		return false
	}
	err := s.fetch(&q.Scope, wanted, m.add)
	return m.matches, err
}

func (s *Store) matchInLogs(m *matcher) error {
	filter := s.filter(&m.Scope)
	visit := func(c *cursor) error {
		for c.more() {
			if err := c.next(); err != nil {
				return err
			}
			if !c.post.passes(filter) {
				continue
			}
			m.matches.Posts++
			if len(m.Groups) > 0 {
				m.add(&c.post)
			}
		}
		return nil
	}
	for _, log := range s.logs {
		if err := eachBlock(log, m.Span, visit); err != nil {
			return err
		}
	}
	return nil
}

// MergeMatches adds up one or more replies, into the first.
func MergeMatches(replies []Matches, recent int) Matches {
	sum := replies[0]
	for _, reply := range replies[1:] {
		sum.Posts += reply.Posts
		for i := range reply.Groups {
			sum.Groups[i].merge(&reply.Groups[i])
		}
	}
	for i := range sum.Groups {
		sum.Groups[i].Recent = newest(sum.Groups[i].Recent, recent)
	}
	return sum
}

func (m *Match) merge(other *Match) {
	m.Posts, m.Bare = m.Posts+other.Posts, m.Bare+other.Bare
	m.Authors.Merge(&other.Authors)
	m.Recent = append(m.Recent, other.Recent...)
	for minute, n := range other.Minutes {
		m.Minutes[minute] += n
	}
}
