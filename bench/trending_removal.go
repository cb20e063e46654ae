package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/gust-stream/gust/apps/trending"
)

var _ = register(benchmark{name: "trending-removal", long: true, run: inWorkshop(benchRemoval)})

var standardWindows = []string{"5m", "1h", "24h"}

// benchRemoval serves the large feed with stories off, and removes a thousand of its authors.
func benchRemoval(r *report, w workshop) error {
	const token = "bench"
	if err := errors.Join(w.build("cmd/gust"), w.write("large.jsonl", largeFeed), os.Setenv("GUST_TOKEN", token)); err != nil {
		return err
	}
	authors := make([]string, 1000)
	for i := range authors {
		authors[i] = fmt.Sprint("user", 997*i)
	}
	remaining, leader, err := countWithout(w.path("large.jsonl"), authors)
	if err != nil {
		return err
	}
	s, err := w.serve("large.jsonl", "--stories=false", "--data-dir", "state")
	if err != nil {
		return err
	}
	defer func() {
		memory := s.stop()
		r.under("  peak anonymous memory", "MB", memory.anonymous, 512)
		r.note("  peak resident size", "MB", memory.resident)
	}()
	if err := s.awaitPosts(largeFeed.Posts, false); err != nil {
		return err
	}
	start := time.Now()
	if err := s.call("trending.moderate", map[string]any{"token": token, "remove": map[string]any{"authors": authors}}, new(any)); err != nil {
		return err
	}
	var answer trending.Answer
	for _, window := range standardWindows {
		if err := s.call("trending", trending.Request{Window: window}, &answer); err != nil {
			return err
		}
	}
	r.under("large feed: from removing 1,000 authors to all three top tens", "s", time.Since(start).Seconds(), 5)
	if answer.Posts != remaining || answer.Topics[0].Posts != leader {
		return fmt.Errorf("%d posts remain, and %d on the first topic, where a plain count has %d and %d", answer.Posts, answer.Topics[0].Posts, remaining, leader)
	}
	return timeTopTens(r, s)
}

func timeTopTens(r *report, s *served) error {
	for _, window := range standardWindows {
		times := make([]float64, 300)
		for i := range times {
			asked := time.Now()
			if err := s.call("trending", trending.Request{Window: window}, new(trending.Answer)); err != nil {
				return err
			}
			times[i] = time.Since(asked).Seconds() * 1000
		}
		r.note(fmt.Sprintf("  then the top ten of %s: median", window), "ms", median(times))
		r.under(fmt.Sprintf("  then the top ten of %s: p99", window), "ms", times[(len(times)-1)*99/100], 50)
	}
	return nil
}

// countWithout counts a Zipf feed's posts that are not by some authors, and those of them on its first topic.
func countWithout(path string, authors []string) (posts, onFirstTopic int64, err error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer func() { _ = f.Close() }()
	removed := map[string]bool{}
	for _, author := range authors {
		removed[author] = true
	}
	lines := bufio.NewScanner(f)
	for lines.Scan() {
		_, rest, _ := strings.Cut(lines.Text(), `"author":"`)
		if author, _, _ := strings.Cut(rest, `"`); removed[author] {
			continue
		}
		posts++
		if strings.HasSuffix(rest, ` #topic0"}`) {
			onFirstTopic++
		}
	}
	return posts, onFirstTopic, lines.Err()
}
