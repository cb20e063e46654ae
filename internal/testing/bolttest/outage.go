package bolttest

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/worker"
)

// AwaitOutage returns when a task reports an outage, and the line "SERVICE: ERROR" has each of the parts.
func AwaitOutage(t testing.TB, w *worker.Worker, parts ...string) {
	t.Helper()
	matches := func(outage string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(outage, part) })
	}
	awaitOutages(t, w, parts, func(outages []string) bool { return slices.ContainsFunc(outages, matches) })
}

// AwaitNoOutage returns when no task reports an outage.
func AwaitNoOutage(t testing.TB, w *worker.Worker) {
	t.Helper()
	awaitOutages(t, w, nil, func(outages []string) bool { return len(outages) == 0 })
}

func awaitOutages(t testing.TB, w *worker.Worker, want []string, done func([]string) bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(5 * time.Millisecond) {
		var outages []string
		for _, task := range w.Figures().Tasks {
			if task.OutageOf != "" {
				outages = append(outages, task.OutageOf+": "+task.Outage.Text)
			}
		}
		if done(outages) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("the outages are %q, want %q", outages, want)
		}
	}
}
