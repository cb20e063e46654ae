//go:build heavy

package drpc_test

import (
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/workertest"
)

func TestHeavyMillionMixedCalls(t *testing.T) { soak(t, 1_000_000) }

func TestHeavyAnAnswerOverTheLimitFailsOnlyItsCall(t *testing.T) {
	s, g := startServer(t, drpc.ServerConfig{Timeout: time.Minute}), newGate()
	large := strings.Repeat("x", 256<<20+1)
	workertest.Start(t, 2, func() *core.Topology {
		topology := core.NewTopology("t").Set("drpc.servers", s.Addr())
		// The components are dealt to the workers in turn, so "a-last" is not on the worker of "a-calls".
		drpc.Finish(drpc.Begin(topology, "a", upTo), "a-last", func(*drpc.Call, []int) (string, error) { return large, nil })
		drpc.Handle(topology, "near", func(*drpc.Call, string) (string, error) { return large, nil })
		drpc.Handle(topology, "hold", g.hold)
		return topology
	})
	eventually(t, "the links", func() bool { return len(s.Functions()) == 3 })
	bystander := begin(t.Context(), s, "hold", "fine")
	<-g.entered
	do(t.Context(), s, "near", "").fails(t, drpc.ErrFailed, "cannot send the answer")
	do(t.Context(), s, "a", "1").fails(t, drpc.ErrFailed, "cannot send the answer")
	close(g.open)
	(<-bystander).is(t, "fine")
}
