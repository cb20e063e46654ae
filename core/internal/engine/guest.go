package engine

import (
	"time"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// maxGuestWeight limits the total weight of the batches that go to a JVM in one call.
const maxGuestWeight = 2048 * tuple.RowWeight

// receiveAll is receive for a guest, and reports whether more may wait. A call costs far more than a
// row, so it also takes the batches that wait behind the first, up to one with a mark.
//
// No row is skipped for its age, since a bolt may have renewed its tree.
func (b *bolt) receiveAll(first *tuple.Batch) (more bool) {
	var taken, due []*tuple.Batch
	weight := 0
	for batch := first; batch != nil; batch = b.Inbox.TakeBatch() {
		taken = append(taken, batch)
		if in := &b.links[batch.Link]; !in.blocked && len(batch.Rows) > 0 {
			batch.Sender = in.sender
			due = append(due, batch)
			weight += batch.Weight
		}
		if batch.Mark != tuple.NoMark || weight >= maxGuestWeight {
			more = true
			break
		}
	}
	if len(due) > 0 {
		b.executeAll(due, weight)
	}
	for _, batch := range taken {
		b.receive(batch)
	}
	return more
}

// executeAll sends the batches to the guest in one call, and then removes their rows.
func (b *bolt) executeAll(batches []*tuple.Batch, weight int) {
	x := b.executor
	began, busy := x.now, b.Busy
	b.Do(func() error { return b.Hooks.Batches(batches) })
	b.betweenTuples()
	x.inbox.Stopwatch.Switch(x.clock(), &b.Busy)
	b.meter.Observe(weight, x.now-began, len(b.links))
	for _, batch := range batches {
		b.Executed += int64(len(batch.Rows))
		share := float64(batch.Weight) / float64(weight)
		b.observe(&b.links[batch.Link], batch, time.Duration(share*float64(b.Busy-busy)))
		batch.Rows = batch.Rows[:0]
	}
}

// lingers reports whether a guest whose input has ended should keep running for now.
func (b *bolt) lingers() bool {
	if b.Hooks.Lingers == nil || !b.Hooks.Lingers() {
		return false
	}
	if b.lingerUntil == 0 {
		left := task.DrainTime(b.Plan)
		if began := b.attempt.deadlines.drainBegan.Load(); began != nil {
			left = max(0, left-time.Since(*began))
		}
		b.lingerUntil = b.executor.clock() + left
		time.AfterFunc(left, b.Inbox.Poke)
	}
	return b.executor.now < b.lingerUntil
}

func (s *spout) renew(message tuple.Value) {
	if root, ok := tuple.AsInt(message); ok && s.Trees != nil {
		s.Trees.Renew(uint64(root))
	}
}
