package engine_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/engine"
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/storage/blob"
)

// With coldKeys keys of 10 KB each, the file is too large to be checked before the tasks start.
const coldKeys = 600

// startCold runs a topology that gives each key a value of its own, on a new disk.
func startCold(t *testing.T, store blob.Store, keys int) (*engine.Run, error) {
	numbers := make([]int, keys)
	for i := range numbers {
		numbers[i] = i
	}
	topology := core.NewTopology("t").Set(core.Guarantee, core.ExactlyOnce).Set(core.CheckpointInterval, time.Hour)
	topology.Spout("in", core.FromSlice(numbers))
	topology.Bolt("keep", core.Keyed("value", func(key int, value *[]byte, _ *core.Out[int]) error {
		*value = append(*value, coldValue(key)...)
		return nil
	})).From("in", core.Fields("value"))
	plan, err := (*graph.Topology)(topology).Compile(nil)
	if err != nil {
		t.Fatal(err)
	}
	run, err := engine.Start(t.Context(), plan, engine.Options{Blobs: store, Durable: true, Copies: t.TempDir(), Logger: slog.New(slog.NewTextHandler(t.Output(), nil))})
	if err == nil {
		t.Cleanup(func() { _ = run.Close(time.Minute) })
	}
	return run, err
}

func coldValue(key int) []byte {
	value := make([]byte, 10_000)
	_, _ = rand.NewChaCha8([32]byte{byte(key), byte(key >> 8)}).Read(value)
	return value
}

func checkCold(t *testing.T, run *engine.Run, err error) {
	t.Helper()
	if err == nil {
		err = run.Wait()
	}
	if err != nil {
		t.Fatal(err)
	}
	values, err := core.Ask[map[int][]byte](t.Context(), run, core.Query{Component: "keep", Name: "value"})
	if err != nil {
		t.Fatal(err)
	}
	for key := range coldKeys {
		if !bytes.Equal(values[0][key], coldValue(key)) {
			t.Fatalf("key %d has %d bytes, or others", key, len(values[0][key]))
		}
	}
}

// A ranged store passes each read of a range to a hook first.
type ranged struct {
	blob.Store
	before func(ctx context.Context, bytes int) error
}

func (s ranged) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	if err := s.before(ctx, len(p)); err != nil {
		return err
	}
	return blob.ReadAt(ctx, s.Store, name, p, offset)
}

// The store never gives the large pieces that warming asks for, and fails two in three of the other reads.
func TestTasksRunBeforeTheirStateHasArrived(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := blob.NewMemory()
		run, err := startCold(t, store, coldKeys)
		checkCold(t, run, err)
		var reads atomic.Int64
		run, err = startCold(t, ranged{store, func(ctx context.Context, bytes int) error {
			if bytes > 200<<10 {
				<-ctx.Done()
				return ctx.Err()
			}
			if reads.Add(1)%3 != 1 { // The first read is the restore's read of the index.
				return errors.New("planted")
			}
			return nil
		}}, coldKeys+50)
		checkCold(t, run, err)
		if rollbacks := run.Status().Rollbacks; rollbacks > 0 || reads.Load() < 100 {
			t.Errorf("%d rollbacks, after %d reads", rollbacks, reads.Load())
		}
	})
}

// The damage is in the first block, which a task reads when it opens its state.
func TestDamageThatTheRestoreHasNotSeenLeadsToAnOlderCheckpoint(t *testing.T) {
	store := blob.NewMemory()
	run, err := startCold(t, store, coldKeys)
	checkCold(t, run, err)
	names, err := store.List(t.Context(), "checkpoints/")
	for _, name := range names {
		if strings.HasSuffix(name, ".delta") {
			data, readErr := blob.ReadAll(t.Context(), store, name)
			data[100] ^= 1
			err = errors.Join(err, readErr, store.Put(t.Context(), name, bytes.NewReader(data)))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	run, err = startCold(t, store, coldKeys)
	checkCold(t, run, err)
	if executed := run.Status().Components["keep"].Executed; executed != coldKeys {
		t.Errorf("it executed %d tuples again", executed)
	}
}
