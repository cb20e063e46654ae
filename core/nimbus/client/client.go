// Package client calls Nimbus, for commands, Supervisors and workers. Nimbus's
// refusals come back as [protocol.Error].
//
// This package is Gust's own machinery, and is not for authors of topologies.
package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/internal/nimbuserr"
	"github.com/gust-stream/gust/internal/wire"
	"github.com/gust-stream/gust/thrift"
	"github.com/gust-stream/gust/thrift/gen/cluster"
)

// A Client is safe for concurrent use. It dials when it first needs to.
type Client struct{ conn *router }

// New returns a client of whichever Nimbus leads. Seeds are the addresses of some
// of the Nimbuses, as host:port.
func New(policy security.Policy, seeds ...string) *Client { return &Client{newRouter(policy, seeds)} }

// FromConfig returns a client for nimbus.seeds, with the identity in security.dir.
func FromConfig(values config.Values) (*Client, error) {
	r := values.Over(config.Defaults()).Reader()
	seeds := r.Addrs("nimbus.seeds", r.Int("nimbus.thrift.port", 0, 0, 65535))
	policy, err := security.ReadPolicy(values)
	if len(seeds) == 0 && r.Err() == nil {
		err = errors.New("setting nimbus.seeds: want at least one host")
	}
	return New(policy, seeds...), errors.Join(err, r.Err())
}

// Seeds returns the addresses that the client was given.
func (c *Client) Seeds() []string { return c.conn.seeds }

// Close closes the connections.
func (c *Client) Close() { c.conn.Close() }

// Generated clients are not safe for concurrent use, so each call has its own.
func (c *Client) operators() *cluster.OperatorsClient { return cluster.NewOperatorsClient(c.conn) }
func (c *Client) members() *cluster.MembersClient     { return cluster.NewMembersClient(c.conn) }

// fromThrift converts a refusal from its Thrift type to its Go type.
func fromThrift(err error) error {
	if refusal, ok := errors.AsType[*cluster.Refusal](err); ok {
		return &protocol.Error{Kind: protocol.Refusal(refusal.Kind), Msg: refusal.Msg}
	}
	if refusedAs(thrift.Misdirected, err) {
		return &protocol.Error{Kind: protocol.NotLeader, Msg: err.Error()}
	}
	if refusedAs(thrift.Denied, err) {
		return &security.Denial{Known: true, Reason: strings.TrimPrefix(err.Error(), new(security.Denial).Error())}
	}
	return err
}

func (c *Client) explain(err error) error {
	err = fromThrift(err)
	if denial, ok := errors.AsType[*security.Denial](err); ok {
		return denial
	}
	if _, refused := err.(*protocol.Error); refused || err == nil { //nolint:errorlint // joined refusals still need the addresses
		return err
	}
	return fmt.Errorf("calling Nimbus at %s: %w", c.conn, err)
}

// read makes a call that changes nothing, and so can be made again if the leader
// falls silent or is deposed.
func read[T any](ctx context.Context, c *Client, call func(context.Context) (any, error)) (T, error) {
	if c.conn.several() {
		first, cancel := context.WithTimeout(ctx, shortBeat)
		defer cancel()
		reply, err := call(first)
		if err == nil || errors.Is(err, errNoElection) {
			return result[T](c, reply, err)
		}
	}
	reply, err := call(ctx)
	return result[T](c, reply, err)
}

func result[T any](c *Client, reply any, err error) (none T, _ error) {
	if err != nil {
		return none, c.explain(err)
	}
	return wire.Twin[T](reply)
}

// Submit returns once the submission is stored. See [Client.AwaitRunning].
func (c *Client) Submit(ctx context.Context, s protocol.Submission) (protocol.Receipt, error) {
	request, err := wire.Twin[*cluster.Submission](s)
	if err != nil {
		return protocol.Receipt{}, protocol.Invalid.Errorf("topology %q: %v", s.Topology.Name, err)
	}
	reply, err := c.operators().GustSubmit(ctx, protocol.Version, request)
	receipt, err := result[protocol.Receipt](c, reply, err)
	return receipt, nimbuserr.OfChange(err, "gust describe "+s.Topology.Name)
}

// Rebalance returns once the change is stored. See [Client.AwaitRunning].
func (c *Client) Rebalance(ctx context.Context, r protocol.Rebalance) (protocol.Receipt, error) {
	request, err := wire.Twin[*cluster.Rebalance](r)
	if err != nil {
		return protocol.Receipt{}, protocol.Invalid.Errorf("topology %q: %v", r.Name, err)
	}
	reply, err := c.operators().GustRebalance(ctx, protocol.Version, request)
	receipt, err := result[protocol.Receipt](c, reply, err)
	return receipt, nimbuserr.OfChange(err, "gust describe "+r.Name)
}

// Kill drains a topology for at most wait, or [protocol.DefaultWait], and then
// removes it. It returns the topology's id at once. See [Client.AwaitGone].
func (c *Client) Kill(ctx context.Context, name string, wait time.Duration) (id string, err error) {
	id, err = c.operators().GustKill(ctx, protocol.Version, name, int64(wait))
	return id, nimbuserr.OfChange(c.explain(err), "gust list")
}

// SetActive starts or stops a topology's spouts.
func (c *Client) SetActive(ctx context.Context, name string, active bool) error {
	err := c.operators().GustSetActive(ctx, protocol.Version, name, active)
	return nimbuserr.OfChange(c.explain(err), "gust list")
}

// RemoveState deletes the checkpoints and dead letters that a killed topology left.
func (c *Client) RemoveState(ctx context.Context, name string) error {
	err := c.operators().GustRemoveState(ctx, protocol.Version, name)
	return nimbuserr.OfChange(c.explain(err), "gust state "+name)
}

// List returns the live Supervisors and the topologies.
func (c *Client) List(ctx context.Context) (protocol.Cluster, error) {
	return read[protocol.Cluster](ctx, c, func(ctx context.Context) (any, error) { return c.operators().GustList(ctx, protocol.Version) })
}

// Describe returns all that Nimbus knows of a topology.
func (c *Client) Describe(ctx context.Context, name string) (protocol.Description, error) {
	return read[protocol.Description](ctx, c, func(ctx context.Context) (any, error) {
		return c.operators().GustDescribeTopology(ctx, protocol.Version, name)
	})
}

// Drain starts to move the workers off the Supervisors with this id or host, and returns their ids.
// If drained is false, it lets those Supervisors have workers again. See [Client.AwaitEmpty].
func (c *Client) Drain(ctx context.Context, supervisor string, drained bool) ([]string, error) {
	ids, err := c.operators().GustDrain(ctx, protocol.Version, supervisor, drained)
	return ids, nimbuserr.OfChange(c.explain(err), "gust list")
}

// Job returns a topology as it runs, with its settings in their layers.
func (c *Client) Job(ctx context.Context, name string) (protocol.Job, error) {
	reply, err := c.operators().GustJob(ctx, protocol.Version, name)
	return result[protocol.Job](c, reply, err)
}
