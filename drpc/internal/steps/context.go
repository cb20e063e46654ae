package steps

import (
	"context"
	"sync"
	"time"
)

// A lazyContext is a context.WithDeadline that is made only when somebody waits for it. Many handlers never do,
// and its timer would cost more than their work.
type lazyContext struct {
	parent   context.Context
	deadline time.Time

	mu        sync.Mutex
	cancelled bool
	made      context.Context
	stop      context.CancelFunc
}

func (c *lazyContext) Deadline() (time.Time, bool) { return c.deadline, true }
func (c *lazyContext) Done() <-chan struct{}       { return c.get().Done() }
func (c *lazyContext) Value(key any) any           { return c.get().Value(key) }

func (c *lazyContext) Err() error {
	c.mu.Lock()
	untouched := c.made == nil && !c.cancelled
	c.mu.Unlock()
	if untouched && c.parent.Err() == nil && time.Until(c.deadline) > 0 {
		return nil
	}
	return c.get().Err()
}

func (c *lazyContext) get() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.made == nil {
		c.made, c.stop = context.WithDeadline(c.parent, c.deadline)
		if c.cancelled {
			c.stop()
		}
	}
	return c.made
}

func (c *lazyContext) cancel() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cancelled = true
	if c.made != nil {
		c.stop()
	}
}
