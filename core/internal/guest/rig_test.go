//go:build integration

package guest_test

import (
	"bytes"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/jvm"
	"github.com/gust-stream/gust/core/multilang"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/testing/javatest"
)

// home is both STORM_HOME and the class path.
var (
	home     string
	compiled sync.Once
)

func TestMain(m *testing.M) {
	var err error
	if home, err = os.MkdirTemp("", "gust-guest-test-"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(home) }()
	_ = os.Setenv("STORM_HOME", home)
	m.Run()
}

// newTopology returns a topology whose trees cannot time out within a test, so only a prompt replay completes it.
func newTopology(t *testing.T) *core.Topology {
	javatest.Libraries(t)
	compiled.Do(func() {
		javatest.Home(t, home)
		javatest.Compile(t, home, "testdata/Parts.java")
	})
	return core.NewTopology("guests").Set(jvm.Classpath, []string{home}).Set(core.MessageTimeout, 600).
		Set("worker.childopts", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
}

func part(name string, args ...any) jvm.Class { return jvm.Class{Name: "Parts$" + name, Args: args} }

func fields(names ...string) core.Stream { return multilang.Stream(core.DefaultStream, names...) }

func upTo(n int64) (numbers []int64) {
	for i := range n {
		numbers = append(numbers, i)
	}
	return numbers
}

type run struct {
	*worker.Worker
	t   *testing.T
	mu  sync.Mutex
	log bytes.Buffer
}

func (r *run) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(line)
}

func (r *run) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

func tryStart(t *testing.T, topology *core.Topology, dataDir string) (r *run, err error) {
	r = &run{t: t}
	t.Cleanup(func() {
		if r.Worker != nil {
			_ = r.Close()
		}
		if t.Failed() {
			t.Log(r.logged())
		}
	})
	r.Worker, err = worker.Start(t.Context(), topology, worker.Options{DataDir: dataDir, Logger: slog.New(slog.NewTextHandler(r, nil))})
	return r, err
}

func start(t *testing.T, topology *core.Topology, dataDir string) *run {
	t.Helper()
	r, err := tryStart(t, topology, dataDir)
	must(t, err)
	return r
}

func (r *run) await(parts ...string) {
	r.t.Helper()
	for _, text := range parts {
		eventually(r.t, "a log with "+text, func() bool { return strings.Contains(r.logged(), text) })
	}
}

func (r *run) tasksOf(component string) (tasks []figures.Task) {
	for _, task := range r.Figures().Tasks {
		if task.Component == component {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A tally counts the numbers that reach its sink.
type tally struct {
	mu   sync.Mutex
	seen map[int64]int
}

func (c *tally) sink() core.BoltSpec {
	return core.Sink(func(n int64) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.seen == nil {
			c.seen = map[int64]int{}
		}
		c.seen[n]++
		return nil
	})
}

func (c *tally) distinct() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.seen)
}
