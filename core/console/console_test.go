package console

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/core/worker"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type event struct{ N int64 }

// start runs events → work, with an event at every interval, and two tasks of work.
func start(t *testing.T, every time.Duration, work func(event) error, settings config.Values) *Local {
	topology := core.NewTopology("t")
	topology.Spout("events", core.SpoutSpec{Streams: []core.Stream{core.StreamOf[event](core.DefaultStream)}, Open: func(t *core.Task) (core.Spout, error) {
		out, n := core.Output[event](t, core.DefaultStream), int64(1<<60)
		return core.Spout{Next: func() error {
			time.Sleep(every)
			n++
			out.Emit(event{n})
			return nil
		}}, nil
	}})
	topology.Bolt("work", core.Sink(work)).From("events", core.Shuffle()).Parallelism(2)
	local := must(NewLocal(t.Context(), topology, settings))
	w := must(worker.Start(t.Context(), topology, worker.Options{Config: settings, Logger: local.Logger(slog.New(slog.DiscardHandler))}))
	t.Cleanup(func() { _ = w.Close() })
	local.Attach(w)
	return local
}

func idle(event) error { return nil }

func TestEachRouteActsUnderItsCallersRole(t *testing.T) {
	dir := t.TempDir()
	tokens := map[string]string{}
	for name, roles := range map[string][]security.Role{
		"cluster": {security.Cluster}, "admin": {security.Admin}, "viewer": {security.View}, "caller": {security.View, security.Call("echo")},
	} {
		folder := must(security.Issue(dir, security.Identity{Name: name, Roles: roles, Life: time.Hour}))
		token, _ := os.ReadFile(filepath.Join(folder, "token")) // the cluster has none
		tokens[name] = strings.TrimSpace(string(token))
	}
	policy := must(security.ReadPolicy(config.Values{security.DirKey: filepath.Join(dir, "cluster")}))
	local := start(t, time.Millisecond, func(e event) error {
		if e.N == 1<<60+1 {
			return core.Reject(errors.New("<odd>"))
		}
		return nil
	}, nil)
	page := web.Admit(policy, security.View, New(t.Context(), local, DRPC{
		Functions: func(context.Context) ([]string, error) { return []string{"echo", "other"}, nil },
		Call:      func(_ context.Context, _, args string) (string, error) { return args, nil },
	}))
	const named = `{"topology": "t"}`
	for _, c := range []struct {
		who, route, body, want string
		status                 protocol.Status
	}{
		{"nobody", "GET rights", "", "401", ""},
		{"viewer", "GET rights", "", `200 {"admin":false}`, ""},
		{"caller", "GET rights", "", `200 {"admin":false,"functions":["echo"]}`, ""},
		{"admin", "GET rights", "", `200 {"admin":true,"functions":["echo","other"]}`, ""},
		{"viewer", "GET tap?topology=t&component=events&n=50", "", `200 … "value":"11529215046068`, ""},
		{"viewer", "GET letters?topology=t", "", `200 … "value":"1152921504606846977"`, ""},
		{"viewer", "GET logs?topology=t", "", `200 … dead letter`, ""},
		{"viewer", "POST call?function=echo", `"a"`, "403", ""},
		{"caller", "POST call?function=echo", `"a"`, `200 {"result":"a"`, ""},
		{"caller", "POST call?function=other", `"a"`, "403", ""},
		{"caller", "POST profile?topology=t&worker=local&kind=stacks", "", "403", ""},
		{"admin", "POST profile?topology=t&worker=local&kind=stacks", "", "200 goroutine", ""},
		{"caller", "POST deactivate", named, "403", protocol.Active},
		{"admin", "POST deactivate", named, "200", protocol.Inactive},
		{"viewer", "POST activate", named, "403", protocol.Inactive},
		{"admin", "POST activate", named, "200", protocol.Active},
		{"viewer", "POST rebalance", named, "403", ""},
		{"viewer", "POST kill", named, "403", ""},
		{"viewer", "POST replay", named, "403", ""},
		{"admin", "POST replay", named, "400 … --data-dir", ""},

		{"admin", "POST rebalance", named, "400 … this needs a cluster", ""},
		{"admin", "POST kill", named, "400 … Ctrl-C", ""},
		{"admin", "POST kill", `{"topology": "t", "wait_secs": -1}`, "400 … wait_secs", ""},
		{"admin", "POST rebalance", `{"topology": "t", "worker": 2}`, "400 … unknown field", ""},
		{"admin", "POST deactivate", `{"topology": "u"}`, "404 … no topology", protocol.Active},
		{"admin", "GET tap?topology=t&component=event", "", "400 … did you mean", ""},
		{"admin", "GET logs?topology=t&after=x", "", "400 … after", ""},
		{"admin", "GET events?task=x", "", "400 … task", ""},
	} {
		method, path, _ := strings.Cut(c.route, " ")
		request, answer := httptest.NewRequest(method, "/console/"+path, strings.NewReader(c.body)), httptest.NewRecorder()
		request.TLS = &tls.ConnectionState{}
		request.Header.Set("Authorization", "Bearer "+tokens[c.who])
		page.ServeHTTP(answer, request)
		got := fmt.Sprint(answer.Code, " ", answer.Body)
		if head, words, _ := strings.Cut(c.want, " … "); !strings.HasPrefix(got, head) || !strings.Contains(got, words) {
			t.Errorf("%s as %s: got %.300s, want %s", c.route, c.who, got, c.want)
		}
		if status := must(local.Describe(t.Context(), "t")).Status; c.status != "" && status != c.status {
			t.Errorf("after %s as %s, it is %s", c.route, c.who, status)
		}
	}
}

func TestHistoryIsKeptWhileNobodyWatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{cluster: start(t, 100*time.Millisecond, idle, nil)}
		go s.watch(t.Context())
		time.Sleep(time.Minute + time.Second)
		for key, want := range map[seriesKey]struct {
			measure string
			rate    float32
		}{{"t", "", 0}: {"emit_rate", 10}, {"t", "work", 0}: {"execute_rate", 10}, {"t", "work", 2}: {"execute_rate", 5}} {
			h := s.history.read(key)
			if len(h.Times) != 13 || h.Values["kafka_lag"] != nil {
				t.Fatalf("%v: got %v", key, h)
			}
			if got := *h.Values[want.measure][12]; got < 0.7*want.rate || got > 1.3*want.rate {
				t.Errorf("%v: %s is %v, want %v", key, want.measure, got, want.rate)
			}
		}
	})
}

func TestHistoryIsBoundedAndShowsGaps(t *testing.T) {
	var h history
	snapshotOf := func(name string, tasks, answering int) *snapshot {
		s := &snapshot{workers: make([]figures.Worker, 1)}
		s.Name, s.Tasks, s.Components = name, tasks, []protocol.ComponentInfo{{ID: "c", FirstTask: 1, Parallelism: tasks}}
		for i := range answering {
			s.workers[0].Tasks = append(s.workers[0].Tasks, figures.Task{ID: i + 1, Component: "c"})
		}
		return s
	}
	now := time.Now()
	for left := 2 * maxPoints; left >= 0; left-- {
		h.record(now.Add(-time.Duration(left)*historyStep), snapshotOf("long", 2, min(2, max(left-3, 3-left)+1)))
	}
	long := h.read(seriesKey{"long", "c", 0})
	if n := len(long.Times); n != maxPoints || len(h.series[seriesKey{"long", "c", 0}]) != maxPoints || long.Values["load"][n-4] != nil || long.Values["load"][n-3] == nil {
		t.Errorf("got %d points, ending with %v", n, long.Values["load"][n-5:])
	}
	h.record(now, snapshotOf("wide", 2*maxSeries, 2*maxSeries))
	for i := range maxSeries {
		h.record(now, snapshotOf(fmt.Sprint(i), 1, 1))
	}
	if len(h.series) != maxSeries || len(h.read(seriesKey{"0", "c", 0}).Times) != 1 {
		t.Errorf("there are %d series, %d of them tasks'", len(h.series), h.tasks)
	}
	h.forget(now.Add(historyLength))
	if len(h.series) != 0 || h.tasks != 0 {
		t.Errorf("%d series are left", len(h.series))
	}
}

// An outage stands in for a Nimbus that goes away, and for its Supervisors.
type outage struct {
	*Local
	down, lost atomic.Bool
}

func (o *outage) List(ctx context.Context) (protocol.Cluster, error) {
	if o.down.Load() {
		return protocol.Cluster{}, io.EOF
	}
	cluster, err := o.Local.List(ctx)
	if !o.lost.Load() {
		cluster.Supervisors = []protocol.SupervisorInfo{{ID: "one"}}
	}
	return cluster, err
}

func (o *outage) Describe(ctx context.Context, name string) (protocol.Description, error) {
	if o.down.Load() {
		return protocol.Description{}, io.EOF
	}
	return o.Local.Describe(ctx, name)
}

func TestOutagesAndRollbacksAreShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fail atomic.Bool
		cluster := &outage{Local: start(t, 100*time.Millisecond, func(event) error {
			if fail.Swap(false) {
				return errors.New("the disk is full")
			}
			return nil
		}, config.Values{core.Guarantee: core.ExactlyOnce, "db.password": "planted"})}
		s := &server{cluster: cluster, drpc: DRPC{Functions: func(context.Context) ([]string, error) { return nil, io.ErrClosedPipe }}}
		go s.watch(t.Context())
		fail.Store(true)
		time.Sleep(11 * time.Second)
		cluster.lost.Store(true)
		v := s.overview(t.Context())
		if len(v.Events) != 2 || !strings.Contains(v.Events[0].Text, "the disk is full") || !v.Supervisors[0].Down || v.DRPCDown == "" || v.NimbusDown != "" {
			t.Errorf("got %+v", v)
		}
		before := must(s.poll(t.Context(), "t")).view("")
		cluster.down.Store(true)
		time.Sleep(10 * time.Second)
		after := must(s.poll(t.Context(), "t")).view("")
		v = s.overview(t.Context())
		if v.NimbusDown != "EOF" || len(v.Topologies) != 1 || after.Whole.Emitted < before.Whole.Emitted+50 {
			t.Errorf("without Nimbus: %+v, and %d emitted after %d", v, after.Whole.Emitted, before.Whole.Emitted)
		}
		if settings := fmt.Sprint(after.Settings); strings.Contains(settings, "planted") || !strings.Contains(settings, "(hidden)") {
			t.Errorf("the settings are %s", settings)
		}
	})
}
