package bolts

import (
	"strings"
	"time"
	"unsafe"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/posts"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// A marker builds the list of marks for a post. Each list is valid until the next call.
type marker struct {
	texter marks.Texter
	buffer []byte
}

// of returns a post's list, given the mark of its text.
func (m *marker) of(post *posts.Post, text marks.Mark) marks.List {
	list := marks.Append(m.buffer[:0], marks.OfPost(post.ID, post.Author, post.Text, post.Time.Unix()))
	list = marks.Append(list, text)
	if handle := handleOf(post); handle != 0 {
		list = marks.Append(list, handle)
	}
	for segment := range strings.Lines(post.Segments) {
		list = marks.Append(list, marks.OfSegment(strings.TrimSuffix(segment, "\n")))
	}
	m.buffer = list
	return marks.List(unsafe.String(&list[0], len(list)))
}

// handleOf returns the mark of a post's handle, or zero if the handle is the same as the author's key.
func handleOf(post *posts.Post) marks.Mark {
	if post.Name == post.Author {
		return 0
	}
	key := posts.AuthorKey(post.Name)
	if key == post.Author || key == "" {
		return 0
	}
	return marks.OfHandle(key)
}

// ofSample returns a sample's marks. It computes them for an old-format sample, which has none.
func (m *marker) ofSample(s *tally.Sample) marks.List {
	if s.Marks != "" {
		return s.Marks
	}
	text, _ := m.texter.Of(s.Text)
	return m.of(&posts.Post{Text: s.Text, Time: time.Unix(s.Unix, 0), Author: s.Author, Name: s.Name}, text)
}

// without returns a filter that leaves out some posts. list is the encoded marks.List of those posts' own
// marks.
func without(list []byte) *marks.Filter {
	return &marks.Filter{Removed: marks.NewSet(marks.List(list).All()...)}
}
