// Package dashboard serves the trending application's page and HTTP API. It
// knows the application only through DRPC, so it serves a cluster as it serves one
// process. docs/dashboard.md is the manual, and static/openapi.yaml the contract.
package dashboard

import (
	"embed"
	"encoding/json"
	"io/fs"
	"net/http"
	"sync/atomic"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/drpc"
)

//go:embed static
var embedded embed.FS

type dashboard struct {
	caller drpc.Caller
	hub    web.Hub
	// changes counts the moderators' decisions. Each decision invalidates the cached rankings.
	changes atomic.Int64
}

// New returns the page and its API, for [web.NewServer]. The page's URLs are
// relative, so http.StripPrefix can mount it at any path that ends in a slash.
func New(caller drpc.Caller) http.Handler {
	d := &dashboard{caller: caller}
	static, _ := fs.Sub(embedded, "static") // Sub fails only for a malformed name.
	mux := http.NewServeMux()
	mux.Handle("GET /", web.Files(static))
	mux.Handle("GET /api/stories", web.JSON(d.stories))
	mux.Handle("GET /api/stories.csv", web.Handler(d.exportStories))
	mux.Handle("GET /api/stories/{id}", web.JSON(d.story))
	mux.Handle("GET /api/trending", web.JSON(d.trending))
	mux.Handle("GET /api/trending.csv", web.Handler(d.export))
	mux.Handle("GET /api/topics/{topic...}", web.JSON(d.topic))
	mux.Handle("GET /api/history", web.JSON(d.history))
	mux.Handle("GET /api/history.csv", web.Handler(d.exportHistory))
	mux.Handle("GET /api/segments", web.JSON(d.segments))
	mux.Handle("GET /api/timeline", web.JSON(d.timeline))
	mux.Handle("GET /api/status", web.JSON(d.status))
	mux.Handle("GET /api/events", web.Handler(d.events))
	mux.Handle("GET /api/moderation", web.JSON(d.moderation))
	mux.Handle("POST /api/moderation", web.JSON(d.moderate))
	mux.Handle("GET /api/audit", web.JSON(d.audit))
	mux.Handle("POST /api/posts", web.JSON(d.post))
	return mux
}

// Answers pass through as they are, so that HTTP and DRPC cannot differ.

func (d *dashboard) trending(r *http.Request) (json.RawMessage, error) {
	q := readQuery(r)
	request := q.ranking()
	request.Details = q.flag("details", false)
	return read[json.RawMessage](d, q, api.FuncTrending, request)
}

func (d *dashboard) stories(r *http.Request) (json.RawMessage, error) {
	q := readQuery(r)
	return read[json.RawMessage](d, q, api.FuncStories, q.stories())
}

func (d *dashboard) story(r *http.Request) (json.RawMessage, error) {
	q := readQuery(r)
	return read[json.RawMessage](d, q, api.FuncStory, q.story(q.checked("id", r.PathValue("id"))))
}

func (d *dashboard) topic(r *http.Request) (json.RawMessage, error) {
	q := readQuery(r)
	request := q.topic(q.checked("topic", r.PathValue("topic")))
	request.Details = q.flag("details", true)
	return read[json.RawMessage](d, q, api.FuncTopic, request)
}

func (d *dashboard) timeline(r *http.Request) (json.RawMessage, error) {
	q := readQuery(r)
	return read[json.RawMessage](d, q, api.FuncTimeline, api.TimelineRequest{
		Window: q.text("window"), At: q.timestamp("at"), Step: q.text("step"), Segment: q.text("segment"), Busiest: q.text("busiest"),
	})
}

func (d *dashboard) segments(r *http.Request) (json.RawMessage, error) {
	return read[json.RawMessage](d, readQuery(r), api.FuncSegments, struct{}{})
}

func (d *dashboard) status(r *http.Request) (json.RawMessage, error) {
	return read[json.RawMessage](d, readQuery(r), api.FuncStatus, struct{}{})
}

// read calls a function with arguments that were read from q. If q is invalid, it returns that error instead.
func read[T any](d *dashboard, q *query, function string, args any) (answer T, err error) {
	if err := q.finish(); err != nil {
		return answer, err
	}
	return ask[T](q.request.Context(), d, function, args)
}
