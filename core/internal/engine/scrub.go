package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/gust-stream/gust/core/internal/task"
)

const (
	// After a scrub, the next one waits scrubRestFactor times as long as that scrub took, within these bounds.
	scrubRestFactor = 10
	minScrubRest    = 2 * time.Second
	maxScrubRest    = 10 * time.Minute
	// drainScrubWait is how long a local run that is drained waits for its scrubs.
	drainScrubWait = 5 * time.Second
)

// A scrubber is the coordinator's record of scrubs, of which one runs at a time.
//
// A scrub starts right after a commit, and covers every request up to that commit. Each worker merges
// all of its files. Then a second commit drops the older checkpoints, and the workers delete their other
// local copies. From the request until after that second commit, every commit says in its meta that
// a scrub is due. So a new attempt starts an unfinished scrub again.
type scrubber struct {
	wanted  bool             // wanted says that a request has come that no running scrub covers.
	began   time.Time        // began is when the running scrub began, or zero if none runs.
	ended   chan error       // ended gets the outcome of the workers' merges.
	rested  <-chan time.Time // rested fires when the next scrub may start. It is nil if it need not wait.
	outcome error            // outcome is the value from ended, if ending is set.
	ending  bool             // ending says that the running scrub needs only its commit.
	logged  rate.Sometimes
}

func (s *scrubber) running() bool { return !s.began.IsZero() }
func (s *scrubber) due() bool     { return s.wanted || s.running() }

// merged reports whether every worker has merged its files, and no commit has followed.
func (s *scrubber) merged() bool { return s.ending && s.outcome == nil }

func scrubRest(took time.Duration) time.Duration {
	return min(max(scrubRestFactor*took, minScrubRest), maxScrubRest)
}

// startScrub starts a scrub if one is wanted and may run. Call it only after a commit.
func (c *coordinator) startScrub() {
	s := &c.scrubs
	if !s.wanted || s.running() || s.rested != nil {
		return
	}
	s.wanted, s.began = false, time.Now()
	c.order(control{Kind: controlScrub})
	c.goroutines.Go(func() {
		err := c.stores.owner.Scrub(c.ctx)
		for range c.followers() {
			select {
			case failure := <-c.scrubbed:
				err = errors.Join(err, failure)
			case <-c.ctx.Done():
			}
		}
		s.ended <- err
	})
}

// workEnded makes the next checkpoint write a manifest, even if nothing has changed.
func (c *coordinator) workEnded(outcome error) {
	c.scrubs.ending, c.scrubs.outcome = true, outcome
	c.stored = nil
}

// endScrub ends the scrub that waited for the last commit, and returns why it failed.
func (c *coordinator) endScrub() error {
	s := &c.scrubs
	if !s.ending {
		return nil
	}
	took := time.Since(s.began)
	s.began = time.Time{}
	s.ending = false
	s.rested = time.After(scrubRest(took))
	if err := cmp.Or(s.outcome, c.log.Scrubbed()); err != nil {
		s.wanted = true
		c.run.logger.Error("a scrub failed, and will be tried again", "error", err)
		return err
	}
	level := slog.LevelDebug
	s.logged.Do(func() { level = slog.LevelInfo })
	c.run.logger.Log(c.ctx, level, "scrubbed old data from storage", "took", took.Round(time.Millisecond))
	if !s.wanted {
		c.RequestCheckpoint() // The next checkpoint records that no scrub is due.
	}
	return nil
}

// finishScrubs runs the scrubs that are due after the last checkpoint, without pauses, and reports
// whether the attempt still runs. A drain leaves the work to the next run. On a cluster it does so at
// once, since a rebalance may be waiting. A local run first waits for drainScrubWait.
func (c *coordinator) finishScrubs() bool {
	s := &c.scrubs
	giveUp, cancel := context.WithCancel(c.ctx)
	defer cancel()
	go func() {
		select {
		case <-giveUp.Done():
		case <-c.run.draining:
			if c.run.place.Epoch == 0 {
				pause(giveUp, drainScrubWait, nil)
			}
			cancel()
		}
	}()
	for failures := 0; s.due(); {
		if !s.ending {
			s.rested = nil
			c.startScrub()
			select {
			case outcome := <-s.ended:
				c.workEnded(outcome)
			case <-giveUp.Done():
				if c.ctx.Err() == nil {
					c.run.logger.Warn("a scrub is not finished, so old data is still stored; the next run finishes it")
				}
				return c.ctx.Err() == nil
			}
			if !c.checkpointWithRetries(false) {
				return false
			}
		}
		if err := c.endScrub(); err != nil {
			failures++
			if failures >= checkpointTries {
				c.stop(task.Fatal{Err: fmt.Errorf("scrub: %w", err)})
			}
			pause(giveUp, backOff(failures), nil)
		} else if !s.due() {
			return c.checkpointWithRetries(false)
		}
	}
	return true
}

// scrubForLeader is a follower's part in a scrub.
func (s *session) scrubForLeader() {
	s.leader().sendControl(s.report(controlScrubbed, s.stores.owner.Scrub(s.ctx)))
}
