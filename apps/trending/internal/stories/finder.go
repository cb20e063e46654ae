package stories

import (
	"maps"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// A finder computes one answer.
type finder struct {
	*Query
	source         Source
	window, before postlog.Scope
	posts          int64   // posts is the number of posts in the window.
	postsRead      int64   // postsRead counts the posts that were read, in the window and the baseline.
	starts         []int64 // starts holds the first minute of each of the window's slices.

	// The next four fields leave out bare reposts, and are counted in the scopes' samples.
	slices       []uint32 // slices holds the number of posts in each slice.
	background   float64  // background is the number of posts before the window.
	termsPerPost float64
	rates        map[postlog.Key]float64 // rates holds the share of posts that usually have each frequent term.

	terms map[postlog.Key]*term // terms holds the terms whose posts were sampled.
}

func newFinder(source Source, q *Query) *finder {
	posts := q.postsIn(q.Window)
	return &finder{
		Query: q, source: source, posts: posts,
		window: q.scope(q.Window, stepFor(posts, windowPosts)), before: q.baseline(), starts: q.sliceStarts(),
	}
}

// thinBaseline reports whether the baseline has too few posts to show which words are common.
func (f *finder) thinBaseline() bool { return f.background < reliablePosts }

// find returns the window's stories, each named after its own first term, and the
// sample of posts that shows them.
func (f *finder) find() (stories []*Story, sample []*post, err error) {
	if f.posts == 0 {
		return nil, nil, nil
	}
	terms, err := f.risingTerms()
	if err != nil {
		return nil, nil, err
	}
	stored, err := f.sample(terms)
	if err != nil {
		return nil, nil, err
	}
	sample = readPosts(stored)
	f.moderate(sample, terms)
	clusters := f.group(f.countVoices(terms, sample))
	for _, c := range clusters[:min(len(clusters), MaxStories)] {
		stories = append(stories, &Story{cluster: c, parts: []cluster{{terms: slices.Clone(c.terms), top: c.top}}})
	}
	return stories, sample, f.identify(stories)
}

// sampleSize returns how many posts the window's sample has now.
func (f *finder) sampleSize() (int64, error) {
	counts, err := f.source.Counts(inOrder(f.window, f.starts[:1], nil))
	return counts.All, err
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
		s.Posts, s.Authors, s.Minutes = m.Posts, min(m.Posts, m.Authors.Count()), m.Minutes
		if s.Since >= f.Window.From && len(m.Minutes) > 0 && periodOf(f.Window) > tally.Hour {
			// The replay of a long window is coarser than a minute.
			s.Since = max(s.Since, slices.Min(slices.Collect(maps.Keys(m.Minutes))))
		}
		s.Copies = max(0, 1-s.voiceShare*float64(m.Posts-m.Bare)/float64(max(1, m.Posts)))
	}
	return matches.Posts, nil
}
