package member

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/disk"
	"github.com/gust-stream/gust/internal/slotdir"
)

// supersededWait is how long a worker that finds a later epoch in the store waits for Nimbus
// to announce that epoch. After that time the worker fails.
const supersededWait = 5 * time.Second

var errSignalled = errors.New("the worker was stopped by a signal")

// Serve runs the topology as Nimbus says, and returns why it has stopped: pass
// that to [Exit]. The end of ctx closes the worker without a drain, which would
// stop the other workers too.
func (m *Member) Serve(ctx context.Context, topology *core.Topology) error {
	defer context.AfterFunc(ctx, func() { m.end(errSignalled) })()
	err := disk.Explain(m.serve(topology))
	if m.ctx.Err() != nil {
		return context.Cause(m.ctx)
	}
	m.reportFailure(err)
	return err
}

func (m *Member) serve(topology *core.Topology) error {
	job := m.Job()
	for key, value := range job.Overrides {
		topology.Set(key, value)
	}
	built, err := spec.Of(topology)
	if err != nil {
		return err
	}
	if err := spec.Difference(job.Topology, built); err != nil {
		return fmt.Errorf("this worker has built another topology than was submitted: %w. The same arguments must give the same graph on every machine", err)
	}
	for _, key := range []string{security.DirKey, security.OpenKey} { // The topology's DRPC functions connect and listen as the worker does.
		topology.Set(key, m.order.Security[key])
	}
	go beat(m.dir)
	defer m.dropPreloaded()
	for m.ctx.Err() == nil {
		ctx, a := m.begin()
		if a.Current == nil {
			m.prepare(ctx, topology, a)
			m.wait(m.ctx)
		} else if err := m.place(ctx, topology, a); err != nil {
			return err
		}
	}
	return nil
}

// begin returns the latest assignment, and a context that ends with its epoch.
func (m *Member) begin() (ctx context.Context, a protocol.Assignment) {
	m.update(func() {
		m.abandon()
		ctx, m.abandon = context.WithCancel(m.ctx)
		a = m.assignment
		m.epoch, m.phase, m.unreachable = 0, protocol.Starting, nil
		if a.Current != nil {
			m.epoch = a.Current.Epoch
		}
	})
	m.store(a)
	return ctx, a
}

// store saves an assignment for a restart. A write that waits for disk space is dropped if a later write begins.
func (m *Member) store(a protocol.Assignment) {
	m.toStore.Store(&a)
	err := writeWhenPossible(func() error {
		m.storing.Lock()
		defer m.storing.Unlock()
		if m.toStore.Load() != &a {
			return nil
		}
		return m.dir.Write(slotdir.Assignment, a)
	})
	if err != nil {
		slog.Warn("this worker cannot restart while Nimbus is down", "cause", err)
	}
}

func (m *Member) wait(ctx context.Context) {
	select {
	case <-m.assigned:
	case <-ctx.Done():
	}
}

// place runs one placement until its context ends, or it fails.
func (m *Member) place(ctx context.Context, topology *core.Topology, a protocol.Assignment) error {
	err := m.run(ctx, topology, a)
	if errors.Is(err, worker.ErrSuperseded) {
		select {
		case <-ctx.Done():
		case <-time.After(supersededWait):
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (m *Member) run(ctx context.Context, topology *core.Topology, a protocol.Assignment) error {
	listener, err := net.Listen("tcp", net.JoinHostPort(m.order.Bind, strconv.Itoa(m.order.Port)))
	if err != nil {
		return fmt.Errorf("%w (the Supervisor's settings supervisor.slots.ports and supervisor.bind move this port)", err)
	}
	if listener, err = m.policy.Listen(listener, security.Cluster); err != nil {
		return err
	}
	options := m.options(a, a.Current)
	options.Cluster.Listener = listener
	options.Preloaded = m.preloaded
	m.preloaded = nil
	options.Unreachable = func(addrs []string) {
		m.update(func() {
			if ctx.Err() == nil { // A late call must not count for the next epoch.
				m.unreachable = addrs
			}
		})
	}
	options.Trial = m.beginTrial(a)
	slog.Info("starting", "epoch", a.Current.Epoch, "worker", a.Current.Self+1, "of", len(a.Current.Addrs),
		"tasks", len(options.Cluster.Peers[a.Current.Self].Tasks))
	w, err := worker.Start(ctx, topology, options)
	if err != nil {
		return err
	}
	defer func() {
		m.update(func() { m.worker = nil })
		if err := w.Close(); err != nil {
			slog.Warn("closing", "cause", err)
		}
	}()
	slog.Info("running")
	m.update(func() { m.worker, m.phase, m.active = w, protocol.Running, a.Active })
	return m.follow(ctx, topology, w, a)
}

func (m *Member) options(a protocol.Assignment, p *protocol.Placement) worker.Options {
	cluster := &worker.Cluster{Topology: a.Job.ID, Epoch: p.Epoch, Self: p.Self, Security: m.policy}
	for i, tasks := range p.Tasks() {
		cluster.Peers = append(cluster.Peers, worker.Peer{Addr: p.Addrs[i], Tasks: tasks})
	}
	return worker.Options{
		DataDir: m.dir.Path(slotdir.Data), Logger: slog.New(m.errors.Collect(slog.Default().Handler())),
		// Without drpc.servers, the server is on this machine, as it is for callers.
		Config:      spec.Merge(spec.Config{"drpc.servers": "127.0.0.1"}, a.Job.Defaults, a.Job.Topology.Config),
		Parallelism: p.Parallelism, Inactive: !a.Active, Cluster: cluster,
	}
}

// follow applies the changes that keep the epoch. A topology that has ended stays
// up, to answer queries.
func (m *Member) follow(ctx context.Context, topology *core.Topology, w *worker.Worker, applied protocol.Assignment) error {
	ended := make(chan error, 1)
	go func() { ended <- w.Wait() }()
	for draining, finished := false, false; ; {
		a := m.latest()
		if ctx.Err() != nil {
			return nil
		}
		if a.Active != applied.Active || a.Drain != applied.Drain || a.Trial != applied.Trial {
			w.SetActive(a.Active)
			m.store(a)
			m.update(func() { m.active = a.Active })
		}
		applied = a
		if a.Drain && !draining {
			slog.Info("draining")
			draining = true
			w.Drain()
		}
		m.prepare(ctx, topology, a)
		if draining && finished {
			m.update(func() { m.phase = protocol.Drained })
		}
		select {
		case <-ctx.Done():
		case <-m.assigned:
		case err := <-ended:
			finished = true
			if err != nil {
				return err
			}
		}
	}
}
