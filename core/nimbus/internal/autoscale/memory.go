package autoscale

import "maps"

// These times are in windows.
const (
	// patience is how long a topology must have tasks to spare before it shrinks. It is also the wait
	// after a step that was based on a guess, so that a backlog that nobody reports can drain.
	patience = 3
	// rest is the wait after a manual change or a failed step.
	rest = 10
	// keepSteps is how long a step that did not help prevents another step.
	keepSteps = 60
	// keepCosts is how long a cost that was measured after shrinking too far is remembered.
	keepCosts = 240
)

// A Memory is what one decision passes to the next. It is stored as JSON, except for spare, which
// covers only the latest consecutive windows. The zero value is the memory of a new topology.
type Memory struct {
	// Rest is the number of windows in which no step may be taken.
	Rest int `json:"rest,omitempty"`
	// Guessed is like Rest, for the wait after a step that was based on a guess.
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
	// Rate is the chain's input rate before it grew. It is set only if the chain could take no more.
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

// WithoutHistory returns m without the waits and the past steps, as after a change of settings.
func (m Memory) WithoutHistory() Memory { return Memory{Costs: m.Costs} }

// Rested returns m after a manual change or a failed step. No step is then taken for a while.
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
// doubled, and its rate has gained less than a quarter of the expected gain.
func (m Memory) futile(c *chain) bool {
	step := m.Steps[c.id]
	if step.Rate == 0 || c.tasks() < 2*step.From || c.peak < strained {
		return false
	}
	return c.rate/step.Rate-1 < (float64(c.tasks())/float64(step.From)-1)/4
}

// record notes a step in m, which must not share its maps with another Memory.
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
