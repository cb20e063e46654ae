package stories

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// An ID names a story by the first of its terms to rise, and the hour in which
// that rose. Editors' decisions are stored under ids, so the form must not change.
type ID struct {
	Hour int64 // Hour is the first minute of the hour.
	Key  postlog.Key
}

const hourLayout = "2006010215"

// String returns the id as in 2015080702-5f3a9c1e.
func (id ID) String() string {
	return fmt.Sprintf("%s-%08x", time.Unix(60*id.Hour, 0).UTC().Format(hourLayout), uint32(id.Key))
}

// ParseID is the inverse of String.
func ParseID(text string) (ID, error) {
	hourText, keyText, _ := strings.Cut(strings.TrimSpace(text), "-")
	hour, hourErr := time.Parse(hourLayout, hourText)
	key, keyErr := strconv.ParseUint(keyText, 16, 32)
	if cmp.Or(hourErr, keyErr) != nil || len(keyText) != 8 {
		return ID{}, fmt.Errorf("%.40q is not a story's id, such as 2015080702-5f3a9c1e", text)
	}
	return ID{tally.MinuteOf(hour.Unix()), postlog.Key(key)}, nil
}

// IndexOf returns the index of the story that an id names, or -1. If no story has that id, it finds a story
// that has the id's term, if that term rose at about the id's time. So an id still works after its story has
// merged with another, and in a window of another length.
func IndexOf(stories []*Story, id ID) int {
	if i := slices.IndexFunc(stories, func(s *Story) bool { return s.ID == id }); i >= 0 {
		return i
	}
	return slices.IndexFunc(stories, func(s *Story) bool {
		r, found := s.rises[id.Key]
		return found && max(r.at-id.Hour, id.Hour-r.at) < 2*tally.Hour
	})
}
