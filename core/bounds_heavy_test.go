//go:build heavy

package core_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/testing/workertest"
)

func TestHeavyOpenTreesAreLimitedByDefault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var emitted atomic.Int64
		var held shared[*core.Held]
		topology := core.NewTopology("t")
		topology.Spout("in", spout(func(_ *core.Task, out *core.Out[int]) core.Spout {
			return core.Spout{Next: func() error {
				if emitted.Add(1) > 300_000 {
					return core.ErrIdle
				}
				out.Emit(0)
				return nil
			}}
		}))
		topology.Bolt("hold", holder(&held)).From("in", core.Shuffle())
		start(t, topology, "")
		time.Sleep(time.Second) // The clock is virtual, and moves only once the spout waits.
		equal(t, "calls of Next", emitted.Load(), 262_144)
		held.take()[0].Ack()
		time.Sleep(time.Second)
		equal(t, "calls of Next after one ack", emitted.Load(), 262_145)
	})
}

func TestHeavyWhatGoesToAnotherWorkerIsLimited(t *testing.T) {
	large, send := strings.Repeat("x", 256<<20), make(chan struct{})
	cluster := workertest.Start(t, 2, func() *core.Topology {
		topology := core.NewTopology("t")
		topology.Spout("a-source", spout(func(_ *core.Task, out *core.Out[string]) core.Spout {
			return core.Spout{Next: func() error {
				select {
				case <-send:
					out.Emit(large)
					return nil
				case <-time.After(time.Millisecond):
					return nil
				}
			}}
		}))
		topology.Bolt("b-far", bolt(func(task *core.Task, _ *core.Out[nothing]) core.Bolt {
			core.Serve(task, "text", func(size int) (string, error) { return large[:size], nil })
			return core.Bolt{Execute: func(*core.Tuple) error { return nil }}
		})).From("a-source", core.Shuffle())
		return topology
	})
	ask := func(args any) error {
		_, err := cluster.Workers[0].Query(t.Context(), core.Query{Component: "b-far", Name: "text", Args: args})
		return err
	}
	says(t, ask(len(large)), "larger than 256 MiB")
	says(t, ask(large), "larger than 256 MiB")
	must(t, ask(10))
	send <- struct{}{}
	says(t, cluster.Workers[0].Wait(), "a-source", "larger than 256 MiB")
}
