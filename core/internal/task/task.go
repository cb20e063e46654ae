// Package task is one running instance of a component: what it may call, and
// what that does to batches, tuple trees and state. It starts no goroutine. The
// engine drives it, and core wraps it for authors.
package task

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/ledger"
	"github.com/gust-stream/gust/core/internal/state"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// An Opener starts a component's task.
type Opener func(*Task) (Hooks, error)

// Hooks are the calls into a spout or a bolt. core.Spout and core.Bolt say what
// each means.
type Hooks struct {
	Next   func() error
	Ack    func(id uint64)
	Fail   func(id uint64, f *Failure)
	Drain  func()
	Active func(bool) error

	Execute func(*Input) error
	Tick    func() error
	Timer   func(t state.Timer, eventTime bool) error
	CatchUp func() error
	Idle    func() error
	Flush   func() error
	Finish  func() error

	Save      func(checkpoint uint64) (map[string][]byte, error)
	Committed func(checkpoint uint64) error
	Close     func() error

	Stateless bool

	// Batches takes the place of Execute in a guest. It settles the rows itself, now or later.
	Batches func([]*tuple.Batch) error
	// Lingers reports whether a guest whose input has ended should keep running for now.
	Lingers func() bool
}

// A Host is the part of the engine that a task calls.
type Host interface {
	Ack(spout int, acks []tuple.Anchor)
	Fail(t *Task, f *Failure, trees []tuple.Anchor)
	// KeepDeadLetter logs a dead letter, and keeps it for the store.
	KeepDeadLetter(t *Task, letter *DeadLetter)
	// StoreLetters stores the task's dead letters, and reports false if the run stopped first.
	StoreLetters(t *Task) bool
	RequestCheckpoint()
	RequestScrub(t *Task)
	Query(ctx context.Context, q Query) ([]Answer, error)
	Tell(task int, name string, message tuple.Value)
}

// A Tap sees every emitted row, on the goroutine of its task.
type Tap func(t *Task, stream *graph.Stream, row []tuple.Value)

// Config is what a task is given, and never changes.
type Config struct {
	Plan      *graph.Plan
	Node      *graph.Node
	ID, Index int
	// Spouts has the ids of all spout tasks that can be acked. The index is the spout's number in a root.
	Spouts  []int
	Host    Host
	Inbox   *Inbox
	Context context.Context
	Logger  *slog.Logger
	Tap     Tap
	Worker  *Worker

	Checkpointed bool              // Checkpointed says that barriers pass this task.
	Reopened     bool              // Reopened says that the task is opened after a rollback.
	Restored     map[string][]byte // Restored holds the positions that the component's tasks saved.
	SealedBy     string            // SealedBy names a bolt downstream that an earlier run finished, if any.
	Pins         map[string]string
	Checking     bool // Checking says that the task is opened only to learn the shapes of its states.
}

// A Worker is what the tasks of one attempt on one worker have in common.
type Worker struct {
	Tasks  []int
	Port   int // Port is 0 in a local run.
	Logger *slog.Logger
	Shared sync.Map // Shared is for components whose tasks share a resource.
}

// Counts are a task's totals.
type Counts struct {
	Emitted, Executed, Acked, Failed, Rejected int64
}

// Plus returns the sum of two counts.
func (c Counts) Plus(d Counts) Counts {
	return Counts{c.Emitted + d.Emitted, c.Executed + d.Executed, c.Acked + d.Acked, c.Failed + d.Failed, c.Rejected + d.Rejected}
}

// A Task is made of parts that change at different times. It belongs to one goroutine,
// except for Config, the gauges and Wake.
type Task struct {
	_ tuple.Pad

	// These change within one call of the component. They come first, to share a cache line.
	call
	Counts
	muted bool

	// These change from one batch to the next.
	outputs
	roots
	holds
	EventTime
	ended bool

	// These are set while the task opens, and are fixed from then on.
	Instance
	inputs []input

	// Any goroutine may use these.
	Gauges
	woken atomic.Bool
	Config
}

// A call holds what is valid only until the component's code returns.
type call struct {
	In        Input // In is the current tuple. Its Edge is nil outside Execute.
	anchors   []tuple.Anchor
	effects   int64 // effects is the value of Emitted before the current tuple.
	unusual   bool  // unusual says that misuse or holding is set.
	rejecting bool  // rejecting says that the tuple is going to be rejected.
	misuse    error
	holding   *Held
	reached   []int  // reached collects the receiving tasks during Send, and is nil otherwise.
	NextID    uint64 // NextID is the message id for the next tree that Emit starts.
	keyText   []byte // keyText is the buffer for the key in scope.
}

// An Instance is the author's code in one task, and the state that it has opened.
type Instance struct {
	Hooks                    Hooks
	Keeper                   *state.Keeper // Keeper is nil without keyed state.
	ClockTimers, EventTimers *state.Timers
	handlers                 map[string]Handler
	listeners                map[string]func(tuple.Value) error
}

type input struct {
	edge   *graph.Edge
	width  int
	hasKey bool
	keyAt  int // keyAt is the key's position if the key has one field, and otherwise -1.
}

// New returns a task that has no subscribers and is not open.
func New(c Config) *Task {
	t := &Task{
		Config: c, muted: true,
		outputs:   outputs{random: rand.Uint64(), acks: padded[[]tuple.Anchor](len(c.Spouts))},
		EventTime: EventTime{InputWatermark: NoWatermark, Watermark: NoWatermark},
		Instance:  Instance{handlers: map[string]Handler{}, listeners: map[string]func(tuple.Value) error{}},
	}
	if n := c.Node; n.Spout && n.Settings.Acking && !n.Transient {
		t.Trees = ledger.New[Root](slices.Index(c.Spouts, c.ID))
	}
	for _, e := range c.Node.In {
		in := input{e, len(e.Source().Fields), e.Grouping.Kind.HasKey(), -1}
		if len(e.Keys) == 1 {
			in.keyAt = e.Keys[0]
		}
		t.inputs = append(t.inputs, in)
	}
	for i := range c.Node.Streams {
		s := &c.Node.Streams[i]
		if s.Name != graph.DeadStream {
			t.widest = max(t.widest, len(s.Fields))
		}
		late := isLateStream(s.Name)
		t.streams = append(t.streams, Stream{Stream: s, task: t, index: i, late: late, plain: !s.Direct && !late && c.Tap == nil})
	}
	return t
}

// OpenState gives a task that is not yet open its keyed state and timers. It sets the fields
// Component, Index, Tasks, Beat and Misuse of c itself. The caller must set Store and Broken.
func (t *Task) OpenState(c state.Config) (err error) {
	broken := c.Broken
	c.Component, c.Index, c.Tasks = t.Node.ID, t.Index, t.Node.Parallelism
	c.Beat, c.Misuse = t.Inbox.Pulse.Beat, t.Misuse
	c.Broken = func(err error) {
		t.Misuse(err)
		broken(err)
	}
	t.Keeper = state.NewKeeper(c)
	if t.ClockTimers, err = state.OpenTimers(t.Keeper, "__clock"); err == nil {
		t.EventTimers, err = state.OpenTimers(t.Keeper, "__event")
	}
	return err
}

// Open runs the component's Open. From then on the task may emit.
func (t *Task) Open() error {
	err := t.Guard(func() (err error) {
		t.Hooks, err = t.Node.Open.(Opener)(t)
		return err
	})
	t.muted = err != nil
	return err
}

// End sends what is left. The task emits nothing more.
func (t *Task) End() {
	t.muted, t.ended = true, true
	t.Flush()
}

// Ended reports whether End was called.
func (t *Task) Ended() bool { return t.ended }

// Mute sets whether emitting is an error, and returns the previous setting.
func (t *Task) Mute(muted bool) (was bool) {
	was, t.muted = t.muted, muted
	return was
}

// Misuse fails the call that is running, when it returns. Emitting and state
// return no errors, which keeps authors' code free of checks that never fire.
func (t *Task) Misuse(err error) {
	if t.misuse == nil {
		if state.Permanent(err) {
			err = Rejection{err}
			if t.In.Edge != nil {
				t.setRejecting(true)
			}
		}
		t.misuse, t.unusual = err, true
	}
}

// Misused reports whether the call that is running will fail.
func (t *Task) Misused() bool { return t.unusual }

// Guard runs the component's code outside Execute. A misuse or a panic becomes
// its error.
func (t *Task) Guard(f func() error) (err error) {
	place := t.Inbox.Pulse.Enter(t.ID)
	k := t.Keeper
	if k != nil {
		k.Lent, k.InHook = false, true
	}
	defer func() {
		t.Inbox.Pulse.Enter(place)
		if p := recover(); p != nil {
			err = &Panic{p, debug.Stack()}
			t.anchors, t.reached = nil, nil
		}
		if t.misuse != nil {
			err = t.misuse
		}
		if k != nil {
			if err != nil {
				k.Undo()
			}
			k.InHook = false
		}
		t.misuse, t.unusual = nil, false
		t.ClearKey()
	}()
	return f()
}

// Do is Guard for code that has no caller to return an error to. It reports the error to the host.
func (t *Task) Do(f func() error) {
	if err := t.Guard(f); err != nil {
		t.Host.Fail(t, t.Failure(err), nil)
	}
}

// Wake makes the engine call a sleeping spout's Next again.
func (t *Task) Wake() {
	if !t.woken.Load() && !t.woken.Swap(true) {
		t.Inbox.Poke()
	}
}

// TakeWake reports whether the task was woken since the last call.
func (t *Task) TakeWake() bool { return t.woken.Load() && t.woken.Swap(false) }

// Post runs f through Do on the task's goroutine, unless the task has ended by then.
func (t *Task) Post(f func() error) {
	t.Inbox.Call(func() {
		if !t.ended {
			t.woken.Store(true)
			t.Do(f)
		}
	})
}

// Failure wraps an error with this task's component and id.
func (t *Task) Failure(err error) *Failure {
	return &Failure{Component: t.Node.ID, Task: t.ID, Err: err}
}

// ClearKey leaves no key in scope.
func (t *Task) ClearKey() {
	if t.Keeper != nil {
		t.Keeper.Key, t.Keeper.HasKey = tuple.Key{}, false
	}
}
