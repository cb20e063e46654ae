package checkpoint

import (
	"context"
	"errors"

	"github.com/gust-stream/gust/storage/blob"
)

var errScrubRuns = errors.New("the scrub has not ended")

// scrub is the state of a Log's last scrub.
type scrub struct {
	// job is the scrub's merge, until a commit adopts it.
	job *job
	// merged is true when the chain holds no old record. The next manifest must then keep no older checkpoint.
	merged bool
	err    error
	warned bool
}

// Scrub starts to remove from the store all that the last commit no longer needs: records
// that it has replaced or deleted, earlier checkpoints, and writes that never ended.
//
// It cancels any other merge, merges the whole chain in the background, and closes
// merged at the end. The first Commit to succeed after that keeps no older checkpoint to
// fall back to, and collects the rest as any commit does. Then ask [Log.Scrubbed].
// A Log that is closed forgets the scrub, so the caller records it in [Checkpoint.Meta].
// State that owners hold is scrubbed by [Owner.Scrub].
func (l *Log) Scrub() (merged <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.scrub.job, l.scrub.merged, l.scrub.err = nil, false, errScrubRuns
	if len(l.chain) == 0 || l.err != nil {
		l.scrub.merged = true
		done := make(chan struct{})
		close(done)
		return done
	}
	l.scrub.job = l.compactor.mergeAll(l.chain)
	return l.scrub.job.done
}

// Scrubbed returns nil if the last scrub is complete. After an error, start another.
func (l *Log) Scrubbed() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.scrub.err
}

// adopt records the outcome of a finished merge, if that merge is the scrub's.
func (s *scrub) adopt(j *job) {
	if j != s.job {
		return
	}
	s.job, s.merged = nil, j.err == nil
	if j.err != nil {
		s.err = j.err
	}
}

// endScrub runs after the garbage collection of a commit that counted. It keeps what garbage collection keeps,
// so a frozen coordinator cannot delete a later attempt's writes.
func (l *Log) endScrub(ctx context.Context) {
	l.scrub.merged, l.scrub.err = false, l.uncollected
	// A bucket may always deny this call, and a lifecycle rule can remove the uploads instead. So a failure here
	// does not fail the scrub.
	if err := blob.RemoveUnfinished(ctx, l.store.Store, l.garbage()); err != nil && !l.scrub.warned {
		l.scrub.warned = true
		l.warn(ctx, "a scrub cannot remove unfinished uploads", err)
	}
}
