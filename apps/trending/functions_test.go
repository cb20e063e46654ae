package trending

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/drpc"
)

func TestTopicAndTimeline(t *testing.T) {
	copies := crowd(lastMinute-1, 6, "bot", "")
	for i := range copies {
		copies[i].Text = fmt.Sprintf("Buy now! #Regulars #deal https://example.com/%d", i)
	}
	r := serve(t, Config{}, afterHistory(usualHour(20, 2), copies), "")

	topic := call[api.TopicAnswer](r, "topic", `{"topic": "#REGULARS", "window": "2h", "step": "1h", "details": true}`)
	points, _ := json.Marshal(topic.Points)
	expect(t, "points", string(points), `[{"time":"2024-05-01T19:00:00Z","posts":5,"authors":5,"observed":5,"expected":5},`+
		`{"time":"2024-05-01T20:00:00Z","posts":16,"authors":16,"observed":11,"expected":10.05}]`)
	expect(t, "totals", fmt.Sprintln(topic.Label, topic.Posts, topic.Authors), "regulars 21 16\n")
	expect(t, "related", fmt.Sprint(topic.Related), "[{deal deal 6}]")

	deal := call[api.TopicAnswer](r, "topic", `{"topic": "deal", "details": true}`)
	expect(t, "repeated", *deal.Repeated, api.Repeated{Text: copies[0].Text, Posts: 6, Authors: 6})
	expect(t, "recent", deal.Recent[5], api.Post{
		ID: "gust:ab41fa86cd4a", Time: copies[5].Time, Author: "bot5", Name: "bot5", Text: copies[5].Text, Copy: "gust:b9631ae48e49",
	})

	found := call[Answer](r, "trending", `{"search": "EA", "window": "5m", "details": true}`)
	expect(t, "search", brief(found), "deal:6")
	expect(t, "spark", fmt.Sprint(found.Topics[0].Spark), "[0 0 0 6 0]")
	expect(t, "typical", found.Topics[0].Typical.Time, copies[0].Time)

	line := call[api.Timeline](r, "trending.timeline", `{"step": "12h"}`)
	expect(t, "timeline", fmt.Sprint(line.Points), fmt.Sprint([]api.TimelinePoint{{Time: at(0), Posts: 1200, Tagged: 540}, {Time: at(720), Posts: 1006, Tagged: 456}}))
	expect(t, "busiest", line.Busiest, at(21*60))
}

func TestEmptyFeedAnswers(t *testing.T) {
	r := start(t, Config{AcceptPosts: true}, "")
	for _, args := range []string{``, `{"by": "rising", "details": true}`, `{"window": "24h", "by": "authors"}`} {
		expect(t, args, fmt.Sprint(call[map[string]any](r, "trending", args)["topics"]), "[]")
	}
	expect(t, "topic", call[api.TopicAnswer](r, "topic", `{"topic": "a", "details": true}`).Posts, 0)
	expect(t, "timeline", call[api.Timeline](r, "trending.timeline", ``).Busiest, time.Time{})
	expect(t, "status", call[Status](r, "trending.status", ``).Posts, 0)
}

func TestBadArgumentsAreNamed(t *testing.T) {
	r := serve(t, Config{AcceptPosts: true}, crowd(0, 1, "u", "#a"), "")
	for _, c := range [][3]string{
		{"trending", `{"n": 0}`, "n: "},
		{"trending", `{"n": 10001}`, "n: "},
		{"trending", `{"by": "magic"}`, "by: "},
		{"trending", `{"window": "-1h"}`, "window: "},
		{"trending", `{"window": "30s"}`, "window: "},
		{"trending", `{"window": "99999999999999999999d"}`, "window: "},
		{"trending", `{"window": "all", "by": "rising"}`, "window: "},
		{"trending", `{"at": "teatime"}`, "at: "},
		{"topic", `{}`, "topic: "},
		{"topic", `{"topic": "a", "step": "1m", "at": "2030-01-01 00:00"}`, "step: "},
		{"trending.moderation", `{}`, "token: "},
		{"trending.moderate", `{"hide": ["a"], "token": "wrong"}`, "token: "},
		{"trending.moderate", `{"mute": [""], "token": "secret"}`, "mute: "},
		{"trending.moderate", `{"remove": {"authors": ["u0", " "]}, "token": "secret"}`, "remove.authors: "},
		{"trending.moderate", `{"remove": {"authors": ["u0"], "tags": ["1"]}, "token": "secret"}`, `take {"authors"`},
		{"trending.moderate", `{"erase": {"authors": ["u0"], "texts": ["?!"]}, "token": "secret"}`, "erase.texts: "},
		{"trending.moderate", `{"remove": {"posts": [""]}, "token": "secret"}`, "remove.posts: "},
		{"trending.audit", `{}`, "token: "},
		{"trending.audit", `{"n": 1001, "token": "secret"}`, "n: "},
		{"trending.timeline", `{"busiest": "soon"}`, "busiest: "},
		{"trending", `{"segment": "lang:en"}`, "--segment-field"},
		{"trending.moderate", `{"restore": ["u0"], "token": "secret"}`, `take {"authors"`},
		{"trending.post", `{"lines": "{\"text\": \"#b\"}"}`, "token: "},
		{"trending.post", `{"lines": "{\"text\": \"#b\"}\n{", "token": "secret"}`, "lines:2: "},
		{"trending.post", `{"lines": "{\"text\": \"#b\", \"time\": \"2099-01-01T00:00:00Z\"}", "token": "secret"}`, "lines:1: "},
	} {
		_, err := r.server.Call(t.Context(), c[0], c[1])
		expectError(t, err, c[2])
		if !errors.Is(err, drpc.ErrBadArgs) {
			t.Errorf("%s %s: %v is not ErrBadArgs", c[0], c[1], err)
		}
	}
	expect(t, "ranking afterwards", brief(call[Answer](r, "trending", "")), "a:1")
}

func (r *run) postLines(lines string) api.Receipt {
	r.t.Helper()
	args, _ := json.Marshal(api.Posts{Lines: lines, Token: "secret"})
	return call[api.Receipt](r, "trending.post", string(args))
}

func (r *run) post(posts []post) {
	r.t.Helper()
	expect(r.t, "accepted", r.postLines(lines(posts)).Accepted, len(posts))
}

// The first run is closed without draining, as a crash would end it.
func TestWritesOutlastARestart(t *testing.T) {
	config, dir := Config{AcceptPosts: true, Token: "secret", Parallelism: 3}, t.TempDir()
	posts := crowd(0, 3, "u", "#good #Bad")
	for i := range posts {
		posts[i].ID = fmt.Sprint(i)
	}
	r := start(t, config, dir)
	r.post(posts)
	call[struct{}](r, "trending.moderate", `{"token": "secret", "hide": ["#BAD"], "mute": ["U0"]}`)
	for restart := range 2 {
		// The muted author's two posts are taken, and are not counted.
		expect(t, "receipt", r.postLines(lines(slices.Concat(posts, crowd(0, 1, "u", "#good")))), api.Receipt{Accepted: 2, Repeats: 2})
		expect(t, "ranking", brief(call[Answer](r, "trending", "")), "good:3")
		good := call[api.TopicAnswer](r, "topic", `{"topic": "good", "details": true}`)
		expect(t, "recent posts and related topics", fmt.Sprint(len(good.Recent), len(good.Related)), "0 0")
		bad := call[api.TopicAnswer](r, "topic", `{"topic": "bad", "details": true}`)
		expect(t, "the hidden topic", fmt.Sprint(bad.Hidden, bad.Posts, len(bad.Recent)), "true 0 0")
		expect(t, "lists", r.listed(), "[bad] [u0] []")
		if restart == 0 {
			_ = r.worker.Close()
			config.Parallelism = 2
			r = start(t, config, dir)
		}
	}
	call[struct{}](r, "trending.moderate", `{"token": "secret", "unhide": ["bad"], "unmute": ["u0"]}`)
	r.post(crowd(0, 1, "u", "#good"))
	expect(t, "after undoing", brief(call[Answer](r, "trending", "")), "good:4 bad:3")
}

func TestBlockList(t *testing.T) {
	r := serve(t, Config{BlockList: fileOf(t, "#Bad\nspam scam\n@U0\n")}, crowd(0, 3, "@u", "#good #bad"), "")
	expect(t, "ranking", brief(r.rank(Request{})), "good:2")
	expect(t, "choices", strings.Join(r.Choices()[2:], "\n"), `block list: topics 2, authors 1
warning: "spam scam" in the block list is no hashtag or keyword, so it hides nothing (such lines: 1)`)
	_, err := r.server.Call(t.Context(), "trending.moderate", `{"token": "secret", "unhide": ["bad"]}`)
	expectError(t, err, "block list")
}

func TestSyntaxIsChosenPostByPostWithNoSample(t *testing.T) {
	r := start(t, Config{AcceptPosts: true, Token: "secret"}, "")
	r.post(slices.Concat(crowd(0, 2, "u", "看#三十 而已#了"), crowd(0, 1, "u", "#a and #b")))
	expect(t, "ranking", brief(r.rank(Request{})), "三十 而已:2 a:1 b:1")
}

func TestASearchCountsAllThatItFinds(t *testing.T) {
	posts := crowd(0, 40, "u", "#other")
	for i := range 15 {
		posts = append(posts, crowd(100, 1+i, "u", fmt.Sprint("#trump", i))...)
	}
	r := once(t, Config{Sources: sourceOf(t, posts)})
	found := r.rank(Request{Search: "Trump"})
	expect(t, "listed and found", fmt.Sprint(len(found.Topics), *found.Matches), "10 15")
	rising := r.rank(Request{Search: "trump", By: "rising", N: new(2)})
	expect(t, "rising", fmt.Sprint(len(rising.Topics), *rising.Matches), fmt.Sprint(2, len(r.rank(Request{By: "rising", N: new(99)}).Topics)))
	expect(t, "with no search", r.rank(Request{}).Matches, nil)
}

func TestEstimatesAreMarked(t *testing.T) {
	r := once(t, Config{Sources: sourceOf(t, append(crowd(0, 513, "u", "#many"), crowd(0, 512, "u", "#fewer")...))})
	answer := r.rank(Request{})
	expect(t, "estimated", fmt.Sprint(answer.Topics[0].Estimated, answer.Topics[1].Estimated), "true false")
	expect(t, "tildes in the table", strings.Count(r.Table(answer), "~"), 1)
}
