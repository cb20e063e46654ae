// Package monitor gives a daemon the routes that monitoring asks for: Prometheus's
// /metrics, /healthz and /readyz.
//
// A daemon keeps no metric objects. At each scrape it reads the state that it has anyway.
// So monitoring adds no cost to its work, and anything that is gone has no series.
package monitor

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/web"
)

// scrapeTimeout is half of Prometheus's usual time-out, so that a scrape can still say
// what did not answer.
const scrapeTimeout = 5 * time.Second

// Paths are the routes that a [Daemon] serves.
var Paths = []string{"/metrics", "/healthz", "/readyz"}

// A Daemon reports a daemon's health and metrics. Its functions are called concurrently.
type Daemon struct {
	// Name is the kind of daemon, such as "nimbus".
	Name     string
	Security security.Policy
	// Ready returns why the daemon cannot do its job now, or nil.
	Ready func(context.Context) error
	// Collect adds the daemon's own metrics.
	Collect func(context.Context, *Scrape)
}

// Mount adds [Paths] to a mux, for callers who may view.
func (d Daemon) Mount(mux *http.ServeMux) {
	process := prometheus.NewRegistry()
	process.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	route := func(path string, answer web.Handler) {
		mux.Handle("GET "+path, web.Admit(d.Security, security.View, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithTimeout(r.Context(), scrapeTimeout)
			defer cancel()
			answer.ServeHTTP(w, r.WithContext(ctx))
		})))
	}
	route("/metrics", func(w http.ResponseWriter, r *http.Request) error {
		own := prometheus.NewRegistry()
		own.MustRegister(collector(func(s *Scrape) { d.collect(r.Context(), s) }))
		promhttp.HandlerFor(prometheus.Gatherers{own, process}, promhttp.HandlerOpts{
			// One bad series must not fail the whole scrape.
			ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
		}).ServeHTTP(w, r)
		return nil
	})
	route("/healthz", func(w http.ResponseWriter, _ *http.Request) error { return sayOK(w) })
	route("/readyz", func(w http.ResponseWriter, r *http.Request) error {
		if err := d.Ready(r.Context()); err != nil {
			return web.Errorf(http.StatusServiceUnavailable, "%v", err)
		}
		return sayOK(w)
	})
}

func (d Daemon) collect(ctx context.Context, s *Scrape) {
	ready := make(chan error, 1)
	go func() { ready <- d.Ready(ctx) }()
	d.Collect(ctx, s)
	s.Flag("gust_ready", "Whether the daemon can do its job, as /readyz says.", <-ready == nil, "daemon", d.Name)
	s.Time("gust_certificate_expiry_timestamp_seconds", "When the daemon's certificate expires.", d.Security.Expires(), "daemon", d.Name)
}

func sayOK(w http.ResponseWriter) error {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(w, "ok\n") // A write fails only if the client has left.
	return nil
}
