//go:build linux

package main

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"
	"golang.org/x/sync/errgroup"

	"github.com/gust-stream/gust/bench/race/graph"
	wire "github.com/gust-stream/gust/thrift/gen/storm"
)

func echoAnswer(args string) string { return args }

func reachAnswer(url string) string {
	reached := map[string]bool{}
	for _, user := range graph.Posters(url) {
		for _, follower := range graph.Followers(user) {
			reached[follower] = true
		}
	}
	return strconv.Itoa(len(reached))
}

// call measures a DRPC function through the Thrift library's plain client.
func call(function string, answer func(args string) string) func(entry) (measurements, error) {
	return func(e entry) (measurements, error) {
		c := &callers{function: function}
		for i := range 1000 {
			args := fmt.Sprint("example.com/", i)
			c.args, c.answers = append(c.args, args), append(c.answers, answer(args))
		}
		f := measurements{}
		return f, onCluster(e, function, "none", func(cluster *cluster) error {
			cluster.awaitPort(drpcPort)
			if _, err := c.alone(0); err != nil { // The first call waits for the topology.
				return err
			}
			// At so few calls a second, a JVM takes twice as long to compile the code.
			rates, err := c.sampleRates(2*e.warmUpTime(), steady/2)
			f[callRate] = rates
			for i := 0; i < samplesPerRun && err == nil; i++ {
				var alone []float64
				if alone, err = c.alone(steady / 10 / samplesPerRun); err == nil {
					f[medianLatency] = append(f[medianLatency], quantile(alone, 0.5))
				}
			}
			return err
		})
	}
}

type callers struct {
	function      string
	args, answers []string
	// answered counts the calls that had the right answer.
	answered atomic.Int64
}

// sampleRates returns the steady rates of 64 callers.
func (c *callers) sampleRates(warm, length time.Duration) ([]float64, error) {
	const step = 100 * time.Millisecond
	began, failed := time.Now(), make(chan error, 1)
	ctx, stop := context.WithCancel(context.Background())
	go func() { failed <- c.each(ctx, 64, func(time.Duration) { c.answered.Add(1) }) }()
	rates, _ := sampleRates(func() (float64, time.Time, error) {
		time.Sleep(step)
		return float64(c.answered.Swap(0)), time.Now(), nil
	}, began.Add(warm), length)
	stop()
	return rates, <-failed
}

// alone returns the microseconds of each call that one caller makes in this time. It makes at least one.
func (c *callers) alone(length time.Duration) (took []float64, err error) {
	ctx, stop := context.WithTimeout(context.Background(), length)
	defer stop()
	err = c.each(ctx, 1, func(d time.Duration) { took = append(took, float64(d.Nanoseconds())/1e3) })
	return took, err
}

// each has each caller make one call after another until ctx ends, and passes the time of each call to done.
func (c *callers) each(ctx context.Context, callers int, done func(time.Duration)) error {
	var group errgroup.Group
	for caller := range callers {
		group.Go(func() error {
			socket := apache.NewTSocketConf(fmt.Sprint("127.0.0.1:", drpcPort), &apache.TConfiguration{SocketTimeout: waitLimit})
			if err := socket.Open(); err != nil {
				return err
			}
			defer func() { _ = socket.Close() }()
			client := wire.NewDistributedRPCClientFactory(apache.NewTFramedTransportConf(apache.NewTBufferedTransport(socket, 4096), nil), apache.NewTBinaryProtocolFactoryConf(nil))
			for i := caller; i == caller || ctx.Err() == nil; i++ {
				args, want, began := c.args[i%len(c.args)], c.answers[i%len(c.args)], time.Now()
				if got, err := client.Execute(context.Background(), c.function, args); err != nil {
					return err
				} else if got != want {
					return fmt.Errorf("%s(%s) is %q, want %q", c.function, args, got, want)
				}
				done(time.Since(began))
			}
			return nil
		})
	}
	return group.Wait()
}
