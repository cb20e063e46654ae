package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/internal/deadletter"
	"github.com/gust-stream/gust/storage/blob"
)

// ErrClosed is why a run that was closed before its end stopped.
var ErrClosed = errors.New("the topology was stopped")

// Options say where a run keeps things.
type Options struct {
	WorkDir   string     // WorkDir holds the state changes that no checkpoint has yet. If it is "", they stay in memory.
	Copies    string     // Copies holds local copies of the checkpoint's files. If it is "", they are read from Blobs.
	Blobs     blob.Store // Blobs holds the checkpoints. If it is nil, none are taken.
	Durable   bool       // Durable says that Blobs outlives the run, so dead letters go there too.
	Logger    *slog.Logger
	Tap       task.Tap
	Inactive  bool // Inactive says that the spouts start deactivated.
	Placement Placement

	Unreachable func(addrs []string)        // See worker.Options.
	Trial       func(context.Context) error // See worker.Options.
}

// A Run is one worker's share of a running topology.
type Run struct {
	plan    *graph.Plan
	options Options
	place   *place
	logger  *slog.Logger
	ctx     context.Context
	cancel  context.CancelCauseFunc

	lasting, transient *part
	committed          atomic.Uint64
	passedTrial        atomic.Bool
	inactive           atomic.Bool
	checkpointNow      chan struct{}
	draining           chan struct{}
	ended              chan struct{} // ended is closed when both parts are done, or the run has failed.
	err                error         // err is set before ended is closed.
	closed             chan struct{} // closed is closed when all goroutines have returned.
	executing          atomic.Int32  // executing counts the executors of all attempts that have not returned.
	taps               taps
	letters            deadletter.Recent // letters stands in for the store in a run that has none.
	restartedForReplay atomic.Bool
	interrupted        <-chan struct{} // interrupted is closed when the context of Start ends.
	limits             rollbackLimits
	reach              reach
	damagedFiles       []string      // damagedFiles were found since the last restore. The lasting part's supervisor owns the list.
	backUpAll          []atomic.Bool // backUpAll is indexed by task id. See state.Config.

	// An abandoned attempt keeps its folder, and options.WorkDir moves to a new one in workRoot.
	abandoned atomic.Int32 // abandoned counts the attempts with a task that has still not returned.
	workRoot  string
	workDirs  int

	mu          sync.Mutex
	changed     chan struct{} // changed is closed and replaced when a part's attempt or session changes.
	rollbacks   int
	lastFailure error
	failure     figures.Failure // failure is lastFailure as the metrics show it.
	lastCommit  figures.Checkpoint
	storePolls  storePolls
	closeErr    error
}

// A part is the components that roll back together. A run has two. The lasting part takes the checkpoints.
// The transient part has no state, and starts again only when a worker is lost.
type part struct {
	transient bool
	nodes     []*graph.Node
	timeout   time.Duration // timeout is the longest message time-out of its components.
	done      chan struct{} // done is closed when an attempt is done.
	current   *attempt      // current is guarded by Run.mu. It is nil between attempts.
}

func newPart(plan *graph.Plan, transient bool) *part {
	nodes := slices.DeleteFunc(slices.Clone(plan.Nodes), func(n *graph.Node) bool { return n.Transient != transient })
	p := &part{transient: transient, nodes: nodes, done: make(chan struct{})}
	for _, n := range nodes {
		p.timeout = max(p.timeout, n.Settings.Timeout)
	}
	return p
}

// Start restores the plan's state, opens its tasks and sets them running.
// Cancelling ctx stops them at once.
func Start(ctx context.Context, plan *graph.Plan, options Options) (*Run, error) {
	place, err := newPlace(plan, options.Placement)
	if err != nil {
		return nil, err
	}
	r := &Run{
		plan: plan, options: options, place: place, logger: cmp.Or(options.Logger, slog.Default()),
		lasting: newPart(plan, false), transient: newPart(plan, true),
		checkpointNow: make(chan struct{}, 1), draining: make(chan struct{}), changed: make(chan struct{}),
		ended: make(chan struct{}), closed: make(chan struct{}), interrupted: ctx.Done(), workRoot: options.WorkDir,
		backUpAll: make([]atomic.Bool, plan.Tasks()+1),
	}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	r.inactive.Store(options.Inactive)
	r.reach = reach{ctx: r.ctx, report: options.Unreachable, failedAt: map[string]time.Time{}}
	for _, warning := range plan.Warnings() {
		r.logger.Warn(warning)
	}
	var supervisors sync.WaitGroup
	for _, p := range []*part{r.lasting, r.transient} {
		first, err := r.startFirst(p)
		if err != nil {
			r.cancel(err)
			supervisors.Wait()
			place.close()
			return nil, context.Cause(r.ctx)
		}
		supervisors.Go(func() { r.cancel(r.supervise(first)) })
	}
	supervisors.Go(r.passTrialWithoutCheckpoint)
	go func() {
		if !r.reaches(r.lasting.done) || !r.reaches(r.transient.done) {
			r.err = context.Cause(r.ctx)
		}
		close(r.ended)
		supervisors.Wait()
		place.close()
		close(r.closed)
	}()
	return r, nil
}

// reaches waits for event, and reports false if the run stops without it.
func (r *Run) reaches(event chan struct{}) bool {
	select {
	case <-event:
	case <-r.ctx.Done():
	}
	return happened(event)
}

func happened(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}

func (r *Run) install(p *part, a *attempt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if a != nil && a.ctx.Err() != nil {
		a = nil // Its supervisor may have removed it already.
	}
	p.current = a
	close(r.changed)
	r.changed = make(chan struct{})
	if a != nil && happened(r.draining) {
		a.drain()
	}
}

// pause waits for d, or less if ctx ends or early is closed.
func pause(ctx context.Context, d time.Duration, early <-chan struct{}) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	case <-early:
	}
}

// Drain stops every worker's spouts, and lets what is in flight complete.
func (r *Run) Drain() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if happened(r.draining) {
		return
	}
	close(r.draining)
	for _, a := range []*attempt{r.lasting.current, r.transient.current} {
		if a != nil {
			a.drain()
		}
	}
}

func (a *attempt) drain() {
	if s := a.session.Load(); s != nil {
		s.tellNeighbours(control{Kind: controlDrain})
	}
	a.toSpouts((*spout).drain)
}

// SetActive lets this worker's spouts emit, or stops them.
func (r *Run) SetActive(active bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inactive.Store(!active)
	if a := r.lasting.current; a != nil {
		a.toSpouts((*spout).activate)
	}
}

// Processed is closed when all but the transient components are done.
func (r *Run) Processed() <-chan struct{} { return r.lasting.done }

// Wait returns nil when every task has ended, or else why the run stopped.
func (r *Run) Wait() error {
	<-r.ended
	return r.err
}

// Close stops the tasks and waits for them. A hook may be stuck, so the wait is limited to grace
// if the run has failed or has not ended yet, or once the context of Start has ended.
func (r *Run) Close(grace time.Duration) error {
	r.cancel(ErrClosed)
	if r.Wait() == nil {
		var drainEnds <-chan time.Time
		if happened(r.draining) {
			drainEnds = time.After(max(r.lasting.timeout, r.transient.timeout))
		}
		select {
		case <-r.closed:
		case <-r.interrupted:
		case <-drainEnds:
		}
	}
	if err := r.awaitClosed(grace); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.closeErr
}

// awaitClosed waits up to grace for the hooks. A write to a disk cannot be cancelled, so the stores get
// one message time-out more.
func (r *Run) awaitClosed(grace time.Duration) error {
	// The wait is split into steps, so that a process that was frozen loses only one step.
	const steps = 20
	for range steps {
		pause(context.Background(), grace/steps, r.closed)
	}
	if !happened(r.closed) && r.executing.Load() > 0 {
		return errors.New("a task did not return from its hook, and was abandoned")
	}
	timeout := max(r.lasting.timeout, r.transient.timeout)
	pause(context.Background(), timeout, r.closed)
	if !happened(r.closed) {
		return fmt.Errorf("the tasks have stopped, but the state's stores did not finish writing within %v", timeout)
	}
	return nil
}

func (r *Run) recordCloseError(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closeErr = errors.Join(r.closeErr, err)
}

// Status is worker.Status, which documents it.
type Status struct {
	Checkpoint  uint64
	Rollbacks   int
	LastFailure error
	Components  map[string]task.Counts
	Tasks       map[int]task.Counts
	Restarting  bool
}

// Status returns the run's counts and state.
func (r *Run) Status() Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := Status{r.committed.Load(), r.rollbacks, r.lastFailure, map[string]task.Counts{}, map[int]task.Counts{}, false}
	for _, a := range []*attempt{r.lasting.current, r.transient.current} {
		if a == nil {
			s.Restarting = true
			continue
		}
		s.Restarting = s.Restarting || !a.connected()
		for _, t := range a.runners {
			t.mu.Lock()
			s.Components[t.Node.ID] = s.Components[t.Node.ID].Plus(t.published.counts)
			s.Tasks[t.ID] = t.published.counts
			t.mu.Unlock()
		}
	}
	return s
}
