package master

import (
	"fmt"
	"slices"
	"time"
)

const (
	// lastDrain is how long the other workers get once one has drained: the last
	// checkpoint is committed by then, and they need only publish their part.
	lastDrain = 3 * time.Second
	// stopWait is how long a killed topology's processes get to exit.
	stopWait = 15 * time.Second
)

// step advances each topology as far as it can go now.
func (m *Master) step(now time.Time, topologies ...*topology) {
	m.detectPause(now)
	for _, t := range topologies {
		m.index(now)
		m.renew(now, t)
		m.index(now)
		for m.advance(now, t) {
			m.index(now)
		}
	}
	m.repair(now, topologies)
	m.index(now)
	for _, t := range topologies {
		if m.topologies[t.Name] == t {
			m.reconnect(now, t)
		}
	}
	m.grow(now)
	m.index(now)
}

// react is step after a heartbeat. A step looks at all of a topology's workers, so a step for
// each worker's heartbeat would take quadratic time. Large topologies therefore wait for the tick.
func (m *Master) react(now time.Time, topologies ...*topology) {
	const large = 32
	m.step(now, slices.DeleteFunc(slices.Clone(topologies), func(t *topology) bool { return len(t.Current.Seats) > large })...)
}

// advance moves t to its next stage if it is ready, and reports whether the stage has changed.
func (m *Master) advance(now time.Time, t *topology) bool {
	m.watch(now, t)
	before := t.Stage
	switch t.Stage {
	case preparing:
		m.awaitPrepared(now, t)
	case draining:
		if m.drained(now, t) {
			m.takeOver(now, t)
		}
	case trying:
		m.awaitStart(now, t)
	case killing:
		if m.drained(now, t) {
			m.enter(t, stopping, now.Add(stopWait))
		}
	case stopping:
		m.awaitExit(now, t)
	}
	return t.Stage != before
}

// watch records since when a topology has been running, and resets its strikes once it has run long enough.
func (m *Master) watch(now time.Time, t *topology) {
	if !m.running(now, t.Current) {
		t.runningSince = time.Time{}
	} else if t.runningSince.IsZero() {
		t.runningSince = now
	} else if (t.Strikes.Moves > 0 || len(t.Strikes.Avoid) > 0) && now.Sub(t.runningSince) > resetMovesAfter {
		t.Strikes = strikes{}
		m.growSoon(now, 0)
		m.save(t)
	}
}

func (m *Master) prepare(now time.Time, t *topology, next *deployment, wait time.Duration) {
	t.Next, t.Wait = next, t.orTimeout(wait)
	m.save(t)
	if t.Stage != draining { // A drain cannot be cancelled.
		m.enter(t, preparing, now.Add(m.config.LaunchTimeout))
	}
}

func (m *Master) awaitPrepared(now time.Time, t *topology) {
	failure := m.codeFailure(t, t.Next.Version)
	if len(t.Next.Seats) == 0 && len(t.Current.Seats) > 0 {
		failure = t.Next.Reason
	}
	ready := true
	for _, s := range t.Next.Seats {
		w := m.workers[s.Worker]
		if w != nil && w.current < 0 && w.failure != "" && failure == "" {
			failure = fmt.Sprintf("%v: %s", s, w.failure)
			if !t.revising() { // The same code runs elsewhere, so the slot is at fault.
				t.Strikes.Barred = append(t.Strikes.Barred, s.Slot)
			}
		}
		ready = ready && m.prepared(now, t, s)
	}
	switch {
	case failure != "":
		m.abandon(now, t, failure)
	case ready || m.broken(now, t) || !now.Before(t.Deadline):
		m.enter(t, draining, now.Add(t.Wait))
	}
}

// prepared reports whether a seat of t.Next is ready, or not worth waiting for.
func (m *Master) prepared(now time.Time, t *topology, s seat) bool {
	if w := m.workers[s.Worker]; w != nil {
		return w.report.Prepared == t.Next.Epoch || m.fault(now, w).cause != ""
	}
	// The slot still runs the old code, so the only possible preparation is to fetch the new code.
	machine := m.machines[s.Slot.Machine]
	for _, code := range t.Next.Version.codes() {
		if machine == nil || !slices.Contains(machine.report.Cached, code.SHA256) {
			return m.silent(now, s.Slot.Machine)
		}
	}
	return true
}

// abandon gives up a change that has not yet affected the running workers.
func (m *Master) abandon(now time.Time, t *topology, why string) {
	if t.revising() {
		t.Rejected, t.Rejection = t.Next.Version.Revision, why
	} else {
		t.Strikes.Moves++
	}
	t.Next = nil
	m.addEvent(t, now, "it goes on as it is, since %s", why)
	m.enter(t, steady, now)
	m.growSoon(now, joinDelay)
}

// drained reports whether a drain has ended, or is not worth waiting for.
// Stopping without one is a crash, which both guarantees survive.
func (m *Master) drained(now time.Time, t *topology) bool {
	done := 0
	for _, s := range t.Current.Seats {
		if m.workers[s.Worker].drained(t.Current.Epoch) {
			done++
		}
	}
	if soon := now.Add(lastDrain); done > 0 && soon.Before(t.Deadline) {
		t.Deadline = soon
	}
	if done == len(t.Current.Seats) || !t.Current.Ran {
		return true
	}
	over := m.broken(now, t) || !now.Before(t.Deadline)
	if over && done == 0 {
		m.addEvent(t, now, "it has not drained; it resumes from its last checkpoint")
	}
	return over
}

// takeOver makes t.Next current. It is planned again, in case its machines have gone meanwhile.
func (m *Master) takeOver(now time.Time, t *topology) {
	r := request{t: t, version: t.Next.Version, from: t.Next, lost: m.lostSlots(now, t.Next)}
	if t.revising() {
		t.Fallback = t.Current.Version
		m.enter(t, trying, now.Add(m.config.LaunchTimeout))
	} else {
		m.enter(t, steady, now)
	}
	t.Current = t.Next // This frees the slots that the topology leaves.
	m.switchTo(now, t, m.plan(now, r)[0])
}

func (m *Master) awaitExit(now time.Time, t *topology) {
	for _, s := range t.Current.Seats {
		if m.mayRun(now, m.workers[s.Worker]) && now.Before(t.Deadline) {
			return
		}
	}
	m.addEvent(t, now, "removed")
	delete(m.topologies, t.Name)
	m.growSoon(now, 0)
}
