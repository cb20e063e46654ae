package autoscale

import (
	"maps"
	"slices"
)

// A Reading is what a topology did over one window.
type Reading struct {
	Components []Component
	// Workers is the current number of workers. Room is the most that the cluster's slots allow.
	Workers, Room int
}

// A Component is a spout or a bolt.
type Component struct {
	ID string
	// Head is the component in whose goroutines it runs: its own id, unless it is chained.
	Head  string
	Spout bool
	// Child says that child processes do its work. Such a task counts as busy only
	// while it waits for its child, so it looks idle until it is overloaded.
	Child bool
	Tasks []Task
}

// A Task is one task's part of a Reading. Rates are in tuples a second.
type Task struct {
	// Busy and Blocked are shares of the time.
	Busy, Blocked float64
	Emitted       float64
	Received      map[string]float64 // Received has the rate from each sender.
	// HotShare is the share of its input that has one key, if that is most of it.
	HotShare float64

	// HasBacklog says that a spout reports Backlog, in tuples, and Growth, its rate of change.
	HasBacklog      bool
	Backlog, Growth float64
	Partitions      int
}

func (t Task) received() (sum float64) {
	for _, sender := range slices.Sorted(maps.Keys(t.Received)) {
		sum += t.Received[sender]
	}
	return sum
}

// A chain is a component and the components that run in its goroutines. All have the same number of tasks.
type chain struct {
	id     string
	spout  bool
	child  bool
	bounds Range
	scaled bool

	loads       []float64 // loads has the busy share of each goroutine.
	total, peak float64   // total is the sum of loads, and peak is the greatest load.
	rate        float64   // rate is the number of tuples that enter the chain each second.
	partitions  int
	// hot and uneven say that most of the busiest task's work cannot be shared, because
	// of one key or for another cause.
	hot, uneven bool
	// feeds is the share of its work that each spout causes.
	feeds map[string]float64
}

func (c *chain) tasks() int { return len(c.loads) }

// bounded returns the size within the chain's bounds that is nearest to n. A spout is
// not raised above its partitions, since the other tasks would have nothing to read.
func (c *chain) bounded(n int) int {
	bounds := c.bounds
	if c.partitions > 0 {
		bounds.Min = min(bounds.Min, c.partitions)
	}
	return bounds.Clamp(n)
}

// outside reports whether the chain is outside its bounds. A spout can start so, since
// nobody knows before it runs whether it has partitions.
func (c *chain) outside() bool { return c.bounded(c.tasks()) != c.tasks() }

// share returns the part of the chain's work that its busiest task would have among n.
// It assumes that the tasks stay as unequal as they are now.
func (c *chain) share(n int) float64 {
	even := func(n int) float64 {
		if c.partitions > 0 {
			return float64((c.partitions+n-1)/n) / float64(c.partitions)
		}
		return 1 / float64(n)
	}
	if c.total == 0 {
		return even(n)
	}
	busiest := c.peak / c.total
	if c.hot || c.uneven {
		// The busiest task keeps its work, and gets its share of the work of the removed tasks.
		gone := float64(max(0, c.tasks()-n)) / float64(max(1, c.tasks()-1))
		return busiest + (1-busiest)*gone/float64(n)
	}
	return min(1, even(n)*max(1, busiest/even(c.tasks())))
}

// chains groups a reading's components by their heads.
func chains(p *Policy, r Reading) (all []*chain) {
	feeds, members := feedsOf(r), map[string][]Component{}
	for _, c := range r.Components {
		members[c.Head] = append(members[c.Head], c)
	}
	for _, head := range r.Components {
		if head.Head == head.ID {
			all = append(all, newChain(p, head, members[head.ID], feeds[head.ID]))
		}
	}
	return all
}

func newChain(p *Policy, head Component, members []Component, feeds map[string]float64) *chain {
	c := &chain{id: head.ID, spout: head.Spout, feeds: feeds, loads: make([]float64, len(head.Tasks))}
	for _, t := range head.Tasks {
		c.partitions += t.Partitions
		c.rate += t.received()
		if c.spout {
			c.rate += t.Emitted
		}
	}
	c.bounds, c.scaled = p.Tasks[c.id]
	if !c.scaled && c.partitions > 0 {
		c.bounds, c.scaled = p.IfPartitioned[c.id]
	}
	for _, member := range members {
		// A spout that waits for input inside Next looks busy, and that must not count as an overload.
		if member.Spout && !c.scaled {
			continue
		}
		c.child = c.child || member.Child
		for i, load := range member.loads() {
			c.loads[i] = min(1, c.loads[i]+load)
		}
	}
	c.peak = slices.Max(c.loads)
	busiest, second := slices.Index(c.loads, c.peak), 0.0
	for i, load := range c.loads {
		c.total += load
		if i != busiest {
			second = max(second, load)
		}
	}
	c.hot = head.Tasks[busiest].HotShare > 0.5
	c.uneven = !c.hot && c.partitions == 0 && c.tasks() > 1 && c.peak > 2*second
	return c
}

// loads returns how busy each task is. The first child process to be overloaded holds back the input of
// all tasks. So the load of each other task is estimated from its input, relative to the busiest task's input.
func (c Component) loads() []float64 {
	loads := make([]float64, len(c.Tasks))
	for i, t := range c.Tasks {
		loads[i] = t.Busy
	}
	busiest := c.Tasks[slices.Index(loads, slices.Max(loads))]
	if most := busiest.received(); c.Child && most > 0 {
		for i, t := range c.Tasks {
			loads[i] = max(t.Busy, busiest.Busy*min(1, t.received()/most))
		}
	}
	return loads
}

// feedsOf returns for each component the share of its input that each spout causes. While
// selectivities stay the same, a component's input grows as those spouts' rates do.
func feedsOf(r Reading) map[string]map[string]float64 {
	byID := map[string]Component{}
	for _, c := range r.Components {
		byID[c.ID] = c
	}
	feeds := map[string]map[string]float64{}
	var visit func(id string) map[string]float64
	visit = func(id string) map[string]float64 {
		if known, visited := feeds[id]; visited {
			return known
		}
		own, bySender, total := map[string]float64{}, map[string]float64{}, 0.0
		feeds[id] = own
		if byID[id].Spout {
			own[id] = 1
		}
		for _, t := range byID[id].Tasks {
			total += t.received()
			for sender, rate := range t.Received {
				bySender[sender] += rate
			}
		}
		for _, sender := range slices.Sorted(maps.Keys(bySender)) {
			if rate := bySender[sender]; rate > 0 {
				for spout, share := range visit(sender) {
					own[spout] += share * rate / total
				}
			}
		}
		return own
	}
	for _, c := range r.Components {
		visit(c.ID)
	}
	return feeds
}
