package core_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core"
)

// rewindable emits the numbers below total, and saves its position.
func rewindable(total int) core.SpoutSpec {
	numbers := make([]int, total)
	for n := range numbers {
		numbers[n] = n
	}
	return core.FromSlice(numbers)
}

// The bolt goes on just before a tick of the watchdog, so little is done by then.
func TestBoltThatGoesOnAfterAPauseIsNotSlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const fast = 10_000
		pauses := map[int]time.Duration{fast: 2 * time.Second, fast + 1: 4200 * time.Millisecond}
		topology := withTimeout(core.Guarantee, core.ExactlyOnce, core.CheckpointInterval, 100*time.Millisecond)
		topology.Spout("in", rewindable(2*fast))
		topology.Bolt("out", core.Sink(func(n int) error {
			if n >= fast {
				time.Sleep(max(pauses[n], 100*time.Microsecond))
			}
			return nil
		})).From("in", core.Shuffle())
		w, log := startLogged(t, topology, "")
		must(t, ends(t, w, time.Minute))
		equal(t, "rollbacks", w.Status().Rollbacks, 0)
		equal(t, "a warning of a slow task", log.says("too slow"), false)
	})
}

// Queues that suit the faster bolt would be too long for the slower one, and cost a second rollback.
func TestSlowestOfTwoBoltsSetsTheQueues(t *testing.T) {
	const fast = 10_000
	for name, costs := range map[string]map[string]time.Duration{
		"a": {"a": 101 * time.Millisecond, "b": 7 * time.Millisecond},
		"b": {"a": 7 * time.Millisecond, "b": 101 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var cured atomic.Bool
				topology := withTimeout(core.Guarantee, core.ExactlyOnce, core.CheckpointInterval, 2*time.Second)
				topology.Spout("in", rewindable(3*fast))
				for _, id := range []string{"a", "b"} {
					topology.Bolt(id, core.Sink(func(n int) error {
						if n >= fast && !cured.Load() {
							time.Sleep(costs[id])
						}
						return nil
					})).From("in", core.Shuffle())
				}
				w, _ := startLogged(t, topology, "")
				time.Sleep(30 * time.Second)
				cured.Store(true)
				must(t, ends(t, w, time.Minute))
				says(t, w.Status().LastFailure, name+": a checkpoint timed out")
				equal(t, "rollbacks", w.Status().Rollbacks, 1)
			})
		})
	}
}

func TestOneRollbackIsEnoughAtAnyPace(t *testing.T) {
	const fast = 10_000
	for name, c := range map[string]struct {
		relays int
		cost   time.Duration
		within time.Duration
	}{
		"each call takes almost a time-out":      {0, 4901 * time.Millisecond, 10 * time.Second},
		"queues in a row are each just too long": {3, 901 * time.Microsecond, 15 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var cured atomic.Bool
				topology := withTimeout(core.Guarantee, core.ExactlyOnce, core.CheckpointInterval, time.Second)
				topology.Spout("in", rewindable(6*fast))
				from := "in"
				for i := range c.relays {
					id := fmt.Sprint("relay", i)
					topology.Bolt(id, core.Func(func(n int, out *core.Out[int]) error { out.Emit(n); return nil })).From(from, core.Shuffle())
					from = id
				}
				topology.Bolt("slow", core.Sink(func(n int) error {
					if n >= fast && !cured.Load() {
						time.Sleep(c.cost)
					}
					return nil
				})).From(from, core.Shuffle())
				w, _ := startLogged(t, topology, "")
				time.Sleep(c.within)
				says(t, w.Status().LastFailure, "slow: a checkpoint timed out", "has slowed down")
				time.Sleep(15 * time.Second)
				cured.Store(true)
				must(t, ends(t, w, time.Minute))
				equal(t, "rollbacks", w.Status().Rollbacks, 1)
			})
		})
	}
}
