// Package graph describes a topology as data: what its author declared, and
// the validated plan that the engine runs.
package graph

import (
	"maps"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// These streams have fixed names.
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
	Roles       []Role // Roles is empty, or has one role for each input.

	Reads     []tuple.Field // Reads lists the fields that every input must carry.
	Keyed     bool          // Keyed says that the bolt has keyed state.
	NeedsKey  bool          // NeedsKey says that it uses that state on every tuple.
	Transient bool          // Transient says that a spout is outside both guarantees.
	Publishes bool          // Publishes says that it makes output visible outside Gust at each commit.
	// Restores chooses the saved positions that a task gets. If it is nil, each task gets all.
	Restores func(name string, index, tasks int) bool
	Replays  bool // Replays says that a spout replays failed tuples by itself.

	RunsInTests bool // RunsInTests says that coretest opens this spout.

	Open any // Open is a task.Opener. This package cannot import that type.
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
	// Custom returns the function with which one sender chooses among the given number of tasks.
	// That function returns task indexes, not task ids.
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
