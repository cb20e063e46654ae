package scheduler

import (
	"cmp"
	"slices"
)

// A dealer distributes units among workers. Every worker gets Units/workers units of a chain.
// So the only choice is which workers get the remainder. Each such unit is called an extra.
// An extra stays with the worker that already has it, unless moving it would make the loads
// of two workers more even.
type dealer struct {
	chains []Chain
	// has says, by chain and worker, whether the worker has an extra now.
	has [][]bool
	// extra says, by chain and worker, whether the worker will have an extra.
	extra [][]bool
	// load is the number of tasks in each worker's extras.
	load []int
}

// deal places units on the slots that are not zero. Current owners are positions
// in slots.
func deal(chains []Chain, slots []Slot, current map[string][]int) (p Placement) {
	worker := make([]int, len(slots)) // It maps a position in slots to a worker's number.
	for i, slot := range slots {
		worker[i] = -1
		if slot != (Slot{}) {
			worker[i], p.Slots = len(p.Slots), append(p.Slots, slot)
		}
	}
	if len(p.Slots) == 0 {
		return p
	}
	p.Owners = make(map[string][]int, len(chains))
	d := dealer{chains: slices.Clone(chains), load: make([]int, len(p.Slots))}
	slices.SortStableFunc(d.chains, func(a, b Chain) int { return cmp.Compare(b.Weight, a.Weight) })
	for _, chain := range d.chains {
		owners := slices.Repeat([]int{-1}, chain.Units)
		for unit, at := range current[chain.ID][:min(chain.Units, len(current[chain.ID]))] {
			owners[unit] = worker[at]
		}
		p.Owners[chain.ID] = owners
		d.add(owners)
	}
	d.chooseExtras()
	for c, chain := range d.chains {
		d.assign(c, p.Owners[chain.ID])
	}
	return p
}

func (d *dealer) add(owners []int) {
	count, has := make([]int, len(d.load)), make([]bool, len(d.load))
	for _, w := range owners {
		if w >= 0 {
			count[w]++
			has[w] = count[w] > len(owners)/len(d.load)
		}
	}
	d.has, d.extra = append(d.has, has), append(d.extra, make([]bool, len(d.load)))
}

func (d *dealer) chooseExtras() {
	left := make([]int, len(d.chains))
	for c, chain := range d.chains {
		left[c] = d.give(c, chain.Units%len(d.load), true)
	}
	for c := range d.chains {
		d.give(c, left[c], false)
	}
	for d.level() {
	}
}

// give assigns up to n extras to the least loaded workers. It considers either the workers
// that have an extra now, or those that have none. It returns how many extras are left.
func (d *dealer) give(c, n int, toHolders bool) int {
	if n == 0 {
		return 0
	}
	var takers []int
	for w, has := range d.has[c] {
		if has == toHolders {
			takers = append(takers, w)
		}
	}
	slices.SortStableFunc(takers, func(a, b int) int { return cmp.Compare(d.load[a], d.load[b]) })
	takers = takers[:min(n, len(takers))]
	for _, w := range takers {
		d.extra[c][w] = true
		d.load[w] += d.chains[c].Weight
	}
	return n - len(takers)
}

// level moves one extra to the least loaded worker, if that makes the loads more even.
// It takes from the most loaded worker that it can, and picks the extra that moves the fewest tasks.
func (d *dealer) level() bool {
	least := slices.Min(d.load)
	to := slices.Index(d.load, least)
	from, chain := -1, -1
	for w, load := range d.load {
		if load-least < 2 || from >= 0 && load < d.load[from] {
			continue
		}
		for c := range d.chains {
			movable := d.extra[c][w] && !d.extra[c][to] && d.chains[c].Weight < load-least
			if movable && (from < 0 || load > d.load[from] || d.cost(c, w, to) < d.cost(chain, from, to)) {
				from, chain = w, c
			}
		}
	}
	if from < 0 {
		return false
	}
	d.extra[chain][from], d.extra[chain][to] = false, true
	d.load[from] -= d.chains[chain].Weight
	d.load[to] += d.chains[chain].Weight
	return true
}

// cost is how many more tasks move if an extra goes from one worker to another.
func (d *dealer) cost(c, from, to int) (tasks int) {
	if d.has[c][from] {
		tasks += d.chains[c].Weight
	}
	if d.has[c][to] {
		tasks -= d.chains[c].Weight
	}
	return tasks
}

// assign leaves each unit with its owner while the owner has room, and distributes the other units.
func (d *dealer) assign(c int, owners []int) {
	room := slices.Repeat([]int{len(owners) / len(d.load)}, len(d.load))
	for w, extra := range d.extra[c] {
		if extra {
			room[w]++
		}
	}
	for unit, w := range owners {
		if w >= 0 && room[w] > 0 {
			room[w]--
		} else {
			owners[unit] = -1
		}
	}
	next := 0
	for unit, w := range owners {
		if w >= 0 {
			continue
		}
		for room[next] == 0 {
			next = (next + 1) % len(room)
		}
		owners[unit] = next
		room[next]--
		next = (next + 1) % len(room)
	}
}
