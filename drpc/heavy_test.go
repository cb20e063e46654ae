//go:build heavy

package drpc_test

import (
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/testing/workertest"
)

func TestHeavyMillionMixedCalls(t *testing.T) { soak(t, 1_000_000) }

func TestHeavyAnAnswerOverTheLimitFailsOnlyItsCall(t *testing.T) {
	s, g := startServer(t, drpc.ServerConfig{Timeout: time.Minute}), newGate()
	large := strings.Repeat("x", 256<<20+1)
	workertest.Start(t, 2, func() *core.Topology {
		topology := core.NewTopology("t").Set("drpc.servers", s.Addr())
		// The components are placed on the workers in turn, so "a-last" is not on the worker of "a-calls".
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

// slowLink relays connections to addr at about 1 MiB a second. While frozen is set, it passes nothing on to addr.
func slowLink(t *testing.T, addr string, frozen *atomic.Bool) string {
	listener, err := net.Listen("tcp", anyPort)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	relay := func(near net.Conn) {
		defer func() { _ = near.Close() }()
		far, err := net.Dial("tcp", addr)
		if err != nil {
			return
		}
		defer func() { _ = far.Close() }()
		go func() { _, _ = io.Copy(near, far) }()
		for piece := make([]byte, 256<<10); err == nil; {
			var n int
			n, err = near.Read(piece)
			time.Sleep(time.Duration(n) * time.Microsecond)
			if !frozen.Load() {
				_, _ = far.Write(piece[:n])
			}
		}
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go relay(near)
		}
	}()
	return listener.Addr().String()
}

func TestHeavyALongAnswerIsNotTakenForAFrozenTopology(t *testing.T) {
	var frozen atomic.Bool
	s := startServer(t, drpc.ServerConfig{Timeout: time.Minute})
	start(t, sampler(newGate()).Set("drpc.servers", slowLink(t, s.InvocationsAddr(), &frozen)), "")
	eventually(t, "the links", func() bool { return len(s.Functions()) == 5 })
	do(t.Context(), s, "large", "5000000").is(t, strings.Repeat("0123456789", 500_000))
	frozen.Store(true)
	do(t.Context(), s, "exclaim", "").fails(t, drpc.ErrInterrupted, "went away")
}
