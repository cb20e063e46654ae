package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/inspect"
)

var _ = register(benchmark{name: "metrics", run: benchMetrics})

var (
	// metricsCode includes the reads of the clock that the engine would need even without metrics.
	metricsCode = codeSet{
		module + "core/internal/task.Stopwatch",
		module + "core/internal/engine.bolt.observe",
		module + "core/internal/engine.runner.publish",
		module + "core/internal/engine.spout.nextProbe",
		module + "core/internal/engine.spout.keepProbe",
		module + "core/internal/engine.spout.endProbes",
		module + "core/internal/engine.Run.Figures",
		module + "core/internal/ledger.Ledger.NextRoot",
		module + "core/internal/ledger.Ledger.IsOpen",
		module + "internal/inspect",
	}
	// tapCode should run only while a tap is open. Without a tap, a task makes one atomic load for each batch,
	// which is too little for a profile to show.
	tapCode = codeSet{module + "core/internal/task.Task.show", module + "core/internal/engine.tap"}
)

// benchMetrics uses a CPU profile, because metrics cannot be switched off, and two runs of word count differ by
// more than the metrics cost.
//
// It profiles an open tap first, which must cost more than a closed tap may. That shows that the profile can see
// the tap's code, so a tap that kept working after its close would miss the target.
func benchMetrics(r *report) (err error) {
	const closedTapLimit = 0.2 // in percent
	if err := slices.Concat(metricsCode, tapCode).validate(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	run, err := worker.Start(ctx, newWordRace(100_000).topology(), worker.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	local := inspect.Watch(ctx, func() *worker.Worker { return run })
	tapped, err := profileCPU(func() error { return tapFor(ctx, local, 2*time.Second) })
	if err != nil {
		return err
	}
	untapped, err := profileCPU(func() error {
		time.Sleep(8 * time.Second)
		return nil
	})
	if err != nil {
		return err
	}
	// The metrics cost so little that they may have no samples. A last tap shows that tuples still flowed.
	if err := tapFor(ctx, local, 0); err != nil {
		return err
	}
	r.notOver("word count's CPU time that goes to metrics", "%", metricsCode.shareOf(untapped), 5)
	r.notUnder("  to a tap that is open", "%", tapCode.shareOf(tapped), closedTapLimit)
	r.notOver("  to a tap that has been closed", "%", tapCode.shareOf(untapped), closedTapLimit)
	return nil
}

// tapFor opens one tap, and then more until the given time has passed, since each tap closes when it is full.
func tapFor(ctx context.Context, local *inspect.Local, length time.Duration) error {
	for began := time.Now(); ; {
		tuples, err := local.Tap(ctx, "split", "", 1000, 10*time.Second)
		if err != nil {
			return err
		}
		if len(tuples) == 0 {
			return errors.New("the tap saw no tuples")
		}
		if time.Since(began) >= length {
			return nil
		}
	}
}
