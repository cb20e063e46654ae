package java

import (
	"maps"
	"slices"
	"strings"

	"github.com/gust-stream/gust/core/spec"
)

const (
	providerKey    = "topology.state.provider"
	memoryProvider = "org.apache.storm.state.InMemoryKeyValueStateProvider" // The host replaces this provider.
	windowKeys     = "topology.bolts.window.length."
)

// Stateful reports whether c is a Java bolt with state. The state is kept by task, so the number of tasks cannot change.
func Stateful(c *spec.Component) bool { return c.Java != nil && c.Keyed }

// IDsInState returns the components whose task ids are written in a bolt's state. Storm never changes
// an id, but Gust numbers the tasks again when any component is resized.
//
// Another provider names the state after its task. A window stores tuples with the tasks that sent them.
func IDsInState(t *spec.Topology, c *spec.Component) (components []string) {
	if !Stateful(c) {
		return nil
	}
	if provider := spec.Merge(t.Config, c.Config)[providerKey]; provider != nil && provider != memoryProvider {
		components = append(components, c.ID)
	}
	isWindowKey := func(key string) bool { return strings.HasPrefix(key, windowKeys) }
	if slices.ContainsFunc(slices.Collect(maps.Keys(c.Config)), isWindowKey) {
		for _, in := range c.Inputs {
			components = append(components, in.Source)
		}
	}
	return components
}
