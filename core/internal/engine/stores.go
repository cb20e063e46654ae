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
// The tasks use owner, plain and track. Only the current session uses the rest.
type stores struct {
	plain    kv.Store
	owner    *checkpoint.Owner
	restored restored

	log      *checkpoint.Log
	attempt  uint32 // attempt is the log's attempt number, as of the last session.
	seats    int    // seats counts the seats that the leader has given out.
	sequence uint32 // sequence is the number of the last checkpoint that the leader began.
	letters  unpublished

	mu          sync.Mutex
	attachments []*checkpoint.Attachment // attachments are those of the last upload and of all snapshots since.
}

func (s *stores) checkpointed() bool { return s.owner != nil }

// nextCheckpoint returns the id that the leader's next checkpoint gets.
func (s *stores) nextCheckpoint() uint64 { return uint64(s.attempt)<<32 | uint64(s.sequence+1) }

// track records a snapshot's attachments, since its checkpoint may be given up before they are uploaded.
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

// closePlain closes the plain store. It waits for a task that is in the middle of a scan.
func (s *stores) closePlain() error {
	if s.plain == nil {
		return nil
	}
	return s.plain.Close()
}

// rewarmEvery is how often a worker tries again to copy the files that it had no room for.
const rewarmEvery = 10 * time.Second

// warm keeps copies of this worker's files on its disk while the tasks run. Without a folder for copies,
// the files are read from the store and only need checking, which the first attempt does.
func (a *attempt) warm() {
	copies := a.run.options.Copies != ""
	if !a.stores.checkpointed() || a.reopened && !copies {
		return
	}
	for told := int64(0); a.ctx.Err() == nil; pause(a.ctx, rewarmEvery, nil) {
		began := time.Now()
		fetched, ok := a.warmOnce()
		if !ok || !copies {
			return
		}
		if fetched > told {
			a.run.logger.Info("the state is on the local disk", "took", time.Since(began).Round(time.Millisecond), "fetched_bytes", fetched-told)
			told = fetched
		}
	}
}

// warmOnce tries until it succeeds or the attempt stops.
func (a *attempt) warmOnce() (fetched int64, ok bool) {
	for failures := 1; ; failures++ {
		fetched, err := a.stores.owner.Warm(a.ctx)
		switch {
		case a.ctx.Err() != nil:
			return 0, false
		case err == nil:
			return fetched, true
		case errors.As(err, new(*checkpoint.DamagedError)):
			a.stop(err)
			return 0, false
		case failures == 1:
			a.run.logger.Warn("cannot copy the state to the local disk; it is read from the store until that works", "error", disk.Explain(err))
		}
		pause(a.ctx, backOff(failures), nil)
	}
}
