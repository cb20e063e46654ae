package autoscale

import "maps"

// These times are in windows.
const (
	// patience is how long a topology must have tasks to spare before it shrinks. It is also
	// the wait after a guess, in which a backlog that nobody reports can drain.
	patience = 3
	// rest is the wait after a step by hand, or one that has failed.
	rest = 10
	// keepSteps is how long a step that did not help bars another.
	keepSteps = 60
	// keepCosts is how long a lesson from shrinking too far is kept.
	keepCosts = 240
)

// A Memory is what one decision passes to the next. It keeps as JSON, apart from the
// run of windows that ends now. The zero value is that of a new topology.
type Memory struct {
	// Rest is the number of windows in which no step may be taken.
	Rest int `json:"rest,omitempty"`
	// Guessed is the same, after a step that was based on a guess.
	Guessed int `json:"guessed,omitempty"`
	// Steps and Costs are by component.
	Steps map[string]pastStep `json:"steps,omitempty"`
	Costs map[string]cost     `json:"costs,omitempty"`

	// spare has the smaller sizes that the latest windows would each have allowed.
	spare []sizes
}

// A pastStep is a chain's last change.
type pastStep struct {
	From int `json:"from"`
	// Rate is what it took in before it grew, if that was all that it could.
	Rate float64 `json:"rate,omitempty"`
	Age  int     `json:"age"`
}

// A cost is the busy time of a tuple, as measured under overload.
type cost struct {
	Seconds float64 `json:"seconds"`
	Age     int     `json:"age"`
}

// Interrupted returns m after a gap in the measurements.
func (m Memory) Interrupted() Memory {
	m.spare = nil
	return m
}

// Afresh returns m without the waits and the past steps, as after a change of settings.
func (m Memory) Afresh() Memory { return Memory{Costs: m.Costs} }

// Rested returns m after a change by hand or a failed step. Both are left alone for a while.
func (m Memory) Rested() Memory { return Memory{Rest: rest, Costs: m.Costs} }

// aged returns m one window later, sharing no map with it.
func (m Memory) aged(all []*chain) Memory {
	next := Memory{Rest: max(0, m.Rest-1), Guessed: max(0, m.Guessed-1), Steps: map[string]pastStep{}, Costs: map[string]cost{}}
	for _, c := range all {
		step, stepped := m.Steps[c.id]
		step.Age++
		if stepped && step.Age <= keepSteps {
			next.Steps[c.id] = step
		}
		known, learnt := m.Costs[c.id]
		known.Age++
		if learnt && (c.child || known.Age <= keepCosts) {
			next.Costs[c.id] = known
		}
		// An overload right after shrinking shows that the chain looks cheaper than it is.
		regret := stepped && step.From > c.tasks() && step.Age <= patience
		if (regret || c.child) && c.peak > high && c.rate > 0 {
			next.Costs[c.id] = cost{Seconds: c.total / c.rate}
		}
	}
	return next
}

// futile reports whether a chain is still overloaded after its tasks were at least
// doubled, and has gained less than a quarter of what they should have brought.
func (m Memory) futile(c *chain) bool {
	step := m.Steps[c.id]
	if step.Rate == 0 || c.tasks() < 2*step.From || c.peak < strained {
		return false
	}
	return c.rate/step.Rate-1 < (float64(c.tasks())/float64(step.From)-1)/4
}

// record notes a step in m, whose maps must be its own.
func (m Memory) record(all []*chain, to sizes, workers int) {
	if to.workers > workers { // More cores may help where more tasks did not.
		maps.DeleteFunc(m.Steps, func(_ string, s pastStep) bool { return s.Rate > 0 })
	}
	for _, c := range all {
		step, last := pastStep{From: c.tasks()}, m.Steps[c.id]
		switch n := to.tasks[c.id]; {
		case n == c.tasks():
			continue
		case n < c.tasks() || c.peak < strained:
		case last.Rate > 0 && c.tasks() < 2*last.From: // Small steps are judged together.
			step.From, step.Rate = last.From, last.Rate
		default:
			step.Rate = c.rate
		}
		m.Steps[c.id] = step
	}
}
