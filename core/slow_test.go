package core_test

import (
	"io"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/testing/workertest"
)

// A slowdown is a topology whose bolt "slow" takes no time for the numbers below
// fast, and cost for each later one. The bolt "sum" counts and adds them in state.
type slowdown struct {
	fast, total int
	cost        time.Duration
	relay       bool // a bolt with a queue of its own comes before the slow one
	chained     bool
	// burst makes the first attempt emit all slow numbers in one call, right after a barrier.
	burst bool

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
				end := next + 1
				if s.burst && !t.Reopened() && next == s.fast {
					if saved != next {
						return core.ErrIdle
					}
					end = s.total - 1
				}
				for ; next < end; next++ {
					out.Emit(next)
				}
				return nil
			},
			Save: func(uint64) (map[string][]byte, error) {
				saved = next
				if s.burst {
					t.Wake()
				}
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

// The spout, the relay and the slow bolt are each on a worker of their own. With a burst, the queues fill
// just behind a barrier. The checkpoint then commits, and the spout is too blocked to run its Committed hook.
func TestSlowBoltOnAnotherWorker(t *testing.T) {
	t.Parallel()
	for _, burst := range []bool{false, true} {
		s := &slowdown{fast: 5000, total: 30_000, cost: 100 * time.Millisecond, relay: true, burst: burst}
		c := workertest.Start(t, 3, same(s.build(exactlyOnce().Set(core.MessageTimeout, 0.5).Set(core.CheckpointInterval, 50))))
		eventually(t, "a checkpoint is past the first slow tuples", func() bool { return s.position.Load() > int64(s.fast) })
		equal(t, "the coordinator's worker rolled back", c.Workers[0].Status().Rollbacks > 0, true)
		s.cured.Store(true)
		must(t, c.Wait())
		equal(t, "the sum", summed(t, c.Workers[0]), sumBelow(s.total))
	}
}
