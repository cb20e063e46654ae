// Package answers turns requests into queries of the running bolts, and their
// replies into answers. It keeps only caches of them.
package answers

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/dates"
	"github.com/gust-stream/gust/apps/trending/internal/distinct"
	"github.com/gust-stream/gust/apps/trending/internal/history"
	"github.com/gust-stream/gust/apps/trending/internal/stories"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/drpc"
)

const (
	defaultTopics  = 10
	maxTopics      = 10_000
	detailedTopics = 100
	sparkSteps     = 30
	typicalAmong   = 15
)

// A Service answers requests. It is safe for concurrent use.
type Service struct {
	Config     *bolts.Config
	MinAuthors int64
	Times      dates.Reader // Times parses times. Only its time zone is configured.
	About      api.Status   // About is the part of a status that never changes.
	Finder     *stories.Finder
	Reading    func() bool // Reading reports whether this process is still reading its files.
	// Reporters add to a status what components other than the bolts know.
	Reporters []func(bolts.Reader, *api.Status) error

	listings  listings
	histories history.Cache
}

// Key returns the key of a topic as a person typed it.
func (s *Service) Key(typed string) string {
	keys := topics.New(s.Config.Syntax, s.Config.Keywords)
	// Old-format state may hold a topic that has only invisible characters.
	return cmp.Or(keys.Key(typed), keys.FormerKey(typed))
}

// Check validates a request, without querying the bolts.
func (s *Service) Check(request api.Request) error {
	_, _, err := s.parse(request)
	return err
}

func (s *Service) parse(request api.Request) (top bolts.TopQuery, window bolts.WindowQuery, err error) {
	q := &top.Query
	if q.N, err = parseCount(request.N, maxTopics); err != nil {
		return top, window, err
	}
	q.By = cmp.Or(tally.Order(strings.ToLower(request.By)), tally.ByPosts)
	switch q.By {
	case tally.ByPosts, tally.ByAuthors:
	case tally.ByRising:
		if s.Config.NoRising {
			return top, window, drpc.BadArgs("by: this run was started without the counts that rising needs")
		}
		request.Window = cmp.Or(request.Window, "1h")
	default:
		return top, window, drpc.BadArgs("by: %.40q is not posts, authors or rising", request.By)
	}
	if window, err = s.parseWindow(request.Window, request.At, request.Segment); err != nil {
		return top, window, err
	}
	window.Rising = q.By == tally.ByRising
	if window.Rising && window.Length == 0 {
		return top, window, drpc.BadArgs("window: rising compares a window with the time before it, so it cannot be all; try 1h")
	}
	q.Length, q.MinVoices, top.Segment = window.Length, s.MinAuthors, window.Segment
	top.CountMatches = request.Search != ""
	q.Latest = window.At == nil && s.Config.Serving && s.Config.Replay.Speed == 0
	top.Lower = s.Config.Syntax == topics.Field
	if top.Lower {
		top.Search = strings.ToLower(request.Search)
	} else {
		top.Search = s.Key(request.Search)
	}
	return top, window, nil
}

// Trending ranks the topics of a window.
func (s *Service) Trending(r bolts.Reader, request api.Request) (api.Answer, error) {
	top, ask, err := s.parse(request)
	if err != nil {
		return api.Answer{}, err
	}
	w, err := r.Window(ask)
	if err != nil {
		return api.Answer{}, err
	}
	by := top.Query.By
	answer := api.Answer{
		From: timeOf(w.Span.From), To: timeOf(w.Span.To), Posts: w.Volume.Posts, Tagged: w.Volume.Tagged,
		Skipped: w.Skipped, Repeats: w.Repeats, By: string(by), Segment: w.Segment, Topics: []api.Topic{},
	}
	ranking, err := rank(r, top, w)
	if err != nil {
		return api.Answer{}, err
	}
	if top.CountMatches {
		answer.Matches = &ranking.Matches
	}
	entries := ranking.Entries
	for _, e := range entries {
		topic := api.Topic{Topic: e.Topic, Label: e.Label, Posts: e.Posts, Authors: e.Authors, Estimated: isEstimate(e.Authors)}
		if by == tally.ByRising {
			topic.Rise = &api.Rise{Observed: e.Voices, Expected: round(e.Expected), Score: round(e.Score)}
			topic.Copies = round(1 - float64(e.Voices)/float64(e.Posts))
		}
		answer.Topics = append(answer.Topics, topic)
	}
	answer.Notes = append(notes(by, w, len(entries)), windowNotes(w)...)
	if request.Details && len(entries) > 0 {
		err = addPreviews(r, w, top.Query.Latest, answer.Topics[:min(len(entries), detailedTopics)])
	}
	return answer, err
}

func isEstimate(authors int64) bool { return authors > distinct.Exact }

func rank(r bolts.Reader, top bolts.TopQuery, w bolts.Window) (bolts.Ranking, error) {
	q := &top.Query
	q.Span, q.Baseline, q.Growth = w.Span, w.Baseline, w.Growth
	switch {
	case q.By == tally.ByAuthors && w.Volume.Authored == 0:
		q.By = tally.ByPosts
	case q.By == tally.ByRising && w.Growth.UsualCrowd == 0:
		return bolts.Ranking{}, nil
	case q.By == tally.ByRising && top.CountMatches:
		// Only a topic's score says whether it is rising, so all that match are ranked.
		n := q.N
		q.N, top.CountMatches = maxTopics, false
		all, err := r.Top(top)
		return bolts.Ranking{Entries: all.Entries[:min(n, len(all.Entries))], Matches: len(all.Entries)}, err
	}
	return r.Top(top)
}

func notes(by tally.Order, w bolts.Window, listed int) (notes []api.Note) {
	note := func(code, text string) { notes = append(notes, api.Note{Code: code, Text: text}) }
	switch anonymous := w.Volume.Posts - w.Volume.Authored; {
	case by == tally.ByPosts || anonymous == 0:
	case w.Volume.Authored == 0:
		note(api.NoteNoAuthors, "these posts have no authors, so posts are counted instead")
	case by == tally.ByRising:
		note(api.NoteNoAuthors, "some posts have no author, and each of those counts as one")
	}
	switch {
	case by != tally.ByRising || listed > 0:
	case w.Growth.UsualCrowd == 0 || w.Baseline.Len() < w.Span.Len():
		note(api.NoteLittleHistory, "there is too little history before this window to tell what is rising")
	default:
		note(api.NoteNothingRising, "nothing is rising in this window")
	}
	return notes
}

// windowNotes returns the notes of a ranking or a timeline that are about its window.
func windowNotes(w bolts.Window) []api.Note {
	notes := missingPostNotes(w)
	if w.UnsureTagged > 0 {
		const text = "tagged may be too high by up to %d: an older version stored some removed posts without saying if they had a topic"
		notes = append(notes, api.Note{Code: api.NoteTaggedInexact, Text: fmt.Sprintf(text, w.UnsureTagged)})
	}
	return notes
}

// missingPostNotes says why a window may lack posts that the caller expects in it.
func missingPostNotes(w bolts.Window) (notes []api.Note) {
	if w.UnknownSegment {
		notes = append(notes, api.Note{Code: api.NoteUnknownSegment, Text: fmt.Sprintf("no post is in the segment %.120q", w.Segment)})
	}
	if w.Ahead > 0 {
		const text = "posts that are dated after the current minute are left out until their time comes (such posts: %d)"
		notes = append(notes, api.Note{Code: api.NotePostsAhead, Text: fmt.Sprintf(text, w.Ahead)})
	}
	return notes
}

func addPreviews(r bolts.Reader, w bolts.Window, latest bool, list []api.Topic) error {
	q := bolts.PreviewQuery{Span: w.Span, Segment: w.Segment, Latest: latest, Steps: sparkSteps, Samples: typicalAmong}
	for _, t := range list {
		q.Topics = append(q.Topics, t.Topic)
	}
	previews, err := r.Previews(q)
	for i := range list {
		preview := previews[list[i].Topic]
		list[i].Spark, list[i].Typical = preview.Spark, typical(preview.Recent)
	}
	return err
}

func round(x float64) float64 { return math.Round(x*1000) / 1000 }

// Timeline returns the volume of posts over time.
func (s *Service) Timeline(r bolts.Reader, request api.TimelineRequest) (api.Timeline, error) {
	w, step, err := s.windowAndStep(r, request.Window, request.At, request.Segment, request.Step, 360)
	if err != nil {
		return api.Timeline{}, err
	}
	answer := api.Timeline{From: timeOf(w.Span.From), To: timeOf(w.Span.To), Step: 60 * step, Points: []api.TimelinePoint{}}
	answer.Notes = windowNotes(w)
	q := bolts.CurveQuery{Span: w.Span, Step: step, Segment: w.Segment}
	if request.Busiest != "" && !strings.EqualFold(request.Busiest, "all") {
		if q.Busiest, err = ParseLength(request.Busiest); err != nil {
			return api.Timeline{}, drpc.BadArgs("busiest: %v", err)
		}
	}
	line, err := r.Timeline(q)
	for i, v := range line.Volumes {
		start := tally.Floor(w.Span.From, step) + int64(i)*step
		answer.Points = append(answer.Points, api.TimelinePoint{Time: timeOf(start), Posts: v.Posts, Tagged: v.Tagged})
	}
	if line.Busiest != nil {
		answer.Busiest = timeOf(*line.Busiest)
	}
	return answer, err
}

// windowAndStep finds a curve's window and step.
func (s *Service) windowAndStep(r bolts.Reader, window, at, segment, step string, pieces int64) (bolts.Window, int64, error) {
	ask, err := s.parseWindow(window, at, segment)
	if err != nil {
		return bolts.Window{}, 0, err
	}
	w, err := r.Window(ask)
	if err != nil {
		return w, 0, err
	}
	length, err := parseStep(step, w.Span, pieces)
	return w, length, err
}
