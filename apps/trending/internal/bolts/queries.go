package bolts

import (
	"context"
	"maps"
	"slices"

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
	sketchQuery    = "sketches"
	topicQuery     = "topic"
	hiddenQuery    = "hidden"
	decisionsQuery = "decisions"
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

// WindowQuery asks where a window lies and what it holds.
type WindowQuery struct {
	Length  int64  // zero for all
	At      *int64 // its end, or nil for the feed's
	Segment string // from posts.SegmentKey, or empty for all posts
	Rising  bool   // also count the crowds
	Stories bool   // also count the archive's posts
}

// A Window is the answer to a WindowQuery.
type Window struct {
	Span             tally.Span
	History          tally.Span // of the retained posts
	Volume           Volume
	UnsureTagged     int64 // by how much Volume.Tagged may be too high after a removal
	Skipped, Repeats int64
	Syntax           topics.Syntax // the one in use, which an earlier run may have chosen

	// These are set for rising.
	Baseline tally.Span
	Growth   tally.Growth

	Archived []stories.Total // set for stories
}

// Before returns the week before a minute, or what there is of it.
func (w Window) Before(minute int64) tally.Span {
	return tally.Span{From: minute - tally.Week, To: minute}.Since(w.History.From)
}

// Window places a window.
func (r Reader) Window(q WindowQuery) (Window, error) {
	return askOne[Window](r, Totals, everything, windowQuery, q)
}

// CurveQuery asks for the pieces of a span, cut at the multiples of Step.
type CurveQuery struct {
	Span    tally.Span
	Step    int64
	Segment string
}

// Crowd returns everyone's voices in each piece.
func (r Reader) Crowd(q CurveQuery) ([]int64, error) {
	return askOne[[]int64](r, Totals, everything, crowdQuery, q)
}

// A Timeline is the volume of each piece, and the start of the busiest hour.
type Timeline struct {
	Volumes []Volume
	Busiest *int64
}

// Timeline returns the volume of posts over time.
func (r Reader) Timeline(q CurveQuery) (Timeline, error) {
	return askOne[Timeline](r, Totals, everything, volumesQuery, q)
}

// Feed is the ledger, the feed's clock and its posts a second.
type Feed struct {
	Ledger Ledger
	Now    int64
	Rate   float64
	Syntax topics.Syntax
}

// Feed describes the feed.
func (r Reader) Feed() (Feed, error) { return askOne[Feed](r, Totals, everything, feedQuery, nil) }

// TopQuery asks for a ranking of the topics that contain Search.
type TopQuery struct {
	Query  tally.Query
	Search string
	Lower  bool // put topics in lower case before searching them
}

// Top merges the rankings of all tasks. No topic is in two of them.
func (r Reader) Top(q TopQuery) ([]tally.Entry, error) {
	parts, err := core.Ask[[]tally.Entry](r.Context, r.Querier, core.Query{Component: Count, Name: topQuery, Args: q})
	return tally.Best(slices.Concat(parts...), q.Query.N), err
}

// SketchQuery asks for a Sketch of each of some distinct topics.
type SketchQuery struct {
	Topics  []string
	Span    tally.Span
	Latest  bool // as in a tally.Query
	Steps   int64
	Samples int
}

// A Sketch is what a list shows beside a topic.
type Sketch struct {
	Spark  []int64
	Recent []tally.Sample
}

// Sketches returns the sketches by topic.
func (r Reader) Sketches(q SketchQuery) (map[string]Sketch, error) {
	parts, err := core.Ask[map[string]Sketch](r.Context, r.Querier, core.Query{Component: Count, Name: sketchQuery, Args: q})
	sketches := map[string]Sketch{}
	for _, part := range parts {
		maps.Copy(sketches, part)
	}
	return sketches, err
}

// TopicQuery asks about one topic in a span, and for its curve in another too.
type TopicQuery struct {
	Topic        string
	Span, Before tally.Span
	Step         int64
	Samples      int
}

// TopicState is the answer to a TopicQuery.
type TopicState struct {
	Entry         tally.Entry
	Hidden        bool
	Curve, Before []tally.Point
	Recent        []tally.Sample
}

// Topic asks the topic's owner.
func (r Reader) Topic(q TopicQuery) (TopicState, error) {
	return askOne[TopicState](r, Count, tally.ShardOf(q.Topic), topicQuery, q)
}

// Hidden returns those of the topics that are hidden.
func (r Reader) Hidden(topics []string) (map[string]bool, error) {
	return askOne[map[string]bool](r, Count, 0, hiddenQuery, topics)
}

// Decisions returns the moderators' lists.
func (r Reader) Decisions() (Decisions, error) {
	return askOne[Decisions](r, Count, 0, decisionsQuery, nil)
}
