//go:build integration && unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/internal/testing/livetest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// awaitLive polls a route of the dashboard until done accepts its answer.
func awaitLive[Answer any](t *testing.T, url string, done func(Answer) bool) Answer {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		var answer Answer
		response, err := http.Get(url)
		if err == nil {
			err = json.NewDecoder(response.Body).Decode(&answer)
			_ = response.Body.Close()
		}
		if err == nil && done(answer) {
			return answer
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s still gives %+v and %v", url, answer, err)
		}
	}
}

func TestLiveFeedsAreExactThroughKills(t *testing.T) {
	t.Parallel()
	gust, dataDir := testenv.Build(t, "cmd/gust"), t.TempDir()
	j, m := livetest.NewJetstream(t), livetest.NewMastodon(t)
	bluesky, fediverse := livetest.NewCrowd(j, 1), livetest.NewCrowd(m, 2)
	var lines atomic.Int64 // of a file whose posts are all equal, and have no id
	file := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, strings.Repeat(`{"text": "#file"}`+"\n", int(lines.Load())))
	}))
	t.Cleanup(file.Close)

	start := func(interval int) (p drpcProcess, page string) {
		p = startDRPCProcess(t, gust, "trending", j.Source(), m.Source()+"?access_token="+livetest.Token, file.URL, "--addr", "127.0.0.1:0",
			"--data-dir", dataDir, "-c", fmt.Sprint("topology.state.checkpoint.interval.ms=", interval))
		page = p.logs(t, `Dashboard: (http://[^/]+)`)
		awaitLive(t, page+"/api/status", func(s trending.Status) bool { return len(s.Feeds) == 3 && s.Feeds[0].Connected && s.Feeds[1].Connected })
		return p, page
	}
	post := func() {
		bluesky.Post(150)
		bluesky.Revise(10)
		fediverse.Post(70)
		lines.Add(100)
	}
	agrees := func(page string) {
		t.Helper()
		want := map[string]int64{"file": lines.Load()}
		bluesky.Count(want)
		fediverse.Count(want)
		awaitLive(t, page+"/api/trending?n=1000&window=all", func(a trending.Answer) bool {
			got := map[string]int64{}
			for _, topic := range a.Topics {
				got[topic.Topic] = topic.Posts
			}
			return maps.Equal(got, want) && a.Posts == int64(len(bluesky.Posts)+len(fediverse.Posts))+lines.Load()
		})
	}

	// The first kill comes before any event, and the second before any is in a checkpoint.
	p, _ := start(3_600_000)
	p.ends(t, os.Kill)
	post()
	p, page := start(3_600_000)
	agrees(page)
	p.ends(t, os.Kill)
	for round := range 4 {
		post()
		p, page = start(5)
		post()
		if round%2 == 1 {
			agrees(page)
		}
		p.ends(t, os.Kill)
	}
	p, page = start(100)
	fediverse.Revise(10)
	agrees(page)
	status := awaitLive(t, page+"/api/status", func(trending.Status) bool { return true })
	if status.Skipped+status.Repeats > 0 || len(status.Feeds[0].Gaps) > 0 || strings.Contains(fmt.Sprint(status), livetest.Token) {
		t.Errorf("want no skipped row, no repeat, no gap in Jetstream and no token: %+v", status)
	}
	p.ends(t, os.Interrupt)
}
