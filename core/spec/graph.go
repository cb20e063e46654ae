package spec

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// Of validates a Go topology and returns its graph, with every component of class
// [Program]. Settings that JSON cannot hold are left out: the program has them.
func Of(t *core.Topology) (Topology, error) {
	if err := t.Validate(); err != nil {
		return Topology{}, err
	}
	config, components := (*graph.Topology)(t).Declared()
	plain := Topology{Name: t.Name(), Config: plainConfig(config)}
	for _, c := range components {
		plain.Components = append(plain.Components, plainComponent(c))
	}
	return plain, nil
}

func plainComponent(c *graph.Component) Component {
	plain := Component{
		ID: c.ID, Spout: c.Spout, Parallelism: c.Parallelism, Config: plainConfig(c.Config),
		Class: Program, Keyed: c.Keyed, Transient: c.Transient,
	}
	if c.Guest != nil {
		plain.Java = &Java{}
	}
	for _, s := range c.Streams {
		plain.Streams = append(plain.Streams, Stream{s.Name, tuple.Names(s.Fields), s.Direct})
	}
	for _, in := range c.Inputs {
		plain.Inputs = append(plain.Inputs, Input{in.Source, in.Stream, Grouping{Kind(in.Grouping.Kind.String()), in.Grouping.Fields, in.Grouping.Serialized}})
	}
	return plain
}

func plainConfig(config map[string]any) Config {
	var plain Config
	for key, value := range config {
		if d, ok := value.(time.Duration); ok {
			value = plainDuration(key, d)
		}
		if data, err := json.Marshal(Config{key: value}); err == nil {
			_ = plain.UnmarshalJSON(data) // This adds the key. It cannot fail on Marshal's output.
		}
	}
	return plain
}

// plainDuration returns a number if the key names a unit, and text if not.
func plainDuration(key string, d time.Duration) any {
	if strings.HasSuffix(key, ".secs") || strings.HasSuffix(key, ".ms") {
		return graph.InUnitOf(key, d)
	}
	return d.String()
}

// A Layout numbers a topology's tasks, as the engine will.
type Layout struct {
	// Components is sorted by id, and so also by task id.
	Components []Tasks
	// Timeout is the topology's message time-out.
	Timeout time.Duration
}

// Tasks describes one component's tasks. There are Count of them, with ids from First.
type Tasks struct {
	ID           string
	Spout        bool
	First, Count int
	// Head is the component in whose goroutines the tasks run. It equals ID unless they are chained.
	Head string
}

// Count returns the number of tasks.
func (l Layout) Count() int {
	last := l.Components[len(l.Components)-1]
	return last.First + last.Count - 1
}

func (t *Topology) plan() (*graph.Plan, error) {
	g := graph.New(t.Name)
	for key, value := range t.Config {
		g.Set(key, value)
	}
	for i := range t.Components {
		c, err := t.Components[i].declare()
		if err != nil {
			return nil, fmt.Errorf("topology %q: %w", t.Name, err)
		}
		g.Add(c)
	}
	return g.Compile(nil)
}

// Warnings names the settings that have no effect under t's guarantee. It returns
// none if t is not valid.
func (t *Topology) Warnings() []string {
	plan, err := t.plan()
	if err != nil {
		return nil
	}
	return plan.Warnings()
}

// Layout validates t by the engine's rules, and numbers its tasks.
func (t *Topology) Layout() (Layout, error) {
	plan, err := t.plan()
	if err != nil {
		return Layout{}, err
	}
	layout := Layout{Timeout: plan.Settings.Timeout}
	for _, n := range plan.Nodes {
		head := n
		for head.Chained {
			head = head.In[0].From
		}
		layout.Components = append(layout.Components, Tasks{n.ID, n.Spout, n.FirstTask, n.Parallelism, head.ID})
	}
	slices.SortFunc(layout.Components, func(a, b Tasks) int { return cmp.Compare(a.First, b.First) })
	return layout, nil
}

// CheckName returns why no topology can have this name, or nil.
func CheckName(name string) error {
	t := Topology{Name: name, Components: []Component{{ID: "any", Spout: true, Parallelism: 1}}}
	_, err := t.Layout()
	return err
}

// declare returns c with placeholders for its code, which is never called.
func (c *Component) declare() (*graph.Component, error) {
	declared := &graph.Component{
		ID: c.ID, Spout: c.Spout, Parallelism: c.Parallelism, Config: c.Config,
		Keyed: c.Keyed, Transient: c.Transient, Open: struct{}{},
	}
	if c.Java != nil {
		declared.Guest = c.Java
	}
	for _, s := range c.Streams {
		stream := graph.Stream{Name: s.Name, Direct: s.Direct}
		for _, name := range s.Fields {
			stream.Fields = append(stream.Fields, tuple.Field{Name: name})
		}
		declared.Streams = append(declared.Streams, stream)
	}
	for _, in := range c.Inputs {
		kind := slices.Index(graph.GroupingNames, string(in.Grouping.Kind))
		if kind < 0 {
			return nil, fmt.Errorf("bolt %q: there is no grouping %q; the groupings are %q", c.ID, in.Grouping.Kind, graph.GroupingNames)
		}
		grouping := graph.Grouping{Kind: graph.GroupingKind(kind), Fields: in.Grouping.Fields, Serialized: in.Grouping.Serialized}
		grouping.Custom = func(int) func([]tuple.Value) []int { return nil }
		declared.Inputs = append(declared.Inputs, graph.Input{Source: in.Source, Stream: in.Stream, Grouping: grouping})
	}
	return declared, nil
}

// Difference names the first way in which the graph that a worker has built
// differs from the one submitted, or returns nil. Names, settings and parallelism
// are no part of a graph, since the cluster decides them.
func Difference(submitted, built Topology) error {
	for _, b := range built.Components {
		if submitted.Component(b.ID) == nil {
			return fmt.Errorf("component %q was not submitted", b.ID)
		}
	}
	for _, s := range submitted.Components {
		b := built.Component(s.ID)
		if b == nil {
			return fmt.Errorf("component %q was submitted, but is missing here", s.ID)
		}
		here := b.shape()
		for i, want := range s.shape() {
			if here[i] != want {
				return fmt.Errorf("component %q was submitted with %s, but here has %s", s.ID, want, here[i])
			}
		}
	}
	return nil
}

// shape keeps the order of streams and inputs, since workers know them by number.
func (c *Component) shape() [3]string {
	var streams, inputs []string
	for _, s := range c.Streams {
		streams = append(streams, fmt.Sprintf("%q %q direct=%t", s.Name, s.Fields, s.Direct))
	}
	for _, in := range c.Inputs {
		inputs = append(inputs, fmt.Sprintf("%q of %q by %s %q", in.Stream, in.Source, in.Grouping.Kind, in.Grouping.Fields))
	}
	return [...]string{
		fmt.Sprintf("spout=%t keyed=%t transient=%t", c.Spout, c.Keyed, c.Transient),
		"the streams (" + strings.Join(streams, ", ") + ")",
		"the inputs (" + strings.Join(inputs, ", ") + ")",
	}
}
