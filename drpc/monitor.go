package drpc

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/drpc/internal/broker"
	"github.com/gust-stream/gust/internal/monitor"
)

// monitored adds the routes for monitoring. Calls bypass the ServeMux, which would clean the arguments in their
// paths.
func (s *Server) monitored(calls http.Handler) http.Handler {
	mux := http.NewServeMux()
	monitor.Daemon{Name: "drpc", Security: s.config.Security, Ready: s.ready, Collect: s.collect}.Mount(mux)
	guarded := web.NewServer(mux).Handler
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if slices.Contains(monitor.Paths, r.URL.Path) {
			guarded.ServeHTTP(w, r)
		} else {
			calls.ServeHTTP(w, r)
		}
	})
}

func (s *Server) ready(context.Context) error {
	if s.broker.Closed() {
		return errors.New("the server is shutting down")
	}
	return nil
}

func (s *Server) collect(_ context.Context, scrape *monitor.Scrape) {
	scrape.Gauge("gust_drpc_queue_limit_calls", "Calls that may wait for each function.", float64(s.config.QueueSize))
	watchers, watches := s.watches.Size()
	scrape.Gauge("gust_drpc_watchers", "Clients that watch a function.", float64(watchers))
	scrape.Gauge("gust_drpc_watches", "Different pairs of a function and its arguments that are watched.", float64(watches))
	for _, t := range s.broker.Stats() {
		for i, count := range t.Ended {
			scrape.Counter("gust_drpc_calls_total", "Calls that have ended. Those to names that nobody serves have no function.",
				float64(count), "function", t.Function, "outcome", string(broker.Outcomes[i]))
		}
		scrape.Gauge("gust_drpc_queued_calls", "Calls that wait for a provider.", float64(t.Queued), "function", t.Function)
		if t.Function != "" {
			scrape.Counter("gust_drpc_direct_calls_total", "Calls that have ended, and went straight to a worker. Workers report them every second.", float64(t.Direct), "function", t.Function)
			scrape.Gauge("gust_drpc_running_calls", "Calls that providers are working on.", float64(t.Running), "function", t.Function)
			scrape.Gauge("gust_drpc_providers", "Tasks that have calls pushed to them. Pollers are not among them.", float64(t.Providers), "function", t.Function)
		}
	}
}
