package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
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
}

// NewRemote returns the cluster behind a client, which stays the caller's to close.
func NewRemote(nimbus *client.Client, policy security.Policy) *Remote {
	return &Remote{nimbus, web.NewClient(policy)}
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
	places := map[string][]workerlog.LogPart{} // by Supervisor
	if after != "" && (json.Unmarshal([]byte(after), &places) != nil || places == nil) {
		return logs, errPlace
	}
	cluster, err := c.List(ctx)
	if err != nil {
		return logs, err
	}
	read, errs := make([][]workerlog.LogPart, len(cluster.Supervisors)), make([]error, len(cluster.Supervisors))
	var asking sync.WaitGroup
	for i, machine := range cluster.Supervisors {
		asking.Go(func() {
			read[i], errs[i] = workerlog.Read(ctx, c.supervisors, machine.Addr, name, lastLines, places[machine.ID])
		})
	}
	asking.Wait()
	for i, machine := range cluster.Supervisors {
		if errs[i] != nil {
			errs[i] = fmt.Errorf("the Supervisor at %s: %w", machine.Addr, errs[i])
		}
		for j, part := range read[i] {
			if part.Text != "" {
				logs.Parts = append(logs.Parts, LogPart{net.JoinHostPort(machine.Host, strconv.Itoa(part.Port)), part.Text})
			}
			read[i][j].Text, places[machine.ID] = "", read[i]
		}
	}
	if err := errors.Join(errs...); err != nil {
		logs.Unseen = err.Error()
	}
	next, err := json.Marshal(places)
	logs.Next = string(next)
	return logs, err
}

var errPlace = protocol.Invalid.Errorf(`after: want the "next" of an earlier answer`)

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
