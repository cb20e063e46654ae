package master_test

import (
	"testing"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/spec"
)

func (w *world) wantTotals(restarts, rollbacks int) {
	w.Helper()
	if d := w.describe(); d.Restarts != restarts || d.Rollbacks != rollbacks {
		w.Fatalf("got %d restarts and %d rollbacks, want %d and %d", d.Restarts, d.Rollbacks, restarts, rollbacks)
	}
}

func TestRestartsAreCountedOnceAcrossMovesAndNimbusRestarts(t *testing.T) {
	w := newWorld(t, 1, 1, 1)
	first := w.start(2)
	crash := func() {
		worker := w.describe().Workers[0]
		h := w.hosts[worker.Host[0]-'a']
		w.crash(h, h.processes[worker.Port])
	}
	for n := 1; n <= 8; n++ {
		crash()
		if n%3 == 0 { // This Nimbus never hears of the crash.
			w.restart()
		}
		w.pass(3 * time.Second)
		w.settle(10 * time.Second)
		w.wantTotals(n, 0)
		w.restart()
		w.settle(10 * time.Second)
		w.wantTotals(n, 0)
	}
	d := w.describe()
	if d.Epoch == first.Epoch || len(d.Exits) != 8 || d.Exits[7].Text != "exit status 1" {
		t.Fatalf("got %+v", d)
	}

	w.hosts[d.Workers[1].Host[0]-'a'].frozen = true
	w.pass(10 * time.Second)
	w.wantTotals(9, 0)
	w.wantText(w.describe().Exits[8].Text, "its machine is silent")

	w.submit("t", "new", 1)
	w.pass(10 * time.Second)
	w.wantTotals(9, 0)
	if exits := w.settle(time.Minute).Exits; exits != nil {
		t.Errorf("the new code is blamed for %v", exits)
	}
}

func TestRollbacksAddUpOverProcessesAndPlacements(t *testing.T) {
	w := newWorld(t, 1, 1, 1)
	counts := map[[2]int64]int{} // As in a real worker, each process and placement counts from 0.
	key := func(p *process) [2]int64 { return [2]int64{int64(p.report.PID), p.report.Epoch} }
	w.amend = func(p *process, r *protocol.WorkerReport) { r.Rollbacks = counts[key(p)] }
	rollBack := func(times int) {
		for _, h := range w.hosts {
			for _, p := range h.processes {
				counts[key(p)] += times
			}
		}
		w.pass(3 * time.Second)
	}
	w.start(2)
	rollBack(3)
	w.wantTotals(0, 3)

	w.must(w.rebalance(protocol.Rebalance{Workers: 3}))
	w.pass(5 * time.Second)
	w.wantTotals(0, 3)
	rollBack(2)
	w.wantTotals(0, 5)

	w.restart()
	w.wantTotals(0, 5)
	rollBack(1)
	w.wantTotals(0, 6)

	for _, h := range w.hosts {
		w.crash(h, h.processes[1])
	}
	w.pass(5 * time.Second)
	w.restart()
	rollBack(4)
	w.wantTotals(3, 10)
}

func TestTheMostTasksInADescriptionAreWhatARebalanceAccepts(t *testing.T) {
	for name, c := range map[string]struct {
		spouts   int
		settings spec.Config
		want     int
	}{
		"the limit of a component": {0, nil, 4096},
		"the limit of a topology":  {15, nil, (65535 - 2 - 15*4096) / 2}, // The chained sink grows too.
		"a setting":                {0, spec.Config{"topology.max.task.parallelism": 6}, 6},
		"autoscaling":              {0, spec.Config{"topology.autoscale.tasks": "2-7"}, 7},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1)
			v := w.version("t", "code", 1)
			v.Overrides = c.settings
			for i := range c.spouts {
				v.Topology.Components = append(v.Topology.Components, spec.Component{ID: string(rune('x' + i + 1000)), Spout: true, Parallelism: 4096})
			}
			_, err := v.Resolve()
			w.must(err)
			_, err = w.Submit(w.now, v, false, true)
			w.must(err)
			var got int
			for _, component := range w.describe().Components {
				if component.ID == "count" {
					got = component.MaxParallelism
				}
			}
			_, _, atLimit := v.Rebalanced(protocol.Rebalance{Parallelism: map[string]int{"count": got}})
			_, _, pastLimit := v.Rebalanced(protocol.Rebalance{Parallelism: map[string]int{"count": got + 1}})
			if got != c.want || atLimit != nil || pastLimit == nil {
				t.Errorf("got %d, want %d; a rebalance to that gives %v, and to one more %v", got, c.want, atLimit, pastLimit)
			}
		})
	}
}
