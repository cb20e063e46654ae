package moderation

import (
	"maps"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/stories"
)

// Lists is all that moderators have decided. It is stored as JSON.
type Lists struct {
	// Hidden holds the keys of the topics that no answer shows.
	Hidden  map[string]bool `json:"hidden"`
	Muted   map[string]bool `json:"muted"`   // Muted holds the authors whose new posts are dropped.
	Removed map[string]bool `json:"removed"` // Removed holds the authors whose posts do not count.
	// Known holds the muted and removed authors whose posts were found.
	Known  map[string]Author `json:"known,omitempty"`
	Posts  map[string]bool   `json:"posts,omitempty"`  // Posts holds the removed posts.
	Texts  map[string]bool   `json:"texts,omitempty"`  // Texts holds the texts whose copies are removed.
	Erased []marks.Mark      `json:"erased,omitempty"` // Erased is sorted.
	// Erasures is how many authors, posts and texts Erased stands for.
	Erasures int `json:"erasures,omitempty"`

	Stories  stories.Decisions `json:"stories,omitempty"`
	Revision int64             `json:"revision,omitempty"` // Revision grows with each change.
}

// NewLists returns lists with nothing in them.
func NewLists() *Lists {
	return &Lists{
		Hidden: map[string]bool{}, Muted: map[string]bool{}, Removed: map[string]bool{}, Known: map[string]Author{},
		Posts: map[string]bool{}, Texts: map[string]bool{}, Stories: stories.Decisions{},
	}
}

// Author returns what is known of a listed author.
func (l *Lists) Author(key string) Author {
	if a, found := l.Known[key]; found {
		return a
	}
	return Author{Key: key}
}

// Apply makes a change. If a change both does and undoes something, the undoing wins.
func (l *Lists) Apply(c Change) {
	for _, topic := range c.Hide {
		l.Hidden[topic] = true
	}
	for _, topic := range c.Unhide {
		delete(l.Hidden, topic)
	}
	l.addAuthors(l.Muted, c.Mute)
	l.addAuthors(l.Removed, c.Remove.Authors)
	for _, name := range c.Remove.Posts {
		l.Posts[name] = true
	}
	for _, name := range c.Remove.Texts {
		l.Texts[name] = true
	}
	l.Stories.Apply(c.Stories)
	l.dropAuthors(l.Muted, groupOf(Selection{Authors: c.Unmute}))
	l.dropRemoved(groupOf(c.Restore))
	l.erase(c)
	maps.DeleteFunc(l.Known, func(key string, _ Author) bool { return !l.Muted[key] && !l.Removed[key] })
	l.Revision++
}

func (l *Lists) addAuthors(list map[string]bool, authors []Author) {
	for _, a := range authors {
		list[a.Key] = true
		if a.ID != "" {
			l.Known[a.Key] = a
		}
	}
}

func (l *Lists) dropAuthors(list map[string]bool, g Group) {
	if !g.marks.Empty() {
		maps.DeleteFunc(list, func(key string, _ bool) bool { return g.hasAuthor(l.Author(key)) })
	}
}

func (l *Lists) dropRemoved(g Group) {
	if g.marks.Empty() {
		return
	}
	l.dropAuthors(l.Removed, g)
	for _, list := range []map[string]bool{l.Posts, l.Texts} {
		maps.DeleteFunc(list, func(name string, _ bool) bool { return g.has(name) })
	}
}

// erase keeps only the marks of what a change erases. Anything erased is removed from the other lists, even if
// the same change or a later one adds it there.
func (l *Lists) erase(c Change) {
	before := groupOf(Selection{}, l.Erased...)
	for _, a := range c.Erase.Authors {
		if !before.hasAuthor(a) {
			l.Erasures++
		}
	}
	for _, name := range slices.Concat(c.Erase.Posts, c.Erase.Texts) {
		if !before.has(name) {
			l.Erasures++
		}
	}
	l.Erased = inOrder(slices.Concat(l.Erased, c.Erase.Marks()))
	erased := l.ErasedBy(c)
	l.dropAuthors(l.Muted, erased)
	l.dropRemoved(erased)
	l.Stories.Forget(erased.marks)
}

// ErasedBy returns all that is erased once a change is made.
func (l *Lists) ErasedBy(c Change) Group { return groupOf(c.Erase, l.Erased...) }

// MutedMarks returns the marks of the muted authors, in order.
func (l *Lists) MutedMarks() []marks.Mark { return inOrder(l.authorMarks(l.Muted)) }

// RemovedMarks returns the marks of the posts that do not count, in order. The erased ones are among them.
func (l *Lists) RemovedMarks() []marks.Mark {
	list := append(l.authorMarks(l.Removed), l.Erased...)
	for _, names := range []map[string]bool{l.Posts, l.Texts} {
		for name := range names {
			list = append(list, MarkOf(name))
		}
	}
	return inOrder(list)
}

func (l *Lists) authorMarks(keys map[string]bool) (list []marks.Mark) {
	for key := range keys {
		list = append(list, l.Author(key).Marks()...)
	}
	return list
}

func inOrder(list []marks.Mark) []marks.Mark {
	slices.Sort(list)
	return slices.Compact(list)
}
