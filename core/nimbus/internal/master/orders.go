package master

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/scheduler"
	"github.com/gust-stream/gust/core/spec"
)

// orders are one Supervisor's orders. The version is derived from the content, so it survives a restart of Nimbus.
type orders struct {
	version    string
	workers    []*worker
	prefetch   []protocol.Code
	topologies []*topology // topologies are those that have a seat on that machine.
}

var noOrders orders

func (m *Master) ordersOf(supervisor string) *orders {
	if o := m.orders[supervisor]; o != nil {
		return o
	}
	return &noOrders
}

// index derives workers and orders from the records, and records which members must be woken.
func (m *Master) index(now time.Time) {
	if !m.stale && m.orders != nil {
		return
	}
	oldWorkers, oldOrders := m.workers, m.orders
	m.stale = false
	m.workers = make(map[string]*worker, len(oldWorkers))
	m.orders = make(map[string]*orders, len(oldOrders))
	for _, t := range m.sorted() {
		m.indexTopology(now, t, oldWorkers)
	}
	for id := range oldWorkers {
		if m.workers[id] == nil {
			m.out.Workers = append(m.out.Workers, id)
		}
	}
	for id, o := range m.orders {
		if old := oldOrders[id]; old == nil || old.version != o.version {
			m.out.Supervisors = append(m.out.Supervisors, id)
		}
	}
	for id := range oldOrders {
		if m.orders[id] == nil {
			m.out.Supervisors = append(m.out.Supervisors, id)
		}
	}
}

func (m *Master) indexTopology(now time.Time, t *topology, old map[string]*worker) {
	version := t.assignmentVersion()
	admit := func(s seat) *worker {
		w := old[s.Worker]
		if w == nil {
			w = &worker{seat: s, t: t, launched: now}
		}
		if w.version != version {
			m.out.Workers = append(m.out.Workers, s.Worker)
		}
		if w.epoch != t.Current.Epoch {
			w.failure = ""
		}
		w.version, w.epoch = version, t.Current.Epoch
		w.current, w.next = -1, -1
		m.workers[s.Worker] = w
		o := m.ordersFor(t, s)
		if t.Stage != stopping {
			o.workers = append(o.workers, w)
			o.version += " " + s.Worker
		}
		return w
	}
	occupied := make(map[scheduler.Slot]bool, len(t.Current.Seats))
	for i, s := range t.Current.Seats {
		admit(s).current, occupied[s.Slot] = i, true
	}
	for i := 0; t.Next != nil && i < len(t.Next.Seats); i++ {
		switch s := t.Next.Seats[i]; {
		case m.workers[s.Worker] != nil:
			m.workers[s.Worker].next = i
		case !occupied[s.Slot]:
			admit(s).next = i
		default:
			m.ordersFor(t, s).fetch(t.Next.Version.codes())
		}
	}
	if t.Fallback != nil { // Keep the old code cached, so that going back needs no download.
		for _, s := range t.Current.Seats {
			m.ordersFor(t, s).fetch(t.Fallback.codes())
		}
	}
}

func (m *Master) ordersFor(t *topology, s seat) *orders {
	o := m.orders[s.Slot.Machine]
	if o == nil {
		o = new(orders)
		m.orders[s.Slot.Machine] = o
	}
	if !slices.Contains(o.topologies, t) {
		o.topologies = append(o.topologies, t)
	}
	return o
}

func (o *orders) fetch(codes []protocol.Code) {
	for _, code := range codes {
		if !slices.Contains(o.prefetch, code) {
			o.prefetch = append(o.prefetch, code)
			o.version += " " + code.SHA256
		}
	}
}

// Orders returns a Supervisor's orders, or nil if their version equals known.
func (m *Master) Orders(supervisor, known string) *protocol.Orders {
	o := m.ordersOf(supervisor)
	version := m.config.StoreToken + o.version
	if version == known {
		return nil
	}
	reply := &protocol.Orders{Version: version, Prefetch: o.prefetch, Store: m.config.Store, StoreToken: m.config.StoreToken}
	for _, w := range o.workers {
		v := w.job()
		reply.Workers = append(reply.Workers, protocol.Order{
			Worker: w.Worker, Port: w.Slot.Port, Topology: w.t.ID, Name: w.t.Name, Launch: v.Launch, Env: v.Env,
		})
	}
	return reply
}

func (w *worker) job() *Version {
	if w.current >= 0 {
		return w.t.Current.Version
	}
	return w.t.Next.Version
}

const dismissed = "dismissed"

func (t *topology) draining() bool { return t.Stage == draining || t.Stage == killing }

func (t *topology) assignmentVersion() string {
	if t.Stage == stopping {
		return dismissed
	}
	var next int64
	if t.Next != nil {
		next = t.Next.Epoch
	}
	return fmt.Sprint(t.Current.Epoch, next, t.Active, t.draining(), t.onTrial())
}

// Assignment returns a worker's assignment, or nil if its version equals known.
func (m *Master) Assignment(id, known string) *protocol.Assignment {
	w, version := m.workers[id], dismissed
	if w != nil {
		version = w.version
	}
	if version == known {
		return nil
	}
	if version == dismissed {
		return &protocol.Assignment{Dismissed: true, Version: version}
	}
	t, v := w.t, w.job()
	return &protocol.Assignment{
		Job:     t.job(v),
		Current: t.Current.placementOf(w.current), Next: t.Next.placementOf(w.next),
		Active: t.Active, Drain: t.draining() && w.current >= 0, Version: version, Measure: v.Autoscale != nil,
		Trial: t.onTrial(),
	}
}

func (t *topology) job(v *Version) protocol.Job {
	return protocol.Job{ID: t.ID, Topology: v.Topology, Defaults: v.Defaults, Overrides: t.overrides(v)}
}

func (t *topology) overrides(v *Version) spec.Config {
	return spec.Merge(v.Overrides, spec.Config{"topology.name": t.Name, "storm.id": t.ID})
}

func (s seat) addr() string { return net.JoinHostPort(s.Host, strconv.Itoa(s.Slot.Port)) }

// placementOf returns d as the worker in one seat sees it, or nil for seat -1.
func (d *deployment) placementOf(self int) *protocol.Placement {
	if self < 0 {
		return nil
	}
	if d.placement == nil {
		p := &protocol.Placement{Epoch: d.Epoch, Parallelism: map[string]int{}}
		for _, s := range d.Seats {
			p.Addrs = append(p.Addrs, s.addr())
		}
		for _, c := range d.Version.Layout.Components {
			p.Parallelism[c.ID] = c.Count
			for _, owner := range d.Owners[c.Head] {
				p.Owners = append(p.Owners, uint16(owner))
			}
		}
		d.placement = p
	}
	own := *d.placement
	own.Self = self
	return &own
}
