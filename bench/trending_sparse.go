package main

import (
	"errors"
	"os"
	"time"

	"github.com/gust-stream/gust/internal/feed"
)

var _ = register(benchmark{name: "trending-sparse", long: true, run: inWorkDir(benchSparseHistory)})

// sparseFeed has a post every 315 s on 100 topics, so each post makes entries of its own in state.
func sparseFeed(years int) feed.Zipf {
	const postsAYear, gap = 100_000, 315 * time.Second
	posts := years * postsAYear
	return feed.Zipf{Posts: posts, Topics: 100, Start: time.Date(2015, 1, 1, 0, 0, 0, 0, time.UTC), Span: time.Duration(posts) * gap, Seed: 1}
}

// benchSparseHistory runs with a data folder, so checkpoints are written.
func benchSparseHistory(r *report, w workDir) error {
	one, ten := sparseFeed(1), sparseFeed(10)
	err := errors.Join(w.build("cmd/gust", "apps/trending/internal/plainloop"), w.write("one.jsonl", one), w.write("ten.jsonl", ten))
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
	times, err := medians(3, seconds(one.Posts, "one.jsonl"), seconds(ten.Posts, "ten.jsonl"))
	if err != nil {
		return err
	}
	r.under("sparse history: peak anonymous memory", "MB", memory.anonymous, 512)
	r.note("sparse history: peak resident size", "MB", memory.resident)
	r.atMost("sparse history: ten years against one", "s", times[1], times[0], 12)
	plain, err := w.run(ten.Posts, "plainloop", "ten.jsonl")
	if err != nil {
		return err
	}
	return sameTopics(last.answer, plain.answer)
}
