package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"time"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/internal/feed"
)

var _ = register(
	benchmark{name: "trending", run: inWorkDir(benchTrending)},
	benchmark{name: "trending-large", long: true, run: inWorkDir(benchLargeFeed)},
)

// largeFeed is ten million posts on a million topics in 24 hours.
var largeFeed = feed.Zipf{
	Posts: 10_000_000, Topics: 1_000_000, Authors: 1_000_000,
	Start: time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC), Span: 24 * time.Hour, Seed: 1,
}

// A workDir is a temporary folder for programs and their input.
type workDir string

func inWorkDir(run func(*report, workDir) error) func(*report) error {
	return func(r *report) error {
		dir, err := os.MkdirTemp("", "gust-bench-")
		if err != nil {
			return err
		}
		return errors.Join(run(r, workDir(dir)), os.RemoveAll(dir))
	}
}

func (w workDir) path(name string) string { return filepath.Join(string(w), name) }

func (w workDir) build(packages ...string) error {
	for _, pkg := range packages {
		out, err := exec.Command("go", "build", "-o", w.path(path.Base(pkg)), module+pkg).CombinedOutput()
		if err != nil {
			return fmt.Errorf("building %s: %w\n%s", pkg, err, out)
		}
	}
	return nil
}

func (w workDir) write(name string, z feed.Zipf) error {
	f, err := os.Create(w.path(name))
	if err != nil {
		return err
	}
	return errors.Join(feed.WriteZipf(f, z), f.Sync(), f.Close())
}

// An outcome is what a process printed, and the time and memory that it took.
type outcome struct {
	answer  trending.Answer
	seconds float64
	memory  peakMemory
}

func (w workDir) run(posts int, program string, args ...string) (o outcome, err error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(w.path(program), args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = string(w), &stdout, &stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return o, err
	}
	memory := make(chan peakMemory, 1)
	go func() { memory <- watchMemory(cmd.Process.Pid) }()
	if err := cmd.Wait(); err != nil {
		return o, fmt.Errorf("%s: %w\n%s", program, err, &stderr)
	}
	o.seconds, o.memory = time.Since(start).Seconds(), <-memory
	if err = json.Unmarshal(stdout.Bytes(), &o.answer); err == nil && o.answer.Posts != int64(posts) {
		err = fmt.Errorf("%s counted %d posts, not %d", program, o.answer.Posts, posts)
	}
	return o, err
}

func sameTopics(ours, plain trending.Answer) error {
	if len(plain.Topics) == 0 {
		return errors.New("the plain loop gives no topics, so there is nothing to compare")
	}
	for i := range ours.Topics {
		ours.Topics[i].Label = ""
	}
	if a, b := fmt.Sprint(ours.Topics), fmt.Sprint(plain.Topics); a != b {
		return fmt.Errorf("the topology gives %s, and the plain loop %s", a, b)
	}
	return nil
}

// benchTrending times whole processes, from their start to their answer.
func benchTrending(r *report, w workDir) error {
	const posts = 2_000_000
	if err := errors.Join(w.build("cmd/gust", "apps/trending/internal/plainloop"), w.write("posts.jsonl", feed.Zipf{Posts: posts})); err != nil {
		return err
	}
	var ours, plain outcome
	rate := func(o *outcome, program string, args ...string) func() (float64, error) {
		return func() (_ float64, err error) {
			*o, err = w.run(posts, program, args...)
			return posts / 1e6 / o.seconds, err
		}
	}
	rates, err := medians(5, rate(&ours, "gust", "trending", "posts.jsonl", "--once", "--json"), rate(&plain, "plainloop", "posts.jsonl"))
	if err != nil {
		return err
	}
	r.atLeast("trending on JSON Lines, 10,000 topics", "M posts/s", rates[0], rates[1], 1)
	return sameTopics(ours.answer, plain.answer)
}

// benchLargeFeed runs with a data folder, so checkpoints are written.
func benchLargeFeed(r *report, w workDir) error {
	tenth := largeFeed
	tenth.Posts, tenth.Span = largeFeed.Posts/10, largeFeed.Span/10
	err := errors.Join(w.build("cmd/gust", "apps/trending/internal/plainloop"), w.write("large.jsonl", largeFeed), w.write("tenth.jsonl", tenth))
	if err != nil {
		return err
	}
	var last outcome
	var memory peakMemory
	seconds := func(posts int, name string) func() (float64, error) {
		return func() (_ float64, err error) {
			last, err = w.run(posts, "gust", "trending", name, "--once", "--json", "--data-dir", "state")
			memory = memory.max(last.memory)
			return last.seconds, errors.Join(err, os.RemoveAll(w.path("state")))
		}
	}
	times, err := medians(3, seconds(tenth.Posts, "tenth.jsonl"), seconds(largeFeed.Posts, "large.jsonl"))
	if err != nil {
		return err
	}
	r.under("large feed: peak anonymous memory", "MB", memory.anonymous, 512)
	r.note("large feed: peak resident size", "MB", memory.resident)
	r.note("large feed: throughput, with checkpoints", "M posts/s", float64(largeFeed.Posts)/1e6/times[1])
	r.atMost("large feed: time against a tenth of it", "s", times[1], times[0], 12)
	plain, err := w.run(largeFeed.Posts, "plainloop", "large.jsonl")
	if err != nil {
		return err
	}
	return sameTopics(last.answer, plain.answer)
}
