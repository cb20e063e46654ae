package submit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/gust-stream/gust/cmd/internal/terminal"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/internal/nimbuserr"
	"github.com/gust-stream/gust/thrift"
)

const (
	// outageLimit is how long a wait goes on without Nimbus. It is enough for a restart or an election.
	outageLimit = time.Minute
	retryEvery  = 250 * time.Millisecond
)

var errStoppedWaiting = errors.New("stopped waiting")

// Wait calls await, which waits for the effect of a change that Nimbus has already stored. If Nimbus goes
// away, Wait says so on log, and calls await again when Nimbus is back. If Wait is interrupted or gives up,
// its error says that the change goes on, and names check, the command that shows its progress.
func Wait(ctx context.Context, nimbus *client.Client, log io.Writer, check string, await func() error) error {
	err := await()
	for isOutage(err) && ctx.Err() == nil {
		_, _ = fmt.Fprintf(log, "waiting for Nimbus, which has stored the change: %s\n", terminal.Safe(err.Error()))
		if err = awaitNimbus(ctx, nimbus); err != nil {
			break
		}
		err = await()
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("%w. The change is stored, and the cluster goes on with it. Check with %q", errStoppedWaiting, check)
	case isOutage(err):
		return fmt.Errorf("%w after %v without Nimbus: %w\nThe change is stored, and goes on when Nimbus is back. Check with %q",
			errStoppedWaiting, outageLimit, err, check)
	}
	return err
}

// isOutage reports whether a call has failed only because no Nimbus can serve it now.
func isOutage(err error) bool {
	if errors.As(err, new(*security.Denial)) {
		return false
	}
	return errors.Is(err, protocol.NotLeader) || errors.Is(err, nimbuserr.ErrMayHaveRun) || errors.Is(err, context.DeadlineExceeded) ||
		errors.As(err, new(*thrift.NotSentError))
}

// awaitNimbus returns nil once Nimbus answers, or the last error after outageLimit.
func awaitNimbus(ctx context.Context, nimbus *client.Client) error {
	giveUp := time.Now().Add(outageLimit)
	for {
		select {
		case <-time.After(retryEvery):
		case <-ctx.Done():
			return ctx.Err()
		}
		if _, err := nimbus.List(ctx); !isOutage(err) || time.Now().After(giveUp) {
			return err
		}
	}
}

// Explain adds advice to the error of a command that has found no Nimbus at all.
func Explain(nimbus *client.Client, err error) error {
	if !errors.Is(err, nimbuserr.ErrNeverReached) {
		return err
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded): // A port that nothing listens on refuses at once.
		return fmt.Errorf("%w\nNimbus did not answer in time. It may be frozen, overloaded or behind a firewall", err)
	case config.Loopback(nimbus.Seeds()[0]):
		return fmt.Errorf("%w\nStart a cluster with \"gust dev\", or name one with -c nimbus.seeds=HOST", err)
	}
	return fmt.Errorf("%w\nIf Nimbus runs there, check its nimbus.bind: without that, it listens on loopback only", err)
}
