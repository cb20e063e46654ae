package drpc_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/testing/promtest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// pathOfCall says how the call has reached the handler that calls it.
func pathOfCall() string {
	switch stack := string(debug.Stack()); {
	case strings.Contains(stack, "GustCallDirect"):
		return "direct"
	case strings.Contains(stack, "runHere"):
		return "on the link's reader"
	}
	return "pushed"
}

// obedient has the one function "do", so that all kinds of call share a route.
func obedient(name string, g *gate) *core.Topology {
	t := core.NewTopology(name)
	drpc.Handle(t, "do", func(c *drpc.Call, args string) (string, error) {
		switch order, _, _ := strings.Cut(args, " "); order {
		case "path":
			return pathOfCall(), nil
		case "name":
			return name, nil
		case "fail":
			return "", errors.New("no luck")
		case "refuse":
			return "", drpc.BadArgs("not that")
		case "panic":
			panic("boom")
		case "large":
			return strings.Repeat("x", 1<<20), nil
		case "hold":
			return g.hold(c, pathOfCall())
		case "ignore":
			g.entered <- pathOfCall()
			<-g.open
		}
		return args, nil
	})
	return t
}

// awaitPath calls in bursts until a call takes the given path. It returns the number of calls.
func awaitPath(t *testing.T, client drpc.Caller, path string) (calls int) {
	t.Helper()
	eventually(t, "a call that is "+path, func() bool {
		for range 20 {
			calls++
			if do(t.Context(), client, "do", "path").Result == path {
				return true
			}
		}
		return false
	})
	return calls
}

func awaitMetrics(t *testing.T, s server, want map[string]float64) {
	t.Helper()
	var err error
	defer func() {
		if err != nil {
			t.Log(err)
		}
	}()
	eventually(t, "the metrics", func() bool {
		var text string
		if text, err = promtest.Get(http.DefaultClient, "http://"+s.HTTPAddr()+"/metrics"); err == nil {
			err = promtest.Check(text, want)
		}
		return err == nil
	})
}

func TestDirectCallsEndAsTheServersDoAndAreCounted(t *testing.T) {
	t.Parallel()
	s, ctx := startServer(t, drpc.ServerConfig{MaxArgs: 100}), t.Context()
	w, client := link(t, obedient("t", newGate()), s), dial(t, s.Addr())
	answered := awaitPath(t, client, "direct")
	for _, args := range []string{"话题\x00\xff", "fail", "refuse", "panic", "large", strings.Repeat("x", 100), strings.Repeat("x", 101)} {
		got, want := do(ctx, client, "do", args), do(ctx, s, "do", args)
		if fmt.Sprintf("%#v", got.err) != fmt.Sprintf("%#v", want.err) || got.Answer != want.Answer {
			t.Errorf("%.20q: got %.80q, %#v; want %.80q, %#v", args, got.Result, got.err, want.Result, want.err)
		}
	}
	answered += 2*3 + awaitPath(t, client, "direct")
	awaitMetrics(t, s, map[string]float64{
		"gust_drpc_calls_total outcome=ok": float64(answered), "gust_drpc_calls_total outcome=failed": 4,
		"gust_drpc_calls_total outcome=bad-arguments": 2, "gust_drpc_calls_total outcome=too-large": 2, "gust_drpc_running_calls": 0,
	})
	eventually(t, "a tuple for each call that ran", func() bool {
		counts := w.Status().Components
		return counts["do-calls"].Emitted == int64(answered+6) && counts["do"].Executed == int64(answered+6)
	})
}

func TestDirectCallsTimeOutAndAreCancelled(t *testing.T) {
	t.Parallel()
	s, g := startServer(t, drpc.ServerConfig{Timeout: 300 * time.Millisecond}), newGate()
	defer close(g.open)
	link(t, obedient("t", g), s)
	client := dial(t, s.Addr())
	// enter starts a direct call. A slow machine may lose the route in between, so it tries again.
	enter := func(limit time.Duration, order string) (<-chan result, context.CancelFunc) {
		for {
			awaitPath(t, client, "direct")
			ctx := t.Context()
			if limit > 0 {
				ctx = within(t, limit)
			}
			ctx, leave := context.WithCancel(ctx)
			call := begin(ctx, client, "do", order)
			select {
			case path := <-g.entered:
				if path == "direct" {
					return call, leave
				}
			case <-call: // It has timed out before it began.
			}
			leave()
		}
	}
	for _, limit := range []time.Duration{0, 200 * time.Millisecond} {
		call, _ := enter(limit, "ignore")
		if e := (<-call).fails(t, drpc.ErrTimeout, "Timed Out"); e.Retryable() {
			t.Error("a call that has run is not safe to repeat")
		}
	}
	call, leave := enter(time.Hour, "hold")
	leave()
	(<-call).fails(t, context.Canceled, "")
	<-g.left
}

// A caller that leaves says nothing about the worker, so the client's other calls must keep their route.
func TestACancelledCallLeavesOtherCallsDirect(t *testing.T) {
	t.Parallel()
	s, g := startServer(t, drpc.ServerConfig{Timeout: time.Hour}), newGate()
	link(t, obedient("t", g), s)
	client := dial(t, s.Addr())
	// A slow machine may lose the route for another reason, so one round of several is enough.
	for rounds := 0; rounds < 5; {
		awaitPath(t, client, "direct")
		ctx, leave := context.WithCancel(t.Context())
		held := begin(ctx, client, "do", "hold")
		wasDirect := <-g.entered == "direct"
		awaitPath(t, client, "direct") // This leaves an idle connection beside the held one.
		leave()
		(<-held).fails(t, context.Canceled, "")
		if !wasDirect {
			continue
		}
		if do(t.Context(), client, "do", "path").Result == "direct" {
			return
		}
		rounds++
	}
	t.Error("the call after a cancelled one always went through the server")
}

func TestDirectCallsRunSeveralStepsAndWrite(t *testing.T) {
	t.Parallel()
	s, ctx := startServer(t, drpc.ServerConfig{}), t.Context()
	link(t, branches(s.Addr()), s)
	client, paid := dial(t, s.Addr()), 0
	eventually(t, "direct calls of both functions", func() bool {
		do(ctx, client, "deposit", pay("0", 1)).is(t, "true")
		paid++
		got := do(ctx, client, "total", "3")
		got.is(t, strconv.Itoa(paid))
		if got.AsOf.IsZero() {
			t.Fatal("the answer does not say how fresh it is")
		}
		do(ctx, client, "total", "20").fails(t, drpc.ErrFailed, "bolt look-up: no such account")
		do(ctx, client, "deposit", pay("0", -1e6)).fails(t, drpc.ErrFailed, "bolt balances: overdrawn")
		text, err := promtest.Get(http.DefaultClient, "http://"+s.HTTPAddr()+"/metrics")
		return err == nil && promtest.Check(text, map[string]float64{"gust_drpc_direct_calls_total function=total": 0}) != nil &&
			promtest.Check(text, map[string]float64{"gust_drpc_direct_calls_total function=deposit": 0}) != nil
	})
}

func TestDirectCallsShareTheWindowAndTheQueue(t *testing.T) {
	t.Parallel()
	s, g, ctx := startServer(t, drpc.ServerConfig{QueueSize: 3, Timeout: time.Hour}), newGate(), t.Context()
	link(t, obedient("t", g).Set(drpc.MaxConcurrent, 1), s)
	client, results := dial(t, s.Addr()), make(chan result, 5)
	call := func() { results <- do(ctx, client, "do", "hold") }
	for path := ""; path != "direct"; {
		if path != "" {
			g.open <- struct{}{}
			<-results
		}
		awaitPath(t, client, "direct")
		go call()
		path = <-g.entered
	}
	awaitMetrics(t, s, map[string]float64{"gust_drpc_running_calls": 1})
	for range 4 {
		go call()
	}
	(<-results).fails(t, drpc.ErrOverloaded, "3 calls")
	if len(g.entered) > 0 {
		t.Error("a call has started beside the direct one")
	}
	close(g.open)
	for range 4 {
		if err := (<-results).err; err != nil {
			t.Error(err)
		}
	}
}

func TestADrainLosesAndRepeatsNoDirectCall(t *testing.T) {
	t.Parallel()
	s := startServer(t, drpc.ServerConfig{Timeout: time.Hour})
	client := dial(t, s.Addr())
	var runs sync.Map
	var sent, direct atomic.Int64
	var enough atomic.Bool
	var callers sync.WaitGroup
	defer callers.Wait()
	defer enough.Store(true)
	for round := range 3 {
		topology := core.NewTopology("t")
		drpc.Handle(topology, "once", func(_ *drpc.Call, id string) (string, error) {
			if _, again := runs.LoadOrStore(id, true); again {
				t.Errorf("call %s ran twice", id)
			}
			if pathOfCall() == "direct" {
				direct.Add(1)
			}
			return id, nil
		})
		w := link(t, topology, s)
		for range 2 {
			callers.Go(func() {
				for !enough.Load() {
					id := strconv.FormatInt(sent.Add(1), 10)
					if got := do(t.Context(), client, "once", id); got.Result != id {
						t.Errorf("call %s got %q, %v", id, got.Result, got.err)
						return
					}
					time.Sleep(time.Millisecond) // Connections are then idle when the port closes.
				}
			})
		}
		goal := direct.Load() + 20
		eventually(t, "direct calls", func() bool { return direct.Load() >= goal })
		if round < 2 {
			w.Drain()
			if err := errors.Join(w.Wait(), w.Close()); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestASharedFunctionIsCalledThroughTheServer(t *testing.T) {
	t.Parallel()
	s := startServer(t, drpc.ServerConfig{})
	link(t, obedient("shop", newGate()), s)
	client := dial(t, s.Addr())
	awaitPath(t, client, "direct")
	blog := link(t, obedient("blog", newGate()), s)
	for _, name := range []string{"blog", "shop"} {
		eventually(t, "an answer from "+name, func() bool { return do(t.Context(), client, "do", "name").Result == name })
	}
	if route := askRoute(t, s.Addr(), nil); len(route.Targets) > 0 {
		t.Errorf("the route is %v", route)
	}
	blog.Drain()
	awaitPath(t, client, "direct")
}

func TestTheSettingsOfDirectCalls(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", anyPort)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = taken.Close() }()
	busy, free := taken.Addr().(*net.TCPAddr).Port, testenv.FreePort(t)
	for name, c := range map[string]struct {
		key     string
		value   any
		port    int32
		warning string
	}{
		"the first free port": {"drpc.direct.ports", []int{busy, free}, int32(free), ""},
		"no free port":        {"drpc.direct.ports", []int{busy}, 0, "address already in use"},
		"open to everyone":    {"drpc.direct.bind", "0.0.0.0", 0, "is not loopback"},
		"off":                 {"drpc.direct", false, 0, ""},
	} {
		s := startServer(t, drpc.ServerConfig{})
		_, log := startLogged(t, obedient("t", newGate()).Set("drpc.servers", s.Addr()).Set(c.key, c.value))
		client := dial(t, s.Addr())
		for range 50 {
			do(t.Context(), client, "do", "a").is(t, "a")
		}
		eventually(t, name, func() bool {
			var port int32
			for _, target := range askRoute(t, s.Addr(), nil).Targets {
				port = target.Port
			}
			return port == c.port && strings.Contains(log.String(), c.warning)
		})
	}
	if _, err := drpc.ReadClient(config.Values{"drpc.direct": "perhaps"}); err == nil || !strings.Contains(err.Error(), "drpc.direct") {
		t.Errorf("got %v", err)
	}
}

func TestLargeArgumentsGoThroughTheServer(t *testing.T) {
	t.Parallel()
	s := startServer(t, drpc.ServerConfig{MaxArgs: 2 << 20})
	link(t, obedient("t", newGate()), s)
	client, atLimit := dial(t, s.Addr()), "path "+strings.Repeat("x", 1<<20-len("path "))
	eventually(t, "a direct call at the limit", func() bool {
		awaitPath(t, client, "direct")
		return do(t.Context(), client, "do", atLimit).Result == "direct"
	})
	if got := do(t.Context(), client, "do", atLimit+"x"); got.err != nil || got.Result == "direct" {
		t.Errorf("got %q, %v", got.Result, got.err)
	}
}

// A handler that runs on the link's reader, or a caller that reads its own reply, must hold up nobody.
func TestASlowCallAfterQuickOnesBlocksNoOther(t *testing.T) {
	t.Parallel()
	s, g, ctx := startServer(t, drpc.ServerConfig{Timeout: time.Hour}), newGate(), t.Context()
	link(t, obedient("t", g), s)
	warmUp := func() {
		for range 100 {
			do(ctx, s, "do", "a").is(t, "a")
		}
	}
	for range 10 {
		warmUp()
		leaving, leave := context.WithCancel(ctx)
		held := begin(leaving, s, "do", "hold")
		t.Log("the slow call is", <-g.entered) // That depends on the machine's speed.
		do(ctx, s, "do", "b").is(t, "b")
		leave()
		(<-held).fails(t, context.Canceled, "")
		<-g.left
		warmUp()
		do(ctx, s, "do", "large").is(t, strings.Repeat("x", 1<<20))
	}
}
