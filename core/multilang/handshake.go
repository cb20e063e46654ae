package multilang

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/spec"
)

type object = map[string]any

// handshake returns the first message for a task's children, without its pidDir.
func handshake(t *core.Task, layout core.Layout) object {
	conf := object{"topology.name": t.Topology(), "storm.id": t.Topology(), core.MessageTimeout: int64(30)}
	for key, value := range graph.PlainNumbers(layout.Config) {
		// A setting that cannot be a value is only for Go code, and is left out.
		if v, err := core.ValueOf(value); err == nil && (value != nil || conf[key] == nil) {
			conf[key] = v.Any()
		}
	}
	return object{"conf": conf, "context": topologyContext(t, layout)}
}

func topologyContext(t *core.Task, layout core.Layout) object {
	self := t.Component()
	tasks, streams, outputs := object{}, []any{}, object{}
	for id := range layout.Streams {
		for _, task := range t.TasksOf(id) {
			tasks[strconv.Itoa(task)] = id
		}
	}
	for _, s := range layout.Streams[self] {
		if s.Name != core.DeadLetters {
			streams = append(streams, s.Name)
			outputs[s.Name] = list(fieldNames(s))
		}
	}
	targets, sources, inputs := object{}, object{}, object{}
	for _, sub := range layout.Subscriptions {
		if sub.Source == self {
			within(targets, sub.Stream)[sub.Bolt] = grouping(sub)
		}
		if sub.Bolt != self {
			continue
		}
		within(sources, sub.Source)[sub.Stream] = grouping(sub)
		for _, s := range layout.Streams[sub.Source] {
			if (s.Name != core.DeadLetters || s.Name == sub.Stream) && fitsNamedTuple(sub.Source, s) {
				within(inputs, sub.Source)[s.Name] = list(fieldNames(s))
			}
		}
	}
	return object{
		"taskid": int64(t.ID()), "componentid": self, "task->component": tasks,
		"streams": streams, "stream->outputfields": outputs, "stream->target->grouping": targets,
		"source->stream->grouping": sources, "source->stream->fields": inputs,
	}
}

func within(outer object, key string) object {
	if outer[key] == nil {
		outer[key] = object{}
	}
	return outer[key].(object)
}

// grouping names a grouping by its member of Storm's Thrift union.
func grouping(sub core.Subscription) object {
	switch spec.Kind(sub.Grouping) {
	case spec.Fields, spec.Global:
		return object{"type": "FIELDS", "fields": list(sub.Fields)}
	case spec.PartialKey, spec.Custom:
		return object{"type": "CUSTOM_SERIALIZED"}
	}
	return object{"type": strings.ToUpper(sub.Grouping)}
}

func fieldNames(s core.Stream) (names []string) {
	for _, f := range s.Fields {
		names = append(names, f.Name)
	}
	return names
}

func list(names []string) []any {
	items := []any{}
	for _, name := range names {
		items = append(items, name)
	}
	return items
}

var (
	pythonName     = regexp.MustCompile(`^[\p{Lu}\p{Ll}\p{Lo}][\p{Lu}\p{Ll}\p{Lo}0-9_]*$`)
	pythonNumerals = regexp.MustCompile(`\p{No}`) // pystorm leaves these in the name of a type.
	pythonKeywords = strings.Fields(`False None True and as assert async await break class continue def del elif else except
		finally for from global if import in is lambda nonlocal not or pass raise return try while with yield`)
)

// fitsNamedTuple reports whether pystorm can make a named tuple type for a stream. pystorm crashes at
// start-up if it cannot. For a stream that the handshake leaves out, it uses plain tuples.
func fitsNamedTuple(source string, s core.Stream) bool {
	return !pythonNumerals.MatchString(source+s.Name) && !slices.ContainsFunc(s.Fields, func(f core.Field) bool {
		return !pythonName.MatchString(f.Name) || slices.Contains(pythonKeywords, f.Name)
	})
}
