//go:build integration && unix

package main

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/internal/feed"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

var storiesStart = time.Date(2024, 5, 1, 0, 0, 0, 0, time.UTC)

// feedHours returns a function that adds the generated feed to a rig's source, up to an hour of it.
func (r *crashRig) feedHours() func(until int) {
	reader := feed.New(feed.Config{Seed: 2, Start: storiesStart, Stories: true}).Read(feed.Position{})
	return func(until int) {
		var lines []string
		for reader.Peek().Before(storiesStart.Add(time.Duration(until) * time.Hour)) {
			lines = append(lines, strings.TrimSpace(string(reader.Next().AppendJSON(nil))))
		}
		r.posts += len(lines)
		r.must(r.write(lines))
	}
}

var storyFlags = []string{"--stories", "-n", "100"}

func (r *crashRig) stories(flags ...string) (answer trending.Stories, printed string) {
	r.t.Helper()
	p := r.run(append(flags, storyFlags...)...)
	if err := json.Unmarshal(p.stdout.Bytes(), &answer); err != nil {
		r.t.Fatalf("%v:\n%s", err, &p.stderr)
	}
	return answer, p.stdout.String()
}

func TestStoriesAreTheSameAfterKills(t *testing.T) {
	t.Parallel()
	r := newCrashRig(t, testenv.Build(t, "cmd/gust"))
	feedUntil, kills := r.feedHours(), 0
	for hour := 1; hour <= 6; hour++ {
		feedUntil(hour)
		p := r.start(storyFlags...)
		// The second manifest of an attempt is the first that can hold new posts.
		if p.await(func() bool { return len(r.stored("checkpoints/%010d-*.manifest", p.attempt)) >= 2 }) && p.kill() {
			kills++
		}
	}
	answer, resumed := r.stories("--parallelism", "3")
	r.dataDir = ""
	if _, fresh := r.stories(); resumed != fresh || len(answer.Stories) < 3 || kills == 0 {
		t.Errorf("after %d kills:\n%s\nin one run:\n%s", kills, resumed, fresh)
	}
}

// testReleasedStories resumes the release's counts, and finds stories in the posts that come after them.
func testReleasedStories(t *testing.T, old, current string) {
	r := newCrashRig(t, old)
	feedUntil := r.feedHours()
	feedUntil(1)
	if p := r.run(); !p.ProcessState.Success() {
		t.Fatal(&p.stderr)
	}
	r.binary = current
	if before, printed := r.stories(); len(before.Stories) > 0 || len(before.Notes) != 1 || before.Notes[0].Code != "missing_text" {
		t.Errorf("from the release's posts: %s", printed)
	}
	feedUntil(4)
	if after, printed := r.stories(); len(after.Stories) < 3 || len(after.Notes) > 0 {
		t.Errorf("from the later posts: %s", printed)
	}
	var all trending.Answer
	r.must(json.Unmarshal(r.run().stdout.Bytes(), &all))
	if all.Posts != int64(r.posts) {
		t.Errorf("%d posts are counted, of %d", all.Posts, r.posts)
	}
	r.binary = old
	if p := r.run(); p.ProcessState.Success() || !strings.Contains(p.stderr.String(), "a format that this version of Gust does not read") {
		t.Errorf("the release must refuse what it would misread: %s", &p.stderr)
	}
}
