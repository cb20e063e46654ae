package master

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
)

// retryPairAfter is how long two machines are kept apart after their first fault.
// After a second fault they stay apart, since each try stops the whole topology.
const retryPairAfter = 30 * time.Minute

// staleListing is longer than the 15 s for which a worker still lists a peer after its last failed try.
// While the tasks run, a younger listing may be about a fault that is already over.
const staleListing = 20 * time.Second

// splits record a topology's network splits: workers that could not reach each other.
type splits struct {
	Moves int       `json:"moves,omitempty"`
	Pairs []badPair `json:"pairs,omitempty"`
}

// A badPair is two Supervisors whose workers could not connect. Both may be the same Supervisor.
type badPair struct {
	Machines [2]string `json:"machines"` // Machines is sorted.
	Faults   int       `json:"faults"`
	Last     time.Time `json:"last"`
	// Lifted says that the pair may be tried again.
	Lifted bool `json:"lifted,omitempty"`
}

// apart returns the pairs that the scheduler must not use together.
func (s splits) apart() (pairs [][2]string) {
	for _, p := range s.Pairs {
		if !p.Lifted {
			pairs = append(pairs, p.Machines)
		}
	}
	return pairs
}

// with returns s after one more move, which keeps the machines of each complaint apart.
func (s splits) with(now time.Time, d *deployment, causes []complaint) splits {
	s.Moves++
	s.Pairs = slices.Clone(s.Pairs)
	for _, c := range causes {
		at := slices.IndexFunc(s.Pairs, func(p badPair) bool { return p.Machines == c.machines(d) })
		if at < 0 {
			at = len(s.Pairs)
			s.Pairs = append(s.Pairs, badPair{Machines: c.machines(d)})
		}
		if p := &s.Pairs[at]; !p.Last.Equal(now) {
			p.Faults++
			p.Last, p.Lifted = now, false
		}
	}
	return s
}

// faults counts how often a machine has been one of a bad pair.
func (s splits) faults(machine string) (n int) {
	for _, p := range s.Pairs {
		if slices.Contains(p.Machines[:], machine) {
			n += p.Faults
		}
	}
	return n
}

// A complaint says that the worker in one seat cannot connect to the worker in another.
type complaint struct{ from, of int }

func (c complaint) reversed() complaint { return complaint{c.of, c.from} }

func (c complaint) machines(d *deployment) [2]string {
	a, b := d.Seats[c.from].Slot.Machine, d.Seats[c.of].Slot.Machine
	return [2]string{min(a, b), max(a, b)}
}

// complaints maps each complaint to the time at which Nimbus first heard it.
type complaints map[complaint]time.Time

func (all complaints) sorted() []complaint {
	return slices.SortedFunc(maps.Keys(all), func(a, b complaint) int { return cmp.Or(a.from-b.from, a.of-b.of) })
}

func (all complaints) mutual(c complaint) bool { return !all[c.reversed()].IsZero() }

// hearComplaints updates d's complaints. They count only if every worker is alive and on d's epoch,
// because workers that wait for a missing one cannot answer the others either.
func (m *Master) hearComplaints(now time.Time, d *deployment) {
	old := d.complaints
	d.complaints = nil
	if !slices.ContainsFunc(d.Seats, func(s seat) bool { return len(m.workers[s.Worker].report.Unreachable) > 0 }) {
		return
	}
	seats := make(map[string]int, len(d.Seats))
	for i, s := range d.Seats {
		w := m.workers[s.Worker]
		if w.report.Epoch != d.Epoch || w.report.Phase == protocol.Failed || !m.fresh(now, w.heard) {
			return
		}
		seats[s.addr()] = i
	}
	d.complaints = complaints{}
	for i, s := range d.Seats {
		for _, addr := range m.workers[s.Worker].report.Unreachable {
			if of, known := seats[addr]; known && of != i {
				d.complaints[complaint{i, of}] = cmp.Or(old[complaint{i, of}], now)
			}
		}
	}
}

// proven returns the complaints that have lasted long enough to act on. When two workers
// name each other, both are trying, so the fault is in the network between them. A worker that is named and
// does not complain may only be slow to start, so it gets the launch time-out.
// The returned complaints are either all mutual or all one-sided.
func (m *Master) proven(now time.Time, d *deployment) []complaint {
	var mutual, oneSided []complaint
	all, least := d.complaints, time.Duration(0)
	if len(all) > 0 && m.running(now, d) {
		least = staleListing
	}
	for _, c := range all.sorted() {
		switch {
		case all.mutual(c) && now.Sub(latest(all[c], all[c.reversed()], m.listening)) >= max(least, m.config.WorkerTimeout):
			mutual = append(mutual, c)
		case !all.mutual(c) && now.Sub(latest(all[c], m.listening)) >= max(least, m.config.LaunchTimeout):
			oneSided = append(oneSided, c)
		}
	}
	if len(mutual) > 0 {
		return mutual
	}
	return oneSided
}

// reconnect moves workers that reach Nimbus and not each other. There is no drain,
// since that needs the connections.
func (m *Master) reconnect(now time.Time, t *topology) {
	d := t.Current
	m.hearComplaints(now, d)
	m.resetSplits(now, t)
	causes := m.proven(now, d)
	if len(causes) == 0 || t.Stage != steady && t.Stage != trying {
		return
	}
	fault := d.describeComplaints(causes)
	if t.Splits.Moves >= maxMoves {
		if !d.Stranded {
			d.Stranded = true
			m.addEvent(t, now, "%s; %s", fault, strandedAdvice)
		}
		return
	}
	r := request{t: t, version: d.Version, from: d}
	culprits := t.culprits(causes)
	for _, at := range culprits {
		r.lost = append(r.lost, d.Seats[at].Slot)
	}
	mutual := d.complaints.mutual(causes[0])
	if mutual {
		t.Splits = t.Splits.with(now, d, causes)
	} else { // The worker may only be slow, which says nothing about the network.
		t.Splits.Moves++
		t.Strikes.avoid(r.lost)
	}
	next := m.plan(now, r)[0]
	moved := d.Seats[culprits[0]].String()
	if len(culprits) > 1 {
		moved += fmt.Sprintf(" and %d more", len(culprits)-1)
	}
	switch {
	case len(next.Seats) < len(d.Seats):
		m.addEvent(t, now, "%s; there is nowhere to move %s, so the other workers take its tasks", fault, moved)
	case mutual:
		m.addEvent(t, now, "%s; moving %s to another Supervisor", fault, moved)
	default:
		m.addEvent(t, now, "%s; replacing %s, in another slot if one is free", fault, moved)
	}
	m.switchTo(now, t, next)
}

const strandedAdvice = "three moves have not helped, so no worker is moved again. " +
	"Check the firewalls, supervisor.bind and storm.local.hostname; gust rebalance starts the count again"

// culprits returns a small set of seats whose removal ends every complaint between the machines of
// causes. Other complaints are ignored, since they may come from waiting for these workers.
func (t *topology) culprits(causes []complaint) (seats []int) {
	d, bad := t.Current, map[[2]string]bool{}
	for _, c := range causes {
		bad[c.machines(d)] = true
	}
	named, open := make([]int, len(d.Seats)), []complaint(nil)
	for _, c := range d.complaints.sorted() {
		named[c.of]++
		if bad[c.machines(d)] && (c.from < c.of || !d.complaints.mutual(c)) {
			open = append(open, c)
		}
	}
	for len(open) > 0 {
		ends := make([]int, len(d.Seats))
		for _, c := range open {
			ends[c.from]++
			ends[c.of]++
		}
		// In a tie the last seat is removed, since the first coordinates checkpoints.
		blame := func(at int) []int { return []int{ends[at], t.Splits.faults(d.Seats[at].Slot.Machine), named[at], at} }
		worst := 0
		for at := range d.Seats {
			if slices.Compare(blame(at), blame(worst)) > 0 {
				worst = at
			}
		}
		seats = append(seats, worst)
		open = slices.DeleteFunc(open, func(c complaint) bool { return c.from == worst || c.of == worst })
	}
	return seats
}

// resetSplits resets the count of moves of a topology that has run well, and gives each bad pair a second try.
func (m *Master) resetSplits(now time.Time, t *topology) {
	if t.runningSince.IsZero() || len(t.Current.complaints) > 0 {
		return
	}
	if t.Splits.Moves > 0 && now.Sub(t.runningSince) > resetMovesAfter {
		t.Splits.Moves, t.Current.Stranded = 0, false
		m.save(t)
	}
	for i := range t.Splits.Pairs {
		if p := &t.Splits.Pairs[i]; !p.Lifted && p.Faults == 1 && now.Sub(p.Last) > retryPairAfter {
			p.Lifted = true
			m.growSoon(now, 0)
			m.save(t)
		}
	}
}

// splitNote says which workers cannot connect now, or returns "".
func (m *Master) splitNote(now time.Time, d *deployment) string {
	shown := slices.DeleteFunc(d.complaints.sorted(), func(c complaint) bool { return !d.complaints.mutual(c) })
	if len(shown) == 0 {
		shown = m.proven(now, d)
	}
	switch {
	case len(shown) == 0:
		return ""
	case d.Stranded:
		return d.describeComplaints(shown) + "; " + strandedAdvice
	}
	return d.describeComplaints(shown)
}

func (d *deployment) describeComplaints(some []complaint) string {
	first, pairs := some[0], len(some)
	from, of := d.Seats[first.from].addr(), d.Seats[first.of].addr()
	text := fmt.Sprintf("the worker at %s cannot reach the worker at %s", from, of)
	if d.complaints.mutual(first) {
		text, pairs = fmt.Sprintf("the workers at %s and %s cannot reach each other", from, of), (pairs+1)/2
	}
	if pairs > 1 {
		text += fmt.Sprintf(" (%d pairs in all)", pairs)
	}
	return text
}
