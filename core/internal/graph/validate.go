package graph

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/internal/settings"
)

// MaxTasks bounds a topology's tasks: a tuple tree names its spout in 16 bits.
const MaxTasks = 1<<16 - 1

const (
	// maxStreams bounds a component's inputs, and its outputs.
	maxStreams = 1 << 10
	// maxFields bounds a stream's fields, which are looked up one by one.
	maxFields = 1 << 12
	// Validation stops after maxFaults faults, because each fault may list every component or field.
	maxFaults = 20
)

func (c *compiler) full() bool { return len(c.faults) >= maxFaults }

func (c *compiler) err() error {
	return fmt.Errorf("topology %q: %w", c.plan.Name, errors.Join(c.faults...))
}

func (c *compiler) fault(n *Node, format string, args ...any) {
	if c.full() {
		return
	}
	role := "bolt"
	if n.Spout {
		role = "spout"
	}
	c.faults = append(c.faults, fmt.Errorf("%s %q: %s", role, n.ID, fmt.Sprintf(format, args...)))
}

func (c *compiler) checkTopology(t *Topology) {
	if !usable(t.name) || strings.ContainsAny(t.name, `/.:\`) {
		c.faults = append(c.faults, errors.New(`its name `+nameRule+`, nor any of / . : \`))
	}
	if !slices.ContainsFunc(t.components, func(c *Component) bool { return c.Spout }) {
		c.faults = append(c.faults, errors.New("it has no spout"))
	}
}

const nameRule = "must have 1 to 255 bytes, no leading __ and no control character"

func usable(name string) bool {
	return name != "" && len(name) <= 255 && !strings.HasPrefix(name, "__") && !strings.ContainsFunc(name, unicode.IsControl)
}

func (c *compiler) checkComponent(n *Node) {
	switch {
	case !usable(n.ID):
		c.fault(n, "an id %s", nameRule)
	case c.plan.byID[n.ID] != nil:
		c.fault(n, "two components have this id")
	case n.Open == nil:
		c.fault(n, "it has no Open function")
	case n.Parallelism < 1 || n.Parallelism > tuple.Groups:
		c.fault(n, "parallelism is %d: want 1 to %d", n.Parallelism, tuple.Groups)
	case n.Spout && len(n.Inputs) > 0:
		c.fault(n, "a spout takes no input")
	case !n.Spout && len(n.Inputs) == 0:
		c.fault(n, "it has no input")
	case n.Guest != nil && c.plan.Settings.ExactlyOnce:
		c.fault(n, "a Java component cannot run exactly once: set %s to %s", settings.KeyGuarantee, settings.AtLeastOnce)
	case len(n.Inputs) > maxStreams || len(n.Streams) > maxStreams:
		c.fault(n, "it has %d inputs and %d streams: the limit for each is %d", len(n.Inputs), len(n.Streams), maxStreams)
	}
	for _, key := range topologyOnly {
		if _, set := n.Config[key]; set {
			c.fault(n, "%s can be set only for the whole topology", key)
		}
	}
	c.checkFields(n, "its input", n.Reads)
	c.checkRoles(n)
	for i, s := range n.Streams[:min(len(n.Streams), maxStreams)] {
		if !usable(s.Name) {
			c.fault(n, "stream %q: a name %s", s.Name, nameRule)
		}
		if n.StreamIndex(s.Name) != i {
			c.fault(n, "stream %q is declared twice", s.Name)
		}
		c.checkFields(n, fmt.Sprintf("stream %q", s.Name), s.Fields)
	}
}

func (c *compiler) checkFields(n *Node, where string, fields []tuple.Field) {
	if len(fields) > maxFields {
		c.fault(n, "%s has %d fields: the limit is %d", where, len(fields), maxFields)
		return
	}
	for i, f := range fields {
		if f.Name == "" || tuple.Position(fields, f.Name) != i {
			c.fault(n, "%s: field %q is empty or declared twice", where, f.Name)
		}
		if f.Type == nil {
			continue
		}
		if err := tuple.Check(f.Type); err != nil {
			c.fault(n, "%s: %v", where, err)
		}
	}
}

// resolve returns the edge for an input, or nil if it has no such stream.
func (c *compiler) resolve(n *Node, in Input) *Edge {
	from := c.plan.byID[in.Source]
	if from == nil {
		c.fault(n, "its source %q does not exist; the components are %q", in.Source, slices.Sorted(maps.Keys(c.plan.byID)))
		return nil
	}
	e := &Edge{From: from, To: n, Stream: from.StreamIndex(in.Stream), Input: len(n.In), Grouping: in.Grouping}
	if e.Stream < 0 {
		var names []string
		for _, s := range from.Streams[:len(from.Streams)-1] {
			names = append(names, s.Name)
		}
		c.fault(n, "%q has no stream %q; it has %q", in.Source, in.Stream, names)
		return nil
	}
	where := fmt.Sprintf("stream %q of %q", in.Stream, in.Source)
	if slices.ContainsFunc(n.In, func(other *Edge) bool { return other.From == from && other.Stream == e.Stream }) {
		c.fault(n, "it subscribes to %s twice", where)
	}
	c.checkGrouping(e, where)
	c.checkReads(e, n.Reads, where)
	c.applyRole(e, in, where)
	return e
}

func (c *compiler) checkReads(e *Edge, reads []tuple.Field, where string) {
	n, fields := e.To, e.Source().Fields
	for _, f := range reads {
		if at := tuple.Position(fields, f.Name); at < 0 {
			c.fault(n, "it reads the field %q, but %s has %q", f.Name, where, tuple.Names(fields))
		} else if !tuple.Fits(fields[at].Type, f.Type) {
			c.fault(n, "it reads the field %q as %s, but %s carries it as %s", f.Name, f.Type, where, fields[at].Type)
		}
	}
}

func (c *compiler) checkGrouping(e *Edge, where string) {
	g, stream := e.Grouping, e.Source()
	switch {
	case g.Kind == Direct && !stream.Direct:
		c.fault(e.To, "the direct grouping needs a direct stream, and %s is not one", where)
	case g.Kind != Direct && stream.Direct:
		c.fault(e.To, "%s is direct, so it takes only the direct grouping", where)
	case g.Kind == Custom && g.Custom == nil:
		c.fault(e.To, "its custom grouping on %s has no function", where)
	case g.Kind == Custom && (g.Serialized != nil) != (e.From.Guest != nil):
		c.fault(e.To, "its custom grouping on %s runs in that source, so both must be Java or neither", where)
	case len(g.Fields) > maxFields:
		c.fault(e.To, "its grouping on %s names %d fields: the limit is %d", where, len(g.Fields), maxFields)
		return
	case (g.Kind == Fields || g.Kind == PartialKey) && len(g.Fields) == 0:
		c.fault(e.To, "its grouping on %s names no field", where)
	}
	for _, name := range g.Fields {
		at := tuple.Position(stream.Fields, name)
		if at < 0 {
			c.fault(e.To, "it groups by the field %q, but %s has %q", name, where, tuple.Names(stream.Fields))
		}
		if c.full() {
			return
		}
		e.Keys = append(e.Keys, at)
	}
}

// checkKeys makes sure that a bolt's inputs agree on what its state is keyed by.
func (c *compiler) checkKeys(n *Node) {
	const keyed = "a fields, global or partial key grouping"
	var first *Edge
	for _, e := range n.In {
		switch {
		case !e.Grouping.Kind.HasKey():
			if n.NeedsKey {
				c.fault(n, "it has keyed state, so its input from %q needs %s", e.From.ID, keyed)
				return
			}
		case first == nil:
			first = e
		case len(first.Keys) != len(e.Keys):
			c.fault(n, "its state is keyed by %q from %q, but by %q from %q", first.Grouping.Fields, first.From.ID, e.Grouping.Fields, e.From.ID)
		}
	}
	if first == nil {
		c.fault(n, "it has keyed state, so an input needs %s", keyed)
	}
}

// reportCycle reports a cycle, in which each node has the next node as a source.
func (c *compiler) reportCycle(path []*Node) {
	ids := []string{path[0].ID}
	for _, n := range slices.Backward(path) {
		ids = append(ids, n.ID)
	}
	c.fault(path[0], "it is part of a cycle: %s", strings.Join(ids, " → "))
}

// checkTransient enforces the rules for transient components. They keep running through a rollback,
// so no tuple may cross between them and the other components, and they have no state to restore.
func (c *compiler) checkTransient(n *Node) {
	for _, e := range n.In {
		if e.From.Transient != n.Transient {
			c.fault(n, "of its sources %q and %q, only one is transient", n.In[0].From.ID, e.From.ID)
		}
	}
	if n.Transient && n.Guest != nil {
		c.fault(n, "it follows a transient spout, so it cannot be Java: use Storm's DRPCSpout")
	} else if n.Transient && n.Keyed {
		c.fault(n, "it follows a transient spout, so it cannot have keyed state")
	}
}

func (c *compiler) checkSize(tasks int) {
	if tasks > MaxTasks {
		c.faults = append(c.faults, fmt.Errorf("it has %d tasks: the limit is %d", tasks, MaxTasks))
	}
}
