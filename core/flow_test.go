package core_test

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
)

// These tests run on synctest's virtual clock, so their times are exact.

func TestSlowBoltSlowsTheSpoutAndNothingTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var emitted, done atomic.Int64
		topology := core.NewTopology("t").Set(core.MessageTimeout, 1)
		topology.Spout("in", endless(func(int) { emitted.Add(1) }))
		topology.Bolt("relay", core.Func(func(n int, out *core.Out[int]) error { out.Emit(n); return nil })).From("in", core.Shuffle())
		topology.Bolt("slow", core.Sink(func(int) error {
			time.Sleep(10 * time.Millisecond)
			done.Add(1)
			return nil
		})).From("relay", core.Shuffle())
		w := start(t, topology, "")
		for range 60 {
			time.Sleep(time.Second)
			if ahead := emitted.Load() - done.Load(); ahead > 100 {
				t.Fatalf("the spout is %d tuples ahead, more than the time-out's worth", ahead)
			}
		}
		w.Drain()
		must(t, w.Wait())
		equal(t, "processed after the drain", done.Load(), emitted.Load())
		equal(t, "the bolt never starved", done.Load() >= 6000, true)
		equal(t, "failures", w.Status().Components["in"].Failed, 0)
	})
}

func TestQueuesAreBoundedInBytesAndWithinOneCall(t *testing.T) {
	large := string(make([]byte, 1<<20))
	floodWith(t, large)
	floodWith(t, map[string][]string{"nested": {large}})
}

func floodWith[T any](t *testing.T, large T) {
	synctest.Test(t, func(t *testing.T) {
		var emitted, done atomic.Int64
		topology := core.NewTopology("t").Set(core.Ackers, 0)
		topology.Spout("in", upTo(1))
		topology.Bolt("flood", core.Func(func(_ int, out *core.Out[T]) error {
			for range 1000 {
				out.Emit(large)
				emitted.Add(1)
			}
			return nil
		})).From("in", core.Shuffle())
		release := make(chan struct{})
		topology.Bolt("stalls", core.Sink(func(T) error {
			if done.Add(1) == 100 {
				<-release
			}
			return nil
		})).From("flood", core.Shuffle())
		w := start(t, topology, "")
		synctest.Wait()
		equal(t, "at most 13 MB wait", emitted.Load()-done.Load() <= 13, true)
		close(release)
		must(t, w.Wait())
		equal(t, "processed", done.Load(), 1000)
	})
}

func TestIdleSpoutSleepsAndPolledSpoutBacksOff(t *testing.T) {
	for idle, want := range map[error]int64{core.ErrIdle: 2, nil: 109} {
		synctest.Test(t, func(t *testing.T) {
			var calls atomic.Int64
			var task *core.Task
			topology := core.NewTopology("t")
			topology.Spout("in", spout(func(t *core.Task, _ *core.Out[int]) core.Spout {
				task = t
				return core.Spout{Next: func() error { calls.Add(1); return idle }}
			}))
			start(t, topology, "")
			time.Sleep(10200 * time.Millisecond)
			task.Wake()
			synctest.Wait()
			equal(t, "calls of Next", calls.Load(), want)
		})
	}
}

func TestSpoutThatSleepsInNextIsNotHeldInABatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var waits shared[time.Duration]
		topology := core.NewTopology("t")
		topology.Spout("in", spout(func(_ *core.Task, out *core.Out[time.Time]) core.Spout {
			left := 50
			return core.Spout{Next: func() error {
				left--
				if left < 0 {
					return io.EOF
				}
				time.Sleep(100 * time.Millisecond)
				out.Emit(time.Now())
				return nil
			}}
		}))
		topology.Bolt("out", core.Sink(func(at time.Time) error { return waits.add(time.Since(at)) })).From("in", core.Shuffle())
		run(t, topology)
		equal(t, "waits", waits.take(), make([]time.Duration, 50))
	})
}

func TestDrainGivesUpOnATupleThatAlwaysFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		topology := core.NewTopology("t")
		topology.Spout("in", upTo(1))
		topology.Bolt("out", core.Sink(func(int) error { return errors.New("no") })).From("in", core.Shuffle())
		w := start(t, topology, "")
		time.Sleep(time.Minute)
		w.Drain()
		says(t, w.Wait(), "gave up draining", "1 tuples")
	})
}

func TestCancelStopsAtOnceEvenWithAStuckBolt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck := make(chan struct{})
		defer close(stuck)
		topology := core.NewTopology("t")
		topology.Spout("in", endless(func(int) {}))
		topology.Bolt("out", core.Sink(func(int) error { <-stuck; return nil })).From("in", core.Shuffle())
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		says(t, worker.Run(ctx, topology, options(t, "")), "deadline exceeded", "abandoned")
	})
}

func TestQueriesPassQueuedDataAndATaskThatWaitsForCredit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck := make(chan struct{})
		defer close(stuck)
		topology := core.NewTopology("t").Set(core.Guarantee, core.ExactlyOnce)
		topology.Spout("in", endless(func(int) {}))
		topology.Bolt("sum", core.Keyed("n", func(in int, n *int, out *core.Out[int]) error {
			*n++
			out.Emit(in)
			return nil
		})).From("in", core.Global())
		topology.Bolt("out", core.Sink(func(int) error { <-stuck; return nil })).From("sum", core.Shuffle())
		w := start(t, topology, "")
		time.Sleep(5 * time.Second) // a barrier is queued too by now
		got, err := core.Ask[int](t.Context(), w, core.Query{Component: "sum", Name: "n", Keys: []any{core.Values{}}})
		must(t, err)
		equal(t, "it has counted something", got[0] > 0, true)
	})
}

// The join withholds the relay's credit until the chained bolt, which needs the
// relay's goroutine, has passed the barrier too.
func TestProducerWaitsForNoCreditWhileItsChainedBoltSettles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		topology := exactlyOnce()
		topology.Spout("in", endless(func(int) {})).Parallelism(2)
		topology.Bolt("relay", bolt(func(_ *core.Task, out *core.Out[int]) core.Bolt {
			return core.Bolt{
				Execute: func(*core.Tuple) error { out.Emit(0); return nil },
				Tick:    func(time.Time) error { out.Emit(1); return nil },
			}
		})).From("in", core.Shuffle()).Set(core.TickInterval, 5*time.Millisecond)
		topology.Bolt("async", bolt(func(t *core.Task, _ *core.Out[int]) core.Bolt {
			return core.Bolt{Execute: func(in *core.Tuple) error {
				if in.Values()[0].Any() == int64(0) {
					time.AfterFunc(500*time.Millisecond, t.Hold().Ack)
				}
				return nil
			}}
		})).From("relay", core.None())
		topology.Bolt("join", core.Sink(func(int) error { time.Sleep(2 * time.Millisecond); return nil })).
			From("relay", core.Shuffle()).From("async", core.Shuffle())
		w := start(t, topology, "")
		time.Sleep(10 * time.Second)
		equal(t, "checkpoints go on", uint32(w.Status().Checkpoint) > 5, true)
		equal(t, "rollbacks", w.Status().Rollbacks, 0)
	})
}
