package alerts

import (
	"slices"
	"time"
)

const (
	// quietTime is how long a breakout must be absent from the lists before it can alert again.
	quietTime = 30 * time.Minute
	// longestMemory is the age at which a breakout is forgotten even without checks, as when the process was
	// down.
	longestMemory = 2 * time.Hour

	maxBreakouts = 1000
	maxHashes    = 24 // maxHashes limits the hashes of each kind in one identity.
)

// An identity recognises an event, by hashes alone. Each list has the newest last.
type identity struct {
	// Marks holds the hashes of a story's ids and sample posts. It is empty for a tag that has no story.
	Marks []uint64 `json:"marks,omitempty"`
	Terms []uint64 `json:"terms,omitempty"`
	Tags  []uint64 `json:"tags,omitempty"`
}

func (id identity) plus(newer identity) identity {
	join := func(old, added []uint64) []uint64 {
		all := slices.DeleteFunc(slices.Clone(old), func(h uint64) bool { return slices.Contains(added, h) })
		all = append(all, added...)
		return all[max(0, len(all)-maxHashes):]
	}
	return identity{join(id.Marks, newer.Marks), join(id.Terms, newer.Terms), join(id.Tags, newer.Tags)}
}

func shared(a, b []uint64) (n int) {
	for _, h := range a {
		if slices.Contains(b, h) {
			n++
		}
	}
	return n
}

// continues reports whether id is the same event as a known one.
//
// A story's id changes when stories merge or split, and differs between segments. So
// a sample post in common is enough too, and so is more than half of the terms. A tag
// in common does not join two stories, since two floods may both have #flood.
func (id identity) continues(known identity) bool {
	if len(id.Marks) == 0 || len(known.Marks) == 0 {
		return shared(id.Tags, known.Tags) > 0
	}
	return shared(id.Marks, known.Marks) > 0 || 2*shared(id.Terms, known.Terms) > len(id.Terms)
}

// A breakout is an event that has alerted, or that was too old to alert.
type breakout struct {
	identity
	Seen time.Time `json:"seen"`
}

// A memory is what the watcher has decided. It reads no clock. Its times are whole
// minutes, so that a quiet topology does not have to write each checkpoint.
type memory struct {
	Rules     uint64     `json:"rules"`  // Rules is the hash of the rules that the memory was made with.
	Began     time.Time  `json:"began"`  // Began is when the rules were first used.
	Looked    time.Time  `json:"looked"` // Looked is the time of the latest observation.
	Behind    bool       `json:"behind"` // Behind says that old posts have arrived since Looked.
	Breakouts []breakout `json:"breakouts"`
}

// observe returns the memory after one check of the lists, and one sighting of each breakout that is new.
func (m memory) observe(now time.Time, all []*sighting, rs rules) (_ memory, fresh []*sighting) {
	m.Breakouts = slices.DeleteFunc(slices.Clone(m.Breakouts), func(b breakout) bool {
		return m.Looked.Sub(b.Seen) >= quietTime || now.Sub(b.Seen) >= longestMemory
	})
	m.Looked, m.Behind = now.UTC().Truncate(time.Minute), false
	all = slices.DeleteFunc(slices.Clone(all), func(s *sighting) bool { return !rs.sustained(s) })
	for _, g := range groupsOf(all) {
		id, known, first := g.identity(), false, slices.IndexFunc(g, rs.met)
		learned := id
		if first < 0 {
			// A fading story may get the first posts of a similar new event. If their hashes
			// were remembered, that event would be taken for this one, and would not alert.
			learned = identity{Tags: id.Tags}
		}
		for i, b := range m.Breakouts {
			// After two stories merge, several breakouts match. All are kept, in case the story splits again.
			if id.continues(b.identity) {
				m.Breakouts[i] = breakout{b.plus(learned), m.Looked}
				known = true
			}
		}
		// A breakout that cannot be remembered must wait for room, or it would alert at each check.
		if first >= 0 && !known && len(m.Breakouts) < maxBreakouts {
			m.Breakouts = append(m.Breakouts, breakout{id, m.Looked})
			fresh = append(fresh, g[first])
		}
	}
	return m, fresh
}

// find returns the sighting that is the same event and has the most hashes in common, or nil.
func (id identity) find(all []*sighting) (best *sighting) {
	most := -1
	for _, s := range all {
		n := shared(s.identity.Marks, id.Marks) + shared(s.identity.Terms, id.Terms)
		if n > most && s.identity.continues(id) {
			best, most = s, n
		}
	}
	return best
}
