// Package scheduler decides where workers and tasks go. It is a pure function of
// its arguments: it uses no clock, no network and no stored state.
//
// This package is Gust's own machinery, and is not for authors of topologies.
//
// A topology's workers spread evenly over machines, and each component's tasks
// evenly over its workers. As far as that allows, what is already placed does not move.
package scheduler

// A Machine is a live Supervisor.
type Machine struct {
	ID       string
	Platform string
	// Free lists the machine's ports that have no worker.
	Free []int
	// Used is the number of its ports that have a worker.
	Used int
	// Closed is the reason why the machine takes no new workers, or "".
	Closed string
	// NoJava is the reason why the machine cannot run Java components, or "".
	NoJava string
}

// A Slot is a place for one worker.
type Slot struct {
	Machine string `json:"machine"`
	Port    int    `json:"port"`
}

// A Chain is a component together with the components that run in its goroutines.
// One unit is one task of each of them, and is always placed on one worker.
type Chain struct {
	ID string
	// Units is the chain's parallelism.
	Units int
	// Weight is the number of tasks in each unit.
	Weight int
}

// A Placement is where a topology runs.
type Placement struct {
	Slots []Slot `json:"slots"`
	// Owners gives for each chain, and each of its units, an index in Slots.
	Owners map[string][]int `json:"owners"`
}

// A Topology is a request for a placement.
type Topology struct {
	Workers int
	// Platform is the platform that the topology's program needs, or "".
	Platform string
	Chains   []Chain
	Current  Placement
	// Lost lists the slots of Current whose tasks must move.
	Lost []Slot
	// Avoid lists slots that are chosen last. Their machines are chosen after other machines.
	Avoid []Slot
	// Barred lists slots that are never chosen.
	Barred []Slot
	// Apart are pairs of machines that cannot reach each other. Neither gets a new worker
	// while the other has one. A machine that is paired with itself gets no second worker.
	// A listed machine that the topology has left is chosen after others, since it may be the broken one.
	Apart [][2]string
	// Spread also moves healthy workers, until they are even over machines.
	Spread bool
	// Java says that the topology has Java components.
	Java bool
}

// A Result is a topology's placement. It has no slots if none is available.
type Result struct {
	Placement
	// Reason says why the topology has fewer workers than it asks for.
	Reason string
}

// Schedule places each topology. When there are too few slots, the topologies take turns,
// and those with no worker go first. No topology loses a slot to another.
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
