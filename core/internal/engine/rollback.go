package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/internal/disk"
	"github.com/gust-stream/gust/storage/checkpoint"
)

const (
	// stuckAfter is how many rollbacks in a row, for one cause, count as stuck.
	stuckAfter = 3
	maxBackOff = 10 * time.Second
)

// startFirst starts a part's first attempt. It retries while it waits for other workers, or finds a damaged
// file. Any other fault of this worker ends the run.
func (r *Run) startFirst(p *part) (*attempt, error) {
	waiting := rate.Sometimes{Interval: time.Minute}
	for began := time.Now(); ; pause(r.ctx, backOff(1), nil) {
		a, err := r.start(p, false)
		if err == nil || !r.mayRetry(p, err) || !isPeerError(err) && !r.recordDamage(p, err) {
			return a, err
		}
		if time.Since(began) >= connectTimeout {
			waiting.Do(func() { r.logger.Warn("waiting for another worker", "error", err) })
		}
	}
}

// recordDamage makes the next restore read a damaged file whole, so that it chooses a checkpoint without
// that file or refuses to run. It reports whether cause names a file that was not known to be damaged.
func (r *Run) recordDamage(p *part, cause error) (isNew bool) {
	fault, found := errors.AsType[*checkpoint.DamagedError](cause)
	if !found || p.transient || slices.Contains(r.damagedFiles, fault.File) {
		return false
	}
	r.damagedFiles = append(r.damagedFiles, fault.File)
	return true
}

// supervise replaces attempts that fail, and returns why the run must stop.
func (r *Run) supervise(a *attempt) error {
	var streak streak
	for p := a.part; ; {
		began := time.Now()
		a.await(a.done)
		if happened(a.done) && !happened(p.done) {
			close(p.done)
		}
		<-a.ctx.Done() // An attempt that is done goes on serving queries.
		cause := context.Cause(a.ctx)
		r.install(p, nil)
		if happened(a.done) && happened(r.draining) && isPeerError(cause) {
			a.close(false)
			<-r.ctx.Done() // A peer has left first. The other part may finish a moment later.
			return cause
		}
		retry := r.mayRetry(p, cause)
		if !retry && happened(p.done) && task.IsFatal(cause) {
			r.logger.Error("the tasks have stopped", errorAttrs(cause)...) // Wait may have returned already, so it cannot tell.
		}
		if !retry {
			r.cancel(cause) // Wait need not wait for a stuck hook.
		}
		a.close(retry)
		if !p.transient {
			r.limits.update(a)
		}
		if a.committedAt.Sub(began) > maxBackOff {
			streak.reset() // The attempt got well past whatever failed before.
		}
		a, cause = r.restart(p, cause, &streak, time.Since(began))
		if cause != nil {
			return cause
		}
	}
}

// restart tries until an attempt runs, or until no retry is allowed.
func (r *Run) restart(p *part, cause error, streak *streak, lived time.Duration) (*attempt, error) {
	for first := true; r.mayRetry(p, cause); first, lived = false, 0 {
		r.recordDamage(p, cause)
		wait := backOff(1)
		if errors.Is(cause, errRestartForReplay) {
			r.logger.Info(cause.Error())
		} else if !isPeerError(cause) {
			wait = backOff(streak.add(cause, lived))
			r.recordRollback(cause, wait, streak.same)
		} else if first && !p.transient {
			r.recordRollback(cause, wait, 1)
		}
		pause(r.ctx, wait, r.draining)
		if !r.mayRetry(p, cause) {
			break
		}
		a, err := r.start(p, true)
		if err == nil {
			return a, nil
		}
		cause = err
	}
	return nil, cause
}

// mayRetry reports whether another attempt may follow. A drain does not roll back, since the next run starts
// from the checkpoint anyway. A part that is done restarts only for a lost worker, whose state queries need,
// or to replay dead letters.
func (r *Run) mayRetry(p *part, cause error) bool {
	return r.ctx.Err() == nil && !task.IsFatal(cause) && !happened(r.draining) && (!happened(p.done) || r.place.several() || r.restartedForReplay.Load())
}

// A streak counts failures that follow each other closely.
type streak struct {
	failures int
	same     int // same is how many of the latest failures had the same cause.
	cause    string
}

func (s *streak) reset() { *s = streak{} }

func (s *streak) add(cause error, lived time.Duration) (failures int) {
	if cause.Error() != s.cause {
		s.cause, s.same = cause.Error(), 0
		if lived > maxBackOff {
			s.failures = 0
		}
	}
	s.failures++
	s.same++
	return s.failures
}

func (r *Run) recordRollback(cause error, wait time.Duration, same int) {
	cause = disk.Explain(cause)
	failure := figures.Failure{At: time.Now(), Text: clip(cause.Error(), maxFailureText)}
	attrs := append(errorAttrs(cause), "wait", wait)
	if f, found := errors.AsType[*task.Failure](cause); found {
		attrs = append(attrs, "component", f.Component, "task", f.Task)
		failure.Component = f.Component
	}
	r.mu.Lock()
	r.rollbacks++
	r.lastFailure, r.failure = cause, failure
	r.mu.Unlock()
	if disk.Full(cause) {
		r.logger.Error("the disk is full; the run goes on from the last checkpoint when there is room", attrs...)
		return
	}
	if same < stuckAfter {
		r.logger.Warn("rolling back to the last checkpoint", attrs...)
		return
	}
	r.logger.Error("stuck: the same failure follows every rollback, and nothing is skipped; fix its cause, or have the bolt reject the tuple", append(attrs, "times", same)...)
}

func backOff(failures int) time.Duration {
	return min(10*time.Millisecond<<min(failures, 20), maxBackOff)
}
