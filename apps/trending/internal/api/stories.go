package api

import "time"

// These are the DRPC functions for stories. Each comment gives the types of the argument and the result.
const (
	FuncStories = "stories" // StoriesRequest, Stories
	FuncStory   = "story"   // StoryRequest, StoryAnswer
)

// These are the codes of the notes that only stories have. Stories also use [NoteNoAuthors] and
// [NoteLittleHistory].
const (
	NoteNoBackground = "no_background" // there are no other posts to learn the common words from
	NoteMissingText  = "missing_text"  // some of the window's posts came while stories were off
)

// StoriesRequest asks for the stories of a window. Every key is optional.
type StoriesRequest struct {
	N       *int   `json:"n,omitempty"`      // 1 to 100; default 10
	Window  string `json:"window,omitempty"` // such as 15m or 6h, or all; default 1h
	At      string `json:"at,omitempty"`     // where the window ends
	Search  string `json:"search,omitempty"` // only stories whose title, terms or tags contain this
	Segment string `json:"segment,omitempty"`
}

// Stories is the stories of a window, best first.
type Stories struct {
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
	Posts   int64     `json:"posts"`
	Segment string    `json:"segment,omitempty"`
	Matches *int      `json:"matches,omitempty"` // with a search: how many stories it finds, listed or not
	Notes   []Note    `json:"notes,omitempty"`
	Stories []Story   `json:"stories"`
}

// A Story is a group of terms that rise together because the same posts use them.
type Story struct {
	ID        string    `json:"id"` // ASCII letters, digits and "-"
	Title     string    `json:"title"`
	Retitled  bool      `json:"retitled,omitempty"` // an editor wrote the title
	Terms     []string  `json:"terms"`              // words, phrases and #tags, strongest first
	Posts     int64     `json:"posts"`              // the window's posts that have one of the terms
	Authors   int64     `json:"authors"`
	Estimated bool      `json:"estimated,omitempty"` // Authors is an estimate
	Copies    float64   `json:"copies"`              // the share of Posts that are not independent voices
	Score     float64   `json:"score"`
	Since     time.Time `json:"since"`   // when it began, which may be before the window
	Samples   []Post    `json:"samples"` // at most five, the most representative first
	Tags      []Related `json:"tags"`    // the commonest topics of its posts; Posts counts within a sample
	Spark     []int64   `json:"spark"`   // posts in up to 30 equal steps of the window, oldest first
}

// StoryRequest asks about one story.
type StoryRequest struct {
	ID     string `json:"id"`
	Window string `json:"window,omitempty"`
	// At is where the window ends. Without it, a story that has ended is shown in a window from when it was active.
	At      string `json:"at,omitempty"`
	Step    string `json:"step,omitempty"` // default: a round length that gives at most 120 points
	Segment string `json:"segment,omitempty"`
}

// StoryAnswer is one story over time.
type StoryAnswer struct {
	Story
	From   time.Time    `json:"from"`
	To     time.Time    `json:"to"`
	Notes  []Note       `json:"notes,omitempty"`
	Step   int64        `json:"step_seconds"`
	Points []StoryPoint `json:"points"`
	Recent []Post       `json:"recent"` // at most 50, newest first, no two of them copies
	Flood  *Flood       `json:"flood,omitempty"`
}

// StoryPoint is one step of a story's curve.
type StoryPoint struct {
	Time  time.Time `json:"time"`
	Posts int64     `json:"posts"`
}

// NoSuchStory starts the error of a call that names a story which is not in the window, or is hidden.
const NoSuchStory = "id: there is no such story"

// A StoryChange is an editor's decision about stories, which it names by id.
type StoryChange struct {
	Hide    []string          `json:"hide,omitempty"`
	Unhide  []string          `json:"unhide,omitempty"`
	Retitle map[string]string `json:"retitle,omitempty"` // at most 200 characters; an empty title undoes it
	Join    [][]string        `json:"join,omitempty"`    // each list becomes one story, with the first one's id
	Unjoin  []string          `json:"unjoin,omitempty"`  // stories that were joined to another

	// Window, At and Segment say where the stories were listed, as in a StoryRequest.
	Window  string `json:"window,omitempty"`
	At      string `json:"at,omitempty"`
	Segment string `json:"segment,omitempty"`
}

// A StoryDecision is what editors have decided about one story.
type StoryDecision struct {
	ID       string `json:"id"`
	Found    string `json:"found"` // its own title at the time of the first decision
	Hidden   bool   `json:"hidden,omitempty"`
	Title    string `json:"title,omitempty"`     // the title that an editor wrote
	JoinedTo string `json:"joined_to,omitempty"` // the id of the story that it is part of
}
