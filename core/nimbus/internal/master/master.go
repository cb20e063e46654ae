// Package master holds Nimbus's logic. Commands, heartbeats and the time go in. Records to store
// and members (Supervisors and workers) to wake come out. It reads no clock and does no I/O.
//
// The desired state is in records: topologies, their placements, and how far a change has come.
// The observed state is only in memory: heartbeats, counts and errors. Members send all of
// that again within a second of a restart. The caller must store the records from
// [Master.Flush] before it lets anyone read. Otherwise a worker could act on
// an epoch that a restarted Nimbus does not know.
package master

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Config holds a Master's settings.
type Config struct {
	// MachineTimeout is how long a worker and its Supervisor must both be silent
	// before the machine counts as dead.
	MachineTimeout time.Duration
	// WorkerTimeout is the silence after which a worker counts as hung.
	WorkerTimeout time.Duration
	// LaunchTimeout limits three things: a process's time to its first heartbeat, the
	// preparation of a change, and the start of a new version.
	LaunchTimeout time.Duration
	// Grace delays the start of all these time-outs after Nimbus starts.
	Grace time.Duration
	// Store and StoreToken are the blob store's location and token.
	Store, StoreToken string
}

// A Master decides what each Supervisor and worker should do. It is not safe for concurrent use.
type Master struct {
	config     Config
	counters   counters
	topologies map[string]*topology // topologies is keyed by name.
	machines   map[string]*machine  // machines is keyed by Supervisor id.
	workers    map[string]*worker   // workers has, by id, the workers that have an order or are stopping.
	orders     map[string]*orders   // orders is keyed by Supervisor id.
	reserved   map[string]bool      // reserved has the names whose state is being removed or imported.
	lostCode   map[string]string    // lostCode says, by checksum, how code is lost.

	started time.Time
	// listening is the time since which Nimbus could hear heartbeats. Earlier silence is not a member's fault.
	listening        time.Time
	ticked, anyHeard time.Time
	// growAt, unless zero, is when to look for slots that have become free.
	growAt time.Time

	tallied         map[string]bool // tallied has the names of the topologies whose tallies should be stored.
	changed         map[string]bool // changed has the names of the topologies whose records must be stored.
	countersChanged bool            // countersChanged says that the counters must be stored, even if no topology has changed.
	stale           bool            // stale says that workers and orders must be derived from the records again.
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
	Records map[string][]byte // Records must be stored. A nil value means that the record must be deleted.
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

// Flush returns the effects of the calls since the last Flush.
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
	m.detectPause(now)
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

// detectPause detects that Nimbus itself was frozen or starved of CPU, and so could not hear heartbeats.
func (m *Master) detectPause(now time.Time) {
	if now.Sub(m.ticked) > m.config.MachineTimeout/3 {
		m.listen(now)
	}
	m.ticked = now
}

// listen restarts the time-outs, so that every member has time to send a heartbeat again.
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

// nextEpoch returns a new epoch. Epochs grow even if the records are lost, unless the clock also goes back.
func (m *Master) nextEpoch(now time.Time) int64 {
	m.counters.Epoch = max(m.counters.Epoch+1, now.UnixMilli())
	return m.counters.Epoch
}

func (m *Master) save(t *topology) { m.changed[t.Name], m.stale = true, true }

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
