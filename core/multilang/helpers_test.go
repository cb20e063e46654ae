package multilang_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
)

// A record is a list of lines that a test can wait on. As a writer, it takes a log.
type record struct {
	mu    sync.Mutex
	lines []string
	grown chan struct{}
}

func (r *record) Write(text []byte) (int, error) {
	for line := range strings.Lines(string(text)) {
		r.add(strings.TrimSuffix(line, "\n"))
	}
	return len(text), nil
}

func (r *record) add(line string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lines = append(r.lines, line)
	if r.grown != nil {
		close(r.grown)
		r.grown = nil
	}
}

// with returns the lines that contain every part, and the event of a new line.
func (r *record) with(parts ...string) (lines []string, grown <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, line := range r.lines {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
			lines = append(lines, line)
		}
	}
	if r.grown == nil {
		r.grown = make(chan struct{})
	}
	return lines, r.grown
}

func (r *record) all(parts ...string) []string {
	lines, _ := r.with(parts...)
	return lines
}

func (r *record) await(t *testing.T, count int, parts ...string) []string {
	t.Helper()
	for limit := time.After(patience); ; {
		lines, grown := r.with(parts...)
		if len(lines) >= count {
			return lines
		}
		select {
		case <-grown:
		case <-limit:
			t.Fatalf("want %d lines with %q in:\n%.5000s", count, parts, strings.Join(r.all(), "\n"))
		}
	}
}

// sink is a bolt that adds each tuple, then does as verdict says, if there is one.
func (r *record) sink(verdict func(line string) error) core.BoltSpec {
	return core.BoltSpec{Open: func(*core.Task) (core.Bolt, error) {
		return core.Bolt{Execute: func(t *core.Tuple) error {
			line := fmt.Sprint(t.Values())
			r.add(line)
			if verdict != nil {
				return verdict(line)
			}
			return nil
		}}, nil
	}}
}

// failOnce fails the first tuple that contains text.
func failOnce(text string) func(string) error {
	failed := false
	return func(line string) error {
		if failed || !strings.Contains(line, text) {
			return nil
		}
		failed = true
		return fmt.Errorf("%s fails once", text)
	}
}

const patience = 2 * time.Minute

// A run is a topology that is running, with its log.
type run struct {
	*worker.Worker
	log record
}

func tryStart(t *testing.T, topology *core.Topology) (r *run, err error) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	r = new(run)
	r.Worker, err = worker.Start(ctx, topology, worker.Options{Logger: slog.New(slog.NewTextHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	t.Cleanup(func() {
		cancel()
		if r.Worker != nil {
			_ = r.Close()
		}
		if t.Failed() {
			t.Logf("the log:\n%.8000s", strings.Join(r.log.all(), "\n"))
		}
	})
	return r, err
}

func start(t *testing.T, topology *core.Topology) *run {
	t.Helper()
	r, err := tryStart(t, topology)
	must(t, err)
	return r
}

func finish(t *testing.T, topology *core.Topology) *run {
	t.Helper()
	r := start(t, topology)
	must(t, r.Wait())
	return r
}

// lost checks how many children the run has lost.
func (r *run) lost(t *testing.T, want int) {
	t.Helper()
	if got := len(r.log.all("lost a child")); got != want {
		t.Errorf("%d children were lost, want %d", got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %.2000s\nwant %.2000s", fmt.Sprintf("%q", got), fmt.Sprintf("%q", want))
	}
}

func sorted(lines []string) []string { return slices.Sorted(slices.Values(lines)) }
