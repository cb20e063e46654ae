// Package master is Nimbus's mind: commands, heartbeats and the time go in, and
// records to store and members to wake come out. It reads no clock and does no I/O.
//
// What should be (topologies, their placements, and how far a change has come) is
// in records. What is (heartbeats, counts, errors) is only in memory, and members
// send all of it again within a second of a restart. The caller must store the
// records from [Master.Flush] before it lets anyone read, or a worker could act on
// an epoch that a restarted Nimbus has never heard of.
package master

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Config is a Master's surroundings.
type Config struct {
	// MachineTimeout is the silence, of a worker and its Supervisor both, after
	// which the machine counts as dead.
	MachineTimeout time.Duration
	// WorkerTimeout is the silence after which a worker counts as hung.
	WorkerTimeout time.Duration
	// LaunchTimeout is how long a process may take to its first heartbeat, a
	// change to be prepared, and a new version to start.
	LaunchTimeout time.Duration
	// Grace delays the start of all those times.
	Grace time.Duration
	// Store and StoreToken are the blob store's.
	Store, StoreToken string
}

// A Master is not safe for concurrent use.
type Master struct {
	config     Config
	counters   counters
	topologies map[string]*topology // by name
	machines   map[string]*machine  // by Supervisor
	workers    map[string]*worker   // by id: those with an order, and those leaving
	orders     map[string]*orders   // by Supervisor
	reserved   map[string]bool      // names whose state is being removed
	lostCode   map[string]string    // by checksum: how it is lost

	started time.Time
	// listening is since when a silence is the member's own, and not Nimbus's.
	listening        time.Time
	ticked, anyHeard time.Time
	// growAt, unless zero, is when to look for slots that have become free.
	growAt time.Time

	tallied         map[string]bool // names whose tallies should be stored
	changed         map[string]bool // names whose records must be stored
	countersChanged bool            // and no record else need have
	stale           bool            // workers and orders are behind the records
	out             Effects
}

type counters struct {
	Format      int   `json:"format"`
	Submissions int   `json:"submissions"`
	Epoch       int64 `json:"epoch"`
	// Drained are the hosts of the Supervisors that get no workers, by id.
	Drained map[string]string `json:"drained"`
}

const (
	format         = 1
	countersRecord = "counters"
	topologyPrefix = "topologies/"
)

// Effects are what a caller must do about the calls since the last Flush.
type Effects struct {
	Records map[string][]byte // to store, or to delete if nil
	// Supervisors and Workers have new orders or assignments.
	Supervisors, Workers []string
	Events               []Event
}

// An Event is a line for the log.
type Event struct{ Topology, Text string }

// New returns a Master that goes on from stored records.
func New(config Config, records map[string][]byte, now time.Time) (*Master, error) {
	m := &Master{
		config: config, counters: counters{Format: format, Drained: map[string]string{}}, started: now, ticked: now, anyHeard: now,
		topologies: map[string]*topology{}, machines: map[string]*machine{}, workers: map[string]*worker{},
		reserved: map[string]bool{}, lostCode: map[string]string{}, changed: map[string]bool{}, tallied: map[string]bool{},
	}
	for key, data := range records {
		if err := m.load(key, data); err != nil {
			return nil, fmt.Errorf("the stored record %q: %w", key, err)
		}
	}
	m.listen(now.Add(config.Grace))
	m.index(now)
	return m, nil
}

func (m *Master) load(key string, data []byte) error {
	var head struct{ Format int }
	if err := json.Unmarshal(data, &head); err != nil {
		return err
	}
	if head.Format != format {
		return fmt.Errorf("it has format %d, and this Gust reads only %d", head.Format, format)
	}
	name, isTopology := strings.CutPrefix(key, topologyPrefix)
	if !isTopology {
		return json.Unmarshal(data, &m.counters)
	}
	m.topologies[name] = new(topology)
	return json.Unmarshal(data, m.topologies[name])
}

// Flush returns what has come of the calls since the last.
func (m *Master) Flush() (out Effects, err error) {
	out, m.out = m.out, Effects{}
	if len(m.changed) == 0 && !m.countersChanged {
		return out, nil
	}
	out.Records = map[string][]byte{}
	out.Records[countersRecord], err = json.Marshal(m.counters)
	for name := range m.changed {
		var data []byte
		if t := m.topologies[name]; t != nil && err == nil {
			data, err = json.Marshal(t)
		}
		out.Records[topologyPrefix+name] = data
		delete(m.tallied, name)
	}
	clear(m.changed)
	m.countersChanged = false
	return out, err
}

// Tick lets time pass. Call it several times a second.
func (m *Master) Tick(now time.Time) {
	m.notice(now)
	for id, machine := range m.machines {
		if now.Sub(machine.heard) > forgetAfter && m.orders[id] == nil {
			delete(m.machines, id)
		}
	}
	m.step(now, m.sorted()...)
	for _, t := range m.sorted() {
		m.autoscale(now, t)
	}
	m.index(now)
}

// notice finds out that Nimbus itself was frozen or starved, and so heard nobody.
func (m *Master) notice(now time.Time) {
	if now.Sub(m.ticked) > m.config.MachineTimeout/3 {
		m.listen(now)
	}
	m.ticked = now
}

// listen gives every member the time to be heard again.
func (m *Master) listen(now time.Time) {
	m.listening = latest(m.listening, now)
	for _, t := range m.topologies {
		t.Deadline = latest(t.Deadline, now.Add(m.config.MachineTimeout))
	}
}

// sorted returns the topologies, oldest first.
func (m *Master) sorted() []*topology {
	return slices.SortedFunc(maps.Values(m.topologies), func(a, b *topology) int { return a.Number - b.Number })
}

// nextEpoch grows even if the records are lost, unless the clock goes back too.
func (m *Master) nextEpoch(now time.Time) int64 {
	m.counters.Epoch = max(m.counters.Epoch+1, now.UnixMilli())
	return m.counters.Epoch
}

func (m *Master) save(t *topology) { m.changed[t.Name], m.stale = true, true }

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
