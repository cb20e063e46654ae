// Package engine runs a plan: a goroutine for each task, the links between
// them, checkpoints and rollbacks, on one worker or several.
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
	WorkDir   string     // for changes to state that no checkpoint has; empty keeps them in memory
	Copies    string     // for local copies of the checkpoint's files; empty reads them in Blobs
	Blobs     blob.Store // for checkpoints; nil for none
	Durable   bool       // Blobs outlives the run, so dead letters go there too
	Logger    *slog.Logger
	Tap       task.Tap
	Inactive  bool // the spouts start deactivated
	Placement Placement

	Unreachable func(addrs []string)        // see worker.Options
	Trial       func(context.Context) error // the same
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
	ended              chan struct{} // both parts are done, or the run has failed
	err                error         // set before ended is closed
	closed             chan struct{} // all goroutines have returned
	executing          atomic.Int32  // the executors of all attempts that have not returned
	taps               taps
	letters            deadletter.Recent // letters stands in for the store in a run that has none.
	restartedForReplay atomic.Bool
	interrupted        <-chan struct{} // the context of Start has ended
	caution            caution
	reach              reach
	damagedFiles       []string      // found since the last restore; the lasting part's supervisor owns it
	careful            []atomic.Bool // by task id; see state.Config

	// An abandoned attempt keeps its folder, and options.WorkDir moves to a new one in workRoot.
	abandoned atomic.Int32 // attempts with a task that has still not returned
	workRoot  string
	workDirs  int

	mu          sync.Mutex
	changed     chan struct{} // closed and replaced when a part's attempt or session is
	rollbacks   int
	lastFailure error
	failure     figures.Failure // the same
	lastCommit  figures.Checkpoint
	closeErr    error
}

// A part is the components that roll back together. The transient part has no
// state, and starts again only when a worker is lost.
type part struct {
	transient bool
	nodes     []*graph.Node
	timeout   time.Duration // the longest message time-out of its components
	done      chan struct{} // closed when an attempt is done
	current   *attempt      // under Run.mu; nil between attempts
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
		careful: make([]atomic.Bool, plan.Tasks()+1),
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
	supervisors.Go(r.passTrialUnchecked)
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
		a = nil // its supervisor may have removed it already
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
		s.tellNeighbours(note{Kind: noteDrain})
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

// Close stops the tasks and waits for them. Since a hook may be stuck, they get only
// grace after a run that has not ended well, or once the context of Start has ended.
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

// awaitClosed gives the hooks their grace. A write to a disk cannot be cancelled, so the stores get a message time-out more.
func (r *Run) awaitClosed(grace time.Duration) error {
	// The grace passes in steps, so that a process that was frozen loses only one of them.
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

func (r *Run) noteCloseError(err error) {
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

// Status returns the run's figures.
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
			s.Components[t.Node.ID] = task.Sum(s.Components[t.Node.ID], t.shown.counts)
			s.Tasks[t.ID] = t.shown.counts
			t.mu.Unlock()
		}
	}
	return s
}
