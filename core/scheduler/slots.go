package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A pool holds the machines, and records which of their slots have been taken so far.
type pool struct {
	machines []Machine
	index    map[string]int
}

func newPool(machines []Machine) *pool {
	p := &pool{slices.Clone(machines), make(map[string]int, len(machines))}
	slices.SortFunc(p.machines, func(a, b Machine) int { return strings.Compare(a.ID, b.ID) })
	for i := range p.machines {
		m := &p.machines[i]
		m.Free = slices.Sorted(slices.Values(m.Free))
		p.index[m.ID] = i
	}
	return p
}

// A claim is one topology's slots while they are being chosen.
type claim struct {
	*Topology
	pool *pool
	// slots keeps the positions of Current.Slots, with a zero where a slot is released.
	// A new slot in that position inherits the old slot's tasks, so that no other tasks move.
	slots      []Slot
	held, want int
	// own counts the topology's workers on each machine of the pool.
	own []int
	// avoided says for each machine whether it has a slot in Avoid.
	avoided   []bool
	exhausted bool
}

func (p *pool) newClaim(t *Topology) *claim {
	c := &claim{
		Topology: t, pool: p, slots: slices.Clone(t.Current.Slots),
		own: make([]int, len(p.machines)), avoided: make([]bool, len(p.machines)),
	}
	for _, chain := range t.Chains {
		c.want += chain.Units
	}
	c.want = min(c.want, t.Workers)
	for _, slot := range t.Avoid {
		if m, live := p.index[slot.Machine]; live {
			c.avoided[m] = true
		}
	}
	for i, slot := range c.slots {
		c.slots[i] = Slot{}
		if !slices.Contains(t.Lost, slot) {
			c.hold(i, slot)
		}
	}
	for _, pair := range t.Apart {
		for _, id := range pair {
			if m, live := p.index[id]; live && c.own[m] == 0 {
				c.avoided[m] = true
			}
		}
	}
	for c.held > c.want {
		c.release(c.mostCrowded())
	}
	return c
}

func (c *claim) hold(at int, slot Slot) {
	c.slots[at] = slot
	c.held++
	if m, live := c.pool.index[slot.Machine]; live {
		c.own[m]++
	}
}

// release does not return the slot to the pool, since its worker still runs.
func (c *claim) release(at int) {
	if m, live := c.pool.index[c.slots[at].Machine]; live {
		c.own[m]--
	}
	c.slots[at] = Slot{}
	c.held--
}

// crowd counts the topology's workers on a slot's machine. A worker may outlive
// its Supervisor. It then counts as the only worker on its machine.
func (c *claim) crowd(slot Slot) int {
	if m, live := c.pool.index[slot.Machine]; live {
		return c.own[m]
	}
	return 1
}

// mostCrowded returns the position of the last worker on the fullest machine.
func (c *claim) mostCrowded() (at int) {
	most := 0
	for i, slot := range c.slots {
		if n := c.crowd(slot); slot != (Slot{}) && n >= most {
			at, most = i, n
		}
	}
	return at
}

// grow takes one more slot, if the topology wants one and one is free.
func (c *claim) grow() bool {
	if c.held == c.want || c.exhausted {
		return false
	}
	m, port := c.best()
	c.exhausted = m < 0
	if c.exhausted {
		return false
	}
	at := slices.Index(c.slots, Slot{})
	if at < 0 {
		at, c.slots = len(c.slots), append(c.slots, Slot{})
	}
	c.take(at, m, port)
	return true
}

func (c *claim) take(at, m, port int) {
	machine := &c.pool.machines[m]
	machine.Free = slices.DeleteFunc(machine.Free, func(free int) bool { return free == port })
	machine.Used++
	c.hold(at, Slot{machine.ID, port})
}

func (c *claim) spread() {
	for c.held > 0 {
		m, port := c.best()
		at := c.mostCrowded()
		if m < 0 || c.crowd(c.slots[at])-c.own[m] < 2 {
			return
		}
		c.release(at)
		c.take(at, m, port)
	}
}

// best returns the machine and port that the next worker should have, or -1.
func (c *claim) best() (machine, port int) {
	var least [3]int
	machine = -1
	for i := range c.pool.machines {
		m := &c.pool.machines[i]
		if m.Closed != "" || !c.fits(m) || c.cutOff(m) {
			continue
		}
		for _, free := range m.Free {
			score := [3]int{c.distrust(i, Slot{m.ID, free}), c.own[i], m.Used}
			if score[0] != barred && (machine < 0 || slices.Compare(score[:], least[:]) < 0) {
				machine, port, least = i, free, score
			}
			if score[0] == trusted {
				break
			}
		}
	}
	return machine, port
}

func (c *claim) fits(m *Machine) bool {
	return (c.Platform == "" || c.Platform == m.Platform) && (!c.Java || m.NoJava == "")
}

// cutOff reports whether a worker on m could not reach one of the topology's workers.
func (c *claim) cutOff(m *Machine) bool {
	return slices.ContainsFunc(c.Apart, func(pair [2]string) bool {
		at := slices.Index(pair[:], m.ID)
		return at >= 0 && slices.ContainsFunc(c.slots, func(s Slot) bool { return s.Machine == pair[1-at] })
	})
}

const (
	trusted = iota
	besideAvoided
	avoided
	barred
)

func (c *claim) distrust(machine int, slot Slot) int {
	switch {
	case slices.Contains(c.Barred, slot):
		return barred
	case !c.avoided[machine]:
		return trusted
	case slices.Contains(c.Avoid, slot):
		return avoided
	}
	return besideAvoided
}

func (c *claim) reason() string {
	has := fmt.Sprintf("it has %d of %d workers: ", c.held, c.Workers)
	switch {
	case c.held == c.Workers:
		return ""
	case c.held == c.want:
		return has + "it has no tasks for more"
	case len(c.pool.machines) == 0:
		return has + "no Supervisor is alive"
	}
	losers := map[string][]string{}
	for i := range c.pool.machines {
		m := &c.pool.machines[i]
		why := c.whyNot(m)
		losers[why] = append(losers[why], m.ID)
	}
	var parts []string
	for _, why := range slices.Sorted(maps.Keys(losers)) {
		who := losers[why][0]
		if more := len(losers[why]) - 1; more > 0 {
			who += fmt.Sprintf(" and %d more", more)
		}
		parts = append(parts, fmt.Sprintf("%s (%s)", why, who))
	}
	return has + strings.Join(parts, "; ")
}

func (c *claim) whyNot(m *Machine) string {
	switch {
	case m.Closed != "":
		return m.Closed
	case c.Java && m.NoJava != "":
		return "Java cannot run: " + m.NoJava
	case !c.fits(m):
		return fmt.Sprintf("its program is for %s, not %s", c.Platform, m.Platform)
	case len(m.Free) > 0 && c.cutOff(m):
		return "a worker there could not reach the others"
	case len(m.Free) > 0:
		return "its workers kept failing in the slots that are free"
	}
	return "no slot is free"
}
