// Package worker runs a topology, or one worker's share of it, in this process.
package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/internal/engine"
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/task"
)

// closeGrace is how long Close waits for the hooks of a run that it interrupts.
const closeGrace = 2 * time.Second

// ErrClosed is what Wait returns for a run that was closed before its end.
var ErrClosed = engine.ErrClosed

// Options say where and how a topology runs. The zero value is usable.
type Options struct {
	// DataDir keeps checkpoints and dead letters, so that the next run resumes.
	// Only one run can use it at a time. Without it, a run leaves nothing behind.
	DataDir string
	// Config holds defaults, which the topology's own keys override.
	Config map[string]any
	// Logger is slog's default unless set.
	Logger *slog.Logger
	// Parallelism overrides the topology's own, by component.
	Parallelism map[string]int
	// Inactive starts the spouts deactivated. See [Worker.SetActive].
	Inactive bool
	// Cluster, if set, makes this one of the workers that share the topology.
	Cluster *Cluster
	// Preloaded is used if it fits the run. Start closes it, even if Start fails.
	Preloaded *Preloaded
	// Unreachable, if set, is told the addresses of the peers that this worker needs and has
	// failed to connect to, whenever they change. It is also called during Start, and must not block.
	Unreachable func(addrs []string)
	// Trial, if set, puts the run on trial. Its first checkpoint comes after two seconds of work, whatever the
	// interval, unless a task asks for one. The coordinator calls Trial once that checkpoint is uploaded, and
	// commits it only if Trial returns nil. Until then the version before can still resume.
	Trial func(ctx context.Context) error
}

// A Worker is a running topology.
type Worker struct {
	run   *engine.Run
	close func() error
}

// Run runs a topology until its finite sources have ended and all is processed.
// Cancelling ctx stops it at once; to drain it first, use [Start].
func Run(ctx context.Context, topology *core.Topology, options Options) error {
	w, err := Start(ctx, topology, options)
	if err != nil {
		return err
	}
	return errors.Join(w.Wait(), w.Close())
}

// Start validates a topology, restores its state, and returns once every task
// is open, on every worker of a [Cluster]. Cancelling ctx stops it at once. Call
// Close in any case.
func Start(ctx context.Context, topology *core.Topology, options Options) (_ *Worker, err error) {
	placement := options.Cluster.placement()
	defer func() {
		_ = options.Preloaded.Close() // After an error, the next start removes what is left.
		if err != nil && placement.Listener != nil {
			_ = placement.Listener.Close()
		}
	}()
	plan, err := compile(topology, options)
	if err != nil {
		return nil, err
	}
	if len(placement.Peers) > 1 && (plan.Settings.CheckpointStore == "" || placement.Listener == nil) {
		return nil, fmt.Errorf("workers that share a topology need a listener each, and %s", core.CheckpointStore)
	}
	f, err := openFolder(options.DataDir)
	if err != nil {
		return nil, err
	}
	places, err := f.places(plan.Settings, options.Preloaded)
	if err != nil {
		return nil, errors.Join(err, f.close())
	}
	places.Logger, places.Inactive, places.Placement = options.Logger, options.Inactive, placement
	places.Unreachable, places.Trial = options.Unreachable, options.Trial
	run, err := engine.Start(ctx, plan, places)
	if err != nil {
		return nil, errors.Join(err, f.close())
	}
	return &Worker{run, sync.OnceValue(func() error { return errors.Join(run.Close(closeGrace), f.close()) })}, nil
}

func compile(topology *core.Topology, options Options) (*graph.Plan, error) {
	return (*graph.Topology)(topology).With(func(c *graph.Component) {
		c.Parallelism = cmp.Or(options.Parallelism[c.ID], c.Parallelism)
	}).Compile(options.Config)
}

// Drain stops the spouts and lets what is in flight complete, after which Wait
// returns. It closes no window and calls no Finish, so the run can be resumed.
// In a [Cluster] it drains every worker.
func (w *Worker) Drain() { w.run.Drain() }

// SetActive lets this worker's spouts emit, or stops them. Bolts, acks,
// checkpoints and transient spouts go on meanwhile.
func (w *Worker) SetActive(active bool) { w.run.SetActive(active) }

// Wait returns nil once every spout has ended or drained, all is processed and
// the last checkpoint is committed. Queries are served until Close. If the run
// stops otherwise, Wait returns the cause.
func (w *Worker) Wait() error { return w.run.Wait() }

// Processed is closed when all components have ended, except the transient ones, such
// as those that serve DRPC. It stays open if the run fails first.
func (w *Worker) Processed() <-chan struct{} { return w.run.Processed() }

// Query implements [core.Querier].
func (w *Worker) Query(ctx context.Context, q core.Query) ([]core.Answer, error) {
	return w.run.Query(ctx, q)
}

// Close stops the topology at once if it still runs, closes its tasks and frees
// its files.
func (w *Worker) Close() error { return w.close() }

// Status is a run's counts and state at one moment.
type Status struct {
	Checkpoint  uint64 // Checkpoint is the last committed checkpoint, or 0.
	Rollbacks   int
	LastFailure error             // LastFailure is the cause of the last rollback.
	Components  map[string]Counts // Components has the counts of this worker's tasks since the last rollback.
	Tasks       map[int]Counts    // Tasks has the same counts by task id.
	// Restarting is set from a rollback until the tasks are open again, and while they wait for a lost peer.
	Restarting bool
}

// Counts are exact totals of one or more tasks. Each field is an int64:
//
//   - Emitted counts the tuples emitted, replays included.
//   - Executed counts the tuples that a bolt has processed.
//   - Acked counts a spout's complete trees.
//   - Failed counts a spout's failed trees, or a bolt's failed tuples.
//   - Rejected counts dead letters.
type Counts task.Counts

// Status returns the run's metrics. It may be called until Close.
func (w *Worker) Status() Status {
	s := w.run.Status()
	return Status{s.Checkpoint, s.Rollbacks, s.LastFailure, publicCounts(s.Components), publicCounts(s.Tasks), s.Restarting}
}

func publicCounts[K comparable](all map[K]task.Counts) map[K]Counts {
	converted := make(map[K]Counts, len(all))
	for key, counts := range all {
		converted[key] = Counts(counts)
	}
	return converted
}

// Figures returns the metrics of this worker's tasks. It may be called until Close.
func (w *Worker) Figures() figures.Worker { return w.run.Figures() }

// Tap returns the next tuples that this worker's tasks of a component emit on one stream, or on all
// streams if stream is "". It returns limit tuples, at most 1,000, or fewer if ctx ends first.
// It never makes a task wait, and sees no more tuples after a rollback.
func (w *Worker) Tap(ctx context.Context, component, stream string, limit int) ([]figures.Tuple, error) {
	return w.run.Tap(ctx, component, stream, limit)
}

// DeadLetters returns the topology's latest dead letters as JSON, at most 1,000 and newest first. It leaves out
// those that are replayed, and truncates values of over 64 KiB. A run with no store keeps each component's last hundred.
func (w *Worker) DeadLetters(ctx context.Context, limit int) ([]json.RawMessage, error) {
	return w.run.DeadLetters(ctx, limit)
}
