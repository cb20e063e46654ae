package client

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/nimbuserr"
)

// The clock is simulated, so the times are exact.
func TestASlowCallEndsOnlyWhenItsNimbusHasStalled(t *testing.T) {
	const callLength = time.Hour
	frozen := func(ctx context.Context, _ int) error {
		<-ctx.Done()
		return ctx.Err()
	}
	noHandshake := func(ctx context.Context, n int) error {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		return frozen(ctx, n)
	}
	for name, c := range map[string]struct {
		probe func(ctx context.Context, n int) error
		want  string
		after time.Duration
	}{
		"healthy":         {func(context.Context, int) error { return nil }, "", callLength},
		"frozen":          {frozen, "no answer for 10s", silenceLimit},
		"frozen with TLS": {noHandshake, "no answer for 10s", silenceLimit},
		"busy": {func(ctx context.Context, n int) error {
			if n%2 == 1 {
				return noHandshake(ctx, n)
			}
			return nil
		}, "", callLength},
		"without ZooKeeper": {func(context.Context, int) error {
			return protocol.NotLeader.Errorf("%s", nimbuserr.NoZooKeeper)
		}, nimbuserr.NoZooKeeper, probeEvery},
	} {
		synctest.Test(t, func(t *testing.T) {
			call, finish := context.WithCancel(t.Context())
			defer time.AfterFunc(callLength, finish).Stop()
			began, probes := time.Now(), 0
			time.Sleep(probeEvery)
			err := awaitStall(call, func(ctx context.Context) error {
				probes++
				return c.probe(ctx, probes)
			})
			if took := time.Since(began); took != c.after || (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: got %v after %v, want %q after %v", name, err, took, c.want, c.after)
			}
		})
	}
}
