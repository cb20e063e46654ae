package registry

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/guest"
	"github.com/gust-stream/gust/core/multilang"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/java"
	"github.com/gust-stream/gust/internal/nearest"
)

// Build builds and validates a topology that consists of registered, shell and Java components. Shell
// components run in the folder resources. It does no I/O.
func (r *Registry) Build(t spec.Topology, resources string) (*core.Topology, error) {
	b, err := r.build(t, resources)
	if err != nil {
		return nil, err
	}
	return b.topology, nil
}

// Complete validates t as Build does. It returns t with the facts that only the classes know: each component's
// streams, Keyed and Transient. It also fills in defaults. An input with no kind of grouping becomes global if
// its bolt is keyed, shuffle if the bolt's parallelism is not 0, and none otherwise. A parallelism of 0 becomes
// 1.
func (r *Registry) Complete(t spec.Topology) (spec.Topology, error) {
	b, err := r.build(t, "")
	if err != nil {
		return spec.Topology{}, err
	}
	return b.spec, nil
}

type builder struct {
	registry    *Registry
	resources   string
	spec        spec.Topology // spec is a copy, which is completed as its components are built.
	topology    *core.Topology
	byID        map[string]*spec.Component
	subscribers map[[2]string]spec.Kind // subscribers maps a source and a stream to a subscriber's grouping.
	built       map[string]bool
	path        []string // path lists the components being built. Each is a source of the one before it.
}

func (r *Registry) build(t spec.Topology, resources string) (*builder, error) {
	t = java.Adapt(t)
	t.Components = slices.Clone(t.Components)
	b := &builder{
		registry: r, resources: resources, spec: t, topology: core.NewTopology(t.Name),
		byID: map[string]*spec.Component{}, subscribers: map[[2]string]spec.Kind{}, built: map[string]bool{},
	}
	for key, value := range t.Config {
		b.topology.Set(key, value)
	}
	for i := range t.Components {
		c := &t.Components[i]
		if b.byID[c.ID] != nil {
			return nil, &Error{Component: c.ID, Err: errors.New("two components have this id")}
		}
		b.byID[c.ID] = c
		c.Inputs = slices.Clone(c.Inputs)
		for _, in := range c.Inputs {
			b.subscribers[[2]string{in.Source, in.Stream}] = in.Grouping.Kind
		}
	}
	for i := range t.Components {
		if err := b.visit(&t.Components[i]); err != nil {
			return nil, err
		}
	}
	return b, b.topology.Validate()
}

// visit builds a component after its sources.
func (b *builder) visit(c *spec.Component) error {
	if b.built[c.ID] {
		return nil
	}
	if at := slices.Index(b.path, c.ID); at >= 0 {
		return &Error{Component: c.ID, Err: fmt.Errorf("it is part of a cycle: %s ← %s", strings.Join(b.path[at:], " ← "), c.ID)}
	}
	b.path = append(b.path, c.ID)
	for _, in := range c.Inputs {
		if source := b.byID[in.Source]; source != nil {
			if err := b.visit(source); err != nil {
				return err
			}
		}
	}
	b.path = b.path[:len(b.path)-1]
	b.built[c.ID] = true
	if err := b.add(c); err != nil {
		fault := &Error{Err: err}
		errors.As(err, &fault)
		fault.Component = c.ID
		return fault
	}
	return nil
}

func (b *builder) add(c *spec.Component) error {
	site, err := b.site(c)
	if err != nil {
		return err
	}
	added, err := b.declare(c, site)
	if err != nil {
		return err
	}
	for key, value := range c.Config {
		added.Set(key, value)
	}
	for i := range c.Inputs {
		in := &c.Inputs[i]
		if in.Grouping.Kind == "" {
			in.Grouping.Kind = defaultKind(c)
		}
		if in.Grouping.Serialized != nil {
			guest.FromSerialized(b.topology, in.Source, in.Stream, in.Grouping.Serialized)
			continue
		}
		g, err := grouping(in.Grouping)
		if err != nil {
			return &Error{Source: in.Source, Err: err}
		}
		added.FromStream(in.Source, in.Stream, g)
	}
	c.Parallelism = cmp.Or(c.Parallelism, 1)
	added.Parallelism(c.Parallelism)
	return nil
}

// declare adds c to the topology, and completes it with what its class knows.
func (b *builder) declare(c *spec.Component, site *Site) (*core.Component, error) {
	if c.Java != nil {
		return b.declareJava(c), nil
	}
	p, err := b.part(c, site)
	if err != nil {
		return nil, err
	}
	if c.Spout {
		c.Streams, c.Transient = plainStreams(p.spout.Streams), p.spout.Transient
		return b.topology.Spout(c.ID, p.spout), nil
	}
	c.Streams, c.Keyed = plainStreams(p.bolt.Streams), p.bolt.Keyed
	return b.topology.Bolt(c.ID, p.bolt), nil
}

func (b *builder) declareJava(c *spec.Component) *core.Component {
	code := &guest.Code{Serialized: c.Java.Serialized, Class: c.Class, Args: c.Args, Resources: b.resources, WorkerHooks: b.spec.WorkerHooks}
	streams := b.declaredStreams(c)
	c.Streams = plainStreams(streams)
	if c.Spout {
		return guest.Spout(b.topology, c.ID, code, streams)
	}
	return guest.Bolt(b.topology, c.ID, code, streams, c.Keyed)
}

func (b *builder) site(c *spec.Component) (*Site, error) {
	site := &Site{ID: c.ID, Resources: b.resources, Spec: &b.spec, Topology: b.topology}
	if !c.Spout && len(c.Inputs) == 0 {
		return nil, errors.New("it is a bolt with no input")
	}
	for i, in := range c.Inputs {
		fields, err := b.fieldsOf(in)
		if err != nil {
			return nil, &Error{Source: in.Source, Err: err}
		}
		if i == 0 {
			site.Fields, site.Key = slices.Clone(fields), in.Grouping.Fields
		}
		site.Fields = slices.DeleteFunc(site.Fields, func(f string) bool { return !slices.Contains(fields, f) })
	}
	return site, nil
}

func (b *builder) fieldsOf(in spec.Input) ([]string, error) {
	source := b.byID[in.Source]
	if source == nil {
		var ids []string
		for _, c := range b.spec.Components {
			ids = append(ids, c.ID)
		}
		return nil, nearest.Unknown("source", in.Source, ids)
	}
	var names []string
	for _, s := range append(plainStreams([]core.Stream{core.StreamOf[core.DeadLetter](core.DeadLetters)}), source.Streams...) {
		names = append(names, s.Name)
		if s.Name != in.Stream {
			continue
		}
		for _, field := range in.Grouping.Fields {
			if !slices.Contains(s.Fields, field) {
				return nil, fmt.Errorf("grouping the input from %q: %w", in.Source, nearest.Unknown("field", field, s.Fields))
			}
		}
		return s.Fields, nil
	}
	return nil, fmt.Errorf("the input from %q: %w", in.Source, nearest.Unknown("stream", in.Stream, names))
}

func (b *builder) part(c *spec.Component, site *Site) (part, error) {
	if c.Shell != nil {
		return b.shell(c)
	}
	class, err := b.registry.Class(c.Class)
	switch {
	case err != nil:
		return part{}, err
	case class.Spout && !c.Spout:
		return part{}, fmt.Errorf("%s is a spout, not a bolt", class.Name)
	case !class.Spout && c.Spout:
		return part{}, fmt.Errorf("%s is a bolt, not a spout", class.Name)
	}
	options, err := class.decode(c.Args)
	if err != nil {
		return part{}, err
	}
	return class.build(options, site)
}

func (b *builder) shell(c *spec.Component) (part, error) {
	if len(c.Shell.Command) == 0 || c.Shell.Command[0] == "" {
		return part{}, errors.New("its command is empty")
	}
	command := multilang.Command{Args: c.Shell.Command, Dir: b.resources, Env: c.Shell.Env}
	streams := b.declaredStreams(c)
	switch keyed := len(c.Shell.State) > 0; {
	case c.Spout && keyed:
		return part{}, errors.New("only a bolt can have state")
	case c.Spout:
		return part{spout: multilang.Spout(command, streams...)}, nil
	case keyed:
		return part{bolt: multilang.KeyedBolt(command, c.Shell.State, streams...)}, nil
	}
	return part{bolt: multilang.Bolt(command, streams...)}, nil
}

func (b *builder) declaredStreams(c *spec.Component) (streams []core.Stream) {
	for _, s := range c.Streams {
		stream := multilang.Stream(s.Name, s.Fields...)
		stream.Direct = b.isDirect(c.ID, s)
		streams = append(streams, stream)
	}
	return streams
}

// isDirect decides from a stream's subscribers, as Storm does, because Flux and streamparse cannot declare a
// direct stream.
func (b *builder) isDirect(source string, s spec.Stream) bool {
	if kind, found := b.subscribers[[2]string{source, s.Name}]; found {
		return kind == spec.Direct
	}
	return s.Direct
}

func plainStreams(streams []core.Stream) (plain []spec.Stream) {
	for _, s := range streams {
		names := []string{}
		for _, f := range s.Fields {
			names = append(names, f.Name)
		}
		plain = append(plain, spec.Stream{Name: s.Name, Fields: names, Direct: s.Direct})
	}
	return plain
}

func defaultKind(c *spec.Component) spec.Kind {
	switch {
	case c.Keyed:
		return spec.Global
	case c.Parallelism != 0:
		return spec.Shuffle
	}
	return spec.None
}

func grouping(g spec.Grouping) (core.Grouping, error) {
	built, known := map[spec.Kind]core.Grouping{
		spec.Shuffle: core.Shuffle(), spec.LocalOrShuffle: core.LocalOrShuffle(), spec.None: core.None(),
		spec.All: core.All(), spec.Global: core.Global(), spec.Direct: core.Direct(),
		spec.Fields: core.Fields(g.Fields...), spec.PartialKey: core.PartialKey(g.Fields...),
	}[g.Kind]
	if !known {
		return built, fmt.Errorf("the grouping %q can be used only in a Go program", g.Kind)
	}
	return built, nil
}
