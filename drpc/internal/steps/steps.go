// Package steps runs a function as a chain of transient components: a spout that
// takes calls from the servers, and a bolt for each step. A function of one step runs
// in the spout's tasks, and what follows does not apply to it.
//
// Storm has each task count the tuples that it sends to each other task, and
// then send the counts. Here a task sends a call's items in parcels and marks
// the last, even if it is empty. So a task has all of its input once it has one
// last parcel from each sender, and an item costs no tuple of its own.
//
// Invariants:
//   - The first and last steps run a call on one task, the others on every task.
//   - Every task that takes part sends exactly one last parcel to each task that
//     takes part in the next step, whether the call succeeds, fails or is
//     cancelled. So every task forgets the call in the end, and the last step
//     always replies to the spout. No time-out is needed for that: a parcel is
//     lost only with a worker, and then all of the chain's tasks start again.
//   - A cancellation follows its call down the chain. If the cancellation overtakes the
//     call, the task that forwarded the cancellation sends a dropped parcel later.
//   - Tasks share no memory. Replies reach the spout through Task.Tell, since a stream back to the spout would
//     be a cycle.
package steps

import (
	"context"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc/internal/call"
)

const (
	// lostAfter is how long past a call's end the spout waits for ordinary bolts to reply.
	lostAfter = 10 * time.Second
	// overdueAfter is how long past a call's end a step may take to return before it counts as stuck.
	overdueAfter = time.Second
)

// A Function is a chain under construction. It must not change once it runs.
type Function struct {
	Name  string
	Steps []*Step
	// Fault is a mistake in how the function was built, which its spout reports when it opens.
	Fault error
}

// SpoutID returns the id of the function's spout.
func (f *Function) SpoutID() string { return f.Name + "-calls" }

// A Step is one bolt of a chain.
type Step struct {
	ID string
	// Work runs on a goroutine of its own, with the items of all the parcels. It returns, for each receiver, the
	// items of the parcels to send.
	Work func(c *Call, input []core.Value, receivers int) ([][]core.Value, error)
	// Answer takes the place of Work in the last step.
	Answer func(c *Call, input []core.Value) (string, error)
}

type parcelKind int64

const (
	more    parcelKind = iota // More parcels from this sender follow.
	last                      // This is the sender's last parcel for the call.
	dropped                   // This is the last parcel, and the call has failed or been cancelled.
	cancel                    // This carries no items, and says that nobody waits for the call.
)

type parcel struct {
	Call int64
	// Origin is the spout task that has the call.
	Origin int
	Kind   parcelKind
	// Timeout is the time that is left.
	Timeout time.Duration
	// AsOf is the time of the call's earliest read, in Unix nanoseconds, or 0.
	AsOf int64
	// Attempt is the newest attempt that a query has read, or 0.
	Attempt  int64
	ReadOnly bool
	// Args is the input of the first step, and Items is the input of the others.
	Args  string
	Items core.Value
	// Failure is why the call was dropped.
	Failure *call.Error
}

// A reply is the message that the spout receives under replyName.
type reply struct {
	Call    int64
	Result  string
	AsOf    int64
	Attempt int64
	Failure *call.Error
	// Early marks a failure from a step before the last. Other tasks may still be at work.
	Early bool
}

const replyName = "drpc.reply"

// maxResult leaves room for the rest of a reply in a frame between workers.
const maxResult = 256<<20 - 1<<10

// bounded turns a reply that is too large to reach another worker into a failure. Sending it would restart all
// of the functions.
func (r reply) bounded() reply {
	if len(r.Result) > maxResult {
		r.Result, r.Failure = "", call.Errorf(call.Failed, "cannot send the answer: it has %d bytes, and the limit is %d", len(r.Result), maxResult)
	}
	return r
}

// earlier returns the earlier of two times. It ignores a time that is 0.
func earlier(a, b int64) int64 {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

// after posts f to a task once d has passed.
func after(t *core.Task, d time.Duration, f func()) *time.Timer {
	return time.AfterFunc(d, func() { t.Post(func() error { f(); return nil }) })
}

// ended reports whether ctx has ended. It reads the clock too, since a query may notice the deadline before ctx
// does.
func ended(ctx context.Context) bool {
	deadline, _ := ctx.Deadline()
	return ctx.Err() != nil || !time.Now().Before(deadline)
}
