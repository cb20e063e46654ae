package master

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
)

type machine struct {
	report protocol.SupervisorReport
	heard  time.Time
}

// lacksSharedStore reports whether the machine has checked the blob store, and found another store or none.
func (c *machine) lacksSharedStore(token string) bool {
	return c.checkedStore() && c.report.StoreToken != token
}

func (c *machine) checkedStore() bool { return c.report.StoreToken != "" || c.report.StoreError != "" }

// noJava returns why the machine cannot run Java components, or "".
func (c *machine) noJava() string {
	if c.report.Java {
		return ""
	}
	return cmp.Or(clip(c.report.JavaProblem), "its Supervisor is from before Gust ran Java: upgrade it")
}

// closed returns why the machine can take no new worker, or "".
func (m *Master) closed(c *machine) string {
	switch token := m.config.StoreToken; {
	case m.isDrained(c.report.ID):
		return "it is drained"
	case c.lacksSharedStore(token):
		return "the blob store is not shared"
	case c.report.StoreToken != token:
		return "the blob store is still being checked"
	}
	return ""
}

// live returns the live machines. It leaves out those that have not checked the blob store yet, so that
// any machine that is listed without a problem can be given a worker.
func (m *Master) live(now time.Time) (live []*machine) {
	for _, machine := range m.machines {
		if m.fresh(now, machine.heard) && (machine.checkedStore() || m.orders[machine.report.ID] != nil) {
			live = append(live, machine)
		}
	}
	slices.SortFunc(live, func(a, b *machine) int { return strings.Compare(a.report.ID, b.report.ID) })
	return live
}

// A worker is what is known of the process in a seat.
type worker struct {
	seat
	t             *topology
	current, next int    // These are its indexes among the seats of t.Current and t.Next, or -1.
	version       string // version is the version of its assignment.
	epoch         int64  // epoch is the epoch of t.Current.

	report    protocol.WorkerReport // report has a PID of 0 unless its process is believed to be running.
	heard     time.Time
	lastError time.Time
	process   protocol.Process
	launched  time.Time
	down      bool   // down says that it has crashed, and has not run since.
	failure   string // failure is why it failed. It is cleared when it runs again or gets another epoch.
}

func (w *worker) drained(epoch int64) bool {
	return w.report.Epoch == epoch && w.report.Phase == protocol.Drained
}

// recordHeartbeat records a heartbeat. If all members were silent and a known one is now back, it
// concludes that Nimbus itself was cut off.
func (m *Master) recordHeartbeat(now time.Time, known bool) {
	m.detectPause(now)
	if known && !m.fresh(now, m.anyHeard) {
		m.listen(now)
	}
	m.anyHeard = now
}

// HearSupervisor takes a Supervisor's heartbeat.
func (m *Master) HearSupervisor(now time.Time, r protocol.SupervisorReport) error {
	known := m.machines[r.ID]
	if err := checkReport(r); err != nil {
		return err
	}
	if known != nil && known.report.Host != r.Host && m.fresh(now, known.heard) {
		return protocol.Busy.Errorf("the Supervisor on %s has the id %s too: was its folder copied?", known.report.Host, r.ID)
	}
	m.recordHeartbeat(now, known != nil)
	old := cmp.Or(known, new(machine))
	m.machines[r.ID] = &machine{r, now}
	offers := !m.fresh(m.ahead(now), old.heard) || !slices.Equal(old.report.Ports, r.Ports) ||
		old.report.StoreToken != r.StoreToken || old.report.StoreError != r.StoreError || old.report.Java != r.Java
	if offers {
		m.growSoon(now, joinDelay)
	}
	if !offers && slices.Equal(old.report.Processes, r.Processes) && slices.Equal(old.report.Cached, r.Cached) {
		return nil
	}
	for _, p := range r.Processes {
		if w := m.workers[p.Worker]; w != nil && w.Slot.Machine == r.ID {
			m.countCrashes(now, w, p)
			w.setProcess(now, p)
		}
	}
	m.react(now, m.ordersOf(r.ID).topologies...)
	return nil
}

func checkReport(r protocol.SupervisorReport) error {
	ports := slices.Compact(slices.Sorted(slices.Values(r.Ports)))
	if r.ID == "" || r.Host == "" || len(ports) != len(r.Ports) || len(ports) > 0 && (ports[0] < 1 || ports[len(ports)-1] > 65535) {
		return protocol.Invalid.Errorf("a Supervisor needs an id, a host, and different ports from 1 to 65535")
	}
	return nil
}

func (w *worker) setProcess(now time.Time, p protocol.Process) {
	old := w.process
	w.process = p
	if p.PID != old.PID || p.Crashes != old.Crashes {
		w.launched = now
	}
	// Crashes from before Nimbus's start may be long past.
	crashed := p.Crashes > old.Crashes && (old.Worker != "" || p.PID == 0)
	if p.PID != w.report.PID && (crashed || old.PID == w.report.PID) && w.report.Phase != protocol.Drained {
		w.report = protocol.WorkerReport{Phase: protocol.Starting}
	}
	if !crashed || w.report.Phase == protocol.Running {
		return
	}
	w.down = true
	if w.failure != "" {
		return
	}
	w.record(protocol.TaskError{Time: now, Text: p.Error})
	// A single exit without a message may be a kill from outside, which a restart fixes.
	if p.Crashes > 1 {
		w.failure = cmp.Or(clip(p.Error), "it keeps exiting")
	}
}

// HearWorker takes a worker's heartbeat.
func (m *Master) HearWorker(now time.Time, r protocol.WorkerReport) {
	w := m.workers[r.Worker]
	if w == nil {
		return
	}
	m.recordHeartbeat(now, true)
	m.countRollbacks(w, r)
	old, t := w.report, w.t
	for _, e := range r.Errors {
		if e.Time.After(w.lastError) {
			w.record(e)
		}
	}
	if len(r.Errors) > 0 {
		w.lastError = latest(w.lastError, r.Errors[len(r.Errors)-1].Time)
	}
	r.Errors = nil
	w.report, w.heard = r, now
	if r.Phase == old.Phase && r.Epoch == old.Epoch && r.Prepared == old.Prepared && r.PID == old.PID && r.Trial == old.Trial {
		return
	}
	switch current := r.Epoch == t.Current.Epoch; {
	case r.Phase == protocol.Failed && (current || r.Epoch == 0):
		w.failure = cmp.Or(clip(r.Error), "it gave no reason")
		w.record(protocol.TaskError{Time: now, Text: r.Error})
	case (r.Phase == protocol.Running || r.Phase == protocol.Drained) && current:
		w.failure, w.down = "", false
		if !t.Current.Ran {
			t.Current.Ran = true
			m.changed[t.Name] = true
		}
	}
	m.react(now, t)
}

const (
	keptErrors = 10
	maxText    = 8 << 10
)

func (w *worker) record(e protocol.TaskError) {
	t := w.t
	if t.errors == nil {
		t.errors = map[string][]protocol.TaskError{}
	}
	if t.Current.Version.Topology.Component(e.Component) == nil {
		e.Component = ""
	}
	e.Host, e.Port, e.Text = w.Host, w.Slot.Port, clip(e.Text)
	kept := t.errors[e.Component]
	t.errors[e.Component] = append(kept[max(0, len(kept)+1-keptErrors):], e)
}

// clip keeps both ends of a long text: a panic's cause is first, and a child's last.
func clip(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.ToValidUTF8(text[:maxText/2]+"\n…\n"+text[len(text)-maxText/2:], "")
}
