package answers

import (
	"slices"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/moderation"
	"github.com/gust-stream/gust/apps/trending/internal/stories"
	"github.com/gust-stream/gust/drpc"
)

const defaultActions, maxActions = 50, 1000

// Audit returns a page of the audit log.
func (s *Service) Audit(r bolts.Reader, request api.AuditRequest) (audit api.Audit, err error) {
	n := defaultActions
	if request.N != nil {
		if n, err = parseCount(request.N, maxActions); err != nil {
			return audit, err
		}
	}
	if request.Before < 0 {
		return audit, drpc.BadArgs("before: %d is not an action's number", request.Before)
	}
	actions, err := r.Audit(bolts.AuditQuery{N: int64(n), Before: request.Before})
	audit.Actions = []api.Action{}
	for _, action := range actions {
		c := action.Change
		audit.Actions = append(audit.Actions, api.Action{
			Number: action.Number, Time: c.Time, Handles: handlesOf(slices.Concat(c.Mute, c.Unmute, c.Remove.Authors, c.Restore.Authors)),
			Change: api.Change{
				Hide: c.Hide, Unhide: c.Unhide, Mute: keysOf(c.Mute), Unmute: keysOf(c.Unmute), Stories: storyChangeOf(c.Stories),
				Remove: selectionOf(c.Remove), Restore: selectionOf(c.Restore), Erase: selectionOf(c.Erase),
			},
		})
		audit.More = action.Number > 1
	}
	return audit, err
}

func keysOf(authors []moderation.Author) (keys []string) {
	for _, a := range authors {
		keys = append(keys, a.Key)
	}
	return keys
}

func selectionOf(s moderation.Selection) api.Selection {
	if s.IsEmpty() {
		return api.Selection{}
	}
	return api.Selection{Authors: keysOf(s.Authors), Posts: s.Posts, Texts: s.Texts}
}

// storyChangeOf is the inverse of editsOf.
func storyChangeOf(edits []stories.Edit) (c api.StoryChange) {
	for _, e := range edits {
		switch {
		case e.Hidden != nil && *e.Hidden:
			c.Hide = append(c.Hide, e.ID)
		case e.Hidden != nil:
			c.Unhide = append(c.Unhide, e.ID)
		case e.Title != nil && c.Retitle == nil:
			c.Retitle = map[string]string{e.ID: *e.Title}
		case e.Title != nil:
			c.Retitle[e.ID] = *e.Title
		case e.JoinedTo != nil && *e.JoinedTo != "":
			c.Join = append(c.Join, []string{*e.JoinedTo, e.ID})
		case e.JoinedTo != nil:
			c.Unjoin = append(c.Unjoin, e.ID)
		}
	}
	return c
}
