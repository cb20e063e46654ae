package tally

import "github.com/gust-stream/gust/apps/trending/internal/distinct"

// A Removal is the authors whose posts do not count. Their posts stay in the
// logs, so that they can be restored, and are left out when a log is read. The
// zero value removes nothing.
type Removal struct {
	hashes map[uint64]bool
	names  map[string]bool // as samples hold them
}

// NewRemoval returns the removal of some authors, given by key.
func NewRemoval(authors []string) Removal {
	r := Removal{map[uint64]bool{}, map[string]bool{}}
	for _, author := range authors {
		r.hashes[distinct.Hash(author)] = true
		r.names[shorten(author)] = true
	}
	return r
}

// Empty reports whether nobody is removed.
func (r Removal) Empty() bool { return len(r.hashes) == 0 }

// HasSampleAuthor reports whether the Author of a Sample is removed.
func (r Removal) HasSampleAuthor(author string) bool { return r.names[author] }

func (r Removal) holds(m *cursor) bool { return m.flags&hasAuthor != 0 && r.hashes[m.author()] }

// Filter returns the mentions of a block that remain. It does not change the
// block, and copies it only if something is removed.
func (r Removal) Filter(block []byte) []byte {
	if r.Empty() {
		return block
	}
	var kept []byte
	pending := 0 // where the mentions start that remain and are not yet in kept
	for m, start := (cursor{block: block}), 0; m.next(); start = m.at {
		if r.holds(&m) {
			kept = append(kept, block[pending:start]...)
			pending = m.at
		}
	}
	if len(kept) == 0 {
		return block[pending:]
	}
	return append(kept, block[pending:]...)
}

// Without returns a log of mentions, or a crowd's log, as it is after a removal.
func (l Log) Without(r Removal) Log {
	if r.Empty() {
		return l
	}
	return func(span Span, visit func(int64, []byte)) error {
		return l(span, func(minute int64, block []byte) { visit(minute, r.Filter(block)) })
	}
}

// Removed is what a removal takes from one minute of a crowd's log.
type Removed struct {
	Posts, Tagged int64
	// Unsure is how many more of the posts may have had a topic.
	Unsure int64
}

// Count counts the removed posts in the whole block of a crowd's minute, which
// has so many posts with a topic.
//
// Older state does not mark the posts that have a topic. For those, the minute's
// totals give the least and the most that a removal can take.
func (r Removal) Count(block []byte, tagged int64) Removed {
	var marked, removedMarked, unmarked, removedUnmarked int64
	for m := (cursor{block: block}); m.next(); {
		all, removed := &unmarked, &removedUnmarked
		if m.flags&isTagged != 0 {
			all, removed = &marked, &removedMarked
		}
		*all++
		if r.holds(&m) {
			*removed++
		}
	}
	taggedUnmarked := tagged - marked
	least := max(0, taggedUnmarked-(unmarked-removedUnmarked))
	most := min(taggedUnmarked, removedUnmarked)
	return Removed{Posts: removedMarked + removedUnmarked, Tagged: removedMarked + least, Unsure: most - least}
}
