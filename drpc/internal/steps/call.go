package steps

import (
	"context"
	"sync/atomic"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc/internal/call"
)

// A Call is one task's view of a call. It is safe for concurrent use.
type Call struct {
	context.Context
	// Args is set only at the first step.
	Args    string
	bolt    *bolt
	asOf    atomic.Int64
	attempt atomic.Int64

	readOnly bool
	// refusal is set once a read-only call has tried to write.
	refusal atomic.Pointer[call.Error]
}

// Task returns the task that runs this part of the call.
func (c *Call) Task() *core.Task { return c.bolt.task }

// Query asks through the task, and records how fresh the answers are.
func (c *Call) Query(ctx context.Context, q core.Query) ([]core.Answer, error) {
	answers, err := c.bolt.task.Query(ctx, q)
	var at, attempt int64
	for _, a := range answers {
		at = earlier(at, a.At.UnixNano())
		attempt = max(attempt, int64(a.Attempt))
	}
	for old := c.attempt.Load(); !c.attempt.CompareAndSwap(old, max(old, attempt)); {
		old = c.attempt.Load()
	}
	for old := c.asOf.Load(); !c.asOf.CompareAndSwap(old, earlier(old, at)); {
		old = c.asOf.Load()
	}
	return answers, err
}

// MayWrite returns an error if the call is read-only. The call then fails, whatever its step returns.
func (c *Call) MayWrite() error {
	if !c.readOnly {
		return nil
	}
	refusal := call.Errorf(call.NotWatchable, "function %q changes state, so it cannot be watched; nothing was changed", c.bolt.function.Name)
	c.refusal.Store(refusal)
	return refusal
}

// AsOf returns the time of the earliest read so far, in Unix nanoseconds, or 0.
func (c *Call) AsOf() int64 { return c.asOf.Load() }
