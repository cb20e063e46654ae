package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc"
)

var _ = register(benchmark{name: "drpc", run: withBareHarness(benchDRPC)})

const (
	latencyRounds, latencyWarmUp, latencySlice = 40, 10 * time.Millisecond, 20 * time.Millisecond
	rateRounds, rateWarmUp, rateSlice          = 5, 75 * time.Millisecond, 300 * time.Millisecond

	drpcCallers = 64
	drpcWord    = "hello"
)

// A drpcDial connects a number of callers. Each of them makes a call and checks the answer.
type drpcDial func(callers int) (calls []func() error, hangUp func(), err error)

// benchDRPC measures calls between real processes. The callers are in this one.
func benchDRPC(r *report, h *harness) {
	echo := h.startDRPCChild("echo")
	bare, relay := dialStock(echo[0], "echo"), dialStock(h.startDRPCChild("relay", echo[0])[0], "echo")
	gust := h.startDRPC()
	stock, direct := dialStock(gust.addr, "echo"), dialGo(gust.addr, "echo")
	embedded := dialStock(h.startDRPCChild("embedded")[0], "echo")

	m, middle, err := drpcLatencies(relay, stock, bare, direct, embedded, dialStock(gust.addr, "lookup"), dialStock(gust.addr, "fan"))
	h.must(err)
	r.atMost("DRPC, stock client through a server: median", "µs", m[1], m[0], 1.5)
	r.beside("  the same, in the middle round", "µs", middle[1], middle[0])
	r.atMost("DRPC, Go client straight to the worker: median", "µs", m[3], m[2], 1.5)
	r.beside("  the same, in the middle round", "µs", middle[3], middle[2])
	r.atMost("DRPC, topology in the server's process: median", "µs", m[4], m[2], 3)
	r.note("DRPC, stock client, reading keyed state: median", "µs", m[5])
	r.note("DRPC, stock client, out to 4 tasks and back: median", "µs", m[6])

	m, err = drpcRates(relay, stock, bare, direct, embedded)
	h.must(err)
	r.atLeast("DRPC, stock client through a server: 64 callers", "calls/s", m[1], m[0], 0.7)
	r.beside("DRPC, Go client straight to the worker: 64 callers", "calls/s", m[3], m[2])
	r.atLeast("DRPC, topology in the server's process: 64 callers", "calls/s", m[4], m[2], 0.4)
	h.must(gust.checkDirect("echo"))
}

// beside prints a result and its floor, with no target.
func (r *report) beside(work, unit string, ours, floor float64) {
	r.rows++
	r.printf(rowFormat, work, withUnit(ours, unit), withUnit(floor, unit), fmt.Sprintf("%.2f", ours/floor), "", "")
}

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

// dialGo gives all callers one client, as a program would. It has a connection for each of them.
func dialGo(addr, function string) drpcDial {
	return func(callers int) (calls []func() error, hangUp func(), err error) {
		client := drpc.NewClient(addr)
		for range callers {
			calls = append(calls, func() error {
				answer, err := client.Call(context.Background(), function, drpcWord)
				return wantWord(answer.Result, err)
			})
		}
		return calls, client.Close, nil
	}
}

// drpcLatencies measures one caller's median for each dial, in microseconds, in alternating rounds. It returns
// each one's fastest round, and its middle one.
//
// A call takes twice as long while the kernel has the processes on different cores, and that changes by chance
// from round to round. The middle rounds often compare a slow floor with a fast Gust, or the reverse. So the
// targets apply to the fastest rounds.
func drpcLatencies(dials ...drpcDial) (fastest, middle []float64, err error) {
	rounds := make([][]float64, len(dials))
	for range latencyRounds {
		for i, dial := range dials {
			latency, err := drpcLatency(dial)
			if err != nil {
				return nil, nil, err
			}
			rounds[i] = append(rounds[i], latency)
		}
	}
	for _, latencies := range rounds {
		fastest, middle = append(fastest, slices.Min(latencies)), append(middle, median(latencies))
	}
	return fastest, middle, nil
}

func drpcLatency(dial drpcDial) (float64, error) {
	calls, hangUp, err := dial(1)
	if err != nil {
		return 0, err
	}
	defer hangUp()
	if _, err := callFor(latencyWarmUp, calls); err != nil {
		return 0, err
	}
	var samples []float64
	for start := time.Now(); len(samples) == 0 || time.Since(start) < latencySlice; {
		began := time.Now()
		if err := calls[0](); err != nil {
			return 0, err
		}
		samples = append(samples, float64(time.Since(began))/float64(time.Microsecond))
	}
	return median(samples), nil
}

// drpcRates measures the calls a second of drpcCallers callers for each dial, as the median of alternating rounds.
func drpcRates(dials ...drpcDial) ([]float64, error) {
	var measurements []func() (float64, error)
	for _, dial := range dials {
		measurements = append(measurements, func() (float64, error) {
			calls, hangUp, err := dial(drpcCallers)
			if err != nil {
				return 0, err
			}
			defer hangUp()
			if _, err := callFor(rateWarmUp, calls); err != nil {
				return 0, err
			}
			return callFor(rateSlice, calls)
		})
	}
	return medians(rateRounds, measurements...)
}

// callFor has each caller call again and again, and at least once. It returns the calls a second.
func callFor(d time.Duration, calls []func() error) (float64, error) {
	var callers errgroup.Group
	var total atomic.Int64
	start := time.Now()
	for _, call := range calls {
		callers.Go(func() error {
			for {
				total.Add(1)
				if err := call(); err != nil || time.Since(start) >= d {
					return err
				}
			}
		})
	}
	err := callers.Wait()
	return float64(total.Load()) / time.Since(start).Seconds(), err
}
