package core_test

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/testing/workertest"
)

// numbers deals 0, 1, 2… to a spout's tasks, as far as upTo allows, and saves its position.
// It ends once that is past last.
func numbers(upTo *atomic.Int64, last int) core.SpoutSpec {
	return spout(func(t *core.Task, out *core.Out[int]) core.Spout {
		index, tasks := t.Index()
		name, next := fmt.Sprint(index), index
		if saved, found := t.Restored()[name]; found {
			next, _ = strconv.Atoi(string(saved))
		}
		return core.Spout{
			Next: func() error {
				switch limit := int(upTo.Load()); {
				case next < min(limit, last):
					out.Emit(next)
					next += tasks
				case limit > last:
					return io.EOF
				}
				return nil
			},
			Save: func(uint64) (map[string][]byte, error) { return map[string][]byte{name: fmt.Append(nil, next)}, nil },
		}
	})
}

// opens counts how often each task of a bolt was opened.
type opens struct {
	mu      sync.Mutex
	byIndex map[int]int
}

func (o *opens) add(t *core.Task) (before int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byIndex == nil {
		o.byIndex = map[int]int{}
	}
	index, _ := t.Index()
	o.byIndex[index]++
	return o.byIndex[index] - 1
}

func (o *opens) counts() map[int]int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return maps.Clone(o.byIndex)
}

// No tree times out within the test, and no retry is allowed. So the held tuples come
// again only if the loss replays them, and does not count that against them.
func TestOnlyTheLostWorkersBoltsLoseTheirMemory(t *testing.T) {
	const workers, half, last = 3, 300, 600
	for lost := range workers {
		t.Run(fmt.Sprint("worker ", lost), func(t *testing.T) {
			t.Parallel()
			var upTo, held atomic.Int64
			var opened opens
			topology := core.NewTopology("t").Set(core.MessageTimeout, 3600).Set(core.MaxRetries, 0).Set(core.CheckpointInterval, 5)
			topology.Bolt("a-remember", bolt(func(t *core.Task, _ *core.Out[nothing]) core.Bolt {
				index, _ := t.Index()
				doomed, memory := opened.add(t) == 0 && index == lost, []int{}
				core.Serve(t, "memory", func(nothing) ([]int, error) { return memory, nil })
				return core.Bolt{Execute: core.Each(t, func(n int) error {
					if doomed {
						t.Hold()
						held.Add(1)
					} else {
						memory = append(memory, n)
					}
					return nil
				})}
			})).From("b-numbers", core.Shuffle()).Parallelism(workers)
			topology.Spout("b-numbers", numbers(&upTo, last)).Parallelism(workers)
			c := workertest.Start(t, workers, same(topology))
			remembered := func() []int {
				memories, err := core.Ask[[]int](t.Context(), c.Workers[0], core.Query{Component: "a-remember", Name: "memory"})
				must(t, err)
				return slices.Compact(slices.Sorted(slices.Values(slices.Concat(memories...))))
			}
			upTo.Store(half)
			eventually(t, "every tuple has arrived", func() bool { return len(remembered())+int(held.Load()) == half })
			equal(t, "tuples that are lost with the worker", held.Load() > 0, true)

			c.Restart(lost)
			upTo.Store(last + 1)
			must(t, c.Wait())
			equal(t, "different numbers in memory", len(remembered()), last)
			want := map[int]int{0: 1, 1: 1, 2: 1}
			want[lost] = 2
			equal(t, "calls of Open", opened.counts(), want)
			for _, w := range c.Workers {
				equal(t, "rollbacks", w.Status().Rollbacks, 0)
			}
		})
	}
}

// Each component has one task, on a worker of its own: a idles, and b to e are a pipeline.
// The case gives one of its bolts state or hooks.
func TestWhichLossesRollBack(t *testing.T) {
	const a, b, c, d, e = 0, 1, 2, 3, 4
	const lostState = `a replay cannot bring back what its task of "e" had`
	type hooks func(*core.Bolt)
	saves := func(b *core.Bolt) { b.Save = func(uint64) (map[string][]byte, error) { return nil, nil } }
	flushes := func(b *core.Bolt) { b.Flush = func() error { return nil } }
	stateless := func(b *core.Bolt) { saves(b); flushes(b); b.Stateless = true }
	timed := func(b *core.Bolt) { b.Timer = func(core.Timer) error { return nil } }
	for name, test := range map[string]struct {
		settings map[string]any
		bolt     int
		keyed    bool
		hooks    hooks
		alone    []int          // the workers that restart alone
		reasons  map[int]string // what the others say of a lost worker that does not
	}{
		"no state":                {alone: []int{a, b, c, d, e}},
		"keyed state":             {bolt: e, keyed: true, alone: []int{b, c, d}, reasons: map[int]string{a: `it is the coordinator, and "e" has keyed state`, e: lostState}},
		"keyed state that emits":  {bolt: d, keyed: true},
		"a Save hook":             {bolt: e, hooks: saves, alone: []int{a, b, c, d}, reasons: map[int]string{e: lostState}},
		"a Flush hook that emits": {bolt: d, hooks: flushes},
		"stateless hooks":         {bolt: d, hooks: stateless, alone: []int{a, b, c, d, e}},
		"timers":                  {bolt: e, keyed: true, hooks: timed},
		"no tuple trees":          {settings: map[string]any{core.Ackers: 0}},
		"exactly once":            {settings: map[string]any{core.Guarantee: core.ExactlyOnce}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var never atomic.Int64
			var opened [e + 1]atomic.Int64
			topology := core.NewTopology("t").Set(core.CheckpointInterval, 10)
			for key, value := range test.settings {
				topology.Set(key, value)
			}
			topology.Spout("a", numbers(&never, 0))
			topology.Spout("b", numbers(&never, 0))
			for worker := c; worker <= e; worker++ {
				spec := bolt(func(*core.Task, *core.Out[int]) core.Bolt {
					opened[worker].Add(1)
					hooks := core.Bolt{Execute: ignore}
					if worker == test.bolt && test.hooks != nil {
						test.hooks(&hooks)
					}
					return hooks
				})
				spec.Keyed = worker == test.bolt && test.keyed
				topology.Bolt(string(rune('a'+worker)), spec).From(string(rune('a'+worker-1)), core.Fields("value"))
			}
			cluster := workertest.Start(t, e+1, same(topology))
			var alone []int
			for lost := range e + 1 {
				witness := &opened[e]
				if lost == e {
					witness = &opened[c]
				}
				// A checkpoint passes only tasks that run, and a task that is only open would be opened again.
				last := cluster.Workers[0].Status().Checkpoint
				eventually(t, "a checkpoint has committed", func() bool { return cluster.Workers[0].Status().Checkpoint > last })
				before := witness.Load()
				cluster.Restart(lost)
				if witness.Load() == before {
					alone = append(alone, lost)
				}
				if reason, ok := test.reasons[lost]; ok {
					says(t, cluster.Workers[c].Status().LastFailure, reason)
				}
			}
			equal(t, "the workers that restarted alone", alone, test.alone)
		})
	}
}

func TestTheEndOfAnInputOutlastsALoss(t *testing.T) {
	t.Parallel()
	var never, one, finishes atomic.Int64
	one.Store(1)
	topology := core.NewTopology("t").Set(core.CheckpointInterval, time.Hour)
	topology.Spout("a-idles", numbers(&never, 0))
	topology.Spout("b-ends", numbers(&one, 0))
	topology.Bolt("c", bolt(func(*core.Task, *core.Out[int]) core.Bolt {
		return core.Bolt{Execute: ignore, Finish: func() error { finishes.Add(1); return nil }}
	})).From("b-ends", core.Shuffle())
	c := workertest.Start(t, 3, same(topology))
	finished := func(times int64) {
		eventually(t, "the bolt has finished", func() bool { return finishes.Load() == times })
	}
	finished(1)
	c.Restart(2)
	finished(2)
	equal(t, "rollbacks when the receiver is lost", c.Workers[0].Status().Rollbacks, 0)
	c.Restart(1)
	finished(3)
	equal(t, "rollbacks when the sender is lost", c.Workers[0].Status().Rollbacks, 1)
}

// The bolt has seen the barrier of one spout only when the other's worker is lost.
func TestACheckpointThatIsInFlightIsGivenUp(t *testing.T) {
	t.Parallel()
	var upTo, executed atomic.Int64
	var stall atomic.Bool
	var passed atomic.Uint64
	stalled := make(chan uint64)
	topology := core.NewTopology("t").Set(core.MessageTimeout, 3600).Set(core.CheckpointInterval, time.Millisecond)
	topology.Bolt("a-count", core.Keyed("n", func(_ int, n *int, _ *core.Out[nothing]) error {
		*n++
		executed.Add(1)
		return nil
	})).From("b-stalls", core.Fields("value")).From("c-numbers", core.Fields("value"))
	topology.Spout("b-stalls", spout(func(t *core.Task, _ *core.Out[int]) core.Spout {
		return core.Spout{
			Next: func() error {
				if upTo.Load() > 200 {
					return io.EOF
				}
				return nil
			},
			Save: func(checkpoint uint64) (map[string][]byte, error) {
				if stall.Swap(false) {
					stalled <- checkpoint
					<-t.Context().Done()
				}
				return nil, nil
			},
		}
	}))
	source := numbers(&upTo, 200)
	open := source.Open
	source.Open = func(t *core.Task) (core.Spout, error) {
		s, err := open(t)
		save := s.Save
		s.Save = func(checkpoint uint64) (map[string][]byte, error) {
			passed.Store(checkpoint)
			return save(checkpoint)
		}
		return s, err
	}
	topology.Spout("c-numbers", source)
	c := workertest.Start(t, 3, same(topology))
	upTo.Store(100)
	eventually(t, "the first half is counted", func() bool { return executed.Load() >= 100 })
	stall.Store(true)
	checkpoint := <-stalled
	eventually(t, "the other spout has sent its barrier", func() bool { return passed.Load() == checkpoint })
	upTo.Store(200)
	eventually(t, "a tuple waits behind that barrier", func() bool { return c.Workers[2].Status().Components["c-numbers"].Emitted > 100 })
	c.Restart(1)
	upTo.Store(201)
	must(t, c.Wait())
	equal(t, "rollbacks", c.Workers[0].Status().Rollbacks, 0)
	c.Replace(1, same(topology))
	counts, err := core.Ask[map[int]int](t.Context(), c.Workers[0], core.Query{Component: "a-count", Name: "n"})
	must(t, err)
	equal(t, "keys in the last checkpoint", len(counts[0]), 200)
}
