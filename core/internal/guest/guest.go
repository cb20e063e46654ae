// Package guest runs Storm's Java spouts and bolts as tasks of the engine.
//
// Each Java task has a proxy, which is the engine's task, and a thread in the worker's one
// JVM. A Unix socket joins the two. Every tuple and every ack passes through the proxies, so
// credit, time-outs, checkpoints and metrics are the engine's own. A tuple that stays in the
// JVM is not serialized: its values wait in a queue there, and only its anchors make the trip.
//
// A bolt's proxy sends its batches and waits for the results, so the engine measures the Java
// code as it would Go code. A spout's proxy never waits, since nextTuple may block for ever.
//
// A JVM lives as long as the attempt's tasks. If it is lost, the proxies stay, a new JVM
// opens their tasks again, and every open tree of the topology fails. So nothing needs to
// remember which tuples were in it.
package guest

import (
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/spec"
)

// Code says how the JVM makes a component. Only the JVM deserializes the serialized parts.
type Code struct {
	// Serialized is the object. Without it, the constructor of Class is called with Args.
	Serialized []byte    `json:"serialized,omitempty"`
	Class      string    `json:"class,omitempty"`
	Args       spec.Args `json:"args,omitempty"`

	// These are the same for all of a topology's components.
	Resources   string   `json:"-"` // Resources is the folder in which a ShellBolt runs, or "".
	WorkerHooks [][]byte `json:"-"`
}

// Spout adds a Java spout to a topology.
func Spout(t *core.Topology, id string, code *Code, streams []core.Stream) *core.Component {
	added := t.Spout(id, core.SpoutSpec{Streams: streams, Replays: true})
	c := newest(t)
	c.Guest, c.Open = code, task.Opener(openSpout)
	return added
}

// Bolt adds a Java bolt. If it is stateful, its KeyValueState is kept as keyed state.
func Bolt(t *core.Topology, id string, code *Code, streams []core.Stream, stateful bool) *core.Component {
	added := t.Bolt(id, core.BoltSpec{Streams: streams, Keyed: stateful})
	c := newest(t)
	c.Guest, c.Open = code, task.Opener(openBolt)
	return added
}

// FromSerialized gives the bolt that was added last an input with a CustomStreamGrouping.
func FromSerialized(t *core.Topology, source, stream string, grouping []byte) {
	c := newest(t)
	c.Inputs = append(c.Inputs, graph.Input{Source: source, Stream: stream, Grouping: graph.Grouping{
		Kind: graph.Custom, Serialized: grouping,
		Custom: func(int) func([]core.Value) []int { return nil }, // The JVM chooses the tasks.
	}})
}

func newest(t *core.Topology) *graph.Component {
	_, components := (*graph.Topology)(t).Declared()
	return components[len(components)-1]
}

// opaque reports whether an edge's rows are between two guests. Dead letters come from the engine.
func opaque(e *graph.Edge) bool {
	return e.From.Guest != nil && e.To.Guest != nil && e.Source().Name != graph.DeadStream
}
