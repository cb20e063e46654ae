package engine

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gust-stream/gust/core/internal/task"
)

// ticksPerTimeout is how often the watchdog looks at the tasks in one time-out.
const ticksPerTimeout = 8

// A watchdog enforces one attempt's deadlines on this worker. It runs apart from
// the tasks, because a task that is late cannot be relied on to say so.
//
// It knows two faults. A task is hung if one call of its code has lasted a whole
// time-out. A bolt is behind if its queue holds more than a time-out of work, as
// happens when it slows down suddenly. Each is logged with the task's name. If a
// checkpoint is overdue as well, the attempt rolls back, but only where no tuple
// is lost and the next attempt can do better: see rollbackLimits.
//
// Its clock advances by a fixed step for each tick. So a process that was frozen
// does not blame its tasks for the time that it lost.
type watchdog struct {
	*attempt
	now      time.Duration
	step     time.Duration
	paces    map[*bolt]*pace
	warnedAt map[string]time.Duration // warnedAt has the time of the last warning for each subject.
	hungAt   time.Duration            // hungAt is when a task was last seen hung.
}

// deadlines is what an attempt's watchdog shares with its other goroutines.
type deadlines struct {
	clock      atomic.Int64         // clock is the watchdog's time, as a time.Duration.
	waiting    atomic.Pointer[wait] // waiting is nil while no checkpoint is in flight.
	drainBegan atomic.Pointer[time.Time]
	nextWindow atomic.Int64 // nextWindow, if not 0, limits the windows of the next attempt.
	// barrierDue is the clock's time at which a follower expects the next barrier, or 0 if it expects none.
	barrierDue atomic.Int64
}

// A wait is what a checkpoint is waiting for.
type wait struct {
	since time.Duration // since is when the checkpoint began, on the watchdog's clock.
	what  string
}

// These are the waits that this worker's tasks can end.
const (
	waitBarrier = "the barrier"
	waitHooks   = "the Committed hooks"
)

// waitFor tells the watchdog what the checkpoint waits for from here on.
func (a *attempt) waitFor(what string) {
	w := &wait{a.coarseNow(), what}
	if earlier := a.deadlines.waiting.Load(); earlier != nil {
		w.since = earlier.since
	}
	a.deadlines.waiting.Store(w)
}

func (a *attempt) waitForStore() { a.waitFor("the store " + a.run.options.Blobs.String()) }

// coarseNow reads the watchdog's clock.
func (a *attempt) coarseNow() time.Duration { return time.Duration(a.deadlines.clock.Load()) }

func (a *attempt) watch() {
	w := watchdog{
		attempt: a, step: max(a.part.timeout/ticksPerTimeout, time.Millisecond),
		paces: map[*bolt]*pace{}, warnedAt: map[string]time.Duration{},
	}
	for _, b := range a.bolts {
		w.paces[b] = new(pace)
	}
	ticker := time.NewTicker(w.step)
	defer ticker.Stop()
	var drainEnds <-chan time.Time
	for draining := a.run.draining; ; {
		select {
		case <-a.ctx.Done():
			return
		case <-a.done:
			return
		case <-draining:
			a.deadlines.drainBegan.Store(new(time.Now()))
			draining = nil
			drainEnds = time.After(a.part.timeout)
		case <-drainEnds:
			w.endDrain()
		case <-ticker.C:
			if a.connected() { // Without a session, the tasks are only waiting for another worker.
				w.tick()
			}
		}
	}
}

func (w *watchdog) tick() {
	w.now += w.step
	w.deadlines.clock.Store(int64(w.now))
	for _, x := range w.executors {
		w.sample(x)
	}
	var waited time.Duration // waited is how long a checkpoint has waited for this worker's tasks.
	waiting := w.deadlines.waiting.Load()
	if waiting != nil && (waiting.what == waitBarrier || waiting.what == waitHooks) {
		waited = w.now - waiting.since
	}
	for _, x := range w.executors {
		w.checkHung(x, waited)
	}
	// The leader starts no checkpoint until every Committed hook has run. A task on another worker may be
	// unable to run its hook, because it is blocked behind a slow bolt here. Then only this worker can help.
	if due := w.deadlines.barrierDue.Load(); due != 0 {
		waited = max(waited, w.now-time.Duration(due))
	}
	w.checkQueues(waited)
	if waiting != nil && w.now-waiting.since > w.part.timeout {
		w.warn("checkpoint", w.run.logger, "a checkpoint is overdue", "after", w.now-waiting.since, "waiting_for", w.describe(waiting))
	}
	if !w.part.transient {
		w.run.limits.relax(w.now-w.hungAt, w.part.timeout)
	}
}

func (w *watchdog) sample(x *executor) {
	place, moved := x.inbox.Pulse.Read()
	x.place = place
	if moved || place <= 0 {
		x.stuckFor = 0
	} else {
		x.stuckFor += w.step
	}
	if place > 0 {
		x.inbox.Attention.Store(true) // A loop over tuples then returns, which counts as progress.
	}
}

// warn logs at most once in a time-out for each subject.
func (w *watchdog) warn(subject string, logger *slog.Logger, message string, attrs ...any) {
	if last, warned := w.warnedAt[subject]; w.ctx.Err() == nil && (!warned || w.now-last >= w.part.timeout) {
		w.warnedAt[subject] = w.now
		logger.Warn(message, attrs...)
	}
}

func (w *watchdog) checkHung(x *executor, waited time.Duration) {
	if x.stuckFor < w.part.timeout {
		return
	}
	w.hungAt = w.now
	r := w.runners[x.place]
	// Finish may take as long as the state is large, and a rollback would only repeat it.
	mayRollBack := waited > w.part.timeout && !x.finishing.Load() && !w.rollbackLosesTuples()
	if mayRollBack && x.stuckFor >= w.run.limits.callLimit(w.part.timeout) {
		w.run.limits.hangs++
		w.stop(r.Failure(fmt.Errorf("a checkpoint timed out: task %d has not returned from a call for %v", r.ID, x.stuckFor)))
	}
	w.warn(w.name(r.ID), r.Logger, "a call of the component has not returned within the message time-out", "after", x.stuckFor)
}

// mayRollBackQueues reports whether to discard long queues by a rollback, so that a
// checkpoint can complete. waited is how long the checkpoint has waited.
func (w *watchdog) mayRollBackQueues(waited time.Duration) bool {
	switch settings := w.run.plan.Settings; {
	case happened(w.run.draining), w.rollbackLosesTuples():
		return false
	case settings.ExactlyOnce:
		return waited > w.part.timeout
	case settings.Acking: // Tuples that time out leave the queue first, with no rollback.
		return waited > 2*w.part.timeout
	}
	return waited > w.part.timeout
}

// rollbackLosesTuples reports whether a spout could not emit its tuples again.
// Exactly once requires that every spout can.
func (w *watchdog) rollbackLosesTuples() bool {
	return !w.run.plan.Settings.ExactlyOnce && (!happened(w.began) || w.recovery.cannotRewind)
}

// slowest returns the id of the task that r's goroutine is running or waiting for.
// It follows waits for credit as far as this worker can see.
func (w *watchdog) slowest(r *runner) int {
	for {
		switch place := r.executor.place; {
		case place == 0:
			return r.ID
		case place > 0:
			return place
		case w.runners[-place] == nil || w.runners[-place].executor == r.executor:
			return -place
		default:
			r = w.runners[-place]
		}
	}
}

func (w *watchdog) name(id int) string {
	name := fmt.Sprintf("task %d of %q", id, w.run.plan.NodeOf(id).ID)
	if w.runners[id] == nil {
		name += " on worker " + w.run.place.Peers[w.run.place.workerOf[id]].Addr
	}
	return name
}

// blame names the task that holds up the first task for which late is true.
func (w *watchdog) blame(late func(*runner) bool) (name string, found bool) {
	for _, x := range w.executors { // Each executor comes after its sources.
		if i := slices.IndexFunc(x.runners, late); i >= 0 {
			name = w.name(w.slowest(x.runners[i]))
			if x.place == 0 && w.run.place.several() {
				name += ", which may be waiting for another worker"
			}
			return name, true
		}
	}
	return "", false
}

func (w *watchdog) describe(waiting *wait) string {
	late := func(*runner) bool { return false }
	switch waiting.what {
	case waitBarrier:
		late = (*runner).owesSnapshot
	case waitHooks:
		late = func(r *runner) bool { return r.owesCommitted.Load() }
	}
	if name, found := w.blame(late); found {
		return name
	}
	return waiting.what
}

// endDrain ends the run if its tasks have not ended. The last checkpoint then
// stays as it is, so a resumed run replays what was left.
func (w *watchdog) endDrain() {
	s := w.session.Load()
	if s != nil && happened(w.running.zero) && (len(s.followers()) == 0 || happened(s.workers.zero)) {
		return
	}
	var trees, queued int64
	for _, x := range w.executors {
		x.place, _ = x.inbox.Pulse.Read()
	}
	for _, s := range w.spouts {
		s.mu.Lock()
		trees += int64(s.published.pending)
		s.mu.Unlock()
	}
	for _, b := range w.bolts {
		queued += b.progress().queued
	}
	text := fmt.Sprintf("gave up draining after %v, with %d tuples not processed", w.part.timeout, max(trees, queued))
	if name, found := w.blame(func(r *runner) bool { return r.executor.place != 0 }); found {
		text += ", waiting for " + name
	}
	if w.run.options.Durable && !w.part.transient {
		text += "; the next run resumes from the last checkpoint"
	}
	w.stop(task.Fatal{Err: errors.New(text)})
}
