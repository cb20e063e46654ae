package console

import (
	"context"
	"encoding/json"
	"net"
	"strconv"
	"time"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/internal/inspect"
	"github.com/gust-stream/gust/internal/java"
	"github.com/gust-stream/gust/internal/workerlog"
)

// A Remote is a real [Cluster]: Nimbus and its Supervisors.
type Remote struct {
	nimbus      *client.Client
	supervisors web.Client
	logs        *workerlog.Reader
}

// NewRemote returns the cluster behind a client, which the caller must close.
func NewRemote(nimbus *client.Client, policy security.Policy) *Remote {
	supervisors := web.NewClient(policy)
	return &Remote{nimbus, supervisors, workerlog.NewReader(nimbus, supervisors)}
}

// List implements [Cluster].
func (c *Remote) List(ctx context.Context) (protocol.Cluster, error) { return c.nimbus.List(ctx) }

// Describe implements [Cluster].
func (c *Remote) Describe(ctx context.Context, name string) (protocol.Description, error) {
	return c.nimbus.Describe(ctx, name)
}

// Topology implements [Cluster].
func (c *Remote) Topology(ctx context.Context, name string) (spec.Topology, error) {
	job, err := c.nimbus.Job(ctx, name)
	return shown(job), err
}

// shown returns a job's topology with all its settings, and without secrets.
func shown(job protocol.Job) spec.Topology {
	t := java.Redacted(job.Topology)
	t.Config = spec.Config(config.Values(spec.Merge(job.Defaults, t.Config, job.Overrides)).Concealed())
	for i := range t.Components {
		c := &t.Components[i]
		c.Config, c.Args = spec.Config(config.Values(c.Config).Concealed()), nil
		if c.Shell != nil {
			c.Shell = &spec.Shell{Command: config.ConcealArgs(c.Shell.Command), State: c.Shell.State}
		}
	}
	return t
}

// Workers implements [Cluster].
func (c *Remote) Workers(d protocol.Description) []inspect.Worker {
	return inspect.Remotes(c.supervisors, d)
}

// Logs implements [Cluster].
func (c *Remote) Logs(ctx context.Context, name, after string) (logs Logs, _ error) {
	cursor := workerlog.Cursor{}
	if after != "" && (json.Unmarshal([]byte(after), &cursor) != nil || cursor == nil) {
		return logs, errCursor
	}
	batch, err := c.logs.Next(ctx, name, lastLines, cursor)
	if err != nil {
		return logs, err
	}
	for _, lines := range batch.Lines {
		if lines.Text != "" {
			logs.Parts = append(logs.Parts, LogPart{net.JoinHostPort(lines.Host, strconv.Itoa(lines.Port)), lines.Text})
		}
	}
	next, err := json.Marshal(cursor)
	logs.Next, logs.Unseen = string(next), textOf(batch.Missing)
	return logs, err
}

var errCursor = protocol.Invalid.Errorf(`after: want the "next" of an earlier answer`)

// SetActive implements [Cluster].
func (c *Remote) SetActive(ctx context.Context, name string, active bool) error {
	if err := security.Need(ctx, security.Admin); err != nil {
		return err
	}
	return c.nimbus.SetActive(ctx, name, active)
}

// Rebalance implements [Cluster].
func (c *Remote) Rebalance(ctx context.Context, r protocol.Rebalance) (protocol.Receipt, error) {
	if err := security.Need(ctx, security.Admin); err != nil {
		return protocol.Receipt{}, err
	}
	return c.nimbus.Rebalance(ctx, r)
}

// Kill implements [Cluster].
func (c *Remote) Kill(ctx context.Context, name string, wait time.Duration) error {
	err := security.Need(ctx, security.Admin)
	if err == nil {
		_, err = c.nimbus.Kill(ctx, name, wait)
	}
	return err
}
