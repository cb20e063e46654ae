package flux

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/nearest"
)

// readInputs reads "from". The component's stream, by and grouping apply to each source that has none of its own.
func (l *loader) readInputs(c *component) {
	sources := list(c.at.get("from"))
	if stray := cmp.Or(c.at.get("stream"), c.at.get("by"), c.at.get("grouping")); stray != nil && len(sources) == 0 {
		l.failf(stray, `this describes an input, but %q has no "from"`, c.ID)
	}
	for _, source := range sources {
		id := source.text
		if source.kind != yaml.ScalarNode && l.object(source, "a source", "id", "stream", "by", "grouping") {
			id = l.required(source, "id")
		}
		grouped := c.at
		if cmp.Or(source.get("by"), source.get("grouping")) != nil {
			grouped = source
		}
		stream := l.text(cmp.Or(source.get("stream"), c.at.get("stream")))
		l.subscribe(c, source, id, stream, l.grouping(grouped.get("grouping"), grouped.get("by")))
	}
}

func (l *loader) subscribe(c *component, at *node, source, stream string, g spec.Grouping) {
	if c.Spout {
		l.failf(at, "%q is a spout, so it takes no input", c.ID)
	}
	if g.Kind == spec.None && c.Parallelism != 0 { // A chained bolt would lose its parallelism.
		g.Kind = spec.Shuffle
	}
	in := spec.Input{Source: source, Stream: cmp.Or(stream, core.DefaultStream), Grouping: g}
	c.Inputs = append(c.Inputs, in)
	c.inputs[source] = at
}

var groupings = []string{"shuffle", "fields", "global", "all", "none", "direct", "local_or_shuffle", "partial_key"}

// grouping reads a grouping. If neither kind nor fields is given, the registry chooses the kind.
func (l *loader) grouping(kind, fields *node) spec.Grouping {
	name := strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(l.text(kind)))
	g := spec.Grouping{Kind: spec.Kind(name)}
	if len(list(fields)) > 0 {
		g = spec.Grouping{Kind: cmp.Or(g.Kind, spec.Fields), Fields: l.texts(fields)}
	}
	switch keyed := g.Kind == spec.Fields || g.Kind == spec.PartialKey; {
	case name != "" && !slices.Contains(groupings, name):
		l.fail(kind, nearest.Unknown("grouping", kind.text, groupings))
	case keyed && g.Fields == nil:
		l.failf(kind, "the grouping %s needs the names of fields", kind.text)
	case !keyed && g.Fields != nil:
		l.failf(fields, "the grouping %s takes no fields", kind.text)
	}
	return g
}

// ticker is Storm's source of ticks. A stream from it is how Flux keeps a bolt that has no other input.
const ticker = "__system"

// connect applies Flux's streams, once every file has declared its components.
func (l *loader) connect() {
	for _, n := range l.streams {
		if !l.object(n, "a stream", "name", "from", "to", "grouping") {
			continue
		}
		from, to := &component{Component: spec.Component{ID: ticker}}, l.end(n, "to")
		if l.text(n.get("from")) != ticker || to == nil || to.Java == nil {
			from = l.end(n, "from")
		}
		if from != nil && to != nil {
			l.connectOne(n, from, to)
		}
	}
	l.components = slices.DeleteFunc(l.components, func(c *component) bool {
		unused := c.long && !c.Spout && len(c.Inputs) == 0 && !l.isSource(c.ID)
		if unused {
			l.warnf(c.at, "the bolt %q is left out, since no stream leads to it", c.ID)
		}
		return unused
	})
}

func (l *loader) isSource(id string) bool {
	return slices.ContainsFunc(l.components, func(c *component) bool { return c.inputs[id] != nil })
}

func (l *loader) end(stream *node, key string) *component {
	id := l.required(stream, key)
	c := l.component(id)
	if c == nil && id != "" {
		var ids []string
		for _, c := range l.components {
			ids = append(ids, c.ID)
		}
		l.fail(stream.get(key), nearest.Unknown("id", id, ids))
	}
	return c
}

func (l *loader) connectOne(n *node, from, to *component) {
	grouping := n.get("grouping")
	if grouping != nil && !l.object(grouping, "a grouping", "type", "streamId", "args", "customClass") {
		return
	}
	stream := cmp.Or(l.text(grouping.get("streamId")), core.DefaultStream)
	switch class := grouping.get("customClass"); {
	case !strings.EqualFold(l.text(grouping.get("type")), "custom"):
		l.subscribe(to, n, from.ID, stream, l.grouping(grouping.get("type"), grouping.get("args")))
	case class == nil:
		l.failf(grouping, `"customClass" is missing`)
	default:
		l.subscribe(to, n, from.ID, stream, l.customGrouping(class, from, to, stream))
	}
}
