package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/drpc"
)

func (d *dashboard) stories(r *http.Request) (json.RawMessage, error) {
	q := readQuery(r)
	return readStories[json.RawMessage](d, q, api.FuncStories, q.stories())
}

func (d *dashboard) story(r *http.Request) (json.RawMessage, error) {
	q := readQuery(r)
	return readStories[json.RawMessage](d, q, api.FuncStory, q.story(q.checked("id", r.PathValue("id"))))
}

// readStories is [read] for the functions of stories.
func readStories[T any](d *dashboard, q *query, function string, args any) (T, error) {
	answer, err := read[T](d, q, function, args)
	return answer, d.explainNoStories(q.request.Context(), err)
}

// storiesFeed is [dashboard.feed] for the functions of stories. The event has the function's name.
func (d *dashboard) storiesFeed(function, at string, args any) web.Feed {
	return web.Feed{Event: function, Key: keyOf(args), Every: restFor(at), Fetch: func(ctx context.Context) (any, error) {
		answer, err := call[json.RawMessage](ctx, d.caller, function, args)
		return answer, d.explainNoStories(ctx, err)
	}}
}

// explainNoStories tells a topology that was built without the functions of stories
// from one that is away. Both give an unknown function, but only the second is worth a retry.
func (d *dashboard) explainNoStories(ctx context.Context, err error) error {
	if !errors.Is(err, drpc.ErrUnknownFunction) {
		return err
	}
	status, statusErr := call[api.Status](ctx, d.caller, api.FuncStatus, struct{}{})
	if statusErr != nil || status.Stories {
		return err
	}
	return web.Errorf(http.StatusBadRequest, "this topology has no stories: submit it again with this version of Gust")
}
