package api

import "time"

// FuncHistory takes a HistoryRequest, and returns a History.
const FuncHistory = "history"

// HistoryRequest asks what was on a list during a span. Every key is optional.
type HistoryRequest struct {
	By      string `json:"by,omitempty"`     // stories, rising, authors or posts; default stories, or rising if they are off
	Span    string `json:"span,omitempty"`   // a length of time, or all; default 24h
	At      string `json:"at,omitempty"`     // where the span ends
	Window  string `json:"window,omitempty"` // the window of each list; default 1h
	Step    string `json:"step,omitempty"`   // the time between two lists; default: a round length that suits the span
	N       *int   `json:"n,omitempty"`      // the length of each list; default 10
	Segment string `json:"segment,omitempty"`
}

// History is everything that was on a list during a span.
type History struct {
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
	By      string    `json:"by"`
	Segment string    `json:"segment,omitempty"`
	Window  int64     `json:"window_seconds"`
	Step    int64     `json:"step_seconds"`
	Lists   int       `json:"lists"` // how many lists the span has
	// Pending is how many of the lists are still being computed. Call again until it is zero.
	Pending int            `json:"pending,omitempty"`
	Notes   []Note         `json:"notes,omitempty"`
	Entries []HistoryEntry `json:"entries"` // in the order in which they entered
}

// A HistoryEntry is a story or a topic that was on the list.
type HistoryEntry struct {
	Story    string    `json:"story,omitempty"` // its id in the list that ends at PeakAt
	Topic    string    `json:"topic,omitempty"`
	Title    string    `json:"title"` // the story's title, or the topic's label
	Entered  time.Time `json:"entered"`
	Last     time.Time `json:"last"` // the end of the last list that had it
	Stayed   int64     `json:"stayed_seconds"`
	PeakRank int       `json:"peak_rank"`
	PeakAt   time.Time `json:"peak_at"` // can be passed as At
	Ranks    []Rank    `json:"ranks"`   // one for each list that had it, oldest first

	// These fields come from the list that ends at PeakAt.
	Posts     int64 `json:"posts"`
	Authors   int64 `json:"authors"`
	Estimated bool  `json:"estimated,omitempty"`
	Sample    *Post `json:"sample,omitempty"`
}

// Rank is an entry's rank in the list that ends at Time.
type Rank struct {
	Time time.Time `json:"time"`
	Rank int       `json:"rank"`
}

// NoteLongStep says that a history's step is longer than its window, so that some posts are in no list.
const NoteLongStep = "long_step"
