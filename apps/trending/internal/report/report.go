// Package report tells what happened when in a finished feed, as a page or as data.
// docs/history.md is the manual.
package report

import (
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/history"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// version is the version of the JSON form.
const version = 1

// A Request asks for a report. Every field is optional.
type Request struct {
	// By is rising, authors or posts, for a report of tags alone. Without it, the report
	// has the stories, if they are on, and the rising tags.
	By      string
	Window  string // Window is the window of each list. The default is a length that suits the feed.
	At      string // At is where the report ends.
	Segment string
	N       *int // N is the length of each list.
}

// A Report is all that was on the lists of a feed. Its times are in the feed's zone.
// It depends on nothing but the posts, the request and the moderators' decisions.
type Report struct {
	Version   int        `json:"version"`
	Sources   []string   `json:"sources"`
	Generated bool       `json:"generated,omitempty"`
	Zone      string     `json:"zone"`
	Segment   string     `json:"segment,omitempty"`
	From      time.Time  `json:"from"`
	To        time.Time  `json:"to"`
	Posts     int64      `json:"posts"`
	Skipped   int64      `json:"skipped"`
	N         int        `json:"n"`
	Window    int64      `json:"window_seconds"`
	Notes     []api.Note `json:"notes,omitempty"`

	// Timeline has a curve for each busy period. Between is the number of posts outside them.
	Timeline []Curve `json:"timeline"`
	Between  int64   `json:"posts_between"`

	Stories *List `json:"stories,omitempty"`
	Tags    *List `json:"tags"`

	zone         *time.Location
	quietPeriods []tally.Span // quietPeriods holds the parts of the timeline that a page draws compressed.
}

// A List is the history of one kind of list.
type List struct {
	By      string  `json:"by"`
	Step    int64   `json:"step_seconds"`
	Entries []Entry `json:"entries"` // Entries are in the order in which they began.
}

// An Entry is a story or a topic.
type Entry struct {
	Story string   `json:"story,omitempty"`
	Topic string   `json:"topic,omitempty"`
	Title string   `json:"title"`
	Terms []string `json:"terms,omitempty"`

	Began    time.Time  `json:"began"`
	Entered  time.Time  `json:"entered"`
	Last     time.Time  `json:"last"`
	Stayed   int64      `json:"stayed_seconds"`
	PeakRank int        `json:"peak_rank"`
	PeakAt   time.Time  `json:"peak_at"`
	Ranks    []api.Rank `json:"ranks"`

	// Posts and Authors are counted from Began to Last.
	Posts     int64 `json:"posts"`
	Authors   int64 `json:"authors"`
	Estimated bool  `json:"estimated"`
	// Uncertain says that a story had too few posts before it to be distinguished from everyday talk.
	Uncertain bool `json:"uncertain,omitempty"`

	Curve   Curve      `json:"curve"`
	Samples []api.Post `json:"samples"`

	// trace holds the entry's posts in the timeline's steps, with a curve for each busy period that it touches.
	trace []Curve
}

// A Curve is the posts in equal steps.
type Curve struct {
	From  time.Time `json:"from"`
	Step  int64     `json:"step_seconds"`
	Posts []int64   `json:"posts"`
}

func (c Curve) span() tally.Span {
	from := minuteOf(c.From)
	return tally.Span{From: from, To: from + int64(len(c.Posts))*c.Step/60}
}

// curveOf sums the pieces of a span, which starts and ends at multiples of step.
func (r *Report) curveOf(pieces []history.Piece, span tally.Span, step int64) Curve {
	c := Curve{From: r.timeOf(span.From), Step: 60 * step, Posts: make([]int64, span.Len()/step)}
	for _, p := range pieces {
		if span.Holds(p.Start) {
			c.Posts[(p.Start-span.From)/step] += p.Posts
		}
	}
	return c
}

func (r *Report) timeOf(minute int64) time.Time { return time.Unix(60*minute, 0).In(r.zone) }

func minuteOf(t time.Time) int64 { return tally.MinuteOf(t.Unix()) }

// main returns the list that the report is about.
func (r *Report) main() *List {
	if r.Stories != nil {
		return r.Stories
	}
	return r.Tags
}
