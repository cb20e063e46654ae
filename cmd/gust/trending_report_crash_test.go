//go:build integration && unix

package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

func TestAReportIsTheSameAfterKills(t *testing.T) {
	t.Parallel()
	r := newCrashRig(t, testenv.Build(t, "cmd/gust"))
	path := filepath.Join(t.TempDir(), "report.json")
	flags := []string{"--report", path, "-n", "5", "--window", "1h"}
	written := func(more ...string) []byte {
		if p := r.run(append(more, flags...)...); !p.ProcessState.Success() {
			t.Fatal(&p.stderr)
		}
		text, err := os.ReadFile(path)
		r.must(err)
		r.must(os.Remove(path))
		return text
	}
	feedUntil, kills := r.feedHours(), 0
	for hour := 1; hour <= 2 || kills == 0 && hour <= 8; hour++ { // A run may end before it can be killed.
		feedUntil(hour)
		p := r.start(flags...)
		// The second manifest of an attempt is the first that can hold new posts.
		if p.await(func() bool { return len(r.stored("checkpoints/%010d-*.manifest", p.attempt)) >= 2 }) && p.kill() {
			kills++
		}
	}
	resumed := written("--parallelism", "3")
	r.dataDir = ""
	if fresh := written(); !bytes.Equal(resumed, fresh) || bytes.Count(fresh, []byte(`"story":`)) < 2 || kills == 0 {
		t.Errorf("after %d kills:\n%s\nin one run:\n%s", kills, resumed, fresh)
	}
}
