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
)

// Warn prints a receipt's warnings, except for those that were already printed when the flags were read.
func Warn(log io.Writer, receipt protocol.Receipt, settings config.Values) {
	given, _ := config.Check(settings)
	for _, warning := range receipt.Warnings {
		if !slices.Contains(given, warning) {
			_, _ = fmt.Fprintln(log, "warning:", terminal.Safe(warning))
		}
	}
}

// quietWait is how long Await waits before it prints the reasons for a delay.
const quietWait = 2 * time.Second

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
	progress := func(d protocol.Description) {
		last = d
		if first.ID == "" {
			first = d
		}
		if time.Since(began) > quietWait && !d.Running {
			for _, reason := range delays(first, d) {
				say("waiting:", reason)
			}
		}
	}
	err = Wait(ctx, nimbus, log, "gust describe "+receipt.Name, func() error { return nimbus.AwaitRunning(ctx, receipt, progress) })
	switch {
	case err != nil && last.Failure != "" && !errors.Is(err, errStoppedWaiting):
		return "", fmt.Errorf("%w\nThe cluster keeps trying. Fix it, then run \"gust submit --replace\". Or remove it with \"gust kill\"", err)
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
// workers that are still starting have reported since the first description.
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
