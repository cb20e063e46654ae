package client

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/wire"
	"github.com/gust-stream/gust/storage/blob"
	"github.com/gust-stream/gust/thrift/gen/cluster"
)

const (
	retryEvery = 250 * time.Millisecond
	// beatTimeout ends a call to a Nimbus whose machine has vanished.
	beatTimeout = 10 * time.Second
	// shortBeat replaces beatTimeout if there are several Nimbuses, because another may have taken over.
	shortBeat = 4 * time.Second
)

// A Member is a Supervisor or a worker. It sends reports of type R, and receives orders of type O.
// Its functions are called one at a time and must not block, since they delay the heartbeat.
type Member[R, O any] struct {
	// Report is called for each heartbeat.
	Report func() R
	// Changed asks for a heartbeat at once. It should have a buffer of one.
	Changed <-chan struct{}
	// Apply is called with the first orders, and whenever they change.
	Apply func(O)
	// Outcome, if set, is called with the result of each of a Supervisor's heartbeats.
	Outcome func(error)
	Log     *slog.Logger
}

// Supervise sends a Supervisor's heartbeats and passes on its orders, through any
// outage, until ctx ends or Nimbus refuses it as [protocol.Incompatible].
func (c *Client) Supervise(ctx context.Context, m Member[protocol.SupervisorReport, protocol.Orders]) error {
	var orders protocol.Orders
	started, probe := time.Now(), storeProbe{done: make(chan struct{}, 1)}
	return c.follow(ctx, m.Log, m.Changed, probe.done, func(ctx context.Context) error {
		report := m.Report()
		report.UptimeSecs = int(time.Since(started).Seconds())
		report.StoreToken, report.StoreError = probe.result()
		request, err := wire.Twin[*cluster.SupervisorReport](report)
		if err != nil {
			return err
		}
		reply, err := c.members().GustSupervise(ctx, protocol.Version, request, orders.Version)
		if m.Outcome != nil && !errors.Is(err, context.Canceled) {
			m.Outcome(c.explain(err))
		}
		if err != nil {
			return c.explain(err)
		}
		if reply.Orders != nil {
			if orders, err = wire.Twin[protocol.Orders](reply.Orders); err != nil {
				return err
			}
			m.Apply(orders)
		}
		probe.ensure(orders.Store, orders.StoreToken)
		return nil
	})
}

// Work is Supervise for a worker.
func (c *Client) Work(ctx context.Context, m Member[protocol.WorkerReport, protocol.Assignment]) error {
	var last protocol.Assignment
	started := time.Now()
	return c.follow(ctx, m.Log, m.Changed, nil, func(ctx context.Context) error {
		report := m.Report()
		report.UptimeSecs = int(time.Since(started).Seconds())
		request, err := wire.Twin[*cluster.WorkerReport](report)
		if err != nil {
			return err
		}
		reply, err := c.members().GustWork(ctx, protocol.Version, request, last.Version)
		if err != nil || reply.Assignment == nil {
			return c.explain(err)
		}
		assignment, err := wire.Twin[protocol.Assignment](reply.Assignment)
		if err != nil {
			return err
		}
		if last.Version != "" && !assignment.Dismissed {
			assignment.Job = last.Job
		}
		last = assignment
		m.Apply(assignment)
		return nil
	})
}

// Report sends one heartbeat and ignores the answer. It is for the final report of a worker
// that is about to exit.
func (c *Client) Report(ctx context.Context, report protocol.WorkerReport) error {
	request, err := wire.Twin[*cluster.WorkerReport](report)
	if err == nil {
		_, err = c.members().GustWork(ctx, protocol.Version, request, "")
	}
	return c.explain(err)
}

// follow repeats a heartbeat, which Nimbus holds until it has news or the next is due.
func (c *Client) follow(ctx context.Context, log *slog.Logger, changed, probed <-chan struct{}, beat func(context.Context) error) error {
	log = cmp.Or(log, slog.Default())
	for failing := false; ; {
		timeout := beatTimeout
		if c.conn.several() {
			timeout = shortBeat
		}
		call, cancel := context.WithTimeout(ctx, timeout)
		ended := make(chan error, 1)
		go func() { ended <- beat(call) }()
		err := awaitBeat(ended, changed, probed, cancel)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, protocol.Incompatible):
			return err
		case errors.Is(err, context.Canceled):
		case err != nil:
			if !failing {
				log.Warn("heartbeats fail; what runs goes on", "cause", err)
			}
			failing = true
			time.Sleep(retryEvery)
		case failing:
			failing = false
			log.Info("heartbeats get through again")
		}
	}
}

// awaitBeat cancels a call when there is a new report to send. It gives the call a
// moment first, so that frequent changes cannot keep every call from arriving.
func awaitBeat(ended <-chan error, changed, probed <-chan struct{}, cancel func()) error {
	defer cancel()
	moment := time.After(20 * time.Millisecond)
	select {
	case err := <-ended:
		return err
	case <-changed:
	case <-probed:
	}
	select {
	case err := <-ended:
		return err
	case <-moment:
		cancel()
		return <-ended
	}
}

// A storeProbe finds out whether this machine sees Nimbus's blob store. It has its own
// goroutine, because a store may hang.
type storeProbe struct {
	busy atomic.Bool
	// last holds the token that was read, and the text of the error. One of the two is empty.
	last atomic.Pointer[[2]string]
	done chan struct{}
}

func (p *storeProbe) result() (token, failure string) {
	if last := p.last.Load(); last != nil {
		return last[0], last[1]
	}
	return "", ""
}

func (p *storeProbe) ensure(location, want string) {
	if token, _ := p.result(); token == want || p.busy.Swap(true) {
		return
	}
	go func() {
		defer p.busy.Store(false)
		var found [2]string
		if token, err := readToken(location); err != nil {
			found[1] = err.Error()
		} else {
			found[0] = string(token)
		}
		if last := p.last.Swap(&found); last == nil || *last != found {
			select {
			case p.done <- struct{}{}:
			default:
			}
		}
	}()
}

func readToken(location string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), beatTimeout)
	defer cancel()
	store, err := blob.Open(location)
	if err != nil {
		return nil, err
	}
	return blob.ReadAll(ctx, store, protocol.TokenBlob)
}
