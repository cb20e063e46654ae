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

// These are the pauses between a feed's queries.
const (
	livePause     = 250 * time.Millisecond // livePause is for a window that ends now.
	pastPause     = time.Second            // pastPause is for a window that ends at a given time.
	statusPause   = 500 * time.Millisecond
	timelinePause = 2 * time.Second
	historyPause  = time.Second
	featuresPause = 5 * time.Second
)

// statusTimeout is longer than the two seconds that a DRPC server takes to report an unknown function.
const statusTimeout = 3 * time.Second

// maxStreamed is the most topics in a streamed ranking.
const maxStreamed = 1000

// events streams what one view of the page shows: the status, the topology's
// features, the timeline, and the view's own answer.
func (d *dashboard) events(w http.ResponseWriter, r *http.Request) error {
	q := readQuery(r)
	view := d.viewFeed(q)
	timeline := d.timelineFeed(api.TimelineRequest{Segment: q.text("segment"), Busiest: q.text("busiest")})
	if err := q.finish(); err != nil {
		return err
	}
	return d.hub.Serve(w, r, d.statusFeed(), d.featuresFeed(), timeline, view)
}

// viewFeed follows one topic, one story, a list's history, the stories of a window, or a ranking.
func (d *dashboard) viewFeed(q *query) web.Feed {
	if topic := q.text("topic"); topic != "" {
		request := q.topic(topic)
		request.Details = true
		return d.feed(api.FuncTopic, pauseFor(request.At), request)
	}
	if id := q.text("story"); id != "" {
		request := q.story(id)
		return d.feed(api.FuncStory, pauseFor(request.At), request)
	}
	if span := q.text("history"); span != "" {
		return d.feed(api.FuncHistory, historyPause, q.history(span))
	}
	if strings.EqualFold(q.text("by"), "stories") {
		request := q.stories()
		return d.feed(api.FuncStories, pauseFor(request.At), request)
	}
	request := q.ranking()
	if request.N != nil && *request.N > maxStreamed {
		q.fail("n", "a stream carries at most %d topics", maxStreamed)
	}
	request.Details = true
	if strings.EqualFold(request.By, "rising") {
		// This is the default for rising. It is set here so that the fallback ranking uses the same window.
		request.Window = cmp.Or(request.Window, "1h")
	}
	return web.Feed{Event: "ranking", Key: keyOf(request), Every: pauseFor(request.At), Fetch: (&ranker{d: d, request: request}).fetch}
}

func pauseFor(at string) time.Duration {
	if at == "" {
		return livePause
	}
	return pastPause
}

// feed relays a function's answers. The event has the function's name.
func (d *dashboard) feed(function string, pause time.Duration, args any) web.Feed {
	return web.Feed{Event: function, Key: keyOf(args), Every: pause, Fetch: func(ctx context.Context) (any, error) {
		return ask[json.RawMessage](ctx, d, function, args)
	}}
}

// timelineFeed follows the timeline. If the topology is too old to find the busiest window of a given length,
// the feed falls back to the busiest clock hour.
func (d *dashboard) timelineFeed(request api.TimelineRequest) web.Feed {
	return web.Feed{Event: "timeline", Key: keyOf(request), Every: timelinePause, Fetch: func(ctx context.Context) (any, error) {
		answer, err := ask[json.RawMessage](ctx, d, api.FuncTimeline, request)
		if unknownArgument(err) == "busiest" {
			return ask[json.RawMessage](ctx, d, api.FuncTimeline, api.TimelineRequest{Segment: request.Segment})
		}
		return answer, err
	}}
}

// statusFeed has a shorter timeout than the other feeds. Its failure tells the page that the topology is
// unreachable, and that what the page shows is no longer live.
func (d *dashboard) statusFeed() web.Feed {
	return web.Feed{Event: "status", Every: statusPause, Fetch: func(ctx context.Context) (any, error) {
		ctx, cancel := context.WithTimeout(ctx, statusTimeout)
		defer cancel()
		return call[json.RawMessage](ctx, d.caller, api.FuncStatus, struct{}{})
	}}
}

func keyOf(request any) string {
	key, _ := json.Marshal(request) // Strings and numbers always encode.
	return string(key)
}
