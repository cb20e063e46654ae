//go:build integration && linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/residue"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// A hotList feeds Mastodon's events to a cluster, and keeps the posts that remain in plain maps.
type hotList struct {
	*clustertest.Cluster
	t       *testing.T
	random  *rand.Rand
	events  int
	posts   map[int]toot
	removed map[string]bool // authors
}

type toot struct{ author, tag, lang string }

// write adds posts, and edits and deletions of earlier ones.
func (h *hotList) write(events int) {
	var lines strings.Builder
	for range events {
		h.events++
		id, event, edited := h.events, "update", "null"
		if old := 1 + h.random.IntN(h.events); h.posts[old] != (toot{}) && h.random.IntN(3) == 0 {
			id, event, edited = old, "status.update", fmt.Sprintf(`"2024-05-02T%02d:%02d:%02dZ"`, h.events/3600, h.events/60%60, h.events%60)
		}
		if event != "update" && h.random.IntN(2) == 0 {
			delete(h.posts, id)
			fmt.Fprintf(&lines, `{"event": "delete", "payload": "%d"}`+"\n", id)
			continue
		}
		s := toot{fmt.Sprintf("person%dx", id%20), fmt.Sprint("tag", h.random.IntN(40)), []string{"en", "zh"}[h.random.IntN(2)]}
		h.posts[id] = s
		payload := fmt.Sprintf(`{"id": "%d", "created_at": "2024-05-01T10:%02d:00Z", "edited_at": %s, "language": %q, "content": "words%dx #%s", "account": {"acct": %q}}`,
			id, id%60, edited, s.lang, id, s.tag, s.author)
		fmt.Fprintf(&lines, `{"event": %q, "payload": %q}`+"\n", event, payload)
	}
	appendTo(h.t, filepath.Join(h.Dir, "events.jsonl"), lines.String())
}

func (h *hotList) moderate(action, author string) {
	h.Call("trending.moderate", fmt.Sprintf(`{"token": "secret", %q: {"authors": [%q]}}`, action, author))
	h.removed[author] = action != "restore"
}

// awaitExact waits until the whole list and one segment's equal a plain count.
func (h *hotList) awaitExact() {
	for _, lang := range []string{"", "zh"} {
		want, authors := map[string][2]int64{}, map[[2]string]bool{}
		for _, s := range h.posts {
			if h.removed[s.author] || lang != "" && s.lang != lang {
				continue
			}
			counts := want[s.tag]
			counts[0]++
			if !authors[[2]string{s.tag, s.author}] {
				counts[1]++
			}
			want[s.tag], authors[[2]string{s.tag, s.author}] = counts, true
		}
		args := map[string]string{"": `{"n": 100}`, "zh": `{"n": 100, "segment": "language:zh"}`}[lang]
		h.Await("exact counts for "+args, func(context.Context) error {
			var answer trending.Answer
			err, got := json.Unmarshal([]byte(h.Call("trending", args)), &answer), map[string][2]int64{}
			for _, topic := range answer.Topics {
				got[topic.Topic] = [2]int64{topic.Posts, topic.Authors}
			}
			if err == nil && !maps.Equal(got, want) {
				err = fmt.Errorf("got %v\nwant %v", got, want)
			}
			return err
		})
	}
}

func (h *hotList) killAWorker() {
	workers := h.AwaitRunning("trending").Workers
	pid := workers[h.random.IntN(len(workers))].PID
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		h.t.Fatal(err)
	}
	h.AwaitRunning("trending", pid)
}

func TestEditsAndRemovalsAreExactThroughKills(t *testing.T) {
	t.Setenv("GUST_TOKEN", "secret")
	h := &hotList{
		Cluster: clustertest.Dev(t, testenv.Build(t, "cmd/gust")), t: t,
		random: rand.New(rand.NewPCG(15, 1)), posts: map[int]toot{}, removed: map[string]bool{},
	}
	if err := os.WriteFile(filepath.Join(h.Dir, "events.jsonl"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	h.write(500)
	h.Gust("submit", "trending", "--workers", "2", "--", "events.jsonl", "--follow", "--segment-field", "language")
	h.awaitExact()
	h.moderate("restore", "nobody") // commits the posts
	// The name's absence shows something only if it was stored.
	residue.AwaitStored(t, "person7x", h.Nimbus.Dir)
	for _, step := range [][2]string{{"remove", "person1x"}, {"remove", "person2x"}, {"erase", "person7x"}, {"restore", "person1x"}} {
		h.write(300)
		h.moderate(step[0], step[1])
		h.write(300)
		h.killAWorker()
		h.awaitExact()
	}
	residue.AwaitGone(t, "person7x", h.Nimbus.Dir)
	residue.AwaitGone(t, "words7x", h.Nimbus.Dir)
}
