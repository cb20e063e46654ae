package engine

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gust-stream/gust/core/internal/task"
)

// An attempt is one life of a part's tasks on this worker, from Open to Close. A rollback
// discards the whole attempt, on every worker, and builds the next from the checkpoint. So no
// queue, cache or tuple of a failed attempt can reach the next attempt.
//
// The Run holds what lives longer: the port, and the local copies of the checkpoint's files.
// A session holds what lives shorter: the connections, and the checkpoint that is in flight.
type attempt struct {
	run        *Run
	part       *part
	reopened   bool
	ctx        context.Context // The cause of ctx is why the attempt stopped.
	cancel     context.CancelCauseFunc
	goroutines sync.WaitGroup // goroutines counts all but the executors and the sessions' goroutines.

	// These are fixed before built is closed.
	tasks
	remote remoteLinks
	stores stores
	pins   map[string]string
	built  chan struct{}

	session atomic.Pointer[session] // session is nil while the workers connect.
	// These are fixed before began is closed, when the tasks start to run.
	recovery recovery
	began    chan struct{}

	running countdown     // running counts this worker's tasks that have not ended.
	done    chan struct{} // done is closed when all workers' tasks have ended and the last checkpoint is committed.
	finish  func()        // finish closes done.

	barriers  barriers
	deadlines deadlines

	// committedAt is the time of the last commit. Only the current session uses it until the attempt is closed.
	committedAt time.Time
}

// tasks holds the tasks of one part that this worker runs.
type tasks struct {
	runners    map[int]*runner // The three maps are keyed by task id.
	bolts      map[int]*bolt
	spouts     map[int]*spout
	spoutTasks []int // spoutTasks has the ids of all workers' spouts, indexed by their number in a root.
	executors  []*executor
}

// A countdown is a WaitGroup that a select can wait for.
type countdown struct {
	mu   sync.Mutex
	left int
	zero chan struct{}
}

func (c *countdown) start(n int) {
	c.left = n + 1
	c.zero = make(chan struct{})
	c.Done()
}

func (c *countdown) Done() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.left--
	if c.left == 0 {
		close(c.zero)
	}
}

// start connects to the other workers, restores the checkpoint, opens every task and sets the
// tasks running. After an error nothing is left of the attempt.
func (r *Run) start(p *part, reopened bool) (*attempt, error) {
	a := &attempt{
		run: r, part: p, reopened: reopened, built: make(chan struct{}), began: make(chan struct{}), done: make(chan struct{}),
		tasks:    tasks{runners: map[int]*runner{}, bolts: map[int]*bolt{}, spouts: map[int]*spout{}},
		remote:   remoteLinks{outlets: map[linkID]*outlet{}, inlets: map[linkID]*inlet{}},
		barriers: barriers{passed: make(chan struct{}, 1)},
	}
	a.ctx, a.cancel = context.WithCancelCause(r.ctx)
	a.finish = sync.OnceFunc(func() { close(a.done) })
	s := newSession(a)
	if !s.establish(s.connect, s.restore, s.launch, s.agreeOpen) {
		r.install(p, nil)
		a.close(true)
		return nil, context.Cause(a.ctx)
	}
	a.goroutines.Go(func() { a.keepConnected(s) })
	a.goroutines.Go(a.warm)
	return a, nil
}

var errGoexit = errors.New("its hook, or that of a bolt chained to it, called runtime.Goexit, as t.Fatal does")

// launch builds and opens this worker's tasks. They run only once every worker's are open.
func (s *session) launch() error {
	a := s.attempt
	a.session.Store(s) // A task may send a message from Open.
	if err := a.build(); err != nil {
		return err
	}
	var opening countdown
	opening.start(len(a.executors))
	context.AfterFunc(a.ctx, a.stopExecutors)
	for _, x := range a.executors {
		x.returned = make(chan struct{})
		a.run.executing.Add(1)
		go a.execute(x, opening.Done)
	}
	if len(a.part.nodes) > 0 {
		a.goroutines.Go(a.watch)
	}
	if !a.await(opening.zero) {
		return context.Cause(a.ctx)
	}
	a.run.install(a.part, a) // This must happen before any task can send to the attempt.
	return nil
}

// execute is an executor's goroutine.
func (a *attempt) execute(x *executor, opened func()) {
	defer close(x.returned)
	defer a.run.executing.Add(-1)
	defer x.close()
	defer func() {
		if a.ctx.Err() == nil {
			a.stop(task.Fatal{Err: x.runners[0].Failure(errGoexit)})
		}
	}()
	if err := x.open(); err != nil {
		a.stop(err)
	}
	opened()
	if a.await(a.began) {
		x.run()
	}
}

// await waits for event or for the attempt to stop. It reports whether the attempt is still running.
func (a *attempt) await(event <-chan struct{}) bool { return await(a.ctx, event) }

func await(ctx context.Context, event <-chan struct{}) bool {
	select {
	case <-event:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// stop ends the attempt. Only the first cause is kept. stop takes effect before it
// returns, so a task that has failed can take no part in a checkpoint.
func (a *attempt) stop(cause error) {
	a.cancel(cause)
	if happened(a.built) {
		a.stopExecutors()
	}
}

func (a *attempt) stopExecutors() {
	for _, x := range a.executors {
		x.inbox.Stop()
	}
}

// broken stops an attempt whose state can no longer be trusted.
func (a *attempt) broken(err error) { a.stop(task.FatalUnless(a.stores.checkpointed(), err)) }

func (a *attempt) closeFailed(err error) {
	select {
	case <-a.done:
		a.run.recordCloseError(err)
	default:
		a.run.logger.Warn("closing a task failed", "error", err)
	}
}

// toSpouts runs f on the goroutine of each spout task, after its current call of Next.
func (t *tasks) toSpouts(f func(*spout)) {
	for _, s := range t.spouts {
		s.Inbox.Call(func() { f(s) })
		s.Inbox.Attention.Store(true)
	}
}
