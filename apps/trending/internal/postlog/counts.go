package postlog

import (
	"slices"
)

// FrequentQuery asks for the terms that many posts of a scope use. Like the other
// counts of terms, it leaves out bare reposts.
type FrequentQuery struct {
	Scope
	Least uint32 // Least is the fewest posts that a term needs, in all stores together.
}

// Frequent is one store's reply to a FrequentQuery. If a term has Least posts in total, some store has at
// least an equal share of them, so the term is in that store's reply.
type Frequent struct {
	Keys   []Key
	Posts  []uint32
	Others uint32 // Others is the most posts that a term outside Keys can have.
}

// Frequent answers a FrequentQuery. stores is the number of all stores that are asked.
func (s *Store) Frequent(q FrequentQuery, stores int) (Frequent, error) {
	counts := newTable(0)
	err := s.scan(&q.Scope, func(_ *page, e *entry, keys []Key) {
		if e.bare {
			return
		}
		for _, key := range keys {
			counts.increment(key)
		}
	}, nil)
	reply := Frequent{Others: (q.Least - 1) / uint32(stores)}
	for _, slot := range counts.slots {
		if slot.value > reply.Others {
			reply.Keys = append(reply.Keys, slot.key)
			reply.Posts = append(reply.Posts, slot.value)
		}
	}
	return reply, err
}

// MergeFrequent returns, sorted, the keys that may have at least the given number of posts in total. The
// result includes every key that does.
func MergeFrequent(replies []Frequent, least uint32) []Key {
	var unseen uint32 // unseen is the most posts that a term can have if it is in no reply.
	excess := map[Key]uint32{}
	for _, reply := range replies {
		unseen += reply.Others
		for i, key := range reply.Keys {
			excess[key] += reply.Posts[i] - reply.Others
		}
	}
	var keys []Key
	for key, n := range excess {
		if unseen+n >= least {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// CountsQuery asks how many posts use each of some distinct terms, in each of
// some periods of time.
type CountsQuery struct {
	Scope
	Keys []Key
	// The period from Starts[i] to the next start is counted in the column
	// Columns[i]. The first start is not after the scope's.
	Starts  []int64
	Columns []int
	Width   int // Width is the number of columns.
}

// Counts is a reply to a CountsQuery.
type Counts struct {
	Posts []uint32 // Posts counts the posts of each column, with or without the terms.
	All   int64    // All counts the scope's posts, including the bare reposts.
	Terms uint64   // Terms is the sum of each post's number of distinct terms.
	Cells []uint32 // Cells holds the counts, with one row of columns for each key.
}

// Row returns the columns of the ith key.
func (c *Counts) Row(i int) []uint32 { return c.Cells[i*len(c.Posts) : (i+1)*len(c.Posts)] }

// Counts answers a CountsQuery.
func (s *Store) Counts(q CountsQuery) (Counts, error) {
	width := q.Width
	reply := Counts{Posts: make([]uint32, width), Cells: make([]uint32, width*len(q.Keys))}
	rows, minute, column := numbered(q.Keys), q.Span.From-1, 0
	err := s.scan(&q.Scope, func(p *page, e *entry, keys []Key) {
		reply.All++
		if e.bare {
			return
		}
		if at := p.hour + int64(e.minute); at != minute {
			after, _ := slices.BinarySearch(q.Starts, at+1)
			minute, column = at, q.Columns[after-1]
		}
		reply.Posts[column]++
		reply.Terms += uint64(len(keys))
		if len(q.Keys) == 0 {
			return
		}
		for _, key := range keys {
			if row := rows.find(key).value; row > 0 {
				reply.Cells[int(row-1)*width+column]++
			}
		}
	}, nil)
	return reply, err
}

// MergeCounts adds up one or more replies, into the first.
func MergeCounts(replies []Counts) Counts {
	sum := replies[0]
	for _, reply := range replies[1:] {
		sum.All, sum.Terms = sum.All+reply.All, sum.Terms+reply.Terms
		for i, n := range reply.Posts {
			sum.Posts[i] += n
		}
		for i, n := range reply.Cells {
			sum.Cells[i] += n
		}
	}
	return sum
}
