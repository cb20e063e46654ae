package engine

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/gust-stream/gust/internal/deadletter"
	"github.com/gust-stream/gust/internal/disk"
)

// A replay sends stored dead letters through again. It adds no protocol: checkpoints make it exact.
//
//  1. An operator writes a request to the store, where the coordinator polls for it.
//  2. The coordinator reads a step of dead letters, and sends each to its task as a message.
//  3. The task executes it between two batches, and writes a note of that into its next snapshot.
//  4. The coordinator turns the snapshots' notes into a record, which it commits in the same checkpoint.
//
// So a checkpoint says that a dead letter is replayed exactly if it has that letter's effects. It does not matter
// between which barriers the message arrives. A rollback loses the effects, the notes and the messages together,
// and the next session sends again what no record has.
//
// Under at least once a failure rolls nothing back, so each dead letter also has a tuple tree. Its acks travel in
// the notes too. It counts as replayed once its whole tree was acked before the barrier, and otherwise it stays.
//
// A dead letter that is rejected again is not stored again. It only gets no mark in a record.

const (
	replayPoll = time.Second
	// s3ReplayPoll is longer, because S3 charges for each request, and an idle topology makes no others.
	s3ReplayPoll = 5 * time.Second
	// pollTimeout ends the wait for a store that is frozen.
	pollTimeout = 10 * time.Second
	// A step ends at so many dead letters, or after it has passed so many bytes.
	maxStepLetters = 4096
	maxStepBytes   = 4 << 20
	// maxReplayTries is how often a replay may begin at one place. A dead letter that fails under
	// exactly once, or that ends its worker, would otherwise stop the topology for ever.
	maxReplayTries = 5
)

var (
	// errRestartForReplay ends an attempt whose tasks can take no more input. The next one replays before its spouts start.
	errRestartForReplay = errors.New("the tasks start again to replay dead letters, since their input had ended")
	errReplayStopped    = errors.New("the run is stopping")
)

// A replayer does the requested replays during one session, on a goroutine of the coordinator's worker.
type replayer struct {
	*session
	store   deadletter.Store
	tracker *replayTracker
	readErr error // readErr is why the last step could not read its dead letters, or nil.
}

// startSpoutsAndReplays lets the spouts start. A replay that is waiting comes first,
// since a finite source would otherwise end the bolts' input before it.
func (c *coordinator) startSpoutsAndReplays() {
	startSpouts := func() {
		c.order(control{Kind: controlStart})
		c.toSpouts((*spout).start)
	}
	if c.log == nil || !c.run.options.Durable {
		startSpouts()
		return
	}
	r := &replayer{session: c.session, store: c.run.letterStore(), tracker: c.replays}
	poll := replayPoll
	if strings.HasPrefix(r.store.Blobs.String(), "s3://") {
		poll = s3ReplayPoll
	}
	c.goroutines.Go(func() {
		warning := rate.Sometimes{First: 1}
		for first := true; c.ctx.Err() == nil; first = false {
			err := r.replayRequested()
			if first {
				startSpouts()
			}
			if err != nil && !errors.Is(err, errRestartForReplay) && !r.stopping() {
				warning.Do(func() { c.run.logger.Warn("cannot replay dead letters; trying again", "error", disk.Explain(err)) })
			}
			// A local run whose input has ended stops during this pause. The next run does its replay.
			pause(c.ctx, poll, nil)
			if errors.Is(err, errRestartForReplay) && !r.stopping() {
				c.run.restartedForReplay.Store(true)
				c.stop(err)
			}
		}
	})
}

func (r *replayer) stopping() bool { return r.ctx.Err() != nil || happened(r.run.draining) }

// replayRequested does the latest request, unless that has ended.
func (r *replayer) replayRequested() error {
	// A replay asks for checkpoints, and the first one would end a trial early.
	if r.stopping() || r.run.onTrial() {
		return nil
	}
	// The progress is read each time. A frozen coordinator may have written an earlier state over the last,
	// and the replay would then seem to run for ever.
	progress, err := r.poll()
	if err != nil {
		// Nobody may have asked for a replay, and the diagnosis reports an outage of the store.
		r.run.logger.Debug("cannot look for a request to replay dead letters", "error", err)
		return nil
	}
	if progress == nil || progress.Ended() {
		return nil
	}
	return r.replay(progress)
}

// poll reads the latest request, and records for the diagnosis whether the store has answered.
func (r *replayer) poll() (*deadletter.Replay, error) {
	ctx, cancel := context.WithTimeout(r.ctx, pollTimeout)
	defer cancel()
	progress, err := r.store.LatestReplay(ctx)
	switch {
	case r.ctx.Err() != nil:
	case errors.Is(err, deadletter.ErrUnreadable):
		r.run.storePolls.note(nil)
	default:
		r.run.storePolls.note(err)
	}
	return progress, err
}

// replay goes on from where progress stands, and keeps that up to date.
func (r *replayer) replay(progress *deadletter.Replay) error {
	if !r.tracker.published() {
		return nil // The index would lack some replayed dead letters. The next checkpoint publishes them.
	}
	index, err := r.store.Index(r.ctx)
	if err != nil {
		return r.giveUp(progress, err)
	}
	if replayed := index.Replayed(progress.ID); replayed > progress.Replayed {
		progress.Replayed, progress.Tries = replayed, 0
	}
	if progress.Tries >= maxReplayTries {
		return r.giveUp(progress, r.tooManyTries())
	}
	progress.State = deadletter.Running
	progress.Tries++
	next, stop := iter.Pull2(index.From(r.ctx, progress.Next, progress.Component))
	defer stop()
	for router := newLetterRouter(r.run.plan, r.stores.restored.meta, len(r.spoutTasks)-1); ; {
		if err := r.store.SaveProgress(r.ctx, progress); err != nil {
			return err
		}
		if request, err := r.store.Request(r.ctx); request == nil || request.ID != progress.ID {
			return err
		}
		more, err := r.step(progress, index, router, next)
		if errors.Is(err, errRestartForReplay) && r.recovery.cannotRewind {
			return r.giveUp(progress, errors.New("the input has ended, and a spout that saves no position would repeat it: ask for the replay while the topology is stopped"))
		}
		if err != nil {
			return err
		}
		if !more {
			return r.complete(progress)
		}
		progress.Tries = 1
	}
}

// complete ends a replay that has reached the last dead letter.
func (r *replayer) complete(progress *deadletter.Replay) error {
	if id := progress.Component; id != "" && progress.Replayed+progress.Kept == 0 && r.run.plan.Node(id) == nil {
		return r.giveUp(progress, fmt.Errorf("the topology has no component %.100q", id))
	}
	progress.State, progress.Tries = deadletter.Done, 0
	r.run.logger.Info("replayed dead letters", "replayed", progress.Replayed, "kept", progress.Kept)
	for _, problem := range progress.Problems() {
		r.run.logger.Warn("replay of dead letters: " + problem)
	}
	return r.store.SaveProgress(r.ctx, progress)
}

func (r *replayer) tooManyTries() error {
	err := fmt.Errorf("it was interrupted %d times at the same dead letters", maxReplayTries)
	if r.readErr != nil {
		return fmt.Errorf("%w: %w", err, r.readErr)
	}
	r.run.mu.Lock()
	defer r.run.mu.Unlock()
	if r.run.lastFailure != nil {
		return fmt.Errorf("%w; the last rollback was for: %w", err, r.run.lastFailure)
	}
	return err
}

func (r *replayer) giveUp(progress *deadletter.Replay, cause error) error {
	if r.stopping() {
		return errReplayStopped
	}
	progress.State, progress.Error = deadletter.Failed, clip(cause.Error(), maxFailureText)
	r.run.logger.Error("the replay of dead letters has stopped, and the rest stay dead letters", "error", cause, "replayed", progress.Replayed)
	return r.store.SaveProgress(r.ctx, progress)
}

// step replays the next dead letters, and reports whether more may follow. After an error, progress has not moved.
func (r *replayer) step(progress *deadletter.Replay, index *deadletter.Index, router *letterRouter, next func() (deadletter.Entry, error, bool)) (more bool, _ error) {
	var routed []routedLetter
	var reasons []string
	after := progress.Next
	for size := 0; len(routed)+len(reasons) < maxStepLetters && size < maxStepBytes; {
		var entry deadletter.Entry
		entry, r.readErr, more = next()
		if r.readErr != nil {
			return false, r.readErr
		}
		if !more {
			break
		}
		after = deadletter.Position{File: entry.File, Line: entry.Line + 1}
		if letter, err := router.route(entry); err != nil {
			reasons = append(reasons, err.Error())
		} else {
			routed, size = append(routed, letter), size+len(letter.Row)
		}
	}
	for i := range routed {
		routed[i].lines = index.Lines(routed[i].at.File)
	}
	outcome, err := r.send(progress.ID, routed)
	if err != nil {
		return false, err
	}
	progress.Next = after
	progress.Replayed += len(routed) - len(outcome.kept)
	for _, reason := range append(reasons, outcome.kept...) {
		progress.Keep(reason)
	}
	for component, n := range outcome.late {
		progress.AddLate(component, n)
	}
	return more, nil
}

// send gives dead letters to their tasks, and waits until a published checkpoint has the outcome of each.
func (r *replayer) send(replay string, letters []routedLetter) (stepOutcome, error) {
	if len(letters) == 0 {
		return stepOutcome{}, nil
	}
	r.tracker.begin(replay, letters)
	for _, letter := range letters {
		r.Tell(letter.task, letterMessage, letter.message())
	}
	for polls := 0; ; polls++ {
		pause(r.ctx, min(backOff(polls), replayPoll), nil)
		r.RequestCheckpoint()
		select {
		case <-r.tracker.committed:
		case <-r.done:
			return stepOutcome{}, errRestartForReplay
		case <-r.ctx.Done():
		}
		if r.stopping() {
			return stepOutcome{}, errReplayStopped
		}
		if outcome, settled, err := r.tracker.outcome(); settled {
			return outcome, err
		}
	}
}
