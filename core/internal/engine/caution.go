package engine

import "time"

// caution is what a run has learnt from its rollbacks. A replay meets the same
// tuples again, so an attempt that did everything as before would fail as before.
// Only the goroutine that supervises the lasting part uses it, and between that
// goroutine's steps, the part's watchdog.
type caution struct {
	// After a bolt has fallen behind, every bolt's window is limited until it has
	// executed as many tuples as it had received since the last checkpoint. By then
	// the slow tuples have been reached, and the meters have seen them.
	window int
	tuples map[int]int64 // by task id

	// Each rollback for a hung task doubles the time that a call may take, so a
	// call that is only long gets through in the end.
	hangs int
}

func (c *caution) callLimit(timeout time.Duration) time.Duration { return timeout << min(c.hangs, 8) }

// relax forgets the hangs once no call has been long for a good while.
func (c *caution) relax(calm, timeout time.Duration) {
	if calm/10 > c.callLimit(timeout) {
		c.hangs = 0
	}
}

// narrow limits the next attempt's windows. Several workers may ask, and the smallest window holds.
func (a *attempt) narrow(window int64) {
	for {
		old := a.deadlines.narrowTo.Load()
		if old != 0 && old <= window || a.deadlines.narrowTo.CompareAndSwap(old, window) {
			return
		}
	}
}

// learn takes note of how far a stopped attempt got.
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
