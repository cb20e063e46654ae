package core_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/testing/workertest"
)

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
