// Package spec holds a topology as plain data: what a YAML file, a Thrift
// client and Nimbus know of it. It has the graph and no code.
//
// This package is Gust's own machinery, and is not for authors of topologies.
package spec

// A Topology is a graph of components, with its configuration.
type Topology struct {
	Name       string      `json:"name"`
	Config     Config      `json:"config,omitempty"`
	Components []Component `json:"components"`
	// WorkerHooks are serialized Java objects, which each worker's JVM calls as it starts and stops.
	WorkerHooks [][]byte `json:"worker_hooks,omitempty"`
}

// A Component is a spout or a bolt. It has either a Class or a Shell.
type Component struct {
	ID    string `json:"id"`
	Spout bool   `json:"spout,omitempty"`
	// Parallelism is the number of tasks, at least 1.
	Parallelism int      `json:"parallelism"`
	Config      Config   `json:"config,omitempty"`
	Streams     []Stream `json:"streams,omitempty"`
	Inputs      []Input  `json:"inputs,omitempty"`

	// Class is the name of a registered Go component, or [Program].
	Class string `json:"class,omitempty"`
	// Args are passed to the class. Each is a string, bool, int64, float64 or []byte. For a Java class it may also be an int32.
	Args  Args   `json:"args,omitempty"`
	Shell *Shell `json:"shell,omitempty"`

	// Keyed and Transient mean the same as in [core.BoltSpec] and [core.SpoutSpec]. They decide
	// which components are chained, and so they decide the task ids.
	Keyed     bool `json:"keyed,omitempty"`
	Transient bool `json:"transient,omitempty"`

	// Java is set if the component runs in its worker's JVM. Class is then the name of a Java class, or [Program].
	Java *Java `json:"java,omitempty"`
}

// Java is a spout or a bolt that is written for Storm.
type Java struct {
	// Serialized is the object. Without it, the JVM calls the constructor of Class with Args.
	Serialized []byte `json:"serialized,omitempty"`
}

// Program is the class of a component that is part of the submitted Go program.
const Program = "gust.program"

// A Shell is a child process that speaks Storm's multilang protocol.
type Shell struct {
	Command []string          `json:"command"`
	Env     map[string]string `json:"env,omitempty"`
	// State names the keyed states of a bolt, if it has any.
	State []string `json:"state,omitempty"`
}

// A Stream is a named output.
type Stream struct {
	Name   string   `json:"name"`
	Fields []string `json:"fields"`
	Direct bool     `json:"direct,omitempty"`
}

// An Input is a bolt's subscription to a stream.
type Input struct {
	Source   string   `json:"source"`
	Stream   string   `json:"stream"`
	Grouping Grouping `json:"grouping"`
}

// A Grouping says which of a bolt's tasks get each tuple.
type Grouping struct {
	Kind   Kind     `json:"kind"`
	Fields []string `json:"fields,omitempty"`
	// Serialized is the Java object of a [Custom] grouping. The source must be a Java component.
	Serialized []byte `json:"serialized,omitempty"`
}

// Kind names a grouping.
type Kind string

// These are the groupings. Custom stands for a function of a Go program, or for a Java object.
const (
	Shuffle        Kind = "shuffle"
	Fields         Kind = "fields"
	All            Kind = "all"
	Global         Kind = "global"
	None           Kind = "none"
	Direct         Kind = "direct"
	LocalOrShuffle Kind = "local_or_shuffle"
	PartialKey     Kind = "partial_key"
	Custom         Kind = "custom"
)

// Component returns the component with this id, or nil.
func (t *Topology) Component(id string) *Component {
	for i := range t.Components {
		if t.Components[i].ID == id {
			return &t.Components[i]
		}
	}
	return nil
}
