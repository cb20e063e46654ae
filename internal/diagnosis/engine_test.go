package diagnosis_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/lookup"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/window"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/diagnosis"
	"github.com/gust-stream/gust/internal/inspect"
)

// These tests run the real engine on a virtual clock, so a loaded machine changes nothing.

type event struct{ Key string }

// withSpout returns a topology whose spout "in" calls next every millisecond, and emits the keys that are not "".
func withSpout(next func(t *core.Task, n int) string) *core.Topology {
	top := core.NewTopology("t").Set("topology.message.timeout.secs", 15)
	top.Spout("in", core.SpoutSpec{Streams: []core.Stream{core.StreamOf[event](core.DefaultStream)}, Open: func(t *core.Task) (core.Spout, error) {
		out, n := core.Output[event](t, core.DefaultStream), 0
		return core.Spout{Next: func() error {
			time.Sleep(time.Millisecond)
			n++
			if key := next(t, n); key != "" {
				out.Emit(event{key})
			}
			return nil
		}}, nil
	}})
	return top
}

func spread(_ *core.Task, n int) string { return fmt.Sprint(n % 1000) }

// run starts a topology. The function that it returns lets time pass, and then diagnoses it.
func run(t *testing.T, top *core.Topology, tasks int) func(time.Duration) diagnosis.Result {
	w, err := worker.Start(t.Context(), top, worker.Options{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() })
	local := inspect.Watch(t.Context(), func() *worker.Worker { return w })
	return func(wait time.Duration) diagnosis.Result {
		time.Sleep(wait)
		var e diagnosis.Evidence
		e.Summary, e.Workers = protocol.Summary{Name: "t", Status: protocol.Active, Running: true, Tasks: tasks}, make([]protocol.WorkerInfo, 1)
		e.Metrics, e.Unanswered = inspect.Metrics(t.Context(), []inspect.Worker{local})
		return diagnosis.Diagnose(e)
	}
}

func TestAFaultIsNamedWhileItLasts(t *testing.T) {
	drop := core.Sink(func(event) error { return nil })
	// Each fault lasts for as long as broken returns true.
	for want, build := range map[string]func(broken func() bool) (next func(*core.Task, int) string, bolt core.BoltSpec){
		"faulty [stuck in] .*has not returned": func(broken func() bool) (func(*core.Task, int) string, core.BoltSpec) {
			return func(t *core.Task, n int) string {
				for broken() {
					time.Sleep(time.Second)
				}
				return spread(t, n)
			}, drop
		},
		"faulty [failing in] .*cannot read: unplugged": func(broken func() bool) (func(*core.Task, int) string, core.BoltSpec) {
			return func(t *core.Task, n int) string {
				if broken() {
					t.Logger().With("port", 1).Error("cannot read", "error", errors.New("unplugged"))
					return ""
				}
				return spread(t, n)
			}, drop
		},
		"faulty [outage out] .*since 2000-01-01T00:00:05Z.*connection refused": func(broken func() bool) (func(*core.Task, int) string, core.BoltSpec) {
			return spread, lookup.Func(func(_ context.Context, e event) (event, error) {
				if broken() {
					return e, errors.New("connection refused")
				}
				return e, nil
			}, lookup.Options{Concurrency: 4})
		},
	} {
		t.Run(want, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				next, bolt := build(func() bool { return 5*time.Second < time.Since(began) && time.Since(began) < 28*time.Second })
				top := withSpout(next)
				top.Bolt("out", bolt).From("in", core.Shuffle())
				after := run(t, top, 2)
				expect(t, after(time.Second), "starting")
				expect(t, after(3*time.Second), "healthy")
				expect(t, after(13*time.Second), want)
				expect(t, after(10*time.Second), want)
				expect(t, after(25*time.Second), "healthy")
			})
		})
	}
}

func TestATupleThatNeverFinishesIsNeverHealthy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		top := withSpout(func(_ *core.Task, n int) string { return map[int]string{1: "only"}[n] })
		top.Bolt("out", core.BoltSpec{Open: func(t *core.Task) (core.Bolt, error) {
			return core.Bolt{Execute: func(*core.Tuple) error { t.Hold(); return nil }}, nil
		}}).From("in", core.Shuffle())
		after := run(t, top, 2)
		for second := range 90 {
			if v := after(time.Second).Verdict; v.State == diagnosis.Healthy || v.State == diagnosis.Idle || second > 20 && v.State != diagnosis.Faulty {
				t.Fatalf("after %d s: %+v", second, v)
			}
		}
	})
}

func TestASpoutThatPollsInVainIsIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		top := withSpout(func(*core.Task, int) string { time.Sleep(time.Second); return "" })
		top.Bolt("out", core.Sink(func(event) error { return nil })).From("in", core.Shuffle())
		expect(t, run(t, top, 2)(time.Minute), "idle")
	})
}

func TestAHotKeyHasItsTrueShareAndAdviceThatFits(t *testing.T) {
	slow := func() error { time.Sleep(5 * time.Millisecond); return nil }
	plain := core.Sink(func(event) error { return slow() })
	keyed := core.Keyed("count", func(event, *int, *core.Out[event]) error { return slow() })
	const share = `faulty [hot-key out] .*"hot" is about (8\d|9\d)% of the bolt's input. ` // It is 90%, and the engine samples.
	for name, c := range map[string]struct {
		bolt     core.BoltSpec
		grouping core.Grouping
		tasks    int
		want     string
	}{
		"no state":            {plain, core.Fields("key"), 4, share + ".*use a partial key grouping if"},
		"keyed state":         {keyed, core.Fields("key"), 4, share + "One task has all of a key and of its state, so more would not help: filter or aggregate before it, or group by more fields.$"},
		"partial":             {plain, core.PartialKey("key"), 4, share + "Its partial key grouping already"},
		"partial, on 2 tasks": {plain, core.PartialKey("key"), 2, share + "Its partial key grouping already"},
		"partial, on 1 task":  {plain, core.PartialKey("key"), 1, "faulty [bottleneck out] .*-e out=2"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				top := withSpout(func(t *core.Task, n int) string {
					if n%10 == 0 {
						return spread(t, n)
					}
					return "hot"
				})
				top.Bolt("out", c.bolt).From("in", c.grouping).Parallelism(c.tasks)
				expect(t, run(t, top, 1+c.tasks)(12*time.Second), c.want)
			})
		})
	}
}

func TestAStalledPartitionHasAPlainName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		top := withSpout(func(_ *core.Task, n int) string { return fmt.Sprint(min(n+1, 3)) })
		assign := window.Assign(window.EventTime[event]{Time: func(event) time.Time { return time.Now() }})
		top.Bolt("out", assign).From("in", core.Fields("key"))
		expect(t, run(t, top, 2)(12*time.Second), `faulty [stalled-partition out] The partition "2" holds back`)
	})
}
