// Package member makes this process a worker of a cluster. It follows Nimbus's
// assignments, sends heartbeats, and runs each placement on the engine.
//
// It needs Nimbus only for its first assignment, and does not need its Supervisor at all.
package member

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/inspect"
	"github.com/gust-stream/gust/internal/slotdir"
)

// nimbusWait is how long a restarted worker waits for Nimbus before it uses its stored
// assignment. It also limits the wait for the final report.
const nimbusWait = 200 * time.Millisecond

// A Member is this process's part in a cluster.
type Member struct {
	dir    slotdir.Dir
	order  slotdir.Order
	policy security.Policy
	nimbus *client.Client
	errors inspect.ErrorLog
	// ctx ends when the worker is dismissed, or refused by Nimbus.
	ctx context.Context
	end context.CancelCauseFunc

	// assigned signals that the assignment has changed.
	assigned chan struct{}
	// reportChanged asks for a heartbeat at once.
	reportChanged chan struct{}
	// kept is closed, by keep, once Nimbus has assigned a placement that is not on trial.
	kept chan struct{}
	keep func()

	// preloaded is the state that was fetched for the next start. Only Serve's goroutine uses it.
	preloaded *worker.Preloaded

	// storing is held while the assignment's file is written.
	storing sync.Mutex
	// toStore is the assignment that the file should hold.
	toStore atomic.Pointer[protocol.Assignment]

	mu         sync.Mutex
	assignment protocol.Assignment
	// prepared is the last epoch whose state was preloaded.
	prepared int64
	epoch    int64
	// abandon ends the run of the current epoch.
	abandon context.CancelFunc
	phase   protocol.Phase
	active  bool
	trial   protocol.Trial
	// worker is nil until the current epoch's run has started.
	worker *worker.Worker
	// unreachable are the peers that this epoch's run has failed to connect to.
	unreachable []string
}

var errDismissed = errors.New("dismissed")

// Join starts the heartbeats, and returns once the worker knows its job.
func Join() (*Member, error) {
	m := &Member{
		dir: slot, assigned: make(chan struct{}, 1), reportChanged: make(chan struct{}, 1),
		phase: protocol.Starting, abandon: func() {}, kept: make(chan struct{}),
	}
	m.keep = sync.OnceFunc(func() { close(m.kept) })
	if err := m.dir.Read(slotdir.OrderFile, &m.order); err != nil {
		return nil, err
	}
	startHousekeeping(m.order)
	var err error
	if m.policy, err = security.ReadPolicy(m.order.Security); err != nil {
		return nil, err
	}
	m.nimbus = client.New(m.policy, m.order.Seeds...)
	m.ctx, m.end = context.WithCancelCause(context.Background())

	var timeout <-chan time.Time
	if err := m.dir.Read(slotdir.Assignment, &m.assignment); err == nil {
		timeout = time.After(nimbusWait)
	} else if !errors.Is(err, fs.ErrNotExist) {
		slog.Warn("forgetting the last assignment", "cause", err)
	}
	go func() {
		m.end(m.nimbus.Work(m.ctx, client.Member[protocol.WorkerReport, protocol.Assignment]{Report: m.report, Changed: m.reportChanged, Apply: m.apply}))
	}()
	select {
	case <-m.assigned:
	case <-timeout:
	case <-m.ctx.Done():
		return nil, context.Cause(m.ctx)
	}
	go m.limitMemory()
	if err := m.serveInspection(); err != nil {
		slog.Warn("this worker cannot serve metrics", "cause", err)
	}
	return m, nil
}

// Job returns the topology as it was submitted, with this machine's copies of its jars on the class path.
func (m *Member) Job() protocol.Job { return withClasspath(m.latest().Job, m.order.Classpath) }

// Resources returns the folder of the topology's resources, or "".
func (m *Member) Resources() string { return m.order.Resources }

// Settings returns the topology's whole configuration.
func (m *Member) Settings() config.Values {
	job := m.Job()
	return config.Values(spec.Merge(job.Defaults, job.Topology.Config, job.Overrides))
}

func (m *Member) latest() protocol.Assignment {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.assignment
}

func (m *Member) apply(a protocol.Assignment) {
	if a.Dismissed {
		m.end(errDismissed)
		return
	}
	m.update(func() {
		m.assignment = a
		if a.Current == nil || a.Current.Epoch != m.epoch {
			m.abandon()
		}
	})
	if a.Current != nil && !a.Trial {
		m.keep()
	}
	signal(m.assigned)
}

// update changes what the next heartbeat says, and sends it.
func (m *Member) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	signal(m.reportChanged)
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (m *Member) report() protocol.WorkerReport {
	m.mu.Lock()
	defer m.mu.Unlock()
	report := protocol.WorkerReport{
		Worker: m.order.Worker, PID: os.Getpid(), Epoch: m.epoch, Phase: m.phase, Active: m.active, Errors: m.errors.Latest(),
		Unreachable: m.unreachable, Trial: m.trial,
	}
	// A worker that is stuck at its start loads nothing, and must not hold a change up.
	starting := m.epoch != 0 && m.worker == nil
	if next := m.assignment.Next; next != nil && (starting || next.Epoch == m.prepared) {
		report.Prepared = next.Epoch
	}
	if m.worker != nil {
		status := m.worker.Status()
		report.Checkpoint, report.Rollbacks = int64(status.Checkpoint), status.Rollbacks
		if m.trial == protocol.TrialPending && status.LastFailure != nil {
			report.LastFailure = status.LastFailure.Error()
		}
		if status.Restarting && m.phase == protocol.Running {
			report.Phase = protocol.Starting
		}
		metrics, latencies := m.worker.Figures(), map[int]time.Duration{}
		for _, task := range metrics.Tasks {
			latencies[task.ID] = task.Total.Latency.Mean()
		}
		for task, counts := range status.Tasks {
			report.Tasks = append(report.Tasks, protocol.TaskCounts{Task: task, Counts: protocol.Counts(counts), Latency: latencies[task]})
		}
		if m.assignment.Measure {
			report.Loads = loads(metrics)
		}
	}
	return report
}

// reportFailure tells Nimbus why the worker ends, and the errors that led to it.
func (m *Member) reportFailure(cause error) {
	ctx, cancel := context.WithTimeout(context.Background(), nimbusWait)
	defer cancel()
	m.end(cause)
	report := m.report()
	report.Phase, report.Error = protocol.Failed, cause.Error()
	_ = m.nimbus.Report(ctx, report) // If this fails, the Supervisor still reports the exit.
}
