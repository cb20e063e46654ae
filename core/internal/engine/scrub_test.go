package engine_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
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

// noMerges is a store that takes only one delta file. In scrubOnce, any later one is a merge's.
type noMerges struct {
	blob.Store
	fault func(context.Context) error
	files atomic.Int64
}

func (s *noMerges) Put(ctx context.Context, name string, r io.Reader) error {
	if strings.HasSuffix(name, ".delta") && s.files.Add(1) > 1 {
		return s.fault(ctx)
	}
	return s.Store.Put(ctx, name, r)
}

// scrubOnce runs a topology that stores one value and asks for a scrub. It drains the
// run after an hour, and returns its log and its outcome.
func scrubOnce(t *testing.T, store blob.Store) (string, error) {
	topology := core.NewTopology("t")
	topology.Spout("in", core.FromSlice([]int{1}))
	topology.Bolt("keep", core.BoltSpec{Keyed: true, Open: func(t *core.Task) (core.Bolt, error) {
		state := core.OpenState(t, core.StateSpec[int]{Name: "n"})
		return core.Bolt{Execute: func(*core.Tuple) error {
			state.Set(1)
			t.Scrub()
			return nil
		}}, nil
	}}).From("in", core.Fields("value"))
	plan, err := (*graph.Topology)(topology).Compile(nil)
	if err != nil {
		t.Fatal(err)
	}
	log := new(strings.Builder)
	run, err := engine.Start(t.Context(), plan, engine.Options{Blobs: store, Durable: true, Logger: slog.New(slog.NewTextHandler(log, nil))})
	if err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(time.Hour, run.Drain).Stop()
	err = errors.Join(run.Wait(), run.Close(time.Minute))
	return log.String(), err
}

func TestTheNextRunFinishesAScrub(t *testing.T) {
	for name, c := range map[string]struct {
		fault   func(context.Context) error
		fails   bool
		warning string
	}{
		"that keeps failing": {func(context.Context) error { return errors.New("planted") }, true, "a scrub failed"},
		"that is drained":    {func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, false, "a scrub is not finished"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store := blob.NewMemory()
				log, err := scrubOnce(t, &noMerges{Store: store, fault: c.fault})
				if (err != nil) != c.fails || !strings.Contains(log, c.warning) || strings.Contains(log, "scrubbed") {
					t.Fatalf("the run ended with %v, and its log is %q", err, log)
				}
				for _, scrubs := range []bool{true, false} {
					if log, err := scrubOnce(t, store); err != nil || strings.Contains(log, "scrubbed") != scrubs {
						t.Fatalf("a later run ended with %v, and its log is %q", err, log)
					}
				}
			})
		})
	}
}
