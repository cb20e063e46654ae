// Package scheduler decides where workers and tasks go. It is a pure function of
// what it is given: it knows no clock, no network and no state.
//
// This package is Gust's own machinery, and is not for authors of topologies.
//
// A topology's workers spread evenly over machines, and each component's tasks
// evenly over its workers. Within that, what is placed stays where it is.
package scheduler

// A Machine is a live Supervisor.
type Machine struct {
	ID       string
	Platform string
	Free     []int // its ports that have no worker
	Used     int   // how many have one
	// Closed is why it takes no new workers, if it takes none.
	Closed string
	// NoJava is why it cannot run Java components, if it cannot.
	NoJava string
}

// A Slot is a place for one worker.
type Slot struct {
	Machine string `json:"machine"`
	Port    int    `json:"port"`
}

// A Chain is a component, with those that run in its goroutines. The unit of
// placement is one task of each.
type Chain struct {
	ID     string
	Units  int // its parallelism
	Weight int // tasks in each unit
}

// A Placement is where a topology runs.
type Placement struct {
	Slots []Slot `json:"slots"`
	// Owners gives for each chain, and each of its units, an index in Slots.
	Owners map[string][]int `json:"owners"`
}

// A Topology is a request for a placement.
type Topology struct {
	Workers  int
	Platform string // that its program needs, if any
	Chains   []Chain
	Current  Placement
	Lost     []Slot // of Current: their tasks must go elsewhere
	Avoid    []Slot // their machines come after others, and they come last
	Barred   []Slot // never taken
	// Apart are pairs of machines that cannot reach each other. Neither gets a new worker
	// while the other has one. A machine that is paired with itself gets no second worker.
	// One that the topology has left comes after others, since it may be the one at fault.
	Apart [][2]string
	// Spread also moves healthy workers, until they are even over machines.
	Spread bool
	// Java says that it has Java components.
	Java bool
}

// A Result is a topology's placement, which has no slots if there are none for it.
type Result struct {
	Placement
	// Reason says why it has fewer workers than it asks for.
	Reason string
}

// Schedule places each topology. When slots are short they take turns, and those
// with no worker go first. No topology loses a slot to another.
func Schedule(machines []Machine, topologies []Topology) []Result {
	pool := newPool(machines)
	claims := make([]*claim, len(topologies))
	for i := range topologies {
		claims[i] = pool.newClaim(&topologies[i])
	}
	for _, c := range claims {
		if c.held == 0 {
			c.grow()
		}
	}
	for progress := true; progress; {
		progress = false
		for _, c := range claims {
			progress = c.grow() || progress
		}
	}
	results := make([]Result, len(topologies))
	for i, c := range claims {
		if c.Spread {
			c.spread()
		}
		results[i] = Result{deal(c.Chains, c.slots, c.Current.Owners), c.reason()}
	}
	return results
}
