//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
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
		c := callers{function: function}
		for i := range 1000 {
			args := fmt.Sprint("example.com/", i)
			c.args, c.answers = append(c.args, args), append(c.answers, answer(args))
		}
		f := measurements{}
		return f, onCluster(e, function, "none", func(cluster *cluster) error {
			cluster.awaitPort(drpcPort)
			_, err := c.run(1, 0) // The first call waits for the topology.
			if err == nil {
				_, err = c.run(64, 3*warmUp) // At so few calls a second, a JVM takes long to compile the code.
			}
			for i := 0; i < rounds && err == nil; i++ {
				var alone, together []float64
				if alone, err = c.run(1, roundLength/2); err == nil {
					began := time.Now()
					together, err = c.run(64, roundLength)
					f[callRate] = append(f[callRate], float64(len(together))/time.Since(began).Seconds())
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
}

// run has each caller make one call after another, and returns every call's microseconds.
func (c callers) run(callers int, length time.Duration) ([]float64, error) {
	var group errgroup.Group
	took, end := make([][]float64, callers), time.Now().Add(length)
	for caller := range callers {
		group.Go(func() error {
			socket := apache.NewTSocketConf(fmt.Sprint("127.0.0.1:", drpcPort), &apache.TConfiguration{SocketTimeout: waitLimit})
			if err := socket.Open(); err != nil {
				return err
			}
			defer func() { _ = socket.Close() }()
			client := wire.NewDistributedRPCClientFactory(apache.NewTFramedTransportConf(apache.NewTBufferedTransport(socket, 4096), nil), apache.NewTBinaryProtocolFactoryConf(nil))
			for i := caller; i == caller || time.Now().Before(end); i++ {
				args, want, began := c.args[i%len(c.args)], c.answers[i%len(c.args)], time.Now()
				if got, err := client.Execute(context.Background(), c.function, args); err != nil {
					return err
				} else if got != want {
					return fmt.Errorf("%s(%s) is %q, want %q", c.function, args, got, want)
				}
				took[caller] = append(took[caller], float64(time.Since(began).Nanoseconds())/1e3)
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.Concat(took...), err
}
