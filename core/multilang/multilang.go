// Package multilang runs spouts and bolts written in any language, each task as
// a child process that speaks Storm's multilang protocol. docs/multilang.md is
// the manual, and the folder adapters has the child's side for several languages.
package multilang

import "github.com/gust-stream/gust/core"

// Configuration keys, for a topology or a component.
const (
	// Stateless set to true declares that a bolt's child remembers nothing from
	// one tuple to the next that its results depend on. Exactly once requires it,
	// unless the bolt is a [KeyedBolt].
	Stateless = "topology.subprocess.stateless"
	// Timeout is how many seconds a child that owes an answer may be silent before it
	// is restarted. The default is supervisor.worker.timeout.secs, or else 30.
	Timeout = "topology.subprocess.timeout.secs"
	// StartTimeout is how many seconds a child has to answer the handshake. The
	// default is the greater of [Timeout] and 30.
	StartTimeout = "topology.subprocess.start.timeout.secs"
	// MaxPending bounds the tuples that a bolt's child has not read. The default
	// is 1024. A slow child gets fewer.
	MaxPending = "topology.shellbolt.max.pending"
	// StateCache is about how many MiB of state each child of a [KeyedBolt] keeps. The default is 64.
	StateCache = "topology.subprocess.state.cache.mb"
	// Environment is a map of variables for every child.
	Environment = "topology.environment"
)

// A Command starts a child process.
type Command struct {
	// Args are the program and its arguments. No shell splits or expands them.
	Args []string
	// Dir is the child's working directory. The default is the worker's.
	Dir string
	// Env is added to the worker's environment. PATH is appended to the worker's.
	Env map[string]string
}

// Stream declares a stream by the names of its fields.
func Stream(name string, fields ...string) core.Stream {
	s := core.Stream{Name: name}
	for _, field := range fields {
		s.Fields = append(s.Fields, core.Field{Name: field})
	}
	return s
}

// Spout returns a spout whose every task is a child process. The child is told of
// each tuple's ack or failure, and replays failed tuples by itself.
func Spout(command Command, streams ...core.Stream) core.SpoutSpec {
	return core.SpoutSpec{Streams: streams, Replays: true, Open: func(t *core.Task) (core.Spout, error) { return openSpout(t, command) }}
}

// Bolt returns a bolt whose every task is a child process.
func Bolt(command Command, streams ...core.Stream) core.BoltSpec {
	return core.BoltSpec{Streams: streams, Open: func(t *core.Task) (core.Bolt, error) { return openBolt(t, command) }}
}

// KeyedBolt returns a bolt whose children can use the named keyed states, set timers and
// answer queries. Each state holds one JSON value for each key, and is checkpointed as a
// [core.State] is. The child's adapter must know Gust's extension of the protocol.
func KeyedBolt(command Command, states []string, streams ...core.Stream) core.BoltSpec {
	return core.BoltSpec{Streams: streams, Keyed: true, Open: func(t *core.Task) (core.Bolt, error) { return openKeyed(t, command, states) }}
}
