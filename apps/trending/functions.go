package trending

import (
	"crypto/subtle"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/apps/trending/internal/bolts"
	"github.com/gust-stream/gust/apps/trending/internal/moderation"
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
	handle(api.FuncSegments, reading(s.Segments))

	w := &writer{App: a, tokenDigest: tokenDigest}
	inputs.Changes = "changes"
	w.changes = drpc.NewInput[moderation.Change](t, inputs.Changes)
	handle(api.FuncModeration, reading(w.moderation))
	handle(api.FuncAudit, reading(w.audit))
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

// A writer serves the functions that need the token. It checks the token itself, because a call can come
// through the DRPC ports and not only through the dashboard.
type writer struct {
	*App
	tokenDigest []byte
	changes     *drpc.Input[moderation.Change]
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
	return w.service.Moderation(r)
}

func (w *writer) audit(r bolts.Reader, request api.AuditRequest) (api.Audit, error) {
	if err := w.authorize(request.Token); err != nil {
		return api.Audit{}, err
	}
	return w.service.Audit(r, request)
}

func (w *writer) moderate(c *drpc.Call, request api.Change) (api.Outcome, error) {
	if err := w.authorize(request.Token); err != nil {
		return api.Outcome{}, err
	}
	r := bolts.Reader{Context: c, Querier: c}
	change, err := w.service.Change(r, request)
	if err != nil {
		return api.Outcome{}, err
	}
	if err := w.changes.Commit(c, change); err != nil {
		return api.Outcome{}, err
	}
	return w.service.Outcome(r, change)
}

// post accepts all of a call's posts or none, so that a caller can fix a bad line
// and send them again.
func (w *writer) post(c *drpc.Call, request api.Posts) (api.Receipt, error) {
	if err := w.authorize(request.Token); err != nil {
		return api.Receipt{}, err
	}
	var all []posts.Post
	parser, now, row := w.input.Parser(), time.Now(), file.Row{Source: "lines"}
	for line := range strings.Lines(strings.TrimPrefix(request.Lines, "\ufeff")) {
		row.Line++
		row.Text = strings.TrimSpace(line)
		if row.Text == "" {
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
	// All posts go in one tuple to one task, so two posts with the same id keep their order.
	posted := bolts.Posted{Posts: all, Call: 1 + rand.Int64N(1<<62)}
	if err := w.posted.Commit(c, posted); err != nil {
		return api.Receipt{}, err
	}
	repeats, err := bolts.Reader{Context: c, Querier: c}.Repeats(posted.Call)
	return api.Receipt{Accepted: len(all) - repeats, Repeats: repeats}, err
}
