package monitor_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/diagnosis"
	"github.com/gust-stream/gust/internal/monitor"
	"github.com/gust-stream/gust/internal/testing/promtest"
)

func get(d monitor.Daemon, path string) *httptest.ResponseRecorder {
	mux, answer := http.NewServeMux(), httptest.NewRecorder()
	d.Mount(mux)
	mux.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
	return answer
}

func scrape(collect func(*monitor.Scrape)) string {
	return get(monitor.Daemon{
		Name: "test", Ready: func(context.Context) error { return nil }, Collect: func(_ context.Context, s *monitor.Scrape) { collect(s) },
	}, "/metrics").Body.String()
}

func want(t *testing.T, text string, values map[string]float64) {
	t.Helper()
	if err := promtest.Check(text, values); err != nil {
		t.Error(err)
	}
}

func TestADaemonThatIsNotReadyIsStillHealthy(t *testing.T) {
	d := monitor.Daemon{Name: "test", Ready: func(context.Context) error { return errors.New("no Nimbus") }, Collect: func(context.Context, *monitor.Scrape) {}}
	for path, answer := range map[string]string{"/healthz": "200 ok\n", "/readyz": `503 {"error":"no Nimbus"}` + "\n"} {
		if got := get(d, path); fmt.Sprint(got.Code, " ", got.Body) != answer {
			t.Errorf("%s: %d %s", path, got.Code, got.Body)
		}
	}
	want(t, get(d, "/metrics").Body.String(), map[string]float64{"gust_ready daemon=test": 0})
}

func TestBucketsAreExact(t *testing.T) {
	const bound = time.Duration(1 << 20)
	h, below, random := figures.Histogram{}, 0.0, rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		d := time.Duration(random.Int64N(int64(3 * bound)))
		h[figures.BucketOf(d)]++
		if d < bound {
			below++
		}
	}
	want(t, scrape(func(s *monitor.Scrape) { s.Histogram("h", "Help.", h) }), map[string]float64{
		fmt.Sprint("h_bucket le=", bound.Seconds()): below, "h_bucket le=+Inf": 10_000, "h_count": 10_000,
	})
}

func TestAuthorsCannotBreakAScrape(t *testing.T) {
	topology := core.NewTopology("t")
	topology.Spout("in", core.FromSlice([]int{1}))
	topology.Bolt("own", core.BoltSpec{Open: func(task *core.Task) (core.Bolt, error) {
		task.Counter("x").Add(1)
		task.Counter("x", "a", "").Add(1)
		task.Counter("x", "a", "\"}\n\\\xff").Add(3)
		task.Counter("x_total").Add(4)
		for i, name := range []string{"x", "x_total", "x_total_value", "x_count", "gust_ready", "kafka_lag", "Bad Name"} {
			task.Gauge(name).Set(float64(10 + i))
		}
		task.Gauge("x", "task", "99").Set(50)
		return core.Bolt{Execute: core.Each(task, func(int) error { return nil })}, nil
	}}).From("in", core.Shuffle())
	w, err := worker.Start(t.Context(), topology, worker.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = w.Close() }()
	if err := w.Wait(); err != nil {
		t.Fatal(err)
	}
	text := scrape(func(s *monitor.Scrape) {
		d := protocol.Description{Summary: protocol.Summary{Name: "a\"\n\xff"}}
		s.Topology(diagnosis.Evidence{Description: d, Metrics: []figures.Worker{w.Figures(), w.Figures()}})
	})
	want(t, text, map[string]float64{
		"gust_user_x_total a=": 2, "gust_user_x_total a=\"}\n\\\uFFFD": 3, "gust_user_x_total_total": 4,
		"gust_user_x": 10, "gust_user_x_total_value": 11, "gust_user_x_total_value_value": 12, "gust_user_x_count": 13,
		"gust_user_gust_ready": 14, "gust_user_kafka_lag": 15, "gust_ready": 1, "gust_bolt_executed_total topology=a\"\n\uFFFD": 1,
	})
}
