package drpc_test

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/drpc"
)

var quiet = slog.New(slog.DiscardHandler)

const anyPort = "127.0.0.1:0"

type server struct {
	*drpc.Server
	stop func()
}

func startServer(t *testing.T, config drpc.ServerConfig) server {
	t.Helper()
	config.Addr, config.InvocationsAddr, config.HTTPAddr = cmp.Or(config.Addr, anyPort), cmp.Or(config.InvocationsAddr, anyPort), anyPort
	config.Log = cmp.Or(config.Log, quiet)
	s, err := drpc.NewServer(config)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- s.Run(ctx) }()
	stop := sync.OnceFunc(func() {
		cancel()
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return server{s, stop}
}

func start(t *testing.T, topology *core.Topology, dataDir string) *worker.Worker {
	t.Helper()
	w, err := worker.Start(context.Background(), topology, worker.Options{Logger: quiet, DataDir: dataDir})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() })
	return w
}

// embed runs a topology behind a server that has no ports.
func embed(t *testing.T, topology *core.Topology, dataDir string) (*drpc.Server, *worker.Worker) {
	t.Helper()
	s, err := drpc.NewServer(drpc.ServerConfig{Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	s.Embed(topology)
	return s, start(t, topology, dataDir)
}

// link runs a topology that reaches its servers over TCP, and waits until it has.
func link(t *testing.T, topology *core.Topology, servers ...server) *worker.Worker {
	t.Helper()
	var addrs []string
	for _, s := range servers {
		addrs = append(addrs, s.Addr())
	}
	w := start(t, topology.Set("drpc.servers", addrs), "")
	for _, s := range servers {
		eventually(t, "the links", func() bool { return len(s.Functions()) >= len(drpc.Functions(topology)) })
	}
	return w
}

func dial(t *testing.T, addrs ...string) *drpc.Client {
	client := drpc.NewClient(addrs...)
	t.Cleanup(client.Close)
	return client
}

// eventually polls, for a state that has no event to wait on.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for limit := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// A gate lets a test hold calls inside a step.
type gate struct {
	entered, left chan string
	open          chan struct{}
}

func newGate() *gate {
	return &gate{make(chan string, 1024), make(chan string, 1024), make(chan struct{})}
}

func (g *gate) hold(c *drpc.Call, args string) (string, error) {
	g.entered <- args
	select {
	case <-g.open:
		return args, nil
	case <-c.Done():
		g.left <- args
		return "", c.Err()
	}
}

// sampler has a function for each thing that a function can do.
func sampler(g *gate) *core.Topology {
	t := core.NewTopology("sampler")
	drpc.Handle(t, "exclaim", func(_ *drpc.Call, args string) (string, error) { return args + "!", nil })
	drpc.Handle(t, "fail", func(_ *drpc.Call, args string) (string, error) { return "", errors.New(args) })
	drpc.Handle(t, "panic", func(_ *drpc.Call, args string) (string, error) { panic(args) })
	drpc.Handle(t, "hold", g.hold)
	drpc.Handle(t, "large", func(_ *drpc.Call, args string) (string, error) {
		n, err := strconv.Atoi(args)
		return strings.Repeat("0123456789", n/10), err
	})
	return t
}

type result struct {
	drpc.Answer
	err error
}

func do(ctx context.Context, c drpc.Caller, function, args string) result {
	answer, err := c.Call(ctx, function, args)
	return result{answer, err}
}

func begin(ctx context.Context, c drpc.Caller, function, args string) <-chan result {
	done := make(chan result, 1)
	go func() { done <- do(ctx, c, function, args) }()
	return done
}

func (r result) is(t *testing.T, want string) {
	t.Helper()
	if r.err != nil || r.Result != want {
		t.Fatalf("got %.80q, %v; want %.80q", r.Result, r.err, want)
	}
}

func (r result) fails(t *testing.T, kind error, text string) (failure drpc.Error) {
	t.Helper()
	if !errors.Is(r.err, kind) || !strings.Contains(r.err.Error(), text) {
		t.Fatalf("got %.80q, %#v; want the error %v with %q", r.Result, r.err, kind, text)
	}
	if e, ok := errors.AsType[*drpc.Error](r.err); ok {
		failure = *e
	}
	return failure
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}
