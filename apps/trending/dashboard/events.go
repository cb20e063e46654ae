package dashboard

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/core/web"
)

// How long feeds rest between queries.
const (
	liveRest     = 250 * time.Millisecond // a window that ends now
	pastRest     = time.Second            // one that ends at a given time
	statusRest   = 500 * time.Millisecond
	timelineRest = 2 * time.Second
)

// statusTimeout outlasts the two seconds in which a DRPC server names an unknown function.
const statusTimeout = 3 * time.Second

// maxStreamed is the most topics in a streamed ranking, all of which have details.
const maxStreamed = 100

// events streams what one view of the page shows: the status, the timeline, and
// the view's own answer.
func (d *dashboard) events(w http.ResponseWriter, r *http.Request) error {
	q := readQuery(r)
	view := d.viewFeed(q)
	if err := q.finish(); err != nil {
		return err
	}
	return d.hub.Serve(w, r, d.statusFeed(), d.feed("timeline", timelineRest, api.FuncTimeline, api.TimelineRequest{}), view)
}

// viewFeed follows one topic, one story, the stories of a window, or a ranking.
func (d *dashboard) viewFeed(q *query) web.Feed {
	if topic := q.text("topic"); topic != "" {
		request := api.TopicRequest{Topic: topic, Window: q.text("window"), At: q.moment("at"), Step: q.text("step"), Details: true}
		return d.feed("topic", restFor(request.At), api.FuncTopic, request)
	}
	if id := q.text("story"); id != "" {
		request := q.story(id)
		return d.storiesFeed(api.FuncStory, request.At, request)
	}
	request := q.ranking()
	if strings.EqualFold(request.By, "stories") {
		return d.storiesFeed(api.FuncStories, request.At, api.StoriesRequest{N: request.N, Window: request.Window, At: request.At, Search: request.Search})
	}
	if request.N != nil && *request.N > maxStreamed {
		q.blame("n", "a stream carries at most %d topics", maxStreamed)
	}
	request.Details = true
	if strings.EqualFold(request.By, "rising") {
		// Rising's default, spelled out so that the ranking that stands in for it shares it.
		request.Window = cmp.Or(request.Window, "1h")
	}
	return web.Feed{Event: "ranking", Key: keyOf(request), Every: restFor(request.At), Fetch: (&ranker{d: d, request: request}).fetch}
}

func restFor(at string) time.Duration {
	if at == "" {
		return liveRest
	}
	return pastRest
}

// feed relays a function's answers.
func (d *dashboard) feed(event string, rest time.Duration, function string, args any) web.Feed {
	return web.Feed{Event: event, Key: keyOf(args), Every: rest, Fetch: func(ctx context.Context) (any, error) {
		return call[json.RawMessage](ctx, d.caller, function, args)
	}}
}

// statusFeed gives up sooner than the others, as it is how a page learns that the
// topology is away and that what it shows is no longer live.
func (d *dashboard) statusFeed() web.Feed {
	return web.Feed{Event: "status", Every: statusRest, Fetch: func(ctx context.Context) (any, error) {
		ctx, cancel := context.WithTimeout(ctx, statusTimeout)
		defer cancel()
		return call[json.RawMessage](ctx, d.caller, api.FuncStatus, struct{}{})
	}}
}

func keyOf(request any) string {
	key, _ := json.Marshal(request) // only strings and numbers
	return string(key)
}
