package core_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/big"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/testing/workertest"
)

func same(topology *core.Topology) func() *core.Topology {
	return func() *core.Topology { return topology }
}

// The random graphs again, on real connections, through lost workers and new placements.
func TestRandomTopologiesOnSeveralWorkers(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s, random := newScenario(seed), rand.New(rand.NewPCG(seed, 3))
			topology, paths := s.build(random)
			c := workertest.Start(t, 2+random.IntN(3), same(topology))
			for range random.IntN(5) {
				time.Sleep(time.Duration(random.IntN(40)) * time.Millisecond) // chooses the moment of the fault
				if random.IntN(3) == 0 {
					c.Restart(random.IntN(len(c.Workers)))
					continue
				}
				topology, _ = s.build(random)
				workers := 1 + random.IntN(4)
				c.Preload(workers, same(topology))
				if random.IntN(2) == 0 {
					for _, w := range c.Workers {
						w.Drain()
					}
					_ = c.Wait() // a planted failure may cut it short
				}
				c.Replace(workers, same(topology))
			}
			c.Replace(len(c.Workers), same(topology)) // or Wait might speak of an attempt before the last fault
			must(t, c.Wait())
			s.check(t, allCounts(t, c.Workers[random.IntN(len(c.Workers))]), paths)
		})
	}
}

func TestCountsAreExactWhenEachWorkerIsLostInTurn(t *testing.T) {
	lines, want := randomLines(3, 30_000, 20_000)
	var allowed atomic.Int64
	reached := make(chan struct{}, 1)
	topology := exactlyOnce().Set(core.CheckpointInterval, 5).Set(core.StateCacheMB, 1)
	topology.Spout("lines", gated(core.FromSlice(lines), &allowed, reached))
	topology.Bolt("split", core.Func(split)).From("lines", core.Shuffle()).Parallelism(3)
	topology.Bolt("count", core.Keyed("n", count)).From("split", core.Fields("word")).Parallelism(4)
	c := workertest.Start(t, 3, same(topology))
	for i := range c.Workers {
		allowed.Store(8000)
		<-reached
		c.Restart(i)
	}
	allowed.Store(1 << 40)
	must(t, c.Wait())
	equal(t, "counts", allCounts(t, c.Workers[1]), want)
	c.Restart(2)
	equal(t, "counts once a worker is lost after the end", allCounts(t, c.Workers[0]), want)
}

func TestStateLoadedAheadOfARebalanceIsUsed(t *testing.T) {
	lines, want := randomLines(4, 20_000, 20_000)
	var allowed atomic.Int64
	reached := make(chan struct{}, 1)
	build := func(tasks int) func() *core.Topology {
		topology := exactlyOnce().Set(core.CheckpointInterval, time.Hour)
		topology.Spout("lines", gated(core.FromSlice(lines), &allowed, reached))
		topology.Bolt("split", core.Func(split)).From("lines", core.None())
		topology.Bolt("count", core.Keyed("n", count)).From("split", core.Fields("word")).Parallelism(tasks)
		return same(topology)
	}
	c := workertest.Start(t, 1, build(2))
	allowed.Store(19_000)
	<-reached
	c.Workers[0].Drain()
	must(t, c.Wait())
	// With the file emptied, only what was loaded ahead can give the counts.
	equal(t, "workers that loaded ahead", c.Preload(2, build(3)), 2)
	files, _ := filepath.Glob(filepath.Join(c.Store, "checkpoints", "*.delta"))
	equal(t, "delta files", len(files), 1)
	for _, file := range files {
		must(t, os.WriteFile(file, nil, 0o600))
	}
	c.Replace(2, build(3))
	allowed.Store(1 << 40)
	must(t, c.Wait())
	equal(t, "counts", allCounts(t, c.Workers[1]), want)
}

// gated lets a spout's Next run as often as allowed, and says when that is used up.
func gated(spec core.SpoutSpec, allowed *atomic.Int64, reached chan struct{}) core.SpoutSpec {
	open := spec.Open
	spec.Open = func(t *core.Task) (core.Spout, error) {
		s, err := open(t)
		next := s.Next
		s.Next = func() error {
			if allowed.Load() == 0 {
				return nil
			}
			if allowed.Add(-1) == 0 {
				reached <- struct{}{}
			}
			return next()
		}
		return s, err
	}
	return spec
}

func TestGroupingsAcrossWorkers(t *testing.T) {
	reach := func(from core.SpoutSpec, g core.Grouping) map[[2]int]int {
		var log shared[arrival]
		topology := core.NewTopology("t")
		topology.Spout("a", from).Parallelism(3)                       // tasks 1 to 3, on workers 0 to 2
		topology.Bolt("b", recorder(&log)).From("a", g).Parallelism(2) // tasks 4 and 5, on workers 1 and 2
		must(t, workertest.Start(t, 3, same(topology)).Wait())
		arrivals, last := log.take(), map[[2]int]int64{}
		return tally(arrivals, func(a arrival) [2]int {
			pair := [2]int{a.sender, a.task}
			if before, seen := last[pair]; seen && a.value.(int64) <= before {
				t.Fatalf("%d followed %d", a.value, before)
			}
			last[pair] = a.value.(int64)
			return pair
		})
	}
	equal(t, "local or shuffle", reach(upTo(3000), core.LocalOrShuffle()), map[[2]int]int{{1, 4}: 1500, {1, 5}: 1500, {2, 4}: 3000, {3, 5}: 3000})
	equal(t, "global", reach(upTo(3000), core.Global()), map[[2]int]int{{1, 4}: 3000, {2, 4}: 3000, {3, 4}: 3000})
	equal(t, "all", slices.Collect(maps.Values(reach(upTo(3000), core.All()))), slices.Repeat([]int{3000}, 6))
	direct := spout(func(_ *core.Task, out *core.Out[int]) core.Spout {
		return core.Spout{Next: func() error {
			if reached, err := out.Send(7, core.Delivery{Task: 5}); err != nil || !slices.Equal(reached, []int{5}) {
				return fmt.Errorf("reached %v: %w", reached, err)
			}
			return io.EOF
		}}
	})
	direct.Streams[0].Direct = true
	equal(t, "direct", reach(direct, core.Direct()), map[[2]int]int{{1, 5}: 1, {2, 5}: 1, {3, 5}: 1})
}

func TestEveryKindOfValueCrossesWorkers(t *testing.T) {
	values := []any{
		nil, true, int64(-3), 2.5, "", "三十而已\xff", strings.Repeat("x", 3<<20), []byte{0, 1}, new(big.Int).Lsh(big.NewInt(1), 80),
		time.Unix(5, 6).UTC(), []any{"a", map[string]any{"b": int64(1)}},
	}
	var got shared[any]
	topology := core.NewTopology("t")
	topology.Spout("a", core.FromSlice(values))
	topology.Bolt("b", core.Sink(got.add)).From("a", core.Shuffle())
	must(t, workertest.Start(t, 2, same(topology)).Wait())
	equal(t, "values", got.take(), values)
}

func TestFailureReachesASpoutOnAnotherWorker(t *testing.T) {
	for _, replays := range []bool{false, true} {
		var heard shared[string]
		spec := spout(func(_ *core.Task, out *core.Out[int]) core.Spout {
			return core.Spout{
				Next: func() error { out.EmitID(7, 1); return io.EOF },
				Ack:  func(uint64) { _ = heard.add("ack") },
				Fail: func(_ uint64, f *core.Failure) { _ = heard.add(fmt.Sprint(f.Component, " ", f.Task, " ", f.Err)) },
			}
		})
		spec.Replays = replays
		var tries atomic.Int64
		topology := core.NewTopology("t")
		topology.Spout("a", spec)
		topology.Bolt("b", core.Sink(func(int) error { return []error{errPlanted, nil}[tries.Add(1)-1] })).From("a", core.Shuffle())
		must(t, workertest.Start(t, 2, same(topology)).Wait())
		equal(t, "what the spout heard", heard.take(), map[bool][]string{false: {"b 2 planted", "ack"}, true: {"b 2 planted"}}[replays])
	}
}

func TestStalledTaskHoldsUpNoOtherLinkNorQuery(t *testing.T) {
	var emitted atomic.Int64
	flowed := make(chan struct{})
	topology := core.NewTopology("t").Set(core.Ackers, 0).Set(core.CheckpointInterval, time.Hour)
	topology.Spout("a", endless(func(int) { emitted.Add(1) }))
	topology.Bolt("b", bolt(func(t *core.Task, _ *core.Out[int]) core.Bolt {
		return core.Bolt{Execute: func(*core.Tuple) error { <-t.Context().Done(); return nil }}
	})).From("a", core.Shuffle())
	topology.Spout("c", upTo(200_000))
	topology.Bolt("d", bolt(func(t *core.Task, _ *core.Out[int]) core.Bolt {
		core.Serve(t, "double", func(n int) (int, error) { return 2 * n, nil })
		core.Serve(t, "fail", func(int) (int, error) { return 0, errPlanted })
		return core.Bolt{Execute: ignore, Finish: func() error { close(flowed); return nil }}
	})).From("c", core.Shuffle())
	asker := workertest.Start(t, 2, same(topology)).Workers[0]
	<-flowed
	equal(t, "the stalled bolt's spout has stopped", emitted.Load() < 10, true)
	got, err := core.Ask[int](t.Context(), asker, core.Query{Component: "d", Name: "double", Args: 21, Keys: []any{"x", 3}})
	must(t, err)
	equal(t, "answers", got, []int{42, 42})
	_, err = asker.Query(t.Context(), core.Query{Component: "d", Name: "fail", Args: 0})
	says(t, err, "planted")
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err = asker.Query(ctx, core.Query{Component: "b", Name: "any"})
	equal(t, "a query of the stalled task ends with its caller", errors.Is(err, context.DeadlineExceeded), true)
}

func TestDrainOfOneWorkerDrainsAll(t *testing.T) {
	var emitted, executed atomic.Int64
	flowing := make(chan struct{})
	topology := exactlyOnce()
	topology.Spout("a", endless(func(int) { emitted.Add(1) })).Parallelism(3)
	topology.Bolt("b", core.Sink(func(int) error {
		if executed.Add(1) == 10_000 {
			close(flowing)
		}
		return nil
	})).From("a", core.Shuffle()).Parallelism(2)
	c := workertest.Start(t, 3, same(topology))
	<-flowing
	c.Workers[2].Drain()
	for _, w := range c.Workers {
		must(t, errors.Join(w.Wait(), w.Close()))
	}
	equal(t, "tuples executed", executed.Load(), emitted.Load())
}

func TestWorkerOfAnEarlierPlacementCannotTakeOverAgain(t *testing.T) {
	topology := exactlyOnce()
	topology.Spout("a", core.FromSlice([]int{1}))
	c := workertest.Start(t, 1, same(topology))
	zombie := c.Options(0)
	c.Replace(2, same(topology))
	_, err := worker.Start(t.Context(), topology, zombie)
	equal(t, fmt.Sprint(err), errors.Is(err, worker.ErrSuperseded), true)
	must(t, c.Wait())
}

func TestWorkersThatDoNotFitAreRefusedByName(t *testing.T) {
	build := func(pin string) *core.Topology {
		topology := core.NewTopology("t").Pin("syntax", pin)
		topology.Spout("a", endless(func(int) { time.Sleep(time.Millisecond) }))
		topology.Bolt("b", core.Sink(func(int) error { return nil })).From("a", core.None())
		return topology
	}
	c := workertest.Start(t, 2, same(build("x")))
	must(t, c.Workers[1].Close())
	for want, change := range map[string]func(*worker.Options, **core.Topology){
		"another graph":    func(_ *worker.Options, topology **core.Topology) { *topology = build("y") },
		"is not shared":    func(o *worker.Options, _ **core.Topology) { o.Config[core.CheckpointStore] = t.TempDir() },
		"checkpoint.store": func(o *worker.Options, _ **core.Topology) { o.Config = nil },
		`task 3 of "b" has no worker`: func(o *worker.Options, _ **core.Topology) {
			o.Parallelism, o.Cluster.Peers = map[string]int{"a": 2}, []worker.Peer{{Tasks: []int{1, 2, 4}}, {}}
		},
		"chained": func(o *worker.Options, _ **core.Topology) {
			o.Cluster.Peers = []worker.Peer{{Tasks: []int{1}}, {Tasks: []int{2}}}
		},
	} {
		options, topology := c.Options(1), build("x")
		change(&options, &topology)
		_, err := worker.Start(t.Context(), topology, options)
		says(t, err, want)
	}
	stranger, err := net.Dial("tcp", c.Options(1).Cluster.Peers[0].Addr)
	must(t, err)
	_, err = io.WriteString(stranger, strings.Repeat("GET / HTTP/1.1\r\n", 10))
	must(t, err)
	_, _ = io.Copy(io.Discard, stranger) // until the worker hangs up
	must(t, stranger.Close())
}

func TestDeactivatedSpoutRestsWhileCheckpointsGoOn(t *testing.T) {
	told, committed := make(chan bool, 1), make(chan struct{})
	topology := exactlyOnce().Set(core.CheckpointInterval, 1)
	topology.Spout("a", spout(func(_ *core.Task, out *core.Out[int]) core.Spout {
		active := false
		return core.Spout{
			Active: func(now bool) error { active = now; told <- now; return nil },
			Next: func() error {
				out.Emit(0)
				if !active {
					return errPlanted
				}
				return nil
			},
			Committed: func(uint64) error {
				select {
				case committed <- struct{}{}:
				default:
				}
				return nil
			},
		}
	}))
	o := options(t, "")
	o.Inactive = true
	w, err := worker.Start(t.Context(), topology, o)
	must(t, err)
	for _, active := range []bool{true, false, true} {
		<-committed
		<-committed
		w.SetActive(active)
		equal(t, "the hook's argument", <-told, active)
	}
	w.Drain()
	must(t, errors.Join(w.Wait(), w.Close()))
}
