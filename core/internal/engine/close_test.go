package engine_test

import (
	"context"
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

// A slowDisk takes a while to write. Like a sync, that cannot be cancelled.
type slowDisk struct {
	blob.Store
	takes   time.Duration
	slow    atomic.Bool
	writing chan struct{}
}

func (d *slowDisk) Put(ctx context.Context, name string, r io.Reader) error {
	if d.slow.Swap(false) {
		close(d.writing)
		time.Sleep(d.takes)
	}
	return d.Store.Put(ctx, name, r)
}

func TestCloseDoesNotBlameHooksForASlowDisk(t *testing.T) {
	for takes, want := range map[time.Duration]string{10 * time.Second: "", time.Hour: "did not finish writing"} {
		synctest.Test(t, func(t *testing.T) {
			topology := core.NewTopology("t").Set(core.Guarantee, core.ExactlyOnce)
			topology.Spout("in", core.SpoutSpec{Open: func(*core.Task) (core.Spout, error) {
				return core.Spout{
					Next: func() error { return core.ErrIdle },
					Save: func(checkpoint uint64) (map[string][]byte, error) {
						return map[string][]byte{"position": {byte(checkpoint)}}, nil
					},
				}, nil
			}})
			plan, err := (*graph.Topology)(topology).Compile(nil)
			if err != nil {
				t.Fatal(err)
			}
			disk := &slowDisk{Store: blob.NewMemory(), takes: takes, writing: make(chan struct{})}
			run, err := engine.Start(t.Context(), plan, engine.Options{Blobs: disk, Durable: true, Logger: slog.New(slog.DiscardHandler)})
			if err != nil {
				t.Fatal(err)
			}
			disk.slow.Store(true)
			<-disk.writing
			err = run.Close(2 * time.Second)
			if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("with a write of %v, Close returned %v, want %q", takes, err, want)
			}
			time.Sleep(takes) // the bubble must outlast the write
		})
	}
}
