package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/lookup"
	"github.com/gust-stream/gust/core/worker"
)

var _ = register(benchmark{name: "lookup", long: true, run: benchLookup})

const (
	lookupTuples  = 40_000
	lookupLatency = 5 * time.Millisecond
)

// benchLookup processes a backlog under exactly once, through a service that fails 2% of
// its calls. The floor is the same job with no failures. The retries alone make the ratio 0.98.
func benchLookup(r *report) error {
	for _, order := range []string{"unordered", "ordered"} {
		options := lookup.Options{Ordered: order == "ordered"}
		rates, err := medians(3,
			func() (float64, error) { return lookUpBacklog(options, 0) },
			func() (float64, error) { return lookUpBacklog(options, 0.02) })
		if err != nil {
			return err
		}
		r.atLeast("Lookup, 2% of calls fail, "+order, "tuples/s", rates[1], rates[0], 0.95)
	}
	return nil
}

func lookUpBacklog(options lookup.Options, failing float64) (perSecond float64, err error) {
	call := func(_ context.Context, n int) (int, error) {
		time.Sleep(lookupLatency)
		if rand.Float64() < failing {
			return 0, errors.New("the service failed")
		}
		return n, nil
	}
	tuples, results := scaled(lookupTuples), 0
	t := core.NewTopology("lookup").Set(core.Guarantee, core.ExactlyOnce)
	t.Spout("backlog", core.FromSlice(make([]int, tuples)))
	t.Bolt("lookup", lookup.Func(call, options)).From("backlog", core.Shuffle())
	t.Bolt("count", core.Sink(func(int) error { results++; return nil })).From("lookup", core.Global())
	began := time.Now()
	err = worker.Run(context.Background(), t, worker.Options{Logger: slog.New(slog.DiscardHandler)})
	if err == nil && results != tuples { // A rollback would repeat some.
		err = fmt.Errorf("%d tuples gave %d results", tuples, results)
	}
	return float64(tuples) / time.Since(began).Seconds(), err
}
