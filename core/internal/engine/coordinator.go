package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/upgrade"
	"github.com/gust-stream/gust/internal/deadletter"
	"github.com/gust-stream/gust/internal/disk"
	"github.com/gust-stream/gust/storage/checkpoint"
)

// checkpointTries is how often the first and the last checkpoint are tried. The
// others are not retried: the next checkpoint carries their changes.
const checkpointTries = 8

// A coordinator takes one session's checkpoints, one at a time. It runs on the leader.
//
// It orders every worker to send a barrier into its spouts and to upload its tasks' snapshots. It gets
// back only the files' names, and reads no file. One write of the manifest commits the checkpoint. Only
// then are the tasks told, and dead letters published.
type coordinator struct {
	*session
	log     *checkpoint.Log // log is nil if the run takes no checkpoints.
	stored  [][]byte        // stored has the meta and the receipts of the last commit. It is nil after a failure.
	scrubs  scrubber
	replays *replayTracker
}

// coordinate is the leader's main loop. It starts the spouts, takes checkpoints until all tasks have
// ended, and then takes the last checkpoint.
func (s *session) coordinate() {
	c := coordinator{session: s, log: s.stores.log, replays: newReplayTracker(s.part.timeout)}
	c.scrubs.ended = make(chan error, 1)
	c.scrubs.logged.Interval = maxScrubRest
	if c.log != nil {
		s.run.expectCheckpoint(time.Now().Add(s.run.plan.Settings.CheckpointInterval))
		defer s.run.expectCheckpoint(time.Time{})
	}
	if c.log != nil && !c.resume() {
		return
	}
	c.startSpoutsAndReplays()
	if c.log == nil && !s.await(s.workers.zero) || c.log != nil && !c.checkpointUntilEnd() {
		return
	}
	if !c.needsLastCheckpoint() || c.checkpointWithRetries(false) && c.finishScrubs() {
		s.order(control{Kind: controlDone})
		s.finish()
	}
}

// resume continues from the last commit, or makes the first. It reports whether the session still runs.
func (c *coordinator) resume() bool {
	last, _ := c.log.Latest()
	if last.ID == 0 {
		return c.checkpointWithRetries(true) // What Open decided, such as "start at the latest offset", must survive a crash.
	}
	var m meta
	_ = json.Unmarshal(last.Meta, &m) // The restore has already decoded it without an error.
	c.scrubs.wanted = m.Scrub
	c.startScrub()
	return true
}

// needsLastCheckpoint reports whether a last checkpoint would have an effect: a task has a
// Committed hook, or the store outlives the run.
func (c *coordinator) needsLastCheckpoint() bool {
	if c.log == nil {
		return false
	}
	for _, r := range c.runners {
		if r.Hooks.Committed != nil {
			return true
		}
	}
	return c.run.options.Durable
}

// checkpointUntilEnd takes a checkpoint at each interval and each request. It returns true when all
// tasks have ended, and false if the session ends first.
func (c *coordinator) checkpointUntilEnd() bool {
	ticker := time.NewTicker(c.run.firstInterval())
	defer ticker.Stop()
	for failures, first := 0, true; ; {
		select {
		case <-c.ctx.Done():
			return false
		case <-c.workers.zero:
			return true
		case <-ticker.C:
			if first {
				first = false
				ticker.Reset(c.run.plan.Settings.CheckpointInterval)
			}
		case <-c.run.checkpointNow:
		case outcome := <-c.scrubs.ended:
			c.workEnded(outcome)
		case <-c.scrubs.rested:
			c.scrubs.rested = nil
			if !c.scrubs.wanted {
				continue
			}
		}
		err := c.checkpoint()
		if c.ctx.Err() != nil {
			return false
		}
		if err == nil {
			failures = 0
			_ = c.endScrub() // endScrub logs a failure, and schedules the scrub again.
			c.startScrub()
			continue
		}
		failures++
		c.run.logger.Error("a checkpoint failed; the next will carry its changes", "error", err)
		pause(c.ctx, backOff(failures), c.workers.zero)
	}
}

// checkpointWithRetries commits a checkpoint and publishes its dead letters, or ends the run.
// The first checkpoint waits for room on a full disk, unless the run is draining.
func (c *coordinator) checkpointWithRetries(first bool) bool {
	for tries := 1; ; tries++ {
		err := c.checkpoint()
		switch {
		case c.ctx.Err() != nil:
			return false
		case err == nil:
			return true
		case first && disk.Full(err) && !happened(c.run.draining):
			c.run.logger.Error("a checkpoint failed; trying again until there is room", "error", err)
			pause(c.ctx, backOff(tries), c.run.draining)
			continue
		case tries >= checkpointTries:
			c.stop(task.Fatal{Err: err})
			return false
		}
		pause(c.ctx, backOff(tries), nil)
	}
}

// checkpoint takes one checkpoint: it commits it, and then tells every task on every worker.
func (c *coordinator) checkpoint() error {
	id, began := c.stores.nextCheckpoint(), time.Now()
	c.stores.sequence++
	defer c.deadlines.waiting.Store(nil)
	written, err := c.commit(id)
	if err := fatalIfPermanent(err); err != nil {
		c.stored = nil
		if c.ended() == nil {
			c.run.noteCheckpointResult(err)
		}
		err = fmt.Errorf("checkpoint: %w", disk.Explain(err))
		if task.IsFatal(err) {
			c.stop(err)
		}
		return err
	}
	c.run.noteCommit(began, c.log.Size(), written)
	c.order(control{Kind: controlCommitted, Number: id})
	err = errors.Join(c.notifyCommitted(id), c.replays.publish(c.ctx, c.run.letterStore()))
	for _, report := range c.reports() {
		err = errors.Join(err, report.failure())
	}
	if ended := c.ended(); ended != nil {
		return ended
	}
	c.run.noteCheckpointResult(err)
	return err
}

// commit sends the barriers, waits for every worker's upload, and writes the manifest if anything has changed.
func (c *coordinator) commit(id uint64) (written bool, _ error) {
	c.order(control{Kind: controlBarrier, Number: id})
	own, err := c.upload(id)
	uploads := []*upload{own}
	for _, report := range c.reports() {
		uploads = append(uploads, report.Upload)
		err = errors.Join(err, report.failure())
	}
	replayed := c.replays.record(id, uploads)
	switch {
	case c.ended() != nil:
		return false, c.ended()
	case err != nil:
		return false, err
	case slices.Contains(uploads, nil):
		return false, errBadFrame
	}
	content := [][]byte{c.encode(uploads, replayed)}
	for _, u := range uploads {
		content = append(content, u.Receipt)
	}
	// If nothing has changed, the last manifest also serves as this checkpoint. That needs no fencing:
	// every position and every state equals what is committed, so no task has anything new to publish.
	if slices.EqualFunc(content, c.stored, bytes.Equal) {
		return false, nil
	}
	c.stored = content
	c.waitForStore()
	if err := c.passTrial(); err != nil {
		return false, err
	}
	return true, c.log.CommitShares(c.ctx, checkpoint.Checkpoint{ID: id, Meta: content[0]}, content[1:], c.scrubs.merged())
}

// encode returns the meta. It also records any request for a scrub.
func (c *coordinator) encode(uploads []*upload, replayed *deadletter.Record) []byte {
	m := meta{
		Version: metaVersion, Topology: c.run.plan.Name, Pins: c.pins, Replayed: replayed,
		Components: map[string][]taskMeta{}, Shapes: map[string]*upgrade.Shape{}, LetterFiles: map[string]string{},
	}
	maps.Copy(m.Components, c.stores.restored.absent)
	for _, n := range c.part.nodes {
		m.Components[n.ID] = make([]taskMeta, n.Parallelism)
	}
	for _, u := range uploads {
		for _, part := range u.Tasks {
			n := c.run.plan.NodeOf(part.Task)
			m.Components[n.ID][part.Task-n.FirstTask] = part.Meta
			m.addShape(n.ID, part.Shape)
		}
		maps.Copy(m.LetterFiles, u.Letters)
		// A temporary store is removed whole when the run ends.
		c.scrubs.wanted = c.scrubs.wanted || u.Scrub && c.run.options.Durable
	}
	m.Scrub = c.scrubs.due()
	encoded, _ := json.Marshal(m) // Encoding strings, bytes and integers cannot fail.
	return encoded
}
