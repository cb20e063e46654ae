package engine

import (
	"time"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// admit records that a batch has reached the bolt. Any goroutine may call it.
func (b *bolt) admit(batch *tuple.Batch) {
	batch.Arrived = b.attempt.coarseNow()
	batch.Window = b.meter.Window()
	b.admitted.Add(int64(len(batch.Rows)))
}

func (b *bolt) enqueue(batch *tuple.Batch) {
	b.admit(batch)
	b.Inbox.Put(batch)
}

// skipExpired fails the next tuples of a batch that has waited for a whole time-out,
// and reports whether there were any. Their trees are replayed in any case. Executing
// the tuples would only keep the replays waiting, until the replays time out as well.
func (b *bolt) skipExpired(batch *tuple.Batch, at *task.Cursor, now time.Duration) bool {
	if now-batch.Arrived <= b.attempt.part.timeout || !b.Plan.Settings.TreesExpire {
		return false
	}
	skipped := b.Expire(batch, at)
	b.admitted.Add(-int64(skipped))
	return skipped > 0
}

// report publishes the bolt's progress during a slow batch, and sends the acks and results so far.
func (b *bolt) report(batch *tuple.Batch) {
	b.Flush()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.published.counts, b.published.arrived, b.published.window = b.Counts, batch.Arrived, batch.Window
}

// progress is how far a bolt has got with its input.
type progress struct {
	executed, queued int64
	committed        int64         // committed is how many of the executed tuples are in the last checkpoint.
	arrived          time.Duration // arrived is when the latest batch arrived, on the watchdog's clock.
	window           int           // window is the credit window at the time when that batch arrived.
}

func (b *bolt) progress() progress {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := &b.published
	return progress{p.counts.Executed, b.admitted.Load() - p.counts.Executed, p.committed, p.arrived, p.window}
}
