// Package stories finds what people are talking about: groups of terms that rise
// together because the same posts use them. docs/stories.md explains the method.
//
// It keeps no state. An answer is a function of the posts before its window's
// end, which it reads through a [Source] in a few rounds of queries. Only the
// counts of frequent terms and a bounded sample of posts reach it.
package stories

import (
	"math"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// MaxStories is the most that an answer has.
const MaxStories = 100

// A Source asks all stores of posts, and merges their replies.
type Source interface {
	Frequent(postlog.FrequentQuery) ([]postlog.Key, error)
	Counts(postlog.CountsQuery) (postlog.Counts, error)
	Sample(postlog.SampleQuery) ([]postlog.Post, error)
	Match(postlog.MatchQuery) (postlog.Matches, error)
}

// A Query asks for the stories of a window.
type Query struct {
	Window    tally.Span
	Posts     int64  // the window's stored posts
	Hours     []Hour // those of the window's [Reach] that have stored posts, in order
	MinVoices int

	Hidden    []string // topics
	Muted     map[string]bool
	Removed   []uint64 // from [postlog.AuthorHash]
	Decisions Decisions
}

// A Result is the stories of a window, the strongest first.
type Result struct {
	Stories []*Story
	Posts   int64 // the stored posts that were found in the window
	// Background is how many posts before the window showed what is usual.
	Background int64
	// ThinBackground says that they are too few to show which words are common.
	ThinBackground bool
}

// A Story is a group of terms that rise together.
type Story struct {
	ID       ID
	Title    string
	Retitled bool
	Terms    []string
	Score    float64
	Since    int64 // a minute
	Samples  []postlog.Post
	Voices   []postlog.Post // a sample of them, not to be shown

	Posts, Authors int64
	Copies         float64
	Minutes        map[int64]int64 // the posts in each

	patterns   []postlog.Pattern // of Terms
	limit      uint32            // its posts with lots up to this one are in the sample
	voiceShare float64           // of its posts that are not bare reposts
	hidden     bool

	terms               []*term
	pure, evidence, top float64
	voices              []*post
	vocabulary          map[postlog.Key]float64
}

// A finder works out one answer.
type finder struct {
	*Query
	source         Source
	hidden         hiddenTopics
	window, before postlog.Scope
	starts         []int64 // of the window's slices

	// These leave out bare reposts, and are counted in the scopes' samples.
	slices       []uint32 // the posts in each
	background   float64  // the posts before the window
	termsPerPost float64
	rates        map[postlog.Key]float64 // the share of posts that usually have each frequent term

	bar float64 // the evidence that a story needs
}

func newFinder(source Source, q *Query) *finder {
	return &finder{
		Query: q, source: source, hidden: newHiddenTopics(q.Hidden),
		window: q.scope(q.Window, stepFor(q.Posts, windowPosts)), before: q.baseline(), starts: sliceStarts(q.Window),
	}
}

// Find finds the stories of a window.
func Find(source Source, q *Query) (Result, error) {
	if q.Posts == 0 {
		return Result{}, nil
	}
	f := newFinder(source, q)
	terms, err := f.risingTerms()
	if err != nil {
		return Result{}, err
	}
	stored, err := f.sample(terms)
	if err != nil {
		return Result{}, err
	}
	posts := readPosts(stored)
	f.moderate(posts, terms)
	stories := f.group(f.countVoices(terms, posts), posts)
	stories = stories[:min(len(stories), MaxStories)]
	if err := f.identify(stories); err != nil {
		return Result{}, err
	}
	result := Result{Stories: q.Decisions.applyTo(stories), Background: int64(f.background), ThinBackground: f.background < solidPosts}
	for _, s := range result.Stories {
		s.Score = math.Sqrt(2 * s.evidence)
		f.describe(s, posts)
	}
	result.Posts, err = f.count(result.Stories)
	return result, err
}

// count counts the stories' posts exactly, and returns the number of all posts.
func (f *finder) count(stories []*Story) (int64, error) {
	q := postlog.MatchQuery{Scope: f.window}
	for _, s := range stories {
		q.Groups = append(q.Groups, s.patterns)
	}
	matches, err := f.source.Match(q)
	if err != nil {
		return 0, err
	}
	for i, s := range stories {
		m := &matches.Groups[i]
		s.Posts, s.Authors, s.Minutes = m.Posts, m.Authors.Count(), m.Minutes
		s.Copies = max(0, 1-s.voiceShare*float64(m.Posts-m.Bare)/float64(max(1, m.Posts)))
	}
	return matches.Posts, nil
}

// Recent returns up to n of the newest posts of a story that Find gave for a
// query. No two of them are copies.
func Recent(source Source, q *Query, s *Story, n int) ([]postlog.Post, error) {
	const spare = 8 // many of the newest posts may be copies
	f := newFinder(source, q)
	matches, err := source.Match(postlog.MatchQuery{Scope: f.window, Groups: [][]postlog.Pattern{s.patterns}, Recent: spare * n})
	if err != nil {
		return nil, err
	}
	posts := readPosts(matches.Groups[0].Recent)
	f.moderate(posts, nil)
	slices.Reverse(posts)
	return distinctPosts(posts, n), nil
}
