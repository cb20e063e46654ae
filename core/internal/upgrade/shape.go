package upgrade

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/state"
	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/internal/settings"
)

// A Shape is what a checkpoint records of a bolt's keyed state.
type Shape struct {
	// Keys has each way in which the bolt's inputs are grouped.
	Keys   []Key            `json:"keys,omitempty"`
	States map[string]State `json:"states,omitempty"`
}

// A Key is the fields that an input is grouped by. The global grouping has none.
type Key struct {
	Fields  []string `json:"fields,omitempty"`
	Partial bool     `json:"partial,omitempty"`
	// Kinds has the kind of each field, or "" if its stream has no types. Keys of different kinds are never equal.
	Kinds []string `json:"kinds,omitempty"`
}

// A State is the shape of one state.
type State struct {
	Layout state.Layout  `json:"layout"`
	Value  *tuple.Schema `json:"value"`
	// Version is the version of the state's last migration.
	Version int `json:"version,omitempty"`
	// Late says that the state was opened after its task's Open. So a new version that has not opened the
	// state in Open may still use it.
	Late bool `json:"late,omitempty"`
}

// Internal reports whether a state is the engine's own, as timers are. Such states have no shape.
func Internal(name string) bool { return strings.HasPrefix(name, "__") }

// KeysOf returns the keys of a bolt's inputs.
func KeysOf(n *graph.Node) (keys []Key) {
	for _, in := range n.In {
		key := Key{Fields: in.Grouping.Fields, Partial: in.Grouping.Kind == graph.PartialKey}
		for _, at := range in.Keys {
			key.Kinds = append(key.Kinds, kindOf(in.Source().Fields[at].Type))
		}
		if in.Grouping.Kind.HasKey() && !slices.ContainsFunc(keys, key.equal) {
			keys = append(keys, key)
		}
	}
	return keys
}

func kindOf(t reflect.Type) string {
	if t == nil || tuple.Check(t) != nil {
		return ""
	}
	switch kind := tuple.SchemaOf(t).Kind; {
	case kind == tuple.SchemaAny:
		return ""
	case kind == tuple.SchemaBinary:
		return tuple.SchemaBytes
	case slices.Contains(numbers, kind):
		return "number"
	default:
		return kind
	}
}

func (k Key) equal(other Key) bool {
	sameKind := func(a, b string) bool { return a == b || a == "" || b == "" }
	return k.Partial == other.Partial && slices.Equal(k.Fields, other.Fields) && slices.EqualFunc(k.Kinds, other.Kinds, sameKind)
}

func (k Key) String() string {
	switch {
	case len(k.Fields) == 0:
		return "(one key for all tuples)"
	case k.Partial:
		return "partial (" + strings.Join(k.Fields, ", ") + ")"
	}
	return "(" + strings.Join(k.Fields, ", ") + ")"
}

// keyFault returns why a bolt would not find its stored keys, or "". Inputs may be added and removed,
// so it is enough that one input has kept its key.
func (r rules) keyFault(bolt string, was, now []Key) string {
	if len(was) == 0 || len(now) == 0 {
		return ""
	}
	for _, stored := range was {
		for _, key := range now {
			renamed := Key{slices.Clone(stored.Fields), stored.Partial, stored.Kinds}
			for i, field := range stored.Fields {
				if name := r.renamedField(keyPath(bolt, field), key.Fields); name != "" {
					renamed.Fields[i] = name
				}
			}
			if key.equal(stored) || key.equal(renamed) {
				return ""
			}
		}
	}
	fault := fmt.Sprintf("%s: its state is keyed by %s, and this version groups by %s. ", bolt, was[0], now[0])
	if was[0].String() == now[0].String() {
		fault = fmt.Sprintf("%s: its key %s had values of the kinds %s, and now has %s, which are other keys. ", bolt, was[0], was[0].Kinds, now[0].Kinds)
	}
	gone, added := without(was[0].Fields, now[0].Fields), without(now[0].Fields, was[0].Fields)
	if len(gone) > 0 && len(gone) == len(added) {
		fault += fmt.Sprintf("If only the field's name has changed, set %s. ", setting(settings.KeyRename, keyPath(bolt, gone[0])+"="+added[0]))
	}
	return fault + "To start the bolt empty, set " + setting(settings.KeyDrop, bolt)
}

// eachKeyFault is keyFault for a bolt whose inputs have roles, such as a join. Each input must keep its key.
func (r rules) eachKeyFault(bolt string, was, now []Key) string {
	unused := slices.DeleteFunc(slices.Clone(was), func(stored Key) bool { return slices.ContainsFunc(now, stored.equal) })
	for _, key := range now {
		// A fault describes the first stored key, so the keys that no input uses any more go first.
		if fault := r.keyFault(bolt, slices.Concat(unused, was), []Key{key}); fault != "" {
			return fault
		}
	}
	return ""
}

func keyPath(bolt, field string) string { return bolt + "/__key/" + field }
