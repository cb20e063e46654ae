package engine

import "time"

// rollbackLimits are the limits that a run has adjusted after its rollbacks. A replay meets the
// same tuples again, so an attempt with the same limits would fail in the same way.
// Two goroutines use them, never at the same time: the one that supervises the lasting
// part, and that part's watchdog.
type caution struct {
	// After a bolt has fallen behind, every bolt's window is limited until it has
	// executed as many tuples as it had received since the last checkpoint. By then
	// the bolt has reached the slow tuples, and its meter has measured them.
	window int
	tuples map[int]int64 // tuples has that number for each task id.

	// hangs counts the rollbacks for a hung task. Each doubles the time that a call may take,
	// so a call that is slow but not hung completes in the end.
	hangs int
}

func (c *caution) callLimit(timeout time.Duration) time.Duration { return timeout << min(c.hangs, 8) }

// relax forgets the hangs once no task has hung for ten times the call limit.
func (c *caution) relax(calm, timeout time.Duration) {
	if calm/10 > c.callLimit(timeout) {
		c.hangs = 0
	}
}

// limitWindows limits the next attempt's windows. If several workers ask, the smallest window wins.
func (a *attempt) narrow(window int64) {
	for {
		old := a.deadlines.narrowTo.Load()
		if old != 0 && old <= window || a.deadlines.narrowTo.CompareAndSwap(old, window) {
			return
		}
	}
}

// update adjusts the limits by how far a stopped attempt got.
func (c *caution) learn(a *attempt) {
	window := int(a.deadlines.narrowTo.Load())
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
func (c *caution) apply(b *bolt) {
	b.narrowFor = c.tuples[b.ID]
	if b.narrowFor > 0 {
		b.meter.Limit(c.window)
	}
}
