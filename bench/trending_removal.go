package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/internal/testing/residue"
)

var _ = register(benchmark{name: "trending-removal", long: true, run: inWorkDir(benchRemoval)})

const benchToken = "bench"

var standardWindows = []string{"5m", "1h", "24h"}

// benchRemoval serves the large feed with stories off, removes a thousand of its authors, and erases one.
func benchRemoval(r *report, w workDir) error {
	if err := errors.Join(w.build("cmd/gust"), w.write("large.jsonl", largeFeed), os.Setenv("GUST_TOKEN", benchToken)); err != nil {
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
	if remaining == int64(largeFeed.Posts) {
		return errors.New("the feed has none of the authors, so their removal would change nothing")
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
	if err := s.call("trending.moderate", map[string]any{"token": benchToken, "remove": map[string]any{"authors": authors}}, new(any)); err != nil {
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
	if err := timeTopTens(r, s); err != nil {
		return err
	}
	return timeErasure(r, s, w.path("state"))
}

// timeErasure erases the author of a sample post, and searches the data folder every three
// seconds. The searches take processor time, so the result is an upper bound.
func timeErasure(r *report, s *trendingProcess, dataDir string) error {
	var topic struct{ Recent []struct{ Author string } }
	if err := s.call("topic", map[string]any{"topic": "topic0", "window": "1h", "details": true}, &topic); err != nil {
		return err
	}
	var name string // The longest name cannot be a prefix of another.
	for _, post := range topic.Recent {
		if len(post.Author) > len(name) {
			name = post.Author
		}
	}
	files, err := residue.Search(name, dataDir)
	if err != nil || len(files) == 0 {
		return cmp.Or(err, fmt.Errorf("%q is not stored, so its absence would show nothing", name))
	}
	start := time.Now()
	err = s.call("trending.moderate", map[string]any{"token": benchToken, "erase": map[string]any{"authors": []string{name}}}, new(any))
	for err == nil && len(files) > 0 && time.Since(start) < 10*time.Minute {
		time.Sleep(3 * time.Second)
		files, err = residue.Search(name, dataDir)
	}
	r.under("  from erasing an author until no file has the name", "s", time.Since(start).Seconds(), 120)
	return err
}

func timeTopTens(r *report, s *trendingProcess) error {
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
