package wire

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

// FromStorm returns the topology that a client sent. It refuses what Gust has no
// way to run, and leaves the rest of validation to [spec.Topology.Layout].
//
// A java_object whose class has a dot in its name is taken for a Java class, unless
// the client is Gust and says otherwise. See [AsRegistered].
func FromStorm(name, jsonConf string, graph *storm.StormTopology) (spec.Topology, error) {
	config, err := ParseConfig(jsonConf)
	t := spec.Topology{Name: name, Config: config}
	switch {
	case err != nil:
		return t, err
	case graph == nil:
		return t, errors.New("the call has no topology")
	case len(graph.StateSpouts) > 0:
		return t, errors.New("state spouts are not supported")
	case len(graph.WorkerHooks) > 0:
		t.WorkerHooks = graph.WorkerHooks
	}
	var faults []error
	add := func(role, id string, object *storm.ComponentObject, common *storm.ComponentCommon) {
		c := spec.Component{ID: id, Spout: role == "spout"}
		if err := cmp.Or(readObject(&c, object), readCommon(&c, common)); err != nil {
			faults = append(faults, fmt.Errorf("%s %q: %w", role, id, err))
		}
		t.Components = append(t.Components, c)
	}
	for _, id := range slices.Sorted(maps.Keys(graph.Spouts)) {
		add("spout", id, graph.Spouts[id].SpoutObject, graph.Spouts[id].Common)
	}
	for _, id := range slices.Sorted(maps.Keys(graph.Bolts)) {
		add("bolt", id, graph.Bolts[id].BoltObject, graph.Bolts[id].Common)
	}
	slices.SortStableFunc(t.Components, func(a, b spec.Component) int { return cmp.Compare(a.ID, b.ID) })
	return t, errors.Join(faults...)
}

func readObject(c *spec.Component, object *storm.ComponentObject) (err error) {
	switch {
	case len(object.SerializedJava) > 0:
		c.Class, c.Java = classOf(object.SerializedJava), &spec.Java{Serialized: object.SerializedJava}
	case object.Shell != nil:
		c.Shell = &spec.Shell{Command: []string{object.Shell.ExecutionCommand, object.Shell.Script}}
	case object.JavaObject != nil:
		c.Class = object.JavaObject.FullClassName
		c.Args, err = readArgs(object.JavaObject)
	default:
		return errors.New("it has no serialized_java, shell or java_object")
	}
	return err
}

// objectHeader starts the serialized form of an ordinary object. The name of its class follows, after its length.
var objectHeader = []byte{0xac, 0xed, 0, 5, 0x73, 0x72}

// classOf returns the class of a serialized object, without opening it.
func classOf(serialized []byte) string {
	rest, found := bytes.CutPrefix(serialized, objectHeader)
	if !found || len(rest) < 2 || int(binary.BigEndian.Uint16(rest)) > len(rest)-2 {
		return "java.lang.Object" // A proxy, for example, has no class name here.
	}
	return strings.ToValidUTF8(string(rest[2:][:binary.BigEndian.Uint16(rest)]), "?")
}

// AsRegistered makes c a component of a registered Go class. Such a class takes every whole number as an int64.
func AsRegistered(c *spec.Component) {
	c.Java, c.Args = nil, slices.Clone(c.Args)
	for i, arg := range c.Args {
		if n, ok := arg.(int32); ok {
			c.Args[i] = int64(n)
		}
	}
}

func readArgs(object *storm.JavaObject) (args spec.Args, err error) {
	for i, arg := range object.ArgsList {
		switch {
		case arg.StringArg != nil:
			args = append(args, *arg.StringArg)
		case arg.BoolArg != nil:
			args = append(args, *arg.BoolArg)
		case arg.IntArg != nil:
			args = append(args, *arg.IntArg)
		case arg.LongArg != nil:
			args = append(args, *arg.LongArg)
		case arg.DoubleArg != nil:
			args = append(args, *arg.DoubleArg)
		case arg.BinaryArg != nil:
			args = append(args, arg.BinaryArg)
		default:
			return nil, fmt.Errorf("argument %d has no value", i+1)
		}
	}
	return args, nil
}

func readCommon(c *spec.Component, common *storm.ComponentCommon) error {
	c.Parallelism = 1
	if common.ParallelismHint != nil {
		c.Parallelism = int(*common.ParallelismHint)
	}
	more, err := readConfig(c, common.GetJSONConf())
	if err != nil {
		return err
	}
	c.Keyed, c.Transient = more.Keyed, more.Transient
	more.describe(c)
	for name, s := range common.Streams {
		c.Streams = append(c.Streams, spec.Stream{Name: name, Fields: s.OutputFields, Direct: s.Direct})
	}
	for id, g := range common.Inputs {
		grouping, err := readGrouping(g)
		if err != nil {
			return fmt.Errorf("its input from %q %w", id.ComponentId, err)
		}
		c.Inputs = append(c.Inputs, spec.Input{Source: id.ComponentId, Stream: id.StreamId, Grouping: grouping})
	}
	more.order(c)
	return nil
}

func readConfig(c *spec.Component, text string) (more extras, err error) {
	if c.Config, err = ParseConfig(text); err != nil || c.Config[extrasKey] == nil {
		return more, err
	}
	data, _ := json.Marshal(c.Config[extrasKey]) // The value came from JSON, so this cannot fail.
	if err := json.Unmarshal(data, &more); err != nil {
		return more, fmt.Errorf("%s: %w", extrasKey, err)
	}
	delete(c.Config, extrasKey)
	if len(c.Config) == 0 {
		c.Config = nil
	}
	return more, nil
}

// describe adds the remaining fields to the component that readObject has started.
func (e extras) describe(c *spec.Component) {
	switch {
	case c.Shell != nil:
		c.Shell = cmp.Or(e.Shell, c.Shell)
	case c.Java != nil:
		c.Class = cmp.Or(e.Class, c.Class)
	case e.Java != nil && *e.Java:
		c.Java = &spec.Java{}
	case e.Java == nil && c.Class != spec.Program && strings.Contains(c.Class, "."):
		c.Java = &spec.Java{}
	default:
		AsRegistered(c)
	}
}

// order sorts c's streams and inputs as e lists them, or else by name with the
// default stream first.
func (e extras) order(c *spec.Component) {
	if e.Streams == nil {
		e.Streams = []string{core.DefaultStream}
	}
	streams, inputs := ranks(e.Streams), ranks(e.Inputs)
	slices.SortFunc(c.Streams, func(a, b spec.Stream) int {
		return cmp.Or(streams[a.Name]-streams[b.Name], cmp.Compare(a.Name, b.Name))
	})
	slices.SortFunc(c.Inputs, func(a, b spec.Input) int {
		x, y := [2]string{a.Source, a.Stream}, [2]string{b.Source, b.Stream}
		return cmp.Or(inputs[x]-inputs[y], slices.Compare(x[:], y[:]))
	})
}

// ranks numbers the keys in order. The numbers are negative, so that a key that is not listed comes last.
func ranks[K comparable](keys []K) map[K]int {
	rank := make(map[K]int, len(keys))
	for i, key := range keys {
		rank[key] = i - len(keys)
	}
	return rank
}

func readGrouping(g *storm.Grouping) (spec.Grouping, error) {
	var kind spec.Kind
	switch {
	case len(g.Fields) > 0:
		return spec.Grouping{Kind: spec.Fields, Fields: g.Fields}, nil
	case g.Fields != nil:
		kind = spec.Global
	case g.Shuffle != nil:
		kind = spec.Shuffle
	case g.All != nil:
		kind = spec.All
	case g.None != nil:
		kind = spec.None
	case g.Direct != nil:
		kind = spec.Direct
	case g.LocalOrShuffle != nil:
		kind = spec.LocalOrShuffle
	case len(g.CustomSerialized) > 0:
		return spec.Grouping{Kind: spec.Custom, Serialized: g.CustomSerialized}, nil
	case g.CustomObject != nil:
		return readCustomGrouping(g.CustomObject)
	default:
		return spec.Grouping{}, errors.New("has no grouping")
	}
	return spec.Grouping{Kind: kind}, nil
}

func readCustomGrouping(object *storm.JavaObject) (spec.Grouping, error) {
	switch object.FullClassName {
	case spec.Program:
		return spec.Grouping{Kind: spec.Custom}, nil
	case partialKeyClass:
		g := spec.Grouping{Kind: spec.PartialKey}
		for _, arg := range object.ArgsList {
			g.Fields = append(g.Fields, arg.GetStringArg())
		}
		return g, nil
	}
	return spec.Grouping{}, fmt.Errorf("has a custom_object grouping of class %.200q. The only such class is %s, with field names as "+
		"its arguments: send any other as custom_serialized, or use a direct grouping", object.FullClassName, partialKeyClass)
}
