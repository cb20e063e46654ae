package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gust-stream/gust/apps/trending/internal/answers"
	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/distinct"
	"github.com/gust-stream/gust/apps/trending/internal/history"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

const (
	// reportLists is how many lists the default step aims for. It can be high, because a report has no timeout.
	reportLists = 1500
	// timelineSteps and curveSteps are the most steps of the timeline, and of an entry's curve.
	timelineSteps = 300
	curveSteps    = 48
	samplePosts   = 5
	defaultN      = 10
	// longestLife is how far back from an entry's last list it may begin. An earlier
	// list comes from a wrong date, such as 1900-01-01 for an empty cell.
	longestLife = 30 * 365 * tally.Day
)

// Check returns the error that Build would return for an invalid request.
func Check(s *answers.Service, request Request) error {
	if strings.EqualFold(request.By, history.ByStories) {
		return s.Check(api.Request{By: request.By})
	}
	return s.CheckHistory(request.history(cmp.Or(request.By, string(tally.ByRising))))
}

func (q Request) history(by string) api.HistoryRequest {
	return api.HistoryRequest{By: by, Span: "all", At: q.At, Window: q.Window, N: q.N, Segment: q.Segment}
}

// A builder gathers one report.
type builder struct {
	*Report
	service *answers.Service
	reader  bolts.Reader
	feed    answers.Feed
	window  int64

	advancing   sync.Mutex // advancing guards done, and orders the calls of progress.
	progress    func(done, total int64)
	done, total int64
}

// Build makes the report of a feed that has ended. It calls progress with how many of its
// steps are done. Their total grows once, when the entries are known.
func Build(s *answers.Service, r bolts.Reader, request Request, progress func(done, total int64)) (*Report, error) {
	if err := Check(s, request); err != nil {
		return nil, err
	}
	b := &builder{service: s, reader: r, progress: progress}
	if err := b.open(&request); err != nil {
		return nil, err
	}
	histories, err := b.histories(request)
	if err != nil {
		return nil, err
	}
	b.drawTimeline(histories[0].Entries)
	for _, h := range histories {
		list, err := b.describe(h)
		if err != nil {
			return nil, err
		}
		if h.By == history.ByStories {
			b.Stories = list
		} else {
			b.Tags = list
		}
	}
	return b.Report, nil
}

// open describes the feed, and gives the request its window.
func (b *builder) open(request *Request) error {
	status, err := b.service.Status(b.reader)
	if err != nil {
		return err
	}
	if b.feed, err = b.service.FeedUpTo(b.reader, request.At, request.Segment); err != nil {
		return err
	}
	request.Window = cmp.Or(request.Window, fmt.Sprint(suitableWindow(b.feed.Minutes), "m"))
	if b.window, err = answers.ParseLength(request.Window); err != nil {
		return err
	}
	b.Report = &Report{
		Version: version, Sources: []string{}, Generated: status.Generated, Zone: status.Zone, Segment: b.feed.Segment, zone: b.service.Times.Zone,
		Posts: b.feed.Volume.Posts, Skipped: status.Skipped, N: *cmp.Or(request.N, new(defaultN)), Window: 60 * b.window,
	}
	b.From, b.To = b.timeOf(b.feed.Span.From), b.timeOf(b.feed.Span.To)
	for _, name := range status.Sources {
		// A report is passed around, and the folders say nothing to its readers.
		if !strings.Contains(name, "://") {
			name = filepath.Base(name)
		}
		b.Sources = append(b.Sources, name)
	}
	if v := b.feed.Volume; v.Authored < v.Posts {
		b.note(api.Note{Code: api.NoteNoAuthors, Text: "some posts have no author, and each of those counts as one"})
	}
	return nil
}

func (b *builder) note(notes ...api.Note) {
	for _, note := range notes {
		if !slices.Contains(b.Notes, note) {
			b.Notes = append(b.Notes, note)
		}
	}
}

func (b *builder) advance() {
	b.advancing.Lock()
	defer b.advancing.Unlock()
	b.done++
	b.progress(b.done, b.total)
}

// histories returns the history of the stories, if the report has them, and the history of the tags.
func (b *builder) histories(request Request) (histories []api.History, err error) {
	kinds := []string{cmp.Or(request.By, string(tally.ByRising))}
	if request.By == "" && b.service.Config.Stories {
		kinds = []string{history.ByStories, kinds[0]}
		if v := b.feed.Volume; v.Archived < v.Posts {
			b.note(api.Note{Code: api.NoteMissingText, Text: "some of these posts were counted while stories were off, so they are in no story"})
		}
	}
	var plans []*history.Plan
	for _, by := range kinds {
		h, plan, err := b.service.PlanHistory(b.reader, request.history(by), reportLists)
		if err != nil {
			return nil, err
		}
		histories = append(histories, h)
		plans = append(plans, plan)
		b.total += int64(plan.Len())
		b.note(h.Notes...)
	}
	var entries int64
	for i, plan := range plans {
		if histories[i].Entries, err = plan.Compute(b.reader.Context, b.advance); err != nil {
			return nil, err
		}
		entries += int64(len(histories[i].Entries))
	}
	b.total += entries
	return histories, nil
}

func (b *builder) drawTimeline(entries []api.HistoryEntry) {
	minutes := b.feed.Minutes
	// The last post before an entry's first list is the one that put it there.
	var keep []int64
	for _, e := range entries {
		n, _ := slices.BinarySearchFunc(minutes, minuteOf(firstList(e.Ranks)), func(p history.Piece, minute int64) int { return cmp.Compare(p.Start, minute) })
		if n > 0 && e.Authors >= b.service.MinAuthors {
			keep = append(keep, minutes[n-1].Start)
		}
	}
	parts := busyPeriods(minutes, b.window, keep)
	var shown int64
	for _, part := range parts {
		shown += part.Len()
	}
	b.quietPeriods = quietPeriods(minutes, b.window, parts)
	busy := shown
	for _, quiet := range b.quietPeriods {
		busy -= quiet.Len()
	}
	step := roundLength(max(busy, shown/4), timelineSteps)
	b.Timeline, b.Between = []Curve{}, b.Posts
	for _, part := range parts {
		c := b.curveOf(minutes, widened(part, step), step)
		b.Timeline = append(b.Timeline, c)
		for _, posts := range c.Posts {
			b.Between -= posts
		}
	}
}

// describe adds to each entry of a history what the lists do not say.
func (b *builder) describe(h api.History) (*List, error) {
	const mostGoroutines = 4
	list := &List{By: h.By, Step: h.Step, Entries: make([]Entry, len(h.Entries))}
	group, ctx := errgroup.WithContext(b.reader.Context)
	group.SetLimit(1) // A task caches only one window of topics.
	if h.By == history.ByStories {
		group.SetLimit(min(runtime.GOMAXPROCS(0), mostGoroutines))
	}
	// Sort the entries with the same peak together, so that the peak's list is computed once.
	slices.SortStableFunc(h.Entries, func(a, b api.HistoryEntry) int { return a.PeakAt.Compare(b.PeakAt) })
	for next := 0; next < len(h.Entries) && ctx.Err() == nil; {
		part, first := h, next
		for next < len(h.Entries) && h.Entries[next].PeakAt.Equal(h.Entries[first].PeakAt) {
			next++
		}
		part.Entries = h.Entries[first:next]
		group.Go(func() error { return b.describePeak(part, list.Entries[first:]) })
	}
	if err := cmp.Or(group.Wait(), b.reader.Context.Err()); err != nil {
		return nil, err
	}
	slices.SortStableFunc(list.Entries, func(a, b Entry) int {
		return cmp.Or(a.Began.Compare(b.Began), a.Entered.Compare(b.Entered), a.Ranks[0].Rank-b.Ranks[0].Rank)
	})
	return list, nil
}

// describePeak describes the entries of a history that all have the same peak, and writes them to the start of
// into.
func (b *builder) describePeak(h api.History, into []Entry) error {
	describe := b.describeTopic
	if h.By == history.ByStories {
		peak, err := b.service.PeakOf(b.reader, h, h.Entries[0])
		if err != nil {
			return err
		}
		describe = func(e *Entry) error { return b.describeStory(e, peak) }
	}
	for i, from := range h.Entries {
		e := b.entryOf(from)
		if err := describe(&e); err != nil {
			return err
		}
		for j := range e.Samples {
			e.Samples[j].Time = e.Samples[j].Time.In(b.zone)
		}
		into[i] = e
		b.advance()
	}
	return nil
}

func (b *builder) entryOf(h api.HistoryEntry) Entry {
	e := Entry{
		Story: h.Story, Topic: h.Topic, Title: h.Title, Entered: h.Entered.In(b.zone), Last: h.Last.In(b.zone),
		Stayed: h.Stayed, PeakRank: h.PeakRank, PeakAt: h.PeakAt.In(b.zone), Samples: []api.Post{},
	}
	for _, rank := range h.Ranks {
		e.Ranks = append(e.Ranks, api.Rank{Time: rank.Time.In(b.zone), Rank: rank.Rank})
	}
	return e
}

// firstList returns the end of the first list in an entry's life.
func firstList(ranks []api.Rank) time.Time {
	earliest := minuteOf(ranks[len(ranks)-1].Time) - longestLife
	return ranks[slices.IndexFunc(ranks, func(r api.Rank) bool { return minuteOf(r.Time) >= earliest })].Time
}

func (e *Entry) life() tally.Span { return tally.Span{From: minuteOf(e.Began), To: minuteOf(e.Last)} }

// frame returns the span and the step of an entry's curve, which shows a little before and after it.
func (b *builder) frame(e *Entry) (tally.Span, int64) {
	span := e.life()
	margin := max(span.Len(), b.window) / 4
	span = overlap(tally.Span{From: span.From - margin, To: span.To + margin}, b.feed.Span)
	// With only a post or two in each step, a curve would show only noise.
	step := roundLength(span.Len(), min(curveSteps, max(curveSteps/3, e.Posts/3)))
	return widened(span, step), step
}

// trace gives an entry its posts on the timeline, within the span of its curve.
func (b *builder) trace(e *Entry, count func(span tally.Span, step int64) ([]history.Piece, error)) error {
	for _, busyPeriod := range b.Timeline {
		step := busyPeriod.Step / 60
		span := overlap(widened(e.Curve.span(), step), busyPeriod.span())
		if span.Len() == 0 {
			continue
		}
		pieces, err := count(span, step)
		if err != nil {
			return err
		}
		e.trace = append(e.trace, b.curveOf(pieces, span, step))
	}
	return nil
}

// upToEnd leaves out what is after the report's end.
func (b *builder) upToEnd(span tally.Span) tally.Span {
	return tally.Span{From: span.From, To: min(span.To, b.feed.Span.To)}
}

func (b *builder) describeStory(e *Entry, peak answers.Peak) error {
	story, count, err := peak.Story(b.reader, e.Story)
	if err != nil {
		return err
	}
	// Its start is judged at its peak, and may be after the first list of a story that was renamed.
	began := story.Since
	if !began.Before(e.Entered) {
		began = e.Entered.Add(-time.Duration(b.window) * time.Minute)
	}
	e.Began = b.timeOf(max(minuteOf(began), b.feed.Span.From))
	e.Terms = story.Terms
	e.Samples = append(e.Samples, story.Samples...)
	e.Uncertain = slices.ContainsFunc(peak.Notes(), func(n api.Note) bool {
		return n.Code == api.NoteNoBackground || n.Code == api.NoteLittleHistory
	})
	life, err := count(e.life())
	if err != nil {
		return err
	}
	e.Posts, e.Authors, e.Estimated = life.Posts, min(life.Posts, life.Authors.Count()), life.Authors.Count() > distinct.Exact

	span, step := b.frame(e)
	around, err := count(b.upToEnd(widened(span, b.Timeline[0].Step/60)))
	if err != nil {
		return err
	}
	var minutes []history.Piece
	for minute, posts := range around.Minutes {
		minutes = append(minutes, history.Piece{Start: minute, Posts: posts})
	}
	e.Curve = b.curveOf(minutes, span, step)
	return b.trace(e, func(tally.Span, int64) ([]history.Piece, error) { return minutes, nil })
}

func (b *builder) describeTopic(e *Entry) error {
	ask := func(span tally.Span, step int64, details bool) (api.TopicAnswer, error) {
		span = b.upToEnd(span)
		return b.service.Topic(b.reader, api.TopicRequest{
			Topic: e.Topic, Segment: b.Segment, Details: details,
			Window: fmt.Sprint(span.Len(), "m"), At: b.timeOf(span.To).UTC().Format(time.RFC3339), Step: fmt.Sprint(step, "m"),
		})
	}
	count := func(span tally.Span, step int64) (pieces []history.Piece, err error) {
		topic, err := ask(span, step, false)
		for _, p := range topic.Points {
			if p.Posts > 0 {
				pieces = append(pieces, history.Piece{Start: minuteOf(p.Time), Posts: p.Posts})
			}
		}
		return pieces, err
	}
	windowTo := func(end time.Time) tally.Span { return tally.Span{From: minuteOf(end) - b.window, To: minuteOf(end)} }

	// A topic begins with its first post in the window of its first list.
	first := windowTo(firstList(e.Ranks))
	pieces, err := count(first, roundLength(b.window, tally.Day))
	if err != nil {
		return err
	}
	if len(pieces) > 0 {
		first = first.Since(pieces[0].Start)
	}
	e.Began = b.timeOf(first.From)
	life, err := ask(e.life(), e.life().Len(), false)
	if err != nil {
		return err
	}
	e.Posts, e.Authors, e.Estimated = life.Posts, life.Authors, life.Estimated
	peak, err := ask(windowTo(e.PeakAt), b.window, true)
	if err != nil {
		return err
	}
	e.Samples = varied(peak.Recent)
	span, step := b.frame(e)
	if pieces, err = count(span, step); err != nil {
		return err
	}
	e.Curve = b.curveOf(pieces, span, step)
	return b.trace(e, count)
}

// varied picks a few posts that differ in their authors and their first words. Originals come first.
func varied(posts []api.Post) []api.Post {
	const opening = 40 // in bytes
	picked := []api.Post{}
	for _, reposts := range [...]bool{false, true} {
		for _, p := range posts {
			alike := func(q api.Post) bool {
				copied := p.Text == q.Text || len(q.Text) >= opening && strings.Contains(p.Text, q.Text[:opening])
				return copied || p.Author != "" && p.Author == q.Author
			}
			if p.Repost == reposts && len(picked) < samplePosts && !slices.ContainsFunc(picked, alike) {
				picked = append(picked, p)
			}
		}
	}
	return picked
}
