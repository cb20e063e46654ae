package flux

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/nearest"
)

// A description is what gust.host.flux needs to build a topology's Java objects.
// Each part has its file and line in At, with which the builder begins an error.
type description struct {
	At           string      `json:"at"`
	Config       spec.Config `json:"config"`
	Components   []*object   `json:"components"` // Each comes after the components that it refers to.
	Placeholders []*object   `json:"placeholders"`
	Spouts       []*object   `json:"spouts"`
	Bolts        []*object   `json:"bolts"`
	Groupings    []*object   `json:"groupings"`
	WorkerHooks  []*object   `json:"workerHooks"`
	Source       *object     `json:"topologySource"`
}

type object struct {
	At              string     `json:"at"`
	ID              string     `json:"id"`
	Class           string     `json:"className"`
	ConstructorArgs []argument `json:"constructorArgs"`
	Factory         string     `json:"factory,omitempty"`
	FactoryArgs     []argument `json:"factoryArgs"`
	Properties      []method   `json:"properties"`
	ConfigMethods   []method   `json:"configMethods"`

	Parallelism int          `json:"parallelism,omitempty"` // Parallelism is only for a spout or a bolt.
	NumTasks    int          `json:"numTasks,omitempty"`
	Inputs      []spec.Input `json:"inputs,omitempty"`
	MethodName  string       `json:"methodName,omitempty"` // MethodName is only for a topologySource.
}

// A method is a call, or a property with its value as the one argument.
type method struct {
	At   string     `json:"at"`
	Name string     `json:"name"`
	Args []argument `json:"args"`
}

type argument struct {
	Value   json.RawMessage `json:"value,omitempty"`
	Ref     *string         `json:"ref,omitempty"`
	RefList []string        `json:"reflist,omitzero"`
}

// A describer builds a description, and records the errors in Java objects that can be found without a JVM.
type describer struct {
	*loader
	description
	// done is keyed by a component's id. It is false while the component's own references are being followed.
	done map[string]bool
}

func (l *loader) describe(root *node, config spec.Config) description {
	d := &describer{l, description{At: root.place(), Config: config}, map[string]bool{}}
	for _, id := range l.objects.ids {
		d.define(id)
	}
	for _, c := range l.components {
		d.addComponent(c)
	}
	for _, g := range l.groupings {
		d.Groupings = append(d.Groupings, d.read(g.class))
	}
	for _, id := range l.hooks.ids {
		d.WorkerHooks = append(d.WorkerHooks, d.readChecked(l.hooks.byID[id], "id"))
	}
	if l.source != nil {
		d.Source = d.readChecked(l.source, "methodName")
		d.Source.MethodName = cmp.Or(l.text(l.source.get("methodName")), "getTopology")
	}
	return d.description
}

func (d *describer) addComponent(c *component) {
	if c.Java == nil {
		d.Placeholders = append(d.Placeholders, &object{ID: c.ID})
		return
	}
	o := d.read(c.at)
	o.Parallelism, o.NumTasks, o.Inputs = c.Parallelism, d.count(c.at.get("numTasks")), c.Inputs
	if c.Spout {
		d.Spouts = append(d.Spouts, o)
	} else {
		d.Bolts = append(d.Bolts, o)
	}
}

func (d *describer) define(id string) {
	if _, seen := d.done[id]; seen {
		return
	}
	d.done[id] = false
	o := d.readChecked(d.objects.byID[id], "id")
	d.done[id] = true
	d.Components = append(d.Components, o)
}

func (d *describer) readChecked(n *node, otherKey string) *object {
	if !d.object(n, "a Java object", append([]string{otherKey}, objectKeys...)...) {
		return &object{}
	}
	d.required(n, "className")
	return d.read(n)
}

func (d *describer) read(n *node) *object {
	o := &object{
		At: cmp.Or(n.get("className"), n).place(), ID: d.text(n.get("id")), Class: d.text(n.get("className")),
		ConstructorArgs: d.arguments(n.get("constructorArgs")),
		Factory:         d.text(n.get("factory")), FactoryArgs: d.arguments(n.get("factoryArgs")),
	}
	for _, p := range list(n.get("properties")) {
		if d.object(p, "a property", "name", "value", "ref", "reflist") {
			o.Properties = append(o.Properties, method{p.place(), d.nameOf(p), []argument{d.property(p)}})
		}
	}
	for _, m := range list(n.get("configMethods")) {
		if d.object(m, "a method", "name", "args") {
			o.ConfigMethods = append(o.ConfigMethods, method{m.place(), d.nameOf(m), d.arguments(m.get("args"))})
		}
	}
	return o
}

func (d *describer) nameOf(n *node) string {
	name := d.text(n.get("name"))
	if name == "" {
		d.failf(n, `"name" is missing`)
	}
	return name
}

func (d *describer) property(p *node) argument {
	if len(p.keys) > 2 {
		d.failf(p, `a property has a name, and one of "value", "ref" and "reflist"`)
	}
	if p.index("ref") >= 0 || p.index("reflist") >= 0 {
		return d.reference(p)
	}
	return argument{Value: typedJSON(nil, p.get("value"))}
}

func (d *describer) arguments(n *node) (args []argument) {
	items := list(n)
	if n.is(yaml.SequenceNode) {
		items = n.items // Unlike list, this keeps the nulls.
	}
	for _, item := range items {
		if len(item.keyNodes()) == 1 && (item.index("ref") == 0 || item.index("reflist") == 0) {
			args = append(args, d.reference(item))
		} else {
			args = append(args, argument{Value: typedJSON(nil, item)})
		}
	}
	return args
}

func (d *describer) reference(n *node) argument {
	if n.index("ref") >= 0 {
		if n.get("ref") == nil {
			d.failf(n, `"ref" needs the id of one of the "components"`)
			return argument{}
		}
		return argument{Ref: new(d.follow(n.get("ref")))}
	}
	ids := []string{}
	for _, ref := range list(n.get("reflist")) {
		ids = append(ids, d.follow(ref))
	}
	return argument{RefList: ids}
}

// follow returns the id that ref holds, and makes sure that this component is built first.
func (d *describer) follow(ref *node) string {
	id := d.text(ref)
	switch done, seen := d.done[id]; {
	case d.objects.byID[id] == nil:
		d.fail(ref, fmt.Errorf(`a ref names one of the "components": %w`, nearest.Unknown("id", id, slices.Sorted(maps.Keys(d.objects.byID)))))
	case seen && !done:
		d.failf(ref, "%q would have to be built before itself: remove a ref from this cycle", id)
	default:
		d.define(id)
	}
	return id
}

// typedJSON appends n with the types that YAML gives it. Maps keep their order, and 1.0 stays a float.
func typedJSON(out []byte, n *node) []byte {
	if n.is(yaml.MappingNode) || n.is(yaml.SequenceNode) {
		brackets := "[]"
		if n.kind == yaml.MappingNode {
			brackets = "{}"
		}
		out = append(out, brackets[0])
		for i, item := range n.items {
			if i > 0 {
				out = append(out, ',')
			}
			if n.kind == yaml.MappingNode {
				out = append(typedJSON(out, &node{text: n.keys[i].text, quoted: true}), ':')
			}
			out = typedJSON(out, item)
		}
		return append(out, brackets[1])
	}
	value := n.value()
	if number, ok := value.(float64); ok {
		text := strconv.FormatFloat(number, 'g', -1, 64)
		if !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
		return append(out, text...)
	}
	text, _ := json.Marshal(value) // A scalar always encodes.
	return append(out, text...)
}
