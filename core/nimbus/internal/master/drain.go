package master

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
)

// Drain moves a Supervisor's workers elsewhere and gives it no new ones. If drained is false, the Supervisor
// may have workers again. which is a Supervisor's id or its host. Drain returns the matching ids.
func (m *Master) Drain(now time.Time, which string, drained bool) ([]string, error) {
	hosts := maps.Clone(m.counters.Drained) // hosts is keyed by id. Drained Supervisors may be down.
	for id, machine := range m.machines {
		hosts[id] = machine.report.Host
	}
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(hosts)), func(id string) bool { return id != which && hosts[id] != which })
	if len(ids) == 0 {
		return nil, protocol.NotAlive.Errorf(`no Supervisor has the id or the host %.100q; "gust list" shows them`, which)
	}
	for _, id := range ids {
		delete(m.counters.Drained, id)
		if drained {
			m.counters.Drained[id] = hosts[id]
		}
	}
	m.countersChanged = true
	m.growSoon(now, 0)
	m.step(now)
	return ids, nil
}

func (m *Master) isDrained(supervisor string) bool { return m.counters.Drained[supervisor] != "" }

func (m *Master) onDrained(d *deployment) bool {
	return slices.ContainsFunc(d.Seats, func(s seat) bool { return m.isDrained(s.Slot.Machine) })
}

// evacuate moves topologies off drained machines by the steps of a rebalance. A topology
// that would be left with no worker stays where it is, until a slot is free.
func (m *Master) evacuate(now time.Time) {
	for _, t := range m.sorted() {
		if t.Stage != steady || !m.onDrained(t.Current) {
			continue
		}
		d := m.plan(now, request{t: t, version: t.Current.Version, from: t.Current})[0]
		if len(d.Seats) == 0 {
			t.Current.Reason = "it cannot leave a drained Supervisor: " + cmp.Or(d.Reason, "no slot is free")
			continue
		}
		m.addEvent(t, now, "moving off a drained Supervisor")
		m.prepare(now, t, d, t.Current.Version.Layout.Timeout)
	}
}
