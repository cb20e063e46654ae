package engine_test

import (
	"context"
	"io"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/storage/blob"
)

// noManifests is a store whose disk is full, for a while, when a checkpoint is committed.
type noManifests struct {
	blob.Store
	until time.Time
}

func (s noManifests) Put(ctx context.Context, name string, r io.Reader) error {
	if strings.HasSuffix(name, ".manifest") && time.Now().Before(s.until) {
		return syscall.ENOSPC
	}
	return s.Store.Put(ctx, name, r)
}

func TestFirstCheckpointWaitsForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		checkExact(t, counter(t, noManifests{blob.NewMemory(), time.Now().Add(time.Minute)}, new(atomic.Int64)))
	})
}
