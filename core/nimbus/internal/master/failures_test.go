package master_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/nimbus/internal/master"
	"github.com/gust-stream/gust/core/nimbus/protocol"
)

func TestADeadMachinesTasksMoveAndNoOthers(t *testing.T) {
	w := newWorld(t, 1, 1, 1)
	before := w.start(2)
	w.hosts[0].frozen = true
	w.pass(3900 * time.Millisecond)
	w.wantSame(before)
	w.pass(1300 * time.Millisecond)
	w.wantSlots("c:1 b:1")
	after := w.settle(500 * time.Millisecond)
	w.wantText(after.Events, "moving tasks from the worker at a:1: its machine is silent")
	if fmt.Sprint(after.Workers[0].Tasks) != fmt.Sprint(before.Workers[0].Tasks) || after.Workers[1].PID != before.Workers[1].PID || after.Epoch <= before.Epoch {
		t.Errorf("from %+v\nto %+v", before, after)
	}
	if a := w.Assignment(before.Workers[0].ID, ""); !a.Dismissed {
		t.Errorf("the frozen worker would wake to %+v", a)
	}
	w.hosts[0].frozen = false
	w.pass(5 * time.Second)
	w.wantSame(after)
	if len(w.hosts[0].processes) > 0 {
		t.Error("the machine that came back keeps its worker")
	}
}

func TestMachinesThatDieTogetherCostOneMove(t *testing.T) {
	w := newWorld(t, 1, 1, 1, 1, 1, 1)
	w.start(3)
	for _, h := range []*host{w.hosts[0], w.hosts[1], w.hosts[3]} {
		h.due = w.now
		w.pass(400 * time.Millisecond)
		h.frozen = true
	}
	w.pass(time.Minute)
	w.wantSlots("e:1 f:1 c:1")
	if len(w.describe().Events) != 2 {
		t.Errorf("got %v", w.describe().Events)
	}
}

func TestOutagesThatMoveNoTask(t *testing.T) {
	for name, outage := range map[string]func(w *world){
		"Nimbus restarts":      func(w *world) { w.now = w.now.Add(time.Hour); w.restart() },
		"Nimbus was frozen":    func(w *world) { w.now = w.now.Add(time.Minute) },
		"a Supervisor is down": func(w *world) { w.hosts[0].daemonDown = true; w.pass(time.Minute); w.hosts[0].daemonDown = false },
		"both daemons are down": func(w *world) {
			w.hosts[0].daemonDown = true
			w.restart()
		},
		"Nimbus is cut off, and the spare machine is heard first": func(w *world) {
			w.cutOff = true
			w.pass(time.Minute)
			w.cutOff, w.hosts[0].frozen, w.hosts[1].frozen = false, true, true
			w.pass(3 * time.Second)
			w.hosts[0].frozen, w.hosts[1].frozen = false, false
		},
		"a worker stalls": func(w *world) {
			w.hosts[0].processes[1].hung = true
			w.pass(8 * time.Second)
			w.hosts[0].processes[1].hung = false
		},
		"a worker dies three times": func(w *world) {
			for range 3 {
				w.crash(w.hosts[0], w.hosts[0].processes[1])
				w.pass(2 * time.Second)
			}
		},
		"Nimbus comes back to a worker that died often meanwhile": func(w *world) {
			w.hosts[0].processes[1].status.Crashes = 9
			w.restart()
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1, 1, 2)
			before := w.start(2)
			outage(w)
			w.pass(time.Minute)
			w.wantSame(before)
			w.settle(0)
		})
	}
}

func TestAHungWorkerMovesOrIsRestartedInPlace(t *testing.T) {
	for want, slots := range map[string][]int{"b:1": {1, 1}, "a:1": {1}} {
		w := newWorld(t, slots...)
		before := w.start(1)
		w.hosts[0].processes[1].hung = true
		w.pass(7 * time.Second)
		w.wantText(w.describe().Workers[0].Phase, "silent")
		after := w.settle(4 * time.Second)
		w.wantSlots(want)
		if after.Workers[0].ID == before.Workers[0].ID {
			t.Error("the hung process keeps its order")
		}
	}
}

func TestAWorkerThatNeverSpeaksIsMoved(t *testing.T) {
	w := newWorld(t, 1, 1)
	w.submit("t", "old", 1)
	w.pass(tick)
	w.hosts[0].processes[1].hung = true
	w.pass(25 * time.Second)
	w.wantSlots("a:1")
	w.settle(7 * time.Second)
	w.wantSlots("b:1")
}

func TestAWorkerThatKeepsDyingLeavesItsSlot(t *testing.T) {
	for want, slots := range map[string][]int{"a:1 b:1": {2, 1}, "a:1": {2}} {
		w := newWorld(t, slots[0])
		w.fails = func(p *process) string { return map[int]string{2: "address in use"}[p.Port] }
		w.submit("t", "old", 2)
		for _, n := range slots[1:] {
			w.join(n)
		}
		w.until(time.Second, "the error shows", func() bool { return w.describe().Failure == "the worker at a:2 failed: address in use" })
		settled := w.settle(20 * time.Second)
		w.wantSlots(want)
		w.pass(5 * time.Minute)
		w.wantSame(settled)
	}
}

func TestATopologyAtFaultIsMovedOnlyAFewTimes(t *testing.T) {
	w := newWorld(t, 4, 4, 4)
	w.fails = func(p *process) string { return map[string]string{"old": "no such file"}[p.Launch.Program.SHA256] }
	w.submit("t", "old", 2)
	w.pass(time.Minute)
	parked := w.describe()
	w.wantText(parked.Failure, "no such file")
	w.wantText(parked.Scheduling, "moved no more")
	w.restart()
	w.pass(20 * time.Minute)
	w.wantSame(parked)
	if len(parked.Events) != 1+3 || len(w.describe().Errors) != 10 {
		t.Errorf("it has the events %v, and %d errors", parked.Events, len(w.describe().Errors))
	}
	w.submit("t", "fixed", 2)
	w.settle(4 * time.Second)
}

func TestShortOfSlotsItRunsAndThenSpreads(t *testing.T) {
	w := newWorld(t)
	w.wantText(w.submit("t", "old", 3).Warnings, "0 of 3 workers: no Supervisor is alive")
	w.join(1)
	first := w.settle(time.Second)
	w.wantText(first.Scheduling, "1 of 3 workers: no slot is free")
	w.pass(2 * time.Second)
	w.join(1)
	w.pass(300 * time.Millisecond)
	w.join(1)
	w.pass(3 * time.Second)
	w.wantSlots("a:1 b:1 c:1")
	if d := w.settle(0); d.Scheduling != "" || len(d.Events) != 3 || d.Workers[0].PID != first.Workers[0].PID {
		t.Errorf("got %+v", d)
	}
}

func TestASlotThatASupervisorDropsIsLeft(t *testing.T) {
	w := newWorld(t, 2)
	w.start(1)
	w.hosts[0].report.Ports = []int{2}
	w.pass(2 * time.Second)
	w.wantSlots("a:2")
}

func TestMachinesThatCannotRunIt(t *testing.T) {
	w := newWorld(t, 1, 1)
	w.hosts[0].report.StoreToken, w.hosts[0].report.StoreError = "", "no such file"
	w.pass(time.Second)
	w.wantText(w.submit("t", "old", 2).Warnings, "the blob store /blobs is not shared with 1 of 2 Supervisors, such as a on a")
	w.wantSlots("b:1")

	foreign := w.version("u", "old", 1)
	foreign.Platform = "darwin/arm64"
	_, err := w.Submit(w.now, foreign, false, false)
	w.wantText(err, `built for darwin/arm64, but the Supervisors run on ["linux/amd64"]: give a build for them with --worker-binary`)

	w.hosts[1].report.StoreToken = "another cluster's"
	w.pass(2 * time.Second)
	if _, err = w.Submit(w.now, w.version("u", "old", 1), false, false); !errors.Is(err, protocol.Invalid) {
		t.Errorf("with no machine that shares the store: %v", err)
	}
	w.wantSlots("b:1")
	w.wantText(w.HearSupervisor(w.now, protocol.SupervisorReport{ID: "a", Host: "elsewhere"}), "was its folder copied?")
}

func TestEpochsGrowThroughTheLossOfAllRecords(t *testing.T) {
	w := newWorld(t, 1)
	before := w.start(1)
	clear(w.records)
	w.restart()
	w.pass(2 * time.Second)
	if after := w.start(1); after.Epoch <= before.Epoch {
		t.Errorf("epoch %d follows %d", after.Epoch, before.Epoch)
	}
}

func TestRecordsOfAnotherFormatAreRefused(t *testing.T) {
	_, err := master.New(master.Config{}, map[string][]byte{"topologies/t": []byte(`{"format": 2}`)}, time.Time{})
	(&world{T: t}).wantText(err, `"topologies/t": it has format 2`)
}

// Whatever happens in whatever order, once the faults stop, every topology comes to
// run on all its workers, and no other process is left.
func TestAnyHistoryEndsWell(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, w := rand.New(rand.NewPCG(seed, 3)), newWorld(t, 3, 3, 3)
			w.fails = func(p *process) string { return map[string]string{"bad": "it is bad"}[p.Launch.Program.SHA256] }
			for range 60 {
				w.misfortune(r)
				w.flush()
				w.pass(tick << r.IntN(7) / 2)
			}
			w.cutOff, w.stuck = false, false
			for _, h := range w.hosts {
				h.frozen, h.daemonDown = false, false
			}
			w.pass(2 * time.Minute)
			w.wantAllRunning()
		})
	}
}

func (w *world) misfortune(r *rand.Rand) {
	h, name := w.hosts[r.IntN(3)], []string{"t", "u"}[r.IntN(2)]
	p := h.processes[1+r.IntN(3)]
	switch n := r.IntN(14); {
	case n < 2:
		_, _ = w.Submit(w.now, w.version(name, fmt.Sprint("code", r.IntN(3)), 1+r.IntN(3)), false, true)
	case n == 2 && w.CanSubmit(name, false) != nil:
		_, _ = w.Submit(w.now, w.version(name, "bad", 1+r.IntN(3)), false, true)
	case n == 3 || n == 4:
		_ = w.rebalance(protocol.Rebalance{Wait: protocol.DefaultWait, Workers: r.IntN(4), Parallelism: map[string]int{"count": 1 + r.IntN(6)}})
	case n == 5 && r.IntN(2) == 0:
		_, _ = w.Kill(w.now, name, protocol.DefaultWait)
	case n == 6:
		_ = w.SetActive(w.now, name, r.IntN(2) == 0)
	case n == 7:
		w.restart()
	case n == 8:
		h.frozen = !h.frozen
	case n == 9:
		h.daemonDown = !h.daemonDown
	case n == 10 && p != nil:
		p.hung = true
	case n == 11 && p != nil:
		w.crash(h, p)
	case n == 12:
		w.cutOff, w.stuck = r.IntN(4) == 0, r.IntN(4) == 0
	}
}

func (w *world) wantAllRunning() {
	processes := 0
	for _, h := range w.hosts {
		processes += len(h.processes)
	}
	for _, s := range w.List(w.now).Topologies {
		processes -= s.Workers
		v, err := w.Version(s.Name)
		if err != nil || !s.Running || v.Launch.Program.SHA256 == "bad" || s.Workers < v.Workers && s.Scheduling == "" {
			report, _ := w.Describe(w.now, s.Name)
			w.Fatalf("%v: %+v", err, report.Description)
		}
	}
	if processes != 0 {
		w.Errorf("there are %d processes too many", processes)
	}
}
