package trending

import (
	"crypto/subtle"
	"fmt"
	"strings"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/answers"
	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/posts"
	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/drpc"
)

func (a *App) addFunctions(config *Config, tokenDigest []byte, inputs *bolts.Inputs) {
	t, s := a.topology, &a.service
	handle := func(function string, handler func(*drpc.Call, string) (string, error)) {
		drpc.Handle(t, api.Function(config.Name, function), handler)
	}
	handle(api.FuncTrending, reading(s.Trending))
	handle(api.FuncTopic, reading(s.Topic))
	handle(api.FuncStories, reading(s.Stories))
	handle(api.FuncStory, reading(s.Story))
	handle(api.FuncTimeline, reading(s.Timeline))
	handle(api.FuncHistory, reading(s.History))
	handle(api.FuncStatus, reading(func(r bolts.Reader, _ struct{}) (api.Status, error) { return s.Status(r) }))

	w := &writer{App: a, tokenDigest: tokenDigest}
	inputs.Changes = "changes"
	w.changes = drpc.NewInput[bolts.Change](t, inputs.Changes)
	handle(api.FuncModeration, reading(w.moderation))
	handle(api.FuncModerate, drpc.JSON(w.moderate))
	if config.AcceptPosts {
		inputs.Posted = "posted"
		w.posted = drpc.NewInput[bolts.Posted](t, inputs.Posted)
		handle(api.FuncPost, drpc.JSON(w.post))
	}
}

func reading[In, Out any](answer func(bolts.Reader, In) (Out, error)) func(*drpc.Call, string) (string, error) {
	return drpc.JSON(func(c *drpc.Call, in In) (Out, error) {
		return answer(bolts.Reader{Context: c, Querier: c}, in)
	})
}

// A writer serves the functions that need the token. It checks that itself,
// since the DRPC ports reach it as the dashboard does.
type writer struct {
	*App
	tokenDigest []byte
	changes     *drpc.Input[bolts.Change]
	posted      *drpc.Input[bolts.Posted]
}

func (w *writer) authorize(token string) error {
	if token == "" || subtle.ConstantTimeCompare(digest(token), w.tokenDigest) != 1 {
		return drpc.BadArgs("token: it is missing or wrong")
	}
	return nil
}

func (w *writer) moderation(r bolts.Reader, caller api.Credentials) (api.Moderation, error) {
	if err := w.authorize(caller.Token); err != nil {
		return api.Moderation{}, err
	}
	decisions, err := r.Decisions()
	blocked := w.service.Config.Blocked
	return api.Moderation{
		Hidden: append([]string{}, decisions.Hidden...), Muted: append([]string{}, decisions.Muted...),
		Removed: append([]string{}, decisions.Removed...), Blocked: len(blocked.Hidden) + len(blocked.Muted),
		Stories: answers.StoryDecisions(decisions.Stories),
	}, err
}

func authorKey(typed string) string { return posts.AuthorKey(strings.TrimSpace(typed)) }

func (w *writer) moderate(c *drpc.Call, request api.Change) (struct{}, error) {
	if err := w.authorize(request.Token); err != nil {
		return struct{}{}, err
	}
	blocked := w.service.Config.Blocked
	edits, err := w.service.StoryEdits(bolts.Reader{Context: c, Querier: c}, request.Stories)
	if err != nil {
		return struct{}{}, err
	}
	change := bolts.Change{Stories: edits}
	for _, part := range []struct {
		name    string
		typed   []string
		key     func(string) string
		blocked map[string]bool
		into    *[]string
	}{
		{"hide", request.Hide, w.service.Key, nil, &change.Hide},
		{"unhide", request.Unhide, w.service.Key, blocked.Hidden, &change.Unhide},
		{"mute", request.Mute, authorKey, nil, &change.Mute},
		{"unmute", request.Unmute, authorKey, blocked.Muted, &change.Unmute},
		{"remove.authors", request.Remove.Authors, authorKey, nil, &change.Remove},
		{"restore.authors", request.Restore.Authors, authorKey, nil, &change.Restore},
	} {
		for _, typed := range part.typed {
			key := part.key(typed)
			if key == "" {
				return struct{}{}, drpc.BadArgs("%s: a name is empty", part.name)
			} else if part.blocked[key] {
				return struct{}{}, drpc.BadArgs("%s: %.60q is in the block list: take it out of that file", part.name, key)
			}
			*part.into = append(*part.into, key)
		}
	}
	return struct{}{}, w.changes.Commit(c, change)
}

// post takes all of a call's posts or none, so that a caller can fix a bad line
// and send them again.
func (w *writer) post(c *drpc.Call, request api.Posts) (api.Receipt, error) {
	if err := w.authorize(request.Token); err != nil {
		return api.Receipt{}, err
	}
	var all []posts.Post
	parser, now, row := w.input.Parser(), time.Now(), file.Row{Source: "lines"}
	for line := range strings.Lines(strings.TrimPrefix(request.Lines, "\ufeff")) {
		row.Line++
		if row.Text = strings.TrimSpace(line); row.Text == "" {
			continue
		}
		found, err := parser.Parse(&row)
		if len(found.Skipped) > 0 {
			err = found.Skipped[0]
		}
		for i := 0; i < len(found.Posts) && err == nil; i++ {
			if err = bolts.Check(&found.Posts[i], now); err != nil {
				err = fmt.Errorf("%s:%d: %w", row.Source, row.Line, err)
			}
		}
		if err != nil {
			return api.Receipt{}, drpc.BadArgs("%v; no post was taken", err)
		}
		all = append(all, found.Posts...)
	}
	if len(all) == 0 {
		return api.Receipt{}, nil
	}
	// One tuple reaches one task, so the first of two posts with one id stays first.
	return api.Receipt{Accepted: len(all)}, w.posted.Commit(c, bolts.Posted{Posts: all})
}
