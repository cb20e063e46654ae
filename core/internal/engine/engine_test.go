package engine_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/engine"
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/storage/checkpoint"
)

// A faulty store refuses writes while it is full, and holds them while frozen.
type faulty struct {
	blob.Store
	full   atomic.Bool
	frozen atomic.Pointer[chan struct{}]
}

func (f *faulty) write(do func() error) error {
	if thaw := f.frozen.Load(); thaw != nil {
		<-*thaw
	}
	if f.full.Load() {
		return syscall.ENOSPC
	}
	return do()
}

func (f *faulty) Put(ctx context.Context, name string, r io.Reader) error {
	return f.write(func() error { return f.Store.Put(ctx, name, r) })
}

func (f *faulty) Create(ctx context.Context, name string, r io.Reader) error {
	return f.write(func() error { return f.Store.Create(ctx, name, r) })
}

const tuples = 200

// counter emits ten numbers a second, and stores each under a key of its own,
// so that a lost delta shows.
func counter(t *testing.T, store blob.Store, commits *atomic.Int64) *engine.Run {
	return counterWith(t, engine.Options{Blobs: store, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}, commits)
}

func counterWith(t *testing.T, options engine.Options, commits *atomic.Int64) *engine.Run {
	topology := core.NewTopology("t").Set(core.Guarantee, core.ExactlyOnce)
	topology.Spout("in", core.SpoutSpec{
		Streams: []core.Stream{core.StreamOf[int](core.DefaultStream)},
		Open: func(t *core.Task) (core.Spout, error) {
			out := core.Output[int](t, core.DefaultStream)
			next, _ := strconv.Atoi(string(t.Restored()["next"]))
			return core.Spout{
				Next: func() error {
					if next == tuples {
						return io.EOF
					}
					time.Sleep(100 * time.Millisecond)
					out.Emit(next)
					next++
					return nil
				},
				Save: func(uint64) (map[string][]byte, error) {
					return map[string][]byte{"next": []byte(strconv.Itoa(next))}, nil
				},
				Committed: func(uint64) error { commits.Add(1); return nil },
			}, nil
		},
	})
	topology.Bolt("count", core.Keyed("n", func(_ int, n *int, _ *core.Out[int]) error { *n++; return nil })).From("in", core.Fields("value"))
	plan, err := (*graph.Topology)(topology).Compile(nil)
	if err != nil {
		t.Fatal(err)
	}
	run, err := engine.Start(t.Context(), plan, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = run.Close(time.Minute) })
	return run
}

func checkExact(t *testing.T, run *engine.Run) {
	t.Helper()
	if err := run.Wait(); err != nil {
		t.Fatal(err)
	}
	counts, err := core.Ask[map[int]int](t.Context(), run, core.Query{Component: "count", Name: "n"})
	if err != nil {
		t.Fatal(err)
	}
	for key := range tuples {
		if n := counts[0][key]; n != 1 {
			t.Fatalf("%d was counted %d times", key, n)
		}
	}
}

func TestFullStoreFailsCheckpointsAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, commits := &faulty{Store: blob.NewMemory()}, new(atomic.Int64)
		run := counter(t, store, commits)
		time.Sleep(2500 * time.Millisecond)
		store.full.Store(true)
		before := commits.Load()
		time.Sleep(5 * time.Second)
		if commits.Load() != before || run.Status().Components["count"].Executed < 70 {
			t.Fatalf("while the store was full: %d commits, and %+v", commits.Load()-before, run.Status())
		}
		store.full.Store(false)
		checkExact(t, run)
		checkExact(t, counter(t, store, commits)) // from what was stored
	})
}

func TestRunFailsIfItsLastCheckpointCannotCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &faulty{Store: blob.NewMemory()}
		run := counter(t, store, new(atomic.Int64))
		time.Sleep(2500 * time.Millisecond)
		store.full.Store(true)
		if err := run.Wait(); !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), "checkpoint") {
			t.Fatalf("got %v", err)
		}
		store.full.Store(false)
		checkExact(t, counter(t, store, new(atomic.Int64)))
	})
}

func TestFrozenCoordinatorThatWakesCommitsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, commits, thaw := &faulty{Store: blob.NewMemory()}, new(atomic.Int64), make(chan struct{})
		old := counter(t, store, commits)
		time.Sleep(2500 * time.Millisecond)
		store.frozen.Store(&thaw)
		time.Sleep(2 * time.Second)
		before := commits.Load()

		checkExact(t, counter(t, store.Store, new(atomic.Int64)))
		close(thaw)
		if err := old.Wait(); !errors.Is(err, checkpoint.ErrFenced) || commits.Load() != before {
			t.Fatalf("the old run ended with %v, after %d more commits", err, commits.Load()-before)
		}
		checkExact(t, counter(t, store.Store, new(atomic.Int64)))
	})
}

func TestCheckpointThatWaitsForTheStoreIsLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, thaw, log := &faulty{Store: blob.NewMemory()}, make(chan struct{}), new(strings.Builder)
		run := counterWith(t, engine.Options{Blobs: store, Logger: slog.New(slog.NewTextHandler(log, nil))}, new(atomic.Int64))
		time.Sleep(2500 * time.Millisecond)
		store.frozen.Store(&thaw)
		time.Sleep(40 * time.Second)
		close(thaw)
		checkExact(t, run)
		if err := run.Close(time.Minute); err != nil || run.Status().Rollbacks != 0 {
			t.Fatalf("closed with %v, after %d rollbacks", err, run.Status().Rollbacks)
		}
		if text := log.String(); !strings.Contains(text, "a checkpoint is overdue") || !strings.Contains(text, "the store") {
			t.Fatalf("the log is %q", text)
		}
	})
}
