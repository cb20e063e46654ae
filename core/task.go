package core

import (
	"context"
	"log/slog"

	"github.com/gust-stream/gust/core/internal/task"
)

// A Task is one running instance of a component, from Open to Close.
//
// Methods that only describe it, and Wake, Post, Tell, Query and RequestCheckpoint,
// may be called from any goroutine. All else that comes from a Task, emitting
// and state included, belongs to its hooks.
type Task struct{ t *task.Task }

// Topology returns the topology's name.
func (t *Task) Topology() string { return t.t.Plan.Name }

// Component returns the component's id.
func (t *Task) Component() string { return t.t.Node.ID }

// ID returns the task's id. Ids count from 1 through the components, sorted by id.
func (t *Task) ID() int { return t.t.ID }

// Index returns which of its component's tasks this is, from 0, and how many there are.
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

// ExactlyOnce reports whether that is the topology's guarantee.
func (t *Task) ExactlyOnce() bool { return t.t.Plan.Settings.ExactlyOnce }

// Context is cancelled when the task must stop, before Close. A rollback waits for a
// hook that ignores it for one [MessageTimeout] at most, and then runs on without it.
func (t *Task) Context() context.Context { return t.t.Context }

// Logger returns a logger that names the task.
func (t *Task) Logger() *slog.Logger { return t.t.Logger }

// Wake has a spout's Next called again after it returned [ErrIdle]. A call that
// comes while Next runs is not lost.
func (t *Task) Wake() { t.t.Wake() }

// Post runs f on the task's goroutine, between tuples and in the order posted,
// where it can emit and use state. Its error counts as one from Tick. Once
// the task has ended, f is dropped. Post never blocks, so bound what you post.
func (t *Task) Post(f func() error) { t.t.Post(f) }

// Checkpointed reports whether Save and Committed will be called. They are
// under exactly once, and under at least once when there is a place to store
// checkpoints. A run with nothing to restore commits one before the first Next.
func (t *Task) Checkpointed() bool { return t.t.Checkpointed }

// RequestCheckpoint asks for a checkpoint without waiting for the interval.
func (t *Task) RequestCheckpoint() { t.t.Host.RequestCheckpoint() }

// Scrub asks that old data be removed from storage: every value of keyed state that
// the topology has overwritten or deleted by this task's next checkpoint, and all that
// Save returned for earlier checkpoints. It leaves the checkpoint store and every
// worker's data folder in the background. The request is committed with that
// checkpoint, and outlasts a crash.
//
// Call it from a hook; after the last checkpoint it comes too late. It only sets a flag,
// so it may be called for every tuple. Without a data folder or a checkpoint store it does nothing.
// docs/guarantees.md says how long a scrub takes, and what it cannot reach.
func (t *Task) Scrub() { t.t.Host.RequestScrub(t.t) }

// Restored returns what all of the component's tasks returned from Save for the
// checkpoint that this task starts from. The parallelism may have changed, so
// each task picks the names that are now its own; see also [BoltSpec.Restores].
// Do not modify it.
func (t *Task) Restored() map[string][]byte { return t.t.Restored }

// Reopened reports whether this Open follows a rollback. An error from the first
// Open ends the run; after a rollback it is retried with back-off, unless [Fatal].
func (t *Task) Reopened() bool { return t.t.Reopened }

// Sealed reports whether an earlier run read this spout to its end and a bolt
// downstream has finished. More input would be counted wrongly, so an emit ends
// the run; a spout that checks first can name what has grown.
func (t *Task) Sealed() bool { return t.t.SealedBy != "" }
