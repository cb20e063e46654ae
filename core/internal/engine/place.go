package engine

import (
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/transport"
	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/storage/checkpoint"
)

// A Placement says which worker runs each task, and how this worker reaches the others.
// worker.Cluster documents its fields. The zero value is one worker that runs everything.
type Placement struct {
	Topology string
	Epoch    int64
	Listener net.Listener
	Security security.Policy
	Peers    []Peer
	Self     int
}

// A Peer is one worker of a placement.
type Peer struct {
	Addr  string
	Tasks []int
}

// A place is a placement that fits a plan, and this worker's port in it.
type place struct {
	Placement
	workerOf []int // workerOf is indexed by task id.
	endpoint *transport.Endpoint
}

func newPlace(plan *graph.Plan, placement Placement) (*place, error) {
	p := &place{Placement: placement, workerOf: make([]int, plan.Tasks()+1)}
	if len(p.Peers) > 0 {
		if err := p.assign(plan); err != nil {
			return nil, fmt.Errorf("the placement does not fit the topology: %w", err)
		}
	}
	if links := p.links(plan); links > maxLinks {
		return nil, fmt.Errorf("this worker would have %d links between tasks, and the limit is %d: give it fewer tasks, or the topology more workers", links, maxLinks)
	}
	if p.Listener != nil {
		p.endpoint = transport.Listen(p.Listener, transport.Identity{Placement: hash(p.Topology, p.Epoch, p.Peers), Graph: fingerprint(plan)}, p.Security)
	}
	return p, nil
}

// port returns this worker's port, or 0 if it has none.
func (p *place) port() int {
	if p.Listener == nil {
		return 0
	}
	addr, _ := netip.ParseAddrPort(p.Listener.Addr().String())
	return int(addr.Port())
}

func (p *place) assign(plan *graph.Plan) error {
	if p.Self < 0 || p.Self >= len(p.Peers) {
		return fmt.Errorf("there is no worker %d among %d", p.Self, len(p.Peers))
	}
	placed := make([]bool, len(p.workerOf))
	for worker, peer := range p.Peers {
		for _, id := range peer.Tasks {
			if plan.NodeOf(id) == nil || placed[id] {
				return fmt.Errorf("task %d is placed twice, or is not one of the %d", id, plan.Tasks())
			}
			p.workerOf[id] = worker
			placed[id] = true
		}
	}
	for id := 1; id < len(placed); id++ {
		switch n := plan.NodeOf(id); {
		case !placed[id]:
			return fmt.Errorf("task %d of %q has no worker", id, n.ID)
		case n.Chained && p.workerOf[id] != p.workerOf[n.In[0].From.FirstTask+id-n.FirstTask]:
			return fmt.Errorf("task %d of %q is not with the task of %q that it is chained to", id, n.ID, n.In[0].From.ID)
		}
	}
	return nil
}

// maxLinks bounds a worker's links. Each takes a few hundred bytes, and there is one
// for every pair of a sender and a receiver.
const maxLinks = 1 << 21

// links counts the links that have an end in this worker.
func (p *place) links(plan *graph.Plan) (links int) {
	remote := map[*graph.Node]int{}
	for _, n := range plan.Nodes { // Each node comes after its sources.
		remote[n] = n.Parallelism - len(p.localTasks(n))
		counted := map[*graph.Node]bool{}
		for _, e := range n.In {
			if !n.Chained && !counted[e.From] {
				links += e.From.Parallelism*n.Parallelism - remote[e.From]*remote[n]
			}
			counted[e.From] = true
		}
	}
	return links
}

// fingerprint hashes the parts of a plan that all workers must agree on for frames and checkpoints to be valid.
func fingerprint(plan *graph.Plan) [16]byte {
	facts := []any{plan.Name, plan.Settings.ExactlyOnce, plan.Settings.Acking}
	for _, name := range slices.Sorted(maps.Keys(plan.Pins)) {
		facts = append(facts, name, plan.Pins[name])
	}
	for _, n := range plan.Nodes {
		facts = append(facts, n.ID, n.Parallelism, n.Keyed, n.Transient)
		for _, e := range n.In {
			facts = append(facts, e.From.ID, e.Source().Name, tuple.Names(e.Source().Fields), e.Grouping.Kind, e.Keys)
		}
	}
	return hash(facts...)
}

func hash(facts ...any) [16]byte { return xxh3.HashString128(fmt.Sprintf("%#v", facts)).Bytes() }

func (p *place) several() bool { return len(p.Peers) > 1 }

func (p *place) addr() string { return p.Peers[p.Self].Addr }

func (p *place) localTasks(n *graph.Node) []int {
	return slices.DeleteFunc(n.TaskIDs(), func(id int) bool { return p.workerOf[id] != p.Self })
}

// ownership returns which keys are this worker's. A renamed bolt's tasks also own its keys under the old id.
// The leader owns the keys of every unknown id, because an older release kept the state of removed bolts.
func (p *place) ownership(plan *graph.Plan, m *meta) (options checkpoint.OwnerOptions) {
	owned := map[string]bool{"": true}
	for _, n := range plan.Nodes {
		origin, _ := m.origin(n)
		for _, name := range []string{n.ID, origin} {
			if !n.Keyed || owned[name] {
				continue
			}
			owned[name] = true
			for _, id := range p.localTasks(n) {
				from, to := tuple.Owned(id-n.FirstTask, n.Parallelism)
				options.Ranges = append(options.Ranges, checkpoint.Range{Name: name, From: from, To: to})
			}
		}
	}
	if p.Self == 0 {
		options.Unowned = func(component string) bool { return !owned[component] }
	}
	return options
}

// crosses reports whether an edge has a link between two workers.
func (p *place) crosses(e *graph.Edge) bool {
	first := p.workerOf[e.From.FirstTask]
	return !e.To.Chained && slices.ContainsFunc(slices.Concat(e.From.TaskIDs(), e.To.TaskIDs()), func(id int) bool { return p.workerOf[id] != first })
}

// neighbours reports for each worker whether one of its tasks has a link with one of this worker's.
func (p *place) neighbours(nodes []*graph.Node) []bool {
	linked := make([]bool, len(p.Peers))
	link := func(own, other *graph.Node) {
		if len(p.localTasks(own)) == 0 {
			return
		}
		for _, id := range other.TaskIDs() {
			linked[p.workerOf[id]] = true
		}
	}
	for _, n := range nodes {
		for _, e := range n.In {
			if !n.Chained {
				link(n, e.From)
				link(e.From, n)
			}
		}
	}
	return linked
}

func (p *place) close() {
	if p.endpoint != nil {
		p.endpoint.Close()
	}
}
