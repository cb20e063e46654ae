// Package registry names components, so that a topology given as data, by a
// YAML file or a Thrift client, can use them.
//
// A component's options are a struct. Each exported field is one option, named
// in snake case, and these tags describe it:
//
//	doc:"…"          what it means
//	default:"…"      its value unless given
//	required:"true"  it must be given
//	oneof:"a,b"      the only values that it takes
//
// A field is a string, bool, int, float64, time.Duration, []string or [Pairs]. An int or a duration cannot be
// negative. An embedded struct adds its own options.
package registry

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/nearest"
)

// A Registry holds classes of components. Fill it before it is shared.
type Registry struct{ classes map[string]*Class }

// New returns an empty registry. Package launch has one with the built-in components.
func New() *Registry { return &Registry{classes: map[string]*Class{}} }

// A Class is a registered kind of component.
type Class struct {
	Name    string   `json:"name"`
	Spout   bool     `json:"spout"`
	Doc     string   `json:"doc"`
	Options []Option `json:"options"`

	isDefault bool
	options   reflect.Type
	build     func(options any, at *Site) (part, error)
}

// A part is a built component: a spout or a bolt.
type part struct {
	spout core.SpoutSpec
	bolt  core.BoltSpec
}

// Spout registers a spout whose options are O. build validates the options and returns the spout. It must do no
// I/O, since it also runs where the topology is only validated. Spout panics if O is not a struct of options,
// or if the name is taken by a class that did not come from [Registry.AddDefaults].
func Spout[O any](r *Registry, name, doc string, build func(options O, at *Site) (core.SpoutSpec, error)) {
	r.add(&Class{Name: name, Spout: true, Doc: doc, options: reflect.TypeFor[O](), build: func(o any, at *Site) (p part, err error) {
		p.spout, err = build(o.(O), at)
		return p, err
	}})
}

// Bolt registers a bolt, as [Spout] does a spout. A bolt is built after its sources, so the fields that it
// emits may depend on those that it receives.
func Bolt[O any](r *Registry, name, doc string, build func(options O, at *Site) (core.BoltSpec, error)) {
	r.add(&Class{Name: name, Doc: doc, options: reflect.TypeFor[O](), build: func(o any, at *Site) (p part, err error) {
		p.bolt, err = build(o.(O), at)
		return p, err
	}})
}

func (r *Registry) add(c *Class) {
	if taken := r.classes[c.Name]; taken != nil && !taken.isDefault {
		panic(fmt.Sprintf("registry: %q is registered twice", c.Name))
	}
	c.Options = optionsOf(c.options)
	r.classes[c.Name] = c
}

// AddDefaults adds the classes of another registry as defaults. A class with the same name replaces a default,
// whether it is registered before or after this call. So a new built-in component does not break a program that
// already uses its name.
func (r *Registry) AddDefaults(defaults *Registry) {
	for name, c := range defaults.classes {
		if r.classes[name] == nil {
			c = new(*c)
			c.isDefault = true
			r.classes[name] = c
		}
	}
}

// Classes returns the registered classes, sorted by name.
func (r *Registry) Classes() []Class {
	var classes []Class
	for _, name := range slices.Sorted(maps.Keys(r.classes)) {
		classes = append(classes, *r.classes[name])
	}
	return classes
}

// Class returns the class with that name. If there is none, the error suggests the nearest name.
func (r *Registry) Class(name string) (Class, error) {
	if c := r.classes[name]; c != nil {
		return *c, nil
	}
	return Class{}, nearest.Unknown("component", name, slices.Sorted(maps.Keys(r.classes)))
}

// A Site is the place in a topology for which a component is built.
type Site struct {
	ID string
	// Fields lists the fields that every input of a bolt has, in the order of the first input.
	Fields []string
	// Key holds the fields that a bolt's first input is grouped by.
	Key []string
	// Resources is the folder of the files that came with the topology, or "".
	Resources string
	// Spec is the whole topology. Only the components upstream are sure to have their streams filled in.
	Spec *spec.Topology
	// Topology is the topology being built. Use it for Pin and Set, and add no component to it.
	Topology *core.Topology
}

// Subscribe adds an input to a bolt, unless the bolt already has it. The source must already be upstream of the
// bolt. A worker builds the bolt with that input in place, so a bolt that subscribes must not depend on Fields.
func (s *Site) Subscribe(source, stream string) {
	c := s.Spec.Component(s.ID)
	if !slices.ContainsFunc(c.Inputs, func(in spec.Input) bool { return in.Source == source && in.Stream == stream }) {
		c.Inputs = append(c.Inputs, spec.Input{Source: source, Stream: stream, Grouping: spec.Grouping{Kind: spec.LocalOrShuffle}})
	}
}

// Need checks that the input has these fields. If one is missing, it returns an error that names option as the cause.
func (s *Site) Need(option string, fields ...string) error {
	for _, field := range fields {
		if !slices.Contains(s.Fields, field) {
			return &Error{Option: option, Err: nearest.Unknown("field", field, s.Fields)}
		}
	}
	return nil
}

// An Error is a problem in the definition of one component. A build function may return one with only Option
// and Err, which lets a YAML file's error name the option's line.
type Error struct {
	Component string
	Option    string // Option is set if the problem is in that option.
	Source    string // Source is set if the problem is in the input from that component.
	Err       error
}

func (e *Error) Error() string {
	if e.Option != "" {
		return fmt.Sprintf("component %q: option %q: %v", e.Component, e.Option, e.Err)
	}
	return fmt.Sprintf("component %q: %v", e.Component, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }
