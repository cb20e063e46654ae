package flux

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/registry"
	"github.com/gust-stream/gust/core/spec"
)

// A component is a spout or a bolt, with the YAML nodes that define it, so that errors can name a line.
type component struct {
	spec.Component
	at      *node
	long    bool // long is true if the component uses Flux's own syntax.
	options *node
	inputs  map[string]*node // inputs is keyed by source.
}

func (c *component) role() string {
	if c.Spout {
		return "spout"
	}
	return "bolt"
}

func (c *component) place(fault *registry.Error) *node {
	if at := c.options.index(fault.Option); at >= 0 {
		return c.options.keys[at]
	}
	return cmp.Or(c.inputs[fault.Source], c.at)
}

func (l *loader) component(id string) *component {
	if at := slices.IndexFunc(l.components, func(c *component) bool { return c.ID == id }); at >= 0 {
		return l.components[at]
	}
	return nil
}

// shortKeys are the keys that any component may have in the short syntax.
var shortKeys = []string{"id", "parallelism", "config", "from", "stream", "by", "grouping"}

const maxComponents = 4096

func (l *loader) declare(n *node, spout, override bool) {
	if !n.is(yaml.MappingNode) || len(l.components) == maxComponents {
		l.failf(n, `want a list of up to %d components, each beginning with "- id: NAME"`, maxComponents)
		return
	}
	c := &component{at: n, inputs: map[string]*node{}}
	c.ID, c.Spout = l.required(n, "id"), spout
	c.Parallelism, c.Config = l.count(n.get("parallelism")), l.settings(n.get("config"))
	switch {
	case n.get("className") != nil:
		l.declareLong(c)
	case n.get("use") != nil:
		l.declareRegistered(c)
	case n.get("shell") != nil:
		l.declareShell(c)
	default:
		l.failf(n, `%s %q needs one of "use", "shell" and "className"`, c.role(), c.ID)
	}
	l.readInputs(c)

	switch earlier := l.component(c.ID); {
	case earlier == nil:
		l.components = append(l.components, c)
	case earlier.at.file != n.file:
		if override {
			*earlier = *c
		}
	case c.long && earlier.Spout == spout:
		l.warnf(n, "%q replaces the %s of that id on line %d", c.ID, c.role(), earlier.at.line)
		*earlier = *c
	default:
		l.failf(n, "the id %q is already taken on line %d", c.ID, earlier.at.line)
	}
}

// declareRegistered treats every key other than "use" and shortKeys as an option.
func (l *loader) declareRegistered(c *component) {
	class, err := l.registry.Class(l.text(c.at.get("use")))
	if err != nil {
		l.fail(c.at.get("use"), err)
		return
	}
	ours := append([]string{"use"}, shortKeys...)
	known := slices.Clone(ours)
	for _, option := range class.Options {
		known = append(known, option.Name)
	}
	l.object(c.at, "a component", known...)
	c.Class = class.Name
	c.options = &node{kind: yaml.MappingNode}
	for key, value := range l.pairs(c.at) {
		if !slices.Contains(ours, key.text) {
			c.options.put(key, value)
		}
	}
	c.Args = []any{l.json(c.options)}
}

func (l *loader) declareShell(c *component) {
	l.object(c.at, "a component", append([]string{"shell", "fields", "streams", "env", "state"}, shortKeys...)...)
	command := c.at.get("shell")
	c.Shell = &spec.Shell{Command: l.texts(command)}
	if command.kind == yaml.ScalarNode {
		if strings.ContainsAny(command.text, `"'\|<>$`) {
			l.failf(command, "no shell reads this command: write it as a list, such as [python3, my script.py]")
		}
		c.Shell.Command = strings.Fields(command.text)
	}
	if fields := c.at.get("fields"); fields != nil {
		c.setStream(core.DefaultStream, l.texts(fields))
	}
	for name, fields := range l.pairs(c.at.get("streams")) {
		c.setStream(name.text, l.texts(fields))
	}
	l.setEnv(c, c.at.get("env"))
	if state := c.at.get("state"); state != nil {
		c.Shell.State = l.texts(state)
		if len(c.Shell.State) == 0 {
			l.failf(state, "want the name of at least one state, such as [count]")
		}
	}
}

func (c *component) setStream(name string, fields []string) {
	c.Streams = slices.DeleteFunc(c.Streams, func(s spec.Stream) bool { return s.Name == name })
	c.Streams = append(c.Streams, spec.Stream{Name: name, Fields: fields})
}

func (l *loader) setEnv(c *component, env *node) {
	for name, value := range l.pairs(env) {
		if c.Shell.Env == nil {
			c.Shell.Env = map[string]string{}
		}
		c.Shell.Env[name.text] = l.text(value)
	}
}
