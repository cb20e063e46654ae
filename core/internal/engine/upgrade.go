package engine

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/state"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/core/internal/upgrade"
	"github.com/gust-stream/gust/storage/kv"
)

// records returns some key groups of a store, for an upgrade that writes through a journal.
func records(store state.Store, journal state.Journal, from, to int) upgrade.Records {
	return upgrade.Records{From: from, To: to, Scan: store.Scan, Write: func(batch []kv.Record) error {
		for _, r := range batch {
			if err := journal.Append(r); err != nil {
				return err
			}
		}
		return store.Write(batch)
	}}
}

// startUpgrade makes a keyed task check each state that it opens against the checkpoint.
func (r *runner) startUpgrade(c *state.Config) (err error) {
	m := r.attempt.stores.restored.meta
	from, to := tuple.Owned(r.Index, r.Node.Parallelism)
	own := records(c.Store, c.Journal, from, to)
	if m != nil && slices.Contains(m.match.Dropped, r.Node.ID) {
		if err := own.Clear(r.Node.ID); err != nil {
			return err
		}
	}
	origin, shape := m.storedAs(r.Node)
	r.upgrade, err = upgrade.NewBolt(r.Plan, r.Node, origin, shape, own, r.Logger)
	c.Opening = func(name string, layout state.Layout, value reflect.Type) error {
		r.shape = nil
		return fatalIfRefused(r.upgrade.Open(name, layout, value))
	}
	return err
}

// storedAs is like origin, for keyed state. The release that recorded no shapes kept the state of a removed
// bolt, without listing it. A new bolt with that id takes the state over, and must check it.
func (m *meta) storedAs(n *graph.Node) (string, *upgrade.Shape) {
	origin, shape := m.origin(n)
	if origin == "" && m != nil && !slices.Contains(m.match.Dropped, n.ID) {
		return n.ID, nil
	}
	return origin, shape
}

// readAbsent returns the saved data of the removed components that may return. Only the leader needs it.
func (s *session) readAbsent(m *meta) (map[string][]taskMeta, error) {
	if m == nil || !s.leads() {
		return nil, nil
	}
	absent := map[string][]taskMeta{}
	for _, id := range m.match.Absent {
		positions, err := s.readPositions(m.Components[id], func(string) bool { return true })
		if err != nil {
			return nil, err
		}
		pending, err := s.readPending(m.Components[id], 0, 1)
		if err != nil {
			return nil, err
		}
		absent[id] = []taskMeta{{Positions: positions, Pending: pending, Watermark: task.NoWatermark}}
	}
	return absent, nil
}

// finishUpgrade is called after the task's Open.
func (r *runner) finishUpgrade() error {
	if r.upgrade == nil {
		return nil
	}
	return fatalIfRefused(r.upgrade.Finish())
}

func fatalIfRefused(err error) error {
	if errors.As(err, new(upgrade.Refusal)) {
		return task.Fatal{Err: err}
	}
	return err
}

// encodedShape returns the shape of a keyed task's states as JSON, and nil for another task.
func (r *runner) encodedShape() []byte {
	if r.upgrade != nil && r.shape == nil {
		r.shape, _ = json.Marshal(r.upgrade.Shape()) // Encoding strings and integers cannot fail.
	}
	return r.shape
}

// addShape adds the states that one task has opened to those of its bolt.
func (m *meta) addShape(bolt string, encoded []byte) {
	if len(encoded) == 0 {
		return
	}
	var shape upgrade.Shape
	_ = json.Unmarshal(encoded, &shape) // A worker of this same build has encoded it.
	if others := m.Shapes[bolt]; others != nil && others.States != nil {
		maps.Copy(others.States, shape.States)
		return
	}
	m.Shapes[bolt] = &shape
}

// clearDropped deletes the state of the dropped bolts that have no task to do it. The leader owns that state.
func (a *attempt) clearDropped() error {
	m, owner := a.stores.restored.meta, a.stores.owner
	if m == nil || a.run.place.Self != 0 {
		return nil
	}
	for _, id := range m.match.Dropped {
		if !a.reopened {
			a.run.logger.Warn("deleting what the checkpoint has of a component, as this version allows; under that id it would start empty", "component", id)
		}
		if hasKeyed(a.run.plan, id) || !m.keyed(id) {
			continue
		}
		journal := owner.NewJournal()
		err := records(owner.State(a.ctx, nil), journal, 0, tuple.Groups).Clear(id)
		owner.Cut(journal)
		if err != nil {
			return err
		}
	}
	return nil
}

func hasKeyed(plan *graph.Plan, id string) bool {
	n := plan.Node(id)
	return n != nil && n.Keyed
}
