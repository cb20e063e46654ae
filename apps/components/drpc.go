package components

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/registry"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/drpc"
)

type drpcInOptions struct {
	Function string `doc:"the function's name; by default, the component's id"`
}

func drpcIn(o drpcInOptions, at *registry.Site) (core.SpoutSpec, error) {
	function, err := functionName(o.Function, at)
	self := at.Spec.Component(at.ID)
	if self.Config[drpc.Watchable] == nil && at.Spec.Config[drpc.Watchable] == nil && reachesWriter(at.Spec, at.ID) {
		config := spec.Config{} // The spout's own map belongs to the caller.
		maps.Copy(config, self.Config)
		config[drpc.Watchable] = false
		self.Config = config
	}
	return drpc.Spout(at.Topology, function), err
}

// writers are the classes with effects outside the topology, which a watch would repeat.
var writers = []string{fileSinkClass, "kafka-sink", "http-sink", "redis-sink", "postgres-upsert"}

// reachesWriter reports whether any tuple from a component can lead to a write.
func reachesWriter(t *spec.Topology, id string) bool {
	reached := []string{id}
	for i := 0; i < len(reached); i++ {
		for _, c := range t.Components {
			follows := slices.ContainsFunc(c.Inputs, func(in spec.Input) bool { return in.Source == reached[i] })
			if follows && slices.Contains(writers, c.Class) {
				return true
			}
			if follows && !slices.Contains(reached, c.ID) {
				reached = append(reached, c.ID)
			}
		}
	}
	return false
}

func functionName(given string, at *registry.Site) (string, error) {
	name := cmp.Or(given, at.ID)
	if slices.Contains(drpc.Functions(at.Topology), name) {
		return name, optionError("function", "another spout serves %q", name)
	}
	return name, nil
}

type drpcOutOptions struct {
	Result string `default:"result" doc:"the field that holds the answer: text is sent unchanged, and other values as JSON"`
}

func drpcOut(o drpcOutOptions, at *registry.Site) (core.BoltSpec, error) {
	for _, in := range at.Spec.Component(at.ID).Inputs {
		for _, field := range []string{drpc.ReturnInfo, o.Result} {
			if in.Stream != core.DeadLetters && !hasField(at.Spec.Component(in.Source), in.Stream, field) {
				return core.BoltSpec{}, &registry.Error{Source: in.Source, Err: fmt.Errorf("the input from %q lacks the field %q", in.Source, field)}
			}
		}
	}
	for _, step := range upstream(at) { // With the dead letters, a caller learns at once why a step failed.
		if !step.Spout {
			at.Subscribe(step.ID, core.DeadLetters)
		}
	}
	return drpc.Return(o.Result), nil
}
