package master

import (
	"cmp"
	"encoding/json"
	"maps"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
)

// keptExits is enough to tell a crash loop from the loss of one machine's workers.
const keptExits = 20

// A tally counts a topology's restarts and rollbacks for its whole life.
//
// Members count only for one process or one placement, and then start again at 0. So the tally also
// stores what it has already counted of each worker. After a restart of Nimbus, the next heartbeats
// then add what has happened meanwhile, and nothing is counted twice.
type tally struct {
	Restarts  int                `json:"restarts,omitempty"`
	Rollbacks int                `json:"rollbacks,omitempty"`
	Exits     []exit             `json:"exits,omitempty"`   // Exits has the latest exits, oldest first.
	Workers   map[string]counted `json:"workers,omitempty"` // Workers is keyed by worker id.
}

type exit struct {
	protocol.TaskError
	Job int `json:"job"` // See [Version.Job].
}

// counted is what the tally has of one worker.
type counted struct {
	// Crashes and PID are from its Supervisor's last report.
	Crashes int `json:"crashes,omitempty"`
	PID     int `json:"pid,omitempty"`
	// Run is the process and placement that count its rollbacks. Base is the total at which that count began.
	Run  workerRun `json:"run,omitzero"`
	Base int       `json:"base,omitempty"`
}

type workerRun struct {
	PID   int   `json:"pid"`
	Epoch int64 `json:"epoch"`
}

// countCrashes adds the exits that a Supervisor's report shows for the first time.
func (m *Master) countCrashes(now time.Time, w *worker, p protocol.Process) {
	old := w.t.Tally.Workers[w.Worker]
	c := old
	c.Crashes, c.PID = p.Crashes, cmp.Or(p.PID, old.PID)
	switch {
	case w.current < 0 || w.t.killed():
	case p.Crashes > old.Crashes:
		c.PID = p.PID
		m.countExits(now, w.t, w.seat, p.Crashes-old.Crashes, p.Error)
	case old.PID != 0 && c.PID != old.PID:
		m.countExits(now, w.t, w.seat, 1, cmp.Or(p.Error, "the worker ended while its Supervisor was down"))
	}
	m.setCounted(w, c)
}

func (m *Master) countExits(now time.Time, t *topology, s seat, count int, cause string) {
	t.Tally.Restarts += count
	exits := t.Tally.Exits
	for i := range exits { // Only the latest cause is shown, and the record should stay small.
		exits[i].Text = ""
	}
	for range min(count, keptExits) {
		exits = append(exits, exit{protocol.TaskError{Time: now, Host: s.Host, Port: s.Slot.Port}, t.Current.Version.Job})
	}
	exits[len(exits)-1].Text = clip(cause)
	t.Tally.Exits = exits[max(0, len(exits)-keptExits):]
	m.tallied[t.Name] = true
}

// countRollbacks takes a worker's report. Every worker has each rollback, so the total is the
// highest of their counts and not the sum.
func (m *Master) countRollbacks(w *worker, r protocol.WorkerReport) {
	tally := &w.t.Tally
	if r.Epoch == 0 {
		return
	}
	c := tally.Workers[w.Worker]
	if current := (workerRun{r.PID, r.Epoch}); c.Run != current {
		c.Run, c.Base = current, max(0, tally.Rollbacks-r.Rollbacks) // Its peers may have reported these already.
	}
	if total := c.Base + r.Rollbacks; total > tally.Rollbacks {
		tally.Rollbacks = total
		m.tallied[w.t.Name] = true
	}
	m.setCounted(w, c)
}

// setCounted asks for no write while a topology runs without faults.
func (m *Master) setCounted(w *worker, c counted) {
	tally := &w.t.Tally
	old, known := tally.Workers[w.Worker]
	if !known {
		maps.DeleteFunc(tally.Workers, func(id string, _ counted) bool { return m.workers[id] == nil })
	}
	if tally.Workers == nil {
		tally.Workers = map[string]counted{}
	}
	tally.Workers[w.Worker] = c
	// The stored entry would mislead the next Nimbus if it had too many crashes, another process or another base.
	if c.Crashes != old.Crashes || c.PID != old.PID && tally.Restarts > 0 || c.Run != old.Run && c.Base > 0 {
		m.tallied[w.t.Name] = true
	}
}

// exits returns the exits of the code that runs now.
func (t *topology) exits() (exits []protocol.TaskError) {
	for _, e := range t.Tally.Exits {
		if e.Job == t.Current.Version.Job {
			exits = append(exits, e.TaskError)
		}
	}
	return exits
}

// FlushTallies returns the records in which only counts of restarts and rollbacks have changed.
// Call it after [Master.Flush]. No member acts on these counts, so Nimbus may go on if it cannot store them.
func (m *Master) FlushTallies() (records map[string][]byte, err error) {
	defer clear(m.tallied)
	for name := range m.tallied {
		t := m.topologies[name]
		if t == nil {
			continue
		}
		if records == nil {
			records = map[string][]byte{}
		}
		records[topologyPrefix+name], err = json.Marshal(t)
		if err != nil {
			return nil, err
		}
	}
	return records, nil
}
