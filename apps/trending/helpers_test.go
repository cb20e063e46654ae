package trending

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/drpc"
)

type post struct {
	ID     string    `json:"id,omitempty"`
	Time   time.Time `json:"time"`
	Author string    `json:"author,omitempty"`
	Text   string    `json:"text"`
	Repost bool      `json:"repost,omitempty"`
}

var epoch = time.Date(2024, 5, 1, 0, 0, 0, 0, time.UTC)

func at(minute int) time.Time { return epoch.Add(time.Duration(minute) * time.Minute) }

// crowd returns posts of one text by the authors name0, name1 and so on.
func crowd(minute, authors int, name, text string) (posts []post) {
	for i := range authors {
		posts = append(posts, post{Time: at(minute), Author: fmt.Sprint(name, i), Text: text})
	}
	return posts
}

func lines(posts []post) string {
	var text strings.Builder
	for _, p := range posts {
		line, _ := json.Marshal(p)
		text.Write(append(line, '\n'))
	}
	return text.String()
}

func fileOf(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "posts.jsonl")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func sourceOf(t *testing.T, posts []post) []string { return []string{fileOf(t, lines(posts))} }

// A run is the application in the real engine, with a DRPC server if it serves.
type run struct {
	*App
	t      *testing.T
	worker *worker.Worker
	server *drpc.Server
}

var quiet = slog.New(slog.NewTextHandler(io.Discard, nil))

func newServer(t *testing.T) *drpc.Server {
	server, err := drpc.NewServer(drpc.ServerConfig{Log: quiet})
	if err != nil {
		t.Fatal(err)
	}
	stopped := make(chan error)
	go func() { stopped <- server.Run(t.Context()) }()
	t.Cleanup(func() { <-stopped })
	return server
}

func tryStart(t *testing.T, config Config, dataDir string) (*run, error) {
	app, err := New(t.Context(), config)
	if err != nil {
		return nil, err
	}
	r := &run{App: app, t: t}
	if !config.Once {
		r.server = newServer(t)
		r.server.Embed(app.Topology())
	}
	app.Topology().Set(core.CheckpointInterval, 50)
	if r.worker, err = worker.Start(context.Background(), app.Topology(), worker.Options{DataDir: dataDir, Logger: quiet}); err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = r.worker.Close() })
	if config.Once {
		err = r.worker.Wait()
	}
	return r, err
}

func start(t *testing.T, config Config, dataDir string) *run {
	t.Helper()
	r, err := tryStart(t, config, dataDir)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// submit returns the configuration that a cluster's workers would have.
func submit(t *testing.T, config Config) Config {
	t.Helper()
	config.Cluster = true
	app, err := New(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	config.Plan, config.Token = app.Topology().Config(PlanKey).(string), ""
	return config
}

func once(t *testing.T, config Config) *run {
	t.Helper()
	config.Once = true
	return start(t, config, "")
}

// serve returns once the posts are in a checkpoint, so that every bolt has them.
func serve(t *testing.T, config Config, posts []post, dataDir string) *run {
	t.Helper()
	config.Sources, config.Token = sourceOf(t, posts), "secret"
	r := start(t, config, dataDir)
	r.await("the posts", func() bool { return r.worker.Status().Components["files"].Emitted == int64(len(posts)) })
	call[struct{}](r, "trending.moderate", `{"token": "secret"}`)
	return r
}

// awaitPosts returns once every bolt has some number of posts. The status shows only what
// the totals have, so this also waits for a commit.
func (r *run) awaitPosts(n int64) {
	r.t.Helper()
	r.await("the posts", func() bool { return r.status().Posts == n })
	call[struct{}](r, "trending.moderate", `{"token": "secret"}`)
}

func (r *run) await(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("still waiting for %s", what)
		}
	}
}

func (r *run) rank(request Request) Answer {
	r.t.Helper()
	answer, err := r.Rank(r.t.Context(), r.worker, request)
	if err != nil {
		r.t.Fatal(err)
	}
	return answer
}

func (r *run) status() Status {
	r.t.Helper()
	status, err := r.Status(r.t.Context(), r.worker)
	if err != nil {
		r.t.Fatal(err)
	}
	return status
}

func call[Out any](r *run, function, args string) (out Out) {
	r.t.Helper()
	answer, err := r.server.Call(r.t.Context(), function, args)
	if err == nil {
		err = json.Unmarshal([]byte(answer.Result), &out)
	}
	if err != nil {
		r.t.Fatalf("%s %s: %v", function, args, err)
	}
	return out
}

// brief writes a ranking as "topic:posts topic:posts", and its notes' codes.
func brief(a Answer) string {
	var parts []string
	for _, t := range a.Topics {
		parts = append(parts, fmt.Sprintf("%s:%d", t.Topic, t.Posts))
	}
	for _, note := range a.Notes {
		parts = append(parts, note.Code)
	}
	return strings.Join(parts, " ")
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func expectError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}
