package bolts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gust-stream/gust/core"
)

// MaxSegmentValues is how many values of one field are listed.
const MaxSegmentValues = 1000

// A segmentUse is a number of posts in one segment, and the minute of the newest.
type segmentUse struct {
	Segment       string
	Posts, Newest int64
}

// A segmentList records the values of the segment fields, so that a page can offer them. No count depends on
// it, so a value that is over the limit can still be asked for.
type segmentList struct {
	task   *core.Task
	fields []string
	// uses is keyed by segment. The values that are over the limit share the empty value.
	uses  *core.Table[segmentUse]
	sizes map[string]int // sizes caches the number of listed values of each field.
}

func (c *Config) openSegmentList(t *core.Task) *segmentList {
	return &segmentList{t, c.SegmentFields, core.OpenTable(t, core.StateSpec[segmentUse]{Name: "segments"}), map[string]int{}}
}

func (s *segmentList) fieldOf(segment string) string {
	i := slices.IndexFunc(s.fields, func(field string) bool { return strings.HasPrefix(segment, field+":") })
	if i < 0 {
		return ""
	}
	return s.fields[i]
}

// values returns the uses of a field's listed values. Each Segment holds only the value.
func (s *segmentList) values(field string) (list []segmentUse) {
	for segment, use := range s.uses.Scan(field+":\x00", field+";") {
		use.Segment = segment[len(field)+1:]
		list = append(list, use)
	}
	return list
}

func (s *segmentList) isFull(field string) bool {
	_, full := s.uses.Get(field + ":")
	return full
}

// lacks reports whether no retained post has had a segment.
func (s *segmentList) lacks(segment string) bool {
	_, listed := s.uses.Get(segment)
	return !listed && !s.isFull(s.fieldOf(segment))
}

func (s *segmentList) add(more segmentUse) error {
	key := more.Segment
	if _, listed := s.uses.Get(key); !listed && !s.makeRoom(s.fieldOf(key)) {
		key = s.fieldOf(key) + ":"
	}
	use, found := s.uses.Get(key)
	if !found {
		use.Newest = more.Newest
	}
	s.uses.Set(key, segmentUse{Posts: use.Posts + more.Posts, Newest: max(use.Newest, more.Newest)})
	return nil
}

// makeRoom reserves room for one more value of a field, and reports whether there was any.
func (s *segmentList) makeRoom(field string) bool {
	if _, counted := s.sizes[field]; !counted {
		s.sizes[field] = len(s.values(field))
	}
	if s.sizes[field] < MaxSegmentValues {
		s.sizes[field]++
		return true
	}
	if !s.isFull(field) {
		s.task.Logger().Warn("a segment field has more values than are listed; the others can be asked for by name", "field", field, "limit", MaxSegmentValues)
	}
	return false
}

// expire forgets the values that have no post in or after the given minute.
func (s *segmentList) expire(before int64) {
	for segment, use := range s.uses.Scan("", "") {
		if use.Newest < before {
			s.uses.Delete(segment)
		}
	}
	clear(s.sizes)
}

func (s *segmentList) fullFields() []string {
	return slices.DeleteFunc(slices.Clone(s.fields), func(field string) bool { return !s.isFull(field) })
}

// SegmentValues is the listed values of one field, the commonest first.
type SegmentValues struct {
	Field  string
	Values []string
	Full   bool
}

func (s *segmentList) list(struct{}) (fields []SegmentValues, _ error) {
	for _, field := range s.fields {
		uses, values := s.values(field), SegmentValues{Field: field, Full: s.isFull(field)}
		slices.SortStableFunc(uses, func(a, b segmentUse) int { return cmp.Compare(b.Posts, a.Posts) })
		for _, use := range uses {
			values.Values = append(values.Values, use.Segment)
		}
		fields = append(fields, values)
	}
	return fields, nil
}
