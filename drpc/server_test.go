package drpc_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

func TestAnswersAndErrorsCrossTheNetwork(t *testing.T) {
	t.Parallel()
	s, ctx := startServer(t, drpc.ServerConfig{MaxArgs: 100}), t.Context()
	link(t, sampler(newGate()), s)
	for _, c := range []drpc.Caller{s, dial(t, s.Addr())} {
		do(ctx, c, "exclaim", "话题\x00\xff").is(t, "话题\x00\xff!")
		do(ctx, c, "exclaim", strings.Repeat("x", 100)).is(t, strings.Repeat("x", 100)+"!")
		do(ctx, c, "large", "20000000").is(t, strings.Repeat("0123456789", 2_000_000))
		if e := do(ctx, c, "fail", "no luck").fails(t, drpc.ErrFailed, "bolt fail: no luck"); e.Component != "fail" || e.Retryable() {
			t.Errorf("got %#v", e)
		}
		do(ctx, c, "panic", "boom").fails(t, drpc.ErrFailed, "bolt panic: panic: boom")
		do(ctx, c, "exclaim", strings.Repeat("x", 101)).fails(t, drpc.ErrTooLarge, "drpc.max_buffer_size")
		do(ctx, c, "exclaim", strings.Repeat("x", 3<<20)).fails(t, drpc.ErrTooLarge, "drpc.max_buffer_size")
		do(ctx, c, "a\x1b[2J", "").fails(t, drpc.ErrUnknownFunction, "unprintable")
		do(within(t, 50*time.Millisecond), c, "hold", "").fails(t, context.DeadlineExceeded, "Timed Out")
	}
	do(ctx, dial(t, s.InvocationsAddr()), "exclaim", "").fails(t, drpc.ErrUnreachable, "not the callers' port")
}

func TestAnUnknownFunctionListsTheOthers(t *testing.T) {
	t.Parallel()
	s := startServer(t, drpc.ServerConfig{Timeout: time.Hour})
	link(t, sampler(newGate()), s)
	do(t.Context(), dial(t, s.Addr()), "exclam", "").fails(t, drpc.ErrUnknownFunction, `"exclam": the functions are exclaim, fail, hold, large, panic`)
}

func TestTheDeadlineTravels(t *testing.T) {
	t.Parallel()
	s, topology := startServer(t, drpc.ServerConfig{Timeout: 2 * time.Hour}), core.NewTopology("t")
	first := drpc.Begin(topology, "left", func(*drpc.Call, string) ([]int, error) { return nil, nil })
	drpc.Finish(first, "last", func(c *drpc.Call, _ []int) (string, error) {
		deadline, _ := c.Deadline()
		return time.Until(deadline).Round(time.Hour).String(), nil
	})
	link(t, topology, s)
	do(t.Context(), dial(t, s.Addr()), "left", "").is(t, "2h0m0s")
	do(within(t, 5*time.Hour), dial(t, s.Addr()), "left", "").is(t, "5h0m0s")
}

func TestOverloadIsRefusedAndStarvesNoOtherFunction(t *testing.T) {
	t.Parallel()
	s, g, ctx := startServer(t, drpc.ServerConfig{QueueSize: 3, Timeout: time.Hour}), newGate(), t.Context()
	link(t, sampler(g).Set(drpc.MaxConcurrent, 2), s)
	client, results := dial(t, s.Addr()), make(chan result)
	for range 6 {
		go func() { results <- do(ctx, client, "hold", "x") }()
	}
	if e := (<-results).fails(t, drpc.ErrOverloaded, `"hold" is overloaded`); !e.Retryable() {
		t.Error("a refusal should be retryable")
	}
	do(ctx, client, "exclaim", "a").is(t, "a!")
	close(g.open)
	for range 5 {
		(<-results).is(t, "x")
	}
}

func TestCallsWaitForARestartingTopology(t *testing.T) {
	t.Parallel()
	s, g, ctx := startServer(t, drpc.ServerConfig{Timeout: time.Hour}), newGate(), t.Context()
	w, client := link(t, sampler(g), s), dial(t, s.Addr())
	running := begin(ctx, client, "hold", "")
	<-g.entered
	_ = w.Close()
	if e := (<-running).fails(t, drpc.ErrInterrupted, "during the call"); e.Retryable() {
		t.Error("a call that may have run is not safe to repeat")
	}
	// This outlasts the wait for an unknown function.
	waiting := begin(ctx, client, "exclaim", "a")
	do(within(t, 2500*time.Millisecond), client, "exclaim", "").fails(t, drpc.ErrTimeout, "")
	link(t, sampler(g), s)
	(<-waiting).is(t, "a!")
}

func TestADrainAnswersItsCallsAndLeavesTheRest(t *testing.T) {
	t.Parallel()
	s, g, ctx := startServer(t, drpc.ServerConfig{Timeout: time.Hour}), newGate(), t.Context()
	w, client := link(t, sampler(g), s), dial(t, s.Addr())
	running := begin(ctx, client, "hold", "a")
	<-g.entered
	w.Drain()
	var during []<-chan result
	for range 50 {
		during = append(during, begin(ctx, client, "exclaim", "b"))
	}
	close(g.open)
	(<-running).is(t, "a")
	if err := w.Wait(); err != nil {
		t.Fatal(err)
	}
	_ = w.Close()
	link(t, sampler(g), s)
	for _, call := range during {
		(<-call).is(t, "b!")
	}
}

func TestATopologyFindsALateAndARestartedServer(t *testing.T) {
	t.Parallel()
	addr, g := testenv.FreeAddr(t), newGate()
	start(t, sampler(g).Set("drpc.servers", addr), "")
	client := dial(t, addr)
	do(t.Context(), client, "exclaim", "").fails(t, drpc.ErrUnreachable, addr)
	for range 2 {
		s := startServer(t, drpc.ServerConfig{Addr: addr, Timeout: time.Hour})
		eventually(t, "the links", func() bool { return len(s.Functions()) == 5 })
		do(t.Context(), client, "exclaim", "a").is(t, "a!")
		running := begin(t.Context(), client, "hold", "")
		<-g.entered
		s.stop()
		(<-running).fails(t, drpc.ErrShutdown, "Server Shutting Down")
		<-g.left
	}
}

func TestTheClientFailsOverButNeverResends(t *testing.T) {
	t.Parallel()
	config, g, ctx := drpc.ServerConfig{Timeout: time.Hour}, newGate(), t.Context()
	a, b := startServer(t, config), startServer(t, config)
	link(t, sampler(g), a, b)
	client := dial(t, a.Addr(), b.Addr())
	calls := []<-chan result{begin(ctx, client, "hold", "x"), begin(ctx, client, "hold", "x")} // one to each
	<-g.entered
	<-g.entered

	stopped := make(chan struct{})
	go func() { a.stop(); close(stopped) }()
	eventually(t, "the stop", func() bool { return do(ctx, a, "exclaim", "").err != nil })
	for range 10 { // while it is stopping
		do(ctx, client, "exclaim", "a").is(t, "a!")
	}
	<-stopped
	for range 10 {
		do(ctx, client, "exclaim", "a").is(t, "a!")
	}
	close(g.open)
	first, second := <-calls[0], <-calls[1]
	if first.err == nil {
		first, second = second, first
	}
	first.fails(t, drpc.ErrShutdown, "")
	second.is(t, "x")
	if len(g.entered) > 0 {
		t.Error("a call ran twice")
	}
}

func TestSettings(t *testing.T) {
	got, err := drpc.ReadServerConfig(nil)
	if want := (drpc.ServerConfig{
		Addr: "127.0.0.1:3772", InvocationsAddr: "127.0.0.1:3773", HTTPAddr: "127.0.0.1:3774",
		Timeout: 30 * time.Second, QueueSize: 1024, MaxArgs: 1 << 20,
	}); got != want || err != nil {
		t.Errorf("the defaults are %+v, %v", got, err)
	}
	addrs, err := drpc.ReadServers(config.Values{"drpc.servers": "one, two:9,::1,[::1]:8", "drpc.port": 7})
	if !slices.Equal(addrs, []string{"one:7", "two:9", "[::1]:7", "[::1]:8"}) || err != nil {
		t.Errorf("got %q, %v", addrs, err)
	}
	for _, bad := range []string{"http://one:1", "one:http", "one:99999", ":1"} {
		if _, err := drpc.ReadServers(config.Values{"drpc.servers": bad}); err == nil || !strings.Contains(err.Error(), bad) {
			t.Errorf("%s: got %v", bad, err)
		}
	}
	if _, err := drpc.NewServer(drpc.ServerConfig{HTTPAddr: startServer(t, drpc.ServerConfig{}).Addr()}); err == nil || !strings.Contains(err.Error(), "drpc.http.port") {
		t.Errorf("a port in use: got %v", err)
	}
}
