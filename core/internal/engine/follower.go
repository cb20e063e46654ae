package engine

import (
	"fmt"
	"time"

	"github.com/gust-stream/gust/storage/checkpoint"
)

// follow does this worker's share of what the coordinator orders. The
// coordinator does its own with the same two steps, snapshot and announce.
func (a *attempt) follow() {
	leader, ended, wanted := a.mesh.peers[0], a.running.zero, a.run.checkpointNow
	if a.part.transient {
		wanted = nil
	}
	for {
		select {
		case <-a.ctx.Done():
			return
		case <-ended:
			ended = nil
			leader.note(note{Kind: noteEnded})
		case <-wanted:
			leader.note(note{Kind: noteWantCheckpoint})
		case order := <-a.mesh.notes:
			switch order.Kind {
			case noteStart:
				a.toSpouts((*spout).start)
			case noteBarrier:
				leader.note(a.upload(order))
			case noteCommitted:
				a.announce(order.Number)
				leader.note(note{Kind: noteCommitted})
			}
			a.waiting.Store(nil)
		}
	}
}

func (a *attempt) upload(barrier note) note {
	parts, deltas := a.snapshot(barrier.Number)
	report := note{Kind: noteBarrier, Parts: parts}
	a.waitForStore()
	var err error
	if report.Data, err = a.share.Upload(a.ctx, barrier.Name, deltas); err != nil {
		report.Err = fmt.Sprintf("worker %s: %v", a.run.place.addr(), err)
	}
	return report
}

// snapshot sends a barrier into this worker's spouts and gathers its tasks'
// parts. They count only if the attempt is still running afterwards: a task
// that failed stopped it before handing its part in.
func (a *attempt) snapshot(id uint64) (parts []snapshot, deltas []*checkpoint.Delta) {
	a.waitFor(waitBarrier)
	for _, r := range a.runners {
		r.owesSnapshot.Store(true)
	}
	a.toSpouts(func(s *spout) { s.barrier(id) })
	for range a.runners {
		select {
		case <-a.ctx.Done():
			return nil, nil
		case part := <-a.snapshots:
			a.runners[part.Task].owesSnapshot.Store(false)
			if parts = append(parts, part); part.delta != nil {
				deltas = append(deltas, part.delta)
			}
		}
	}
	return parts, deltas
}

// announce runs the Committed hooks and waits for them, so that each has run
// before the next barrier, and before the run ends.
func (a *attempt) announce(id uint64) {
	a.run.committed.Store(id)
	a.waiting.Store(nil) // the hooks get a time-out of their own
	a.waitFor(waitHooks)
	var told countdown
	told.start(len(a.runners))
	for _, r := range a.runners {
		r.mu.Lock()
		r.shown.committed = r.shown.saved
		r.mu.Unlock()
		if r.Hooks.Committed == nil {
			told.Done()
			continue
		}
		r.owesCommitted.Store(true)
		r.Inbox.Call(func() {
			defer told.Done()
			defer r.owesCommitted.Store(false)
			r.Woken.Store(true)
			if err := r.Guard(func() error { return r.Hooks.Committed(id) }); err != nil {
				a.stop(r.Failure(err))
			}
		})
		r.Inbox.Attention.Store(true)
	}
	if a.await(told.zero) {
		a.committedAt = time.Now()
	}
}
