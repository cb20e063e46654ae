package dashboard

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/core/web"
)

func TestStoriesAreTheDRPCAnswers(t *testing.T) {
	t.Parallel()
	r := start(t, trending.Config{}, newsDay())
	for query, want := range map[string]string{
		"n=&window=&at=&search=":    "ferry:40 blackout:12",
		"n=1":                       "ferry:40",
		"search=FERNHILL":           "blackout:12",
		"window=20m&search=fern":    "blackout:12",
		"at=2024-05-01T11:00+08:00": "meteor:12",
		"at=2024-05-01T05:00Z":      "",
	} {
		equal(t, query, r.subjects(r.ok("GET", "api/stories?"+query, "")), want)
		equal(t, "streamed "+query, r.subjects(r.events("by=stories&"+query)("stories")), want)
	}
	id := r.storyID("meteor", "2024-05-01T03:00Z")
	for _, c := range []struct{ path, function, args string }{
		{"?window=2h", api.FuncStories, `{"window": "2h"}`},
		{"/" + id, api.FuncStory, `{"id": "` + id + `"}`},
		{"/" + id + "?window=30m&step=5m&at=2024-05-01T02:30Z", api.FuncStory, `{"id": "` + id + `", "window": "30m", "step": "5m", "at": "2024-05-01T02:30Z"}`},
	} {
		direct, err := r.server.Call(t.Context(), c.function, c.args)
		must(t, err)
		equal(t, c.path, r.ok("GET", "api/stories"+c.path, ""), direct.Result)
	}
}

func TestBadRequestsForStories(t *testing.T) {
	t.Parallel()
	r := start(t, trending.Config{}, newsDay())
	check := func(path string, want int, parameter string) {
		t.Helper()
		status, body := r.send("GET", "api/"+path, "", "")
		if status != want || decode[web.Error](t, body).Parameter != parameter {
			t.Errorf("%s: %d %s, want a %d about %s", path, status, body, want, parameter)
		}
	}
	for query, parameter := range map[string]string{"n=0": "n", "n=101": "n", "window=30s": "window", "at=soon": "at", "search=%ff": "search", "step=1m": "step"} {
		for _, route := range []string{"stories?", "stories.csv?", "events?by=stories&"} {
			check(route+query, http.StatusBadRequest, parameter)
		}
	}
	id := r.storyID("ferry", "")
	check("stories/"+id+"?step=wide", http.StatusBadRequest, "step")
	check("events?story="+id+"&n=1", http.StatusBadRequest, "n")
	check("stories/%ff", http.StatusBadRequest, "id")
	check("stories/unknown", http.StatusNotFound, "id")
	check("stories/"+id+"?at=2024-05-01T01:00Z", http.StatusNotFound, "id")
}

func TestStoryDecisionsReachOpenStreams(t *testing.T) {
	t.Parallel()
	r := start(t, trending.Config{}, newsDay())
	ferry, blackout := r.storyID("ferry", ""), r.storyID("blackout", "")
	list, story := r.events("by=stories"), r.events("story="+ferry)
	decide := func(change, want string) {
		t.Helper()
		r.ok("POST", "api/moderation", `{"stories": `+change+`}`)
		equal(t, change, r.subjects(r.ok("GET", "api/stories", "")), want)
		for r.subjects(list("stories")) != want {
		}
	}
	decide(fmt.Sprintf(`{"hide": [%q]}`, ferry), "blackout:12")
	status, _ := r.send("GET", "api/stories/"+ferry, "", "")
	equal(t, "a hidden story", status, http.StatusNotFound)
	for !strings.Contains(story("story"), api.NoSuchStory) {
	}
	decide(fmt.Sprintf(`{"unhide": [%q]}`, ferry), "ferry:40 blackout:12")
	for decode[api.StoryAnswer](t, story("story")).ID != ferry {
	}
	decide(fmt.Sprintf(`{"join": [[%q, %q]]}`, ferry, blackout), "ferry+blackout:52")
}

func TestExportedStoriesStayText(t *testing.T) {
	t.Parallel()
	r := start(t, trending.Config{}, background()+strings.ReplaceAll(voices(340, 12, "a", "Fernhill blackout"), `"text":"`, `"text":"=`))
	r.ok("POST", "api/moderation", fmt.Sprintf(`{"stories": {"retitle": {%q: "@sum(A1), \"twice\""}}}`, r.storyID("blackout", "")))
	story := decode[api.Stories](t, r.ok("GET", "api/stories", "")).Stories[0]
	rows := rowsOf(t, r.ok("GET", "api/stories.csv", ""))
	equal(t, "rows", fmt.Sprintf("%q", rows), fmt.Sprintf("%q", [][]string{
		{"rank", "id", "title", "terms", "tags", "posts", "authors", "copies", "score", "since", "sample", "from", "to", "estimated"},
		{
			"1", story.ID, `'@sum(A1), "twice"`, strings.Join(story.Terms, ", "), "", "12", "12", "0", fmt.Sprint(story.Score),
			story.Since.Format(time.RFC3339), "'" + story.Samples[0].Text, "2024-05-01T05:00:00Z", "2024-05-01T06:00:00Z", "false",
		},
	}))
}

func TestStoriesOnACluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.submit("news", newsDay())
	news := client{t, c.url + "apps/news/"}
	equal(t, "stories", news.subjects(news.ok("GET", "api/stories", "")), "ferry:40 blackout:12")
	equal(t, "a story's authors", decode[api.StoryAnswer](t, news.ok("GET", "api/stories/"+news.storyID("blackout", ""), "")).Authors, 12)
}
