package master

import (
	"slices"
	"strings"
	"time"
)

const (
	// otherProtocol is in the error of a worker whose peer has refused it for its version.
	// Released workers send these words, so they cannot change.
	otherProtocol = "it speaks another version of the workers' protocol"
	// renewEvery is the least time between two restarts of a topology's workers. No restart helps until
	// the last of its machines has the new binary.
	renewEvery = 30 * time.Second
)

// mismatched reports whether w has failed because it and a peer run different binaries of
// their Supervisors. A topology's own program is the same in every worker.
func (w *worker) mismatched() bool {
	return w.t.Current.Version.Launch.Program.SHA256 == "" &&
		(strings.Contains(w.failure, otherProtocol) || w.down && strings.Contains(w.process.Error, otherProtocol))
}

// renew replaces all workers of a topology in their slots, once an upgrade has left them with different
// binaries. The old workers would never end by themselves, and the new ones cannot join them. A change that
// is still being prepared or drained first gives up waiting for such workers, and renew acts after that.
func (m *Master) renew(now time.Time, t *topology) {
	if t.Stage != steady && t.Stage != trying || now.Sub(t.renewed) < renewEvery {
		return
	}
	d := t.Current
	at := slices.IndexFunc(d.Seats, func(s seat) bool {
		w := m.workers[s.Worker]
		return w.mismatched() && m.fault(now, w).kind != slotGone
	})
	if at < 0 {
		return
	}
	t.renewed = now
	m.addEvent(t, now, "restarting every worker with its Supervisor's binary, since %v and a peer run different versions of Gust; "+
		"if this repeats, finish the upgrade on every machine", d.Seats[at])
	m.switchTo(now, t, m.plan(now, request{t: t, version: d.Version, from: d, renew: true})[0])
}
