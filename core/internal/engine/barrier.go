package engine

import (
	"slices"
	"sync/atomic"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// barriers is what an attempt's tasks share about the checkpoints that pass them.
type barriers struct {
	// first is the session's first checkpoint. The barrier of an earlier checkpoint is stale: it may
	// have been lost on some link, so the tasks ignore it on all links.
	first   atomic.Uint64
	awaited atomic.Uint64 // awaited is the checkpoint whose snapshots are being gathered.
	passed  chan struct{} // passed gets a token when a task has taken a snapshot.
	scrub   atomic.Uint64 // scrub is the last checkpoint for which a task has asked for a scrub.
}

func (b *barriers) stale(checkpoint uint64) bool { return checkpoint < b.first.Load() }

// sendBarrier sends a barrier on all of r's links. A receiver may now withhold r's credit until it
// has the barrier from all its senders. One of them may be chained to r, and so needs r's goroutine.
// To avoid a deadlock, r does not wait for credit until its whole chain has sent the barrier.
// The chain takes no input meanwhile.
func (r *runner) sendBarrier(checkpoint uint64) {
	r.passed = checkpoint
	r.SetAhead(true)
	r.Broadcast(tuple.Barrier, checkpoint)
	r.executor.updateAhead()
}

// updateAhead tells each task whether another task in its chain has yet to pass the task's last barrier.
func (x *executor) updateAhead() {
	for _, r := range x.runners {
		behind := slices.ContainsFunc(x.runners, func(other *runner) bool { return other.passed < r.passed })
		r.SetAhead(behind && !r.attempt.barriers.stale(r.passed))
	}
	x.inbox.Attention.Store(true) // The goroutine must now wait for the links that were overdrawn meanwhile.
}

// takeBarrier blocks a link that has delivered a barrier. Once all links are blocked, the bolt is aligned.
func (b *bolt) takeBarrier(in *inlink, checkpoint uint64) {
	if b.attempt.barriers.stale(checkpoint) {
		return
	}
	in.blocked = true
	b.checkpoint = checkpoint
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

// passBarrier takes an aligned bolt's snapshot, sends the barrier downstream, and unblocks the links.
func (b *bolt) passBarrier() {
	if !b.ExactlyOnce() {
		b.attempt.StoreLetters(b.Task)
	}
	b.save(b.checkpoint, taskMeta{Watermark: b.InputWatermark, Finished: b.finished}, nil)
	b.sendBarrier(b.checkpoint)
	if b.Executed >= b.limitedFor {
		b.meter.Unlimit() // The limit ends only at a barrier, so a limited attempt always reaches a checkpoint.
	}
	b.unblock()
}

// unblock ends an alignment, and goes on with the batches that were set aside.
func (b *bolt) unblock() {
	aside := b.aside
	b.aligned = false
	b.barriers = 0
	b.aside = nil
	b.settleBy = never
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
	b.Inbox.Poke() // Input may have been left waiting.
}

// barrier starts a checkpoint at a spout: it takes the spout's snapshot, and sends the barrier downstream.
func (s *spout) barrier(checkpoint uint64) {
	if s.attempt.barriers.stale(checkpoint) {
		return
	}
	s.save(checkpoint, taskMeta{Watermark: task.NoWatermark}, s.writePending)
	s.sendBarrier(checkpoint)
}
