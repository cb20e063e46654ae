//go:build integration && linux

package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/internal/diagnosis"
	"github.com/gust-stream/gust/internal/monitor"
	"github.com/gust-stream/gust/internal/testing/promtest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

func (p *production) get(port int, path string) (string, error) {
	return promtest.Get(p.browser("viewer"), fmt.Sprint("https://127.0.0.1:", port, path))
}

func (p *production) fetch(port int, path string) (body string) {
	p.t.Helper()
	p.Await(path, func(context.Context) (err error) {
		body, err = p.get(port, path)
		return err
	})
	return body
}

func (p *production) promtool(input string, args ...string) {
	p.t.Helper()
	cmd := exec.Command(filepath.Join(testenv.Tools(), "promtool/usr/bin/promtool"), args...)
	cmd.Stdin = strings.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		p.t.Errorf("promtool %s: %v\n%s", args, err, out)
	}
}

// showMetrics has promtool check every daemon's metrics, and holds the rules and the manual to them.
func (p *production) showMetrics() {
	own, _ := tls.LoadX509KeyPair(p.identity("cluster/cert.pem"), p.identity("cluster/key.pem"))
	_, supervisor := reachable(p.AwaitRunning("sample").Workers[0].SupervisorAddr)
	all := rareMetrics()
	p.promtool(all, "check", "metrics")
	for port, want := range map[int]map[string]float64{
		p.NimbusHTTPPort: {
			"gust_nimbus_leader": 1, "gust_nimbus_candidates": 2, "gust_nimbus_supervisors": 3, "gust_nimbus_supervisors_unusable": 0,
			"gust_nimbus_slots": 6, "gust_nimbus_slots_used": 2, "gust_nimbus_slots_free": 4, "gust_nimbus_topologies status=ACTIVE": 1,
		},
		p.StandbyHTTPPort: {"gust_nimbus_leader": 0},
		supervisor:        {"gust_supervisor_slots": 2, "gust_supervisor_workers": 1},
		p.DRPCHTTPPort:    {"gust_drpc_queued_calls function=sample-count": 0},
		p.UIPort:          {"gust_topology_workers": 2, "gust_topology_workers_unseen": 0, "gust_bolt_executed_total component=count": float64(4 * p.lines)},
	} {
		want["gust_ready"], want["gust_certificate_expiry_timestamp_seconds"] = 1, float64(own.Leaf.NotAfter.Unix())
		var text string
		p.Await("the metrics", func(context.Context) error {
			text = p.fetch(port, "/metrics")
			return promtest.Check(text, want)
		})
		p.expect(p.fetch(port, "/healthz")+p.fetch(port, "/readyz")+text, `(?s)^ok\nok\n.*\ngo_goroutines `)
		p.promtool(text, "check", "metrics")
		all += text
	}

	p.promtool("", "check", "rules", "../../docs/alerts.yml")
	rules, _ := os.ReadFile("../../docs/alerts.yml")
	manual, _ := os.ReadFile("../../docs/monitoring.md")
	name := regexp.MustCompile(`gust_\w+`)
	for _, metric := range name.FindAllString(string(rules)+string(manual), -1) {
		if !strings.Contains(all, "\n"+metric+"{") && !strings.Contains(all, "# TYPE "+metric+" ") && !strings.HasPrefix(metric, "gust_user_") {
			p.t.Errorf("no daemon has the metric %s", metric)
		}
	}
	for _, metric := range regexp.MustCompile(`# TYPE (gust_\w+)`).FindAllStringSubmatch(all, -1) {
		if !strings.Contains(string(manual), "`"+metric[1]+"`") {
			p.t.Errorf("the manual lacks %s", metric[1])
		}
	}
}

// rareMetrics are those that a healthy topology without Kafka or event time does not have.
func rareMetrics() string {
	now, mux, answer := time.Now(), http.NewServeMux(), httptest.NewRecorder()
	lag := figures.Metric{Name: figures.KafkaLag, Labels: map[string]string{"topic": "posts", "partition": "0"}, Value: 7}
	monitor.Daemon{Ready: func(context.Context) error { return nil }, Collect: func(_ context.Context, s *monitor.Scrape) {
		s.Topology(diagnosis.Evidence{Metrics: []figures.Worker{{
			At: now, Failure: figures.Failure{At: now, Component: "in"},
			Tasks: []figures.Task{{ID: 1, Component: "in", Head: "in", Spout: true, Watermark: now, Metrics: []figures.Metric{lag}}},
		}}})
	}}.Mount(mux)
	mux.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return answer.Body.String()
}
