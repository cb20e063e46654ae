package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/gust-stream/gust/bench/internal/texts"
)

var _ = register(benchmark{name: "stories-speed", run: withRealPosts("stories", benchStories, "cmd/gust", "apps/trending/internal/wordloop")})

// copySamples is how many posts are compared with the whole feed. At a share of
// 5%, the estimate's standard error is 0.7 percentage points.
const copySamples = 1000

// benchStories times whole processes on a day of recombined real text. The plain loop
// has one core and Gust has all, so Gust's CPU time is given too.
func benchStories(r *report, w workDir, l language) error {
	originals, err := l.texts()
	if err != nil {
		return err
	}
	mix := texts.NewMix(originals)
	f := textFeed{source: mix, posts: scaled(1_000_000), span: 24 * time.Hour, story: l.story}
	if err := f.write(w.path("posts.jsonl")); err != nil {
		return err
	}
	var cpu []float64
	ours := func() (float64, error) {
		run, err := w.timeStories(f, "posts.jsonl")
		cpu = append(cpu, run.cpuSeconds)
		return run.seconds, err
	}
	plain := func() (float64, error) {
		o, err := w.run(f.posts, "wordloop", "posts.jsonl")
		return o.seconds, err
	}
	times, err := medians(3, ours, plain)
	if err != nil {
		return err
	}
	thousands := float64(f.posts) / 1000
	r.atLeast("stories in "+l.name+", served with checkpoints", "k posts/s", thousands/times[0], thousands/times[1], 1)
	r.remark("  unequal", fmt.Sprintf("Gust used %.1f s of CPU in %.1f s on %d cores; the loop took %.1f s on one", median(cpu), times[0], runtime.GOMAXPROCS(0), times[1]))
	r.notOver(fmt.Sprintf("  copies among %d posts, mixed from %d", f.posts, len(mix)), "%", texts.CopyShare(f.texts(), max(1, f.posts/copySamples)), 10)
	return nil
}

// A storyRun is what a process took until its stories covered a file.
type storyRun struct {
	seconds, cpuSeconds float64
	memory              peakMemory
}

func (w workDir) timeStories(f textFeed, name string) (run storyRun, err error) {
	s, err := w.serve(name, "--data-dir", "state")
	if err != nil {
		return run, err
	}
	run.seconds, err = s.catchUp(f)
	run.memory = s.stop()
	run.cpuSeconds = (s.cmd.ProcessState.UserTime() + s.cmd.ProcessState.SystemTime()).Seconds()
	return run, errors.Join(err, os.RemoveAll(w.path("state")))
}
