package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
)

var _ = register(
	benchmark{name: "pipeline", run: benchPipeline},
	benchmark{name: "idle-latency", run: benchIdleLatency},
)

type event struct {
	Key string
	N   int64
}

// pipeline builds spout → bolt → bolt, with a goroutine for each.
func pipeline(next func(*core.Task, *core.Out[event]) func() error, last func(event) error) *core.Topology {
	t := core.NewTopology("pipeline")
	t.Spout("source", source(next))
	t.Bolt("relay", core.Func(func(in event, out *core.Out[event]) error {
		out.Emit(in)
		return nil
	})).From("source", core.Shuffle())
	t.Bolt("sink", core.Sink(last)).From("relay", core.Shuffle())
	return t
}

func source(next func(*core.Task, *core.Out[event]) func() error) core.SpoutSpec {
	return core.SpoutSpec{
		Streams: []core.Stream{core.StreamOf[event](core.DefaultStream)},
		Open: func(t *core.Task) (core.Spout, error) {
			return core.Spout{Next: next(t, core.Output[event](t, core.DefaultStream))}, nil
		},
	}
}

// counting returns a Next that emits the given number of numbered tuples, and records when it began.
func counting(out *core.Out[event], key string, tuples int64, began *time.Time) func() error {
	sent := new(padded)
	return func() error {
		switch sent.n {
		case tuples:
			return io.EOF
		case 0:
			*began = time.Now()
		}
		out.Emit(event{key, sent.n})
		sent.n++
		return nil
	}
}

// padded keeps a goroutine's counter off the cache lines of the others.
type padded struct {
	_ [64]byte
	n int64
	_ [64]byte
}

func benchPipeline(r *report) error {
	const tuples = 4_000_000
	for _, acking := range []bool{false, true} {
		var mallocs float64
		results, err := medians(15,
			func() (ns float64, err error) {
				ns, mallocs, err = runPipeline(tuples, acking)
				return ns, err
			},
			func() (float64, error) { return barePipeline(tuples, acking) },
		)
		if err != nil {
			return err
		}
		work := map[bool]string{false: "spout → bolt → bolt, untracked", true: "spout → bolt → bolt, acked"}[acking]
		r.atMost(work, "ns/tuple", results[0], results[1], 2.5)
		r.under("  allocations, start-up included", "per 100", 100*mallocs, 1)
	}
	return nil
}

func runPipeline(tuples int64, acking bool) (ns, mallocs float64, err error) {
	sum := new(padded)
	t := pipeline(func(_ *core.Task, out *core.Out[event]) func() error {
		return counting(out, "key", tuples, new(time.Time))
	}, func(in event) error {
		sum.n += in.N
		return nil
	})
	if !acking {
		t.Set(core.Ackers, 0)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	began := time.Now()
	if err := worker.Run(context.Background(), t, worker.Options{}); err != nil {
		return 0, 0, err
	}
	took := time.Since(began)
	runtime.ReadMemStats(&after)
	return float64(took) / float64(tuples), float64(after.Mallocs-before.Mallocs) / float64(tuples), checkSum(sum.n, tuples)
}

func checkSum(sum, tuples int64) error {
	if want := tuples * (tuples - 1) / 2; sum != want {
		return fmt.Errorf("the tuples sum to %d, not %d", sum, want)
	}
	return nil
}

// benchIdleLatency times one tuple at a time, from the caller and back to it.
func benchIdleLatency(r *report) error {
	const trips = 20_000
	results, err := medians(5, func() (float64, error) { return idleTopology(trips) }, func() (float64, error) { return idleChannels(trips), nil })
	if err != nil {
		return err
	}
	r.atMost("one tuple through an idle pipeline, median", "ns", results[0], results[1], 3)
	return nil
}

func medianTrip(trips int, trip func()) float64 {
	samples := make([]float64, trips)
	for i := range samples {
		began := time.Now()
		trip()
		samples[i] = float64(time.Since(began))
	}
	return median(samples)
}

func idleTopology(trips int) (float64, error) {
	in, back := make(chan int64, 1), make(chan int64, 1)
	var source *core.Task
	t := pipeline(func(t *core.Task, out *core.Out[event]) func() error {
		source = t
		return func() error {
			select {
			case n := <-in:
				out.Emit(event{"key", n})
				return nil
			default:
				return core.ErrIdle
			}
		}
	}, func(in event) error {
		back <- in.N
		return nil
	}).Set(core.Ackers, 0)
	w, err := worker.Start(context.Background(), t, worker.Options{})
	if err != nil {
		return 0, err
	}
	ns := medianTrip(trips, func() {
		in <- rand.Int64()
		source.Wake()
		<-back
	})
	w.Drain()
	return ns, errors.Join(w.Wait(), w.Close())
}

func idleChannels(trips int) float64 {
	in := make(chan int64, 1)
	defer close(in)
	back := in
	for range 3 {
		from, to := back, make(chan int64, 1)
		go func() {
			defer close(to)
			for n := range from {
				to <- n
			}
		}()
		back = to
	}
	return medianTrip(trips, func() {
		in <- rand.Int64()
		<-back
	})
}
