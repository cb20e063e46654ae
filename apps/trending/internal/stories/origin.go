package stories

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// No story is stored, so its id must follow from the posts, and must come out the
// same at every time in its life. Its terms and their order change as it grows.
// The moment at which each term began to rise does not, because it depends only on
// earlier posts. So each answer finds those moments again, by a replay, and names
// the story after the first.

const (
	// tracedTerms is how many of the most characteristic terms of a story's posts are replayed.
	tracedTerms = 24
	// witnesses is how many of those terms can show that another term rose with the story.
	witnesses = 6
	// leastValue is the value that a replayed term needs (see [finder.values]), and leastSupport is the
	// support that it needs from the witnesses.
	leastValue, leastSupport = 0.05, 0.5
)

// identify gives each story its id and its start. It reaches further back only
// for the stories that need it.
func (f *finder) identify(stories []*Story) error {
	open, traced := slices.Clone(stories), map[*Story][]postlog.Key{}
	for _, s := range stories {
		traced[s] = f.tracedKeys(s)
	}
	for periods := int64(3); len(open) > 0; periods *= 3 {
		from, furthest := f.replayStart(periods)
		var keys []postlog.Key
		for _, s := range open {
			keys = append(keys, traced[s]...)
		}
		slices.Sort(keys)
		r, err := f.readReplay(from, slices.Compact(keys))
		if err != nil {
			return err
		}
		open = slices.DeleteFunc(open, func(s *Story) bool { return r.trace(s, traced[s]) || furthest })
	}
	// If several stories use a term, it belongs to the story that gave its rise the most support.
	owners := map[postlog.Key]*Story{}
	for _, s := range stories {
		for key, r := range s.rises {
			if owners[key] == nil || r.support > owners[key].rises[key].support {
				owners[key] = s
			}
		}
	}
	for _, s := range stories {
		maps.DeleteFunc(s.rises, func(key postlog.Key, _ rise) bool { return owners[key] != s })
		s.name()
	}
	return nil
}

// tracedKeys returns the story's lead term, and then the other characteristic terms of its
// posts. It leaves out those that lead another cluster, so no two stories get one id.
func (f *finder) tracedKeys(s *Story) []postlog.Key {
	values := f.values(s.cluster)
	keys := slices.SortedFunc(maps.Keys(values), func(a, b postlog.Key) int {
		return cmp.Or(cmp.Compare(values[b], values[a]), cmp.Compare(a, b))
	})
	keys = slices.DeleteFunc(keys, func(key postlog.Key) bool {
		t := f.terms[key]
		if t == nil || t.cluster == nil {
			return values[key] < leastValue || key.Shape() == postlog.ShortWord
		}
		return values[key] < leastValue || t.isFunctionWord() || t.cluster.lead() == t
	})
	return append([]postlog.Key{s.lead().key}, keys[:min(len(keys), tracedTerms-1)]...)
}

// trace finds the rises of a story's terms, and reports whether the replay was long
// enough for that. A term may have risen before, with another event. So its rise
// counts only if the story's other terms were in use then.
func (r *replay) trace(s *Story, keys []postlog.Key) (complete bool) {
	complete, s.rises = true, map[postlog.Key]rise{}
	var ofLead rise
	for _, key := range keys {
		found, whole := r.findRise(key)
		complete = complete && whole
		if found.surprise == 0 {
			continue
		}
		for _, other := range keys[:min(len(keys), witnesses)] {
			if other != key {
				found.support += r.excess(other, found) / r.excess(key, found)
			}
		}
		if found.support >= leastSupport {
			s.rises[key] = found
		} else if key == s.lead().key {
			ofLead = found
		}
	}
	if len(s.rises) == 0 && ofLead.surprise > 0 {
		s.rises[s.lead().key] = ofLead
	}
	return complete
}

// name names the story after the first of its terms to rise. If none did, as in a
// feed with no history, it uses the time of its lead term's first post.
func (s *Story) name() {
	if len(s.rises) == 0 {
		first := tally.MinuteOf(s.lead().voices[0].Unix)
		s.rises[s.lead().key] = rise{at: first, since: first}
	}
	founder := slices.MinFunc(slices.Collect(maps.Keys(s.rises)), func(a, b postlog.Key) int {
		return cmp.Or(cmp.Compare(s.rises[a].at, s.rises[b].at), cmp.Compare(s.rises[b].surprise, s.rises[a].surprise), cmp.Compare(a, b))
	})
	s.ID, s.Since = ID{tally.Floor(s.rises[founder].at, tally.Hour), founder}, s.rises[founder].since
}
