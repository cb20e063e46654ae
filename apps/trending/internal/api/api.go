// Package api holds the arguments and answers of the application's DRPC
// functions, for the topology that serves them and the dashboard that calls
// them. All travel as JSON. Times in answers are UTC, and spans are [From, To).
package api

import "time"

// These are the DRPC functions. FuncModerate and FuncPost are durable.
const (
	FuncTrending   = "trending"            // FuncTrending takes a Request, and returns an Answer.
	FuncTopic      = "topic"               // FuncTopic takes a TopicRequest, and returns a TopicAnswer.
	FuncTimeline   = "trending.timeline"   // FuncTimeline takes a TimelineRequest, and returns a Timeline.
	FuncStatus     = "trending.status"     // FuncStatus takes nothing, and returns a Status.
	FuncModeration = "trending.moderation" // FuncModeration takes Credentials, and returns a Moderation.
	FuncModerate   = "trending.moderate"   // FuncModerate takes a Change, and returns an Outcome.
	FuncPost       = "trending.post"       // FuncPost takes Posts, and returns a Receipt.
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
	N       *int   `json:"n,omitempty"`       // N is the number of topics, from 1 to 10,000. The default is 10.
	Window  string `json:"window,omitempty"`  // Window is a length of time such as 5m, 1h or 7d, or all.
	At      string `json:"at,omitempty"`      // At is the end of the window.
	By      string `json:"by,omitempty"`      // By is posts, authors or rising.
	Search  string `json:"search,omitempty"`  // Search keeps only the topics that contain this text.
	Segment string `json:"segment,omitempty"` // Segment has the form FIELD:VALUE.
	// Details adds Spark and Typical to the first 100 topics.
	Details bool `json:"details,omitempty"`
}

// Answer is a ranking.
type Answer struct {
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
	Posts   int64     `json:"posts"`
	Tagged  int64     `json:"tagged"`  // Tagged counts the posts that have a topic.
	Skipped int64     `json:"skipped"` // Skipped counts the broken rows of the whole input.
	// Repeats counts the rows of the whole input that were skipped because their id was already seen.
	Repeats int64   `json:"repeats,omitempty"`
	By      string  `json:"by"`
	Segment string  `json:"segment,omitempty"`
	Matches *int    `json:"matches,omitempty"` // Matches counts the topics that a search finds, listed or not.
	Notes   []Note  `json:"notes,omitempty"`
	Topics  []Topic `json:"topics"`
}

// A Note explains a limit of an answer.
type Note struct {
	Code string `json:"code"`
	Text string `json:"text"`
}

// These are the codes of notes.
const (
	NoteNoAuthors = "no_authors" // NoteNoAuthors says that posts are counted instead of authors.
	// NoteLittleHistory says that there is too little history to tell what is rising.
	NoteLittleHistory = "little_history"
	NoteNothingRising = "nothing_rising"
	NoteTaggedInexact = "tagged_inexact" // NoteTaggedInexact says that Tagged may still include some removed posts.
	// NotePostsAhead says that some posts are dated after the current minute, and so after the window.
	NotePostsAhead = "posts_ahead"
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
	Spark   []int64 `json:"spark,omitempty"` // Spark counts the posts in equal steps of the window, oldest first.
	Typical *Post   `json:"typical,omitempty"`
}

// Rise holds the extra fields of a topic in a ranking by rising.
type Rise struct {
	Observed int64   `json:"observed"`
	Expected float64 `json:"expected"`
	Score    float64 `json:"score"`
	Copies   float64 `json:"copies"` // Copies is the share of Posts that are not independent voices.
}

// Post is a sample post.
type Post struct {
	// ID names the post in a Change. It is the post's own id, or else a reference.
	ID     string    `json:"id,omitempty"`
	Time   time.Time `json:"time"`
	Author string    `json:"author,omitempty"` // Author names the author in a Change.
	Name   string    `json:"name,omitempty"`   // Name is the author's display name.
	Text   string    `json:"text"`
	Repost bool      `json:"repost,omitempty"`
	Copy   string    `json:"copy,omitempty"` // Copy is a reference to every copy of the post's text.
}

// TopicRequest asks about one topic, in any spelling.
type TopicRequest struct {
	Topic   string `json:"topic"`
	Window  string `json:"window,omitempty"`
	At      string `json:"at,omitempty"`
	Step    string `json:"step,omitempty"` // Step defaults to a round length that gives at most 120 points.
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

	Recent   []Post    `json:"recent,omitempty"`  // Recent has at most 50 posts, newest first.
	Related  []Related `json:"related,omitempty"` // Related has the other topics of Recent, commonest first.
	Repeated *Repeated `json:"repeated,omitempty"`
	Flood    *Flood    `json:"flood,omitempty"`
}

// TopicPoint is one step of a topic's curve.
type TopicPoint struct {
	Time      time.Time `json:"time"`
	Posts     int64     `json:"posts"`
	Authors   int64     `json:"authors"`
	Estimated bool      `json:"estimated,omitempty"`
	Observed  int64     `json:"observed"`           // Observed is the number of independent voices.
	Expected  *float64  `json:"expected,omitempty"` // Expected is absent where there is no history.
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
	Step    string `json:"step,omitempty"` // Step defaults to a round length that gives at most 360 points.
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
	Generated bool     `json:"generated"` // Generated says that the posts are made up.
	Live      bool     `json:"live"`      // Live says that the source is endless, or is being replayed.
	Replay    float64  `json:"replay,omitempty"`
	Durable   bool     `json:"durable"` // Durable says that the state is kept after the process ends.
	Stories   bool     `json:"stories"` // Stories says that the functions for stories are available.
	Zone      string   `json:"zone"`
	Syntax    string   `json:"syntax"`

	Now     time.Time `json:"now"`              // Now is where windows end by default.
	Newest  time.Time `json:"newest,omitzero"`  // Newest is the minute of the newest post.
	Arrived time.Time `json:"arrived,omitzero"` // Arrived is when a post last came, by the wall clock.
	Rate    float64   `json:"rate"`             // Rate is the recent number of posts per second.
	Posts   int64     `json:"posts"`            // Posts counts all posts so far, except the removed ones.
	Skipped int64     `json:"skipped"`
	Repeats int64     `json:"repeats"`
	Faults  []string  `json:"faults"` // Faults describes the first few skipped rows, with their causes.

	// Filtered counts the skipped reposts, and the posts of muted authors.
	Filtered int64 `json:"filtered,omitempty"`
	// Doubted counts the posts dated in an hour that a daylight saving change repeats or skips.
	Doubted int64 `json:"doubted,omitempty"`
	// Doubt names the first doubted post, and says how its time was read.
	Doubt string `json:"doubt,omitempty"`
	// Ahead counts the posts dated after the current minute. They enter the windows when their time comes.
	Ahead   int64 `json:"ahead,omitempty"`
	Edited  int64 `json:"edited,omitempty"`  // Edited counts the posts that an edit replaced.
	Deleted int64 `json:"deleted,omitempty"` // Deleted counts the posts that a deletion notice erased.

	Reading       *Progress `json:"reading,omitempty"` // Reading is set only while files are being read.
	Feeds         []Feed    `json:"feeds,omitempty"`   // Feeds describes the live sources.
	Alerts        *Alerts   `json:"alerts,omitempty"`
	SegmentFields []string  `json:"segment_fields,omitempty"`
	// SegmentsFull lists the segment fields that have reached the limit of values.
	SegmentsFull []string `json:"segments_full,omitempty"`
}

// Posts is posts to count, as JSON Lines.
type Posts struct {
	Lines string `json:"lines"`
	Token string `json:"token"`
}

// Receipt says what happened to a call's posts, edits and deletions.
type Receipt struct {
	Accepted int `json:"accepted"`
	// Repeats counts the posts that were skipped because their id was already seen.
	Repeats int `json:"repeats,omitempty"`
}
