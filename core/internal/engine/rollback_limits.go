package engine

import "time"

// rollbackLimits are the limits that a run has adjusted after its rollbacks. A replay meets the
// same tuples again, so an attempt with the same limits would fail in the same way.
// Two goroutines use them, never at the same time: the one that supervises the lasting
// part, and that part's watchdog.
type rollbackLimits struct {
	// After a bolt has fallen behind, every bolt's window is limited until it has
	// executed as many tuples as it had received since the last checkpoint. By then
	// the bolt has reached the slow tuples, and its meter has measured them.
	window int
	tuples map[int]int64 // tuples has that number for each task id.

	// hangs counts the rollbacks for a hung task. Each doubles the time that a call may take,
	// so a call that is slow but not hung completes in the end.
	hangs int
}

func (c *rollbackLimits) callLimit(timeout time.Duration) time.Duration {
	return timeout << min(c.hangs, 8)
}

// relax forgets the hangs once ten times the call limit has passed without a hung task.
func (c *rollbackLimits) relax(calm, timeout time.Duration) {
	if calm/10 > c.callLimit(timeout) {
		c.hangs = 0
	}
}

// limitWindows limits the next attempt's windows. If several workers ask, the smallest window wins.
func (a *attempt) limitWindows(window int64) {
	for {
		old := a.deadlines.nextWindow.Load()
		if old != 0 && old <= window || a.deadlines.nextWindow.CompareAndSwap(old, window) {
			return
		}
	}
}

// update adjusts the limits by how far a stopped attempt got.
func (c *rollbackLimits) update(a *attempt) {
	window := int(a.deadlines.nextWindow.Load())
	tuples := map[int]int64{}
	for id, b := range a.bolts {
		p := b.progress()
		left := c.tuples[id] - p.committed
		if window > 0 {
			left = max(left, p.executed+p.queued-p.committed, 1)
		}
		if left > 0 {
			tuples[id] = left
		}
	}
	c.tuples = tuples
	if window > 0 {
		c.window = window
	}
}

// apply limits the window of a new attempt's bolt, if that is still needed.
func (c *rollbackLimits) apply(b *bolt) {
	b.limitedFor = c.tuples[b.ID]
	if b.limitedFor > 0 {
		b.meter.Limit(c.window)
	}
}
