package stories

import (
	"cmp"
	"maps"
	"slices"
)

// A Decision is what editors have decided about one story. It is stored.
type Decision struct {
	Found    string `json:"found"` // the story's own title, for the editors' list
	Hidden   bool   `json:"hidden,omitempty"`
	Title    string `json:"title,omitempty"`
	JoinedTo string `json:"joined_to,omitempty"`
}

// Decisions holds them by the stories' ids.
type Decisions map[string]Decision

// An Edit changes those parts of a decision that are not nil.
type Edit struct {
	ID, Found       string
	Hidden          *bool
	Title, JoinedTo *string
}

// Apply applies an edit. It ignores a join that would close a circle.
func (ds Decisions) Apply(e Edit) {
	d := ds[e.ID]
	if e.Hidden != nil {
		d.Hidden = *e.Hidden
	}
	if e.Title != nil {
		d.Title = *e.Title
	}
	if e.JoinedTo != nil && !slices.Contains(ds.chain(*e.JoinedTo), e.ID) {
		d.JoinedTo = *e.JoinedTo
	}
	if d.Found = cmp.Or(d.Found, e.Found); d == (Decision{Found: d.Found}) {
		delete(ds, e.ID)
	} else {
		ds[e.ID] = d
	}
}

// chain returns an id, then the one that it is joined to, and so on.
func (ds Decisions) chain(id string) (ids []string) {
	for ; id != ""; id = ds[id].JoinedTo {
		ids = append(ids, id)
	}
	return ids
}

// named returns the ids that the decisions name, in order.
func (ds Decisions) named() (ids []ID) {
	texts := map[string]bool{}
	for id, d := range ds {
		texts[id], texts[d.JoinedTo] = true, true
	}
	for _, text := range slices.Sorted(maps.Keys(texts)) {
		if id, err := ParseID(text); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// applyTo joins, retitles and hides stories. A story that a decision names takes
// the id under which it was decided.
func (ds Decisions) applyTo(stories []*Story) (shown []*Story) {
	decided := map[*Story][]ID{}
	for _, id := range ds.named() {
		if i := IndexOf(stories, id); i >= 0 {
			decided[stories[i]] = append(decided[stories[i]], id)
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
			byID[s.ID], shown = s, append(shown, s)
		}
	}
	return slices.DeleteFunc(shown, func(s *Story) bool { return s.hidden })
}

// join makes another story a part of this one. The terms of both stay listed.
func (s *Story) join(other *Story) {
	s.parts = append(s.parts, other.parts...)
	s.absorb(other.cluster)
	s.weigh()
	maps.Copy(s.rises, other.rises)
	s.Since, s.hidden, s.Title = min(s.Since, other.Since), s.hidden || other.hidden, cmp.Or(s.Title, other.Title)
	s.Retitled = s.Title != ""
}

func (ds Decisions) decide(s *Story, id ID) {
	for _, text := range ds.chain(id.String()) {
		d := ds[text]
		s.ID, _ = ParseID(text) // the ids of edits are checked before they are applied
		s.hidden, s.Title = s.hidden || d.Hidden, cmp.Or(d.Title, s.Title)
	}
	s.Retitled = s.Title != ""
}
