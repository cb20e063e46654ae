//go:build integration

package cluster_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/gust-stream/gust/internal/testing/zktest"
	"github.com/gust-stream/gust/storage/cluster"
)

func init() {
	kinds["zookeeper"] = kind{startZooKeeper, func(ctx context.Context, addr string) (cluster.Store, error) { return election(addr, "one").Win(ctx) }}
}

func startZooKeeper(t *testing.T) string {
	server, err := zktest.Start("127.0.0.1")
	must(t, err)
	t.Cleanup(server.Close)
	return server.Addr
}

func election(addr, name string) *cluster.Election {
	return &cluster.Election{Servers: []string{addr}, Root: "/shared/gust", Timeout: 5 * time.Second, Auth: "gust:pass", Name: name, Log: slog.Default()}
}

func TestADeposedLeaderWritesNothing(t *testing.T) {
	addr := startZooKeeper(t)
	old, err := election(addr, "[::1]:1").Win(t.Context())
	must(t, err)
	defer func() { _ = old.Close() }()
	must(t, old.Commit(t.Context(), map[string][]byte{"a": []byte("first")}))
	must(t, old.Commit(t.Context(), map[string][]byte{"a": []byte("old")}))

	outsider, _, err := zk.Connect([]string{addr}, 10*time.Second, zk.WithLogInfo(false))
	must(t, err)
	defer outsider.Close()
	if _, _, err := outsider.Get("/shared/gust/index"); !errors.Is(err, zk.ErrNoAuth) {
		t.Errorf("without the password: %v", err)
	}
	must(t, outsider.AddAuth("digest", []byte("gust:pass")))
	tickets, _, err := outsider.Children("/shared/gust/nimbuses")
	must(t, err)
	// The end of the leader's session has the same effect. The leader has not noticed it yet.
	must(t, outsider.Delete("/shared/gust/nimbuses/"+tickets[0], -1))
	if err := old.Commit(t.Context(), map[string][]byte{"a": []byte("stale")}); err == nil {
		t.Error("a deposed leader has committed")
	}

	next := election(addr, "b@c/d:2")
	store, err := next.Win(t.Context())
	must(t, err)
	records, err := store.Load(t.Context())
	must(t, err)
	chunks, _, err := outsider.Children("/shared/gust/chunks")
	if string(records["a"]) != "old" || len(chunks) != 1 || !slices.Equal(next.Candidates(), []string{"b@c/d:2"}) {
		t.Errorf("got %q in the chunks %q (%v), and the candidates %q", records, chunks, err, next.Candidates())
	}
	for !errors.Is(old.Held(), cluster.ErrDeposed) {
		time.Sleep(10 * time.Millisecond)
	}

	_, err = outsider.Set("/shared/gust/index", []byte("\x0c\x2c"+`{"format":2}`), -1) // one S2 literal
	must(t, err)
	must(t, store.Close())
	if _, err = next.Win(t.Context()); !errors.Is(err, cluster.ErrFormat) || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("a later format gave %v", err)
	}
}
