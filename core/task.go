package core

import (
	"context"
	"log/slog"

	"github.com/gust-stream/gust/core/internal/task"
)

// A Task is one running instance of a component, from Open to Close.
//
// Most components need only a few of its methods. These are the groups, the most common first:
//
//   - About the task: [Task.Topology], [Task.Component], [Task.ID], [Task.Index], [Task.Config],
//     [Task.ExactlyOnce] and [Task.Context].
//   - Logs and metrics: [Task.Logger], [Task.Counter], [Task.Gauge] and [Task.SetOutage].
//   - Keyed state and timers: [Task.Key], [Task.SetKey], [Task.SetTimer], [Task.CancelTimer] and
//     [Task.Watermark]. [OpenState] and [OpenTable] open the state itself.
//   - Work that ends later, or on another goroutine: [Task.Hold], [Task.Post] and [Task.Wake].
//   - Other tasks: [Task.Query], [Task.Tell] and [Task.TasksOf].
//   - Stored state and new versions: [Task.Pinned], [Task.Checking] and [Task.Scrub].
//
// The rest is for authors of connectors and operators:
//
//   - Positions and checkpoints: [Task.Restored], [Task.Checkpointed], [Task.RequestCheckpoint],
//     [Task.Reopened] and [Task.Sealed].
//   - Setting event time: [Task.SetWatermark], [Task.SetIdle], [Task.HoldWatermark], [Task.Awaited]
//     and [Task.SetSlowest].
//   - The whole graph: [Task.Layout].
//
// # Goroutines
//
// Any goroutine may call the methods that only describe the task, and Counter, Gauge, SetOutage, Wake,
// Post, Tell, Query and RequestCheckpoint. Call the other methods only from the task's hooks. The same
// holds for emitting and for state.
type Task struct{ t *task.Task }

// Topology returns the topology's name.
func (t *Task) Topology() string { return t.t.Plan.Name }

// Component returns the component's id.
func (t *Task) Component() string { return t.t.Node.ID }

// ID returns the task's id. The tasks of all components are numbered from 1,
// in the order of the components' ids.
func (t *Task) ID() int { return t.t.ID }

// Index returns this task's index among its component's tasks, from 0, and the number of those tasks.
func (t *Task) Index() (index, tasks int) { return t.t.Index, t.t.Node.Parallelism }

// TasksOf returns a component's task ids in order, or nil if there is no such component.
func (t *Task) TasksOf(component string) []int {
	if n := t.t.Plan.Node(component); n != nil {
		return n.TaskIDs()
	}
	return nil
}

// Config returns a key's value for this component, or nil.
func (t *Task) Config(key string) any { return t.t.Plan.Setting(t.t.Node, key) }

// ExactlyOnce reports whether the topology's guarantee is exactly once.
func (t *Task) ExactlyOnce() bool { return t.t.Plan.Settings.ExactlyOnce }

// Context is cancelled when the task must stop, before Close. If a hook ignores it, a rollback
// waits for that hook for at most one [MessageTimeout], and then continues without the hook.
func (t *Task) Context() context.Context { return t.t.Context }

// Logger returns a logger that names the task.
func (t *Task) Logger() *slog.Logger { return t.t.Logger }

// Wake makes the engine call a spout's Next again, after Next has returned [ErrIdle]. A call
// that comes while Next runs is not lost.
func (t *Task) Wake() { t.t.Wake() }

// Post runs f on the task's goroutine, between tuples and in the order posted.
// There f can emit and use state. An error from f is handled like an error from Tick. If
// the task has ended, f is dropped. Post never blocks, so limit how much you post.
func (t *Task) Post(f func() error) { t.t.Post(f) }

// Checkpointed reports whether Save and Committed will be called. They are always
// called under exactly once. Under at least once, they are called if there is a place to store
// checkpoints. A run with nothing to restore commits a checkpoint before the first Next.
func (t *Task) Checkpointed() bool { return t.t.Checkpointed }

// RequestCheckpoint asks for a checkpoint without waiting for the interval.
func (t *Task) RequestCheckpoint() { t.t.Host.RequestCheckpoint() }

// Scrub asks that old data be removed from storage: every value of keyed state that
// the topology has overwritten or deleted by this task's next checkpoint, and all that
// Save returned for earlier checkpoints. The data is deleted in the background, from the
// checkpoint store and from every worker's data folder. The request is committed with that
// checkpoint, and survives a crash.
//
// Call it from a hook, before the last checkpoint. It only sets a flag,
// so it may be called for every tuple. Without a data folder or a checkpoint store it does nothing.
// docs/guarantees.md says how long a scrub takes, and what it cannot reach.
func (t *Task) Scrub() { t.t.Host.RequestScrub(t.t) }

// Restored returns what all of the component's tasks returned from Save for the
// checkpoint that this task starts from. The parallelism may have changed, so
// each task picks the names that are now its own; see also [BoltSpec.Restores].
// Do not modify it.
func (t *Task) Restored() map[string][]byte { return t.t.Restored }

// Reopened reports whether this Open follows a rollback. An error from the first
// Open ends the run; after a rollback, Open is retried with back-off, unless the error is [Fatal].
func (t *Task) Reopened() bool { return t.t.Reopened }

// Sealed reports whether an earlier run read this spout to its end and a bolt
// downstream has finished. More input would be counted wrongly, so an emit ends
// the run. A spout that checks Sealed first can say in its error which source has grown.
func (t *Task) Sealed() bool { return t.t.SealedBy != "" }
