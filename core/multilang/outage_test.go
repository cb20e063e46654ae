//go:build integration

package multilang_test

import (
	"testing"
	"time"

	"github.com/gust-stream/gust/core/multilang"
	"github.com/gust-stream/gust/internal/testing/bolttest"
)

func TestASilentChildIsAnOutageUntilItIsReplaced(t *testing.T) {
	t.Parallel()
	r, err := tryStart(t, pipeline(scripted(t, "bolt"), new(record).sink(nil), "hang").Set(multilang.Timeout, 12*time.Second))
	if err != nil {
		t.Fatal(err)
	}
	bolttest.AwaitOutage(t, r.Worker, "its child process: ", "has been silent for")
	bolttest.AwaitNoOutage(t, r.Worker)
}
