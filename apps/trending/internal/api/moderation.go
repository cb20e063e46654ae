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
	// NoteOlderHistory says that some posts were stored by a version that can remove them by author only.
	NoteOlderHistory = "older_history"
	NoteErased       = "erased" // NoteErased says that some of the posts to restore were erased.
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
	Erase   Selection   `json:"erase,omitzero"` // Erase removes posts permanently.
	Stories StoryChange `json:"stories,omitzero"`
	Token   string      `json:"token,omitempty"`
}

// A Selection names the posts that a Change removes, restores or erases. It also covers posts that arrive
// later. Any item may be a reference from an answer, such as "gust:0123456789ab".
type Selection struct {
	Authors []string `json:"authors,omitempty"` // Authors holds ids or handles.
	Posts   []string `json:"posts,omitempty"`   // Posts holds ids.
	Texts   []string `json:"texts,omitempty"`   // Texts selects every copy of each text.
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
	Notes []Note `json:"notes,omitempty"` // Notes say what the change could not do.
}

// Moderation lists what moderators have decided.
type Moderation struct {
	Hidden  []string `json:"hidden"`
	Muted   []string `json:"muted"`
	Removed []string `json:"removed"` // Removed lists the removed authors.
	// Handles has the handle to show for each muted or removed author, where one is known.
	Handles      map[string]string `json:"handles,omitempty"`
	RemovedPosts []Removed         `json:"removed_posts,omitempty"`
	RemovedTexts []Removed         `json:"removed_texts,omitempty"`
	Erased       int               `json:"erased,omitempty"` // Erased counts the erased authors, posts and texts.
	// Blocked counts the topics and authors in the block list.
	Blocked int `json:"blocked"`

	Stories []StoryDecision `json:"stories"` // Stories is sorted by id.
	// Notes is set only over HTTP. It has the notes of the change that was just made.
	Notes []Note `json:"notes,omitempty"`
}

// Removed is a removed post or text.
type Removed struct {
	ID      string `json:"id"`                // ID can be passed in Change.Restore.
	Example *Post  `json:"example,omitempty"` // Example is set if a recent stored post matches.
}

// AuditRequest asks for a page of the audit log.
type AuditRequest struct {
	Token  string `json:"token"`
	N      *int   `json:"n,omitempty"`      // N is the number of actions, from 1 to 1,000. The default is 50.
	Before int64  `json:"before,omitempty"` // Before keeps only the actions with a lower number.
}

// Audit is a page of the audit log, newest first.
type Audit struct {
	Actions []Action `json:"actions"`
	More    bool     `json:"more"` // More says that there are older actions.
}

// An Action is one Change as it was made. It holds references in place of texts and of everything that was erased.
type Action struct {
	Number  int64             `json:"number"` // Number starts at 1.
	Time    time.Time         `json:"time"`
	Change  Change            `json:"change"`
	Handles map[string]string `json:"handles,omitempty"` // Handles has each author's handle, where one is known.
}

// A Flood is the largest group of a topic's or a story's latest posts that are
// copies of one text, or are by one account.
type Flood struct {
	Text     string        `json:"text,omitempty"` // Text is the text of one of the posts.
	Posts    int           `json:"posts"`
	Of       int           `json:"of"`       // Of is the number of posts that were examined.
	Accounts int           `json:"accounts"` // Accounts is the number of accounts that wrote the flood's posts.
	Authors  []FloodAuthor `json:"authors"`  // Authors lists up to 50 of the accounts, the most active first.
	// Campaign removes the flood: it has the texts of the copies, or else the one account.
	Campaign Selection `json:"campaign"`
	// Everyone lists the flood's accounts. Pass it as the Authors of a Selection to remove all of their posts.
	Everyone []string `json:"everyone"`
}

// FloodAuthor is an account that took part in a Flood.
type FloodAuthor struct {
	Author string `json:"author"`         // Author names the account in a Change.
	Name   string `json:"name,omitempty"` // Name is empty if no post of the account is stored with its text.
	Posts  int    `json:"posts"`
}
