package dashboard

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/core/web"
)

// summary formats a ranking as "topic:posts", with ↑, ↓ or * for its movement.
func summary(t *testing.T, text string) string {
	t.Helper()
	var words []string
	for _, topic := range decode[ranking](t, text).Topics {
		word := fmt.Sprint(topic.Topic.Topic, ":", topic.Posts, strings.Repeat("↑", max(0, topic.Moved)), strings.Repeat("↓", max(0, -topic.Moved)))
		if topic.New {
			word += "*"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestTrendingIsTheDRPCAnswer(t *testing.T) {
	t.Parallel()
	r := start(t, trending.Config{}, morning())
	direct, err := r.server.Call(t.Context(), api.FuncTrending, `{"by": "rising", "at": "2024-05-01T04:00Z"}`)
	must(t, err)
	for _, at := range []string{"2024-05-01T04:00Z", "2024-05-01T12:00%2B08:00", "2024-05-01T12:00+08:00", "2024-05-01+04:00"} {
		equal(t, at, r.ok("GET", "api/trending?by=rising&at="+at, ""), direct.Result)
	}
	for query, want := range map[string]string{
		"by=&window=&n=&at=": "weather:120 eclipse:15 pills:8 deal:6",
		"window=1h&n=2":      "weather:20 pills:8",
		"search=%23ECL":      "eclipse:15",
	} {
		equal(t, query, summary(t, r.ok("GET", "api/trending?"+query, "")), want)
	}
}

func TestBadParameterIsNamed(t *testing.T) {
	t.Parallel()
	r := start(t, trending.Config{}, morning())
	check := func(path, parameter string) {
		t.Helper()
		status, body := r.send("GET", "api/"+path, "", "")
		refusal := decode[web.Error](t, body)
		if status != http.StatusBadRequest || refusal.Parameter != parameter || !strings.HasPrefix(refusal.Message, parameter+": ") {
			t.Errorf("%.60s: %d %s, want a 400 about %s", path, status, body, parameter)
		}
	}
	for query, parameter := range map[string]string{
		"n=ten": "n", "n=0": "n", "n=-1": "n", "n=10001": "n", "n=99999999999999999999": "n", "n=1&n=2": "n",
		"by=likes": "by", "window=soon": "window", "window=30s": "window", "by=rising&window=all": "window",
		"at=yesterday": "at", "at=%zz": "at", "windw=1h": "windw", "search=%ff": "search", "search=" + strings.Repeat("x", 5000): "search",
	} {
		for _, route := range []string{"trending", "trending.csv", "events"} {
			check(route+"?"+query, parameter)
		}
	}
	check("trending?details=maybe", "details")
	check("events?n=1001", "n")
	check("events?topic=a&by=posts", "by")
	check("topics/a?details=maybe", "details")
	check("history?span=soon", "span")
	check("history.csv?by=likes", "by")
	check("events?history=6h&search=x", "search")
	check("topics/", "topic")
	check("topics/%ff", "topic")
	check("topics/a?step=1m&window=90d", "step")
	check("timeline?step=wide", "step")
	check("status?x=1", "x")
}

func TestAwkwardTopicsStayText(t *testing.T) {
	t.Parallel()
	topics := []string{"=1+1", "+cmd", "-2", "@sum(A1)", "a/b?c#d", "//x/../y", `say "hi", twice`, "<b>话题</b>"}
	var posts string
	for i, topic := range topics {
		posts += crowd(0, len(topics)-i, "a", topic)
	}
	r := start(t, trending.Config{Syntax: "field"}, posts)
	text, marked := strings.CutPrefix(r.ok("GET", "api/trending.csv", ""), "\ufeff")
	equal(t, "byte order mark", marked, true)
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	must(t, err)
	for i, topic := range topics {
		cell, count := topic, len(topics)-i
		if i < 4 {
			cell = "'" + topic
		}
		if want := []string{fmt.Sprint(i + 1), cell, cell, fmt.Sprint(count)}; !slices.Equal(rows[i+1][:4], want) {
			t.Errorf("row %q, want %q", rows[i+1], want)
		}
		equal(t, topic, decode[api.TopicAnswer](t, r.ok("GET", "api/topics/"+url.PathEscape(topic), "")).Posts, int64(count))
	}
}

func TestStreamedRankingShowsMovement(t *testing.T) {
	t.Parallel()
	r := start(t, trending.Config{}, crowd(10, 5, "a", "#old")+crowd(10, 4, "a", "#steady")+crowd(10, 1, "a", "#climber")+
		crowd(59, 6, "b", "#climber")+crowd(59, 2, "b", "#fresh"))
	data := r.events("window=1h")("ranking")
	equal(t, "ranking", summary(t, data), "climber:7↑↑ old:5↓ steady:4↓ fresh:2*")
	equal(t, "since", decode[ranking](t, data).Since, epoch.Add(55*time.Minute))
	// With no earlier ranking, every topic would be new, so none is marked.
	equal(t, "the first ranking", summary(t, r.events("window=1h&at=2024-05-01T00:11Z")("ranking")), "old:5 steady:4 climber:1")
}

func TestStreamedRisingIsNeverBlank(t *testing.T) {
	t.Parallel()
	r := start(t, trending.Config{}, morning())
	for at, want := range map[string]string{
		"01:00": "authors [little_history] weather:20", "03:00": "authors [nothing_rising] weather:20", "04:00": "rising [] eclipse:15",
	} {
		data := r.events("by=rising&at=2024-05-01T" + at + "Z")("ranking")
		answer, codes := decode[ranking](t, data), []string{}
		for _, note := range answer.Notes {
			codes = append(codes, note.Code)
		}
		equal(t, at, fmt.Sprint(answer.By, " ", codes, " ", summary(t, data)), want)
	}
}

func TestThousandViewersShareTheirQueries(t *testing.T) {
	t.Parallel()
	r := start(t, trending.Config{AcceptPosts: true}, morning())
	began := time.Now()
	viewers := make([]stream, 1000)
	for i := range viewers {
		viewers[i] = r.events("n=1&window=7d")
	}
	r.ok("POST", "api/posts", crowd(359, 1, "new", "#weather"))
	for _, next := range viewers {
		for summary(t, next("ranking")) != "weather:121" {
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	refreshes := 1 + int(time.Since(began)/livePause)
	if queries := r.calls[`trending {"n":1,"window":"7d","details":true}`]; queries < 2 || queries > refreshes {
		t.Errorf("%d queries in the time of %d refreshes", queries, refreshes)
	}
}

func TestModerationReachesEveryAnswer(t *testing.T) {
	t.Parallel()
	r := start(t, trending.Config{}, morning())
	next := r.events("window=1h")
	equal(t, "before", summary(t, next("ranking")), "weather:20 pills:8 deal:6")

	lists := r.ok("POST", "api/moderation", `{"hide": ["#WEATHER"], "mute": ["critic0"]}`)
	equal(t, "lists", lists, `{"hidden":["weather"],"muted":["critic0"],"removed":[],"blocked":0,"stories":[]}`)
	for _, path := range []string{"trending?details=1", "trending?search=wea", "trending.csv", "topics/pills"} {
		if answer := r.ok("GET", "api/"+path, ""); strings.Contains(answer, "weather") || strings.Contains(answer, "critic0") {
			t.Errorf("%s still shows what was moderated: %s", path, answer)
		}
	}
	// A hidden topic must not show in the others' movement either.
	for summary(t, next("ranking")) != "pills:8 deal:6" {
	}
	r.ok("POST", "api/moderation", `{"unhide": ["weather"], "unmute": ["critic0"]}`)
	equal(t, "after undoing", summary(t, r.ok("GET", "api/trending?n=1", "")), "weather:120")
}

func TestRemovalReachesAnOpenStream(t *testing.T) {
	t.Parallel()
	r := start(t, trending.Config{}, morning())
	next := r.events("window=1h")
	equal(t, "before", summary(t, next("ranking")), "weather:20 pills:8 deal:6")

	lists := r.ok("POST", "api/moderation", `{"remove": {"authors": ["Critic0"]}}`)
	equal(t, "lists", lists, `{"hidden":[],"muted":[],"removed":["critic0"],"blocked":0,"stories":[]}`)
	equal(t, "removed", summary(t, r.ok("GET", "api/trending?window=1h", "")), "weather:20 pills:7 deal:6")
	for summary(t, next("ranking")) != "weather:20 pills:7 deal:6" {
	}
	r.ok("POST", "api/moderation", `{"restore": {"authors": ["critic0"]}}`)
	equal(t, "restored", summary(t, r.ok("GET", "api/trending?window=1h", "")), "weather:20 pills:8 deal:6")
}

func TestBadWritesChangeNothing(t *testing.T) {
	t.Parallel()
	r := start(t, trending.Config{AcceptPosts: true}, morning())
	before := r.ok("GET", "api/trending", "")
	hide, post := `{"hide": ["weather"]}`, crowd(359, 1, "new", "#weather")
	for _, c := range []struct {
		request, bearer, body string
		status                int
		says                  string
	}{
		{"GET moderation", "", "", 401, "token"},
		{"GET moderation", "wrong", "", 401, "token"},
		{"GET audit", "", "", 401, "token"},
		{"POST moderation", "", `{"hide": ["weather"], "token": "secret"}`, 401, "token"},
		{"POST moderation", "wrong", hide, 401, "token"},
		{"POST moderation", token, `{"hid": ["weather"]}`, 400, `\"hid\"`},
		{"POST moderation", token, `{"hide": "weather"}`, 400, "hide"},
		{"POST moderation", token, `{"hide": ["weather", ""]}`, 400, "hide"},
		{"POST moderation", token, `{"remove": {"authors": ["critic0"], "links": ["1"]}}`, 400, "each a list of strings"},
		{"POST moderation", token, hide + hide, 400, "one JSON object"},
		{"POST posts", "", post, 401, "token"},
		{"POST posts", "wrong", post, 401, "token"},
		{"POST posts", token, post + "{broken\n", 400, ":2"},
		{"POST posts", token, post + "{\"text\": \"caf\xe9\"}", 400, "UTF-8"},
		{"POST posts", token, post + strings.Repeat("\n", maxBody), 413, "500000 bytes"},
	} {
		method, route, _ := strings.Cut(c.request, " ")
		if status, body := r.send(method, "api/"+route, c.bearer, c.body); status != c.status || !strings.Contains(body, c.says) {
			t.Errorf("%s %.50q: %d %s, want %d about %s", c.request, c.body, status, body, c.status, c.says)
		}
	}
	r.ok("POST", "api/moderation", "{}")
	equal(t, "the ranking", r.ok("GET", "api/trending", ""), before)
}

func TestRetriedPostsCountOnce(t *testing.T) {
	t.Parallel()
	r := start(t, trending.Config{AcceptPosts: true}, morning())
	// This is the largest body, padded with the character that grows most when DRPC escapes it.
	posts := crowd(359, 3, "new", "#Comet")
	posts += strings.Repeat("\n", maxBody-len(posts))
	for _, receipt := range []string{`{"accepted":3}`, `{"accepted":0,"repeats":3}`} {
		equal(t, "receipt", r.ok("POST", "api/posts", posts), receipt)
		equal(t, "count", summary(t, r.ok("GET", "api/trending?search=comet", "")), "comet:3")
	}
}

func TestPostsNeedTheFlag(t *testing.T) {
	t.Parallel()
	r := start(t, trending.Config{}, morning())
	if status, body := r.send("POST", "api/posts", token, crowd(0, 1, "a", "#b")); status != http.StatusNotFound || !strings.Contains(body, "--accept-posts") {
		t.Errorf("got %d %s", status, body)
	}
}
