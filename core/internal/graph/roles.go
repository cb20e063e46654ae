package graph

import (
	"slices"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// A Role is what a bolt expects of one input. core.InputSpec documents it.
type Role struct {
	Source, Stream string
	Reads          []tuple.Field
	Await          bool
}

func (r Role) isFor(in Input) bool { return r.Source == in.Source && r.Stream == in.Stream }

// applyRole checks an input against its role, if the bolt declares roles.
func (c *compiler) applyRole(e *Edge, in Input, where string) {
	n := e.To
	if len(n.Roles) == 0 {
		return
	}
	at := slices.IndexFunc(n.Roles, func(r Role) bool { return r.isFor(in) })
	if at < 0 {
		c.fault(n, "it subscribes to %s, which is none of the inputs that its spec names", where)
		return
	}
	e.Awaited = n.Roles[at].Await
	c.checkReads(e, n.Roles[at].Reads, where)
	if n.Keyed && in.Grouping.Kind != Fields && in.Grouping.Kind != Global {
		c.fault(n, "its inputs meet by key, so %s needs a fields or global grouping", where)
	}
	if n.Keyed && len(n.In) > 0 {
		c.checkKeyTypes(n.In[0], e)
	}
}

// checkKeyTypes refuses two inputs whose keys can never be equal.
func (c *compiler) checkKeyTypes(first, e *Edge) {
	for i := range min(len(first.Keys), len(e.Keys)) {
		if first.Keys[i] < 0 || e.Keys[i] < 0 {
			continue // checkGrouping has reported the unknown field.
		}
		a, b := first.Source().Fields[first.Keys[i]], e.Source().Fields[e.Keys[i]]
		if !tuple.Fits(a.Type, b.Type) {
			c.fault(e.To, "no keys can be equal: %q from %q has the type %s, and %q from %q has %s", a.Name, first.From.ID, a.Type, b.Name, e.From.ID, b.Type)
		}
	}
}

// checkRoles makes sure that each role has an input of its own.
func (c *compiler) checkRoles(n *Node) {
	for i, r := range n.Roles {
		switch {
		case slices.ContainsFunc(n.Roles[:i], func(other Role) bool { return other.Source == r.Source && other.Stream == r.Stream }):
			c.fault(n, "its spec names stream %q of %q twice", r.Stream, r.Source)
		case !slices.ContainsFunc(n.Inputs, r.isFor):
			c.fault(n, "its spec names stream %q of %q, but it does not subscribe to that", r.Stream, r.Source)
		}
	}
}

// Awaited reports whether n's watermark reaches a bolt through an input that the bolt awaits.
func (n *Node) Awaited() bool {
	seen := map[*Node]bool{}
	for todo := []*Node{n}; len(todo) > 0; todo = todo[1:] {
		for _, e := range todo[0].Out {
			if e.Awaited {
				return true
			}
			if !seen[e.To] {
				seen[e.To] = true
				todo = append(todo, e.To)
			}
		}
	}
	return false
}
