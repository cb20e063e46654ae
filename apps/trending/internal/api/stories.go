package api

import "time"

// These are the DRPC functions for stories.
const (
	FuncStories = "stories" // FuncStories takes a StoriesRequest, and returns Stories.
	FuncStory   = "story"   // FuncStory takes a StoryRequest, and returns a StoryAnswer.
)

// These are the codes of the notes that only stories have. Stories also use [NoteNoAuthors] and
// [NoteLittleHistory].
const (
	// NoteNoBackground says that there are no other posts to learn the common words from.
	NoteNoBackground = "no_background"
	// NoteMissingText says that some of the window's posts came while stories were off.
	NoteMissingText = "missing_text"
)

// StoriesRequest asks for the stories of a window. Every key is optional.
type StoriesRequest struct {
	N *int `json:"n,omitempty"` // N is the number of stories, from 1 to 100. The default is 10.
	// Window is a length of time such as 15m or 6h, or all. The default is 1h.
	Window string `json:"window,omitempty"`
	At     string `json:"at,omitempty"` // At is the end of the window.
	// Search keeps only the stories whose title, terms or tags contain these words.
	Search  string `json:"search,omitempty"`
	Segment string `json:"segment,omitempty"`
}

// Stories is the stories of a window, best first.
type Stories struct {
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
	Posts   int64     `json:"posts"`
	Segment string    `json:"segment,omitempty"`
	Matches *int      `json:"matches,omitempty"` // Matches counts the stories that a search finds, listed or not.
	Notes   []Note    `json:"notes,omitempty"`
	Stories []Story   `json:"stories"`
}

// A Story is a group of terms that rise together because the same posts use them.
type Story struct {
	ID        string   `json:"id"` // ID has only ASCII letters, digits and "-".
	Title     string   `json:"title"`
	Retitled  bool     `json:"retitled,omitempty"` // Retitled says that an editor wrote the title.
	Terms     []string `json:"terms"`              // Terms holds words, phrases and #tags, strongest first.
	Posts     int64    `json:"posts"`              // Posts counts the window's posts that have one of the terms.
	Authors   int64    `json:"authors"`
	Estimated bool     `json:"estimated,omitempty"` // Estimated says that Authors is an estimate.
	// Copies is the share of Posts that are not independent voices.
	Copies  float64   `json:"copies"`
	Score   float64   `json:"score"`
	Since   time.Time `json:"since"`   // Since is when the story began, which may be before the window.
	Samples []Post    `json:"samples"` // Samples has at most five posts, the most representative first.
	// Tags lists the commonest topics of the story. Their counts come from a sample of its posts.
	Tags []Related `json:"tags"`
	// Spark counts the posts in up to 30 equal steps of the window, oldest first.
	Spark []int64 `json:"spark"`
}

// StoryRequest asks about one story.
type StoryRequest struct {
	ID     string `json:"id"`
	Window string `json:"window,omitempty"`
	// At is where the window ends. Without it, a story that has ended is shown in a window from when it was active.
	At      string `json:"at,omitempty"`
	Step    string `json:"step,omitempty"` // Step defaults to a round length that gives at most 120 points.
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
	Recent []Post       `json:"recent"` // Recent has at most 50 posts, newest first. No two of them are copies.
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
	Hide   []string `json:"hide,omitempty"`
	Unhide []string `json:"unhide,omitempty"`
	// Retitle maps ids to titles of at most 200 characters. An empty title restores the story's own.
	Retitle map[string]string `json:"retitle,omitempty"`
	// Join makes each list one story, which keeps the list's first id.
	Join   [][]string `json:"join,omitempty"`
	Unjoin []string   `json:"unjoin,omitempty"` // Unjoin separates stories that were joined to another.

	// Window, At and Segment say where the stories were listed, as in a StoryRequest.
	Window  string `json:"window,omitempty"`
	At      string `json:"at,omitempty"`
	Segment string `json:"segment,omitempty"`
}

// A StoryDecision is what editors have decided about one story.
type StoryDecision struct {
	ID       string `json:"id"`
	Found    string `json:"found"` // Found is the story's own title at the time of the first decision.
	Hidden   bool   `json:"hidden,omitempty"`
	Title    string `json:"title,omitempty"`     // Title is the title that an editor wrote.
	JoinedTo string `json:"joined_to,omitempty"` // JoinedTo is the id of the story that this one was joined to.
}
