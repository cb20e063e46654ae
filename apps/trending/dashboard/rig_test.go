package dashboard

import (
	"bufio"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/trending"
	"github.com/gust-stream/gust/apps/trending/internal/api"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/drpc"
)

const (
	token       = "secret"
	testTimeout = time.Minute
)

var (
	epoch = time.Date(2024, 5, 1, 0, 0, 0, 0, time.UTC)
	quiet = slog.New(slog.DiscardHandler)
)

// crowd returns JSON Lines: a post each by the authors name0, name1 and so on.
// In the text, {} stands for the author.
func crowd(minute, authors int, name, text string) string {
	var lines strings.Builder
	for i := range authors {
		author := fmt.Sprint(name, i)
		_ = json.NewEncoder(&lines).Encode(map[string]any{
			"id": fmt.Sprint(minute, author, text), "time": epoch.Add(time.Duration(minute) * time.Minute),
			"author": author, "text": strings.ReplaceAll(text, "{}", author),
		})
	}
	return lines.String()
}

// morning is six hours of steady #weather. #Eclipse breaks out in the fourth, which
// is the busiest, and a campaign for #Pills runs in the last.
func morning() string {
	var lines string
	for hour := range 6 {
		lines += crowd(60*hour, 10, "early", "{} has rain #weather") + crowd(60*hour+59, 10, "late", "{} has sun #weather")
	}
	return lines + crowd(200, 15, "gazer", "{} saw the #Eclipse") + crowd(330, 6, "bot", "Buy now #Pills #deal") + crowd(331, 2, "critic", "{} doubts #Pills")
}

// inRegion gives every post of some JSON Lines the field "region".
func inRegion(region, lines string) string {
	return strings.ReplaceAll(lines, `{"author":`, fmt.Sprintf(`{"region":%q,"author":`, region))
}

const spam = "Win a free phone today, just follow the link in my profile #Comet"

// flooded has 150 different posts on #Comet and then 300 copies by 30 accounts, all in one minute.
// Each of those accounts also has a post on #Offer.
func flooded() string {
	lines := background() + crowd(359, 150, "fan", "{} saw #Comet") + crowd(358, 30, "bot", "{} likes #Offer")
	for i := range 10 {
		lines += crowd(359, 30, "bot", spam+strings.Repeat("!", i))
	}
	return lines
}

func fileOf(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "posts.jsonl")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A client uses the API at a base URL.
type client struct {
	t   *testing.T
	url string
}

func (c client) open(method, path, bearer, body string) *http.Response {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), testTimeout)
	c.t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, strings.NewReader(body))
	must(c.t, err)
	if bearer != "" {
		request.Header.Set("Authorization", "Bearer "+bearer)
	}
	response, err := http.DefaultClient.Do(request)
	must(c.t, err)
	return response
}

func (c client) send(method, path, bearer, body string) (status int, answer string) {
	c.t.Helper()
	response := c.open(method, path, bearer, body)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	must(c.t, err)
	return response.StatusCode, strings.TrimSpace(string(text))
}

func (c client) ok(method, path, body string) string {
	c.t.Helper()
	status, answer := c.send(method, path, token, body)
	if status != http.StatusOK {
		c.t.Fatalf("%s %s: %d %s", method, path, status, answer)
	}
	return answer
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(text), &value))
	return value
}

// rowsOf reads an export.
func rowsOf(t *testing.T, text string) [][]string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(text, "\ufeff"))).ReadAll()
	must(t, err)
	return rows
}

// A stream yields the data of the next event of a name. It skips failed fetches, which the server
// tries again, but an error about a parameter is an answer. It fails after testTimeout.
type stream func(event string) string

func (c client) events(query string) stream {
	lines := bufio.NewScanner(c.open("GET", "api/events?"+query, "", "").Body)
	return func(event string) string {
		c.t.Helper()
		for lines.Scan() {
			if lines.Text() != "event: "+event || !lines.Scan() {
				continue
			}
			data := strings.TrimPrefix(lines.Text(), "data: ")
			if !strings.HasPrefix(data, `{"error":`) || strings.Contains(data, `"parameter":`) {
				return data
			}
			c.t.Logf("a fetch of %s failed: %s", event, data)
		}
		c.t.Fatalf("no %s event came for %s: %v", event, query, lines.Err())
		return ""
	}
}

// awaitPosts returns once every bolt has seen the given number of posts.
func (c client) awaitPosts(posts int) {
	c.t.Helper()
	for next := c.events(""); decode[api.Status](c.t, next("status")).Posts < int64(posts); {
	}
	// Each call is answered after a checkpoint. After two, a history computes its lists only once.
	for range 2 {
		c.ok("POST", "api/moderation", "{}")
	}
}

// A rig is the real application, with its dashboard mounted below the root as on a cluster.
type rig struct {
	client
	server *drpc.Server

	mu    sync.Mutex
	calls map[string]int // by function and arguments
}

func (r *rig) Call(ctx context.Context, function, args string) (drpc.Answer, error) {
	r.mu.Lock()
	r.calls[function+" "+strings.TrimSpace(args)]++
	r.mu.Unlock()
	return r.server.Call(ctx, function, args)
}

func serveDRPC(t *testing.T, config drpc.ServerConfig) *drpc.Server {
	t.Helper()
	config.Log = quiet
	server, err := drpc.NewServer(config)
	must(t, err)
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Run(t.Context()) })
	t.Cleanup(serving.Wait)
	return server
}

func runTrending(t *testing.T, server *drpc.Server, config trending.Config, posts string) *worker.Worker {
	t.Helper()
	config.Sources, config.Token = []string{fileOf(t, posts)}, token
	app, err := trending.New(t.Context(), config)
	must(t, err)
	server.Embed(app.Topology().Set(core.CheckpointInterval, 50))
	run, err := worker.Start(context.Background(), app.Topology(), worker.Options{Logger: quiet})
	must(t, err)
	t.Cleanup(func() { _ = run.Close() })
	return run
}

// serveSite returns the URL of the site's root.
func serveSite(t *testing.T, handler http.Handler) string {
	site := httptest.NewUnstartedServer(nil)
	site.Config = web.NewServer(handler)
	site.Start()
	t.Cleanup(site.Close)
	return site.URL + "/"
}

func start(t *testing.T, config trending.Config, posts string) *rig {
	t.Helper()
	r := &rig{server: serveDRPC(t, drpc.ServerConfig{}), calls: map[string]int{}}
	runTrending(t, r.server, config, posts)
	r.client = client{t, serveSite(t, http.StripPrefix("/apps/news", New(r))) + "apps/news/"}
	r.awaitPosts(strings.Count(posts, "\n"))
	return r
}
