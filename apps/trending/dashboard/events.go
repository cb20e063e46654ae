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
	historyRest  = time.Second
	featuresRest = 5 * time.Second
)

// statusTimeout outlasts the two seconds in which a DRPC server names an unknown function.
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
		return d.feed(api.FuncTopic, restFor(request.At), request)
	}
	if id := q.text("story"); id != "" {
		request := q.story(id)
		return d.feed(api.FuncStory, restFor(request.At), request)
	}
	if span := q.text("history"); span != "" {
		return d.feed(api.FuncHistory, historyRest, q.history(span))
	}
	if strings.EqualFold(q.text("by"), "stories") {
		request := q.stories()
		return d.feed(api.FuncStories, restFor(request.At), request)
	}
	request := q.ranking()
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

// feed relays a function's answers. The event has the function's name.
func (d *dashboard) feed(function string, rest time.Duration, args any) web.Feed {
	return web.Feed{Event: function, Key: keyOf(args), Every: rest, Fetch: func(ctx context.Context) (any, error) {
		return ask[json.RawMessage](ctx, d, function, args)
	}}
}

// timelineFeed settles for the busiest clock hour, if the topology is too old to find another length.
func (d *dashboard) timelineFeed(request api.TimelineRequest) web.Feed {
	return web.Feed{Event: "timeline", Key: keyOf(request), Every: timelineRest, Fetch: func(ctx context.Context) (any, error) {
		answer, err := ask[json.RawMessage](ctx, d, api.FuncTimeline, request)
		if unknownArgument(err) == "busiest" {
			return ask[json.RawMessage](ctx, d, api.FuncTimeline, api.TimelineRequest{Segment: request.Segment})
		}
		return answer, err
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
