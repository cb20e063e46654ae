package master_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/nimbus/internal/master"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/spec"
)

const (
	tasksKey   = "topology.autoscale.tasks"
	workersKey = "topology.autoscale.workers"
	window     = 8 * time.Second
)

// scaled is the usual version, with autoscaling's settings.
func (w *world) scaled(code string) *master.Version {
	v := w.version("t", code, 1)
	maps.Copy(v.Topology.Config, spec.Config{tasksKey: "2-32", workersKey: "1-4", "topology.autoscale.window.secs": window.Seconds()})
	_, err := v.Resolve()
	w.must(err)
	return v
}

// A load makes workers report that "count" has work for this number of tasks, at 10 ms a tuple.
type load struct {
	work       float64
	hotPercent int
	partitions int // of each task of the spout
	totals     map[string]protocol.TaskLoad
}

func (w *world) startScaled(work float64) *load {
	l, began := &load{work: work, totals: map[string]protocol.TaskLoad{}}, w.now
	w.amend = func(p *process, r *protocol.WorkerReport) {
		placement := p.assignment.Current
		n := placement.Parallelism["count"]
		for _, task := range placement.Tasks()[placement.Self] {
			key := fmt.Sprint(placement.Epoch, r.Rollbacks, task)
			total, known := l.totals[key]
			passed := w.now.Sub(began) - total.Over
			total.Task, total.Over = task, total.Over+passed
			done := min(l.work, float64(n))
			tuples := 100 * passed.Seconds()
			switch {
			case !known:
			case task <= n:
				total.Busy += time.Duration(done / float64(n) * float64(passed))
				total.Received, total.HotPercent = map[string]int64{"words": int64(100 * total.Busy.Seconds())}, l.hotPercent
			case task == 2*n+1:
				total.Emitted += int64(done * tuples)
				total.Backlog += int64((l.work - done) * tuples)
			}
			if task > 2*n {
				total.Partitions = l.partitions
			}
			l.totals[key] = total
			if p.assignment.Measure {
				r.Loads = append(r.Loads, total)
			}
		}
	}
	_, err := w.Submit(w.now, w.scaled("old"), false, false)
	w.must(err)
	w.settle(time.Second)
	return l
}

func (w *world) wantSize(tasks, workers int) {
	w.Helper()
	if d := w.settle(5 * time.Second); d.Components[0].Parallelism != tasks || len(d.Workers) != workers {
		w.Fatalf("it has %d tasks and %d workers, want %d and %d: %v", d.Components[0].Parallelism, len(d.Workers), tasks, workers, d.Events)
	}
}

func TestAutoscalingFollowsTheLoadAndSaysWhy(t *testing.T) {
	w := newWorld(t, 2, 2)
	l := w.startScaled(2)
	w.pass(5 * window)
	w.wantSize(4, 1)
	l.work = 8
	w.pass(5 * window)
	w.wantSize(13, 4)
	w.wantText(w.describe().Events, "autoscaling, as revision 2: the tasks of count go from 4 to ")
	l.work = 2
	w.pass(10 * window)
	w.wantSize(4, 1)
	if w.countEvents("autoscaling, as") > 3 {
		t.Errorf("got %v", w.describe().Events)
	}
}

func TestAutoscalingTakesOnlyFreeSlots(t *testing.T) {
	w := newWorld(t, 2)
	w.startScaled(8)
	w.pass(5 * window)
	w.wantSize(13, 2)
	w.wantText(w.describe().Autoscaling, "no slot is free")
	w.join(4)
	w.pass(2 * window)
	w.wantSize(13, 3)
}

func TestALimitIsSaidOnceEvenAcrossARestart(t *testing.T) {
	w := newWorld(t, 4)
	w.startScaled(8).hotPercent = 80
	w.pass(5 * window)
	w.restart()
	w.pass(5 * window)
	w.wantText(w.describe().Autoscaling, "count is overloaded, but one key")
	if w.countEvents("one key") != 1 || w.describe().Components[0].Parallelism != 4 {
		t.Errorf("got %v", w.describe().Events)
	}
}

func TestARebalanceByHandStandsForTenWindows(t *testing.T) {
	w := newWorld(t, 4)
	w.startScaled(2)
	w.wantText(w.rebalance(protocol.Rebalance{Parallelism: map[string]int{"count": 33}}), `the tasks of "count" within 2-32`)
	w.wantText(w.rebalance(protocol.Rebalance{Workers: 5}), "the workers within 1-4")
	w.must(w.rebalance(protocol.Rebalance{Parallelism: map[string]int{"count": 20}, Wait: protocol.DefaultWait}))
	w.pass(5 * window)
	w.restart()
	w.pass(5 * window)
	w.wantSize(20, 1)
	w.wantText(w.describe().Autoscaling, "it takes no step for")
	w.pass(6 * window)
	w.wantSize(4, 1)
}

func TestSizesOutlastAReplacementAndTheEndOfAutoscaling(t *testing.T) {
	w := newWorld(t, 4)
	l := w.startScaled(8)
	w.pass(3 * window)
	w.wantSize(13, 4)
	receipt, err := w.Submit(w.now, w.scaled("new"), false, true)
	w.must(err)
	w.wantSize(13, 4)
	w.must(w.rebalance(protocol.Rebalance{Overrides: spec.Config{tasksKey: "off", workersKey: false}, Wait: protocol.DefaultWait}))
	l.work = 1
	w.pass(20 * window)
	w.wantSize(13, 4)
	w.wantText(receipt.Warnings, `[autoscaling sets its workers to 4 in place of 1, and the tasks of "count" to 13 in place of 4]`)
	if d := w.describe(); d.Autoscaling != nil {
		t.Errorf("got %q", d.Autoscaling)
	}
}

func TestNoWindowSpansADeactivationOrARollback(t *testing.T) {
	w := newWorld(t, 4)
	l := w.startScaled(0)
	w.must(w.SetActive(w.now, "t", false))
	w.pass(10 * window)
	w.wantSize(4, 1)
	w.must(w.SetActive(w.now, "t", true))
	l.work = 8
	for range 10 {
		w.pass(window)
		w.hosts[0].processes[1].report.Rollbacks++
	}
	w.wantSize(4, 1)
	w.pass(2 * window)
	w.wantSize(13, 4)
}

func TestAStepThatCannotStartIsNotTriedAgainAtOnce(t *testing.T) {
	w := newWorld(t, 4)
	w.startScaled(8)
	w.fails = func(p *process) string {
		if c := p.assignment.Current; c != nil && c.Parallelism["count"] > 4 {
			return "too many connections"
		}
		return ""
	}
	w.pass(10 * window)
	w.wantSize(4, 1)
	if w.countEvents("autoscaling, as") != 1 || w.countEvents("going back") != 1 {
		t.Errorf("got %v", w.describe().Events)
	}
}

func TestWorkersThatReportNoLoadKeepRunning(t *testing.T) {
	w := newWorld(t, 4)
	w.startScaled(8)
	w.amend = nil
	before := w.describe()
	w.pass(10 * window)
	w.wantSame(before)
	if w.countEvents("its workers report no load") != 1 {
		t.Errorf("got %v", w.describe().Events)
	}
}

func TestAutoscalingsSettingsAreCheckedAndApplied(t *testing.T) {
	w := newWorld(t)
	for _, c := range []struct {
		component string // or "" for the topology
		key       string
		value     any
		want      string
	}{
		{"", tasksKey, 8, `such as "2-16"`},
		{"", tasksKey, "4-2", `such as "2-16"`},
		{"", workersKey, "0-2", `such as "2-16"`},
		{"", tasksKey, "1-5000", "at most 4096 tasks"},
		{"", "topology.autoscale.window.secs", 0, "from 1 to"},
		{"sink", tasksKey, "1-2", `within the tasks of "count"`},
		{"count", workersKey, "1-2", "the whole topology"},
		{"", tasksKey, "6-8", `6 tasks: {"window":60000000000,"tasks":{"count":{"min":6,"max":8}},"if_partitioned":{"words"`},
		{"words", tasksKey, "1-3", `4 tasks: {"window":60000000000,"tasks":{"words":{"min":1,"max":3}},"workers"`},
		{"", tasksKey, "off", "4 tasks: null"},
	} {
		v := w.version("t", "old", 1)
		if c.component == "" {
			v.Topology.Config[c.key] = c.value
		} else {
			v.Topology.Component(c.component).Config = spec.Config{c.key: c.value}
		}
		_, err := v.Resolve()
		policy, _ := json.Marshal(v.Autoscale)
		if got := fmt.Sprintf("%v, %d tasks: %s", err, v.Layout.Components[0].Count, policy); !strings.Contains(got, c.want) {
			t.Errorf("%+v gave %s", c, got)
		}
	}
}

func TestWorkersGivenByHandStandOrAreRefused(t *testing.T) {
	w := newWorld(t, 4)
	w.startScaled(2)
	withWorkers := func(n int) (*master.Version, error) {
		v := w.scaled("new")
		v.Workers, v.Overrides = 0, spec.Config{"topology.workers": n}
		_, err := v.Resolve()
		return v, err
	}
	_, err := withWorkers(8)
	w.wantText(err, "the workers within 1-4")
	w.wantText(w.rebalance(protocol.Rebalance{Overrides: spec.Config{"topology.workers": 8}}), "the workers within 1-4")

	v, err := withWorkers(3)
	w.must(err)
	_, err = w.Submit(w.now, v, false, true)
	w.must(err)
	w.pass(8 * window)
	w.wantSize(4, 3)

	// New bounds overrule the earlier command, and say so.
	from, err := w.Version("t")
	w.must(err)
	to, _, err := from.Rebalanced(protocol.Rebalance{Overrides: spec.Config{workersKey: "1-2"}})
	w.must(err)
	receipt, err := w.Rebalance(w.now, from, to, protocol.DefaultWait)
	w.must(err)
	w.wantText(receipt.Warnings, "autoscaling sets its workers to 2 in place of 3")
}

func TestTheBoundsHoldForASpoutOnlyIfItHasPartitions(t *testing.T) {
	w := newWorld(t, 4)
	l := w.startScaled(2)
	one := protocol.Rebalance{Parallelism: map[string]int{"words": 1}, Wait: protocol.DefaultWait}
	l.partitions = 3
	w.pass(2 * time.Second)
	w.wantText(w.rebalance(one), `the tasks of "words" within 2-32`)
	l.partitions = 0
	w.pass(2 * time.Second)
	w.must(w.rebalance(one))
}

func TestAutoscalingCountsTheWorkersThatATopologyHas(t *testing.T) {
	w := newWorld(t, 1)
	w.startScaled(8)
	w.must(w.rebalance(protocol.Rebalance{Workers: 4, Wait: protocol.DefaultWait}))
	w.pass(20 * window)
	w.wantText(w.describe().Autoscaling, "no slot is free")
	if w.countEvents("the workers go") != 0 {
		t.Errorf("got %v", w.describe().Events)
	}
}
