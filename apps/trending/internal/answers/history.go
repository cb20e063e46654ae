package answers

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/history"
	"github.com/gust-stream/gust/apps/trending/internal/stories"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/drpc"
)

const (
	// historyLists is how many lists a call's default step aims for: a day at five minutes.
	historyLists = 300
	// sampleBytes limits the text of a cached sample.
	sampleBytes = 1000
)

// History tells what was on a list during a span.
func (s *Service) History(r bolts.Reader, request api.HistoryRequest) (api.History, error) {
	answer, plan, err := s.PlanHistory(r, request, historyLists)
	if err != nil {
		return api.History{}, err
	}
	answer.Entries, answer.Pending, err = s.histories.Answer(r.Context, plan)
	return answer, err
}

// CheckHistory validates a request, without querying the bolts.
func (s *Service) CheckHistory(request api.HistoryRequest) error {
	_, _, err := s.parseHistory(request)
	return err
}

func (s *Service) parseHistory(request api.HistoryRequest) (q history.Query, span bolts.WindowQuery, err error) {
	q.By, q.MinPosts = strings.ToLower(request.By), 1
	if q.By == "" {
		q.By = map[bool]string{true: history.ByStories, false: string(tally.ByRising)}[s.Config.Stories]
	}
	if q.N, err = parseCount(request.N, stories.MaxStories); err != nil {
		return q, span, err
	}
	if q.Window, err = ParseLength(cmp.Or(request.Window, "1h")); err != nil {
		return q, span, drpc.BadArgs("window: %v", err)
	}
	switch tally.Order(q.By) {
	case history.ByStories:
		q.MinPosts, err = s.MinAuthors, s.CheckStories(api.StoriesRequest{})
	case tally.ByRising:
		q.MinPosts, err = s.MinAuthors, s.Check(api.Request{By: q.By})
	case tally.ByPosts, tally.ByAuthors:
	default:
		err = drpc.BadArgs("by: %.40q is not stories, rising, authors or posts", request.By)
	}
	if err != nil {
		return q, span, err
	}
	if request.Step != "" {
		if q.Step, err = ParseLength(request.Step); err != nil {
			return q, span, drpc.BadArgs("step: %v", err)
		}
	}
	if span, err = s.parseWindow("all", request.At, request.Segment); err != nil {
		return q, span, err
	}
	q.Segment = span.Segment
	if !strings.EqualFold(request.Span, "all") {
		if span.Length, err = ParseLength(cmp.Or(request.Span, "24h")); err != nil {
			return q, span, drpc.BadArgs(`span: %v; use "all" for no limit`, err)
		}
	}
	return q, span, nil
}

// PlanHistory returns a history without its entries, and the plan that gives them.
// A default step aims for at most the given number of lists.
func (s *Service) PlanHistory(r bolts.Reader, request api.HistoryRequest, lists int) (api.History, *history.Plan, error) {
	q, ask, err := s.parseHistory(request)
	if err != nil {
		return api.History{}, nil, err
	}
	w, err := r.Window(ask)
	if err != nil {
		return api.History{}, nil, err
	}
	q.Span, q.Retained, q.Lists = w.Span, w.History, lists
	q.Live = s.Config.Endless || s.Config.Serving && s.Reading()
	plan, err := history.NewPlan(r.Context, historySource{s, r, q.Kind}, q)
	if err != nil {
		return api.History{}, nil, err
	}
	answer := api.History{
		From: timeOf(w.Span.From), To: timeOf(w.Span.To), By: q.By, Segment: q.Segment,
		Window: 60 * q.Window, Step: 60 * plan.Step, Lists: plan.Len(),
	}
	if plan.Step > q.Window {
		answer.Notes = append(answer.Notes, api.Note{Code: api.NoteLongStep, Text: "the step is longer than the window, so some posts are in no list"})
	}
	return answer, plan, nil
}

// A historySource is the [history.Source] of one kind of list.
type historySource struct {
	service *Service
	reader  bolts.Reader
	kind    history.Kind
}

func (h historySource) with(ctx context.Context) bolts.Reader {
	h.reader.Context = ctx
	return h.reader
}

func (h historySource) Revision(ctx context.Context) (history.Revision, error) {
	revision, err := h.with(ctx).Revision()
	return history.Revision(revision), err
}

func (h historySource) Progress(ctx context.Context) (history.Progress, error) {
	progress, err := h.with(ctx).Progress()
	return history.Progress(progress), err
}

func (h historySource) Volumes(ctx context.Context, span tally.Span, step int64) ([]history.Volume, error) {
	line, err := h.with(ctx).Timeline(bolts.CurveQuery{Span: span, Step: step, Segment: h.kind.Segment})
	volumes := make([]history.Volume, len(line.Volumes))
	for i, v := range line.Volumes {
		volumes[i] = history.Volume{Posts: v.Posts, Retracted: v.Retracted}
	}
	return volumes, err
}

func (h historySource) List(ctx context.Context, end int64) (rows []history.Row, err error) {
	k := h.kind
	if k.By == history.ByStories {
		return h.stories(h.with(ctx), end)
	}
	answer, err := h.service.Trending(h.with(ctx), api.Request{
		N: &k.N, By: k.By, Window: fmt.Sprint(k.Window, "m"), At: timeOf(end).Format(time.RFC3339), Segment: k.Segment, Details: true,
	})
	for _, t := range answer.Topics {
		rows = append(rows, history.Row{Topic: t.Topic, Title: t.Label, Posts: t.Posts, Authors: t.Authors, Estimated: t.Estimated, Sample: shortened(t.Typical)})
	}
	return rows, err
}

func (h historySource) stories(r bolts.Reader, end int64) (rows []history.Row, err error) {
	l, err := h.service.pastListing(r, h.kind, end)
	if err != nil {
		return nil, err
	}
	for _, story := range l.stories[:min(len(l.stories), h.kind.N)] {
		row := history.Row{Story: story.ID, Title: story.Title, Posts: story.Posts, Authors: story.Authors, Estimated: story.Estimated}
		for _, term := range story.Terms {
			row.Terms = append(row.Terms, xxh3.HashString(strings.TrimPrefix(term, "#")))
		}
		for _, post := range story.Samples {
			row.Samples = append(row.Samples, xxh3.HashString(post.Author+"\n"+post.Text))
		}
		if len(story.Samples) > 0 {
			row.Sample = shortened(&story.Samples[0])
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// pastListing computes a listing without caching it, so that it does not evict the listings of live windows.
func (s *Service) pastListing(r bolts.Reader, kind history.Kind, end int64) (*listing, error) {
	l, err := s.prepare(r, bolts.WindowQuery{Length: kind.Window, At: &end, Segment: kind.Segment, Stories: true})
	if err != nil {
		return nil, err
	}
	return l, s.find(r, l)
}

// shortened returns a copy of a post, with at most sampleBytes of its text.
func shortened(post *api.Post) *api.Post {
	if post == nil {
		return nil
	}
	short := *post
	short.Text = tally.Shorten(short.Text, sampleBytes)
	return &short
}
