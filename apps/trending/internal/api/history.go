package api

import "time"

// FuncHistory takes a HistoryRequest, and returns a History.
const FuncHistory = "history"

// HistoryRequest asks what was on a list during a span. Every key is optional.
type HistoryRequest struct {
	// By is stories, rising, authors or posts. The default is stories, or rising if stories are off.
	By     string `json:"by,omitempty"`
	Span   string `json:"span,omitempty"`   // Span is a length of time, or all. The default is 24h.
	At     string `json:"at,omitempty"`     // At is the end of the span.
	Window string `json:"window,omitempty"` // Window is the window of each list. The default is 1h.
	// Step is the time between two lists. The default is a round length that suits the span.
	Step    string `json:"step,omitempty"`
	N       *int   `json:"n,omitempty"` // N is the length of each list. The default is 10.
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
	Lists   int       `json:"lists"` // Lists is the number of lists in the span.
	// Pending is how many of the lists are still being computed. Call again until it is zero.
	Pending int            `json:"pending,omitempty"`
	Notes   []Note         `json:"notes,omitempty"`
	Entries []HistoryEntry `json:"entries"` // Entries are in the order in which they entered the list.
}

// A HistoryEntry is a story or a topic that was on the list.
type HistoryEntry struct {
	Story    string    `json:"story,omitempty"` // Story is the story's id in the list that ends at PeakAt.
	Topic    string    `json:"topic,omitempty"`
	Title    string    `json:"title"` // Title is the story's title, or the topic's label.
	Entered  time.Time `json:"entered"`
	Last     time.Time `json:"last"` // Last is the end of the last list that had the entry.
	Stayed   int64     `json:"stayed_seconds"`
	PeakRank int       `json:"peak_rank"`
	PeakAt   time.Time `json:"peak_at"` // PeakAt can be passed as a request's At.
	Ranks    []Rank    `json:"ranks"`   // Ranks has a rank for each list that had the entry, oldest first.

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
