package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"
)

// FuncAudit takes an AuditRequest, and returns an Audit.
const FuncAudit = "trending.audit"

// These are the codes of an Outcome's notes.
const (
	NoteOlderHistory = "older_history" // some posts were stored by a version that can remove them by author only
	NoteErased       = "erased"        // some of what was to be restored is erased
)

// Credentials show that the caller may moderate.
type Credentials struct {
	Token string `json:"token"`
}

// Change is a moderator's decision. Topics may have any spelling.
type Change struct {
	Hide    []string    `json:"hide,omitempty"`
	Unhide  []string    `json:"unhide,omitempty"`
	Mute    []string    `json:"mute,omitempty"`
	Unmute  []string    `json:"unmute,omitempty"`
	Remove  Selection   `json:"remove,omitzero"`
	Restore Selection   `json:"restore,omitzero"`
	Erase   Selection   `json:"erase,omitzero"` // removes permanently
	Stories StoryChange `json:"stories,omitzero"`
	Token   string      `json:"token,omitempty"`
}

// A Selection names the posts that a Change removes, restores or erases. It also covers posts that arrive
// later. Any item may be a reference from an answer, such as "gust:0123456789ab".
type Selection struct {
	Authors []string `json:"authors,omitempty"` // by id or by handle
	Posts   []string `json:"posts,omitempty"`   // by id
	Texts   []string `json:"texts,omitempty"`   // each selects every copy of that text
}

// UnmarshalJSON refuses any other shape, and says which one is right.
func (s *Selection) UnmarshalJSON(data []byte) error {
	type plain Selection
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if decoder.Decode((*plain)(s)) != nil {
		return fmt.Errorf(`remove, restore and erase take {"authors": […], "posts": […], "texts": […]}, each a list of strings, not %.80s`, data)
	}
	return nil
}

// Outcome is the answer to a Change.
type Outcome struct {
	Notes []Note `json:"notes,omitempty"` // what the change could not do
}

// Moderation lists what moderators have decided.
type Moderation struct {
	Hidden  []string `json:"hidden"`
	Muted   []string `json:"muted"`
	Removed []string `json:"removed"` // authors
	// Handles has the handle to show for each muted or removed author, where one is known.
	Handles      map[string]string `json:"handles,omitempty"`
	RemovedPosts []Removed         `json:"removed_posts,omitempty"`
	RemovedTexts []Removed         `json:"removed_texts,omitempty"`
	Erased       int               `json:"erased,omitempty"` // authors, posts and texts
	Blocked      int               `json:"blocked"`          // topics and authors in the block list

	Stories []StoryDecision `json:"stories"`         // in the order of their ids
	Notes   []Note          `json:"notes,omitempty"` // over HTTP, the notes of the change that was just made
}

// Removed is a removed post or text.
type Removed struct {
	ID      string `json:"id"`                // pass this to Restore
	Example *Post  `json:"example,omitempty"` // if one is among the recent stored posts
}

// AuditRequest asks for a page of the audit log.
type AuditRequest struct {
	Token  string `json:"token"`
	N      *int   `json:"n,omitempty"`      // 1 to 1,000; default 50
	Before int64  `json:"before,omitempty"` // only the actions with a lower number
}

// Audit is a page of the audit log, newest first.
type Audit struct {
	Actions []Action `json:"actions"`
	More    bool     `json:"more"` // there are older actions
}

// An Action is one Change as it was made. It holds references in place of texts and of everything that was erased.
type Action struct {
	Number  int64             `json:"number"` // from 1
	Time    time.Time         `json:"time"`
	Change  Change            `json:"change"`
	Handles map[string]string `json:"handles,omitempty"` // as in a Moderation
}

// A Flood is the largest group of a topic's or a story's latest posts that are
// copies of one text, or are by one account.
type Flood struct {
	Text     string        `json:"text,omitempty"` // one of the posts
	Posts    int           `json:"posts"`
	Of       int           `json:"of"`       // how many posts were examined
	Accounts int           `json:"accounts"` // how many accounts wrote the flood's posts
	Authors  []FloodAuthor `json:"authors"`  // up to 50 of those accounts, the most active first
	// Campaign removes the flood: it has the texts of the copies, or else the one account.
	Campaign Selection `json:"campaign"`
	// Everyone lists the flood's accounts. Pass it as the Authors of a Selection to remove all of their posts.
	Everyone []string `json:"everyone"`
}

// FloodAuthor is an account that took part in a Flood.
type FloodAuthor struct {
	Author string `json:"author"`         // for use in a Change
	Name   string `json:"name,omitempty"` // empty if no post of theirs is stored with its text
	Posts  int    `json:"posts"`
}
