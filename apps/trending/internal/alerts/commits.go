package alerts

import (
	"context"
	"slices"
	"sync"
)

// commits lets a goroutine wait until all that it has read is committed.
//
// Queries see live state. The next Save of this task is not enough to cover what they
// saw: its checkpoint may have cut the sources before the query. But one checkpoint is
// in flight at a time, so the second Save belongs to one that began after the wait did.
type commits struct {
	request func() // request asks for a checkpoint.
	mu      sync.Mutex
	waiters []*waiter
}

type waiter struct {
	saves      int
	checkpoint uint64 // checkpoint is the checkpoint of the second save.
	done       chan struct{}
}

// await returns once a checkpoint that began after the call has been committed.
func (c *commits) await(ctx context.Context) error {
	w := &waiter{done: make(chan struct{})}
	c.mu.Lock()
	c.waiters = append(c.waiters, w)
	c.mu.Unlock()
	c.request()
	select {
	case <-w.done:
		return nil
	case <-ctx.Done():
		c.mu.Lock()
		defer c.mu.Unlock()
		c.waiters = slices.DeleteFunc(c.waiters, func(other *waiter) bool { return other == w })
		return ctx.Err()
	}
}

// saving must be called before the state is copied, so that the copy has what a waiter changed before it waited.
func (c *commits) saving(checkpoint uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, w := range c.waiters {
		w.saves++
		switch w.saves {
		case 1:
			c.request()
		case 2:
			w.checkpoint = checkpoint
		}
	}
}

func (c *commits) committed(checkpoint uint64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiters = slices.DeleteFunc(c.waiters, func(w *waiter) bool {
		covered := w.saves >= 2 && w.checkpoint <= checkpoint
		if covered {
			close(w.done)
		}
		return covered
	})
	return nil
}
