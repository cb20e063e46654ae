package stories

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/marks"
	"github.com/gust-stream/gust/apps/trending/internal/postlog"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
)

// A Subject says which story a decision is about. The story's id identifies it in windows of the length in
// which it was listed. The subject identifies it in windows of any other length.
type Subject struct {
	Found string `json:"found"` // Found is the story's own title, for the editors' list.
	// FoundIn holds the marks of the post that the title came from.
	FoundIn []marks.Mark `json:"found_in,omitempty"`
	// Keys are the story's main names, or its main terms if it has no names.
	Keys  []postlog.Key `json:"keys"`
	Named bool          `json:"named,omitempty"`
	// The story began in the minute Since, and was listed in a window that ended at Listed.
	Since  int64 `json:"since"`
	Listed int64 `json:"listed"`
}

func (s *Story) subject(window tally.Span) Subject {
	subject := Subject{Found: s.Title, FoundIn: s.titledBy, Keys: s.names(), Since: s.Since, Listed: window.To}
	subject.Named = subject.Keys != nil
	if !subject.Named {
		for _, t := range s.mainTerms(0.5) {
			subject.Keys = append(subject.Keys, t.key)
		}
	}
	return subject
}

// isIn reports whether a story of a window is about the subject: it is from the
// same time, and one of its main terms is the subject's.
func (subject Subject) isIn(s *Story, window tally.Span) bool {
	sameTime := s.Since < subject.Listed && subject.Since < window.To
	return sameTime && slices.ContainsFunc(s.mainTerms(mainName), func(t *term) bool { return slices.Contains(subject.Keys, t.key) })
}

// isOtherThan reports whether a story has names of its own, and none of the subject's.
func (subject Subject) isOtherThan(s *Story) bool {
	isOwn := func(key postlog.Key) bool { return s.words().uses[key] >= goodShare*s.words().size() }
	return subject.Named && s.names() != nil && !slices.ContainsFunc(subject.Keys, isOwn)
}

// A Decision is what editors have decided about one story. It is stored.
type Decision struct {
	Subject  Subject `json:"subject"`
	Hidden   bool    `json:"hidden,omitempty"`
	Title    string  `json:"title,omitempty"`
	JoinedTo string  `json:"joined_to,omitempty"`
}

// IsEmpty reports whether nothing is decided, other than that a story is joined to this one.
func (d Decision) IsEmpty() bool { return !d.Hidden && d.Title == "" && d.JoinedTo == "" }

// Decisions maps a story's id to its decision.
type Decisions map[string]Decision

// Forget drops the titles that are the words of erased posts.
func (ds Decisions) Forget(erased marks.Set) {
	for id, d := range ds {
		if slices.ContainsFunc(d.Subject.FoundIn, erased.Has) {
			d.Subject.Found, d.Subject.FoundIn = "", nil
			ds[id] = d
		}
	}
}

// An Edit changes those parts of a decision that are not nil.
type Edit struct {
	ID       string  `json:"id"`
	Subject  Subject `json:"subject,omitzero"`
	Hidden   *bool   `json:"hidden,omitempty"`
	Title    *string `json:"title,omitempty"`
	JoinedTo *string `json:"joined_to,omitempty"`
}

// Apply applies the edits of one change. It ignores a join that would create a cycle.
func (ds Decisions) Apply(edits []Edit) {
	for _, e := range edits {
		d, found := ds[e.ID]
		if !found {
			d.Subject = e.Subject
		}
		if e.Hidden != nil {
			d.Hidden = *e.Hidden
		}
		if e.Title != nil {
			d.Title = *e.Title
		}
		if e.JoinedTo != nil && !slices.Contains(ds.chain(*e.JoinedTo), e.ID) {
			d.JoinedTo = *e.JoinedTo
		}
		ds[e.ID] = d
	}
	joinedTo := map[string]bool{}
	for _, d := range ds {
		joinedTo[d.JoinedTo] = true
	}
	maps.DeleteFunc(ds, func(id string, d Decision) bool { return d.IsEmpty() && !joinedTo[id] })
}

// chain returns an id, then the one that it is joined to, and so on.
func (ds Decisions) chain(id string) (ids []string) {
	for ; id != ""; id = ds[id].JoinedTo {
		ids = append(ids, id)
	}
	return ids
}

// about returns the stories of a window that a decision is about. If one story has the decision's id, only
// that story is returned. Otherwise the original story may be split into several in this window.
func (d Decision) about(id ID, stories []*Story, window tally.Span) []*Story {
	if i := slices.IndexFunc(stories, func(s *Story) bool { return s.ID == id && !d.Subject.isOtherThan(s) }); i >= 0 {
		return stories[i : i+1]
	}
	return slices.DeleteFunc(slices.Clone(stories), func(s *Story) bool { return !d.Subject.isIn(s, window) })
}

// applyTo joins, retitles and hides stories. A story that a decision is about takes
// the id under which it was decided.
func (ds Decisions) applyTo(stories []*Story, window tally.Span) (shown []*Story) {
	decided := map[*Story][]ID{}
	for _, text := range slices.Sorted(maps.Keys(ds)) {
		id, _ := ParseID(text) // The ids of edits are checked before they are applied.
		for _, s := range ds[text].about(id, stories, window) {
			decided[s] = append(decided[s], id)
		}
	}
	isDecided := func(id ID) bool {
		_, found := ds[id.String()]
		return found
	}
	for _, s := range stories {
		// If a decision under its id is about another story, this one needs a new id.
		for decided[s] == nil && isDecided(s.ID) {
			s.ID = ID{s.ID.Hour + tally.Hour, s.lead().key}
		}
	}
	byID := map[ID]*Story{}
	for _, s := range stories {
		for _, id := range decided[s] {
			ds.decide(s, id)
		}
		if first := byID[s.ID]; first != nil {
			first.join(s)
		} else {
			byID[s.ID] = s
			shown = append(shown, s)
		}
	}
	slices.SortStableFunc(shown, func(a, b *Story) int { return cmp.Compare(b.evidence, a.evidence) })
	return slices.DeleteFunc(shown, func(s *Story) bool { return s.hidden })
}

// join makes another story a part of this one. The terms of both stay listed.
func (s *Story) join(other *Story) {
	s.parts = append(s.parts, other.parts...)
	s.absorb(other.cluster)
	s.weigh()
	maps.Copy(s.rises, other.rises)
	s.Since = min(s.Since, other.Since)
	s.hidden = s.hidden || other.hidden
	s.Title = cmp.Or(s.Title, other.Title)
	s.Retitled = s.Title != ""
}

func (ds Decisions) decide(s *Story, id ID) {
	for _, text := range ds.chain(id.String()) {
		d := ds[text]
		s.ID, _ = ParseID(text)
		s.hidden, s.Title = s.hidden || d.Hidden, cmp.Or(d.Title, s.Title)
	}
	s.Retitled = s.Title != ""
}
