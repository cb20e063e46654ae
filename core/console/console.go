package console

import (
	"context"
	"embed"
	"io/fs"
	"net/http"
	"time"

	"github.com/gust-stream/gust/core/web"
)

//go:embed static
var embedded embed.FS

// daemonTimeout limits the wait for a daemon that is frozen.
const daemonTimeout = 3 * time.Second

// DRPC lets the page list and call a cluster's functions. Its zero value has no functions.
type DRPC struct {
	Functions func(context.Context) ([]string, error)
	Call      func(ctx context.Context, function, args string) (string, error)
	// Dashboards, if set, names the topologies that have a page at apps/NAME/.
	Dashboards func(context.Context) ([]string, error)
}

type server struct {
	cluster Cluster
	drpc    DRPC
	hub     web.Hub
	cache   cache
	history history
}

// New returns the page, and records history until ctx ends. Serve it behind
// [web.NewServer] and [web.Admit], which must ask for the view role. Besides its
// files, it has only routes under /console/.
func New(ctx context.Context, cluster Cluster, drpc DRPC) http.Handler {
	s := &server{cluster: cluster, drpc: drpc}
	go s.watch(ctx)
	static, _ := fs.Sub(embedded, "static") // Sub fails only for a malformed name.
	mux := http.NewServeMux()
	mux.Handle("GET /", web.Files(static))
	mux.Handle("GET /console/events", web.Handler(s.events))
	mux.Handle("GET /console/rights", answer(s.rights))
	mux.Handle("GET /console/tap", answer(s.tap))
	mux.Handle("GET /console/letters", answer(s.letters))
	mux.Handle("GET /console/logs", answer(s.logs))
	mux.Handle("POST /console/profile", web.Handler(s.profile))
	mux.Handle("POST /console/replay", answer(s.replay))
	mux.Handle("POST /console/call", answer(s.call))
	mux.Handle("POST /console/{change}", answer(s.change))
	return mux
}

func answer[T any](f func(*http.Request) (T, error)) http.Handler {
	return web.JSON(func(r *http.Request) (T, error) {
		value, err := f(r)
		return value, Refusal(err)
	})
}

// events streams the cluster, and the topology and history that the query names.
func (s *server) events(w http.ResponseWriter, r *http.Request) error {
	feeds := []web.Feed{{Event: "cluster", Every: time.Second, Fetch: func(ctx context.Context) (any, error) { return s.overview(ctx), nil }}}
	task, err := number(r, "task", 0)
	if err != nil {
		return err
	}
	if key := (seriesKey{r.FormValue("topology"), r.FormValue("component"), task}); key.topology != "" {
		feeds = append(feeds, web.Feed{Event: "topology", Key: seriesKey{key.topology, key.component, 0}.String(), Every: time.Second,
			Fetch: func(ctx context.Context) (any, error) {
				seen, err := s.poll(ctx, key.topology)
				if err != nil {
					return nil, Refusal(err)
				}
				return seen.view(key.component), nil
			},
		}, web.Feed{Event: "history", Key: key.String(), Every: time.Second,
			Fetch: func(context.Context) (any, error) { return s.history.read(key), nil },
		})
	}
	return s.hub.Serve(w, r, feeds...)
}

// watch polls every topology, even while no page is open, so that the history has no gaps.
func (s *server) watch(ctx context.Context) {
	for ticks := time.Tick(historyStep); ; {
		cluster, _ := s.list(ctx)
		s.pollAll(ctx, cluster.Topologies)
		s.history.forget(time.Now())
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}
