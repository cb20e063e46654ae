package answers

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/stories"
	"github.com/gust-stream/gust/apps/trending/internal/tally"
	"github.com/gust-stream/gust/drpc"
)

const (
	maxTitle = 200 // in characters
	// maxEdits bounds the stories of one change, since each may have to be looked for.
	maxEdits = stories.MaxStories
)

// Story describes one story over time.
func (s *Service) Story(r bolts.Reader, request api.StoryRequest) (api.StoryAnswer, error) {
	ask, err := s.parseStoryWindow(request.Window, request.At, request.Segment)
	if err != nil {
		return api.StoryAnswer{}, err
	}
	id, err := stories.ParseID(request.ID)
	if err != nil {
		return api.StoryAnswer{}, drpc.BadArgs("%s: %v", api.NoSuchStory, err)
	}
	l, place, err := s.locate(r, ask, id)
	if err != nil {
		return api.StoryAnswer{}, err
	}
	span, story := l.window.Span, l.result.Stories[place]
	step, err := parseStep(request.Step, span, 120)
	if err != nil {
		return api.StoryAnswer{}, err
	}
	answer := api.StoryAnswer{Story: l.stories[place], From: timeOf(span.From), To: timeOf(span.To), Notes: l.notes(), Step: 60 * step}
	first := tally.Floor(span.From, step)
	for start := first; start < span.To; start += step {
		answer.Points = append(answer.Points, api.StoryPoint{Time: timeOf(start)})
	}
	for minute, posts := range story.Minutes {
		answer.Points[(minute-first)/step].Posts += posts
	}
	recent, flooded, err := stories.Recent(r, l.query, story, recentPosts)
	if err != nil {
		return api.StoryAnswer{}, err
	}
	answer.Recent = postsOf(recent)
	answer.Flood, err = describeFlood(r, flooded)
	return answer, err
}

// locate returns a listing that has a story, and the story's index in it. If the
// window has no given end, it also tries those that end soon after the story rose.
func (s *Service) locate(r bolts.Reader, ask bolts.WindowQuery, id stories.ID) (*listing, int, error) {
	ends := []*int64{ask.At}
	if ask.At == nil && ask.Length > 0 {
		ends = append(ends, endsAfter(id.Hour, ask.Length)...)
	}
	var latest int64
	for i, end := range ends {
		ask.At = end
		if i > 0 && *end >= latest {
			continue
		}
		l, err := s.list(r, ask)
		if err != nil {
			return nil, 0, err
		}
		if i == 0 {
			latest = l.window.Span.To
		}
		if place := stories.IndexOf(l.result.Stories, id); place >= 0 {
			return l, place, nil
		}
	}
	return nil, 0, drpc.BadArgs("%s as %s: it may be hidden, or in a list with another window or at", api.NoSuchStory, id)
}

// endsAfter returns the ends of the windows that may hold a story which rose in the given hour. The windows
// that are likeliest to hold most of the story come first.
func endsAfter(hour, length int64) (ends []*int64) {
	for _, minutes := range [...]int64{90, 60, 120, 75, 45, 30, 15} {
		ends = append(ends, new(hour+minutes+max(0, length-tally.Hour)/2))
	}
	return ends
}

// storyEdits checks an editor's change, and returns it as edits.
func (s *Service) storyEdits(r bolts.Reader, change api.StoryChange) ([]stories.Edit, error) {
	edits, err := editsOf(change)
	if err != nil || len(edits) == 0 {
		return nil, err
	}
	ask, err := s.parseStoryWindow(change.Window, change.At, change.Segment)
	if err != nil {
		return nil, err
	}
	decisions, err := r.Decisions()
	if err != nil {
		return nil, err
	}
	for i := range edits {
		if edits[i].ID, edits[i].Subject, err = s.resolve(r, ask, decisions.Stories, edits[i].ID); err != nil {
			return nil, err
		}
		if to := edits[i].JoinedTo; to != nil && *to != "" {
			// The target of a join gets a decision too, so that it can be recognised later.
			var target stories.Edit
			if target.ID, target.Subject, err = s.resolve(r, ask, decisions.Stories, *to); err != nil {
				return nil, err
			}
			*to = target.ID
			edits = append(edits, target)
		}
	}
	return edits, nil
}

// resolve returns the id under which a story is listed, and the subject that identifies the story.
func (s *Service) resolve(r bolts.Reader, ask bolts.WindowQuery, decided stories.Decisions, typed string) (string, stories.Subject, error) {
	id, err := stories.ParseID(typed)
	if err != nil {
		return "", stories.Subject{}, drpc.BadArgs("stories: %v", err)
	}
	if d, found := decided[id.String()]; found {
		return id.String(), d.Subject, nil
	}
	l, place, err := s.locate(r, ask, id)
	if err != nil {
		return "", stories.Subject{}, err
	}
	return l.stories[place].ID, l.result.Stories[place].Subject, nil
}

func editsOf(change api.StoryChange) (edits []stories.Edit, err error) {
	for _, id := range change.Hide {
		edits = append(edits, stories.Edit{ID: id, Hidden: new(true)})
	}
	for _, id := range change.Unhide {
		edits = append(edits, stories.Edit{ID: id, Hidden: new(false)})
	}
	for _, id := range slices.Sorted(maps.Keys(change.Retitle)) {
		title := strings.Join(strings.Fields(change.Retitle[id]), " ")
		if utf8.RuneCountInString(title) > maxTitle {
			return nil, drpc.BadArgs("stories.retitle: a title has at most %d characters", maxTitle)
		}
		edits = append(edits, stories.Edit{ID: id, Title: &title})
	}
	for _, ids := range change.Join {
		if len(ids) < 2 || slices.Contains(ids, "") || slices.Contains(ids[1:], ids[0]) {
			return nil, drpc.BadArgs(`stories.join: give lists of two or more different ids, as in [["ID1", "ID2"]]`)
		}
		for _, id := range ids[1:] {
			edits = append(edits, stories.Edit{ID: id, JoinedTo: new(ids[0])})
		}
	}
	for _, id := range change.Unjoin {
		edits = append(edits, stories.Edit{ID: id, JoinedTo: new("")})
	}
	if len(edits) > maxEdits {
		return nil, drpc.BadArgs("stories: one call names at most %d", maxEdits)
	}
	return edits, nil
}

// storyDecisions lists decisions in the order of their ids.
func storyDecisions(decisions stories.Decisions) []api.StoryDecision {
	list := []api.StoryDecision{}
	for _, id := range slices.Sorted(maps.Keys(decisions)) {
		if d := decisions[id]; !d.IsEmpty() {
			list = append(list, api.StoryDecision{ID: id, Found: d.Subject.Found, Hidden: d.Hidden, Title: d.Title, JoinedTo: d.JoinedTo})
		}
	}
	return list
}
