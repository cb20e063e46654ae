//go:build integration && unix

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A crashRig runs "gust trending" again and again on one data folder and one
// growing source, and keeps a plain count of every post that it has fed.
type crashRig struct {
	t       *testing.T
	binary  string
	dataDir string
	source  string
	write   func(lines []string) error
	random  *rand.Rand

	posts   int
	topics  map[string]int
	authors map[string]map[int]bool
}

// newCrashRig returns a rig whose source is a file.
func newCrashRig(t *testing.T, binary string) *crashRig {
	dir := t.TempDir()
	r := &crashRig{
		t: t, binary: binary, dataDir: filepath.Join(dir, "data"), source: filepath.Join(dir, "posts.jsonl"),
		random: rand.New(rand.NewPCG(1, 2)), topics: map[string]int{}, authors: map[string]map[int]bool{},
	}
	file, err := os.Create(r.source)
	r.must(err)
	t.Cleanup(func() { r.must(file.Close()) })
	r.write = func(lines []string) error {
		_, err := file.WriteString(strings.Join(lines, "\n") + "\n")
		return err
	}
	return r
}

func (r *crashRig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// feed adds posts with two tags each. Authors are few enough to be counted exactly.
func (r *crashRig) feed(count int) {
	lines := make([]string, count)
	for i := range lines {
		author := r.random.IntN(90)
		common, rare := fmt.Sprint("common", r.random.IntN(20)), fmt.Sprint("rare", r.random.IntN(5000))
		for _, topic := range []string{common, rare} {
			r.topics[topic]++
			if r.authors[topic] == nil {
				r.authors[topic] = map[int]bool{}
			}
			r.authors[topic][author] = true
		}
		r.posts++
		at := 1_700_000_000 + r.posts/100 - r.random.IntN(600)
		lines[i] = fmt.Sprintf(`{"time":%d,"author":"user%d","text":"on #%s and #%s"}`, at, author, common, rare)
	}
	r.must(r.write(lines))
}

// A crashRun is one process.
type crashRun struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
	ended          chan struct{}
	attempt        int // the number that it will claim
}

func (r *crashRig) start(flags ...string) *crashRun {
	args := []string{"trending", r.source, "--once", "--json", "-n", "10000", "-c", "topology.state.checkpoint.interval.ms=5"}
	if r.dataDir != "" {
		args = append(args, "--data-dir", r.dataDir)
	}
	ctx, cancel := context.WithTimeout(r.t.Context(), 5*time.Minute)
	p := &crashRun{Cmd: exec.CommandContext(ctx, r.binary, append(args, flags...)...), ended: make(chan struct{})}
	p.attempt = len(r.stored("attempts/*")) + 1
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	r.must(p.Start())
	go func() {
		defer cancel()
		_ = p.Wait() // ProcessState has the outcome
		close(p.ended)
	}()
	r.t.Cleanup(func() { <-p.ended })
	return p
}

func (r *crashRig) run(flags ...string) *crashRun {
	p := r.start(flags...)
	<-p.ended
	return p
}

// await watches for a state of the disk, and reports whether the process lived to reach it.
func (p *crashRun) await(reached func() bool) bool {
	for !reached() {
		select {
		case <-p.ended:
			return false
		case <-time.After(50 * time.Microsecond):
		}
	}
	return true
}

// kill reports whether the process died of it, rather than ending first.
func (p *crashRun) kill() bool {
	_ = p.Process.Kill()
	<-p.ended
	return p.ProcessState.String() == "signal: killed"
}

// stored returns the paths in the blob store that match a pattern, in order.
func (r *crashRig) stored(pattern string, args ...any) []string {
	paths, err := filepath.Glob(filepath.Join(r.dataDir, "store", fmt.Sprintf(pattern, args...)))
	r.must(err)
	return paths
}

// check compares a finished run's answer with the plain count.
func (r *crashRig) check(p *crashRun) error {
	r.t.Helper()
	if !json.Valid(p.stdout.Bytes()) || !p.ProcessState.Success() {
		r.t.Fatalf("attempt %d gave no answer (%v):\n%s", p.attempt, p.ProcessState, &p.stderr)
	}
	return r.compare(p.stdout.Bytes())
}

// compare compares a ranking of all topics with the plain count.
func (r *crashRig) compare(ranking []byte) error {
	var answer struct {
		Posts, Skipped int
		Topics         []struct {
			Topic          string
			Posts, Authors int
		}
	}
	if err := json.Unmarshal(ranking, &answer); err != nil {
		return err
	}
	for _, got := range answer.Topics {
		if posts, authors := r.topics[got.Topic], len(r.authors[got.Topic]); got.Posts != posts || got.Authors != authors {
			return fmt.Errorf("got %+v, want %d posts by %d authors", got, posts, authors)
		}
	}
	if answer.Posts != r.posts || answer.Skipped != 0 || len(answer.Topics) != len(r.topics) {
		return fmt.Errorf("got %d posts, %d skipped and %d topics, want %d posts and %d topics",
			answer.Posts, answer.Skipped, len(answer.Topics), r.posts, len(r.topics))
	}
	return nil
}

// expectRefusal checks that a run failed with no answer, and said these things.
func (r *crashRig) expectRefusal(p *crashRun, words ...string) {
	r.t.Helper()
	for _, word := range words {
		if p.ProcessState.ExitCode() != 1 || p.stdout.Len() > 0 || !strings.Contains(p.stderr.String(), word) {
			r.t.Errorf("want a refusal with %q; got %v and:\n%.200s\n%s", word, p.ProcessState, &p.stdout, &p.stderr)
		}
	}
}
