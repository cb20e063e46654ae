package autoscale_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core/nimbus/internal/autoscale"
)

// words has a bolt that multiplies its input, one that filters, and one that is chained.
func words(t *testing.T, seed uint64) *world {
	w := newWorld(t, seed, 0, &part{id: "lines", cost: 1e-6},
		&part{id: "split", from: "lines", cost: 2e-3, emits: 10},
		&part{id: "count", from: "split", cost: 3e-4, emits: 0.1},
		&part{id: "format", from: "count", cost: 1e-3, chained: true},
		&part{id: "store", from: "format", cost: 5e-4})
	w.arrival = 200 + 2000*w.random.Float64()
	return w
}

func TestAFourfoldChangeSettlesWithinThreeSteps(t *testing.T) {
	for _, c := range []struct {
		name  string
		blind bool
		noise float64
	}{{"backlog", false, 0}, {"noisy backlog", false, 0.1}, {"back-pressure", true, 0}, {"noisy back-pressure", true, 0.1}} {
		t.Run(c.name, func(t *testing.T) {
			var rises, falls [4]int // by their number of steps
			for seed := range uint64(8) {
				w := words(t, seed)
				w.run(30)
				w.blind, w.noise = c.blind, c.noise
				w.run(30)
				// The change comes at any moment of a window, so the first reading shows a part of it.
				calm, part := w.arrival, w.random.Float64()
				w.arrival = calm * (1 + 3*part)
				w.steps = nil
				early := w.run(1)
				w.arrival = 4 * calm
				steps := early + w.settle()
				w.check(steps <= 3, "the rise takes three steps in all")
				rises[steps]++
				w.check(w.peak > 0.3, "it is not far too large")
				tasks, workers := w.part("count").tasks, w.workers

				w.arrival = calm * (1 + 3*part)
				early = w.run(1)
				w.arrival = calm
				steps = early + w.settle()
				w.check(steps <= 3, "the fall takes three steps in all")
				falls[steps]++
				w.check(w.part("count").tasks <= (tasks+1)/2 && w.workers < workers, "it has shrunk")
			}
			t.Logf("runs with 0, 1, 2 and 3 steps: %v for the rise, %v for the fall", rises, falls)
		})
	}
}

func TestAllComponentsAreSizedInOneStep(t *testing.T) {
	w := words(t, 1)
	w.arrival = 1000
	w.check(w.settle() == 1, "one step is enough")
	// A fifth of the first window's backlog comes on top of the 1,000 tuples a second.
	want := "the tasks of split go from 1 to 4 (busy 50% of the time, with work for 2.3 tasks); " +
		"the tasks of count go from 1 to 7 (busy 100% of the time, with work for 4.6 tasks); " +
		"the workers go from 1 to 3 (with work for 7.5 tasks, at up to 4 each); " +
		"lines gets 1000 tuples a second, emits 250, and has a backlog of 45000"
	w.check(w.steps[0] == want, "the reason is "+want)
}

func TestNoiseCausesNoFlapping(t *testing.T) {
	for seed := range uint64(8) {
		w := words(t, seed)
		w.noise = 0.1
		w.run(30)
		w.check(w.run(300) <= 1, "at most one step in five hours")
	}
}

func TestAShortLullIsNoCauseToShrink(t *testing.T) {
	w := words(t, 1)
	w.settle()
	for range 10 {
		w.arrival /= 10
		steps := w.run(2)
		w.arrival *= 10
		w.check(steps+w.run(1) == 0, "no step")
	}
}

func TestWhatMoreTasksCannotHelpIsLeftAlone(t *testing.T) {
	for want, slow := range map[string]part{
		"one key is most":              {tasks: 4, hot: 0.6},
		"its grouping or its settings": {global: true, fixed: true},
		"one of its tasks has most":    {tasks: 3, global: true},
		"within the tasks of a spout":  {chained: true},
	} {
		for _, blind := range []bool{false, true} {
			slow.id, slow.from, slow.cost = "slow", "lines", 0.01
			w := newWorld(t, 1, 1000, &part{id: "lines"}, &slow, &part{id: "store", from: "slow", cost: 4e-3, tasks: 2})
			w.blind = blind
			w.check(w.run(100) == 0, "no step")
			w.wantLimit(want)
		}
	}
}

func TestAHotKeyKeepsItsTaskFromBeingCrowded(t *testing.T) {
	w := newWorld(t, 1, 40, &part{id: "lines"}, &part{id: "count", from: "lines", cost: 0.02, tasks: 16, hot: 0.4})
	w.check(w.settle() == 1 && w.part("count").tasks == 2, "it shrinks to two tasks")
}

func TestBoundsAndSlotsHold(t *testing.T) {
	w := newWorld(t, 1, 3000, &part{id: "lines"}, &part{id: "a", from: "lines", cost: 0.01, tasks: 3}, &part{id: "b", from: "a", cost: 2e-3})
	w.policy.Tasks["a"] = autoscale.Range{Min: 3, Max: 10}
	w.check(w.run(50) == 1 && w.part("a").tasks == 10, "a is at its most")
	w.check(w.part("b").tasks == 3, "b is sized for what a lets through")
	w.wantLimit("at most 10 tasks")

	w.policy.Tasks["a"], w.room, w.backlog = autoscale.Range{Min: 3, Max: 100}, 6, 0
	w.run(10)
	w.check(w.workers == 6, "it takes the free slots")
	w.wantLimit("no slot is free")
	w.room, w.policy.Workers = 100, autoscale.Range{Min: 2, Max: 8}
	w.check(w.run(10) == 1 && w.workers == 8, "it takes slots that have become free")
	w.wantLimit("allows at most 8")

	w.arrival = 0
	w.check(w.run(10) == 1 && w.part("a").tasks == 3 && w.part("b").tasks == 1 && w.workers == 2, "all is at its least")
}

func TestASpoutGrowsOnlyAsFarAsItsPartitionsHelp(t *testing.T) {
	w := newWorld(t, 1, 1500, &part{id: "kafka", cost: 1e-4, partitions: 6}, &part{id: "parse", from: "kafka", cost: 9e-4, chained: true})
	w.settle()
	w.check(w.part("kafka").tasks == 3, "three tasks have two partitions each")
	w.arrival = 9000
	w.check(w.run(50) == 1 && w.part("kafka").tasks == 6, "each partition has a task")
	w.wantLimit("only 6 partitions")
}

func TestABacklogThatNoTaskCausesAddsNoTasks(t *testing.T) {
	w := newWorld(t, 1, 1000, &part{id: "lines"}, &part{id: "count", from: "lines", cost: 5e-3})
	w.limit = 100
	w.check(w.run(50) == 0, "no step")
	w.wantLimit("falls behind though no task")
}

func TestALargeBacklogIsDrainedBeforeAnyShrinking(t *testing.T) {
	w := words(t, 1)
	w.backlog = 60 * window * w.arrival
	w.check(w.settle() == 2, "one step up and one down")
}

func TestGrowthEndsWhenItDoesNotHelp(t *testing.T) {
	for _, blind := range []bool{false, true} {
		w := newWorld(t, 1, 300, &part{id: "lines"}, &part{id: "spin", from: "lines", cost: 0.01, cores: 2})
		w.blind, w.policy.Workers = blind, autoscale.Range{}
		w.check(w.run(50) <= 3 && w.part("spin").tasks < 20, "it stops far below its bound")
		w.wantLimit("have not made it faster")
	}
}

func TestABoltThatLooksIdleIsShrunkTooFarOnlyOnce(t *testing.T) {
	w := newWorld(t, 1, 500, &part{id: "lines"}, &part{id: "batch", from: "lines", cost: 0.01, tasks: 8, hidden: true})
	w.check(w.run(20) == 2, "one step down and one back")
	w.check(w.settle() == 0, "it has learnt")
}

func TestChildProcessesAreSizedByTheirLastOverload(t *testing.T) {
	w := newWorld(t, 1, 500, &part{id: "lines"}, &part{id: "script", from: "lines", cost: 0.01, tasks: 8, child: true})
	w.noise, w.policy.Workers = 0.05, autoscale.Range{}
	w.check(w.settle() == 0, "it does not shrink before its cost is known")
	w.arrival = 2000
	w.settle()
	w.check(w.run(300) == 0, "it stays")
	w.arrival = 500
	w.check(w.settle() == 1 && w.part("script").tasks < 12, "it shrinks")
	w.check(strings.Contains(w.steps[len(w.steps)-1], "ms that a tuple took before"), "the reason names the remembered cost")
}

func TestEachSourceCountsForItsShareOfTheInput(t *testing.T) {
	spout := func(id string, emitted, growth float64) autoscale.Component {
		return autoscale.Component{ID: id, Head: id, Spout: true, Tasks: []autoscale.Task{{Emitted: emitted, HasBacklog: true, Growth: growth}}}
	}
	join := autoscale.Component{ID: "join", Head: "join", Tasks: []autoscale.Task{{Busy: 1, Received: map[string]float64{"a": 75, "b": 25}}}}
	policy := &autoscale.Policy{Window: 1, Tasks: map[string]autoscale.Range{"join": {Min: 1, Max: 100}}}
	d, _ := autoscale.Decide(policy, autoscale.Memory{}, autoscale.Reading{Components: []autoscale.Component{spout("a", 75, 0), spout("b", 25, 200), join}})
	if d.Tasks["join"] != 5 || !strings.Contains(d.Reason, "work for 3.0") {
		t.Errorf("got %+v", d)
	}
}

func TestNothingShrinksWhileABacklogGrows(t *testing.T) {
	for _, limit := range []float64{100, 950} {
		w := newWorld(t, 1, 1000, &part{id: "lines"}, &part{id: "count", from: "lines", cost: 1e-3, tasks: 8})
		w.limit = limit
		w.check(w.run(50) == 0, "no step")
	}
}

func TestNothingShrinksWhileASpoutIsStuck(t *testing.T) {
	policy := &autoscale.Policy{Window: 1, Tasks: map[string]autoscale.Range{"count": {Min: 1, Max: 8}}}
	reading := autoscale.Reading{Workers: 1, Components: []autoscale.Component{
		{ID: "lines", Head: "lines", Spout: true, Tasks: []autoscale.Task{{HasBacklog: true, Backlog: 1000, Growth: 10}}},
		{ID: "count", Head: "count", Tasks: make([]autoscale.Task, 8)},
	}}
	var memory autoscale.Memory
	for range 10 {
		var d autoscale.Decision
		d, memory = autoscale.Decide(policy, memory, reading)
		if d.Reason != "" {
			t.Fatal(d.Reason)
		}
	}
}

func TestASpoutWithPartitionsIsMovedIntoItsBounds(t *testing.T) {
	for _, c := range []struct{ tasks, partitions, want int }{{1, 12, 3}, {1, 2, 2}, {8, 12, 4}, {1, 0, 1}, {8, 0, 8}} {
		w := newWorld(t, 1, 1000, &part{id: "kafka", cost: 1e-4, tasks: c.tasks, partitions: c.partitions})
		w.policy.IfPartitioned["kafka"] = autoscale.Range{Min: 3, Max: 4}
		w.run(1)
		w.check(w.part("kafka").tasks == c.want, fmt.Sprintf("%+v", c))
		w.check(c.tasks == c.want || strings.Contains(w.steps[0], "keeps kafka within 3-4"), "it says why")
	}
}
