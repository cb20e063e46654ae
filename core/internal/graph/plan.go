package graph

import (
	"maps"
	"reflect"
	"slices"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// A Plan is a valid topology with every name resolved. It never changes.
type Plan struct {
	Name     string
	Settings Settings
	Pins     map[string]string
	Accepted []Pin // Accepted lists earlier values of pins, from which state may be resumed.
	Upgrades Upgrades
	config   map[string]any
	Nodes    []*Node // Nodes are sorted so that each comes after its sources.
	byID     map[string]*Node
	byTask   []*Node // byTask is indexed by task id minus 1.
}

// Tasks returns how many tasks there are, which is the highest id.
func (p *Plan) Tasks() int { return len(p.byTask) }

// NodeOf returns the component of a task, or nil.
func (p *Plan) NodeOf(task int) *Node {
	if task < 1 || task > len(p.byTask) {
		return nil
	}
	return p.byTask[task-1]
}

// Config returns a copy of n's configuration, over the topology's.
func (p *Plan) Config(n *Node) map[string]any { return overlay(p.config, n.Config) }

// Setting returns one value of [Plan.Config].
func (p *Plan) Setting(n *Node, key string) any {
	if value, own := n.Config[key]; own {
		return value
	}
	return p.config[key]
}

// Node returns the component with this id, or nil.
func (p *Plan) Node(id string) *Node { return p.byID[id] }

// A Node is a component in a plan. Its last stream is that of the dead letters. Transient is
// also set for every bolt downstream of a transient spout.
type Node struct {
	Component
	Settings  Settings
	FirstTask int  // The node's tasks have Parallelism consecutive ids, from FirstTask on.
	Chained   bool // Chained says that each task runs in the goroutine of its producer's task.
	In, Out   []*Edge
}

// An Edge is a resolved input.
type Edge struct {
	From, To *Node
	Stream   int // Stream is an index into From.Streams.
	Input    int // Input is an index into To.In.
	Grouping Grouping
	Keys     []int // Keys has the positions of the grouping's fields.
	Awaited  bool  // Awaited says that To's watermark waits for From's, even while From is idle.
}

// Source returns the stream that e subscribes to.
func (e *Edge) Source() *Stream { return &e.From.Streams[e.Stream] }

// StreamIndex returns where the named stream is in n.Streams, or -1.
func (n *Node) StreamIndex(name string) int {
	return slices.IndexFunc(n.Streams, func(s Stream) bool { return s.Name == name })
}

// TaskIDs returns the ids of n's tasks, ascending.
func (n *Node) TaskIDs() []int {
	ids := make([]int, n.Parallelism)
	for i := range ids {
		ids[i] = n.FirstTask + i
	}
	return ids
}

// Compile validates t. Its configuration overrides base.
func (t *Topology) Compile(base map[string]any) (*Plan, error) {
	c := compiler{plan: &Plan{Name: t.name, Pins: maps.Clone(t.pins), Accepted: t.accepted, byID: map[string]*Node{}}}
	// Each stage relies on those before it.
	for _, stage := range []func(){
		func() { c.declare(t, overlay(base, t.config)) },
		func() { c.declareUpgrades(t) },
		c.connect,
		c.order,
		c.place,
	} {
		stage()
		if len(c.faults) > 0 {
			return nil, c.err()
		}
	}
	return c.plan, nil
}

type compiler struct {
	plan   *Plan
	faults []error
}

func (c *compiler) declare(t *Topology, config map[string]any) {
	c.checkTopology(t)
	var err error
	c.plan.config = config
	if c.plan.Settings, err = readSettings(func(key string) any { return config[key] }); err != nil {
		c.faults = append(c.faults, err)
		return
	}
	dead := Stream{Name: DeadStream, Fields: tuple.FieldsOf(reflect.TypeFor[DeadLetter]())}
	for _, component := range t.components {
		n := &Node{Component: *component}
		c.checkComponent(n)
		n.Config = maps.Clone(n.Config)
		if n.Settings, err = readSettings(func(key string) any { return c.plan.Setting(n, key) }); err != nil {
			c.fault(n, "%v", err)
		}
		n.Streams = append(slices.Clone(n.Streams), dead)
		c.plan.byID[n.ID] = n
		c.plan.Nodes = append(c.plan.Nodes, n)
	}
}

func (c *compiler) connect() {
	for _, n := range c.plan.Nodes {
		for _, in := range n.Inputs {
			if c.full() {
				return
			}
			if e := c.resolve(n, in); e != nil {
				n.In = append(n.In, e)
				e.From.Out = append(e.From.Out, e)
			}
		}
		if n.Keyed && n.Guest == nil && len(n.In) == len(n.Inputs) {
			c.checkKeys(n)
		}
	}
}

// order sorts the nodes so that each follows its sources, or reports a cycle.
func (c *compiler) order() {
	var sorted, path []*Node
	done := map[*Node]bool{}
	var visit func(n *Node)
	visit = func(n *Node) {
		if at := slices.Index(path, n); at >= 0 && !c.full() {
			c.reportCycle(path[at:])
			return
		}
		if done[n] || c.full() {
			return
		}
		path = append(path, n)
		for _, e := range n.In {
			visit(e.From)
		}
		path = path[:len(path)-1]
		done[n] = true
		sorted = append(sorted, n)
	}
	for _, n := range c.plan.Nodes {
		visit(n)
	}
	c.plan.Nodes = sorted
}

// place decides what is chained and transient, and numbers the tasks from 1
// in the order of their components' ids, as Storm does.
func (c *compiler) place() {
	for _, n := range c.plan.Nodes {
		if n.Spout {
			continue
		}
		first := n.In[0]
		n.Chained = len(n.In) == 1 && first.Grouping.Kind == None && !n.Keyed && n.Guest == nil && first.From.Guest == nil
		if n.Chained {
			n.Parallelism = first.From.Parallelism
		}
		n.Transient = first.From.Transient
		c.checkTransient(n)
	}
	next := 1
	for _, id := range slices.Sorted(maps.Keys(c.plan.byID)) {
		n := c.plan.byID[id]
		n.FirstTask = next
		next += n.Parallelism
		if next-1 <= MaxTasks {
			c.plan.byTask = append(c.plan.byTask, slices.Repeat([]*Node{n}, n.Parallelism)...)
		}
	}
	c.checkSize(next - 1)
}
