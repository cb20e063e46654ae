package core_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/workertest"
)

const shortTimeout = 5 * time.Second

// A logbook keeps a run's log for the test to search.
type logbook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logbook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

// says reports whether one line has all the parts.
func (l *logbook) says(parts ...string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for line := range strings.Lines(l.text.String()) {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
			return true
		}
	}
	return false
}

func (l *logbook) has(t *testing.T, parts ...string) {
	t.Helper()
	if !l.says(parts...) {
		t.Fatalf("no line of the log has %q", parts)
	}
}

func startLogged(t *testing.T, topology *core.Topology, dataDir string) (*worker.Worker, *logbook) {
	t.Helper()
	log := new(logbook)
	logger := slog.New(slog.NewTextHandler(io.MultiWriter(log, t.Output()), nil))
	w, err := worker.Start(t.Context(), topology, worker.Options{DataDir: dataDir, Logger: logger})
	must(t, err)
	t.Cleanup(func() { _ = w.Close() })
	return w, log
}

// ends returns what Wait does, which must be within so much virtual time.
func ends(t *testing.T, w *worker.Worker, within time.Duration) error {
	t.Helper()
	ended := make(chan error, 1)
	go func() { ended <- w.Wait() }()
	select {
	case err := <-ended:
		return err
	case <-time.After(within):
		t.Fatalf("the run has not ended after %v", within)
		return nil
	}
}

// A slowdown is a topology whose bolt "slow" takes no time for the numbers below
// fast, and cost for each later one. The bolt "sum" counts and adds them in state.
type slowdown struct {
	fast, total int
	cost        time.Duration
	relay       bool // a bolt with a queue of its own comes before the slow one
	chained     bool

	cured    atomic.Bool
	position atomic.Int64 // of the source, in the last checkpoint
	mu       sync.Mutex
	executed map[int]int // of the slow numbers
}

type countAndSum struct{ Count, Sum int }

func (s *slowdown) build(topology *core.Topology) *core.Topology {
	s.executed = map[int]int{}
	topology.Spout("in", spout(func(t *core.Task, out *core.Out[int]) core.Spout {
		next, _ := strconv.Atoi(string(t.Restored()["next"]))
		saved := 0
		return core.Spout{
			Next: func() error {
				if next == s.total {
					return io.EOF
				}
				out.Emit(next)
				next++
				return nil
			},
			Save: func(uint64) (map[string][]byte, error) {
				saved = next
				return map[string][]byte{"next": []byte(strconv.Itoa(next))}, nil
			},
			Committed: func(uint64) error { s.position.Store(int64(saved)); return nil },
		}
	}))
	from, grouping := "in", core.Shuffle()
	if s.relay {
		topology.Bolt("relay", core.Func(func(n int, out *core.Out[int]) error { out.Emit(n); return nil })).From("in", core.Shuffle())
		from = "relay"
	}
	if s.chained {
		grouping = core.None()
	}
	topology.Bolt("slow", core.Func(func(n int, out *core.Out[int]) error {
		if n >= s.fast && !s.cured.Load() {
			time.Sleep(s.cost)
			s.mu.Lock()
			s.executed[n]++
			s.mu.Unlock()
		}
		out.Emit(n)
		return nil
	})).From(from, grouping)
	topology.Bolt("sum", core.Keyed("sum", func(n int, sum *countAndSum, _ *core.Out[nothing]) error {
		sum.Count++
		sum.Sum += n
		return nil
	})).From("slow", core.Global())
	return topology
}

// slowWork returns how many slow numbers were executed, and how many executions that took.
func (s *slowdown) slowWork() (distinct, executions int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, n := range s.executed {
		executions += n
	}
	return len(s.executed), executions
}

func summed(t *testing.T, q core.Querier) countAndSum {
	t.Helper()
	got, err := core.Ask[countAndSum](t.Context(), q, core.Query{Component: "sum", Name: "sum", Keys: []any{core.Values{}}})
	must(t, err)
	return got[0]
}

func sumBelow(n int) countAndSum { return countAndSum{n, n * (n - 1) / 2} }

// eachSlowdown runs a test on a virtual clock, for each way that the slow bolt can be fed.
func eachSlowdown(t *testing.T, name string, test func(*testing.T, *slowdown)) {
	for _, shape := range []string{"direct", "relay", "chained", "relay and chained"} {
		t.Run(name+"/"+shape, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				test(t, &slowdown{
					fast: 10_000, total: 20_000, cost: 101 * time.Millisecond, // out of step with the watchdog
					relay: strings.Contains(shape, "relay"), chained: strings.Contains(shape, "chained"),
				})
			})
		})
	}
}

func withTimeout(settings ...any) *core.Topology {
	topology := core.NewTopology("t").Set(core.MessageTimeout, shortTimeout)
	for pair := range slices.Chunk(settings, 2) {
		topology.Set(pair[0].(string), pair[1])
	}
	return topology
}

var guarantees = map[string][]any{
	"exactly once": {core.Guarantee, core.ExactlyOnce}, "at least once": nil, "no acking": {core.Ackers, 0},
}

func TestBoltThatSlowsDownRollsBackOnceAndThenCommits(t *testing.T) {
	for name, durable := range map[string]bool{"exactly once": false, "no acking": true} {
		eachSlowdown(t, name, func(t *testing.T, s *slowdown) {
			dir := ""
			if durable {
				dir = t.TempDir()
			}
			w, _ := startLogged(t, s.build(withTimeout(guarantees[name]...).Set(core.CheckpointInterval, 2*time.Second)), dir)
			time.Sleep(30 * time.Second)
			says(t, w.Status().LastFailure, "slow: a checkpoint timed out", "has slowed down")
			if at := s.position.Load(); at < int64(s.fast)+150 {
				t.Fatalf("the committed position is %d", at)
			}
			s.cured.Store(true)
			must(t, ends(t, w, time.Minute))
			equal(t, "rollbacks", w.Status().Rollbacks, 1)
			equal(t, "the sum", summed(t, w), sumBelow(s.total))
		})
	}
}

func TestBoltThatSlowsDownTimesOutWithoutAReplayStorm(t *testing.T) {
	for name, durable := range map[string]bool{"data folder": true, "no data folder": false} {
		eachSlowdown(t, name, func(t *testing.T, s *slowdown) {
			dir := ""
			if durable {
				dir = t.TempDir()
			}
			w, log := startLogged(t, s.build(withTimeout()), dir)
			time.Sleep(15 * time.Second)
			log.has(t, "component=slow", "timed out")
			early := w.Status()
			time.Sleep(20 * time.Second)
			late := w.Status()
			equal(t, "trees have timed out", early.Components["in"].Failed > 0, true)
			equal(t, "failures after the first", late.Components["in"].Failed, early.Components["in"].Failed)
			equal(t, "acks go on at the bolt's pace", late.Components["in"].Acked-early.Components["in"].Acked >= 190, true)
			equal(t, "checkpoints go on", late.Checkpoint > early.Checkpoint+10, durable)
			if distinct, executions := s.slowWork(); executions > distinct+20 {
				t.Fatalf("%d executions of %d tuples", executions, distinct)
			}
			s.cured.Store(true)
			must(t, ends(t, w, time.Minute))
			equal(t, "rollbacks", w.Status().Rollbacks, 0)
			equal(t, "acked", w.Status().Components["in"].Acked, int64(s.total))
			equal(t, "every tuple was counted", summed(t, w).Count >= s.total, true)
		})
	}
}

func TestDrainBehindASlowBoltEndsInTimeAndLosesNothing(t *testing.T) {
	for name, settings := range guarantees {
		eachSlowdown(t, name, func(t *testing.T, s *slowdown) {
			dir := t.TempDir()
			w, _ := startLogged(t, s.build(withTimeout(settings...)), dir)
			time.Sleep(2 * time.Second)
			w.Drain()
			says(t, ends(t, w, shortTimeout+time.Second), "gave up draining after 5s", `of "slow"`, "resumes")
			must(t, w.Close())
			s.cured.Store(true)
			w, _ = startLogged(t, s.build(withTimeout(settings...)), dir)
			must(t, w.Wait())
			if got := summed(t, w); got != sumBelow(s.total) && (name != "at least once" || got.Count < s.total) {
				t.Fatalf("got %+v, want %+v", got, sumBelow(s.total))
			}
		})
	}
}

// The checkpoint holds thousands of tuples that timed out, and the bolt is still slow.
func TestRestoredTuplesHoldUpNeitherCheckpointsNorADrain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, s := t.TempDir(), &slowdown{fast: 10_000, total: 20_000, cost: 100 * time.Millisecond}
		w, _ := startLogged(t, s.build(withTimeout()), dir)
		time.Sleep(15 * time.Second)
		must(t, w.Close())
		w, _ = startLogged(t, s.build(withTimeout()), dir)
		time.Sleep(15 * time.Second)
		equal(t, "checkpoints", uint32(w.Status().Checkpoint) > 5, true)
		w.Drain()
		says(t, ends(t, w, shortTimeout+time.Second), "gave up draining")
	})
}

// Without acks or a saved position, a rollback would lose the queue.
func TestQueueThatCannotBeReplayedIsKeptAndReported(t *testing.T) {
	for _, durable := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			var executed atomic.Int64
			dir, topology := "", withTimeout(core.Ackers, 0)
			if durable {
				dir = t.TempDir()
			}
			topology.Spout("in", upTo(21_000))
			topology.Bolt("slow", core.Sink(func(n int) error {
				if executed.Add(1) > 20_000 {
					time.Sleep(100 * time.Millisecond)
				}
				return nil
			})).From("in", core.Shuffle())
			w, log := startLogged(t, topology, dir)
			time.Sleep(8 * time.Second)
			log.has(t, "too slow", "component=slow")
			must(t, w.Wait())
			equal(t, "executed", executed.Load(), 21_000)
			if durable {
				log.has(t, "a checkpoint is overdue", `of \"slow\"`)
			}
		})
	}
}

// A source with no position cannot give its tuples again, so a rollback would lose them.
func TestLongCallLosesNoTupleThatCannotBeReplayed(t *testing.T) {
	for _, name := range []string{"at least once", "no acking"} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var taken atomic.Int64
				var seen [1000]atomic.Bool
				topology := withTimeout(guarantees[name]...)
				topology.Spout("in", spout(func(_ *core.Task, out *core.Out[int]) core.Spout {
					return core.Spout{Next: func() error {
						n := int(taken.Add(1)) - 1
						if n >= len(seen) {
							return io.EOF
						}
						out.Emit(n)
						return nil
					}}
				}))
				topology.Bolt("long", core.Sink(func(n int) error {
					if !seen[n].Swap(true) && n == 500 {
						time.Sleep(3 * shortTimeout)
					}
					return nil
				})).From("in", core.Shuffle())
				w, log := startLogged(t, topology, t.TempDir())
				must(t, ends(t, w, time.Minute))
				log.has(t, "has not returned", "component=long")
				for n := range seen {
					if !seen[n].Load() {
						t.Fatalf("tuple %d was lost", n)
					}
				}
			})
		})
	}
}

func TestSpoutThatSlowsDownStillPassesBarriers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		topology := withTimeout(core.Guarantee, core.ExactlyOnce)
		topology.Spout("in", endless(func(n int) {
			if n >= 20_000 {
				time.Sleep(100 * time.Millisecond)
			}
		}))
		w, _ := startLogged(t, topology, "")
		time.Sleep(10 * time.Second)
		equal(t, "checkpoints", uint32(w.Status().Checkpoint) > 5, true)
		equal(t, "rollbacks", w.Status().Rollbacks, 0)
	})
}

// hanging is a topology that sums 0 to 999. The named hook calls hang in the first attempt.
func hanging(topology *core.Topology, hook string, hang func()) *core.Topology {
	var reached atomic.Bool
	at := func(t *core.Task, name string) error {
		if name == hook && reached.Load() && !t.Reopened() {
			hang()
		}
		return nil
	}
	topology.Spout("in", spout(func(t *core.Task, out *core.Out[int]) core.Spout {
		next, _ := strconv.Atoi(string(t.Restored()["next"]))
		return core.Spout{
			Next: func() error {
				switch {
				case next == 1000:
					return io.EOF
				case next == 500 && !t.Reopened():
					reached.Store(true)
				case next > 500 && !t.Reopened():
					return errors.Join(at(t, "in Next"), core.ErrIdle)
				}
				out.Emit(next)
				next++
				return nil
			},
			Save: func(uint64) (map[string][]byte, error) {
				return map[string][]byte{"next": []byte(strconv.Itoa(next))}, at(t, "in Save")
			},
		}
	}))
	topology.Bolt("link", bolt(func(t *core.Task, out *core.Out[int]) core.Bolt {
		return core.Bolt{
			Execute:   core.Each(t, func(n int) error { out.Emit(n); return at(t, "link Execute") }),
			Committed: func(uint64) error { return at(t, "link Committed") },
		}
	})).From("in", core.None())
	topology.Bolt("sum", keyed(bolt(func(t *core.Task, _ *core.Out[nothing]) core.Bolt {
		sums := core.OpenState(t, core.StateSpec[countAndSum]{Name: "sum"})
		return core.Bolt{
			Execute: core.Each(t, func(n int) error {
				err := at(t, "sum Execute")
				sum, _ := sums.Get()
				sums.Set(countAndSum{sum.Count + 1, sum.Sum + n})
				return err
			}),
			Flush: func() error { return at(t, "sum Flush") },
		}
	}))).From("link", core.Global())
	return topology
}

var hooks = []string{"in Next", "in Save", "link Execute", "link Committed", "sum Execute", "sum Flush"}

func TestHungHookIsNamedAndAbandoned(t *testing.T) {
	for name, settings := range guarantees {
		for _, hook := range hooks {
			t.Run(name+"/"+hook, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					release := make(chan struct{})
					free := sync.OnceFunc(func() { close(release) })
					defer free()
					w, _ := startLogged(t, hanging(withTimeout(settings...), hook, func() { <-release }), t.TempDir())
					must(t, ends(t, w, 2*shortTimeout))
					says(t, w.Status().LastFailure, strings.Fields(hook)[0]+": a checkpoint timed out", "has not returned")
					before := summed(t, w)
					free()
					synctest.Wait()
					equal(t, "the sum once the old task has woken", summed(t, w), before)
					if before != sumBelow(1000) && (name != "at least once" || before.Count < 1000) {
						t.Fatalf("got %+v", before)
					}
					must(t, w.Close())
				})
			})
		}
	}
}

func TestHungBoltWithoutCheckpointsIsNamedAndItsTuplesTimeOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		topology := withTimeout()
		topology.Spout("in", endless(func(int) {}))
		topology.Bolt("out", core.Sink(func(int) error { <-release; return nil })).From("in", core.Shuffle())
		w, log := startLogged(t, topology, "")
		time.Sleep(shortTimeout*5/4 + time.Millisecond)
		equal(t, "failed trees", w.Status().Components["in"].Failed, 1)
		log.has(t, "has not returned", "component=out")
		time.Sleep(time.Minute)
		equal(t, "emits, replays included", w.Status().Components["in"].Emitted, 1)
		w.Drain()
		says(t, ends(t, w, shortTimeout+time.Second), "gave up draining", `task 2 of "out"`)
	})
}

func TestCallThatIsOnlyLongGetsThrough(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		finishes := 0
		topology := withTimeout(core.Guarantee, core.ExactlyOnce)
		topology.Spout("in", core.FromSlice([]int{1, 2, 3, 4}))
		topology.Bolt("out", bolt(func(*core.Task, *core.Out[int]) core.Bolt {
			return core.Bolt{
				Execute: func(*core.Tuple) error { time.Sleep(3 * shortTimeout); return nil },
				Finish:  func() error { finishes++; time.Sleep(time.Hour); return nil },
			}
		})).From("in", core.Shuffle())
		w, _ := startLogged(t, topology, "")
		must(t, ends(t, w, 2*time.Hour))
		equal(t, "rollbacks, at one time-out and at two", w.Status().Rollbacks, 2)
		equal(t, "calls of Finish", finishes, 1)
	})
}

func TestCancelEndsARunThatHangsInOpenOrClose(t *testing.T) {
	for _, hook := range []string{"Open", "Close"} {
		synctest.Test(t, func(t *testing.T) {
			release := make(chan struct{})
			defer close(release)
			topology := core.NewTopology("t")
			topology.Spout("in", upTo(1))
			topology.Bolt("out", bolt(func(*core.Task, *core.Out[int]) core.Bolt {
				if hook == "Open" {
					<-release
				}
				return core.Bolt{Execute: ignore, Close: func() error { <-release; return nil }}
			})).From("in", core.Shuffle())
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			ended := make(chan error, 1)
			go func() { ended <- worker.Run(ctx, topology, options(t, "")) }()
			time.Sleep(4 * time.Second)
			equal(t, hook+": the run has ended", len(ended), 1)
			equal(t, "with an error", <-ended != nil, true)
		})
	}
}

// eventually waits for a condition that no event announces.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// The spout, the relay and the slow bolt are each on a worker of their own.
func TestSlowBoltOnAnotherWorker(t *testing.T) {
	t.Parallel()
	s := &slowdown{fast: 5000, total: 20_000, cost: 100 * time.Millisecond, relay: true}
	c := workertest.Start(t, 3, same(s.build(exactlyOnce().Set(core.MessageTimeout, 0.5).Set(core.CheckpointInterval, 50))))
	eventually(t, "a checkpoint is past the first slow tuples", func() bool { return s.position.Load() > int64(s.fast) })
	equal(t, "the coordinator's worker rolled back", c.Workers[0].Status().Rollbacks > 0, true)
	s.cured.Store(true)
	must(t, c.Wait())
	equal(t, "the sum", summed(t, c.Workers[0]), sumBelow(s.total))
}

func TestHungBoltOnAnotherWorker(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	defer close(release)
	topology := exactlyOnce().Set(core.MessageTimeout, 0.5).Set(core.CheckpointInterval, 50)
	c := workertest.Start(t, 3, same(hanging(topology, "sum Execute", func() { <-release })))
	eventually(t, "the run has ended", func() bool {
		select {
		case <-c.Workers[0].Processed():
			return true
		default:
			return false
		}
	})
	says(t, c.Workers[0].Status().LastFailure, "worker ", "a checkpoint timed out")
	equal(t, "the sum", summed(t, c.Workers[0]), sumBelow(1000))
}

func TestCheckpointThatWaitsForAnotherWorkerNamesIt(t *testing.T) {
	t.Parallel()
	var ended atomic.Bool
	topology := exactlyOnce().Set(core.MessageTimeout, 0.2).Set(core.CheckpointInterval, 50)
	topology.Spout("a", spout(func(*core.Task, *core.Out[int]) core.Spout {
		return core.Spout{Next: func() error {
			if ended.Load() {
				return io.EOF
			}
			return nil
		}}
	}))
	topology.Bolt("b", bolt(func(t *core.Task, _ *core.Out[int]) core.Bolt {
		return core.Bolt{Execute: ignore, Finish: func() error { <-t.Context().Done(); return nil }}
	})).From("a", core.Shuffle())
	c := workertest.Start(t, 2, same(topology))
	must(t, c.Workers[0].Close())
	log, options := new(logbook), c.Options(0)
	options.Logger = slog.New(slog.NewTextHandler(log, nil))
	var err error
	c.Workers[0], err = worker.Start(t.Context(), topology, options)
	must(t, err)
	ended.Store(true)
	eventually(t, "the coordinator has named the worker", func() bool {
		return log.says("a checkpoint is overdue", "worker "+options.Cluster.Peers[1].Addr)
	})
}
