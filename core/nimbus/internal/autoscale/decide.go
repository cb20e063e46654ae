// Package autoscale decides how many tasks and workers a topology needs. It is a
// pure function of a policy, one window's measurements and its own last result.
//
// The model is that of DS2 (Kalavri et al., OSDI 2018). A task's true rate is its
// tuples for each second of busy time, which waiting does not change. Each source
// has a target rate, selectivities carry that to every component, and all are sized
// in one step. Here that is written as a factor on each component's busy time.
//
// Sizes aim at the middle of a wide band of load, and change only when the load
// leaves the band. That is what keeps noise from causing steps.
package autoscale

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// These are shares of the time that the busiest task of a chain is busy.
const (
	high, target     = 0.9, 0.7 // Above high, a chain grows until its load is target.
	low, shrinkUntil = 0.4, 0.6 // Below low, a chain shrinks until its load is shrinkUntil.
)

// A Decision is what to do after one window.
type Decision struct {
	// Tasks has the new task counts of the components that change. Workers is 0 if it does not change.
	Tasks   map[string]int
	Workers int
	// Reason gives the changes and their cause. It is empty if there are none.
	Reason string
	// Limits say why the topology cannot get the size that its load needs. The text of a limit
	// stays the same for as long as its cause does.
	Limits []string
}

// sizes are the tasks of every chain, and the workers.
type sizes struct {
	tasks   map[string]int
	workers int
}

// A decider holds the working data of one call of Decide.
type decider struct {
	*Policy
	Reading
	memory  Memory
	chains  []*chain
	sources []*source
	limits  []string
}

// Decide returns what to do, and the memory for the next call. It changes no argument.
// Every component must have a task, and a chained component must have as many tasks as its head.
func Decide(p *Policy, before Memory, r Reading) (Decision, Memory) {
	d := &decider{Policy: p, Reading: r, chains: chains(p, r)}
	d.memory, d.sources = before.aged(d.chains), sources(p.Window, r, d.chains)
	d.findLimits()
	to, overloaded := d.grown()
	switch {
	case before.Rest > 0 || before.Guessed > 0:
	case overloaded:
		if slices.ContainsFunc(d.sources, func(s *source) bool { return s.guessed }) {
			d.memory.Guessed = patience - 1
		}
		return d.step(to), d.memory
	case !slices.ContainsFunc(d.sources, func(s *source) bool { return s.behind }):
		if to, ready := d.shrunk(before.spare); ready {
			return d.step(to), d.memory.Interrupted()
		}
	}
	return Decision{Limits: d.limits}, d.memory
}

// demand returns the busy time that a chain needs, in tasks.
func (d *decider) demand(c *chain) float64 { return c.total * c.factor(d.sources) }

// ceiling returns the most tasks that a chain can use, and why it cannot use more.
func (d *decider) ceiling(c *chain) (int, string) {
	n := c.tasks()
	switch {
	case c.hot:
		return n, "one key is most of its busiest task's input, so more tasks would not help; gust describe names the key"
	case !c.scaled && c.spout:
		return n, "its bolts run within the tasks of a spout that reports no partitions; give them a shuffle grouping"
	case !c.scaled:
		return n, "its grouping or its settings keep its number of tasks as it is"
	case c.uneven:
		return n, "one of its tasks has most of the work, so more tasks would not help"
	case d.memory.futile(c):
		return n, "more tasks have not made it faster; it may lack cores, or wait for something that its tasks share"
	case c.partitions > 0 && c.partitions <= c.bounds.Max:
		return max(n, c.partitions), fmt.Sprintf("its source has only %d partitions", c.partitions)
	}
	return max(n, c.bounds.Max), fmt.Sprintf("%s allows it at most %d tasks", tasksKey, c.bounds.Max)
}

// findLimits reports the chains that stay overloaded at any size. It also lowers the sources' target rates to
// what those chains can take, so that the other chains are sized for that rate.
func (d *decider) findLimits() {
	for _, c := range d.chains {
		most, why := d.ceiling(c)
		// Without the second test, a guess would blame chains that are far from busy.
		if d.demand(c)*c.share(most) > high && (c.peak >= strained || !d.guesses(c)) {
			d.limits = append(d.limits, fmt.Sprintf("%s is overloaded, but %s", c.id, why))
		}
	}
	for _, c := range d.chains {
		most, _ := d.ceiling(c)
		c.throttle(d.sources, most)
	}
	for _, s := range d.sources {
		if s.idles {
			d.limits = append(d.limits, s.id+" falls behind though no task that it feeds is busy; see its own speed and topology.max.spout.pending")
		}
	}
}

func (d *decider) guesses(c *chain) bool {
	return slices.ContainsFunc(d.sources, func(s *source) bool { return s.guessed && c.feeds[s.id] > 0 })
}

// fewest returns the smallest size in [from, to] at which load is within limit. If there
// is none, it returns the smallest size that does as well as the largest.
func fewest(from, to int, limit float64, load func(n int) float64) int {
	limit = max(limit, load(to))
	n := from
	for n < to && load(n) > limit {
		n++
	}
	return n
}

// grown returns the sizes that bring every load down to target, and whether any load is so high
// that a step is needed. Chains that are nearly overloaded grow too, which saves a later step.
// A chain that is outside its bounds also needs a step.
func (d *decider) grown() (to sizes, overloaded bool) {
	to = sizes{map[string]int{}, d.Reading.Workers}
	for _, c := range d.chains {
		demand := d.demand(c)
		load := func(n int) float64 { return demand * c.share(n) }
		most, _ := d.ceiling(c)
		to.tasks[c.id] = c.bounded(fewest(c.tasks(), most, target, load))
		overloaded = overloaded || c.outside() || load(c.tasks()) > high && to.tasks[c.id] > c.tasks()
	}
	if d.Policy.Workers.Max == 0 {
		return to, overloaded
	}
	load, units := d.workerLoad(to.tasks, d.demand)
	most := min(d.Policy.Workers.Max, units)
	allowed := max(to.workers, min(most, d.Room))
	switch {
	case load(allowed) <= high:
	case allowed < most:
		d.limits = append(d.limits, "it needs more workers, but no slot is free")
	case allowed >= d.Policy.Workers.Max:
		d.limits = append(d.limits, fmt.Sprintf("it needs more workers, but %s allows at most %d", workersKey, d.Policy.Workers.Max))
	}
	to.workers = fewest(to.workers, allowed, target, load)
	return to, overloaded || load(d.Reading.Workers) > high && to.workers > d.Reading.Workers
}

// workerLoad returns how full each of n workers would be, and how many goroutines they share.
func (d *decider) workerLoad(tasks map[string]int, demand func(*chain) float64) (load func(n int) float64, units int) {
	var busy float64
	for _, c := range d.chains {
		busy += min(demand(c), 1/c.share(tasks[c.id]))
		units += tasks[c.id]
	}
	return func(n int) float64 { return busy / float64(n*d.PerWorker) }, units
}

// cautious returns a chain's demand by the higher of two costs: the measured one and the remembered one.
func (d *decider) cautious(c *chain) float64 {
	return max(c.total, d.memory.Costs[c.id].Seconds*c.rate) * c.factor(d.sources)
}

// least returns the smallest sizes that this window allows.
func (d *decider) least() sizes {
	to := sizes{map[string]int{}, d.Reading.Workers}
	for _, c := range d.chains {
		demand, n := d.cautious(c), c.tasks()
		unknown := c.child && c.rate > 0 && d.memory.Costs[c.id].Seconds == 0
		if c.scaled && !unknown {
			n = fewest(min(n, c.bounds.Min), n, shrinkUntil, func(n int) float64 { return demand * c.share(n) })
		}
		to.tasks[c.id] = n
	}
	if d.Policy.Workers.Max > 0 {
		load, _ := d.workerLoad(to.tasks, d.cautious)
		to.workers = fewest(min(to.workers, d.Policy.Workers.Min), to.workers, shrinkUntil, load)
	}
	return to
}

// worthAPause reports whether the smaller sizes free enough to justify pausing the topology: a worker, or a
// third of a chain's tasks, where the load is low. A single task counts only in a topology that has few tasks.
func (d *decider) worthAPause(to sizes) bool {
	const few = 4
	scaled := 0
	for _, c := range d.chains {
		if c.scaled {
			scaled += c.tasks()
		}
	}
	load, _ := d.workerLoad(to.tasks, d.cautious)
	if to.workers < d.Reading.Workers && load(d.Reading.Workers) < low {
		return true
	}
	return slices.ContainsFunc(d.chains, func(c *chain) bool {
		freed := c.tasks() - to.tasks[c.id]
		return 3*freed >= c.tasks() && (freed > 1 || scaled <= few) && d.cautious(c)*c.share(c.tasks()) < low
	})
}

// shrunk returns the smallest sizes that all of the latest windows allow, and whether to shrink to them now.
func (d *decider) shrunk(earlier []sizes) (to sizes, ready bool) {
	to = d.least()
	if !d.worthAPause(to) {
		return to, false
	}
	earlier = earlier[max(0, len(earlier)+1-patience):]
	latest := sizes{maps.Clone(to.tasks), to.workers}
	d.memory.spare = append(slices.Clone(earlier), latest)
	for _, allowed := range earlier {
		to.workers = max(to.workers, allowed.workers)
		for id, n := range allowed.tasks {
			to.tasks[id] = max(to.tasks[id], n)
		}
	}
	// If the load was still falling in one of the windows, a second step would follow. So wait for later windows.
	falling := slices.ContainsFunc(d.chains, func(c *chain) bool {
		excess := to.tasks[c.id] - latest.tasks[c.id]
		return excess > 1 && 3*excess >= to.tasks[c.id]
	})
	return to, len(d.memory.spare) == patience && !falling && d.worthAPause(to)
}

// describeLoad describes a chain's load. It names the remembered cost if that makes the work larger than
// the busy time shows.
func (d *decider) describeLoad(c *chain) string {
	const noise = 1.25
	text := fmt.Sprintf("busy %.0f%% of the time, with work for %.1f tasks", 100*c.peak, d.cautious(c))
	if cost := d.memory.Costs[c.id].Seconds; cost*c.rate > noise*c.total {
		text += fmt.Sprintf(" at the %.3g ms that a tuple took before", 1000*cost)
	}
	return text
}

// step records a change, and describes it.
func (d *decider) step(to sizes) Decision {
	d.memory.record(d.chains, to, d.Reading.Workers)
	decision := Decision{Tasks: map[string]int{}, Limits: d.limits}
	var changes, causes []string
	changed := map[string]bool{} // changed holds the sources that feed the changed chains.
	for _, c := range d.chains {
		if n := to.tasks[c.id]; n != c.tasks() {
			decision.Tasks[c.id] = n
			changes = append(changes, fmt.Sprintf("the tasks of %s go from %d to %d (%s)", c.id, c.tasks(), n, d.describeLoad(c)))
			if c.outside() {
				causes = append(causes, fmt.Sprintf("%s keeps %s within %v", tasksKey, c.id, c.bounds))
			}
			for id := range c.feeds {
				changed[id] = true
			}
		}
	}
	if to.workers != d.Reading.Workers {
		decision.Workers = to.workers
		load, _ := d.workerLoad(to.tasks, d.cautious)
		changes = append(changes, fmt.Sprintf("the workers go from %d to %d (with work for %.1f tasks, at up to %d each)",
			d.Reading.Workers, to.workers, load(1)*float64(d.PerWorker), d.PerWorker))
	}
	for _, s := range d.sources {
		if changed[s.id] || s.behind {
			causes = append(causes, s.String())
		}
	}
	decision.Reason = strings.Join(append(changes, causes...), "; ")
	return decision
}
