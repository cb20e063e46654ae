// Package moderation holds what moderators have decided, and how a change edits
// that. It knows neither tuples nor clocks.
//
// It stores no post's text: a text is named by its reference. So an erasure only
// has to take authors' names and posts' ids out of it.
package moderation

import (
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/posts"
	"github.com/gust-stream/gust/apps/trending/internal/stories"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// An Author is an account as a moderator named it, with what a stored post of it showed.
type Author struct {
	Key    string `json:"key"`          // Key is an id, a handle or a reference, in the form of posts.AuthorKey.
	ID     string `json:"id,omitempty"` // ID is the author's id in the stored post, if one was found.
	Handle string `json:"handle,omitempty"`
}

// Marks returns the marks of the author's posts. A key that is known to be an id is not also treated as a
// handle, because that handle might be somebody else's.
func (a Author) Marks() []marks.Mark {
	if mark, isReference := marks.ParseReference(a.Key); isReference {
		return []marks.Mark{mark}
	}
	list := []marks.Mark{marks.OfAuthor(a.Key)}
	if len(a.Key) > tally.SampleBytes { // A stored post has only the start of such a long name.
		list = append(list, marks.OfAuthor(tally.Shorten(a.Key, tally.SampleBytes)), marks.OfAuthor(tally.Shorten(a.Key, postlog.MaxText)))
	}
	if a.ID != a.Key {
		list = append(list, marks.OfHandle(a.Key))
	}
	if a.ID != a.Key && a.ID != "" {
		list = append(list, marks.OfAuthor(a.ID))
	}
	return list
}

// handle returns the mark of the handle that a stored post showed, or zero.
func (a Author) handle() marks.Mark {
	if a.Handle == "" {
		return 0
	}
	return marks.OfHandle(posts.AuthorKey(a.Handle))
}

// A Group recognises some authors, posts and texts, however each was named before.
type Group struct{ marks, handles marks.Set }

// groupOf returns the group of a selection, and of some more marks.
func groupOf(s Selection, more ...marks.Mark) Group {
	var handles []marks.Mark
	for _, a := range s.Authors {
		handles = append(handles, a.handle())
	}
	return Group{marks.NewSet(append(s.Marks(), more...)...), marks.NewSet(handles...)}
}

// hasAuthor reports whether an author is in the group. It does not compare two handles that both came from
// posts, because two accounts may share a handle.
func (g Group) hasAuthor(a Author) bool {
	own := a.Marks()
	return slices.ContainsFunc(own, g.marks.Has) || slices.ContainsFunc(own, g.handles.Has) || g.marks.Has(a.handle())
}

func (g Group) has(name string) bool { return g.marks.Has(MarkOf(name)) }

// reference names the author without showing who it is.
func (a Author) reference() Author {
	if a.ID != "" {
		return Author{Key: marks.OfAuthor(a.ID).Reference()}
	}
	return Author{Key: a.Marks()[0].Reference()}
}

// MarkOf returns the mark of a post or a text, as a Selection names it.
func MarkOf(name string) marks.Mark {
	if mark, isReference := marks.ParseReference(name); isReference {
		return mark
	}
	return marks.OfID(name)
}

// PostName returns the form in which a post's id is kept. A URL may hold its
// author's name, so it is kept as a reference.
func PostName(id string) string {
	if strings.Contains(id, "://") {
		return marks.OfID(id).Reference()
	}
	return id
}

// A Selection selects posts, including those that arrive later.
type Selection struct {
	Authors []Author `json:"authors,omitempty"`
	Posts   []string `json:"posts,omitempty"` // Posts holds results of PostName, or references.
	Texts   []string `json:"texts,omitempty"` // Texts holds references.
}

// IsEmpty reports whether the selection names nothing.
func (s Selection) IsEmpty() bool { return len(s.Authors)+len(s.Posts)+len(s.Texts) == 0 }

// Marks returns the marks of the selected posts.
func (s Selection) Marks() (list []marks.Mark) {
	for _, a := range s.Authors {
		list = append(list, a.Marks()...)
	}
	for _, name := range slices.Concat(s.Posts, s.Texts) {
		list = append(list, MarkOf(name))
	}
	return list
}

// A Change edits the lists. The audit log stores it.
type Change struct {
	Time    time.Time      `json:"time"`
	Hide    []string       `json:"hide,omitempty"`
	Unhide  []string       `json:"unhide,omitempty"`
	Mute    []Author       `json:"mute,omitempty"`
	Unmute  []Author       `json:"unmute,omitempty"`
	Remove  Selection      `json:"remove,omitzero"`
	Restore Selection      `json:"restore,omitzero"`
	Erase   Selection      `json:"erase,omitzero"`
	Stories []stories.Edit `json:"stories,omitempty"`
}

// IsEmpty reports whether the change does nothing.
func (c Change) IsEmpty() bool {
	return len(c.Hide)+len(c.Unhide)+len(c.Mute)+len(c.Unmute)+len(c.Stories) == 0 && !c.ChangesCounts()
}

// ChangesCounts reports whether the change may alter which stored posts count.
func (c Change) ChangesCounts() bool {
	return !c.Remove.IsEmpty() || !c.Restore.IsEmpty() || !c.Erase.IsEmpty()
}

// OfPosts returns the change without its topics and stories. Muting and removal are never
// split, since each may reveal an author's id or handle, which then holds for both.
func (c Change) OfPosts() Change {
	c.Hide, c.Unhide, c.Stories = nil, nil, nil
	return c
}

// ForAudit returns the change without its stories' subjects, because those hold words from posts.
func (c Change) ForAudit() Change {
	c.Stories = slices.Clone(c.Stories)
	for i := range c.Stories {
		c.Stories[i].Subject = stories.Subject{}
	}
	return c
}

// Redact returns the change with a reference for each author and each post that is
// erased, and whether there was any.
func (c Change) Redact(erased Group) (_ Change, redacted bool) {
	for _, list := range []*[]Author{&c.Mute, &c.Unmute, &c.Remove.Authors, &c.Restore.Authors, &c.Erase.Authors} {
		*list = slices.Clone(*list)
		for i, a := range *list {
			if erased.hasAuthor(a) {
				(*list)[i], redacted = a.reference(), true
			}
		}
	}
	for _, list := range []*[]string{&c.Remove.Posts, &c.Restore.Posts, &c.Erase.Posts} {
		*list = slices.Clone(*list)
		for i, name := range *list {
			if erased.has(name) {
				(*list)[i], redacted = MarkOf(name).Reference(), true
			}
		}
	}
	return c, redacted
}
