package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gust-stream/gust/bench/internal/texts"
)

var _ = register(benchmark{name: "stories-large", long: true, run: inWorkDir(benchLargeStories)})

// largeText is like the large feed, with a million words in place of its topics.
func largeText(source *texts.Zipf) textFeed {
	return textFeed{source: source, posts: scaled(largeFeed.Posts), span: largeFeed.Span, story: englishStory("Quillhaven")}
}

// tenth returns a feed with the same rate that lasts a tenth of the time.
func (f textFeed) tenth() textFeed {
	f.posts, f.span = f.posts/10, f.span/10
	return f
}

// benchLargeStories serves with a data folder. Memory is the peak of all runs, the live one included.
func benchLargeStories(r *report, w workDir) error {
	words := texts.NewZipf(largeFeed.Topics)
	large := largeText(words)
	if err := errors.Join(w.build("cmd/gust"), large.write(w.path("large.jsonl"))); err != nil {
		return err
	}
	r.note(fmt.Sprintf("stories in %d posts: distinct words", large.posts), "words", float64(words.Distinct()))
	if err := large.tenth().write(w.path("tenth.jsonl")); err != nil {
		return err
	}
	var memory peakMemory
	seconds := func(f textFeed, name string) func() (float64, error) {
		return func() (float64, error) {
			run, err := w.timeStories(f, name)
			memory = memory.max(run.memory)
			return run.seconds, err
		}
	}
	times, err := medians(3, seconds(large.tenth(), "tenth.jsonl"), seconds(large, "large.jsonl"))
	if err != nil {
		return err
	}
	r.note("  throughput, with checkpoints", "k posts/s", float64(large.posts)/1000/times[1])
	r.atMost("  time against a tenth of it", "s", times[1], times[0], 12)

	s, err := w.serve("large.jsonl", "--follow", "--data-dir", "state")
	if err != nil {
		return err
	}
	live, err := followLive(s, large, w.path("large.jsonl"))
	memory = memory.max(s.stop())
	r.under("  peak anonymous memory", "MB", memory.anonymous, 1000)
	r.note("  peak resident size", "MB", memory.resident)
	if err != nil {
		return err
	}
	answers, perSecond := live.answers, float64(large.posts)/large.span.Seconds()
	r.note(fmt.Sprintf("  live answer, amid %.0f posts/s: median of %d", perSecond, len(answers)), "ms", median(answers))
	r.under("  live answer: p99", "ms", answers[(len(answers)-1)*99/100], 100)
	r.note("  live answer: slowest", "ms", slices.Max(answers))
	r.under(fmt.Sprintf("  a new story of %d posts is listed: slowest of %d", newStoryPosts, len(live.delays)), "s", slices.Max(live.delays), 5)
	r.note("  a new story is listed: median", "s", median(live.delays))
	return nil
}
