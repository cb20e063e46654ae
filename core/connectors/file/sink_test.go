package file

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/coretest"
	"github.com/gust-stream/gust/core/worker"
)

func sinkTopology[T any](guarantee string, config SinkConfig, tasks int, items []T) *core.Topology {
	config.Fields = core.FieldsOf[T]()
	top := core.NewTopology("sink").Set(core.Guarantee, guarantee)
	top.Spout("items", core.FromSlice(items))
	top.Bolt("sink", Sink(config)).From("items", core.Shuffle()).Parallelism(tasks)
	return top
}

func runSink(top *core.Topology, dataDir string) error {
	return worker.Run(context.Background(), top, worker.Options{DataDir: dataDir, Logger: slog.New(slog.DiscardHandler)})
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q, want %q", filepath.Base(path), got, want)
	}
}

func upTo(n int) (numbers []int) {
	for i := range n {
		numbers = append(numbers, i)
	}
	return numbers
}

func TestSinkFormats(t *testing.T) {
	type note struct {
		Text string
		N    float64
		At   time.Time
		Tags []string
	}
	at := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	notes := []note{{"a,\"b\"\n茶", -1.5, at, []string{"x"}}, {"=1+1", 1e7, at, []string{}}}
	for name, want := range map[string]string{
		"new/out.CSV": "text,n,at,tags\n\"a,\"\"b\"\"\n茶\",-1.5,2026-01-02T03:04:05Z,\"[\"\"x\"\"]\"\n'=1+1,10000000,2026-01-02T03:04:05Z,[]\n",
		"out.tsv":     "text\tn\tat\ttags\n\"a,\"\"b\"\"\n茶\"\t-1.5\t2026-01-02T03:04:05Z\t\"[\"\"x\"\"]\"\n'=1+1\t10000000\t2026-01-02T03:04:05Z\t[]\n",
		"out.jsonl": `{"text":"a,\"b\"\n茶","n":-1.5,"at":"2026-01-02T03:04:05Z","tags":["x"]}` + "\n" +
			`{"text":"=1+1","n":10000000,"at":"2026-01-02T03:04:05Z","tags":[]}` + "\n",
	} {
		for _, guarantee := range []string{core.ExactlyOnce, core.AtLeastOnce} {
			path := filepath.Join(t.TempDir(), name)
			check(runSink(sinkTopology(guarantee, SinkConfig{Path: path}, 1, notes), ""))
			wantFile(t, path, want)
		}
	}
	path := filepath.Join(t.TempDir(), "out")
	check(runSink(sinkTopology(core.ExactlyOnce, SinkConfig{Path: path, Format: Lines}, 1, []string{"=a", "b\nc", "d"}), ""))
	wantFile(t, path, "=a\nd\n")
}

func TestSinkPublishesOnlyWhatHasCommitted(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out.csv")
	top := sinkTopology[int](core.ExactlyOnce, SinkConfig{Path: path}, 1, nil)
	var failed atomic.Bool
	top.Bolt("flaky", core.Sink(func(n int) error {
		if n == 3 && !failed.Swap(true) {
			return errors.New("planned failure")
		}
		return nil
	})).From("items", core.Shuffle())
	coretest.Run(t, top, func(t *testing.T, h *coretest.Harness) {
		h.Feed("items", 1)
		wantFile(t, path, "value\n")
		h.Advance(time.Second)
		h.Feed("items", 2)
		wantFile(t, path, "value\n1\n")
		h.Feed("items", 3)
		h.Advance(time.Minute)
		wantFile(t, path, "value\n1\n2\n3\n")
		if n, _ := h.Rollbacks(); n != 1 {
			t.Errorf("%d rollbacks, want 1", n)
		}
	})
}

// A run's last checkpoint holds its last rows, so cutting them off the files is
// what a crash between the commit and the end of publishing leaves.
func TestSinkRepairsItsFilesAtAnyParallelism(t *testing.T) {
	dir, dataDir := t.TempDir(), t.TempDir()
	config, want := SinkConfig{Path: filepath.Join(dir, "out.csv")}, 0
	for _, tasks := range []int{3, 1, 4, 2} {
		want += 100
		check(runSink(sinkTopology(core.ExactlyOnce, config, tasks, upTo(want)).Set(core.CheckpointInterval, time.Hour), dataDir))
		var got []int
		for _, path := range must(filepath.Glob(filepath.Join(dir, "*"))) {
			for _, row := range strings.Fields(strings.TrimPrefix(string(must(os.ReadFile(path))), "value\n")) {
				got = append(got, must(strconv.Atoi(row)))
			}
		}
		slices.Sort(got)
		if !slices.Equal(got, upTo(want)) {
			t.Fatalf("with %d tasks: got %v, want each number below %d once", tasks, got, want)
		}
		for index := range tasks {
			path := sinkPath(config.Path, index)
			check(os.Truncate(path, must(sizeOf(path))-int64(5+20*index)))
		}
	}
}

func TestSinkRefusesFilesThatAreNotItsOwn(t *testing.T) {
	path, dataDir := filepath.Join(t.TempDir(), "out.csv"), t.TempDir()
	top := func() *core.Topology { return sinkTopology(core.ExactlyOnce, SinkConfig{Path: path}, 1, upTo(2)) }
	check(runSink(top(), dataDir))
	wantError(t, runSink(top(), ""), path, "did not write")
	wantError(t, runSink(sinkTopology(core.ExactlyOnce, SinkConfig{Path: path, Format: TSV}, 1, upTo(2)), dataDir), "csv rows", "not tsv rows")
	extend(path, "9\n")
	wantError(t, runSink(top(), dataDir), path, "added to it")
	wantFile(t, path, "value\n0\n1\n9\n")
	check(runSink(top().Set(core.AllowRewind, true), dataDir))
	wantFile(t, path, "value\n0\n1\n")
	check(os.Remove(path))
	wantError(t, runSink(top(), dataDir), path, "put the file back")
	wantError(t, runSink(sinkTopology(core.ExactlyOnce, SinkConfig{Path: dataDir}, 1, upTo(2)), ""), "not a regular file")
}

func TestSinkHoldsOnlySoMuchForACheckpoint(t *testing.T) {
	top := core.NewTopology("t")
	top.Spout("items", core.FromSlice([]int{1}))
	var refusal error
	top.Bolt("sink", core.BoltSpec{Open: func(t *core.Task) (core.Bolt, error) {
		rows, err := newRowWriter(SinkConfig{Fields: core.FieldsOf[int]()})
		full := exactSink{task: t, rows: rows, own: &sinkFile{waiting: make([]byte, sinkLimitBytes+1)}}
		return core.Bolt{Execute: func(in *core.Tuple) error { refusal = full.execute(in); return nil }}, err
	}}).From("items", core.Global())
	check(runSink(top, ""))
	wantError(t, refusal, "256 MiB of rows")
}

func TestSinkAcksWhatIsOnDisk(t *testing.T) {
	path := putTemp(t, "out.csv", "value\n12\n1")
	coretest.Run(t, sinkTopology[int](core.AtLeastOnce, SinkConfig{Path: path}, 1, nil), func(t *testing.T, h *coretest.Harness) {
		tree := h.Feed("items", 13)[0]
		if tree.Acked() {
			t.Error("acked before it was written")
		}
		h.Advance(sinkSyncDelay)
		wantFile(t, path, "value\n12\n1\n13\n")
		if !tree.Acked() {
			t.Error("written, but not acked")
		}
	})
	wantError(t, runSink(sinkTopology(core.AtLeastOnce, SinkConfig{Path: put(path, "other\n")}, 1, upTo(2)), ""), "header")
}

func ExampleSink() {
	type City struct {
		Name   string
		People int
	}
	dir := must(os.MkdirTemp("", "cities"))
	defer func() { check(os.RemoveAll(dir)) }()
	path := filepath.Join(dir, "cities.csv")

	top := core.NewTopology("cities").Set(core.Guarantee, core.ExactlyOnce)
	top.Spout("cities", core.FromSlice([]City{{"Ashford", 1200}, {"Dunmere", 85}}))
	top.Bolt("file", Sink(SinkConfig{Path: path, Fields: core.FieldsOf[City]()})).From("cities", core.Global())
	check(worker.Run(context.Background(), top, worker.Options{}))

	fmt.Printf("%s", must(os.ReadFile(path)))
	// Output:
	// name,people
	// Ashford,1200
	// Dunmere,85
}
