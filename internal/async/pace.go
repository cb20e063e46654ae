package async

import "time"

const (
	// shortestWait is the shortest wait that is worth a timer. One call adds at most this much to the debt.
	shortestWait = time.Millisecond
	// maxCredit bounds how much of a long wait counts towards later calls.
	maxCredit = 10 * time.Millisecond
	// headroom is how much faster than the service the pace is, so that it never limits the rate.
	headroom = 4
)

// A pace makes Execute wait for a fraction of the time that its call will occupy the slots.
//
// The engine sizes a task's queue by how long Execute takes. While slots are free, Execute takes
// almost no time, so a burst would queue thousands of tuples. In front of a slow service
// they would time out, or hold up a barrier until the topology rolls back.
type pace struct {
	slots    int
	measured bool
	// latency is a moving average of the calls' durations.
	latency time.Duration
	debt    time.Duration
}

func (p *pace) observe(latency time.Duration) {
	if !p.measured {
		p.measured, p.latency = true, latency
	}
	p.latency += (latency - p.latency) / 8
}

// charge adds a call to the debt. Until the first call has ended, the service counts as slow.
func (p *pace) charge() {
	cost := shortestWait
	if p.measured {
		cost = min(cost, p.latency/time.Duration(headroom*p.slots))
	}
	p.debt += cost
}

// owed returns how long Execute should wait. There is no wait if the service has answered every call.
func (p *pace) owed(calling bool) time.Duration {
	if !calling {
		p.debt = min(p.debt, 0)
	}
	if p.debt < shortestWait {
		return 0
	}
	return p.debt
}

func (p *pace) pay(waited time.Duration) { p.debt = max(p.debt-waited, -maxCredit) }
