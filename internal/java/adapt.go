package java

import (
	"slices"
	"strings"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/spec"
)

const (
	// systemComponent is where Storm's ticks come from. They need no subscription.
	systemComponent = "__system"
	// statefulClass is what TopologyBuilder wraps a bolt with KeyValueState in.
	statefulClass = "org.apache.storm.topology.StatefulBoltExecutor"
	// coordinatorPrefix starts the id of the spout that Trident adds.
	coordinatorPrefix = "$mastercoord-"
)

// Used reports whether t has a Java component.
func Used(t spec.Topology) bool {
	return slices.ContainsFunc(t.Components, func(c spec.Component) bool { return c.Java != nil })
}

// NeedsZooKeeper reports whether t is Trident's, which keeps its transactions there.
func NeedsZooKeeper(t spec.Topology) bool {
	return slices.ContainsFunc(t.Components, func(c spec.Component) bool {
		return c.Java != nil && c.Spout && strings.HasPrefix(c.ID, coordinatorPrefix)
	})
}

// Adapt returns a graph that was made for Storm in the form that the engine takes, with
// the same meaning. It leaves t as it is, and a second call changes nothing.
//
// A topology with no Java component needs no change. Neither does the topology of a Go program,
// whose workers build the graph themselves.
func Adapt(t spec.Topology) spec.Topology {
	if !Used(t) || slices.ContainsFunc(t.Components, func(c spec.Component) bool { return c.Class == spec.Program }) {
		return t
	}
	t.Config, t.Components = AdaptSettings(t.Config), slices.Clone(t.Components)
	for i := range t.Components {
		c := &t.Components[i]
		c.Inputs = adaptInputs(&t, c)
		if c.Java != nil {
			c.Config = ownSettings(c.Config)
			c.Keyed = c.Keyed || !c.Spout && c.Class == statefulClass
		}
	}
	markDirect(&t)
	return t
}

func adaptInputs(t *spec.Topology, c *spec.Component) (inputs []spec.Input) {
	for _, in := range c.Inputs {
		if in.Source == systemComponent {
			continue
		}
		// In Gust, the none grouping chains two tasks into one goroutine. In Storm it is a shuffle.
		source := t.Component(in.Source)
		if in.Grouping.Kind == spec.None && (c.Java != nil || source != nil && source.Java != nil) {
			in.Grouping.Kind = spec.Shuffle
		}
		inputs = append(inputs, in)
	}
	if len(inputs) > 0 || c.Spout || c.Java == nil {
		return inputs
	}
	// The engine ends a bolt when its inputs end. So a bolt that only gets ticks needs an input that sends nothing.
	for _, wantJava := range []bool{true, false} {
		for _, spout := range t.Components {
			if spout.Spout && !spout.Transient && (spout.Java != nil) == wantJava {
				return []spec.Input{{Source: spout.ID, Stream: core.DeadLetters, Grouping: spec.Grouping{Kind: spec.Shuffle}}}
			}
		}
	}
	return nil
}

// markDirect makes a Java component's stream direct if its subscribers use the direct grouping.
// Storm also decides by the subscribers, and ignores the stream's declaration.
func markDirect(t *spec.Topology) {
	direct := map[[2]string]bool{}
	for _, c := range t.Components {
		for _, in := range c.Inputs {
			stream := [2]string{in.Source, in.Stream}
			direct[stream] = direct[stream] || in.Grouping.Kind == spec.Direct
		}
	}
	for i := range t.Components {
		c := &t.Components[i]
		if c.Java == nil {
			continue
		}
		c.Streams = slices.Clone(c.Streams)
		for j, s := range c.Streams {
			if isDirect, subscribed := direct[[2]string{c.ID, s.Name}]; subscribed {
				c.Streams[j].Direct = isDirect
			}
		}
	}
}
