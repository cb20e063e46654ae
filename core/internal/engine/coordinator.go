package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/internal/disk"
	"github.com/gust-stream/gust/storage/checkpoint"
)

// insistTries is how often the first and the last checkpoint are tried. The
// others need no retry of their own: the next one carries their changes.
const insistTries = 8

// A snapshot is one task's part of a checkpoint.
type snapshot struct {
	Task    int
	Meta    taskMeta
	Letters []byte
	Scrub   bool              // the task asks for one
	delta   *checkpoint.Delta `gust:"-"` // stays on its worker
}

// A coordinator takes one attempt's checkpoints, one at a time.
//
// It sends a barrier into every spout task and waits for a snapshot from every
// task. A task cuts its journal and goes on; each worker sorts and uploads its
// tasks' changes as one file. One write commits. Only then are dead letters published and tasks told.
type coordinator struct {
	*attempt
	sequence uint32
	letters  map[string][]byte // not yet published
	stored   []byte            // the meta of the last commit; nil if one has failed since
	scrubs   scrubber
}

func (a *attempt) coordinate() {
	c := coordinator{attempt: a, letters: map[string][]byte{}}
	c.scrubs.ended, c.scrubs.logged.Interval = make(chan error, 1), maxScrubRest
	if a.restored != nil {
		maps.Copy(c.letters, a.restored.Letters)
		c.scrubs.wanted = a.restored.Scrub
		c.startScrub() // a restore commits what it found
	}
	// What Open decided, such as "start at the latest offset", must outlast a crash.
	if a.log != nil && a.restored == nil && !c.insist(true) {
		return
	}
	a.mesh.order(note{Kind: noteStart})
	a.toSpouts((*spout).start)
	if a.log == nil && !a.await(a.running.zero) || a.log != nil && !c.untilEnd() {
		return
	}
	if !c.lastMatters() || c.insist(false) && c.finishScrubs() {
		a.finish()
	}
}

// lastMatters reports whether anybody would know of a last checkpoint.
func (c *coordinator) lastMatters() bool {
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

// untilEnd takes checkpoints, and reports whether all tasks have ended.
func (c *coordinator) untilEnd() bool {
	ticker := time.NewTicker(c.run.plan.Settings.CheckpointInterval)
	defer ticker.Stop()
	for failures := 0; ; {
		select {
		case <-c.ctx.Done():
			return false
		case <-c.running.zero:
			return true
		case <-ticker.C:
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
			return false // another barrier would find the last one's snapshots still there
		}
		if err == nil {
			failures = 0
			_ = c.endScrub() // it logs a failure, and has the scrub done again
			c.startScrub()
			continue
		}
		failures++
		c.run.logger.Error("a checkpoint failed; the next will carry its changes", "error", err)
		pause(c.ctx, backOff(failures), c.running.zero)
	}
}

// insist commits a checkpoint and publishes its dead letters, or ends the run.
// The first checkpoint waits for room on a full disk, unless the run is draining.
func (c *coordinator) insist(first bool) bool {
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
		case tries >= insistTries:
			c.stop(task.Fatal{Err: err})
			return false
		}
		pause(c.ctx, backOff(tries), nil)
	}
}

func (c *coordinator) checkpoint() error {
	c.sequence++
	id := uint64(c.log.Attempt())<<32 | uint64(c.sequence)
	began := time.Now()
	defer c.waiting.Store(nil)
	if err := final(c.commit(id)); err != nil {
		c.stored = nil
		if err = fmt.Errorf("checkpoint: %w", disk.Explain(err)); task.IsFatal(err) {
			c.stop(err)
		}
		return err
	}
	last := figures.Checkpoint{At: time.Now(), Took: time.Since(began), Bytes: c.log.Size()}
	c.run.mu.Lock()
	c.run.lastCommit = last
	c.run.mu.Unlock()
	c.mesh.order(note{Kind: noteCommitted, Number: id})
	c.announce(id)
	c.mesh.reports()
	c.waitForStore()
	return c.publishLetters()
}

func (c *coordinator) commit(id uint64) error {
	for _, p := range c.mesh.followers() {
		p.note(note{Kind: noteBarrier, Number: id, Name: c.log.NewName()})
	}
	parts, deltas := c.snapshot(id)
	if len(deltas) > 0 {
		c.stored = nil
	}
	if c.ctx.Err() != nil {
		return context.Cause(c.ctx)
	}
	c.waitForStore()
	err := c.log.Stage(c.ctx, deltas)
	for _, report := range c.mesh.reports() {
		parts, err = append(parts, report.Parts...), errors.Join(err, c.include(report))
	}
	if c.ctx.Err() != nil {
		return context.Cause(c.ctx)
	}
	encoded := c.encode(id, parts)
	// If nothing has changed, the last checkpoint is this one too.
	if err != nil || bytes.Equal(encoded, c.stored) {
		return err
	}
	c.stored = encoded
	c.waitForStore()
	return c.log.Commit(c.ctx, checkpoint.Checkpoint{ID: id, Meta: encoded}, nil)
}

func (c *coordinator) include(report note) error {
	switch {
	case report.Err != "":
		return errors.New(report.Err)
	case len(report.Data) == 0:
		return nil
	}
	c.stored = nil
	return c.log.Include(report.Data)
}

// encode also keeps the parts' dead letters and requests for a scrub, for whichever checkpoint commits next.
func (c *coordinator) encode(id uint64, parts []snapshot) []byte {
	m := meta{Version: metaVersion, Topology: c.run.plan.Name, Pins: c.run.plan.Pins, Components: map[string][]taskMeta{}, Letters: c.letters}
	for _, n := range c.part.nodes {
		m.Components[n.ID] = make([]taskMeta, n.Parallelism)
	}
	for _, part := range parts {
		n := c.run.plan.NodeOf(part.Task)
		m.Components[n.ID][part.Task-n.FirstTask] = part.Meta
		// A temporary store is removed whole when the run ends.
		c.scrubs.wanted = c.scrubs.wanted || part.Scrub && c.run.options.Durable
		if len(part.Letters) > 0 {
			name := fmt.Sprintf("%scheckpoint-%016x.jsonl", lettersFolder, id)
			c.letters[name] = append(c.letters[name], part.Letters...)
		}
	}
	m.Scrub = c.scrubs.due()
	encoded, _ := json.Marshal(m) // strings, bytes and integers cannot fail
	return encoded
}

// publishLetters may be repeated after a crash: names and contents are the same.
func (c *coordinator) publishLetters() error {
	for name, lines := range c.letters {
		if err := c.run.options.Blobs.Put(c.ctx, name, bytes.NewReader(lines)); err != nil {
			return fmt.Errorf("publishing dead letters: %w", err)
		}
		delete(c.letters, name)
	}
	return nil
}
