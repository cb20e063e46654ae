package core_test

import (
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/testing/memtest"
)

func numbered(n int) (names []string) {
	for i := range n {
		names = append(names, "n"+strconv.Itoa(i))
	}
	return names
}

var discard = core.Sink(func(int) error { return nil })

func TestLimitsOfAGraph(t *testing.T) {
	with := func(streams ...core.Stream) core.SpoutSpec {
		return core.SpoutSpec{Streams: streams, Open: source[int]().Open}
	}
	for want, build := range map[string]func(*core.Topology){
		"parallelism is 2147483647": func(t *core.Topology) { t.Bolt("b", discard).From("in", core.All()).Parallelism(1<<31 - 1) },
		"it has 409601 tasks: the limit is 65535": func(t *core.Topology) {
			for _, id := range numbered(100) {
				t.Bolt(id, discard).From("in", core.All()).Parallelism(4096)
			}
		},
		"it has 1025 inputs": func(t *core.Topology) {
			b := t.Bolt("b", discard)
			for _, id := range numbered(1025) {
				b.From(id, core.All())
			}
		},
		"1025 streams": func(t *core.Topology) { t.Spout("s", with(make([]core.Stream, 1025)...)) },
		"has 100000 fields: the limit is 4096": func(t *core.Topology) {
			t.Spout("s", with(core.Stream{Name: "wide", Fields: make([]core.Field, 100_000)}))
		},
		"names 100000 fields": func(t *core.Topology) { t.Bolt("b", discard).From("in", core.Fields(numbered(100_000)...)) },
		"1 to 255 bytes":      func(t *core.Topology) { t.Spout(strings.Repeat("x", 256), source[int]()) },
		// Each of these faults lists all the components.
		"does not exist": func(t *core.Topology) {
			for _, id := range numbered(2000) {
				t.Bolt(id, discard).From("nowhere", core.All())
			}
		},
	} {
		topology := core.NewTopology("t")
		topology.Spout("in", source[int]())
		build(topology)
		memtest.Refused(t, want, 16<<20, topology.Validate)
	}
	memtest.Proportional(t, 200, func(n int) func() error {
		topology := core.NewTopology("t")
		topology.Spout("in", source[int]())
		for _, id := range numbered(n) {
			topology.Set(id, 1).Bolt(id, discard).From("in", core.All()).Parallelism(10)
		}
		return topology.Validate
	})
}

func TestLinksAreLimitedAndTasksCostInProportion(t *testing.T) {
	running := func(spouts, bolts int) func() error {
		topology := core.NewTopology("t")
		topology.Spout("in", upTo(1)).Parallelism(spouts)
		topology.Bolt("b", discard).From("in", core.Shuffle()).Parallelism(bolts)
		return func() error { return worker.Run(t.Context(), topology, options(t, "")) }
	}
	memtest.Refused(t, "16777216 links between tasks, and the limit is 2097152", 4<<20, running(4096, 4096))
	memtest.Proportional(t, 30, func(n int) func() error { return running(1, n) })
}

func TestTuplesAndStateCostInProportion(t *testing.T) {
	memtest.Proportional(t, 200_000, func(n int) func() error {
		topology := exactlyOnce()
		topology.Spout("in", core.FromSlice([]Word{{strings.Repeat("x", n)}}))
		topology.Bolt("keep", core.Keyed("last", func(w Word, last *string, _ *core.Out[nothing]) error { *last = w.Word; return nil })).
			From("in", core.Global())
		return func() error { return worker.Run(t.Context(), topology, options(t, "")) }
	})
}

func TestATupleJoinsOnlySoManyTrees(t *testing.T) {
	const trees = 1 << 16
	topology := core.NewTopology("t")
	topology.Spout("in", upTo(trees))
	var refusal error
	topology.Bolt("join", bolt(func(task *core.Task, out *core.Out[int]) core.Bolt {
		var held []*core.Held
		return core.Bolt{Execute: func(*core.Tuple) error {
			held = append(held, task.Hold())
			if len(held) == trees {
				_, refusal = out.Send(0, core.Delivery{Anchors: held})
				for _, h := range held {
					h.Ack()
				}
			}
			return nil
		}}
	})).From("in", core.Global())
	topology.Bolt("b", discard).From("join", core.Global())
	run(t, topology)
	says(t, refusal, "would join 65536 trees")
}

func TestMetricsAreLimited(t *testing.T) {
	for want, open := range map[string]func(*core.Task){
		"a task can have 1000": func(t *core.Task) {
			for i := range 1001 {
				t.Counter("hits", "page", fmt.Sprint(i))
			}
		},
		"up to 200 bytes":             func(t *core.Task) { t.Gauge("level", "page", strings.Repeat("x", 201)) },
		"up to 100 lowercase letters": func(t *core.Task) { t.Gauge(strings.Repeat("x", 101)) },
	} {
		topology := core.NewTopology("t")
		topology.Spout("in", upTo(1))
		topology.Bolt("b", bolt(func(t *core.Task, _ *core.Out[int]) core.Bolt {
			open(t)
			return core.Bolt{Execute: func(*core.Tuple) error { return nil }}
		})).From("in", core.Global())
		var log strings.Builder
		o := options(t, "")
		o.Logger = slog.New(slog.NewTextHandler(&log, nil))
		err := worker.Run(t.Context(), topology, o)
		says(t, fmt.Errorf("%w %s", err, &log), want)
	}
}
