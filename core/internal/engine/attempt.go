package engine

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/storage/checkpoint"
	"github.com/gust-stream/gust/storage/kv"
)

// An attempt is one life of a part's tasks, from Open to Close. A rollback
// throws one away whole, on every worker, and builds the next from the
// checkpoint. So no queue, cache or tuple of a failed attempt can reach its successor.
type attempt struct {
	run      *Run
	part     *part
	reopened bool
	ctx      context.Context // its cause is why the attempt stopped
	cancel   context.CancelCauseFunc

	// Fixed before built is closed. The tasks are this worker's.
	mesh       *mesh
	store      kv.Store
	log        *checkpoint.Log   // the coordinator's; nil without checkpoints
	share      *checkpoint.Share // a follower's
	changes    journaler         // whichever of those there is
	restored   *meta             // nil at a fresh start
	runners    map[int]*runner   // by task id
	bolts      map[int]*bolt
	spouts     map[int]*spout
	journals   map[int]*checkpoint.Journal
	spoutTasks []int // the ids of all workers' spouts, by their number in a tuple tree
	executors  []*executor

	built      chan struct{}
	snapshots  chan snapshot
	running    countdown      // tasks that have not ended, and for the coordinator, followers
	done       chan struct{}  // all have, and the last checkpoint is committed
	finish     func()         // closes done
	goroutines sync.WaitGroup // all but the executors

	clock        atomic.Int64         // the watchdog's, as a time.Duration
	waiting      atomic.Pointer[wait] // nil while no checkpoint is in flight
	narrowTo     atomic.Int64         // if not 0, the window that the next attempt starts with
	cannotRewind atomic.Bool          // a spout on some worker saves no position

	committedAt time.Time // of the last checkpoint; the coordinating goroutine's until close
}

type journaler interface {
	NewJournal() *checkpoint.Journal
	Attempt() uint32
	Close() error
}

// A countdown is a WaitGroup that a select can wait for.
type countdown struct {
	mu   sync.Mutex
	left int
	zero chan struct{}
}

func (c *countdown) start(n int) {
	c.left, c.zero = n+1, make(chan struct{})
	c.Done()
}

func (c *countdown) Done() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.left--; c.left == 0 {
		close(c.zero)
	}
}

// start meets the other workers, restores, opens every task and sets them
// running. After an error nothing is left of the attempt.
func (r *Run) start(p *part, reopened bool) (*attempt, error) {
	a := &attempt{
		run: r, part: p, reopened: reopened, built: make(chan struct{}), done: make(chan struct{}),
		runners: map[int]*runner{}, bolts: map[int]*bolt{}, spouts: map[int]*spout{}, journals: map[int]*checkpoint.Journal{},
	}
	a.ctx, a.cancel = context.WithCancelCause(r.ctx)
	a.mesh = newMesh(a)
	a.finish = sync.OnceFunc(func() {
		a.mesh.sayDone()
		close(a.done)
	})
	for _, step := range []func() error{a.mesh.meet, a.restore, a.build, a.launch} {
		if err := step(); err != nil {
			a.stop(err)
			r.install(p, nil)
			a.close(true)
			return nil, context.Cause(a.ctx)
		}
	}
	return a, nil
}

var errGoexit = errors.New("its hook, or that of a bolt chained to it, called runtime.Goexit, as t.Fatal does")

// launch returns once every task of every worker is open. No task runs before that.
func (a *attempt) launch() error {
	var opening countdown
	opening.start(len(a.executors))
	allOpen := make(chan struct{})
	context.AfterFunc(a.ctx, a.stopExecutors)
	for _, x := range a.executors {
		x.returned = make(chan struct{})
		a.run.executing.Add(1)
		go func() {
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
			if opening.Done(); a.await(allOpen) {
				x.run()
			}
		}()
	}
	if len(a.part.nodes) > 0 {
		a.goroutines.Go(a.watch)
	}
	if !a.await(opening.zero) {
		return context.Cause(a.ctx)
	}
	a.run.install(a.part, a) // before any task can send to it
	for _, s := range a.spouts {
		if s.Hooks.Save == nil {
			a.cannotRewind.Store(true)
		}
	}
	if !a.mesh.agreeOpen() {
		return context.Cause(a.ctx)
	}
	close(allOpen)
	if a.mesh.leads() {
		a.goroutines.Go(a.coordinate)
	} else {
		a.goroutines.Go(a.follow)
	}
	return nil
}

// await reports whether event came while the attempt is still running.
func (a *attempt) await(event <-chan struct{}) bool {
	select {
	case <-event:
	case <-a.ctx.Done():
	}
	return a.ctx.Err() == nil
}

// stop ends the attempt; the first cause stands. It takes effect before it
// returns, so a task that has failed can take no part in a checkpoint.
func (a *attempt) stop(cause error) {
	if a.cancel(cause); happened(a.built) {
		a.stopExecutors()
	}
}

func (a *attempt) stopExecutors() {
	for _, x := range a.executors {
		x.inbox.Stop()
	}
}

// broken stops an attempt whose state can no longer be trusted.
func (a *attempt) broken(err error) { a.stop(task.FatalUnless(a.changes != nil, err)) }

func (a *attempt) closeFailed(err error) {
	select {
	case <-a.done:
		a.run.noteCloseError(err)
	default:
		a.run.logger.Warn("closing a task failed", "error", err)
	}
}

// toSpouts runs f on the goroutine of each spout task, after its present call of Next.
func (a *attempt) toSpouts(f func(*spout)) {
	for _, s := range a.spouts {
		s.Inbox.Call(func() { f(s) })
		s.Inbox.Attention.Store(true)
	}
}
