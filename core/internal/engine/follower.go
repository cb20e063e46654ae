package engine

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/storage/checkpoint"
)

// follow is a follower's main loop. It carries out the coordinator's orders. For a checkpoint there are
// two steps, upload and notifyCommitted. The coordinator runs the same two for the leader's tasks.
func (s *session) follow() {
	leader, ended, wanted := s.leader(), s.running.zero, s.run.checkpointNow
	if s.part.transient {
		wanted = nil
	}
	defer s.deadlines.barrierDue.Store(0)
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-ended:
			ended = nil
			leader.sendControl(control{Kind: controlEnded})
		case <-wanted:
			leader.sendControl(control{Kind: controlWantCheckpoint})
		case order := <-s.controls:
			s.deadlines.barrierDue.Store(0)
			s.handleOrder(order)
			s.deadlines.waiting.Store(nil)
			if order.Kind == controlCommitted {
				s.deadlines.barrierDue.Store(int64(s.coarseNow() + s.run.plan.Settings.CheckpointInterval))
			}
		}
	}
}

func (s *session) handleOrder(order control) {
	switch {
	case order.Kind == controlStart:
		s.toSpouts((*spout).start)
	case !s.stores.checkpointed():
		s.fail(errBadFrame)
	case order.Kind == controlBarrier:
		u, err := s.upload(order.Number)
		report := s.report(controlBarrier, err)
		report.Upload = u
		s.leader().sendControl(report)
	case order.Kind == controlCommitted:
		s.leader().sendControl(s.report(controlCommitted, s.notifyCommitted(order.Number)))
	}
}

// An upload is one worker's part of a checkpoint. It is small: it only names the files.
type upload struct {
	Receipt []byte
	Tasks   []taskPart
	Letters map[string]string // Letters is like meta.LetterFiles.
	Scrub   bool              // Scrub says that a task has asked for a scrub.
	Replays []task.ReplayNote
	Late    map[string]int // Late counts the late tuples since the last checkpoint, by component.
}

type taskPart struct {
	Task int
	Meta taskMeta
	// Shape is the shape of the task's keyed state, as JSON. It is nil if the previous part has the same shape.
	Shape []byte
}

// upload sends a barrier into this worker's spouts, waits for every task's snapshot, and stores the
// snapshots. They count only if the session is still running afterwards, because a task that
// fails ends the session before it delivers its snapshot.
func (s *session) upload(id uint64) (*upload, error) {
	s.waitFor(waitBarrier)
	s.barriers.awaited.Store(id)
	s.toSpouts(func(spout *spout) { spout.barrier(id) })
	u := &upload{Late: map[string]int{}}
	var attachments []*checkpoint.Attachment
	var before *runner
	for _, task := range slices.Sorted(maps.Keys(s.runners)) {
		r := s.runners[task]
		for r.owesSnapshot() && s.await(s.barriers.passed) {
		}
		if err := s.ended(); err != nil {
			return nil, err
		}
		part := r.snapshot.Load()
		shape := part.shape
		if before != nil && before.Node == r.Node && bytes.Equal(shape, before.snapshot.Load().shape) {
			shape = nil
		}
		u.Tasks = append(u.Tasks, taskPart{task, part.meta, shape})
		attachments = append(attachments, part.attachments...)
		before = r
		s.stores.letters.add(id, r, part.letters)
		u.Replays = append(u.Replays, part.replays...)
		if part.lateTuples > 0 {
			u.Late[r.Node.ID] += part.lateTuples
		}
	}
	s.stores.discardAllBut(attachments)
	u.Letters = s.stores.letters.ids()
	u.Scrub = s.barriers.scrub.Load() > s.run.committed.Load()
	s.waitForStore()
	var err error
	u.Receipt, err = s.stores.owner.Upload(s.ctx, slices.AppendSeq(attachments, maps.Values(s.stores.letters)))
	if errors.As(err, new(*checkpoint.DamagedError)) {
		s.fail(err) // The restore will find out whether an older checkpoint is intact.
	}
	return u, err
}

// owesSnapshot reports whether the checkpoint in flight waits for the task.
func (r *runner) owesSnapshot() bool {
	part := r.snapshot.Load()
	return part == nil || part.checkpoint != r.attempt.barriers.awaited.Load()
}

// notifyCommitted runs the Committed hooks and waits for them, so that each has run before the next
// barrier, and before the run ends. Then it publishes dead letters, and tells the store of the commit.
func (s *session) notifyCommitted(id uint64) error {
	s.run.committed.Store(id)
	s.deadlines.waiting.Store(nil) // The hooks get a time-out of their own.
	s.waitFor(waitHooks)
	var told countdown
	told.start(len(s.runners))
	for _, r := range s.runners {
		r.tellCommitted(id, told.Done)
	}
	if !s.await(told.zero) {
		return s.ended()
	}
	s.committedAt = time.Now()
	s.waitForStore()
	return errors.Join(s.stores.letters.publish(s.ctx, s.stores.owner, s.run.options.Blobs), s.stores.owner.Committed())
}

func (r *runner) tellCommitted(id uint64, told func()) {
	r.mu.Lock()
	r.published.committed = r.published.saved
	r.mu.Unlock()
	if r.Hooks.Committed == nil {
		told()
		return
	}
	r.owesCommitted.Store(true)
	r.Inbox.Call(func() {
		defer told()
		defer r.owesCommitted.Store(false)
		r.Wake()
		if err := r.Guard(func() error { return r.Hooks.Committed(id) }); err != nil {
			r.attempt.stop(r.Failure(err))
		}
	})
	r.Inbox.Attention.Store(true)
}
