package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"
	"golang.org/x/sync/errgroup"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

var _ = register(benchmark{name: "drpc", run: benchDRPC})

const (
	drpcRounds = 5
	// drpcSlice is how long each measurement runs in each round.
	drpcSlice   = 200 * time.Millisecond
	drpcCallers = 64
	// drpcChildEnv makes this program a child process. Its value is the address of the DRPC server for which to
	// run the topology, or drpcBareEcho to run a bare echo server.
	drpcChildEnv = "GUST_BENCH_DRPC_CHILD"
	drpcBareEcho = "bare"
)

// A drpcDial connects one caller. The function call makes a call and checks the answer.
type drpcDial func() (call func() error, hangUp func(), err error)

func benchDRPC(r *report) (err error) {
	ctx, cancel := context.WithCancel(context.Background())
	var parts errgroup.Group
	defer func() { cancel(); err = errors.Join(err, parts.Wait()) }()

	bareAddr, err := serveBareEcho(ctx, &parts)
	if err != nil {
		return err
	}
	farAddr, err := drpcStartChild(ctx, &parts, drpcBareEcho)
	if err != nil {
		return err
	}
	bare := dialBareEcho(bareAddr)
	together, err := drpcSetUp(ctx, &parts, false)
	if err != nil {
		return err
	}
	apart, err := drpcSetUp(ctx, &parts, true)
	if err != nil {
		return err
	}
	m, err := medians(drpcRounds,
		drpcLatency(bare), drpcLatency(together("echo")), drpcLatency(apart("echo")), drpcLatency(together("lookup")), drpcLatency(together("fan")),
		drpcThroughput(bare), drpcThroughput(together("echo")), drpcThroughput(apart("echo")), drpcThroughput(together("lookup")),
		drpcLatency(dialBareEcho(farAddr)))
	if err != nil {
		return err
	}
	r.atMost("DRPC median latency", "µs", m[1], m[0], 3)
	r.atMost("DRPC median latency, topology in its own process", "µs", m[2], m[0], 5)
	r.note("Bare Thrift echo, server in its own process", "µs", m[9])
	r.note("DRPC median latency, reading keyed state", "µs", m[3])
	r.note("DRPC median latency, out to 4 tasks and back", "µs", m[4])
	r.atLeast("DRPC, 64 callers", "calls/s", m[6], m[5], 0.4)
	r.atLeast("DRPC, 64 callers, topology in its own process", "calls/s", m[7], m[5], 0.4)
	r.note("DRPC, 64 callers, reading keyed state", "calls/s", m[8])
	return nil
}

const drpcWord = "hello"

func wantWord(got string, err error) error {
	if err == nil && got != drpcWord {
		return fmt.Errorf("the answer is %q, not %q", got, drpcWord)
	}
	return err
}

// drpcTopology has three functions that all answer drpcWord with itself.
func drpcTopology() *core.Topology {
	t := core.NewTopology("drpc-bench")
	drpc.Handle(t, "echo", func(_ *drpc.Call, args string) (string, error) { return args, nil })

	t.Spout("words", core.FromSlice([]string{drpcWord}))
	t.Bolt("table", core.Keyed("word", func(word string, state *string, _ *core.Out[string]) error {
		*state = word
		return nil
	})).From("words", core.Fields("value")).Parallelism(2)
	drpc.Handle(t, "lookup", func(c *drpc.Call, key string) (string, error) {
		values, err := drpc.Get[string](c, "table", "word", key)
		return strings.Join(values, ""), err
	})

	copies := drpc.Begin(t, "fan", func(_ *drpc.Call, args string) ([]string, error) { return []string{args, args, args, args}, nil })
	passed := drpc.Step(copies, "fan-out", func(_ *drpc.Call, items []string) ([]string, error) { return items, nil }).Parallelism(4)
	drpc.Finish(passed, "fan-in", func(_ *drpc.Call, items []string) (string, error) { return items[3], nil })
	return t
}

// drpcSetUp starts a server and a topology, and returns how to call each function.
func drpcSetUp(ctx context.Context, parts *errgroup.Group, apart bool) (func(function string) drpcDial, error) {
	server, err := drpc.NewServer(drpc.ServerConfig{Addr: "127.0.0.1:0", InvocationsAddr: "127.0.0.1:0"})
	if err != nil {
		return nil, err
	}
	parts.Go(func() error { return server.Run(ctx) })
	if apart {
		_, err = drpcStartChild(ctx, parts, server.InvocationsAddr())
	} else {
		topology := drpcTopology()
		server.Embed(topology)
		var w *worker.Worker
		if w, err = drpcStartLoaded(topology); err == nil {
			parts.Go(func() error { <-ctx.Done(); return w.Close() })
		}
	}
	return func(function string) drpcDial {
		return func() (func() error, func(), error) {
			client := drpc.NewClient(server.Addr())
			return func() error {
				answer, err := client.Call(context.Background(), function, drpcWord)
				return wantWord(answer.Result, err)
			}, client.Close, nil
		}
	}, err
}

func drpcStartLoaded(topology *core.Topology) (*worker.Worker, error) {
	w, err := worker.Start(context.Background(), topology, worker.Options{})
	if err == nil {
		<-w.Processed()
	}
	return w, err
}

// drpcStartChild returns once the child is ready, with its address if it has one.
func drpcStartChild(ctx context.Context, parts *errgroup.Group, role string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	child := exec.CommandContext(ctx, self)
	child.Env = append(os.Environ(), drpcChildEnv+"="+role)
	lifeline, inErr := child.StdinPipe()
	ready, outErr := child.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return "", err
	}
	child.Cancel = lifeline.Close
	if err := child.Start(); err != nil {
		return "", err
	}
	line, _ := bufio.NewReader(ready).ReadString('\n')
	parts.Go(func() error { _ = child.Wait(); return nil }) // The child ends only by being cancelled.
	addr, ok := strings.CutSuffix(line, " <nil>\n")
	if !ok {
		return "", fmt.Errorf("the child process says %q", line)
	}
	return addr, nil
}

// A child runs until its standard input closes, so it cannot outlive its parent.
func init() {
	switch role := os.Getenv(drpcChildEnv); role {
	case "":
		return
	case drpcBareEcho:
		fmt.Println(serveBareEcho(context.Background(), new(errgroup.Group)))
	default:
		_, err := drpcStartLoaded(drpcTopology().Set("drpc.servers", role))
		fmt.Println("", err)
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

type echoService struct{}

func (echoService) Execute(_ context.Context, _, args string) (string, error) { return args, nil }

// The floor is the library's own server and client at their fastest, with one
// write for each frame and no connectivity check.
var (
	bareTransports = apache.NewTFramedTransportFactoryConf(apache.NewTBufferedTransportFactory(4096), nil)
	bareProtocols  = apache.NewTBinaryProtocolFactoryConf(nil)
)

func serveBareEcho(ctx context.Context, parts *errgroup.Group) (addr string, err error) {
	apache.ServerConnectivityCheckInterval = 0
	socket, err := apache.NewTServerSocket("127.0.0.1:0")
	if err != nil {
		return "", err
	}
	server := apache.NewTSimpleServer4(storm.NewDistributedRPCProcessor(echoService{}), socket, bareTransports, bareProtocols)
	if err := server.Listen(); err != nil {
		return "", err
	}
	parts.Go(server.Serve)
	parts.Go(func() error { <-ctx.Done(); return server.Stop() })
	return socket.Addr().String(), nil
}

func dialBareEcho(addr string) drpcDial {
	return func() (func() error, func(), error) {
		transport, err := bareTransports.GetTransport(apache.NewTSocketConf(addr, nil))
		if err != nil {
			return nil, nil, err
		}
		client := storm.NewDistributedRPCClientFactory(transport, bareProtocols)
		call := func() error { return wantWord(client.Execute(context.Background(), "echo", drpcWord)) }
		return call, func() { _ = transport.Close() }, transport.Open()
	}
}

// drpcLatency measures one caller's median, in microseconds.
func drpcLatency(dial drpcDial) func() (float64, error) {
	return func() (float64, error) {
		call, hangUp, err := dial()
		if err != nil {
			return 0, err
		}
		defer hangUp()
		if err := call(); err != nil { // The first call connects.
			return 0, err
		}
		var samples []float64
		for start := time.Now(); len(samples) == 0 || time.Since(start) < drpcSlice; {
			began := time.Now()
			if err := call(); err != nil {
				return 0, err
			}
			samples = append(samples, float64(time.Since(began))/float64(time.Microsecond))
		}
		return median(samples), nil
	}
}

// drpcThroughput measures calls a second, each caller on its own connection.
func drpcThroughput(dial drpcDial) func() (float64, error) {
	return func() (float64, error) {
		var calls []func() error
		for range drpcCallers {
			call, hangUp, err := dial()
			if err != nil {
				return 0, err
			}
			defer hangUp()
			if err := call(); err != nil {
				return 0, err
			}
			calls = append(calls, call)
		}
		var callers errgroup.Group
		var total atomic.Int64
		start := time.Now()
		for _, call := range calls {
			callers.Go(func() (err error) {
				for err == nil && time.Since(start) < 2*drpcSlice {
					err = call()
					total.Add(1)
				}
				return err
			})
		}
		err := callers.Wait()
		return float64(total.Load()) / time.Since(start).Seconds(), err
	}
}
