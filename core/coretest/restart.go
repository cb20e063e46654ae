package coretest

import (
	"fmt"
	"testing/synctest"
	"time"

	"github.com/gust-stream/gust/core"
)

// Checkpoint takes a checkpoint of all that the spouts have emitted, and returns once it
// has committed. Time passes only if the checkpoint waits, as for a held tuple or a rollback.
// Under at least once it needs [RunDurable].
func (h *Harness) Checkpoint() {
	h.t.Helper()
	r := h.current.Load()
	if !h.checkpointed(r.version) {
		h.t.Fatal("under at least once, Checkpoint needs coretest.RunDurable in place of coretest.Run")
	}
	// A checkpoint that has already begun may lack what was fed since, so only a later one counts.
	// After a rollback the request is made again.
	var begun uint64
	requestedAt := -1 // requestedAt is the count of rollbacks at the time of the request.
	deadline := time.Now().Add(maxWait)
	for wait := time.Millisecond; time.Now().Before(deadline); {
		h.must(r.failure())
		switch s := r.Status(); {
		case happened(r.Processed()):
			return // Nothing can change any more.
		case !s.Restarting && s.Rollbacks != requestedAt:
			begun = max(s.Checkpoint, r.requestCheckpoint())
			requestedAt = s.Rollbacks
			synctest.Wait()
		case !s.Restarting && s.Checkpoint > begun:
			return
		default:
			h.Advance(wait)
			wait = min(2*wait, time.Second)
		}
	}
	_, cause := h.Rollbacks()
	h.t.Fatalf("no checkpoint had committed after an hour; the last rollback's cause: %v", cause)
}

// requestCheckpoint returns the last checkpoint that had begun before the request.
func (r *run) requestCheckpoint() (begun uint64) {
	request := func() {}
	for _, f := range r.feeders {
		f.locked(func() { begun, request = max(begun, f.barrier), f.task.Host.RequestCheckpoint })
	}
	request()
	return begun
}

// Crash ends the topology as kill -9 does, and starts it again from the last checkpoint.
// No checkpoint is taken first. Every task is opened again, the fed spouts go back to the
// checkpoint, and Crash returns when they have replayed the rest. It needs [RunDurable].
//
//	h.Feed("lines", "to be")
//	h.Checkpoint()
//	h.Feed("lines", "or not to be")
//	h.Crash() // replays only the second line
//
// Two things differ from a real crash: Close hooks run, so that no goroutine is left, and
// variables outside Open keep their values.
func (h *Harness) Crash() {
	h.t.Helper()
	h.mustBeDurable("Crash")
	h.stop()
	h.must(h.start(h.current.Load().version))
}

// Upgrade drains the running topology, and starts next from its last checkpoint. A spout
// with the same id continues where it was, and can be fed again after [Harness.Finish].
// It needs [RunDurable].
//
// If next is refused or fails as it starts, Upgrade returns that error, and the earlier
// version runs again with its state.
//
//	if err := h.Upgrade(second); err != nil {
//		t.Fatal(err)
//	}
func (h *Harness) Upgrade(next *core.Topology) error {
	h.t.Helper()
	h.mustBeDurable("Upgrade")
	old := h.current.Load()
	h.must(old.failure())
	v, err := h.prepare(next, old.feeders)
	if err != nil {
		return err
	}
	old.Drain()
	if err := old.Wait(); err != nil {
		// This does not fail the test, because the upgrade may be the fix.
		h.t.Logf("the topology did not drain, so the next version starts from an earlier checkpoint: %v", err)
	}
	h.must(old.Close(time.Minute))
	for _, f := range old.feeders {
		f.locked(func() { f.ended = false })
	}
	refusal := h.start(v)
	if refusal == nil {
		refusal = h.current.Load().failure()
	}
	if refusal == nil {
		return nil
	}
	h.must(h.current.Load().Close(time.Minute))
	if err := h.start(old.version); err != nil {
		h.must(fmt.Errorf("the new version failed: %w; then the earlier one could not start again: %w", refusal, err))
	}
	return refusal
}

func (h *Harness) mustBeDurable(method string) {
	h.t.Helper()
	if !h.durable {
		h.t.Fatalf("%s needs coretest.RunDurable in place of coretest.Run", method)
	}
}
