package master_test

import (
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/spec"
)

func (w *world) kill(wait time.Duration) {
	w.Helper()
	_, err := w.Kill(w.now, "t", wait)
	w.must(err)
	w.flush()
}

func TestChainedTasksGoWithTheirProducers(t *testing.T) {
	w := newWorld(t, 2, 2)
	// count has tasks 1 to 4, sink 5 to 8, and words 9 and 10.
	var tasks [][]int
	for _, worker := range w.start(3).Workers {
		tasks = append(tasks, worker.Tasks)
	}
	w.wantText(tasks, "[[1 4 5 8] [2 6 9] [3 7 10]]")
}

func TestKillEndsAsSoonAsItHasDrained(t *testing.T) {
	w := newWorld(t, 2)
	w.start(2)
	p := w.hosts[0].processes[1]
	w.kill(time.Hour)
	if _, err := w.Submit(w.now, w.version("t", "new", 1), false, true); !errors.Is(err, protocol.AlreadyAlive) || w.describe().Status != protocol.Killed {
		t.Errorf("while it drains, a submission gets %v", err)
	}
	if err := w.SetActive(w.now, "t", true); !errors.Is(err, protocol.NotAlive) {
		t.Errorf("while it drains, activate gets %v", err)
	}
	w.until(time.Second, "it is gone", w.gone)
	if len(w.hosts[0].processes) > 0 || p.report.Phase != protocol.Drained || len(w.Code()) > 0 || len(w.records) != 1 {
		t.Errorf("its worker is %s, and it leaves %v, %v and %d records", p.report.Phase, w.hosts[0].processes, w.Code(), len(w.records))
	}
}

func TestKillWaitsNoLongerThanItsShortestWait(t *testing.T) {
	w := newWorld(t, 1)
	w.start(1)
	w.stuck = true
	w.kill(protocol.DefaultWait)
	w.kill(10 * time.Second)
	w.kill(time.Hour)
	w.restart()
	w.pass(9 * time.Second)
	if w.gone() {
		t.Fatal("it was not given its time")
	}
	w.until(2*time.Second, "it is gone", w.gone)
}

func TestKillWaitsForNoWorkerThatCannotDrain(t *testing.T) {
	w := newWorld(t, 1, 1)
	w.start(2)
	w.stuck, w.hosts[0].frozen = true, true
	w.kill(time.Hour)
	w.until(6*time.Second, "it is gone", w.gone)

	w.fails = func(*process) string { return "no such file" }
	w.submit("t", "old", 1)
	w.pass(time.Second)
	w.kill(time.Hour)
	w.until(time.Second, "it is gone", w.gone)
}

func TestAKilledTopologysSlotsGoToOneThatWaits(t *testing.T) {
	w := newWorld(t, 1)
	w.start(1)
	w.submit("u", "old", 1)
	w.kill(protocol.DefaultWait)
	w.until(2*time.Second, "u runs", func() bool { s := w.List(w.now).Topologies[0]; return s.Name == "u" && s.Running })
}

func TestDeactivateKeepsTheEpochAndOutlivesARebalance(t *testing.T) {
	w := newWorld(t, 2)
	before := w.start(1)
	w.must(w.SetActive(w.now, "t", false))
	if w.describe().Running {
		t.Error("it runs as told before its worker has heard")
	}
	w.settle(300 * time.Millisecond)
	w.wantSame(before)
	w.must(w.rebalance(protocol.Rebalance{Workers: 2, Wait: protocol.DefaultWait}))
	if d := w.settle(2 * time.Second); d.Status != protocol.Inactive || w.hosts[0].processes[2].assignment.Active {
		t.Errorf("it is %s", d.Status)
	}
}

func TestRebalanceStartsNewWorkersBeforeItDrains(t *testing.T) {
	w := newWorld(t, 1, 1)
	before := w.start(1)
	old := w.hosts[0].processes[1]
	w.must(w.rebalance(protocol.Rebalance{Workers: 2, Parallelism: map[string]int{"count": 9}, Wait: protocol.DefaultWait}))
	w.pass(tick)
	w.hosts[1].processes[1].hung = true
	w.pass(5 * time.Second)
	if old.assignment.Drain || old.assignment.Next == nil || !errors.Is(w.rebalance(protocol.Rebalance{}), protocol.Busy) {
		t.Fatalf("while the new worker starts, the old has %+v", old.assignment)
	}
	w.hosts[1].processes[1].hung = false
	w.until(time.Second, "it drains", func() bool { return old.assignment.Drain })
	after := w.settle(time.Second)
	if p := old.assignment.Current.Parallelism; after.Workers[0].PID != before.Workers[0].PID || after.Tasks != 20 || after.Revision != 2 || p["count"] != 9 || p["sink"] != 9 {
		t.Errorf("got %+v, with %v", after, p)
	}
}

func TestRebalanceWithSettingsRestartsTheProcesses(t *testing.T) {
	w := newWorld(t, 1)
	before := w.start(1)
	w.must(w.rebalance(protocol.Rebalance{Overrides: spec.Config{"topology.max.spout.pending": 7}, Wait: protocol.DefaultWait}))
	after := w.settle(4 * time.Second)
	if got := w.hosts[0].processes[1].assignment.Job.Overrides; got["topology.max.spout.pending"] != 7 || after.Workers[0].ID == before.Workers[0].ID {
		t.Errorf("got %v", got)
	}
}

func TestBadRebalances(t *testing.T) {
	w := newWorld(t, 1)
	before := w.start(1)
	for want, r := range map[string]protocol.Rebalance{
		`no component "cuont"; it has ["count" "sink" "words"]`: {Parallelism: map[string]int{"cuont": 2}},
		`"count": parallelism is 0`:                             {Parallelism: map[string]int{"count": 0}},
		`runs within the tasks of "count"`:                      {Parallelism: map[string]int{"sink": 2}},
		"cannot have -1 workers":                                {Workers: -1},
		"topology.workers":                                      {Overrides: spec.Config{"topology.workers": "two"}},
		"at most 3 tasks":                                       {Parallelism: map[string]int{"count": 8}, Overrides: spec.Config{"topology.max.task.parallelism": 3}},
	} {
		w.wantText(w.rebalance(r), want)
	}
	w.wantSame(before)
}

func TestReplaceFetchesDrainsAndLetsTheOldCodeGo(t *testing.T) {
	w := newWorld(t, 2)
	before := w.start(2)
	old := w.hosts[0].processes[1]
	if _, err := w.Submit(w.now, w.version("t", "new", 2), false, false); !errors.Is(err, protocol.AlreadyAlive) {
		t.Errorf("without replace: %v", err)
	}
	receipt := w.submit("t", "new", 2)
	w.until(time.Second, "it drains", func() bool { return old.assignment.Drain })
	w.wantText(w.hosts[0].report.Cached, "[new]")
	w.pass(time.Second)
	w.wantText(w.Code(), "map[new:true old:true]")
	after := w.settle(3 * time.Second)
	w.wantText(w.Code(), "map[new:true]")
	if after.ID != before.ID || after.Revision != receipt.Revision || after.Launch.Program.SHA256 != "new" || old.report.Phase != protocol.Drained {
		t.Errorf("got %+v", after)
	}
}

func TestAVersionThatCannotStartGivesWayToTheOld(t *testing.T) {
	newFails := func(w *world) {
		w.fails = func(p *process) string { return map[string]string{"new": "no such file"}[p.Launch.Program.SHA256] }
	}
	for name, c := range map[string]struct {
		workers   int
		spoil     func(*world)
		want      string
		untouched bool
	}{
		"it fails in the old one's slot": {1, newFails, "the worker at a:1 failed: no such file", false},
		"it fails in a new slot":         {2, newFails, "the worker at a:2: no such file", true},
		"its code is lost":               {1, func(w *world) { w.SetLost("new", "missing") }, `the code of topology "t" is missing`, true},
		"it fails just after its start": {1, func(w *world) {
			w.pass(1500 * time.Millisecond)
			p := w.hosts[0].processes[1]
			p.report.Phase, p.report.Error, p.due = protocol.Failed, "panic", w.now
		}, "failed: panic", false},
		"it never opens, and Nimbus restarts": {1, func(w *world) {
			w.fails = func(p *process) string {
				if p.Launch.Program.SHA256 == "new" {
					p.report.Phase = protocol.Starting
				}
				return ""
			}
			w.pass(5 * time.Second)
			w.restart()
		}, "it has not started within 30s", false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 2)
			before := w.start(1)
			receipt := w.submit("t", "new", c.workers)
			c.spoil(w)
			after := w.settle(40 * time.Second)
			w.wantText(after.Rejection, c.want)
			if after.Rejected != receipt.Revision || after.Revision != 1 || after.Launch.Program.SHA256 != "old" || (after.Epoch == before.Epoch) != c.untouched {
				t.Errorf("got %+v", after)
			}
		})
	}
}

func TestLostCodeFailsItsTopologyAlone(t *testing.T) {
	w := newWorld(t, 4)
	before := w.start(1)
	w.submit("u", "other", 1)
	w.SetLost("old", "damaged")
	w.fails = func(p *process) string { return map[string]string{"t": "cannot fetch"}[p.Name] }
	w.crash(w.hosts[0], w.hosts[0].processes[1])
	w.pass(time.Minute)
	w.wantSame(before)
	w.wantText(w.describe().Failure, `the code of topology "t" is damaged`)
	if u := w.List(w.now).Topologies[1]; !u.Running || u.Failure != "" {
		t.Errorf("the other has %+v", u)
	}
	w.fails = func(*process) string { return "" }
	w.submit("t", "old", 1)
	w.settle(4 * time.Second)
}

func TestCountsAndErrors(t *testing.T) {
	w := newWorld(t, 2)
	w.start(2)
	for port, p := range w.hosts[0].processes {
		p.report.Tasks = []protocol.TaskCounts{{Task: port, Counts: protocol.Counts{Executed: 10}}, {Task: 99}, {Task: -1}}
	}
	p := w.hosts[0].processes[1]
	for i := range 12 {
		p.report.Errors = append(p.report.Errors, protocol.TaskError{Time: w.now, Component: "count", Text: fmt.Sprint(i)})
		w.pass(700 * time.Millisecond)
	}
	w.pass(2 * time.Second)
	d := w.describe()
	var texts []string
	for _, e := range d.Errors {
		texts = append(texts, e.Text)
	}
	w.wantText(texts, "[11 10 9 8 7 6 5 4 3 2]")
	w.restart()
	w.pass(time.Second)
	if d.Components[0].Counts.Executed != 20 || d.Errors[0].Port != 1 || !reflect.DeepEqual(w.describe().Errors, d.Errors) {
		t.Errorf("got %+v\nand after a restart %+v", d, w.describe())
	}
}

func TestADrainWaitsForASlotAndOutlivesARestart(t *testing.T) {
	w := newWorld(t, 2)
	before := w.start(2)
	_, err := w.Drain(w.now, "z", true)
	w.wantText(err, `"z"`)
	_, err = w.Drain(w.now, "a", true)
	w.must(err)
	w.pass(5 * time.Second)
	w.wantSame(before)
	w.wantText(w.describe().Scheduling, "cannot leave a drained Supervisor")

	w.restart()
	w.join(1)
	w.until(5*time.Second, "it moves", func() bool { d := w.describe(); return d.Running && d.Epoch != before.Epoch })
	w.wantSlots("b:1")
	_, err = w.Drain(w.now, "a", false)
	w.must(err)
	w.until(5*time.Second, "it spreads", func() bool { d := w.describe(); return d.Running && len(d.Workers) == 2 })
}

func TestAFailingTopologyLeavesADrainedMachineToo(t *testing.T) {
	w := newWorld(t, 4, 4)
	w.fails = func(*process) string { return "no such file" }
	w.submit("t", "old", 2)
	w.pass(time.Minute)
	w.wantText(w.describe().Scheduling, "moved no more")
	_, err := w.Drain(w.now, "a", true)
	w.must(err)
	w.pass(5 * time.Minute)
	left := w.describe()
	if len(w.hosts[0].processes) > 0 || len(left.Workers) != 2 {
		t.Errorf("a still has %d workers: %+v", len(w.hosts[0].processes), left)
	}
	w.pass(20 * time.Minute)
	w.wantSame(left)
}
