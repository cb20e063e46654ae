package reach_test

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/apps/reach"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

type app struct {
	*testing.T
	*worker.Worker
	caller drpc.Caller
}

func start(t *testing.T, config reach.Config, dataDir string) app {
	t.Helper()
	topology, err := reach.Topology(config)
	if err != nil {
		t.Fatal(err)
	}
	server, err := drpc.NewServer(drpc.ServerConfig{Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	server.Embed(topology)
	w, err := worker.Start(context.Background(), topology, worker.Options{DataDir: dataDir, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() })
	return app{t, w, server}
}

func (a app) want(function, args, want string) {
	a.Helper()
	if answer, err := a.caller.Call(a.Context(), function, args); answer.Result != want || err != nil {
		a.Fatalf("%s(%s) = %q, %v; want %s", function, args, answer.Result, err, want)
	}
}

// await waits until the bolts have processed that number of pairs.
func (a app) await(follows, posts int) {
	a.Helper()
	for limit := time.Now().Add(time.Minute); ; time.Sleep(2 * time.Millisecond) {
		counts := a.Status().Components
		if counts["followers"].Executed == int64(follows) && counts["posters"].Executed == int64(posts) {
			return
		}
		if time.Now().After(limit) {
			a.Fatalf("want %d and %d pairs: %+v", follows, posts, counts)
		}
	}
}

func write(t *testing.T, text string) []string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pairs.txt")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return []string{path}
}

func TestStormsSample(t *testing.T) {
	dir := t.TempDir()
	a := start(t, reach.Config{}, dir)
	a.want("reach", "foo.com/blog/1", "16")
	a.want("reach", "engineering.twitter.com/blog/5", "14")
	a.want("reach", "tech.backtype.com/blog/123", "7")
	a.want("reach", "notaurl.com", "0")

	a.want("post", `{"url": "notaurl.com", "user": "adam"}`, "true")
	a.want("follow", `{"user": "adam", "follower": "zoe"}`, "true")
	a.want("reach", "notaurl.com", "3")
	a.want("unfollow", `{"user": "adam", "follower": "david"}`, "true")
	if _, err := a.caller.Call(t.Context(), "follow", `{"user": "adam", "follower": "`+strings.Repeat("x", 8193)+`"}`); !errors.Is(err, drpc.ErrBadArgs) {
		t.Errorf("a name past the limit gave %v", err)
	}
	if _, err := a.caller.Call(t.Context(), "follow", `{"user": "adam"}`); !errors.Is(err, drpc.ErrBadArgs) || err.Error() != `"follower" is missing` {
		t.Errorf("got %v", err)
	}
	_ = a.Close()
	start(t, reach.Config{}, dir).want("reach", "notaurl.com", "2")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	posts := write(t, "URL,User\n\"a.com/?x=1,2\",ann\na.com/?x=1,2\tbo b\n")
	for name, text := range map[string]string{
		"tabs":        "ann\tx\nann\ty\nbo b\ty\nbo b\tz",
		"spaces":      "# a comment\nann x\nann   y\n\"bo b\" y\n\"bo b\" z\n",
		"spreadsheet": "\ufeffsep=;\r\nWho follows whom, this year;;\r\n;;\r\nUser ID;Follower ID;\r\nann;x;\r\n\"ann\";\"y\";\r\n\r\nbo b;y;\r\nbo b;z;\r\n",
		"by name":     "Follower\tnote\tUser\nx\t\tann\ny\ta, b\tann\ny\t\tbo b\nz\t-\tbo b\n",
		"typed":       "source, target\nann, x\n ann , y \nbo b, y\nbo b,z\nalone\nann\tx\t3\n",
	} {
		t.Run(name, func(t *testing.T) {
			a := start(t, reach.Config{Followers: write(t, text), Posts: posts}, "")
			a.await(4, 2)
			a.want("reach", "a.com/?x=1,2", "3")
		})
	}
}

func TestAHeaderOutlastsARestart(t *testing.T) {
	const header = "follower,since,user\n"
	config, dir := reach.Config{Followers: write(t, header+"x,2020,7.0\n"), Posts: write(t, "url1 ７\n"), Name: "blog"}, t.TempDir()
	a := start(t, config, dir)
	a.await(1, 1)
	a.want("blog.post", `{"url": "url2", "user": "7"}`, "true") // a checkpoint
	_ = a.Close()
	if err := os.WriteFile(config.Followers[0], []byte(header+"x,2020,7.0\n1.2E+17,2021,7\n\"1,914\",2021,7\n192.168.100.200,2021,7\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	a = start(t, config, dir)
	a.await(1, 0)
	a.want("blog.post", `{"url": "url2", "user": "7"}`, "true")
	a.want("blog.reach", "url1", "2")
}

func TestAHeaderOutlastsAMove(t *testing.T) {
	const text = "follower,user\nx,ann\n"
	config, dir := reach.Config{Followers: write(t, text), Posts: write(t, "url1 ann\n")}, t.TempDir()
	a := start(t, config, dir)
	a.await(1, 1)
	a.want("post", `{"url": "url2", "user": "ann"}`, "true") // a checkpoint
	_ = a.Close()
	if err := os.Remove(config.Followers[0]); err != nil {
		t.Fatal(err)
	}
	config.Followers = write(t, text+"y,ann\n")
	a = start(t, config, dir)
	a.await(1, 0)
	a.want("reach", "url1", "2")
}

func TestANameHasOneForm(t *testing.T) {
	a := start(t, reach.Config{Followers: write(t, "Zoe\u0308,x\nZoë,x\x00\nZoë,y\n"), Posts: write(t, "café,Zoe\u0308\n")}, "")
	a.await(3, 1)
	a.want("reach", "cafe\u0301", "2")
}

func TestItAnswersWhileAFileGrows(t *testing.T) {
	followers := write(t, "")
	a := start(t, reach.Config{Followers: followers, Posts: write(t, "url1 ann\n"), Follow: true}, "")
	file, err := os.OpenFile(followers[0], os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	for n := 1; n <= 3; n++ {
		if _, err := fmt.Fprintf(file, "ann\tfan%d\n", n); err != nil {
			t.Fatal(err)
		}
		a.await(n, 1)
		a.want("reach", "url1", strconv.Itoa(n))
	}
}

func TestARealGraphEqualsPlainSets(t *testing.T) {
	path := testenv.Data(t, "twitter-follower-edges.tsv.gz")
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	text, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	followers, users := map[string][]string{}, []string{}
	for lines := bufio.NewScanner(text); lines.Scan(); {
		user, follower, _ := strings.Cut(lines.Text(), "\t")
		followers[user], users = append(followers[user], follower), append(users, user)
	}

	var posts strings.Builder
	random, want := rand.New(rand.NewPCG(4, 0)), map[string]int{}
	for _, posters := range []int{1, 1, 2, 3, 5, 10, 30, 100, 300, 1000, 5000, 20000} {
		url, audience := fmt.Sprint("example.com/", len(want)), map[string]bool{}
		for range posters {
			user := users[random.IntN(len(users))]
			fmt.Fprintf(&posts, "%s\t%s\n", url, user)
			for _, follower := range followers[user] {
				audience[follower] = true
			}
		}
		want[url] = len(audience)
	}
	a := start(t, reach.Config{Followers: []string{path}, Posts: write(t, posts.String())}, "")
	a.await(68328, strings.Count(posts.String(), "\n"))
	for url, n := range want {
		a.want("reach", url, strconv.Itoa(n))
	}
}
