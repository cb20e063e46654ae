package engine_test

import (
	"context"
	"io"
	"log/slog"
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
	"github.com/gust-stream/gust/storage/kv"
)

// A fillable working copy writes only half of each batch while it is full.
type fillable struct {
	kv.Store
	full atomic.Bool
}

func (f *fillable) Write(records []kv.Record) error {
	if !f.full.Load() {
		return f.Store.Write(records)
	}
	_ = f.Store.Write(records[:len(records)/2])
	return syscall.ENOSPC
}

// keeper stores a value of 10 KB for each number below n, in a cache of 1 MiB.
func keeper(t *testing.T, n int) *graph.Plan {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	topology := core.NewTopology("t").Set(core.Ackers, 0).Set(core.StateCacheMB, 1)
	topology.Spout("in", core.FromSlice(numbers))
	topology.Bolt("keep", core.Keyed("text", func(_ int, text *string, _ *core.Out[int]) error {
		*text += strings.Repeat("x", 10_000)
		return nil
	})).From("in", core.Fields("value"))
	plan, err := (*graph.Topology)(topology).Compile(nil)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestTaskWaitsWhileTheDiskOfItsStateIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		log := new(strings.Builder)
		options := engine.Options{Blobs: blob.NewMemory(), Durable: true, Logger: slog.New(slog.NewTextHandler(log, nil))}
		run, err := engine.Start(t.Context(), keeper(t, 1), options)
		must(err)
		must(run.Wait())
		must(run.Close(time.Minute))

		// State that is loaded ahead is the way to give a run its working copy.
		plan, store := keeper(t, 500), &fillable{Store: kv.NewMemory()}
		options.Preloaded, err = engine.Preload(t.Context(), plan, options.Blobs, engine.Placement{}, store)
		must(err)
		options.Inactive = true
		run, err = engine.Start(t.Context(), plan, options)
		must(err)
		store.full.Store(true)
		run.SetActive(true)
		time.Sleep(5 * time.Minute)
		store.full.Store(false)
		must(run.Wait())
		texts, err := core.Ask[map[int]string](t.Context(), run, core.Query{Component: "keep", Name: "text"})
		must(err)
		must(run.Close(time.Minute))
		for key := range 500 {
			if got := len(texts[0][key]); got != 10_000 {
				t.Fatalf("key %d has %d bytes", key, got)
			}
		}
		if rollbacks := run.Status().Rollbacks; rollbacks != 0 || !strings.Contains(log.String(), "the disk is full") {
			t.Fatalf("%d rollbacks, and the log is %q", rollbacks, log)
		}
	})
}

// noManifests is a store whose disk is full, for a while, when a checkpoint is committed.
type noManifests struct {
	blob.Store
	until time.Time
}

func (s noManifests) Put(ctx context.Context, name string, r io.Reader) error {
	if strings.HasSuffix(name, ".manifest") && time.Now().Before(s.until) {
		return syscall.ENOSPC
	}
	return s.Store.Put(ctx, name, r)
}

func TestFirstCheckpointWaitsForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		checkExact(t, counter(t, noManifests{blob.NewMemory(), time.Now().Add(time.Minute)}, new(atomic.Int64)))
	})
}
