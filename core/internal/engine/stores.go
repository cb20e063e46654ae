package engine

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/gust-stream/gust/internal/disk"
	"github.com/gust-stream/gust/storage/checkpoint"
	"github.com/gust-stream/gust/storage/kv"
)

// stores are where an attempt keeps state. With checkpoints every worker has an owner, and the
// leader also has the log. Without them there is only a plain store.
//
// The tasks use owner, plain and track. The rest belongs to one session after another.
type stores struct {
	plain    kv.Store
	owner    *checkpoint.Owner
	restored restored

	log      *checkpoint.Log
	attempt  uint32 // the log's, as of the last session
	seats    int    // how many the leader has given out
	sequence uint32 // of the last checkpoint that the leader began
	letters  unpublished

	mu          sync.Mutex
	attachments []*checkpoint.Attachment // of all snapshots since the last upload, and of that
}

func (s *stores) checkpointed() bool { return s.owner != nil }

// nextCheckpoint returns the id that the leader's next checkpoint gets.
func (s *stores) nextCheckpoint() uint64 { return uint64(s.attempt)<<32 | uint64(s.sequence+1) }

// track takes note of a snapshot's attachments, since its checkpoint may be given up before they are uploaded.
func (s *stores) track(attachments []*checkpoint.Attachment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attachments = append(s.attachments, attachments...)
}

// discardAllBut frees the attachments of earlier snapshots.
func (s *stores) discardAllBut(current []*checkpoint.Attachment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range s.attachments {
		if !slices.Contains(current, a) {
			a.Discard()
		}
	}
	s.attachments = slices.Clone(current)
}

// closeCheckpoints never waits for a task. It may be called again.
func (s *stores) closeCheckpoints() (err error) {
	if s.log != nil {
		err = s.log.Close()
	}
	if s.owner != nil {
		err = errors.Join(err, s.owner.Close())
	}
	return err
}

// closePlain waits for a task that is within a scan.
func (s *stores) closePlain() error {
	if s.plain == nil {
		return nil
	}
	return s.plain.Close()
}

// warm brings this worker's files to its disk while the tasks run. Files that are read
// in the store only need checking, which the first attempt has done.
func (a *attempt) warm() {
	if !a.stores.checkpointed() || a.reopened && a.run.options.Copies == "" {
		return
	}
	began := time.Now()
	for failures := 1; ; failures++ {
		fetched, err := a.stores.owner.Warm(a.ctx)
		switch {
		case a.ctx.Err() != nil:
			return
		case err == nil:
			if fetched > 0 && a.run.options.Copies != "" {
				a.run.logger.Info("the state is on the local disk", "took", time.Since(began).Round(time.Millisecond), "fetched", fetched)
			}
			return
		case errors.As(err, new(*checkpoint.DamagedError)):
			a.stop(err)
			return
		case failures == 1:
			a.run.logger.Warn("cannot copy the state to the local disk; it is read from the store until that works", "error", disk.Explain(err))
		}
		pause(a.ctx, backOff(failures), nil)
	}
}
