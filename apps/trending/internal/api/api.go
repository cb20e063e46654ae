// Package api holds the arguments and answers of the application's DRPC
// functions, for the topology that serves them and the dashboard that calls
// them. All travel as JSON. Times in answers are UTC, and spans are [From, To).
package api

import "time"

// These are the DRPC functions. Each comment gives the types of the argument and the result.
const (
	FuncTrending   = "trending"            // Request, Answer
	FuncTopic      = "topic"               // TopicRequest, TopicAnswer
	FuncTimeline   = "trending.timeline"   // TimelineRequest, Timeline
	FuncStatus     = "trending.status"     // nothing, Status
	FuncModeration = "trending.moderation" // Credentials, Moderation
	FuncModerate   = "trending.moderate"   // Change, Outcome; durable
	FuncPost       = "trending.post"       // Posts, Receipt; durable
)

// Function returns the name under which a topology serves a function. Only the
// topology "trending" has the plain names, so that several can share a server.
func Function(topology, function string) string {
	if topology == "" || topology == "trending" {
		return function
	}
	return topology + "." + function
}

// Request asks for a ranking. Every key is optional.
type Request struct {
	N       *int   `json:"n,omitempty"`       // 1 to 10,000; default 10
	Window  string `json:"window,omitempty"`  // such as 5m, 1h, 7d, or all
	At      string `json:"at,omitempty"`      // where the window ends
	By      string `json:"by,omitempty"`      // posts, authors or rising
	Search  string `json:"search,omitempty"`  // only topics that contain this
	Segment string `json:"segment,omitempty"` // FIELD:VALUE
	// Details adds Spark and Typical to the first 100 topics.
	Details bool `json:"details,omitempty"`
}

// Answer is a ranking.
type Answer struct {
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
	Posts   int64     `json:"posts"`
	Tagged  int64     `json:"tagged"`            // posts with a topic
	Skipped int64     `json:"skipped"`           // broken rows, in the whole input
	Repeats int64     `json:"repeats,omitempty"` // rows left out for their id, in the whole input
	By      string    `json:"by"`
	Segment string    `json:"segment,omitempty"`
	Matches *int      `json:"matches,omitempty"` // with a search: how many topics it finds, listed or not
	Notes   []Note    `json:"notes,omitempty"`
	Topics  []Topic   `json:"topics"`
}

// A Note explains a limit of an answer.
type Note struct {
	Code string `json:"code"`
	Text string `json:"text"`
}

// These are the codes of notes.
const (
	NoteNoAuthors     = "no_authors"     // posts are counted instead of authors
	NoteLittleHistory = "little_history" // there is too little history to tell what is rising
	NoteNothingRising = "nothing_rising"
	NoteTaggedInexact = "tagged_inexact" // Tagged may still include some removed posts
	NotePostsAhead    = "posts_ahead"    // some posts are dated after the current minute, and so after the window
)

// Topic is a line of a ranking.
type Topic struct {
	Topic   string `json:"topic"`
	Label   string `json:"label"`
	Posts   int64  `json:"posts"`
	Authors int64  `json:"authors"`
	// Estimated says that Authors, and Observed if it is there, are estimates.
	Estimated bool `json:"estimated,omitempty"`
	*Rise
	Spark   []int64 `json:"spark,omitempty"` // posts in equal steps of the window, oldest first
	Typical *Post   `json:"typical,omitempty"`
}

// Rise holds the extra fields of a topic in a ranking by rising.
type Rise struct {
	Observed int64   `json:"observed"`
	Expected float64 `json:"expected"`
	Score    float64 `json:"score"`
	Copies   float64 `json:"copies"` // the share of Posts that are not independent voices
}

// Post is a sample post.
type Post struct {
	ID     string    `json:"id,omitempty"` // for use in a Change: the post's own id, or else a reference
	Time   time.Time `json:"time"`
	Author string    `json:"author,omitempty"` // for use in a Change
	Name   string    `json:"name,omitempty"`   // the author's name to show
	Text   string    `json:"text"`
	Repost bool      `json:"repost,omitempty"`
	Copy   string    `json:"copy,omitempty"` // a reference to every copy of its text
}

// TopicRequest asks about one topic, in any spelling.
type TopicRequest struct {
	Topic   string `json:"topic"`
	Window  string `json:"window,omitempty"`
	At      string `json:"at,omitempty"`
	Step    string `json:"step,omitempty"` // default: a round length that gives at most 120 points
	Segment string `json:"segment,omitempty"`
	// Details adds the points' Expected, and Recent, Related, Repeated and Flood.
	Details bool `json:"details,omitempty"`
}

// TopicAnswer is one topic over time. A hidden topic has no posts.
type TopicAnswer struct {
	Topic     string       `json:"topic"`
	Label     string       `json:"label"`
	From      time.Time    `json:"from"`
	To        time.Time    `json:"to"`
	Posts     int64        `json:"posts"`
	Authors   int64        `json:"authors"`
	Estimated bool         `json:"estimated,omitempty"`
	Hidden    bool         `json:"hidden,omitempty"`
	Step      int64        `json:"step_seconds"`
	Points    []TopicPoint `json:"points"`

	Recent   []Post    `json:"recent,omitempty"`  // at most 50, newest first
	Related  []Related `json:"related,omitempty"` // the other topics of Recent, commonest first
	Repeated *Repeated `json:"repeated,omitempty"`
	Flood    *Flood    `json:"flood,omitempty"`
}

// TopicPoint is one step of a topic's curve.
type TopicPoint struct {
	Time      time.Time `json:"time"`
	Posts     int64     `json:"posts"`
	Authors   int64     `json:"authors"`
	Estimated bool      `json:"estimated,omitempty"`
	Observed  int64     `json:"observed"`           // as in Rise
	Expected  *float64  `json:"expected,omitempty"` // absent where there is no history
}

// Related is a topic that occurs beside another.
type Related struct {
	Topic string `json:"topic"`
	Label string `json:"label"`
	Posts int    `json:"posts"`
}

// Repeated is the text that most recent posts share, not counting reposts.
type Repeated struct {
	Text    string `json:"text"`
	Posts   int    `json:"posts"`
	Authors int    `json:"authors"`
}

// TimelineRequest asks for the volume of posts over time.
type TimelineRequest struct {
	Window  string `json:"window,omitempty"`
	At      string `json:"at,omitempty"`
	Step    string `json:"step,omitempty"` // default: a round length that gives at most 360 points
	Segment string `json:"segment,omitempty"`
	// Busiest is the length of the window that [Timeline.Busiest] describes. The default is a clock hour.
	Busiest string `json:"busiest,omitempty"`
}

// Timeline is the volume of posts over time.
type Timeline struct {
	From   time.Time       `json:"from"`
	To     time.Time       `json:"to"`
	Step   int64           `json:"step_seconds"`
	Points []TimelinePoint `json:"points"`
	// Busiest is the end of the hour, or of the window, with the most posts. It can be passed as At.
	Busiest time.Time `json:"busiest,omitzero"`
	Notes   []Note    `json:"notes,omitempty"`
}

// TimelinePoint is one step of a timeline.
type TimelinePoint struct {
	Time   time.Time `json:"time"`
	Posts  int64     `json:"posts"`
	Tagged int64     `json:"tagged"`
}

// Status describes the feed. It is cheap to ask for.
type Status struct {
	Sources   []string `json:"sources"`
	Generated bool     `json:"generated"` // the posts are made up
	Live      bool     `json:"live"`      // the source is endless, or is being replayed
	Replay    float64  `json:"replay,omitempty"`
	Durable   bool     `json:"durable"` // the state is kept after the process ends
	Stories   bool     `json:"stories"` // the functions for stories are available
	Zone      string   `json:"zone"`
	Syntax    string   `json:"syntax"`

	Now     time.Time `json:"now"`              // where windows end by default
	Newest  time.Time `json:"newest,omitzero"`  // the minute of the newest post
	Arrived time.Time `json:"arrived,omitzero"` // when a post last came, by the wall clock
	Rate    float64   `json:"rate"`             // recent posts per second
	Posts   int64     `json:"posts"`            // ever counted, and not removed
	Skipped int64     `json:"skipped"`
	Repeats int64     `json:"repeats"`
	Faults  []string  `json:"faults"` // the first few skipped rows, with their causes

	Filtered int64  `json:"filtered,omitempty"` // reposts that were skipped, and posts of muted authors
	Doubted  int64  `json:"doubted,omitempty"`  // posts dated in an hour that a daylight saving change repeats or skips
	Doubt    string `json:"doubt,omitempty"`    // the first doubted post, and how its time was read
	Ahead    int64  `json:"ahead,omitempty"`    // posts dated after the current minute; they count when that time comes
	Edited   int64  `json:"edited,omitempty"`   // posts that an edit replaced
	Deleted  int64  `json:"deleted,omitempty"`  // posts that a deletion notice erased

	Reading       *Progress `json:"reading,omitempty"` // only while files are being read
	Feeds         []Feed    `json:"feeds,omitempty"`   // the live sources
	Alerts        *Alerts   `json:"alerts,omitempty"`
	SegmentFields []string  `json:"segment_fields,omitempty"`
	SegmentsFull  []string  `json:"segments_full,omitempty"` // the fields that have reached the limit of values
}

// Posts is posts to count, as JSON Lines.
type Posts struct {
	Lines string `json:"lines"`
	Token string `json:"token"`
}

// Receipt says what happened to a call's posts, edits and deletions.
type Receipt struct {
	Accepted int `json:"accepted"`
	Repeats  int `json:"repeats,omitempty"` // skipped because their id was already seen
}
