package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
)

const awaitEvery = 50 * time.Millisecond

// AwaitRunning returns once the topology runs as the receipt promised, or with
// the reason why it does not. A topology that has no slot yet is waited for. Each
// description goes to progress, unless that is nil.
func (c *Client) AwaitRunning(ctx context.Context, r protocol.Receipt, progress func(protocol.Description)) error {
	return poll(ctx, func() (bool, error) {
		d, err := c.Describe(ctx, r.Name)
		if err == nil && progress != nil {
			progress(d)
		}
		switch {
		case err != nil:
			return true, err
		case d.ID != r.ID || d.Status == protocol.Killed:
			return true, protocol.NotAlive.Errorf("topology %q was killed", r.Name)
		case d.Rejected == r.Revision:
			return true, fmt.Errorf("the new version of topology %q cannot start, so the old one goes on: %s", r.Name, d.Rejection)
		case d.Failure != "" && d.Status != protocol.Rebalancing:
			return true, fmt.Errorf("topology %q cannot run: %s", r.Name, d.Failure)
		}
		return d.Running && d.Revision >= r.Revision, nil
	})
}

// AwaitGone returns once a killed topology's workers have ended and its name is free.
func (c *Client) AwaitGone(ctx context.Context, name, id string) error {
	return poll(ctx, func() (bool, error) {
		d, err := c.Describe(ctx, name)
		if errors.Is(err, protocol.NotAlive) {
			return true, nil
		}
		return err != nil || d.ID != id, err
	})
}

// AwaitEmpty returns once drained Supervisors have no workers, and the topologies
// that have moved have started. It calls waiting with each reason for a delay.
func (c *Client) AwaitEmpty(ctx context.Context, supervisors []string, waiting func(string)) error {
	return poll(ctx, func() (bool, error) {
		cluster, err := c.List(ctx)
		if err != nil {
			return true, err
		}
		done := true
		for _, t := range cluster.Topologies {
			d, err := c.Describe(ctx, t.Name)
			if err != nil && !errors.Is(err, protocol.NotAlive) {
				return true, err
			}
			stays := slices.ContainsFunc(d.Workers, func(w protocol.WorkerInfo) bool { return slices.Contains(supervisors, w.Supervisor) })
			starting := slices.ContainsFunc(d.Workers, func(w protocol.WorkerInfo) bool { return w.Phase == protocol.Starting })
			if stays && d.Status != protocol.Rebalancing && d.Scheduling != "" {
				waiting(t.Name + ": " + d.Scheduling)
			}
			done = done && !stays && (!starting || d.Failure != "")
		}
		return done, nil
	})
}

func poll(ctx context.Context, try func() (done bool, err error)) error {
	for {
		if done, err := try(); done {
			return err
		}
		select {
		case <-time.After(awaitEvery):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
