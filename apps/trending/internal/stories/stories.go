// Package stories finds what people are talking about: groups of terms that rise
// together because the same posts use them. docs/stories.md explains the method.
//
// It stores nothing. An answer is a function of the posts before its window's
// end, which it reads through a [Source] in a few rounds of queries. Only the
// counts of frequent terms and a bounded sample of posts reach it.
package stories

import (
	"math"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/gust-stream/gust/apps/trending/internal/fingerprint"
	"github.com/gust-stream/gust/apps/trending/internal/flood"
	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// MaxStories is the most stories that an answer has.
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
	Window tally.Span
	// Totals has an entry for each minute of the window's [Reach] that has archived posts, in order.
	Totals    []Total
	MinVoices int
	Segment   marks.Mark // Segment is zero for all posts.

	Hidden         []string     // Hidden lists the hidden topics.
	Muted, Removed []marks.Mark // Muted and Removed are sorted.
	Decisions      Decisions
}

// A Result is the stories of a window, the strongest first.
type Result struct {
	Stories []*Story
	Posts   int64 // Posts counts the window's posts that every round of queries has seen.
	// Background is how many posts before the window showed what is usual.
	Background int64
	// ThinBackground says that those posts are too few to show which words are common.
	ThinBackground bool
}

// A Story is a group of terms that rise together.
type Story struct {
	ID       ID
	Title    string
	Retitled bool
	Terms    []string
	Score    float64
	Since    int64   // Since is the minute at which the story began.
	Subject  Subject // Subject identifies the story in a decision.
	Samples  []postlog.Post
	Voices   []postlog.Post // Voices is a sample of the story's voices. It must not be shown.

	Posts, Authors int64
	Copies         float64
	Minutes        map[int64]int64 // Minutes holds the number of posts in each minute.

	patterns []postlog.Pattern // patterns has a pattern for each of Terms.
	limit    uint32            // limit is the sample key up to which all of the story's posts are in the sample.
	// voiceShare is the share of voices among the story's posts that are not bare reposts.
	voiceShare float64
	hidden     bool
	titledBy   []marks.Mark // titledBy holds the marks of the post that the title is from.

	*cluster
	parts []cluster            // parts holds the clusters as they were found, before an editor joined any.
	rises map[postlog.Key]rise // rises holds the rise of each term that rose with the story.
}

// A Finder finds the stories of one archive. It caches some earlier windows,
// which saves work and changes no result. It is safe for concurrent use.
type Finder struct {
	earlier *lru.Cache[generationName, *generation]
}

// NewFinder returns a Finder with an empty cache.
func NewFinder() *Finder {
	earlier, _ := lru.New[generationName, *generation](keptGenerations) // New fails only for a size below 1.
	return &Finder{earlier}
}

// Find finds the stories of a window.
func (cache *Finder) Find(source Source, q *Query) (Result, error) {
	if q.postsIn(q.Window) == 0 {
		return Result{}, nil
	}
	f := newFinder(source, q)
	atFirst, err := f.sampleSize()
	if err != nil {
		return Result{}, err
	}
	stories, posts, err := f.find()
	if err != nil {
		return Result{}, err
	}
	if err := cache.inherit(f, stories); err != nil {
		return Result{}, err
	}
	result := Result{Stories: q.Decisions.applyTo(stories, q.Window), Background: int64(f.background), ThinBackground: f.thinBaseline()}
	for _, s := range result.Stories {
		s.Score = math.Sqrt(2 * s.evidence)
		f.describe(s, posts)
		s.Subject = s.subject(q.Window)
	}
	if result.Posts, err = f.count(result.Stories); err != nil {
		return Result{}, err
	}
	for _, s := range result.Stories {
		// These fields hold the whole sample, which a cached result must not keep in memory.
		s.cluster, s.parts = nil, nil
	}
	// Posts that arrived between the rounds were counted but not analyzed, so they are subtracted.
	atLast, err := f.sampleSize()
	result.Posts = max(0, result.Posts-(atLast-atFirst)*f.window.Step)
	return result, err
}

// Recent returns up to n of the newest posts of a story that Find gave for a
// query, of which no two are copies, and the flood among its newest posts.
func Recent(source Source, q *Query, s *Story, n int) ([]postlog.Post, flood.Flood, error) {
	const (
		spare    = 8     // Read spare times n posts, since many of the newest may be copies.
		examined = 2_000 // This is fewer posts than for a topic, since their texts are sent too.
	)
	f := newFinder(source, q)
	matches, err := source.Match(postlog.MatchQuery{Scope: f.window, Groups: [][]postlog.Pattern{s.patterns}, Recent: examined})
	if err != nil {
		return nil, flood.Flood{}, err
	}
	newest := matches.Groups[0].Recent
	flooded := floodAmong(newest)
	posts := readPosts(newest[:min(len(newest), spare*n)])
	f.moderate(posts, nil)
	slices.Reverse(posts)
	return asStored(distinctPosts(posts, n, copyShare)), flooded, nil
}

func floodAmong(stored []postlog.Post) flood.Flood {
	var texter marks.Texter
	posts := make([]flood.Post, len(stored))
	for i, p := range stored {
		posts[i] = flood.Post{
			Minute: tally.MinuteOf(p.Unix), Author: marks.OfAuthor(p.Author), Text: p.Marks.Text(), Print: fingerprint.Of(texter.Wording(p.Text)),
		}
	}
	return flood.Find(posts)
}
