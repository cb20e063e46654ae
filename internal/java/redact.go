package java

import (
	"slices"

	"github.com/gust-stream/gust/core/spec"
)

// Redacted returns t without its serialized objects and the arguments of its Java
// classes. Those may hold passwords, and have no names by which to detect them.
func Redacted(t spec.Topology) spec.Topology {
	t.WorkerHooks, t.Components = nil, slices.Clone(t.Components)
	for i := range t.Components {
		c := &t.Components[i]
		if c.Java != nil {
			c.Java, c.Args = &spec.Java{}, nil
		}
		c.Inputs = slices.Clone(c.Inputs)
		for j := range c.Inputs {
			c.Inputs[j].Grouping.Serialized = nil
		}
	}
	return t
}
