package core

import (
	"reflect"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// Rename says that a component, a state or a field has a new name, so that what
// an earlier version stored under the old one is kept. Without it, or [Topology.Drop],
// a version that lacks a stored component, state or field is refused.
//
// The path is "bolt", "bolt/state" or "bolt/state/field", with more parts for nested fields.
// Its last part is the old name. The parts before it are the names in this version.
// A field of the key is "bolt/__key/field". Fields may be spelled as in Go.
//
// The state is rewritten once, and the call can be removed after the first checkpoint.
func (t *Topology) Rename(path, name string) *Topology {
	u := t.graph().Upgrades()
	u.Renames = append(u.Renames, graph.Rename{Path: path, To: name})
	return t
}

// Drop allows what is stored at a path to be deleted, if this version lacks it or cannot
// read it. What this version can read is kept. Paths are written as for [Topology.Rename].
func (t *Topology) Drop(path string) *Topology {
	u := t.graph().Upgrades()
	u.Drops = append(u.Drops, path)
	return t
}

// KeepAbsent lets components without keyed state be absent from a run, such as sources that flags choose.
// What an absent component has saved stays in the checkpoints, and it resumes from there when it is back.
func (t *Topology) KeepAbsent() *Topology {
	t.graph().Upgrades().KeepAbsent = true
	return t
}

// Migrate gives a function that brings each value of the state "bolt/state" to a version.
// State starts at version 0, and its checkpoints record the highest version that was declared.
// So each function runs once, in the order of the versions, and never on values that are newer.
//
// f must have no side effects: it also runs when a new version is checked, and
// again after a crash. Its error refuses the upgrade, and the state stays as it was.
// In a [Table] that merges, f may get the parts of one value separately.
func Migrate[Old, New any](t *Topology, path string, version int, f func(Old) (New, error)) {
	u := t.graph().Upgrades()
	u.Migrations = append(u.Migrations, graph.Migration{
		Path: path, Version: version, Old: reflect.TypeFor[Old](), New: reflect.TypeFor[New](),
		Convert: func(v Value) (Value, error) {
			var old Old
			if err := v.Decode(&old); err != nil {
				return Value{}, err
			}
			converted, err := f(old)
			if err != nil {
				return Value{}, err
			}
			return tuple.Of(&converted)
		},
	})
}

// PinFunc is [Topology.Pin] for a setting that may change in some ways. f gets the stored
// value, or "" if there is none. It returns the value to store, which tasks read with
// [Task.Pinned], or an error that refuses this version. It must have no side effects.
//
// A pin whose name ends in " of ID" belongs to that component, and is renamed or dropped with it.
func (t *Topology) PinFunc(name string, f func(stored string) (value string, err error)) *Topology {
	t.graph().Upgrades().PinFuncs[name] = f
	return t
}

// Pinned returns the value of a pinned setting, or "". A transient task gets the value that a first start would have.
func (t *Task) Pinned(name string) string { return t.t.Pins[name] }

// Checking reports whether this task is opened only to learn which states it opens.
// "submit --replace" does that for each keyed bolt, on the submitter's machine, before the old
// version stops. The states are empty, and no hook but Close is called. So an Open with side
// effects should open its states first, and then return an empty [Bolt] if Checking is true.
func (t *Task) Checking() bool { return t.t.Checking }
