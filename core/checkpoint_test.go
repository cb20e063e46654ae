package core_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/coretest"
	"github.com/gust-stream/gust/core/worker"
)

func exactlyOnce() *core.Topology { return core.NewTopology("t").Set(core.Guarantee, core.ExactlyOnce) }

func randomLines(seed uint64, lines, distinct int) (text []string, counts map[string]int) {
	random, counts := rand.New(rand.NewPCG(seed, 0)), map[string]int{}
	for range lines {
		a, b := strconv.Itoa(random.IntN(distinct)), strconv.Itoa(random.IntN(10))
		text = append(text, a+" "+b)
		counts[a]++
		counts[b]++
	}
	return text, counts
}

func allCounts(t *testing.T, q core.Querier) map[string]int {
	t.Helper()
	parts, err := core.Ask[map[string]int](t.Context(), q, core.Query{Component: "count", Name: "n"})
	must(t, err)
	counts := map[string]int{}
	for _, part := range parts {
		for word, n := range part {
			counts[word] += n
		}
	}
	return counts
}

// Two sources of unequal length, a diamond, a chained bolt that holds tuples
// and state larger than the cache, under failures in several places.
func TestCountsAreExactThroughRollbacks(t *testing.T) {
	long, want := randomLines(1, 40_000, 20_000)
	short, more := randomLines(2, 100, 50)
	for word, n := range more {
		want[word] += n
	}
	var calls atomic.Int64
	failAt := func(points ...int64) bool { return slices.Contains(points, calls.Add(1)) }
	topology := exactlyOnce().Set(core.CheckpointInterval, 2).Set(core.StateCacheMB, 1)
	topology.Spout("long", core.FromSlice(long))
	topology.Spout("short", core.FromSlice(short))
	topology.Bolt("split", core.Func(split)).From("long", core.Shuffle()).From("short", core.Shuffle()).Parallelism(3)
	topology.Bolt("async", bolt(func(t *core.Task, out *core.Out[Word]) core.Bolt {
		return core.Bolt{Execute: core.Each(t, func(w Word) error {
			held := t.Hold()
			t.Post(func() error {
				out.Emit(w)
				held.Ack()
				return nil
			})
			return nil
		})}
	})).From("split", core.None())
	topology.Bolt("count", core.Keyed("n", func(_ Word, n *int, _ *core.Out[nothing]) error {
		*n++
		if failAt(5_000, 30_000, 50_000, 79_000) {
			panic("planted")
		}
		return nil
	})).From("async", core.Fields("word")).Parallelism(2)
	w := start(t, topology, "")
	must(t, w.Wait())
	equal(t, "rollbacks", w.Status().Rollbacks > 0, true)
	equal(t, "the counts are exact", maps.Equal(allCounts(t, w), want), true)
}

func wordCount(lines []string, tasks int) *core.Topology {
	topology := exactlyOnce()
	topology.Spout("lines", core.FromSlice(lines))
	topology.Bolt("split", core.Func(split)).From("lines", core.Shuffle())
	topology.Bolt("count", core.Keyed("n", count)).From("split", core.Fields("word")).Parallelism(tasks)
	return topology
}

func TestResumeAtAnotherParallelism(t *testing.T) {
	dir := t.TempDir()
	lines, want := randomLines(3, 4000, 3000)
	for round, tasks := range []int{1, 5, 2, 7, 3} {
		w := start(t, wordCount(lines[:min(1000*(round+1), len(lines))], tasks), dir)
		must(t, w.Wait())
		if round >= 3 {
			equal(t, "the counts are exact", maps.Equal(allCounts(t, w), want), true)
		}
		must(t, w.Close())
	}
}

func TestDataFolderGuards(t *testing.T) {
	dir := t.TempDir()
	first := start(t, wordCount(nil, 1).Pin("--syntax", "weibo"), dir)
	must(t, first.Wait())
	says(t, worker.Run(t.Context(), wordCount(nil, 1), options(t, dir)), "in use by another run")
	must(t, first.Close())
	says(t, worker.Run(t.Context(), wordCount(nil, 1).Pin("--syntax", "field"), options(t, dir)), `--syntax was "weibo" and is now "field"`)
	if err := worker.Run(t.Context(), wordCount(nil, 1).Pin("--syntax", "field").AcceptPin("--syntax", "weibo"), options(t, dir)); err != nil {
		t.Errorf("an accepted value was refused: %v", err)
	}
	says(t, worker.Run(t.Context(), wordCount(nil, 1).Pin("--syntax", "weibo"), options(t, dir)), `--syntax was "field" and is now "weibo"`)
	other := core.NewTopology("other")
	other.Spout("in", upTo(0))
	says(t, worker.Run(t.Context(), other, options(t, dir)), `holds the topology "t", not "other"`)
}

func TestRunWithoutDataFolderLeavesNothingAndClearsWhatAKilledOneLeft(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	must(t, os.MkdirAll(filepath.Join(temp, "gust-run-1", "gust-work"), 0o700))
	must(t, os.WriteFile(filepath.Join(temp, "gust-run-1", "gust.lock"), nil, 0o600))
	live := start(t, wordCount([]string{"a"}, 1), "")
	run(t, wordCount([]string{"a"}, 1))
	left, err := os.ReadDir(temp)
	must(t, err)
	equal(t, "folders while one run lives", len(left), 1)
	must(t, errors.Join(live.Wait(), live.Close()))
	left, err = os.ReadDir(temp)
	must(t, err)
	equal(t, "folders afterwards", len(left), 0)
}

func TestFinishRunsOnceAndSealsTheRun(t *testing.T) {
	dir, finishes := t.TempDir(), 0
	build := func(items ...int) *core.Topology {
		topology := exactlyOnce()
		topology.Spout("in", core.FromSlice(items))
		topology.Bolt("total", bolt(func(*core.Task, *core.Out[int]) core.Bolt {
			return core.Bolt{Execute: func(*core.Tuple) error { return nil }, Finish: func() error { finishes++; return nil }}
		})).From("in", core.Shuffle())
		return topology
	}
	must(t, worker.Run(t.Context(), build(1, 2), options(t, dir)))
	must(t, worker.Run(t.Context(), build(1, 2), options(t, dir)))
	says(t, worker.Run(t.Context(), build(1, 2, 3), options(t, dir)), "in: the source has grown", `"total"`)
	equal(t, "calls of Finish", finishes, 1)
}

func TestPoisonTupleIsNamedAndNeverSkipped(t *testing.T) {
	var cured atomic.Bool
	topology := exactlyOnce()
	topology.Spout("in", source[Word]())
	topology.Bolt("count", core.Keyed("n", func(w Word, n *int, _ *core.Out[nothing]) error {
		*n++
		if w.Word == "poison" && !cured.Load() {
			return errors.New("choked")
		}
		return nil
	})).From("in", core.Fields("word"))
	coretest.Run(t, topology, func(t *testing.T, h *coretest.Harness) {
		h.Feed("in", Word{"a"})
		h.Advance(time.Second)
		h.Feed("in", Word{"a"}, Word{"poison"})
		h.Advance(time.Minute)
		rollbacks, cause := h.Rollbacks()
		says(t, cause, `count: tuple {word: "poison"} from "in": choked`)
		equal(t, "rollbacks in a minute of doubling waits", rollbacks, 14)
		cured.Store(true)
		equal(t, "a query waits the rollback out", coretest.State[int](h, "count", "n", "a") >= 1, true)
		h.Finish()
		equal(t, "counts", allCounts(t, h.Querier()), map[string]int{"a": 2, "poison": 1})
	})
}

func TestRejectionRollsBackOnlyAfterAnEffect(t *testing.T) {
	topology := exactlyOnce()
	topology.Spout("in", source[string]())
	topology.Bolt("b", keyed(bolt(func(t *core.Task, out *core.Out[string]) core.Bolt {
		state := core.OpenState(t, core.StateSpec[int]{Name: "n"})
		return core.Bolt{Execute: core.Each(t, func(s string) error {
			state.Get()
			switch s {
			case "emit":
				out.Emit(s)
			case "write":
				state.Set(1)
			case "held":
				t.Hold().Fail(core.Reject(errors.New("no")))
				return nil
			case "held, write":
				state.Set(1)
				t.Hold().Fail(core.Reject(errors.New("no")))
				return nil
			case "held, emit later":
				held := t.Hold()
				t.Post(func() error {
					_, err := out.Send(s, core.Delivery{Anchors: []*core.Held{held}})
					held.Fail(core.Reject(errors.New("no")))
					return err
				})
				return nil
			}
			return core.Reject(errors.New("no"))
		})}
	}))).From("in", core.Fields("value"))
	for input, rollbacks := range map[string]int{"clean": 0, "emit": 1, "write": 1, "held": 0, "held, write": 1, "held, emit later": 1} {
		coretest.Run(t, topology, func(t *testing.T, h *coretest.Harness) {
			h.Feed("in", input)
			got, _ := h.Rollbacks()
			equal(t, input+": rollbacks", got, rollbacks)
			equal(t, "dead letters", len(coretest.Emitted[core.DeadLetter](h, "b", core.DeadLetters)), 1-rollbacks)
		})
	}
}

func TestBarrierWaitsForHeldTuplesWhileTicksAndQueriesGoOn(t *testing.T) {
	for _, grouping := range []core.Grouping{core.Shuffle(), core.None()} {
		var held shared[*core.Held]
		var events shared[string]
		topology := exactlyOnce().Set(core.TickInterval, 0.7).Set(core.MessageTimeout, 10)
		topology.Spout("in", source[int]())
		topology.Bolt("holder", bolt(func(t *core.Task, _ *core.Out[nothing]) core.Bolt {
			core.Serve(t, "ping", func(nothing) (string, error) { return "pong", nil })
			return core.Bolt{
				Execute:   func(*core.Tuple) error { return errors.Join(held.add(t.Hold()), events.add("tuple")) },
				Tick:      func(time.Time) error { return events.add("tick") },
				Flush:     func() error { return events.add("flush") },
				Committed: func(uint64) error { return events.add("commit") },
			}
		})).From("in", grouping)
		coretest.Run(t, topology, func(t *testing.T, h *coretest.Harness) {
			equal(t, "before any tuple", events.take(), []string{"flush", "commit"})
			h.Feed("in", 1)
			h.Advance(1500 * time.Millisecond)
			h.Feed("in", 2)
			pong, err := core.Ask[string](t.Context(), h.Querier(), core.Query{Component: "holder", Name: "ping"})
			must(t, err)
			equal(t, "at the barrier", append(events.take(), pong...), []string{"tuple", "tick", "flush", "tick", "pong"})
			held.take()[0].Ack()
			h.Advance(0)
			equal(t, "after the ack", slices.Sorted(slices.Values(events.take())), []string{"commit", "tuple"})
			h.Advance(11 * time.Second)
			_, cause := h.Rollbacks()
			says(t, cause, "holder: still holds 1 tuples 10s after")
		})
	}
}

// One sender's full queue must not keep another's barrier out, nor its own.
func TestCheckpointsCommitUnderOverloadWithAnEndedSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		topology := exactlyOnce()
		topology.Spout("flood", endless(func(int) {})).Parallelism(2)
		topology.Spout("ended", upTo(1))
		topology.Bolt("slow", core.Sink(func(int) error { time.Sleep(10 * time.Millisecond); return nil })).
			From("flood", core.Shuffle()).From("ended", core.Shuffle())
		w := start(t, topology, "")
		time.Sleep(10500 * time.Millisecond)
		equal(t, "the last commit", w.Status().Checkpoint, 1<<32|11)
	})
}

func deadLetters(t *testing.T, dir string) (lines []string) {
	files, err := filepath.Glob(filepath.Join(dir, "store", "dead-letters", "*.jsonl"))
	must(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		lines = slices.AppendSeq(lines, strings.Lines(string(text)))
	}
	return lines
}

func TestDeadLettersAreStoredBeforeTheAck(t *testing.T) {
	dir, storedAtAck := t.TempDir(), -1
	topology := core.NewTopology("t")
	topology.Spout("in", spout(func(_ *core.Task, out *core.Out[Word]) core.Spout {
		return core.Spout{
			Next: func() error { out.EmitID(Word{"junk"}, 1); return io.EOF },
			Ack:  func(uint64) { storedAtAck = len(deadLetters(t, dir)) },
		}
	}))
	topology.Bolt("picky", core.Sink(func(Word) error { return core.Reject(errors.New("unfit")) })).From("in", core.Shuffle())
	must(t, worker.Run(t.Context(), topology, options(t, dir)))
	equal(t, "letters stored at the ack", storedAtAck, 1)
	says(t, errors.New(deadLetters(t, dir)[0]), `"version":2`, `"component":"picky"`, `"values":{"word":"junk"}`, `"cause":"unfit"`)
}

func TestDeadLettersAreStoredOnceThroughARollback(t *testing.T) {
	dir, failed := t.TempDir(), false
	topology := exactlyOnce().Set(core.CheckpointInterval, time.Hour)
	topology.Spout("in", core.FromSlice([]int{1, 2, 3}))
	topology.Bolt("picky", core.Sink(func(n int) error {
		if n == 3 && !failed {
			failed = true
			return errors.New("once")
		}
		return core.Reject(fmt.Errorf("unfit %d", n))
	})).From("in", core.Shuffle())
	for range 2 {
		must(t, worker.Run(t.Context(), topology, options(t, dir)))
		equal(t, "letters", len(deadLetters(t, dir)), 3)
	}
}

func TestAtLeastOnceResumesWithItsUnackedTuples(t *testing.T) {
	dir := t.TempDir()
	var seen shared[int]
	build := func(handle func(*core.Task, int), committed func(uint64) error) *core.Topology {
		topology := core.NewTopology("t").Set(core.CheckpointInterval, 1)
		topology.Spout("in", core.FromSlice([]int{1, 2, 3}))
		topology.Bolt("out", bolt(func(t *core.Task, _ *core.Out[nothing]) core.Bolt {
			return core.Bolt{Execute: core.Each(t, func(n int) error { handle(t, n); return nil }), Committed: committed}
		})).From("in", core.Shuffle())
		return topology
	}
	crash, last, commits := errors.New("crash"), 0, 0
	err := worker.Run(t.Context(), build(func(t *core.Task, n int) {
		last = n
		if n == 2 {
			t.Hold()
		}
	}, func(uint64) error {
		if last == 3 {
			commits++
			if commits == 3 { // by now the acks of 1 and 3 are in a checkpoint
				return core.Fatal(crash)
			}
		}
		return nil
	}), options(t, dir))
	equal(t, "the first run crashed", errors.Is(err, crash), true)
	must(t, worker.Run(t.Context(), build(func(_ *core.Task, n int) { _ = seen.add(n) }, nil), options(t, dir)))
	equal(t, "replayed", slices.Contains(seen.take(), 2), true)
}

func TestGoingBackPastPublishedOutputNeedsAFlag(t *testing.T) {
	dir := t.TempDir()
	build := func(lines ...string) *core.Topology {
		topology, sink := wordCount(lines, 1), core.Sink(func(string) error { return nil })
		sink.Publishes = true
		topology.Bolt("sink", sink).From("lines", core.Shuffle())
		return topology
	}
	must(t, worker.Run(t.Context(), build("a", "b"), options(t, dir)))
	manifests, err := filepath.Glob(filepath.Join(dir, "store", "checkpoints", "*.manifest"))
	must(t, err)
	newest := slices.Max(manifests)
	must(t, os.WriteFile(newest, []byte("damaged"), 0o600))
	says(t, worker.Run(t.Context(), build("a", "b"), options(t, dir)), filepath.Base(newest), core.AllowRewind)
	w := start(t, build("a", "b").Set(core.AllowRewind, true), dir)
	must(t, w.Wait())
	equal(t, "counts", allCounts(t, w), map[string]int{"a": 1, "b": 1})
}
