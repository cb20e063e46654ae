package answers

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/stories"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/apps/trending/internal/words"
	"github.com/gust-stream/gust/drpc"
)

const storyTags = 5

// A listing is all stories of one window.
type listing struct {
	window  bolts.Window
	query   *stories.Query
	result  stories.Result
	stories []api.Story // stories is the API form of result.Stories, in the same order.
}

// CheckStories validates a request, without querying the bolts.
func (s *Service) CheckStories(request api.StoriesRequest) error {
	_, _, err := s.parseStories(request)
	return err
}

func (s *Service) parseStories(request api.StoriesRequest) (n int, window bolts.WindowQuery, err error) {
	if n, err = parseCount(request.N, stories.MaxStories); err != nil {
		return n, window, err
	}
	window, err = s.parseStoryWindow(request.Window, request.At, request.Segment)
	return n, window, err
}

func (s *Service) parseStoryWindow(window, at, segment string) (bolts.WindowQuery, error) {
	if !s.Config.Stories {
		return bolts.WindowQuery{}, drpc.BadArgs("stories are off in this run: start it with --stories")
	}
	q, err := s.parseWindow(cmp.Or(window, "1h"), at, segment)
	q.Stories = true
	return q, err
}

// Stories lists the stories of a window.
func (s *Service) Stories(r bolts.Reader, request api.StoriesRequest) (api.Stories, error) {
	n, ask, err := s.parseStories(request)
	if err != nil {
		return api.Stories{}, err
	}
	l, err := s.list(r, ask)
	if err != nil {
		return api.Stories{}, err
	}
	answer := api.Stories{
		From: timeOf(l.window.Span.From), To: timeOf(l.window.Span.To),
		Posts: l.posts(), Segment: ask.Segment, Notes: l.notes(), Stories: []api.Story{},
	}
	search := strings.Fields(strings.ReplaceAll(words.Fold(request.Search), "#", " "))
	for _, story := range l.stories {
		if mentions(story, search) {
			answer.Stories = append(answer.Stories, story)
		}
	}
	if request.Search != "" {
		answer.Matches = new(len(answer.Stories))
	}
	answer.Stories = answer.Stories[:min(n, len(answer.Stories))]
	return answer, nil
}

// mentions reports whether each of some words is in a story's title, terms or tags.
func mentions(story api.Story, search []string) bool {
	texts := append([]string{story.Title}, story.Terms...)
	for _, tag := range story.Tags {
		texts = append(texts, tag.Label)
	}
	all := words.Fold(strings.Join(texts, " "))
	return !slices.ContainsFunc(search, func(word string) bool { return !strings.Contains(all, word) })
}

// posts returns the window's posts that the listing covers. While posts arrive,
// the archive may be a little ahead of the totals, or behind them.
func (l *listing) posts() int64 {
	if v := l.window.Volume; v.Archived < v.Posts {
		return v.Posts
	}
	return l.result.Posts
}

func (l *listing) notes() []api.Note {
	notes := missingPostNotes(l.window)
	note := func(code, text string) { notes = append(notes, api.Note{Code: code, Text: text}) }
	v := l.window.Volume
	if v.Archived < v.Posts {
		note(api.NoteMissingText, "some of these posts were counted while stories were off, so they are in no story")
	}
	switch {
	case v.Archived == 0:
		return notes
	case l.result.Background == 0:
		note(api.NoteNoBackground, "there are no posts before this window, so its stories may be everyday talk")
	case l.result.ThinBackground:
		note(api.NoteLittleHistory, "there are few posts before this window, so its stories may be everyday talk")
	}
	if v.Authored == 0 {
		note(api.NoteNoAuthors, "these posts have no authors, so each post that is not a copy counts as a voice")
	} else if v.Authored < v.Posts {
		note(api.NoteNoAuthors, "some posts have no author, and each of those counts as one")
	}
	return notes
}

// prepare starts a listing: it finds the window's span, and reads what moderators have decided.
func (s *Service) prepare(r bolts.Reader, ask bolts.WindowQuery) (*listing, error) {
	w, err := r.Window(ask)
	if err != nil {
		return nil, err
	}
	decisions, err := r.Decisions()
	if err != nil {
		return nil, err
	}
	q := &stories.Query{
		Window: w.Span, Totals: w.Archived, MinVoices: int(s.MinAuthors), Segment: marks.OfSegment(w.Segment),
		Hidden: append(slices.Sorted(maps.Keys(s.Config.Blocked.Hidden)), decisions.Hidden...),
		Muted:  decisions.Muted, Removed: decisions.Removed, Decisions: decisions.Stories,
	}
	return &listing{window: w, query: q}, nil
}

// find fills in a prepared listing.
func (s *Service) find(r bolts.Reader, l *listing) (err error) {
	if l.result, err = s.Finder.Find(r, l.query); err != nil {
		return err
	}
	extractor := topics.New(l.window.Syntax, s.Config.Keywords)
	for _, story := range l.result.Stories {
		l.stories = append(l.stories, api.Story{
			ID: story.ID.String(), Title: story.Title, Retitled: story.Retitled, Terms: story.Terms,
			Posts: story.Posts, Authors: story.Authors, Estimated: isEstimate(story.Authors),
			Copies: round(story.Copies), Score: round(story.Score), Since: timeOf(story.Since),
			Samples: postsOf(story.Samples), Tags: tagsOf(extractor, story.Voices, l.query.Hidden), Spark: sparkOf(story.Minutes, l.window.Span),
		})
	}
	return nil
}

func postsOf(stored []postlog.Post) []api.Post {
	posts := make([]api.Post, len(stored))
	for i, p := range stored {
		posts[i] = postOf(p.Sample())
	}
	return posts
}

// tagsOf returns the topics that a tenth of a story's voices have, and at least two.
func tagsOf(extractor *topics.Extractor, voices []postlog.Post, hidden []string) []api.Related {
	found := map[string]api.Related{}
	for _, p := range voices {
		for _, t := range extractor.ExtractPost(p.Text, topics.Syntax(p.Rules), p.Tags) {
			found[t.Key] = api.Related{Topic: t.Key, Label: cmp.Or(found[t.Key].Label, t.Label), Posts: found[t.Key].Posts + 1}
		}
	}
	maps.DeleteFunc(found, func(topic string, tag api.Related) bool {
		return tag.Posts < max(2, len(voices)/10) || slices.Contains(hidden, topic)
	})
	return append([]api.Related{}, commonest(found, storyTags)...)
}

// sparkOf sums minutes in equal steps, which end with the span.
func sparkOf(minutes map[int64]int64, span tally.Span) []int64 {
	steps, place := span.Steps(sparkSteps)
	spark := make([]int64, steps)
	for minute, posts := range minutes {
		spark[place(minute)] += posts
	}
	return spark
}
