package bolts

import (
	"context"
	"maps"

	"github.com/gust-stream/gust/apps/trending/internal/flood"
	"github.com/gust-stream/gust/apps/trending/internal/moderation"
	"github.com/gust-stream/gust/apps/trending/internal/stories"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/apps/trending/internal/topics"
	"github.com/gust-stream/gust/core"
)

const (
	windowQuery    = "window"
	volumesQuery   = "timeline"
	crowdQuery     = "crowd"
	feedQuery      = "feed"
	topQuery       = "top"
	previewQuery   = "sketches"
	topicQuery     = "topic"
	hiddenQuery    = "hidden"
	decisionsQuery = "decisions"
	listsQuery     = "lists"
	shownQuery     = "shown"
	olderQuery     = "older"
	repeatsQuery   = "repeats"
	segmentsQuery  = "segment_values"
	auditQuery     = "audit"
	progressQuery  = "progress"
	revisionQuery  = "revision"
)

// A Reader asks the running bolts, for one request.
type Reader struct {
	Context context.Context
	Querier core.Querier
}

func askOne[Result any](r Reader, component string, key any, name string, args any) (result Result, err error) {
	results, err := core.Ask[Result](r.Context, r.Querier, core.Query{Component: component, Name: name, Keys: []any{key}, Args: args})
	if err != nil {
		return result, err
	}
	return results[0], nil
}

// WindowQuery asks for a window's span and its totals.
type WindowQuery struct {
	Length  int64  // Length is in minutes. Zero means all history.
	At      *int64 // At is the window's end, or nil to end at the feed's clock.
	Segment string // Segment comes from posts.SegmentKey, or is empty for all posts.
	Rising  bool   // Rising also asks for Window.Baseline and Window.Growth.
	Stories bool   // Stories also asks for Window.Archived.
}

// A Window is the answer to a WindowQuery.
type Window struct {
	Segment          string
	Span             tally.Span
	History          tally.Span // History is the span of the retained posts.
	Volume           Volume
	UnsureTagged     int64 // UnsureTagged is by how much Volume.Tagged may be too high after a removal.
	Skipped, Repeats int64
	Syntax           topics.Syntax // Syntax is the syntax in use, which an earlier run may have chosen.
	UnknownSegment   bool          // UnknownSegment says that no retained post has had the segment.
	// Ahead counts the posts dated after the current minute, if the window has no given end.
	Ahead int64

	// Baseline and Growth are set only if the query has Rising.
	Baseline tally.Span
	Growth   tally.Growth

	Archived []stories.Total // Archived is set only if the query has Stories.
}

// Before returns the week before a minute, or the part of that week that has history.
func (w Window) Before(minute int64) tally.Span {
	return tally.Span{From: minute - tally.Week, To: minute}.Since(w.History.From)
}

// Window returns a window's span and its totals.
func (r Reader) Window(q WindowQuery) (Window, error) {
	return askOne[Window](r, Totals, everything, windowQuery, q)
}

// CurveQuery asks for the pieces of a span, cut at the multiples of Step.
type CurveQuery struct {
	Span    tally.Span
	Step    int64
	Segment string
	Busiest int64 // Busiest is the length of a Timeline's busiest window, or zero for a clock hour.
}

// Crowd returns the number of voices of all posts in each piece.
func (r Reader) Crowd(q CurveQuery) ([]int64, error) {
	return askOne[[]int64](r, Totals, everything, crowdQuery, q)
}

// A Timeline is the volume of each piece, and the end of the busiest window.
type Timeline struct {
	Volumes []Volume
	Busiest *int64
}

// Timeline returns the volume of posts over time.
func (r Reader) Timeline(q CurveQuery) (Timeline, error) {
	return askOne[Timeline](r, Totals, everything, volumesQuery, q)
}

// Feed is the ledger, the feed's clock and its rate in posts per second.
type Feed struct {
	Ledger Ledger
	Now    int64
	Rate   float64
	Syntax topics.Syntax

	HasNewest  bool
	Ahead      int64    // Ahead counts the posts dated after the current minute.
	FullFields []string // FullFields names the segment fields that have more values than are listed.
}

// Feed describes the feed.
func (r Reader) Feed() (Feed, error) { return askOne[Feed](r, Totals, everything, feedQuery, nil) }

// TopQuery asks for a ranking of the topics that contain Search.
type TopQuery struct {
	Query        tally.Query
	Search       string
	Lower        bool // Lower puts topics in lower case before they are searched.
	Segment      string
	CountMatches bool
}

// A Ranking is the answer to a TopQuery.
type Ranking struct {
	Entries []tally.Entry
	Matches int // Matches counts the topics with posts that the search finds, if CountMatches was set.
}

// Top merges the rankings of all tasks. No topic is in two of them.
func (r Reader) Top(q TopQuery) (all Ranking, _ error) {
	parts, err := core.Ask[Ranking](r.Context, r.Querier, core.Query{Component: Count, Name: topQuery, Args: q})
	for _, part := range parts {
		all = Ranking{append(all.Entries, part.Entries...), all.Matches + part.Matches}
	}
	all.Entries = tally.Best(all.Entries, q.Query.N)
	return all, err
}

// PreviewQuery asks for a Preview of each of some distinct topics.
type PreviewQuery struct {
	Topics  []string
	Span    tally.Span
	Latest  bool // Latest has the same meaning as in [tally.Query].
	Steps   int64
	Samples int
	Segment string
}

// A Preview is what a list shows beside a topic.
type Preview struct {
	Spark  []int64
	Recent []tally.Sample
}

// Previews returns the previews by topic.
func (r Reader) Previews(q PreviewQuery) (map[string]Preview, error) {
	parts, err := core.Ask[map[string]Preview](r.Context, r.Querier, core.Query{Component: Count, Name: previewQuery, Args: q})
	previews := map[string]Preview{}
	for _, part := range parts {
		maps.Copy(previews, part)
	}
	return previews, err
}

// TopicQuery asks about one topic in a span, and for its curve in the span Before.
type TopicQuery struct {
	Topic        string
	Span, Before tally.Span
	Step         int64
	// Samples is the number of recent posts to return. If it is not zero, the query also looks for a flood.
	Samples int
	Segment string
}

// TopicState is the answer to a TopicQuery.
type TopicState struct {
	Entry         tally.Entry
	Hidden        bool
	Curve, Before []tally.Point
	Recent        []tally.Sample
	Flood         flood.Flood
}

// Topic asks the task that owns the topic.
func (r Reader) Topic(q TopicQuery) (TopicState, error) {
	return askOne[TopicState](r, Count, tally.ShardOf(q.Topic), topicQuery, q)
}

// Hidden returns those of the topics that are hidden.
func (r Reader) Hidden(topics []string) (map[string]bool, error) {
	return askOne[map[string]bool](r, Count, 0, hiddenQuery, topics)
}

// Decisions returns what stories need of the moderators' lists.
func (r Reader) Decisions() (Decisions, error) {
	return askOne[Decisions](r, Count, 0, decisionsQuery, nil)
}

// Lists returns the moderators' lists.
func (r Reader) Lists() (moderation.Lists, error) {
	return askOne[moderation.Lists](r, Count, 0, listsQuery, nil)
}

// Shown reports whether a post may be shown: its author is not muted, and it has no hidden topic.
func (r Reader) Shown(s tally.Sample) (bool, error) { return askOne[bool](r, Count, 0, shownQuery, s) }

// Older describes the posts that an older version stored without marks. They can be removed by author only.
type Older struct{ Posts, Newest int64 }

// Older counts the posts that can be removed by author only.
func (r Reader) Older() (Older, error) { return askOne[Older](r, Totals, everything, olderQuery, nil) }

// Repeats returns how many rows of a committed [Posted] were skipped because their id was already seen.
func (r Reader) Repeats(call int64) (int, error) {
	return askOne[int](r, Totals, everything, repeatsQuery, call)
}

// Segments lists the values of each segment field.
func (r Reader) Segments() ([]SegmentValues, error) {
	return askOne[[]SegmentValues](r, Totals, everything, segmentsQuery, nil)
}

// Audit returns a page of the audit log, the newest action first.
func (r Reader) Audit(q AuditQuery) ([]Action, error) {
	return askOne[[]Action](r, Totals, everything, auditQuery, q)
}
