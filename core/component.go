package core

import (
	"errors"
	"time"
	"unsafe"

	"github.com/gust-stream/gust/core/internal/state"
	"github.com/gust-stream/gust/core/internal/task"
)

// A SpoutSpec declares a spout.
type SpoutSpec struct {
	Streams []Stream
	// Transient puts the spout, and the bolts downstream of it, outside the guarantee.
	// Their tuples are neither tracked nor replayed, no barrier passes them, and
	// they keep running during a rollback. They cannot feed other bolts or keep keyed
	// state, but they can query it. This suits requests, which have a caller to retry.
	Transient bool
	// Publishes says that Committed has an effect outside the topology.
	// Going back to an older checkpoint then needs [AllowRewind].
	Publishes bool
	// Replays says that the spout replays a failed tuple by itself, as Storm's
	// do: the engine calls Fail and forgets the tuple.
	Replays bool
	// RunsInTests makes package coretest open the spout, which it would otherwise replace.
	// It is for spouts that need nothing outside the process, such as those of DRPC.
	RunsInTests bool
	// Open starts one task: at the start of a run, and again after each rollback.
	Open func(*Task) (Spout, error)
}

// A Spout holds the hooks of one spout task. Only Next is required.
type Spout struct {
	// Next emits a tuple, or a few, and must not block. It returns io.EOF at the
	// end of a finite source. It returns [ErrIdle] to sleep until [Task.Wake], Ack, Fail,
	// Committed or a posted function is called. If it emits nothing and returns nil, it
	// is polled with back-off, up to 100 ms apart. Any other error ends the run.
	Next func() error
	// Ack says that the tuple sent with this [Delivery.ID] is processed, or is a
	// stored dead letter. It is called only under at least once.
	Ack func(id uint64)
	// Fail says that a tree has failed; the id is 0 if the tuple had none. The
	// engine replays the tuple, with back-off, unless [SpoutSpec.Replays] is set.
	Fail func(id uint64, cause *Failure)
	// Active is called with true before the first Next, and again whenever the
	// topology is deactivated or activated. Its error ends the run.
	Active func(active bool) error
	// Drain says that the topology is draining. Without this hook Next is not
	// called again. With this hook, Next is called until it returns io.EOF.
	Drain func()

	// Save returns the positions at which reading would continue, just after what has been
	// emitted. Each has a name, such as that of its file or partition. [Task.Restored] returns
	// them after a restart. The engine itself saves the tuples that are not yet acked.
	Save func(checkpoint uint64) (map[string][]byte, error)
	// Committed says that this checkpoint is durable. That also covers all earlier
	// checkpoints. Checkpoint numbers only grow. After a crash the call may be missing.
	Committed func(checkpoint uint64) error
	// Close ends the task, at the end of the run and at each rollback.
	Close func() error
}

func (spec SpoutSpec) opener() task.Opener {
	return func(t *task.Task) (task.Hooks, error) {
		s, err := spec.Open(&Task{t})
		if err != nil {
			return task.Hooks{}, err
		}
		if s.Next == nil {
			err = errors.New("the spout has no Next")
		}
		return task.Hooks{Next: s.Next, Ack: s.Ack, Fail: s.Fail, Active: s.Active, Drain: s.Drain, Save: s.Save, Committed: s.Committed, Close: s.Close}, err
	}
}

// A BoltSpec declares a bolt.
type BoltSpec struct {
	Streams []Stream
	// Reads, if set, are fields that every input must carry.
	Reads []Field
	// Inputs, if set, are all the inputs that the bolt must subscribe to. If it is keyed,
	// each needs a fields or global grouping, and their keys must have types that can be equal.
	Inputs []InputSpec
	// Keyed says that the bolt has keyed state or timers.
	Keyed bool
	// Publishes means the same as [SpoutSpec.Publishes].
	Publishes bool
	// Restores, if set, chooses the saved names that [Task.Restored] gives to the task with
	// this index, given the number of tasks. A worker then fetches only what its own tasks need.
	Restores func(name string, index, tasks int) bool
	// Open starts one task: at the start of a run, and again after each rollback.
	Open func(*Task) (Bolt, error)

	needsKey bool
}

// A Bolt holds the hooks of one bolt task. Only Execute is required.
//
// Under exactly once, an error or a panic in any hook rolls the topology back.
// Under at least once, an error in Execute fails that tuple, an error in Finish ends the
// run, and an error in Save or Committed rolls back. Errors in other hooks are logged.
type Bolt struct {
	// Execute processes a tuple, which is valid until it returns. Its emits are
	// anchored to the tuple. Returning nil acks, unless [Task.Hold] was called.
	// See also [Each], [Reject] and [Fatal].
	Execute func(*Tuple) error
	// Tick is called every [TickInterval], also while the task waits at a barrier.
	Tick func(now time.Time) error
	// Timer is called for each timer that is due, with its key in scope.
	Timer func(Timer) error
	// CatchUp is for a bolt that emits, or sets and handles timers, after its hooks have returned, as
	// when another process does its work. It must finish that work before it returns. It is
	// called after timers have fired, and before a new watermark or idleness is passed on.
	CatchUp func() error
	// Idle says that the input queue is empty, so waiting for more tuples would add latency.
	Idle func() error
	// Flush asks the bolt to emit what it has buffered, and to ack or fail the tuples that it holds.
	// It is called at a barrier, and when the topology drains. The bolt may finish the work later; the engine waits.
	Flush func() error
	// Finish is called once, after all finite sources upstream have ended. Ctrl-C
	// does not call it. After Finish, the stored state accepts no more input.
	Finish func() error

	// Save, Committed and Close work as those of a [Spout] do. Save is for state that is not
	// keyed, such as the files that a sink has yet to publish.
	Save      func(checkpoint uint64) (map[string][]byte, error)
	Committed func(checkpoint uint64) error
	Close     func() error

	// Stateless says that neither Save nor Flush holds the effect of a tuple that is already acked.
	// Without it, the loss of a worker with such a bolt rolls back even under at least once.
	Stateless bool
}

func (spec BoltSpec) opener() task.Opener {
	return func(t *task.Task) (task.Hooks, error) {
		b, err := spec.Open(&Task{t})
		if err != nil {
			return task.Hooks{}, err
		}
		hooks := task.Hooks{
			// A Tuple has the same memory layout as an Input, so this cast saves a call for each tuple.
			Execute: *(*func(*task.Input) error)(unsafe.Pointer(&b.Execute)),
			Idle:    b.Idle, Flush: b.Flush, Finish: b.Finish, Save: b.Save, Committed: b.Committed, Close: b.Close,
			CatchUp: b.CatchUp, Stateless: b.Stateless,
		}
		if b.Tick != nil {
			hooks.Tick = func() error { return b.Tick(time.Now()) }
		}
		if b.Timer != nil {
			hooks.Timer = func(due state.Timer, eventTime bool) error {
				return b.Timer(Timer{At: fromNanos(due.At), EventTime: eventTime, Tag: due.Tag})
			}
		}
		if b.Execute == nil && !t.Checking {
			err = errors.New("the bolt has no Execute")
		}
		return hooks, err
	}
}
