// Package graph describes a topology as data: what its author declared, and
// the validated plan that the engine runs.
package graph

import (
	"maps"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// The streams that need no declaration by name.
const (
	DefaultStream = "default"
	DeadStream    = "__dead"
)

// A Topology is a declaration. Nothing in it has been checked.
type Topology struct {
	name       string
	config     map[string]any
	pins       map[string]string
	accepted   []Pin
	upgrades   Upgrades
	components []*Component
}

// A Pin is one value of a pinned setting.
type Pin struct{ Name, Value string }

// New returns an empty topology.
func New(name string) *Topology {
	return &Topology{name: name, config: map[string]any{}, pins: map[string]string{}, upgrades: Upgrades{PinFuncs: map[string]func(string) (string, error){}}}
}

// Name returns the topology's name.
func (t *Topology) Name() string { return t.name }

// Set sets a configuration key for all components.
func (t *Topology) Set(key string, value any) { t.config[key] = value }

// Config returns what Set has set.
func (t *Topology) Config(key string) any { return t.config[key] }

// Pin records a setting that must not change while state is kept.
func (t *Topology) Pin(name, value string) { t.pins[name] = value }

// AcceptPin records an earlier value that stored state may have.
func (t *Topology) AcceptPin(name, earlier string) {
	t.accepted = append(t.accepted, Pin{name, earlier})
}

// Add declares a component.
func (t *Topology) Add(c *Component) { t.components = append(t.components, c) }

// Declared returns t's own configuration and components, for reading only.
func (t *Topology) Declared() (map[string]any, []*Component) { return t.config, t.components }

// With returns a copy of t in which edit has changed each component.
func (t *Topology) With(edit func(*Component)) *Topology {
	changed := &Topology{name: t.name, config: maps.Clone(t.config), pins: t.pins, accepted: t.accepted, upgrades: t.upgrades}
	for _, c := range t.components {
		c = new(*c)
		edit(c)
		changed.Add(c)
	}
	return changed
}

// A Component is a declared spout or bolt.
type Component struct {
	ID          string
	Spout       bool
	Parallelism int
	Config      map[string]any
	Streams     []Stream
	Inputs      []Input
	Roles       []Role // if any, one for each input

	Reads     []tuple.Field                            // every input must carry these
	Keyed     bool                                     // has keyed state
	NeedsKey  bool                                     // uses that state on every tuple
	Transient bool                                     // of a spout: outside both guarantees
	Publishes bool                                     // shows output to the world at each commit
	Restores  func(name string, index, tasks int) bool // nil gives each task all saved names
	Replays   bool                                     // of a spout: it replays failed tuples by itself

	RunsInTests bool // of a spout: coretest opens it

	Open any // a task.Opener, which this package cannot name
	// Guest is not nil if the component's code runs in a JVM, and describes that code.
	// See task.Guest.
	Guest any
}

// A Stream is a component's output.
type Stream struct {
	Name   string
	Fields []tuple.Field
	Direct bool
}

// An Input is a bolt's subscription to a stream.
type Input struct {
	Source, Stream string
	Grouping       Grouping
}

// A Grouping says which of a bolt's tasks get each tuple.
type Grouping struct {
	Kind   GroupingKind
	Fields []string
	// Custom returns one sender's chooser of indexes among so many tasks.
	Custom func(tasks int) func([]tuple.Value) []int
	// Serialized is the Java object that chooses instead, if the sender is a guest.
	Serialized []byte
}

// GroupingKind is one of Storm's groupings.
type GroupingKind uint8

// The groupings.
const (
	Shuffle GroupingKind = iota
	Fields
	All
	Global
	None
	Direct
	LocalOrShuffle
	PartialKey
	Custom
)

// GroupingNames has the name of each [GroupingKind], at its index. Package spec uses the same names.
var GroupingNames = []string{"shuffle", "fields", "all", "global", "none", "direct", "local_or_shuffle", "partial_key", "custom"}

// String returns the grouping's name in snake case.
func (k GroupingKind) String() string { return GroupingNames[k] }

// HasKey reports whether the grouping gives each tuple a key for state.
func (k GroupingKind) HasKey() bool { return k == Fields || k == Global || k == PartialKey }

// A DeadLetter is a tuple that was given up on, with the cause.
type DeadLetter struct {
	Component string                 `json:"component"`
	Task      int                    `json:"task"`
	Source    string                 `json:"source"`
	Stream    string                 `json:"stream"`
	Values    map[string]tuple.Value `json:"values"`
	Cause     string                 `json:"cause"`
}
