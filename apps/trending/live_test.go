package trending

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/gust-stream/gust/apps/trending/internal/live"
	"github.com/gust-stream/gust/internal/testing/livetest"
	"github.com/gust-stream/gust/internal/testing/workertest"
)

func TestURLsWithTheWrongFlagsAreRefused(t *testing.T) {
	const jetstream, mastodon = "wss://a.example/subscribe", "https://a.example/api/v1/streaming/public"
	for want, config := range map[string]Config{
		jetstream + " never ends":           {Sources: []string{jetstream}, Once: true},
		mastodon + " never ends":            {Sources: []string{mastodon}, Once: true},
		"--replay plays finished files":     {Sources: []string{"https://a.example/posts"}, Replay: 60},
		"--follow is for files":             {Sources: []string{jetstream}, Follow: true},
		"is named twice":                    {Sources: []string{jetstream, jetstream + "?cursor=1"}},
		"would both get $":                  {Sources: []string{mastodon, "https://b.example/api/v1/streaming/public"}},
		"?key=(hidden) has a secret":        {Sources: []string{"https://a.example/posts?key=s3cret"}, Cluster: true},
		"a source cannot start with htp://": {Sources: []string{"htp://a.example/posts"}},
	} {
		_, err := New(t.Context(), config)
		expectError(t, err, want)
	}
}

func TestOnceCountsAURLAsItDoesAFile(t *testing.T) {
	posts := randomPosts(rand.New(rand.NewPCG(8, 8)), 1000)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, lines(posts)) }))
	t.Cleanup(server.Close)
	n := 100
	r := once(t, Config{Sources: []string{server.URL + "/posts.jsonl?token=s3cret"}})
	expect(t, "the ranking", fmt.Sprint(r.rank(Request{N: &n})), fmt.Sprint(once(t, Config{Sources: sourceOf(t, posts)}).rank(Request{N: &n})))
	name := server.URL + "/posts.jsonl?token=(hidden)"
	expect(t, "the names", r.status().Sources[0]+" "+r.status().Feeds[0].Source, name+" "+name)
}

func TestWorkersReadLiveFeedsExactly(t *testing.T) {
	t.Setenv(live.TokenVariable, livetest.Token)
	j, m := livetest.NewJetstream(t), livetest.NewMastodon(t)
	bluesky, fediverse := livetest.NewCrowd(j, 1), livetest.NewCrowd(m, 2)
	config := Config{Sources: []string{j.Source(), m.Source()}, Token: "secret"}
	r := &run{t: t, server: newServer(t)}
	ask := func(function, args string, into any) bool {
		answer, err := r.server.Call(t.Context(), function, args)
		return err == nil && json.Unmarshal([]byte(answer.Result), into) == nil
	}
	var status Status
	askStatus := func() bool {
		status = Status{}
		return ask("trending.status", "", &status)
	}
	connected := func() bool {
		return askStatus() && status.Feeds[0].Connected && status.Feeds[1].Connected && m.Streams() == 1
	}
	agrees := func(what string) {
		t.Helper()
		want := map[string]int64{}
		bluesky.Count(want)
		fediverse.Count(want)
		r.await(what, func() bool {
			var answer Answer
			got := map[string]int64{}
			ok := ask("trending", `{"n": 1000}`, &answer)
			for _, topic := range answer.Topics {
				got[topic.Topic] = topic.Posts
			}
			return ok && maps.Equal(got, want) && answer.Posts == int64(len(bluesky.Posts)+len(fediverse.Posts))
		})
		// After this commit, no rollback can lose an edit that Mastodon will not repeat.
		call[struct{}](r, "trending.moderate", `{"token": "secret"}`)
	}
	cluster := workertest.Start(t, 2, r.asWorker(submit(t, config)))
	r.await("both feeds", connected)
	for _, crowd := range []*livetest.Crowd{bluesky, fediverse} {
		crowd.Post(200)
		crowd.Revise(20)
	}
	agrees("the start")

	j.Down()
	m.Down()
	r.await("the breaks", func() bool {
		return askStatus() && status.Feeds[0].Error != "" && status.Feeds[1].Error != ""
	})
	bluesky.Post(100)
	bluesky.Revise(20)
	fediverse.Post(100)
	j.Up()
	m.Up()
	cluster.Restart(1)
	agrees("a restart")

	config.Sources, config.Parallelism = []string{m.Source(), j.Source()}, 3
	cluster.Close()
	bluesky.Post(100)
	fediverse.Post(100)
	cluster.Replace(3, r.asWorker(submit(t, config)))
	agrees("the sources in another order")
	r.await("both feeds", connected)
	expect(t, "skipped rows and repeats", status.Skipped+status.Repeats, 0)
	expect(t, "Mastodon has gaps", len(status.Feeds[0].Gaps) > 0, true)
	expect(t, "Jetstream's gaps", len(status.Feeds[1].Gaps), 0)
}
