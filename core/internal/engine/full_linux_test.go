//go:build integration

package engine_test

import (
	"bytes"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/engine"
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/internal/testing/disktest"
	"github.com/gust-stream/gust/storage/blob"
)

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

// onLine is a log that calls a function for each line that holds a text.
type onLine struct {
	text string
	call func()
}

func (o onLine) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(o.text)) {
		o.call()
	}
	return len(line), nil
}

func TestTaskWaitsWhileTheDiskOfItsStateIsFull(t *testing.T) {
	if !disktest.Enter(t) {
		return
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	disk, full := disktest.Mount(t, t.TempDir(), 64), make(chan struct{})
	free := disk.Fill()
	run, err := engine.Start(t.Context(), keeper(t, 500), engine.Options{
		Blobs: blob.NewMemory(), Durable: true, WorkDir: filepath.Join(disk.Dir, "work"), Copies: filepath.Join(disk.Dir, "copies"),
		Logger: slog.New(slog.NewTextHandler(onLine{"the disk is full", sync.OnceFunc(func() { close(full) })}, nil)),
	})
	must(err)
	<-full
	free()
	must(run.Wait())
	texts, err := core.Ask[map[int]string](t.Context(), run, core.Query{Component: "keep", Name: "text"})
	must(err)
	must(run.Close(time.Minute))
	for key := range 500 {
		if got := len(texts[0][key]); got != 10_000 {
			t.Fatalf("key %d has %d bytes", key, got)
		}
	}
	if rollbacks := run.Status().Rollbacks; rollbacks != 0 {
		t.Fatalf("%d rollbacks", rollbacks)
	}
}
