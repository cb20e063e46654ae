// Package bolttest runs one bolt on the real clock, for tests of connectors that use the network.
package bolttest

import (
	"bytes"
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

// A Run is a bolt that is fed a list of tuples under exactly once.
type Run struct {
	*worker.Worker
	t testing.TB

	mu     sync.Mutex
	log    bytes.Buffer
	rows   []string
	causes []string
}

func start[T any](t testing.TB, bolt core.BoltSpec, input ...T) (_ *Run, err error) {
	r := &Run{t: t}
	topology := core.NewTopology("test").Set(core.Guarantee, core.ExactlyOnce)
	topology.Spout("in", core.FromSlice(input))
	topology.Bolt("bolt", bolt).From("in", core.Shuffle())
	topology.Bolt("dead", r.collect(&r.causes, func(in *core.Tuple) string { return in.Get("cause").String() })).
		FromStream("bolt", core.DeadLetters, core.Global())
	if len(bolt.Streams) > 0 {
		topology.Bolt("out", r.collect(&r.rows, func(in *core.Tuple) string { return fmt.Sprint(in.Values()) })).From("bolt", core.Global())
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	r.Worker, err = worker.Start(ctx, topology, worker.Options{Logger: slog.New(slog.NewTextHandler(r, nil))})
	if err == nil {
		t.Cleanup(func() { _ = r.Close() })
	}
	return r, err
}

// ErrorOf runs a bolt to its end, and returns the error that ended the run or kept it from starting.
func ErrorOf[T any](t testing.TB, bolt core.BoltSpec, input ...T) error {
	r, err := start(t, bolt, input...)
	if err != nil {
		return err
	}
	return r.Wait()
}

// Start starts a run.
func Start[T any](t testing.TB, bolt core.BoltSpec, input ...T) *Run {
	t.Helper()
	r, err := start(t, bolt, input...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *Run) collect(list *[]string, text func(*core.Tuple) string) core.BoltSpec {
	return core.BoltSpec{Open: func(*core.Task) (core.Bolt, error) {
		return core.Bolt{Execute: func(in *core.Tuple) error {
			r.mu.Lock()
			defer r.mu.Unlock()
			*list = append(*list, text(in))
			return nil
		}}, nil
	}}
}

// Write collects the run's log.
func (r *Run) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(line)
}

// Log returns what has been logged.
func (r *Run) Log() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

// Metric returns one of the bolt's own metrics.
func (r *Run) Metric(name string) (total int) {
	for _, task := range r.Figures().Tasks {
		for _, m := range task.Metrics {
			if m.Name == name {
				total += int(m.Value)
			}
		}
	}
	return total
}

// AwaitMetric returns when one of the bolt's own metrics has reached a value.
func (r *Run) AwaitMetric(name string, value int) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); r.Metric(name) < value; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("%s is %d, want %d; the log:\n%s", name, r.Metric(name), value, r.Log())
		}
	}
}

// Finish waits for the end of the input, and returns the emitted tuples as "[a b]". It checks
// that nothing rolled back, and that each of the causes is in the cause of a dead letter.
func (r *Run) Finish(causes ...string) []string {
	r.t.Helper()
	if err := r.Wait(); err != nil {
		r.t.Fatalf("%v; the log:\n%s", err, r.Log())
	}
	if status := r.Status(); status.Rollbacks > 0 {
		r.t.Errorf("%d rollbacks, the last for: %v", status.Rollbacks, status.LastFailure)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	left := slices.Clone(r.causes)
	for _, want := range causes {
		i := slices.IndexFunc(left, func(cause string) bool { return strings.Contains(cause, want) })
		if i < 0 {
			r.t.Errorf("no dead letter has the cause %q", want)
			continue
		}
		left = slices.Delete(left, i, i+1)
	}
	if len(left) > 0 {
		r.t.Errorf("unexpected dead letters: %q", left)
	}
	return r.rows
}

// Same checks a list of texts.
func Same(t testing.TB, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n%.2000s\nwant\n%.2000s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
