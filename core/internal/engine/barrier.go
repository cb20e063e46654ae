package engine

import (
	"slices"
	"sync/atomic"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// barriers is what an attempt's tasks share about the checkpoints that pass them.
type barriers struct {
	// first is the first checkpoint of the session. An earlier one's barrier may have been
	// lost on some link, so the tasks ignore it on all.
	first   atomic.Uint64
	awaited atomic.Uint64 // the checkpoint whose snapshots are being gathered
	passed  chan struct{} // gets a token when a task has taken a snapshot
	scrub   atomic.Uint64 // the last checkpoint for which a task has asked for a scrub
}

func (b *barriers) stale(checkpoint uint64) bool { return checkpoint < b.first.Load() }

// sendBarrier passes a barrier on. A receiver may now withhold r's credit until
// it has the barrier from a task later in r's chain, which needs this goroutine.
// So r waits for no credit until the whole chain has passed; the chain takes no
// input meanwhile.
func (r *runner) sendBarrier(checkpoint uint64) {
	r.passed = checkpoint
	r.SetAhead(true)
	r.Broadcast(tuple.Barrier, checkpoint)
	r.executor.updateAhead()
}

// updateAhead tells each task whether one in its chain has yet to pass its last barrier.
func (x *executor) updateAhead() {
	for _, r := range x.runners {
		behind := slices.ContainsFunc(x.runners, func(other *runner) bool { return other.passed < r.passed })
		r.SetAhead(behind && !r.attempt.barriers.stale(r.passed))
	}
	x.inbox.Attention.Store(true) // for what was overdrawn meanwhile
}

// takeBarrier blocks a link that has delivered a barrier.
func (b *bolt) takeBarrier(in *inlink, checkpoint uint64) {
	if b.attempt.barriers.stale(checkpoint) {
		return
	}
	in.blocked, b.checkpoint = true, checkpoint
	b.barriers++
	if b.barriers == len(b.links) {
		b.aligned = true
		b.flush()
	}
}

// alignsStaleBarrier reports whether the bolt is aligning for a checkpoint that was given up.
func (b *bolt) alignsStaleBarrier() bool {
	return b.barriers > 0 && b.attempt.barriers.stale(b.checkpoint)
}

func (b *bolt) passBarrier() {
	if !b.ExactlyOnce() {
		b.attempt.StoreLetters(b.Task)
	}
	b.save(b.checkpoint, taskMeta{Watermark: b.InputWatermark, Finished: b.finished}, nil)
	b.sendBarrier(b.checkpoint)
	if b.Executed >= b.narrowFor {
		b.meter.Unlimit() // only at a barrier, so that a narrow run always leads to a checkpoint
	}
	b.unblock()
}

// unblock ends an alignment, and goes on with the batches that were set aside.
func (b *bolt) unblock() {
	aside := b.aside
	b.aligned, b.barriers, b.aside, b.settleBy = false, 0, nil, never
	for i := range b.links {
		b.links[i].blocked = false
	}
	if b.Node.Chained {
		for _, batch := range aside {
			b.receive(batch)
		}
	} else {
		b.Inbox.PutBack(aside)
	}
	b.Inbox.Poke() // input may have been left waiting
}

func (s *spout) barrier(checkpoint uint64) {
	if s.attempt.barriers.stale(checkpoint) {
		return
	}
	s.save(checkpoint, taskMeta{Watermark: task.NoWatermark}, s.writePending)
	s.sendBarrier(checkpoint)
}
