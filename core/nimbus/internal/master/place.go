package master

import (
	"fmt"
	"slices"
	"time"

	"github.com/gust-stream/gust/core/scheduler"
)

// A request asks for a version's placement that is as close as possible to the deployment from.
type request struct {
	t       *topology
	version *Version
	from    *deployment
	lost    []scheduler.Slot // lost lists the slots of from whose workers must be replaced.
	spread  bool
	renew   bool // Every slot gets a new process.
}

// plan returns a deployment for each request, under a new epoch. It changes no topology.
func (m *Master) plan(now time.Time, requests ...request) []*deployment {
	deployments := make([]*deployment, len(requests))
	for i, result := range m.schedule(now, requests) {
		deployments[i] = m.seat(now, requests[i], result)
	}
	return deployments
}

func (m *Master) schedule(now time.Time, requests []request) []scheduler.Result {
	topologies := make([]scheduler.Topology, len(requests))
	for i, r := range requests {
		topologies[i] = scheduler.Topology{
			Workers: r.version.Workers, Platform: r.version.Platform, Java: r.version.needsJava(), Chains: r.version.chains(),
			Current: scheduler.Placement{Owners: r.from.Owners},
			Lost:    r.lost, Avoid: r.t.Strikes.Avoid, Barred: r.t.Strikes.Barred, Apart: r.t.Splits.apart(), Spread: r.spread,
		}
		for _, s := range r.from.Seats {
			topologies[i].Current.Slots = append(topologies[i].Current.Slots, s.Slot)
			if m.unfit(s, r.version) {
				topologies[i].Lost = append(slices.Clip(topologies[i].Lost), s.Slot)
			}
		}
	}
	return scheduler.Schedule(m.offers(now, requests), topologies)
}

// unfit reports whether a seat's machine is drained, or cannot run a version's program or its Java.
func (m *Master) unfit(s seat, v *Version) bool {
	machine := m.machines[s.Slot.Machine]
	return m.isDrained(s.Slot.Machine) ||
		machine != nil && (v.Platform != "" && v.Platform != machine.report.Platform || !machine.report.Java && v.needsJava())
}

// offers lists the live machines. The slots that requests have lost count as free.
func (m *Master) offers(now time.Time, requests []request) []scheduler.Machine {
	taken := map[scheduler.Slot]bool{}
	for _, t := range m.topologies {
		for _, d := range []*deployment{t.Current, t.Next} {
			for i := 0; d != nil && i < len(d.Seats); i++ {
				taken[d.Seats[i].Slot] = true
			}
		}
	}
	for _, r := range requests {
		for _, slot := range r.lost {
			delete(taken, slot)
		}
	}
	var offers []scheduler.Machine
	for id, machine := range m.machines {
		if !m.fresh(m.ahead(now), machine.heard) {
			continue
		}
		offer := scheduler.Machine{ID: id, Platform: machine.report.Platform, Closed: m.closed(machine), NoJava: machine.noJava()}
		for _, port := range machine.report.Ports {
			if taken[scheduler.Slot{Machine: id, Port: port}] {
				offer.Used++
			} else {
				offer.Free = append(offer.Free, port)
			}
		}
		offers = append(offers, offer)
	}
	return offers
}

// seat gives each slot a worker. A slot keeps its current worker if that process can stay.
func (m *Master) seat(now time.Time, r request, result scheduler.Result) *deployment {
	d := &deployment{Version: r.version, Epoch: m.nextEpoch(now), Owners: result.Owners, Reason: result.Reason}
	kept := map[scheduler.Slot]seat{}
	for _, s := range r.from.Seats {
		if !slices.Contains(r.lost, s.Slot) {
			kept[s.Slot] = s
		}
	}
	for i, slot := range result.Slots {
		s, stays := kept[slot]
		if !stays {
			s = seat{Slot: slot, Host: m.machines[slot.Machine].report.Host}
		}
		if !stays || r.renew || r.version.Job != r.from.Version.Job {
			s.Worker = fmt.Sprintf("%d-%d", d.Epoch, i+1)
		}
		d.Seats = append(d.Seats, s)
	}
	return d
}

// switchTo makes t run d. This may free slots.
func (m *Master) switchTo(now time.Time, t *topology, d *deployment) {
	t.Current, t.Next = d, nil
	t.runningSince = time.Time{}
	m.growSoon(now, 0)
	m.save(t)
}

// joinDelay lets machines that start together cause one pause, and not one each.
const joinDelay = time.Second

func (m *Master) growSoon(now time.Time, delay time.Duration) {
	if m.growAt.IsZero() {
		m.growAt = now.Add(delay)
	}
}

// grow gives free slots to topologies that have too few. A topology that has no slot
// at all does not wait for joinDelay.
func (m *Master) grow(now time.Time) {
	if m.growAt.IsZero() {
		return
	}
	due := !now.Before(m.growAt)
	if due {
		m.growAt = time.Time{}
		m.evacuate(now)
	}
	var requests []request
	for _, t := range m.sorted() {
		short := len(t.Current.Seats) < t.Current.Version.Workers && t.Strikes.Moves < maxMoves && !m.onDrained(t.Current)
		waiting := len(t.Current.Seats) == 0 && (t.Stage == steady || t.Stage == trying)
		if waiting || short && due && t.Stage == steady {
			requests = append(requests, request{t: t, version: t.Current.Version, from: t.Current})
		}
	}
	if len(requests) == 0 {
		return
	}
	for i, d := range m.plan(now, requests...) {
		switch t := requests[i].t; {
		case len(d.Seats) <= len(t.Current.Seats):
			t.Current.Reason = d.Reason
		case len(t.Current.Seats) == 0:
			m.addEvent(t, now, "slots are free: starting")
			m.switchTo(now, t, d)
		default:
			m.addEvent(t, now, "slots are free: spreading over %d workers", len(d.Seats))
			m.prepare(now, t, d, t.Current.Version.Layout.Timeout)
		}
	}
}
