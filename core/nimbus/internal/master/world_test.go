package master_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/nimbus/internal/master"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/spec"
)

const tick = 100 * time.Millisecond

// A world is a Master with model Supervisors and workers, on a clock of its own.
// As on the wire, members get news only when Flush names them, or by a heartbeat.
type world struct {
	*testing.T
	*master.Master
	now     time.Time
	records map[string][]byte
	hosts   []*host
	cutOff  bool // nobody reaches Nimbus
	pids    int

	// fails returns why a process fails to start, or "".
	fails func(*process) string
	// stuck workers never finish a drain.
	stuck bool
	// amend, if set, adds to a worker's report before it is sent.
	amend func(*process, *protocol.WorkerReport)
}

type host struct {
	report     protocol.SupervisorReport
	processes  map[int]*process // by port
	known      string
	due        time.Time
	frozen     bool // with its workers
	daemonDown bool
}

type process struct {
	protocol.Order
	status     protocol.Process
	report     protocol.WorkerReport
	assignment protocol.Assignment
	due        time.Time // its next heartbeat, or its restart
	hung       bool
}

func newWorld(t *testing.T, slots ...int) *world {
	w := &world{T: t, now: time.Unix(1_800_000_000, 0), records: map[string][]byte{}, fails: func(*process) string { return "" }}
	w.restart()
	for _, n := range slots {
		w.join(n)
	}
	w.pass(2 * time.Second)
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// restart replaces Nimbus with one that knows only the stored records.
func (w *world) restart() {
	var err error
	w.Master, err = master.New(master.Config{
		MachineTimeout: 5 * time.Second, WorkerTimeout: 10 * time.Second, LaunchTimeout: 30 * time.Second, Store: "/blobs", StoreToken: "token",
	}, w.records, w.now)
	w.must(err)
}

func (w *world) join(slots int) *host {
	id := string(rune('a' + len(w.hosts)))
	h := &host{processes: map[int]*process{}, report: protocol.SupervisorReport{ID: id, Host: id, Platform: "linux/amd64", StoreToken: "token"}}
	for port := range slots {
		h.report.Ports = append(h.report.Ports, port+1)
	}
	w.hosts = append(w.hosts, h)
	return h
}

func (w *world) flush() {
	effects, err := w.Flush()
	w.must(err)
	tallies, err := w.FlushTallies()
	w.must(err)
	maps.Copy(w.records, effects.Records)
	maps.Copy(w.records, tallies)
	maps.DeleteFunc(w.records, func(_ string, data []byte) bool { return data == nil })
	for _, h := range w.hosts {
		if slices.Contains(effects.Supervisors, h.report.ID) {
			h.due = w.now
		}
		for _, p := range h.processes {
			if p.status.PID != 0 && slices.Contains(effects.Workers, p.Worker) {
				p.due = w.now
			}
		}
	}
}

func (w *world) pass(d time.Duration) {
	for end := w.now.Add(d); w.now.Before(end); {
		w.flush()
		w.now = w.now.Add(tick)
		w.Tick(w.now)
		for _, h := range w.hosts {
			if !h.frozen {
				w.runHost(h)
			}
		}
		w.flush()
	}
}

// until lets time pass until something holds, which it must within a limit.
func (w *world) until(limit time.Duration, what string, holds func() bool) {
	w.Helper()
	for end := w.now.Add(limit); !holds(); w.pass(tick) {
		if !w.now.Before(end) {
			w.Fatalf("not within %v: %s\n%+v", limit, what, w.List(w.now))
		}
	}
}

func (w *world) runHost(h *host) {
	if !h.daemonDown && !w.cutOff && !w.now.Before(h.due) {
		w.supervise(h)
	}
	for _, port := range slices.Sorted(maps.Keys(h.processes)) {
		switch p := h.processes[port]; {
		case w.now.Before(p.due) || p.hung:
		case p.status.PID != 0:
			w.work(h, p)
		case !h.daemonDown:
			w.pids++
			p.status.PID, p.assignment, h.due = w.pids, protocol.Assignment{}, w.now
			p.report = protocol.WorkerReport{Worker: p.Worker, PID: w.pids, Phase: protocol.Starting}
		}
	}
}

func (w *world) supervise(h *host) {
	h.report.Processes, h.due = nil, w.now.Add(protocol.Beat)
	for _, port := range slices.Sorted(maps.Keys(h.processes)) {
		h.report.Processes = append(h.report.Processes, h.processes[port].status)
	}
	w.must(w.HearSupervisor(w.now, h.report))
	orders := w.Orders(h.report.ID, h.known)
	if orders == nil {
		return
	}
	old := h.processes
	h.known, h.due, h.processes, h.report.Cached = orders.Version, w.now, map[int]*process{}, nil
	for _, order := range orders.Workers {
		if h.processes[order.Port] != nil {
			w.Fatalf("%s:%d has two orders", h.report.ID, order.Port)
		}
		h.processes[order.Port] = old[order.Port]
		if old[order.Port] == nil || old[order.Port].Worker != order.Worker {
			h.processes[order.Port] = &process{Order: order, status: protocol.Process{Worker: order.Worker}}
		}
	}
	for _, code := range orders.Prefetch {
		h.report.Cached = append(h.report.Cached, code.SHA256)
	}
}

func (w *world) work(h *host, p *process) {
	if w.cutOff {
		return
	}
	p.due = w.now.Add(protocol.Beat)
	report := p.report
	if w.amend != nil && p.assignment.Current != nil {
		w.amend(p, &report)
	}
	w.HearWorker(w.now, report)
	if p.report.Phase == protocol.Failed {
		w.crash(h, p)
		return
	}
	a := w.Assignment(p.Worker, p.assignment.Version)
	if a == nil {
		return
	}
	p.assignment, p.due, p.report.Active = *a, w.now, a.Active
	if a.Next != nil {
		p.report.Prepared = a.Next.Epoch
	}
	if a.Current != nil {
		if a.Current.Epoch < p.report.Epoch {
			w.Fatalf("worker %s goes back from epoch %d to %d", p.Worker, p.report.Epoch, a.Current.Epoch)
		}
		p.report.Epoch, p.report.Phase = a.Current.Epoch, protocol.Running
		if a.Drain && !w.stuck {
			p.report.Phase = protocol.Drained
		}
	}
	p.report.Error = w.fails(p)
	if p.report.Error != "" {
		p.report.Phase = protocol.Failed
	}
}

func (w *world) crash(h *host, p *process) {
	p.status.PID, p.status.Error, p.hung = 0, "exit status 1", false
	p.status.Crashes++
	h.due, p.due = w.now, w.now.Add(time.Duration(min(p.status.Crashes-1, 20))*500*time.Millisecond)
}

// version is a spout and a bolt with a chained sink. Its code is named by a word.
func (w *world) version(name, code string, workers int) *master.Version {
	v := &master.Version{Launch: protocol.Launch{Program: protocol.Code{SHA256: code}}, Topology: spec.Topology{
		Name: name, Config: spec.Config{"topology.workers": workers},
		Components: []spec.Component{
			{ID: "words", Spout: true, Parallelism: 2, Streams: []spec.Stream{{Name: "default"}}},
			{ID: "count", Parallelism: 4, Streams: []spec.Stream{{Name: "default"}}, Inputs: []spec.Input{{Source: "words", Stream: "default", Grouping: spec.Grouping{Kind: spec.Shuffle}}}},
			{ID: "sink", Parallelism: 1, Inputs: []spec.Input{{Source: "count", Stream: "default", Grouping: spec.Grouping{Kind: spec.None}}}},
		},
	}}
	_, err := v.Resolve()
	w.must(err)
	return v
}

func (w *world) submit(name, code string, workers int) protocol.Receipt {
	w.Helper()
	receipt, err := w.Submit(w.now, w.version(name, code, workers), false, true)
	w.must(err)
	w.flush()
	return receipt
}

// start submits the topology "t", and waits for it to run.
func (w *world) start(workers int) protocol.Description {
	w.Helper()
	w.submit("t", "old", workers)
	return w.settle(time.Second)
}

func (w *world) settle(limit time.Duration) protocol.Description {
	w.Helper()
	w.until(limit, "it runs", func() bool { return w.describe().Running })
	return w.describe()
}

func (w *world) describe() protocol.Description {
	w.Helper()
	report, err := w.Describe(w.now, "t")
	w.must(err)
	return report.Description
}

func (w *world) rebalance(r protocol.Rebalance) error {
	from, err := w.Version("t")
	if err != nil {
		return err
	}
	to, _, err := from.Rebalanced(r)
	if err == nil {
		_, err = w.Rebalance(w.now, from, to, r.Wait)
	}
	w.flush()
	return err
}

func (w *world) gone() bool { return len(w.List(w.now).Topologies) == 0 }

func (w *world) wantSlots(want string) {
	w.Helper()
	var slots []string
	for _, worker := range w.describe().Workers {
		slots = append(slots, fmt.Sprintf("%s:%d", worker.Host, worker.Port))
	}
	if got := strings.Join(slots, " "); got != want {
		w.Fatalf("the workers are at %q, want %q; events: %v", got, want, w.describe().Events)
	}
}

func (w *world) wantSame(before protocol.Description) {
	w.Helper()
	after := w.describe()
	same := func(a, b protocol.WorkerInfo) bool { return a.ID == b.ID && slices.Equal(a.Tasks, b.Tasks) }
	if after.Epoch != before.Epoch || !slices.EqualFunc(after.Workers, before.Workers, same) {
		w.Fatalf("it has moved: %v", after.Events)
	}
}

func (w *world) wantText(got any, want string) {
	w.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		w.Fatalf("got %v, want %q in it", got, want)
	}
}
