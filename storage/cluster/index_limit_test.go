//go:build integration

package cluster_test

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"

	"github.com/gust-stream/gust/storage/cluster"
)

func TestTheIndexInZooKeeperIsLimited(t *testing.T) {
	// records returns records whose names take 1,040 bytes each, and do not compress.
	records := func(n int) map[string][]byte {
		all := map[string][]byte{}
		for range n {
			var name strings.Builder
			for name.Len() < 1040 {
				name.WriteString(rand.Text())
			}
			all[name.String()] = []byte("v")
		}
		return all
	}
	addr := startZooKeeper(t)
	store, err := election(addr, "one").Win(t.Context())
	must(t, err)
	must(t, store.Commit(t.Context(), records(950)))
	if err := store.Commit(t.Context(), records(50)); err == nil || !strings.Contains(err.Error(), "too large for ZooKeeper") {
		t.Errorf("an index of over 1,000 KiB gave %v", err)
	}
	must(t, store.Commit(t.Context(), records(1)))
	must(t, store.Close())

	if kept := load(t, func(ctx context.Context) (cluster.Store, error) { return election(addr, "two").Win(ctx) }); len(kept) != 951 {
		t.Errorf("the next leader finds %d records, want 951", len(kept))
	}
}
