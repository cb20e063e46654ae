package core_test

import (
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
)

const shortTimeout = 5 * time.Second

// A logbook keeps a run's log for the test to search.
type logbook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logbook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

// says reports whether one line has all the parts.
func (l *logbook) says(parts ...string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for line := range strings.Lines(l.text.String()) {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
			return true
		}
	}
	return false
}

func (l *logbook) has(t *testing.T, parts ...string) {
	t.Helper()
	if !l.says(parts...) {
		t.Fatalf("no line of the log has %q", parts)
	}
}

func startLogged(t *testing.T, topology *core.Topology, dataDir string) (*worker.Worker, *logbook) {
	t.Helper()
	log := new(logbook)
	logger := slog.New(slog.NewTextHandler(io.MultiWriter(log, t.Output()), nil))
	w, err := worker.Start(t.Context(), topology, worker.Options{DataDir: dataDir, Logger: logger})
	must(t, err)
	t.Cleanup(func() { _ = w.Close() })
	return w, log
}

// ends returns what Wait does, which must be within so much virtual time.
func ends(t *testing.T, w *worker.Worker, within time.Duration) error {
	t.Helper()
	ended := make(chan error, 1)
	go func() { ended <- w.Wait() }()
	select {
	case err := <-ended:
		return err
	case <-time.After(within):
		t.Fatalf("the run has not ended after %v", within)
		return nil
	}
}

func withTimeout(settings ...any) *core.Topology {
	topology := core.NewTopology("t").Set(core.MessageTimeout, shortTimeout)
	for pair := range slices.Chunk(settings, 2) {
		topology.Set(pair[0].(string), pair[1])
	}
	return topology
}

var guarantees = map[string][]any{
	"exactly once": {core.Guarantee, core.ExactlyOnce}, "at least once": nil, "no acking": {core.Ackers, 0},
}

// eventually waits for a condition that no event announces.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}
