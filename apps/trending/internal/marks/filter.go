package marks

import "math/bits"

// A Set is a set of marks. It does not change once it is made. The zero value is empty.
type Set struct {
	members map[Mark]bool
	// hints has a bit for each member. Most lookups are for marks that are not in the set, and a clear bit
	// answers those in a tenth of the map's time.
	hints []uint64
}

// NewSet returns the set of some marks. It never holds zero.
func NewSet(members ...Mark) Set {
	s := Set{make(map[Mark]bool, len(members)), make([]uint64, 1<<bits.Len(uint(len(members))))}
	for _, m := range members {
		if m != 0 {
			s.members[m] = true
			*s.hint(m) |= 1 << (m % 64)
		}
	}
	return s
}

func (s Set) hint(m Mark) *uint64 { return &s.hints[int(m/64)&(len(s.hints)-1)] }

// Empty reports whether the set has no marks.
func (s Set) Empty() bool { return len(s.members) == 0 }

// Has reports whether a mark is in the set.
func (s Set) Has(m Mark) bool {
	return len(s.hints) > 0 && *s.hint(m)&(1<<(m%64)) != 0 && s.members[m]
}

// HasPost reports whether any mark of a post is in the set.
func (s Set) HasPost(author Mark, list List) bool {
	for i := range list.Len() {
		if s.Has(list.At(i)) {
			return true
		}
	}
	return s.Has(author)
}

// A Filter says which posts count. The zero value keeps all.
type Filter struct {
	Removed Set
	Segment Mark // Segment keeps only the posts of one segment, unless it is zero.
}

// KeepsAll reports whether the filter leaves nothing out.
func (f *Filter) KeepsAll() bool { return f.Segment == 0 && f.Removed.Empty() }

// Keeps reports whether a post counts.
func (f *Filter) Keeps(author Mark, list List) bool {
	inSegment := f.Segment == 0
	for i := list.Len() - 1; i >= 0 && !inSegment; i-- {
		inSegment = list.At(i) == f.Segment
	}
	return inSegment && !f.Removed.HasPost(author, list)
}
