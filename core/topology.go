package core

import (
	"github.com/gust-stream/gust/core/internal/graph"
)

// A Topology is a graph of spouts and bolts. Nothing is checked while you build it.
// Validate checks it, and so does starting a run.
type Topology graph.Topology

// NewTopology returns an empty topology.
func NewTopology(name string) *Topology { return (*Topology)(graph.New(name)) }

func (t *Topology) graph() *graph.Topology { return (*graph.Topology)(t) }

// Name returns the topology's name.
func (t *Topology) Name() string { return t.graph().Name() }

// Set sets a configuration key, such as [Guarantee], for all components. Keys
// of your own are allowed, and tasks read them with [Task.Config].
func (t *Topology) Set(key string, value any) *Topology {
	t.graph().Set(key, value)
	return t
}

// Config returns the value that Set gave a key, or nil.
func (t *Topology) Config(key string) any { return t.graph().Config(key) }

// Pin records a setting that stored state depends on. A run that resumes with
// another value is refused, with the name and both values.
func (t *Topology) Pin(name, value string) *Topology {
	t.graph().Pin(name, value)
	return t
}

// AcceptPin lets a run resume state in which a pinned setting has an earlier value,
// such as an older format that the topology still reads. The next checkpoint has the
// new value, so a program that knows only the earlier one refuses it.
func (t *Topology) AcceptPin(name, earlier string) *Topology {
	t.graph().AcceptPin(name, earlier)
	return t
}

// Spout adds a source of tuples.
func (t *Topology) Spout(id string, spec SpoutSpec) *Component {
	c := &graph.Component{Spout: true, Transient: spec.Transient, Publishes: spec.Publishes, Replays: spec.Replays, RunsInTests: spec.RunsInTests}
	if spec.Open != nil {
		c.Open = spec.opener()
	}
	return t.add(id, c, spec.Streams)
}

// Bolt adds a step that processes tuples. Give it inputs with [Component.From].
func (t *Topology) Bolt(id string, spec BoltSpec) *Component {
	c := &graph.Component{Reads: internalFields(spec.Reads), Keyed: spec.Keyed, NeedsKey: spec.needsKey, Publishes: spec.Publishes, Restores: spec.Restores}
	c.Roles = internalRoles(spec.Inputs)
	if spec.Open != nil {
		c.Open = spec.opener()
	}
	return t.add(id, c, spec.Streams)
}

func (t *Topology) add(id string, c *graph.Component, streams []Stream) *Component {
	c.ID, c.Parallelism, c.Config = id, 1, map[string]any{}
	for _, s := range streams {
		c.Streams = append(c.Streams, graph.Stream{Name: s.Name, Fields: internalFields(s.Fields), Direct: s.Direct})
	}
	t.graph().Add(c)
	return &Component{c}
}

// Validate returns the topology's faults, each with its component and field.
func (t *Topology) Validate() error {
	_, err := t.graph().Compile(nil)
	return err
}

// A Component is a spout or a bolt of a topology that is being built.
type Component struct{ c *graph.Component }

// Parallelism sets the number of tasks, which is 1 unless set and at most 4096.
func (c *Component) Parallelism(tasks int) *Component {
	c.c.Parallelism = tasks
	return c
}

// Set sets a configuration key for this component, and overrides the topology's value.
func (c *Component) Set(key string, value any) *Component {
	c.c.Config[key] = value
	return c
}

// From subscribes a bolt to the default stream of another component.
func (c *Component) From(source string, g Grouping) *Component {
	return c.FromStream(source, DefaultStream, g)
}

// FromStream subscribes a bolt to a named stream of another component.
func (c *Component) FromStream(source, stream string, g Grouping) *Component {
	c.c.Inputs = append(c.c.Inputs, graph.Input{Source: source, Stream: stream, Grouping: g.g})
	return c
}

const (
	// DefaultStream is the stream that [Component.From] subscribes to.
	DefaultStream = graph.DefaultStream
	// DeadLetters is a stream of [DeadLetter] that every component has.
	DeadLetters = graph.DeadStream
)

// A Stream is a named output of a component.
type Stream struct {
	Name   string
	Fields []Field
	// Direct lets the sender name the receiving task, with [Out.Send].
	Direct bool
}

// StreamOf declares a stream that carries T.
func StreamOf[T any](name string) Stream { return Stream{Name: name, Fields: FieldsOf[T]()} }
