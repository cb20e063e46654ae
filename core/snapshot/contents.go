package snapshot

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/state"
	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/core/internal/upgrade"
	"github.com/gust-stream/gust/internal/nearest"
)

// Contents lists what a checkpoint holds.
type Contents struct {
	Topology   string            `json:"topology"`
	Pins       map[string]string `json:"pins,omitempty"`
	Components []Component       `json:"components"`
}

// A Component is a spout or a bolt that has stored something.
type Component struct {
	ID    string `json:"id"`
	Tasks int    `json:"tasks"`
	// Keys describe how its inputs were grouped.
	Keys   []string `json:"keys,omitempty"`
	States []State  `json:"states,omitempty"`
	// Positions are what its Save hook returned. A large one has no bytes here.
	Positions map[string][]byte `json:"positions,omitempty"`
}

// A State is one of a bolt's keyed states, or its timers on one clock.
type State struct {
	Name string `json:"name"`
	// Kind is "state", "table", "merging table" or "timers".
	Kind string `json:"kind"`
	// Shape describes its values. It is "" in a checkpoint that records no shapes.
	Shape   string `json:"shape,omitempty"`
	Version int    `json:"version,omitempty"`
	Entries int    `json:"entries"`
	Bytes   int    `json:"bytes"` // Bytes is the size before compression.
}

// An Entry is one stored value or timer. A merging table may have several for one subkey, which add up to its value.
type Entry struct {
	Key core.Values `json:"key"`
	// Subkey is the subkey of a table's entry, or the tag of a timer.
	Subkey string `json:"subkey,omitempty"`
	// Value is the stored value, or the time of a timer.
	Value   core.Value `json:"value"`
	Expires time.Time  `json:"expires,omitzero"`
}

const timersKind = "timers"

// Contents reads all of the checkpoint, to count its entries.
func (s *Snapshot) Contents(ctx context.Context) (Contents, error) {
	all := Contents{Topology: s.contents.Topology, Pins: s.contents.Pins}
	for _, id := range slices.Sorted(maps.Keys(s.contents.Components)) {
		stored := s.contents.Components[id]
		if !stored.Saved {
			continue
		}
		c := Component{ID: id, Tasks: stored.Tasks, Positions: stored.Positions}
		for _, key := range s.shape(id).Keys {
			c.Keys = append(c.Keys, key.String())
		}
		names, err := s.stateNames(ctx, id)
		if err != nil {
			return all, err
		}
		for _, name := range names {
			counted, err := s.count(ctx, id, name)
			if err != nil {
				return all, err
			}
			c.States = append(c.States, counted)
		}
		all.Components = append(all.Components, c)
	}
	return all, nil
}

func (s *Snapshot) shape(bolt string) upgrade.Shape {
	if shape := s.contents.Components[bolt].Shape; shape != nil {
		return *shape
	}
	return upgrade.Shape{}
}

// stateNames returns the states that have a shape or an entry.
func (s *Snapshot) stateNames(ctx context.Context, bolt string) ([]string, error) {
	names, err := s.records(ctx).States(bolt)
	names = slices.AppendSeq(names, maps.Keys(s.shape(bolt).States))
	slices.Sort(names)
	return slices.Compact(names), err
}

func (s *Snapshot) count(ctx context.Context, bolt, name string) (State, error) {
	shape := s.shape(bolt).States[name]
	counted := State{Name: name, Kind: string(shape.Layout), Version: shape.Version}
	if shape.Value != nil {
		counted.Shape = shape.Value.String()
	}
	err := s.scan(ctx, bolt, name, func(_ Entry, layout state.Layout, size int) bool {
		counted.Kind = string(layout)
		counted.Entries++
		counted.Bytes += size
		return true
	})
	if upgrade.Internal(name) {
		counted.Kind = timersKind
	}
	return counted, err
}

// Entries visits a state's entries, in the order of their key groups, until visit returns false.
func (s *Snapshot) Entries(ctx context.Context, bolt, name string, visit func(Entry) bool) error {
	if !s.contents.Components[bolt].Keyed {
		bolts := slices.DeleteFunc(slices.Sorted(maps.Keys(s.contents.Components)), func(id string) bool { return !s.contents.Components[id].Keyed })
		return nearest.Unknown("bolt with keyed state", bolt, bolts)
	}
	names, err := s.stateNames(ctx, bolt)
	if err != nil {
		return err
	}
	if !slices.Contains(names, name) {
		return nearest.Unknown("state", name, names)
	}
	return s.scan(ctx, bolt, name, func(e Entry, _ state.Layout, _ int) bool { return visit(e) })
}

// scan skips the entries that have expired.
func (s *Snapshot) scan(ctx context.Context, bolt, name string, visit func(e Entry, layout state.Layout, size int) bool) error {
	prefix, layout, now := state.Prefix(bolt, name), s.shape(bolt).States[name].Layout, time.Now()
	var fault error
	err := s.records(ctx).Scan(state.GroupStart(prefix, 0), state.GroupStart(prefix, tuple.Groups), func(key, value []byte) bool {
		rest := key[len(prefix):]
		if layout == "" {
			layout = state.LayoutOf(rest)
		}
		var e Entry
		e, fault = entryOf(name, layout, rest, value)
		expired := !e.Expires.IsZero() && !e.Expires.After(now)
		return fault == nil && (expired || visit(e, layout, len(rest)+len(value)))
	})
	if fault != nil {
		return fmt.Errorf("state %q of %q: %w", name, bolt, fault)
	}
	return err
}

func entryOf(name string, layout state.Layout, rest, stored []byte) (Entry, error) {
	if upgrade.Internal(name) {
		timer := state.TimerOf(name, rest)
		at, err := tuple.Of(time.Unix(0, timer.At))
		return Entry{Key: timer.Key.Values(), Subkey: timer.Tag, Value: at}, err
	}
	key, subkey := state.KeyOf(layout, rest)
	value, expires, err := state.DecodeValue(stored)
	e := Entry{Key: key.Values(), Subkey: subkey, Value: value}
	if expires != 0 {
		e.Expires = time.UnixMilli(expires).UTC()
	}
	return e, err
}
