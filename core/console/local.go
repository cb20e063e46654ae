package console

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/inspect"
)

// A Local is a [Cluster] of one topology that runs in this process. It has no Nimbus
// and no Supervisor, and refuses to rebalance or kill.
type Local struct {
	job     protocol.Job
	layout  spec.Layout
	started time.Time
	errors  inspect.ErrorLog
	lines   lineLog
	watched *inspect.Local
	// worker is nil while the topology starts.
	worker atomic.Pointer[worker.Worker]

	mu       sync.Mutex
	inactive bool
	events   []protocol.Event
}

const (
	localHost  = "localhost"
	keptEvents = 50
)

// NewLocal returns the cluster of a topology that is about to start. The topology's own settings override
// the given ones. Give its worker [Local.Logger], and then call [Local.Attach]. It samples metrics until ctx ends.
func NewLocal(ctx context.Context, topology *core.Topology, settings map[string]any) (*Local, error) {
	plain, err := spec.Of(topology)
	if err != nil {
		return nil, err
	}
	l := &Local{started: time.Now()}
	l.job = protocol.Job{ID: fmt.Sprint(plain.Name, "-1-", l.started.Unix()), Topology: plain, Defaults: settings}
	if l.layout, err = plain.Layout(); err != nil {
		return nil, err
	}
	l.note("started")
	l.watched = inspect.Watch(ctx, l.worker.Load)
	return l, nil
}

// Logger returns a logger that writes to next, and also keeps the latest lines and errors.
func (l *Local) Logger(next *slog.Logger) *slog.Logger {
	return slog.New(l.errors.Collect(slog.NewMultiHandler(next.Handler(), slog.NewTextHandler(&l.lines, nil))))
}

// Attach sets the worker once it has started. Call it with nil before the worker closes.
func (l *Local) Attach(w *worker.Worker) { l.worker.Store(w) }

func (l *Local) note(text string) {
	l.events = append(l.events[max(0, len(l.events)+1-keptEvents):], protocol.Event{Time: time.Now(), Text: text})
}

func (l *Local) check(name string) error {
	if name != l.job.Topology.Name {
		return protocol.NotAlive.Errorf("there is no topology %.300q; this process runs %q", name, l.job.Topology.Name)
	}
	return nil
}

// List implements [Cluster].
func (l *Local) List(ctx context.Context) (protocol.Cluster, error) {
	d, err := l.Describe(ctx, l.job.Topology.Name)
	return protocol.Cluster{UptimeSecs: d.UptimeSecs, Topologies: []protocol.Summary{d.Summary}}, err
}

// Describe implements [Cluster].
func (l *Local) Describe(_ context.Context, name string) (d protocol.Description, _ error) {
	if err := l.check(name); err != nil {
		return d, err
	}
	status := worker.Status{Restarting: true}
	if w := l.worker.Load(); w != nil {
		status = w.Status()
	}
	d.Summary = protocol.Summary{
		ID: l.job.ID, Name: name, Status: protocol.Active, UptimeSecs: int(time.Since(l.started) / time.Second),
		Workers: 1, Tasks: l.layout.Count(), Running: !status.Restarting,
	}
	d.Revision, d.Checkpoint, d.Rollbacks, d.Errors = 1, int64(status.Checkpoint), status.Rollbacks, l.errors.Latest()
	slices.Reverse(d.Errors)
	for _, c := range l.layout.Components {
		d.Components = append(d.Components, protocol.ComponentInfo{
			ID: c.ID, Spout: c.Spout, FirstTask: c.First, Parallelism: c.Count, Counts: protocol.Counts(status.Components[c.ID]),
		})
	}
	self := protocol.WorkerInfo{ID: "local", Host: localHost, PID: os.Getpid(), Phase: protocol.Running, UptimeSecs: d.UptimeSecs}
	if status.Restarting {
		self.Phase = protocol.Starting
	}
	for task := range d.Tasks {
		self.Tasks = append(self.Tasks, task+1)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	d.Workers, d.Events = []protocol.WorkerInfo{self}, slices.Clone(l.events)
	if l.inactive {
		d.Status = protocol.Inactive
	}
	return d, nil
}

// Topology implements [Cluster].
func (l *Local) Topology(_ context.Context, name string) (spec.Topology, error) {
	return shown(l.job), l.check(name)
}

// Workers implements [Cluster].
func (l *Local) Workers(protocol.Description) []inspect.Worker { return []inspect.Worker{l.watched} }

// Logs implements [Cluster].
func (l *Local) Logs(_ context.Context, name, after string) (Logs, error) {
	if err := l.check(name); err != nil {
		return Logs{}, err
	}
	return l.lines.read(after)
}

func (l *Local) mayChange(ctx context.Context, name string) error {
	if err := security.Need(ctx, security.Admin); err != nil {
		return err
	}
	return l.check(name)
}

// SetActive implements [Cluster].
func (l *Local) SetActive(ctx context.Context, name string, active bool) error {
	if err := l.mayChange(ctx, name); err != nil {
		return err
	}
	w := l.worker.Load()
	if w == nil {
		return protocol.Busy.Errorf("topology %q is starting", name)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.inactive == active {
		l.inactive = !active
		w.SetActive(active)
		l.note(map[bool]string{true: "activated", false: "deactivated"}[active])
	}
	return nil
}

// Rebalance implements [Cluster].
func (l *Local) Rebalance(ctx context.Context, r protocol.Rebalance) (protocol.Receipt, error) {
	return protocol.Receipt{}, l.refuse(ctx, r.Name, "start it again with another parallelism")
}

// Kill implements [Cluster].
func (l *Local) Kill(ctx context.Context, name string, _ time.Duration) error {
	return l.refuse(ctx, name, "stop it with Ctrl-C")
}

func (l *Local) refuse(ctx context.Context, name, instead string) error {
	if err := l.mayChange(ctx, name); err != nil {
		return err
	}
	return protocol.Invalid.Errorf(`this needs a cluster, and %q runs in one process: %s, or submit it to "gust dev"`, name, instead)
}
