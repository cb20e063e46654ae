package jar

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/gust-stream/gust/cmd/internal/submit"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/internal/java"
	"github.com/gust-stream/gust/internal/nimbuserr"
)

// A cluster is the target that submits, as "gust submit" does.
type cluster struct {
	*session
	nimbus *client.Client
	// failedToStart is set if Nimbus has accepted a topology that could not start.
	failedToStart atomic.Bool
}

func newCluster(s *session, settings config.Values) (*cluster, error) {
	nimbus, err := client.FromConfig(settings)
	return &cluster{session: s, nimbus: nimbus}, err
}

func (c *cluster) Call(ctx context.Context, method string, args, result apache.TStruct) (apache.ResponseMeta, error) {
	meta, err := c.nimbus.Storm().Client_().Call(ctx, method, args, result)
	if denial, ok := errors.AsType[*security.Denial](err); ok { // Nimbus is there, so the advice below would mislead.
		return meta, denial
	}
	if err != nil {
		err = submit.Explain(c.nimbus, fmt.Errorf("calling Nimbus at %s: %w", strings.Join(c.nimbus.Seeds(), ", "), err))
	}
	if slices.Contains(changeCalls, method) {
		err = nimbuserr.OfChange(err, "gust list")
	}
	return meta, err
}

// changeCalls are Storm's calls that change a running topology.
var changeCalls = []string{"killTopology", "killTopologyWithOpts", "activate", "deactivate", "rebalance"}

func (c *cluster) unreadable(name string, reason error) error {
	return fmt.Errorf("topology %q: %w", name, reason)
}

func (c *cluster) submit(ctx context.Context, s protocol.Submission, source submit.Source) error {
	receipt, err := c.send(ctx, s, source)
	if err != nil {
		return err
	}
	if own := config.Values(s.Topology.Config).Reader().Strings("nimbus.seeds"); len(own) > 0 && c.Overrides["nimbus.seeds"] == nil {
		_, _ = fmt.Fprintf(c.Log, "warning: the program's own nimbus.seeds do not choose the cluster, and %s has gone to %s: use -c nimbus.seeds=%s\n",
			receipt.Name, c.nimbus.Seeds()[0], strings.Join(own, ","))
	}
	return c.report(ctx, receipt)
}

func (c *cluster) report(ctx context.Context, receipt protocol.Receipt) error {
	err := c.Options.Report(ctx, c.nimbus, receipt, c.Log)
	if err != nil {
		c.failedToStart.Store(true)
	}
	return err
}

func (c *cluster) send(ctx context.Context, s protocol.Submission, source submit.Source) (protocol.Receipt, error) {
	// Nimbus would refuse the same, but only after the upload.
	if problems := java.Check(asItRuns(s)); len(problems) > 0 {
		return protocol.Receipt{}, fmt.Errorf("topology %q cannot run on Gust:\n%s", s.Topology.Name, list(problems))
	}
	receipt, err := c.Options.Send(ctx, c.nimbus, s, source)
	if err != nil {
		return receipt, submit.Explain(c.nimbus, err)
	}
	submit.Warn(c.Log, receipt, c.Settings)
	return receipt, nil
}

// outcome returns the program's exit status, or 1 if a topology could not start. A program that was
// written for Storm does not expect that failure, and may ignore it.
func (c *cluster) outcome(status int) error {
	switch {
	case status != 0:
		return Exit(status)
	case c.failedToStart.Load():
		return Exit(1)
	}
	return nil
}

// list formats problems as a list, with each remedy on its own line.
func list(problems []java.Problem) string {
	var lines []string
	for _, p := range problems {
		lines = append(lines, "  - "+strings.ReplaceAll(p.What, "\n", "\n    "))
		if p.Remedy != "" {
			lines = append(lines, "    Remedy: "+p.Remedy)
		}
	}
	return strings.Join(lines, "\n")
}
