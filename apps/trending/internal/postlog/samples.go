package postlog

import (
	"cmp"
	"slices"
)

// SampleQuery asks for the posts that use any of some distinct terms, and whose
// sample keys are within that term's limit. It leaves out bare reposts.
type SampleQuery struct {
	Scope
	Keys   []Key
	Limits []uint32
}

// Sample answers a SampleQuery, in no order.
func (s *Store) Sample(q SampleQuery) (posts []Post, err error) {
	rows := numbered(q.Keys)
	wanted := func(e *entry, keys []Key) bool {
		if e.bare {
			return false
		}
		for _, key := range keys {
			if row := rows.find(key).value; row > 0 && e.sampleKey <= q.Limits[row-1] {
				return true
			}
		}
		return false
	}
	err = s.fetch(&q.Scope, wanted, func(p *Post) { posts = append(posts, p.clone()) })
	return posts, err
}

// Compare orders posts by time, and then by all else that they hold.
func Compare(a, b Post) int {
	if c := cmp.Compare(a.Unix, b.Unix); c != 0 {
		return c
	}
	return slices.Compare(a.Append(nil), b.Append(nil))
}

// newest keeps the n newest posts, the newest first.
func newest(posts []Post, n int) []Post {
	slices.SortFunc(posts, func(a, b Post) int { return Compare(b, a) })
	return posts[:min(n, len(posts))]
}
