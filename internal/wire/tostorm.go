package wire

import (
	"encoding/json"
	"fmt"
	"maps"

	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

// extrasKey is the key in a component's json_conf for the data that Storm's structs have no field for.
const extrasKey = "gust.component"

type extras struct {
	Keyed     bool        `json:"keyed,omitempty"`
	Transient bool        `json:"transient,omitempty"`
	Shell     *spec.Shell `json:"shell,omitempty"`
	// Java is absent if the client is not Gust. Class is the class of a serialized object.
	Java  *bool  `json:"java,omitempty"`
	Class string `json:"class,omitempty"`
	// Streams and Inputs give an order to the maps that hold them.
	Streams []string    `json:"streams,omitempty"`
	Inputs  [][2]string `json:"inputs,omitempty"`
}

const partialKeyClass = "org.apache.storm.grouping.PartialKeyGrouping"

// ToStorm returns t's graph as Storm's struct. [FromStorm] converts it back, with the components sorted by id.
func ToStorm(t spec.Topology) (*storm.StormTopology, error) {
	graph := &storm.StormTopology{Spouts: map[string]*storm.SpoutSpec{}, Bolts: map[string]*storm.Bolt{}, WorkerHooks: t.WorkerHooks}
	for _, c := range t.Components {
		if graph.Spouts[c.ID] != nil || graph.Bolts[c.ID] != nil {
			return nil, fmt.Errorf("two components have the id %q", c.ID)
		}
		object, err := stormObject(c)
		if err != nil {
			return nil, fmt.Errorf("component %q: %w", c.ID, err)
		}
		common, err := stormCommon(c)
		if err != nil {
			return nil, fmt.Errorf("component %q: %w", c.ID, err)
		}
		if c.Spout {
			graph.Spouts[c.ID] = &storm.SpoutSpec{SpoutObject: object, Common: common}
		} else {
			graph.Bolts[c.ID] = &storm.Bolt{BoltObject: object, Common: common}
		}
	}
	return graph, nil
}

func isSerialized(c spec.Component) bool { return c.Java != nil && len(c.Java.Serialized) > 0 }

func stormObject(c spec.Component) (*storm.ComponentObject, error) {
	if c.Shell != nil {
		var argv [2]string
		copy(argv[:], c.Shell.Command)
		return &storm.ComponentObject{Shell: &storm.ShellComponent{ExecutionCommand: argv[0], Script: argv[1]}}, nil
	}
	if isSerialized(c) {
		return &storm.ComponentObject{SerializedJava: c.Java.Serialized}, nil
	}
	object := &storm.JavaObject{FullClassName: c.Class}
	for i, value := range c.Args {
		arg := new(storm.JavaObjectArg)
		switch v := value.(type) {
		case string:
			arg.StringArg = &v
		case bool:
			arg.BoolArg = &v
		case int32:
			arg.IntArg = &v
		case int64:
			arg.LongArg = &v
		case float64:
			arg.DoubleArg = &v
		case []byte:
			arg.BinaryArg = append([]byte{}, v...)
		default:
			return nil, fmt.Errorf("argument %d is a %T, which Thrift cannot carry", i+1, v)
		}
		object.ArgsList = append(object.ArgsList, arg)
	}
	return &storm.ComponentObject{JavaObject: object}, nil
}

func stormCommon(c spec.Component) (*storm.ComponentCommon, error) {
	if int(int32(c.Parallelism)) != c.Parallelism {
		return nil, fmt.Errorf("a parallelism of %d is out of range", c.Parallelism)
	}
	common := &storm.ComponentCommon{
		Inputs: map[*storm.GlobalStreamId]*storm.Grouping{}, Streams: map[string]*storm.StreamInfo{},
		ParallelismHint: new(int32(c.Parallelism)),
	}
	more := extras{Keyed: c.Keyed, Transient: c.Transient, Shell: c.Shell, Java: new(c.Java != nil)}
	if isSerialized(c) {
		more.Class = c.Class
	}
	for _, s := range c.Streams {
		if common.Streams[s.Name] != nil {
			return nil, fmt.Errorf("stream %q is declared twice", s.Name)
		}
		common.Streams[s.Name] = &storm.StreamInfo{OutputFields: s.Fields, Direct: s.Direct}
		more.Streams = append(more.Streams, s.Name)
	}
	for _, in := range c.Inputs {
		grouping := stormGrouping(in.Grouping)
		if grouping == nil {
			return nil, fmt.Errorf("there is no grouping %q with the fields %q", in.Grouping.Kind, in.Grouping.Fields)
		}
		common.Inputs[&storm.GlobalStreamId{ComponentId: in.Source, StreamId: in.Stream}] = grouping
		more.Inputs = append(more.Inputs, [2]string{in.Source, in.Stream})
	}
	config := spec.Config{extrasKey: more}
	maps.Copy(config, c.Config)
	text, err := json.Marshal(config)
	common.JSONConf = new(string(text))
	return common, err
}

func stormGrouping(g spec.Grouping) *storm.Grouping {
	set := new(storm.NullStruct)
	switch g.Kind {
	case spec.Shuffle:
		return &storm.Grouping{Shuffle: set}
	case spec.All:
		return &storm.Grouping{All: set}
	case spec.None:
		return &storm.Grouping{None: set}
	case spec.Direct:
		return &storm.Grouping{Direct: set}
	case spec.LocalOrShuffle:
		return &storm.Grouping{LocalOrShuffle: set}
	case spec.Global:
		return &storm.Grouping{Fields: []string{}}
	case spec.Fields:
		if len(g.Fields) > 0 { // To Storm, a fields grouping with no fields is the global grouping.
			return &storm.Grouping{Fields: g.Fields}
		}
	case spec.Custom:
		if len(g.Serialized) > 0 {
			return &storm.Grouping{CustomSerialized: g.Serialized}
		}
		return &storm.Grouping{CustomObject: &storm.JavaObject{FullClassName: spec.Program}}
	case spec.PartialKey:
		object := &storm.JavaObject{FullClassName: partialKeyClass}
		for _, field := range g.Fields {
			object.ArgsList = append(object.ArgsList, &storm.JavaObjectArg{StringArg: &field})
		}
		return &storm.Grouping{CustomObject: object}
	}
	return nil
}
