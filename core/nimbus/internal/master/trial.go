package master

import (
	"fmt"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
)

const (
	// probation is how long new code must run before the old code is dropped, if its workers do not report their trial.
	probation = 2 * time.Second
	// After maxTrialRollbacks rollbacks before its first checkpoint, new code is assumed to be stuck.
	maxTrialRollbacks = 5
)

// awaitStart keeps a new revision, or goes back to the one before.
//
// New code is kept once its first checkpoint is ready, even if it fails right afterwards: that checkpoint
// may hold state in a form that the old code would refuse or misread. The workers commit it only when they
// are told that they are kept, so Nimbus never goes back past a commit.
func (m *Master) awaitStart(now time.Time, t *topology) {
	v := t.Current.Version
	started, trial := !t.runningSince.IsZero(), m.trial(t)
	failure := m.failure(now, t)
	switch overdue := !now.Before(t.Deadline); {
	case trial.Trial == protocol.TrialPassed:
		failure = ""
	case failure != "":
	case trial.Rollbacks >= maxTrialRollbacks:
		failure = fmt.Sprintf("it has rolled back %d times without committing a checkpoint: %s", trial.Rollbacks, clip(trial.LastFailure))
	case overdue && !started:
		failure = fmt.Sprintf("it has not started within %v", m.config.LaunchTimeout)
	case overdue && trial.Trial == protocol.TrialPending:
		failure = fmt.Sprintf("it has not committed a checkpoint within %v", m.config.LaunchTimeout)
	}
	proven := trial.Trial == protocol.TrialPassed || trial.Trial == "" && started && (!t.onTrial() || now.Sub(t.runningSince) >= probation)
	switch {
	case failure != "":
		t.Rejected, t.Rejection = v.Revision, failure
		m.addEvent(t, now, "going back to revision %d, since %s", t.Fallback.Revision, failure)
		m.switchTo(now, t, m.plan(now, request{t: t, version: t.Fallback, from: t.Current, lost: m.lostSlots(now, t.Current)})[0])
	case proven:
		m.addEvent(t, now, "revision %d runs", v.Revision)
	default:
		return
	}
	t.Fallback = nil
	m.enter(t, steady, now)
	m.growSoon(now, 0)
}

// trial returns the most telling report of a trial: one that has passed, or else the one with most rollbacks.
func (m *Master) trial(t *topology) (worst protocol.WorkerReport) {
	if !t.onTrial() { // The workers' reports would be about an earlier trial.
		return worst
	}
	for _, s := range t.Current.Seats {
		switch r := m.workers[s.Worker].report; {
		case r.Trial == protocol.TrialPassed:
			return r
		case r.Trial == protocol.TrialPending && r.Rollbacks >= worst.Rollbacks:
			worst = r
		}
	}
	return worst
}
