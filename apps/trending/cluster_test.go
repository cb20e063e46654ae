package trending

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/testing/workertest"
)

// asWorker returns a function that builds a submitted topology as each worker does.
func (r *run) asWorker(config Config) func() *core.Topology {
	return func() *core.Topology {
		app, err := New(r.t.Context(), config)
		if err != nil {
			r.t.Fatal(err)
		}
		r.server.Embed(app.Topology())
		return app.Topology().Set(core.CheckpointInterval, 50)
	}
}

func appendTo(t *testing.T, path, text string) {
	t.Helper()
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		defer func() { _ = f.Close() }()
		_, err = f.WriteString(text)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestWorkersAgreeWithAPlainCount(t *testing.T) {
	posts := randomPosts(rand.New(rand.NewPCG(3, 3)), 3000)
	config := Config{Name: "news", Sources: sourceOf(t, posts[:1000]), Follow: true, Token: "secret"}
	r := &run{t: t, server: newServer(t)}
	agrees := func(what string, n int) {
		t.Helper()
		remaining := slices.DeleteFunc(slices.Clone(posts[:n]), func(p post) bool { return p.Author == "u1" })
		r.await(what, func() bool {
			answer, err := r.server.Call(t.Context(), "news.trending.status", "")
			return err == nil && strings.Contains(answer.Result, fmt.Sprintf(`"posts":%d,`, len(remaining)))
		})
		call[struct{}](r, "news.trending.moderate", `{"token": "secret", "mute": ["`+what+`"]}`) // a checkpoint
		got := call[Answer](r, "news.trending", `{"n": 100, "window": "3h", "at": "2024-05-01 03:00"}`)
		expect(t, what, fmt.Sprint(got), fmt.Sprint(plainAnswer(remaining, at(0), at(180), 100)))
	}
	build := r.asWorker(submit(t, config))
	cluster := workertest.Start(t, 2, build)
	r.await("a removal", func() bool {
		_, err := r.server.Call(t.Context(), "news.trending.moderate", `{"token": "secret", "remove": {"authors": ["u1"]}}`)
		return err == nil
	})
	agrees("start", 1000)

	appendTo(t, config.Sources[0], lines(posts[1000:2000]))
	cluster.Restart(1)
	agrees("restart", 2000)

	appendTo(t, config.Sources[0], lines(posts[2000:]))
	config.Parallelism = 3
	cluster.Replace(3, r.asWorker(submit(t, config)))
	agrees("replace", 3000)
	expect(t, "muted", fmt.Sprint(call[api.Moderation](r, "news.trending.moderation", `{"token": "secret"}`).Muted), "[replace restart start]")
	for _, function := range drpc.Functions(build()) {
		expect(t, function+" has the topology's name", strings.HasPrefix(function, "news."), true)
	}
}

// By the time a worker starts, the lists are gone and the posts suggest no
// order of day and month.
func TestAWorkerFollowsThePlan(t *testing.T) {
	path := fileOf(t, `{"time": "25/01/2024 10:00", "text": "#你好 世界#"}`+"\n")
	config := submit(t, Config{Sources: []string{path}, Keywords: fileOf(t, "tea"), BlockList: fileOf(t, "坏"), Token: "secret"})
	if strings.Contains(config.Plan, "secret") {
		t.Error("the plan holds the token")
	}
	_, _ = os.Remove(config.Keywords), os.Remove(config.BlockList)
	const day = `{"time": "01/02/2024 10:00", "text": "%s"}` + "\n"
	if err := os.WriteFile(path, fmt.Appendf(nil, day+day+day, "#坏# #好 的#", "#plain tea", "#plain"), 0o600); err != nil {
		t.Fatal(err)
	}
	r := start(t, config, "")
	r.awaitPosts(3)
	expect(t, "ranking", brief(r.rank(Request{Window: "1m", At: "2024-02-01 10:01"})), "plain:2 tea:1 好 的:1")
}

func TestWorkersFindTheSameStories(t *testing.T) {
	posts := twoEvents().posts
	want := asJSON(storiesRun(t, posts).stories(StoriesRequest{}))
	config := Config{Sources: sourceOf(t, posts), Token: "secret"}
	r := &run{t: t, server: newServer(t)}
	agrees := func(what string) {
		r.await(what, func() bool {
			answer, err := r.server.Call(t.Context(), "stories", "")
			return err == nil && answer.Result == want
		})
	}
	cluster := workertest.Start(t, 2, r.asWorker(submit(t, config)))
	agrees("two workers")
	config.Parallelism = 7
	cluster.Replace(3, r.asWorker(submit(t, config)))
	agrees("three workers")
}
