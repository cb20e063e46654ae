package flux

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/nearest"
)

// These Java classes have a special meaning in Gust.
const (
	fluxPackage = "org.apache.storm.flux."
	shellSpout  = fluxPackage + "wrappers.spouts.FluxShellSpout"
	shellBolt   = fluxPackage + "wrappers.bolts.FluxShellBolt"
	logBolt     = fluxPackage + "wrappers.bolts.LogInfoBolt"
	partialKey  = "org.apache.storm.grouping.PartialKeyGrouping"
	fieldsList  = "org.apache.storm.tuple.Fields"
)

// logClass is the registered component that stands for logBolt.
const logClass = "log-info"

var (
	objectKeys = []string{"className", "constructorArgs", "properties", "configMethods", "factory", "factoryArgs"}
	loadKeys   = []string{"onHeapMemoryLoad", "offHeapMemoryLoad", "cpuLoad"}
)

// declareLong reads a component in Flux's own syntax.
func (l *loader) declareLong(c *component) {
	n := c.at
	l.object(n, "a component", slices.Concat(shortKeys, objectKeys, loadKeys, []string{"numTasks"})...)
	c.long = true
	c.Parallelism = cmp.Or(l.count(n.get("numTasks")), c.Parallelism, 1)
	for _, key := range loadKeys {
		if value := n.get(key); value != nil {
			l.warnf(value, "%s is ignored: tasks are spread by their number", key)
		}
	}
	name, wrapper := l.text(n.get("className")), shellBolt
	if c.Spout {
		wrapper = shellSpout
	}
	if name == logBolt {
		name = logClass
	}
	meant := nearest.Name(name, []string{wrapper, logBolt}, 12)
	switch _, err := l.registry.Class(name); {
	case name == wrapper:
		l.declareWrapper(c)
	case err == nil:
		c.Class = name
		l.readProperties(c)
	case !strings.Contains(name, ".") && (len(l.jars) == 0 || !isJavaName(name)):
		l.fail(n.get("className"), err)
	case meant != "" && strings.HasPrefix(name, fluxPackage+"wrappers."):
		l.failf(n.get("className"), "unknown class %q for a %s: did you mean %s?", name, c.role(), meant)
	default:
		c.Class, c.Java = name, &spec.Java{}
		return
	}
	if factory := cmp.Or(n.get("factory"), n.get("factoryArgs")); factory != nil {
		l.failf(factory, "%s has no factory: use constructorArgs", name)
	}
}

// isJavaName distinguishes a class in Java's default package from a misspelt registered component.
func isJavaName(name string) bool { return name != strings.ToLower(name) }

// readProperties takes a registered class's options from its properties.
func (l *loader) readProperties(c *component) {
	if n := cmp.Or(c.at.get("constructorArgs"), c.at.get("configMethods")); n != nil {
		l.failf(n, "%s takes its options as properties, each with a name and a value", c.Class)
	}
	c.options = &node{kind: yaml.MappingNode}
	for name, value := range l.properties(c.at) {
		c.options.put(name, value)
	}
	c.Args = []any{l.json(c.options)}
}

func (l *loader) properties(object *node) func(yield func(name, value *node) bool) {
	properties := &node{kind: yaml.MappingNode}
	for _, p := range list(object.get("properties")) {
		if l.object(p, "a property", "name", "value", "ref") && l.plain(p) && l.required(p, "name") != "" {
			properties.put(p.get("name"), p.get("value"))
		}
	}
	return l.pairs(properties)
}

// plain reports whether an argument is a value, rather than a Java object.
func (l *loader) plain(n *node) bool {
	ref := cmp.Or(n.get("ref"), n.get("reflist"))
	if ref != nil {
		l.failf(ref, "only a Java class can take a Java object: write the value itself")
	}
	return ref == nil
}

// wrapperMethods are the shell wrappers' methods, with their numbers of arguments.
var wrapperMethods = map[string]int{"setDefaultStream": 1, "setNamedStream": 2, "addComponentConfig": 2, "setEnv": 1, "changeChildCWD": 1}

func (l *loader) declareWrapper(c *component) {
	args := list(c.at.get("constructorArgs"))
	if len(args) < 1 || len(args) > 2 || !args[0].is(yaml.SequenceNode) {
		l.failf(cmp.Or(c.at.get("constructorArgs"), c.at), "constructorArgs must be the command as a list, and then perhaps the list of fields")
		return
	}
	c.Shell = &spec.Shell{Command: l.texts(args[0])}
	if len(args) == 2 {
		c.setStream(core.DefaultStream, l.texts(args[1]))
	}
	for name, value := range l.properties(c.at) { // In Flux, a property stands for a call of its setter.
		setter := *name
		setter.text = "set" + strings.ToUpper(name.text[:1]) + name.text[1:]
		l.call(c, &setter, list(&node{kind: yaml.SequenceNode, items: []*node{value}}))
	}
	for _, method := range list(c.at.get("configMethods")) {
		if l.object(method, "a method", "name", "args") && l.required(method, "name") != "" {
			args := list(method.get("args"))
			if method.get("args").is(yaml.SequenceNode) {
				args = method.get("args").items // Keep the nulls, since a setting may be null.
			}
			l.call(c, method.get("name"), args)
		}
	}
}

func (l *loader) call(c *component, method *node, args []*node) {
	switch want := wrapperMethods[method.text]; {
	case want == 0:
		l.fail(method, nearest.Unknown("method", method.text, slices.Sorted(maps.Keys(wrapperMethods))))
	case len(args) != want || args[0] == nil:
		l.failf(method, "%s takes %d in args; a list of fields counts as one, as in [[a, b]]", method.text, want)
	case !l.plain(args[want-1]):
	case method.text == "setDefaultStream":
		c.setStream(core.DefaultStream, l.texts(args[0]))
	case method.text == "setNamedStream":
		c.setStream(l.text(args[0]), l.texts(args[1]))
	case method.text == "addComponentConfig":
		l.set(c.Config, args[0], args[1])
	case method.text == "setEnv":
		l.setEnv(c, args[0])
	case !l.flag(args[0]):
		l.warnf(method, "changeChildCWD is ignored: children run in the resources folder")
	}
}

// customGrouping reads the grouping of the input that bolt is about to get. It runs in the source's tasks, so a
// source that is not Java can use only PartialKeyGrouping, which Gust also has.
func (l *loader) customGrouping(n *node, source, bolt *component, stream string) spec.Grouping {
	g := spec.Grouping{Kind: spec.PartialKey}
	if !l.object(n, "a class", objectKeys...) {
		return g
	}
	switch name := l.required(n, "className"); {
	case source.Java != nil:
		l.groupings = append(l.groupings, javaGrouping{n, bolt, len(bolt.Inputs)})
		return spec.Grouping{Kind: spec.Custom}
	case name != partialKey:
		l.failf(n, "the grouping %s runs in the JVM of its source, but %q is not a Java class: use another type of grouping, or %s",
			name, source.ID, partialKey)
		return g
	}
	for _, arg := range list(n.get("constructorArgs")) {
		if object := l.objects.byID[l.text(arg.get("ref"))]; l.text(object.get("className")) == fieldsList {
			for _, fields := range list(object.get("constructorArgs")) {
				g.Fields = append(g.Fields, l.texts(fields)...)
			}
		} else if l.plain(arg) {
			g.Fields = append(g.Fields, l.texts(arg)...)
		}
	}
	for _, s := range source.Streams { // Without fields, the key is the stream's first field.
		if len(g.Fields) == 0 && s.Name == stream && len(s.Fields) > 0 {
			g.Fields = s.Fields[:1]
		}
	}
	return g
}
