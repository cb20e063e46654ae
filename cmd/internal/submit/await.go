package submit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/cmd/internal/terminal"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/thrift"
)

// Warn prints a receipt's warnings, but for those that came with the flags.
func Warn(log io.Writer, receipt protocol.Receipt, settings config.Values) {
	given, _ := config.Check(settings)
	for _, warning := range receipt.Warnings {
		if !slices.Contains(given, warning) {
			_, _ = fmt.Fprintln(log, "warning:", terminal.Safe(warning))
		}
	}
}

// patience is how long Await waits before it says what for.
const patience = 2 * time.Second

// Await waits until a change that Nimbus has accepted runs, and says how it runs.
// Reasons for a delay go to log.
func Await(ctx context.Context, nimbus *client.Client, receipt protocol.Receipt, log io.Writer) (outcome string, err error) {
	said := map[string]bool{"": true}
	say := func(prefix, line string) {
		if !said[line] {
			said[line] = true
			_, _ = fmt.Fprintln(log, prefix, terminal.Safe(line))
		}
	}
	var first, last protocol.Description
	began := time.Now()
	err = nimbus.AwaitRunning(ctx, receipt, func(d protocol.Description) {
		last = d
		if first.ID == "" {
			first = d
		}
		if time.Since(began) > patience && !d.Running {
			for _, reason := range delays(first, d) {
				say("waiting:", reason)
			}
		}
	})
	switch {
	case ctx.Err() != nil:
		return "", fmt.Errorf("stopped waiting; the cluster goes on with %s", receipt.Name)
	case err != nil && last.Failure != "":
		return "", fmt.Errorf("%w\nThe cluster keeps trying. Fix it and submit it with --replace, or remove it with \"gust kill\"", err)
	case err != nil:
		return "", err
	}
	for _, warning := range append([]string{last.Scheduling}, last.Warnings...) {
		if !slices.Contains(receipt.Warnings, warning) {
			say("warning:", warning)
		}
	}
	outcome = fmt.Sprintf("is running on %d workers", len(last.Workers))
	if len(last.Workers) == 1 {
		outcome = "is running on 1 worker"
	}
	if last.Status == protocol.Inactive {
		outcome += ", inactive"
	}
	return outcome, nil
}

// delays returns why a topology may not run yet: a lack of slots, and what the
// workers that are still starting have complained of since the first description.
func delays(first, now protocol.Description) []string {
	reasons := []string{now.Scheduling}
	for _, e := range slices.Backward(now.Errors) {
		starting := slices.ContainsFunc(now.Workers, func(w protocol.WorkerInfo) bool {
			return w.Host == e.Host && w.Port == e.Port && w.Phase == protocol.Starting
		})
		if starting && (len(first.Errors) == 0 || e.Time.After(first.Errors[0].Time)) {
			line, _, _ := strings.Cut(e.Text, "\n")
			reasons = append(reasons, fmt.Sprintf("the worker at %s:%d says: %s", e.Host, e.Port, line))
		}
	}
	if len(reasons) > 1 && slices.ContainsFunc(now.Workers, func(w protocol.WorkerInfo) bool { return w.Supervisor != now.Workers[0].Supervisor }) {
		reasons = append(reasons, "if workers cannot reach each other, check their Supervisors' supervisor.bind and storm.local.hostname")
	}
	return reasons
}

// Explain says what to do about a Nimbus that cannot be reached.
func Explain(nimbus *client.Client, err error) error {
	if _, ok := errors.AsType[*thrift.NotSentError](err); !ok {
		return err
	}
	if config.Loopback(nimbus.Seeds()[0]) {
		return fmt.Errorf("%w\nStart a cluster with \"gust dev\", or name one with -c nimbus.seeds=HOST", err)
	}
	return fmt.Errorf("%w\nIf Nimbus runs there, check its nimbus.bind: without that, it listens on loopback only", err)
}
