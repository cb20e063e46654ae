package master

import (
	"fmt"
	"slices"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/scheduler"
)

const (
	// After maxCrashes crashes in a row, a worker is moved to another slot.
	maxCrashes = 4
	// After maxMoves moves of failing workers, the fault is assumed to be the topology's.
	// Each move rolls the whole topology back, and another slot will do no better.
	maxMoves = 3
	// resetMovesAfter is how long a topology must run well before its count of moves is reset.
	resetMovesAfter = 10 * time.Minute
	// forgetAfter is how long a silent Supervisor is remembered.
	forgetAfter = time.Hour
)

// A fault is why a worker cannot stay as it is.
type fault struct {
	cause string
	kind  faultKind
}

type faultKind int

const (
	slotGone faultKind = iota + 1
	hung
	crashing
)

func (m *Master) fresh(now, heard time.Time) bool { return now.Sub(heard) <= m.config.MachineTimeout }

// ahead returns a time a little over one heartbeat from now. Members that died together go silent up
// to that far apart. Judging them at this time makes one move of them all, with none of them as its target.
func (m *Master) ahead(now time.Time) time.Time { return now.Add(m.config.MachineTimeout / 4) }

// silent reports whether a Supervisor has missed its heartbeats while Nimbus was listening.
func (m *Master) silent(now time.Time, supervisor string) bool {
	machine := m.machines[supervisor]
	return !m.fresh(now, m.listening) && (machine == nil || !m.fresh(now, machine.heard))
}

// fault returns why a worker must be replaced, if it must. A machine is given up only if both the worker
// and its Supervisor are silent, so that either may restart or stall without moving a task.
func (m *Master) fault(now time.Time, w *worker) fault {
	machine := m.machines[w.Slot.Machine]
	quiet := now.Sub(latest(w.heard, m.listening))
	switch {
	case m.silent(now, w.Slot.Machine):
		if quiet > m.config.MachineTimeout {
			return fault{"its machine is silent", slotGone}
		}
	case machine == nil:
	case machine.report.Host != w.Host || !slices.Contains(machine.report.Ports, w.Slot.Port):
		return fault{"its Supervisor no longer has that slot", slotGone}
	case w.down && w.process.Crashes >= maxCrashes:
		return fault{"it keeps dying: " + w.process.Error, crashing}
	case w.report.PID != 0 && quiet > m.config.WorkerTimeout:
		return fault{fmt.Sprintf("it has sent no heartbeat for %v", m.config.WorkerTimeout), hung}
	case min(quiet, now.Sub(w.launched)) > m.config.LaunchTimeout:
		return fault{fmt.Sprintf("it has sent no heartbeat within %v of its start", m.config.LaunchTimeout), hung}
	}
	return fault{}
}

// lostSlots returns the slots of d whose processes will not come back by themselves.
func (m *Master) lostSlots(now time.Time, d *deployment) (lost []scheduler.Slot) {
	for _, s := range d.Seats {
		w := m.workers[s.Worker]
		if w == nil {
			w = &worker{seat: s}
		}
		if kind := m.fault(now, w).kind; kind == slotGone || kind == hung {
			lost = append(lost, s.Slot)
		}
	}
	return lost
}

// repair moves the tasks of faulty workers at once. Their peers have stalled, so there is
// nothing to drain. All topologies go in one plan, so that they share the free slots.
func (m *Master) repair(now time.Time, topologies []*topology) {
	var requests []request
	var causes []string
	for _, t := range topologies {
		if t.Stage != steady && t.Stage != trying {
			continue
		}
		if lost, cause := m.faultySlots(now, t); len(lost) > 0 {
			requests = append(requests, request{t: t, version: t.Current.Version, from: t.Current, lost: lost})
			causes = append(causes, cause)
		}
	}
	if len(requests) == 0 {
		return
	}
	for i, d := range m.plan(now, requests...) {
		t := requests[i].t
		if len(d.Seats) == 0 && m.allSilent(m.ahead(now), t.Current) {
			t.Current.Reason = d.Reason // If the machines come back, nothing needs to move.
			continue
		}
		m.addEvent(t, now, "moving tasks from %s", causes[i])
		m.countLost(now, t, requests[i].lost)
		m.switchTo(now, t, d)
	}
}

// countLost counts the workers that are given up without having exited. Their Supervisors report the others.
func (m *Master) countLost(now time.Time, t *topology, lost []scheduler.Slot) {
	for _, s := range t.Current.Seats {
		if f := m.fault(m.ahead(now), m.workers[s.Worker]); f.kind != crashing && slices.Contains(lost, s.Slot) {
			m.countExits(now, t, s, 1, f.cause)
		}
	}
}

func (m *Master) allSilent(now time.Time, d *deployment) bool {
	return !slices.ContainsFunc(d.Seats, func(s seat) bool { return !m.silent(now, s.Slot.Machine) })
}

// faultySlots returns the slots whose workers must be replaced, and the cause for the first of them.
func (m *Master) faultySlots(now time.Time, t *topology) (lost []scheduler.Slot, cause string) {
	movesCannotHelp := t.Strikes.Moves >= maxMoves || m.codeFailure(t, t.Current.Version) != ""
	mustGo := func(s seat, f fault) bool {
		if f.kind == crashing { // Mixed binaries are no slot's fault, and renew fixes them.
			return !movesCannotHelp && !m.workers[s.Worker].mismatched()
		}
		return f.cause != ""
	}
	if !slices.ContainsFunc(t.Current.Seats, func(s seat) bool { return mustGo(s, m.fault(now, m.workers[s.Worker])) }) {
		return nil, ""
	}
	var blamed []scheduler.Slot
	for _, s := range t.Current.Seats {
		f := m.fault(m.ahead(now), m.workers[s.Worker])
		if !mustGo(s, f) {
			continue
		}
		lost = append(lost, s.Slot)
		if cause == "" {
			cause = fmt.Sprintf("%v: %s", s, f.cause)
		}
		if f.kind != slotGone && !movesCannotHelp {
			blamed = append(blamed, s.Slot)
		}
	}
	if len(lost) > 1 {
		cause += fmt.Sprintf(" (and from %d more)", len(lost)-1)
	}
	t.Strikes.add(blamed, len(lost) < len(t.Current.Seats))
	return lost, cause
}

// add counts one move. A slot that fails twice is given up, if other workers can
// take its tasks.
func (s *strikes) add(slots []scheduler.Slot, othersLeft bool) {
	if len(slots) > 0 {
		s.Moves++
	}
	for _, slot := range slots {
		if !slices.Contains(s.Avoid, slot) {
			s.Avoid = append(s.Avoid, slot)
		} else if othersLeft {
			s.Barred = append(s.Barred, slot)
		}
	}
}

// avoid makes slots the scheduler's last choice, without barring them.
func (s *strikes) avoid(slots []scheduler.Slot) {
	for _, slot := range slots {
		if !slices.Contains(s.Avoid, slot) {
			s.Avoid = append(s.Avoid, slot)
		}
	}
}

// broken reports whether t's workers could not finish a drain.
func (m *Master) broken(now time.Time, t *topology) bool {
	return !t.Current.Ran || slices.ContainsFunc(t.Current.Seats, func(s seat) bool {
		w := m.workers[s.Worker]
		return m.fault(now, w).cause != "" || w.failure != "" && w.process.Crashes > 1
	})
}

func (m *Master) running(now time.Time, d *deployment) bool {
	return len(d.Seats) > 0 && !slices.ContainsFunc(d.Seats, func(s seat) bool {
		return m.phase(now, m.workers[s.Worker], d.Epoch) != protocol.Running
	})
}

func (m *Master) phase(now time.Time, w *worker, epoch int64) protocol.Phase {
	switch {
	case w.failure != "":
		return protocol.Failed
	case w.report.PID != 0 && !m.fresh(now, w.heard), w.report.PID == 0 && m.silent(now, w.Slot.Machine):
		return protocol.Silent
	case w.report.Epoch != epoch:
		return protocol.Starting
	}
	return w.report.Phase
}

// failure returns why t cannot run, or "".
func (m *Master) failure(now time.Time, t *topology) string {
	if lost := m.codeFailure(t, t.Current.Version); lost != "" {
		return lost
	}
	for _, s := range t.Current.Seats {
		if w := m.workers[s.Worker]; w.failure != "" && m.fault(now, w).kind != slotGone {
			return fmt.Sprintf("%v failed: %s", s, w.failure)
		}
	}
	return ""
}

func (m *Master) codeFailure(t *topology, v *Version) string {
	for _, code := range v.codes() {
		if how := m.lostCode[code.SHA256]; how != "" {
			return fmt.Sprintf("the code of topology %q is %s in the blob store: submit it again with --replace, or kill it", t.Name, how)
		}
	}
	return ""
}

// mayRun reports whether a dismissed worker's process may not have exited yet.
func (m *Master) mayRun(now time.Time, w *worker) bool {
	if machine := m.machines[w.Slot.Machine]; machine != nil && m.fresh(now, machine.heard) {
		return slices.ContainsFunc(machine.report.Processes, func(p protocol.Process) bool { return p.Worker == w.Worker })
	}
	return m.fresh(now, latest(w.heard, m.listening))
}
