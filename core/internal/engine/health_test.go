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
	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/internal/engine"
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/storage/blob"
)

// A breakableStore runs fault before each Get and Put while it is broken.
type breakableStore struct {
	blob.Store
	broken atomic.Bool
	fault  func(ctx context.Context, name string) error
}

func (s *breakableStore) check(ctx context.Context, name string) error {
	if !s.broken.Load() {
		return nil
	}
	return s.fault(ctx, name)
}

func (s *breakableStore) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	if err := s.check(ctx, name); err != nil {
		return nil, err
	}
	return s.Store.Get(ctx, name)
}

func (s *breakableStore) Put(ctx context.Context, name string, r io.Reader) error {
	if err := s.check(ctx, name); err != nil {
		return err
	}
	return s.Store.Put(ctx, name, r)
}

// startRejecting runs a topology that makes a dead letter each second if busy, and otherwise does nothing.
// The function that it returns lets time pass, and then reads the metrics.
func startRejecting(t *testing.T, store blob.Store, busy bool) func(time.Duration) figures.Worker {
	topology := core.NewTopology("t").Set(core.Guarantee, core.ExactlyOnce)
	topology.Spout("in", core.SpoutSpec{Streams: []core.Stream{core.StreamOf[int](core.DefaultStream)}, Open: func(t *core.Task) (core.Spout, error) {
		out := core.Output[int](t, core.DefaultStream)
		next := func() error {
			if !busy {
				return core.ErrIdle
			}
			time.Sleep(time.Second)
			out.Emit(1)
			return nil
		}
		return core.Spout{Next: next, Save: func(uint64) (map[string][]byte, error) { return nil, nil }}, nil
	}})
	topology.Bolt("out", core.Sink(func(int) error { return core.Reject(io.ErrUnexpectedEOF) })).From("in", core.Shuffle())
	plan, err := (*graph.Topology)(topology).Compile(nil)
	if err != nil {
		t.Fatal(err)
	}
	run, err := engine.Start(t.Context(), plan, engine.Options{Blobs: store, Durable: true, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = run.Close(time.Minute) })
	return func(wait time.Duration) figures.Worker {
		time.Sleep(wait)
		return run.Figures()
	}
}

func TestABrokenStoreIsReportedWhileItLasts(t *testing.T) {
	for name, c := range map[string]struct {
		busy  bool
		fault func(context.Context, string) error
		want  string
	}{
		"replaced while nothing changes": {false, func(context.Context, string) error { return syscall.ENOTDIR }, "cannot read the store: not a directory"},
		"frozen while nothing changes":   {false, func(ctx context.Context, _ string) error { <-ctx.Done(); return ctx.Err() }, "deadline exceeded"},
		"refuses only dead letters": {true, func(_ context.Context, name string) error {
			if strings.HasPrefix(name, "dead") {
				return syscall.EACCES
			}
			return nil
		}, "permission denied"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store := &breakableStore{Store: blob.NewMemory(), fault: c.fault}
				after := startRejecting(t, store, c.busy)
				if got := after(5 * time.Second).Checkpoint; !got.FailingSince.IsZero() {
					t.Fatalf("before the fault: %+v", got)
				}
				store.broken.Store(true)
				first, later := after(30*time.Second).Checkpoint, after(time.Minute).Checkpoint
				if first.FailingSince.IsZero() || !later.FailingSince.Equal(first.FailingSince) || !strings.Contains(later.Error, c.want) {
					t.Errorf("during the fault: %+v, and then %+v", first, later)
				}
				if !c.busy && !later.At.Equal(first.At) {
					t.Errorf("the last checkpoint moved from %v to %v, with no store", first.At, later.At)
				}
				store.broken.Store(false)
				if w := after(30 * time.Second); !w.Checkpoint.FailingSince.IsZero() || !w.Checkpoint.At.After(later.At) || w.Rollbacks > 0 {
					t.Errorf("after the fault: %+v, with %d rollbacks", w.Checkpoint, w.Rollbacks)
				}
			})
		})
	}
}
