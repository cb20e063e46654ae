package inspect_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/core/window"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/inspect"
)

type event struct {
	Key string
	N   int
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// pipeline is events → relay → work, with a thousand events a second if it can take them.
func pipeline(key func(n int) string, work func(*core.Task, event) error) *core.Topology {
	t := core.NewTopology("planted").Set("topology.message.timeout.secs", 5)
	t.Spout("events", core.SpoutSpec{Streams: []core.Stream{core.StreamOf[event](core.DefaultStream)}, Open: func(t *core.Task) (core.Spout, error) {
		out, n := core.Output[event](t, core.DefaultStream), 0
		return core.Spout{Next: func() error {
			time.Sleep(time.Millisecond)
			n++
			out.Emit(event{key(n), n})
			return nil
		}}, nil
	}})
	t.Bolt("relay", core.Func(func(e event, out *core.Out[event]) error { out.Emit(e); return nil })).From("events", core.Shuffle())
	t.Bolt("work", core.BoltSpec{Open: func(t *core.Task) (core.Bolt, error) {
		return core.Bolt{Execute: core.Each(t, func(e event) error { return work(t, e) })}, nil
	}}).From("relay", core.Fields("key")).Parallelism(4)
	return t
}

func spread(n int) string { return fmt.Sprint("key", n%1000) }

func taking(d time.Duration) func(*core.Task, event) error {
	return func(*core.Task, event) error { time.Sleep(d); return nil }
}

// twoDevices has the second send only while it says so.
func twoDevices(sends func(n int) bool) *core.Topology {
	t := pipeline(spread, taking(0))
	t.Bolt("assign", core.BoltSpec{Open: func(t *core.Task) (core.Bolt, error) {
		marks := window.NewWatermarks(t, time.Second, time.Hour, nil)
		return core.Bolt{Execute: core.Each(t, func(e event) error {
			marks.Observe("north", time.Now())
			if sends(e.N) {
				marks.Observe("south", time.Now().Add(-time.Minute))
			}
			return nil
		})}, nil
	}}).From("events", core.Shuffle())
	return t
}

// assigned has window.Assign find its partitions by itself.
func assigned(key func(n int) string) *core.Topology {
	t := pipeline(key, taking(0))
	t.Bolt("assign", window.Assign(window.EventTime[event]{Time: func(event) time.Time { return time.Now() }})).From("events", core.Fields("key"))
	return t
}

func start(t *testing.T, topology *core.Topology, dataDir string) (*worker.Worker, *inspect.Local) {
	w := must(worker.Start(t.Context(), topology, worker.Options{DataDir: dataDir, Logger: slog.New(slog.DiscardHandler)}))
	t.Cleanup(func() { _ = w.Close() })
	return w, inspect.Watch(t.Context(), func() *worker.Worker { return w })
}

// The real engine runs each on a virtual clock, so a loaded machine changes nothing.
func TestEachPlantedFaultIsDiagnosed(t *testing.T) {
	failing := func(_ *core.Task, e event) error {
		if e.N%2000 == 0 {
			return errors.New("no such customer\nand more")
		}
		return nil
	}
	for name, c := range map[string]struct {
		topology *core.Topology
		want     string
	}{
		"healthy":            {pipeline(spread, taking(time.Millisecond)), ""},
		"one key, and room":  {pipeline(func(int) string { return "one" }, taking(200*time.Microsecond)), ""},
		"a steady straggler": {twoDevices(func(int) bool { return true }), ""},
		"a slow bolt":        {pipeline(spread, taking(10*time.Millisecond)), "bottleneck work … -e work=8"},
		"a hot key": {pipeline(func(n int) string { return []string{"<b>bieber", "<b>bieber", spread(n)}[n%3] }, taking(3*time.Millisecond)),
			`hot-key work … The key "<b>bieber" is about 6`},
		"a forgotten ack": {pipeline(spread, func(t *core.Task, e event) error {
			held := t.Hold()
			if e.N%100 != 0 {
				held.Ack()
			}
			return nil
		}), "holding work … until they time out"},
		"a stalled partition":            {twoDevices(func(n int) bool { return n < 500 }), `stalled-partition assign … "south"`},
		"partitions that are not listed": {assigned(func(n int) string { return spread(n % 3) }), ""},
		"a stalled one of those":         {assigned(func(n int) string { return spread(min(n, 5)) }), `stalled-partition assign … key1`},
		"a bolt that rejects all":        {pipeline(spread, func(*core.Task, event) error { return core.Reject(errors.New("no")) }), "rejecting work … most of its input"},
		"a failing bolt":                 {pipeline(spread, failing), "failing work … no such customer"},
		"a rollback":                     {pipeline(spread, failing).Set(core.Guarantee, core.ExactlyOnce), "failing work … rolled the topology back"},
		"a stuck bolt": {pipeline(spread, func(t *core.Task, e event) error {
			if e.N == 100 {
				<-t.Context().Done()
			}
			return nil
		}), "stuck work … has been busy"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				_, local := start(t, c.topology, "")
				time.Sleep(12 * time.Second)
				got := figures.Diagnose("planted", must(inspect.Metrics(t.Context(), []inspect.Worker{local})))
				head, words, _ := strings.Cut(c.want, " … ")
				if c.want == "" && got != nil || c.want != "" && (len(got) != 1 || fmt.Sprint(got[0].Kind, " ", got[0].Component) != head || !strings.Contains(got[0].Text, words)) {
					t.Errorf("got %+v", got)
				}
			})
		})
	}
}

func TestTimeIsGivenToWhoeverSpentIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		topology := pipeline(spread, taking(0))
		topology.Bolt("head", core.Func(func(e event, out *core.Out[event]) error {
			time.Sleep(2 * time.Millisecond)
			out.Emit(e)
			return nil
		})).From("events", core.Shuffle())
		topology.Bolt("tail", core.Sink(func(event) error { time.Sleep(8 * time.Millisecond); return nil })).From("head", core.None())
		_, local := start(t, topology, "")
		time.Sleep(12 * time.Second)
		near := func(got, want time.Duration) bool { return max(got-want, want-got) <= want/6 }
		for _, task := range must(local.Metrics(t.Context())).Tasks {
			r, right := task.Recent, true
			switch task.Component {
			case "head":
				right = near(r.Busy, r.Over/5) && near(r.Latency.Quantile(0.5), 2*time.Millisecond) && task.Fill > 0.5
			case "tail":
				right = near(r.Busy, 4*r.Over/5) && near(r.Latency.Quantile(0.99), 8*time.Millisecond) && task.Head == "head"
			case "events":
				right = near(r.Blocked, 9*r.Over/10) && r.Latency.Quantile(0.5) > 10*time.Millisecond && task.Pending > 0
			}
			if !right {
				t.Errorf("%+v", task)
			}
		}
	})
}

func remote(t *testing.T, local inspect.Worker, id string) inspect.Worker {
	server := httptest.NewServer(inspect.Handler("7-1", local))
	t.Cleanup(server.Close)
	return inspect.Remotes(web.NewClient(security.Policy{}), protocol.Description{
		Workers: []protocol.WorkerInfo{{ID: id, Host: "h", Port: 1, SupervisorAddr: server.Listener.Addr().String()}},
	})[0]
}

func TestCountsMetricsAndDeadLetters(t *testing.T) {
	for _, dataDir := range []string{"", t.TempDir()} {
		events := make([]event, 5000)
		for i := range events {
			events[i] = event{spread(i), i}
		}
		topology := core.NewTopology("counted")
		topology.Spout("events", core.FromSlice(events))
		topology.Bolt("check", core.BoltSpec{Open: func(t *core.Task) (core.Bolt, error) {
			t.Gauge("Bad Name").Set(1)
			odd := t.Counter("odd", "of", "n")
			return core.Bolt{Execute: core.Each(t, func(e event) error {
				odd.Add(float64(e.N % 2))
				if e.N%1000 == 0 {
					return core.Reject(fmt.Errorf("round %d", e.N))
				}
				return nil
			})}, nil
		}}).From("events", core.Shuffle())
		topology.Bolt("both", core.BoltSpec{Open: func(*core.Task) (core.Bolt, error) {
			return core.Bolt{Execute: func(*core.Tuple) error { return nil }}, nil
		}}).From("events", core.All()).FromStream("events", core.DeadLetters, core.Shuffle()).FromStream("check", core.DeadLetters, core.Shuffle())
		w, local := start(t, topology, dataDir)
		if err := w.Wait(); err != nil {
			t.Fatal(err)
		}
		far := remote(t, local, "7-1")
		tasks := must(far.Metrics(t.Context())).Tasks
		both, check, spout := tasks[0].Total, tasks[1].Total, tasks[2].Total
		got := fmt.Sprint(both.Received, both.Latency.Count(), check.Executed, check.Rejected, spout.Emitted, spout.Acked, tasks[1].Metrics)
		if want := "[5000 0 5] 5005 5000 5 5000 5000 [{odd map[of:n] true 2500}]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		letters := must(far.DeadLetters(t.Context(), "check", 2))
		if len(letters) != 2 || letters[0].Cause != "round 4000" || letters[1].Cause != "round 3000" {
			t.Errorf("got %+v", letters)
		}
	}
}

func TestATapSeesEachTupleOnceInOrder(t *testing.T) {
	long := strings.Repeat("长", 1000)
	topology := pipeline(func(int) string { return long }, taking(0))
	topology.Bolt("copies", core.Func(func(e event, out *core.Out[event]) error { out.Emit(e); return nil })).From("events", core.All()).Parallelism(3)
	topology.Bolt("unheard", core.Func(func(e event, out *core.Out[event]) error { out.Emit(e); return nil })).From("events", core.None())
	_, local := start(t, topology, "")
	workers := []inspect.Worker{remote(t, local, "7-1")}
	for _, component := range []string{"events", "relay", "unheard"} {
		var numbers []int
		for _, seen := range must(inspect.Tap(t.Context(), workers, component, "", 20, inspect.MaxWait)) {
			var n int
			if _, err := fmt.Sscan(string(seen.Values[1]), &n); err != nil || len(seen.Values[0]) > 1100 || !slices.Equal(seen.Fields, []string{"key", "n"}) {
				t.Fatalf("got %s", seen.Values)
			}
			numbers = append(numbers, n)
		}
		if len(numbers) != 20 || numbers[19] != numbers[0]+19 || len(slices.Compact(numbers)) != 20 {
			t.Errorf("%s: got %v", component, numbers)
		}
	}
	if seen, err := inspect.Tap(t.Context(), workers, "relay", core.DeadLetters, 1, time.Millisecond); len(seen) > 0 || err != nil {
		t.Errorf("a quiet stream gave %v, %v", seen, err)
	}
}

func TestBadRequests(t *testing.T) {
	_, local := start(t, pipeline(spread, taking(0)), "")
	far, ctx := remote(t, local, "7-1"), context.Background()
	second := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		`did you mean "relay"`:   second(far.Tap(ctx, "relai", "", 1, time.Second)),
		`did you mean "default"`: second(far.Tap(ctx, "relay", "defaul", 1, time.Second)),
		"from 1 to 1000":         second(far.Tap(ctx, "relay", "", 1001, time.Second)),
		"at most 30s":            second(far.Profile(ctx, "cpu", time.Hour)),
		`unknown profile "cmd"`:  second(far.Profile(ctx, "cmd", 0)),
		"the worker at h:1: 404": second(remote(t, local, "8-1").Metrics(ctx)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for _, kind := range inspect.Profiles {
		if profile := string(must(far.Profile(ctx, kind, time.Millisecond))); !strings.HasPrefix(profile, "\x1f\x8b") && !strings.Contains(profile, "engine.(*executor).run") {
			t.Errorf("the profile %s is %.50q", kind, profile)
		}
	}
}
