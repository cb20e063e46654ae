// Package task is one running instance of a component: what it may call, and
// what that does to batches, tuple trees and state. It starts no goroutine. The
// engine drives it, and core wraps it for authors.
package task

import (
	"container/list"
	"context"
	"log/slog"
	"math/rand/v2"
	"runtime/debug"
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
	Idle    func() error
	Flush   func() error
	Finish  func() error

	Save      func(checkpoint uint64) (map[string][]byte, error)
	Committed func(checkpoint uint64) error
	Close     func() error
}

// A Host is the engine, as a task needs it.
type Host interface {
	Ack(spout int, acks []tuple.Anchor)
	Fail(t *Task, f *Failure, trees []tuple.Anchor)
	// Dead takes note of a dead letter, in t.Letters if it is to be stored.
	Dead(t *Task, letter *graph.DeadLetter)
	// StoreLetters empties t.Letters, and reports false if the run stopped first.
	StoreLetters(t *Task) bool
	RequestCheckpoint()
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
	Spouts    int // how many spout tasks can be acked
	Host      Host
	Inbox     *Inbox
	Context   context.Context
	Logger    *slog.Logger
	Tap       Tap

	Checkpointed bool              // barriers pass this task
	Reopened     bool              // after a rollback
	Restored     map[string][]byte // what all the component's tasks saved
	SealedBy     string            // a bolt downstream that an earlier run finished
}

// Counts are a task's totals.
type Counts struct {
	Emitted, Executed, Acked, Failed, Rejected int64
}

// Plus returns the sum of two counts.
func (c Counts) Plus(d Counts) Counts {
	return Counts{c.Emitted + d.Emitted, c.Executed + d.Executed, c.Acked + d.Acked, c.Failed + d.Failed, c.Rejected + d.Rejected}
}

// A Task belongs to one goroutine, except for Config, Woken and Inbox.
type Task struct {
	_       tuple.Pad
	In      Input // the tuple at hand; its Edge is nil outside Execute
	anchors []tuple.Anchor
	Counts
	effects int64 // Emitted, before the tuple at hand
	unusual bool  // misuse or holding is set
	muted   bool
	doomed  bool
	misuse  error
	holding *Held
	Held    int // tuples held and not settled

	Hooks                    Hooks
	Keeper                   *state.Keeper // nil without keyed state
	ClockTimers, EventTimers *state.Timers
	Trees                    *ledger.Ledger[Root] // nil except in a spout with acking
	NextID                   uint64               // for the next tree that Emit starts
	Letters                  []byte               // dead letters to store, as JSON Lines
	Untracked                []uint64             // ids to ack that started no tree
	WantsScrub               bool                 // it has called Scrub since its last snapshot
	Ended                    bool                 // it has sent its last tuple
	Ahead                    bool                 // of its chain by a barrier, so it must not wait for credit
	Woken                    atomic.Bool

	InputWatermark int64
	InputIdle      bool
	Watermark      int64 // of its output
	Idle           bool
	OwnWatermark   bool // the component sets it; otherwise the input's passes through

	Slowest Partition // of those that the component sets its watermark by

	Busy, Blocked Account // on the inbox's stopwatch
	Metrics       Metrics
	badMetric     sync.Once
	watcher       atomic.Pointer[Tap]

	cohorts   list.List // of *cohort, oldest first
	inputs    []input
	streams   []Stream
	links     []*Link
	overdrawn []*Link
	acks      [][]tuple.Anchor
	reached   []int         // not nil during Send
	kept      []tuple.Value // of roots: widest for each slot of Trees
	widest    int
	root      [1]tuple.Anchor
	random    uint64
	scratch   []byte
	keyText   []byte
	handlers  map[string]Handler
	listeners map[string]func(tuple.Value) error
	Config
}

// A Partition is a source of event time, with its newest time and that of its fastest sibling.
type Partition struct {
	Name          string
	Newest, Front int64
}

type input struct {
	edge   *graph.Edge
	width  int
	hasKey bool
	keyAt  int // of a key of one field, or -1
}

// New returns a task that has no subscribers and is not open.
func New(c Config) *Task {
	t := &Task{
		Config: c, muted: true, random: rand.Uint64(), acks: apart[[]tuple.Anchor](c.Spouts),
		InputWatermark: NoWatermark, Watermark: NoWatermark,
		handlers: map[string]Handler{}, listeners: map[string]func(tuple.Value) error{},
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
		t.streams = append(t.streams, Stream{Stream: s, task: t, index: i, plain: !s.Direct && c.Tap == nil})
	}
	return t
}

// Mute says whether emitting is an error, and returns what it said before.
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
				t.doom(true)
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
			err, t.anchors, t.reached = &Panic{p, debug.Stack()}, nil, nil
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

// Do is Guard for code whose error has no caller to go to.
func (t *Task) Do(f func() error) {
	if err := t.Guard(f); err != nil {
		t.Host.Fail(t, t.Failure(err), nil)
	}
}

// Wake has a sleeping spout's Next called again.
func (t *Task) Wake() {
	if !t.Woken.Load() && !t.Woken.Swap(true) {
		t.Inbox.Poke()
	}
}

// Post has Do run f on the task's goroutine, unless the task has ended by then.
func (t *Task) Post(f func() error) {
	t.Inbox.Call(func() {
		if !t.Ended {
			t.Woken.Store(true)
			t.Do(f)
		}
	})
}

// OpenMetric warns of the first metric that is refused. Any goroutine may call it.
func (t *Task) OpenMetric(name string, counter bool, labels []string) *Metric {
	m, err := t.Metrics.Open(name, counter, labels)
	if err != nil {
		t.badMetric.Do(func() { t.Logger.Warn("a metric is left out", "name", name, "error", err) })
	}
	return m
}

// Failure places an error at this task.
func (t *Task) Failure(err error) *Failure {
	return &Failure{Component: t.Node.ID, Task: t.ID, Err: err}
}

// ClearKey leaves no key in scope.
func (t *Task) ClearKey() {
	if t.Keeper != nil {
		t.Keeper.Key, t.Keeper.HasKey = tuple.Key{}, false
	}
}
