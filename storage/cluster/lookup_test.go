//go:build integration && linux

package cluster_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/storage/cluster"
)

func TestANameIsResolvedAgain(t *testing.T) {
	t.Parallel()
	server := startZooKeeper(t)
	before := startProxy(t, "127.0.0.2:0", server)
	_, port, _ := net.SplitHostPort(before.Addr().String())
	var address atomic.Value
	e := election("zookeeper:"+port, "one")
	e.Timeout = 40 * time.Second
	e.SetLookup(func(context.Context, string) ([]string, error) {
		if known, ok := address.Load().(string); ok {
			return []string{known}, nil
		}
		return nil, errors.New("the name is unknown")
	})
	if _, err := e.Win(t.Context()); err == nil || !strings.Contains(err.Error(), "the name is unknown") {
		t.Fatalf("got %v", err)
	}
	address.Store("127.0.0.2")
	store, err := e.Win(t.Context())
	must(t, err)
	defer func() { _ = store.Close() }()

	// The server moves, and the same session follows it.
	startProxy(t, "127.0.0.3:"+port, server)
	address.Store("127.0.0.3")
	before.stop()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		err := store.Commit(t.Context(), map[string][]byte{"a": {1}})
		if err == nil {
			break
		}
		if errors.Is(store.Held(), cluster.ErrDeposed) || time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}
