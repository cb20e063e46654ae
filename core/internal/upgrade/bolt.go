package upgrade

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/state"
	"github.com/gust-stream/gust/core/internal/tuple"
	"github.com/gust-stream/gust/internal/settings"
	"github.com/gust-stream/gust/storage/kv"
)

// A Bolt converts one task's stored states to the shapes with which the task opens them. Call Open before
// each state is first read, and then Finish. An error that is not a [Refusal] comes from the store.
type Bolt struct {
	rules
	records    Records
	logger     *slog.Logger
	id, origin string
	// stored has the states that have not been opened yet. A state with a nil Value has no recorded shape.
	stored map[string]State
	known  []string // known lists the names that stored had at the start.
	shape  Shape
	// finished is set after the task's Open. A state that is opened from then on is late.
	finished bool
}

// NewBolt starts a task's upgrade. origin is the bolt's id in the store, or "" if it starts
// empty. stored is nil if the checkpoint has no shape for it.
func NewBolt(plan *graph.Plan, n *graph.Node, origin string, stored *Shape, records Records, logger *slog.Logger) (*Bolt, error) {
	b := &Bolt{
		rules: rules{&plan.Upgrades}, records: records, logger: logger, id: n.ID, origin: origin,
		stored: map[string]State{}, shape: Shape{Keys: KeysOf(n), States: map[string]State{}},
	}
	if origin != "" && stored == nil {
		names, err := records.States(origin)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.DeleteFunc(names, Internal) {
			b.stored[name] = State{}
		}
	} else if origin != "" {
		maps.Copy(b.stored, stored.States)
	}
	b.known = slices.Collect(maps.Keys(b.stored))
	return b, nil
}

// Shape returns the shapes of the states that are open. Do not modify it.
func (b *Bolt) Shape() Shape { return b.shape }

func (b *Bolt) path(name string) string { return b.id + "/" + name }

// newName returns what a stored state is renamed to, or "". A rename to a name that is stored too has already happened.
func (b *Bolt) newName(stored string) string {
	if name := b.renamed(b.path(stored)); !slices.Contains(b.known, name) {
		return name
	}
	return ""
}

// Open checks a state, and moves, converts or deletes its entries as the author has said.
func (b *Bolt) Open(name string, layout state.Layout, value reflect.Type) error {
	if Internal(name) {
		return b.move(name, name, nil)
	}
	now := State{Layout: layout, Value: tuple.SchemaOf(value), Late: b.finished}
	from := name
	for _, stored := range slices.Sorted(maps.Keys(b.stored)) {
		if b.newName(stored) == name {
			from = stored
		}
	}
	was, found := b.stored[from]
	delete(b.stored, from)
	now.Version = was.Version
	var due, past []graph.Migration
	for _, m := range b.Migrations {
		switch {
		case m.Path != b.path(name):
		case m.Version > was.Version:
			due, now.Version = append(due, m), m.Version
		default:
			past = append(past, m)
		}
	}
	b.shape.States[name] = now
	if !found {
		return nil
	}
	steps, err := b.plan(from, name, was, now, due)
	faults, refused := errors.AsType[Refusal](err)
	switch {
	case refused && b.dropped(b.path(name)):
		return b.drop(from)
	case refused && len(past) > 0:
		return append(faults, fmt.Sprintf("%s: the state is at version %d, so only a migration with a higher number runs", b.path(name), was.Version))
	case err != nil:
		return err
	case now.Late && len(steps) > 0: // A checkpoint could have the converted values of only some tasks.
		return Refusal{b.path(name) + ": its values need converting, which is possible only if the bolt opens it in Open"}
	}
	return b.move(from, name, steps)
}

// A step converts one stored value.
type step func(tuple.Value) (tuple.Value, error)

// errDelete is returned by a step if the entry does not fit and may be deleted.
var errDelete = errors.New("the entry is to be deleted")

// fitting returns the step that checks values against a schema. If the author allows a drop, the step deletes
// only the values that do not fit. Deleting a task's whole share would make the result depend on the parallelism.
func (b *Bolt) fitting(path string, s *tuple.Schema) step {
	fitter := newFitter(b.rules, path, s, nil)
	return func(v tuple.Value) (tuple.Value, error) {
		v, err := fitter.fit(v)
		if err != nil && b.dropped(path) {
			err = errDelete
		}
		return v, err
	}
}

// plan returns the steps that a stored state's values need, as far as shapes can tell.
func (b *Bolt) plan(from, name string, was, now State, migrations []graph.Migration) (steps []step, _ error) {
	path := b.path(name)
	if was.Value == nil {
		key, err := b.records.first(state.Prefix(b.origin, from))
		if err != nil || key == nil {
			return nil, err
		}
		_, _, rest := state.Names(key)
		was.Layout = state.LayoutOf(rest)
	}
	if was.Layout != now.Layout {
		return nil, Refusal{fmt.Sprintf("%s: it was a %s and is now a %s, which stores its keys in another way. To delete it, set %s",
			path, was.Layout, now.Layout, setting(settings.KeyDrop, path))}
	}
	c := comparison{rules: b.rules}
	for _, m := range migrations {
		old := tuple.SchemaOf(m.Old)
		c.compare(path, was.Value, old)
		steps = append(steps, b.fitting(path, old), migrate(m))
		was.Value = tuple.SchemaOf(m.New)
		c.unsure = true
	}
	c.compare(path, was.Value, now.Value)
	if c.unsure || c.changes && b.records.Write != nil {
		steps = append(steps, b.fitting(path, now.Value))
	}
	return steps, c.faults.Err()
}

// migrate turns the error or the panic of the author's function into a refusal.
func migrate(m graph.Migration) step {
	return func(v tuple.Value) (migrated tuple.Value, err error) {
		defer func() {
			if p := recover(); p != nil {
				err = fmt.Errorf("panic: %v", p)
			}
			if err != nil {
				err = Refusal{fmt.Sprintf("%s: the migration to version %d failed on the value %.200s: %v", m.Path, m.Version, v, err)}
			}
		}()
		return m.Convert(v)
	}
}

// move passes a stored state's values through the steps, and stores them under the bolt's id and the given name.
func (b *Bolt) move(from, name string, steps []step) error {
	source, target := state.Prefix(b.origin, from), state.Prefix(b.id, name)
	moves := !bytes.Equal(source, target)
	if b.origin == "" || len(steps) == 0 && (!moves || b.records.Write == nil) {
		return nil
	}
	if moves { // An older release kept the state of a removed bolt, and that bolt may have had this id.
		if _, err := b.records.delete(target); err != nil {
			return err
		}
	}
	changed, deleted := 0, 0
	count, err := b.records.rewrite(source, func(key, stored []byte) ([]kv.Record, error) {
		v, expires, err := state.DecodeValue(stored)
		for _, step := range steps {
			if err == nil {
				v, err = step(v)
			}
		}
		r := kv.Record{Key: slices.Concat(target, key[len(source):]), Value: state.AppendValue(nil, v, expires), Expires: state.ExpirySeconds(expires)}
		switch {
		case errors.Is(err, errDelete):
			deleted++
			return []kv.Record{deletion(key)}, nil
		case err != nil || !moves && bytes.Equal(r.Value, stored):
			return nil, err
		case len(r.Value) > state.MaxValueBytes:
			return nil, Refusal{fmt.Sprintf("%s: an entry would take %d bytes: the limit is %d", b.path(name), len(r.Value), state.MaxValueBytes)}
		}
		changed++
		if moves {
			return []kv.Record{deletion(key), r}, nil
		}
		return []kv.Record{r}, nil
	})
	if err == nil && changed > 0 {
		b.logger.Info("upgraded a state", "state", name, "from", b.origin+"/"+from, "entries", count, "rewritten", changed)
	}
	if err == nil && deleted > 0 {
		b.logger.Warn("deleted the entries that do not fit, as this version allows", "state", name, "entries", deleted)
	}
	return err
}

func (b *Bolt) drop(stored string) error {
	count, err := b.records.delete(state.Prefix(b.origin, stored))
	if count > 0 {
		b.logger.Warn("deleted a state, as this version allows", "state", stored, "entries", count)
	}
	return err
}

// Finish is called after the task's Open. It handles the stored states that the task has not opened,
// and the renames and migrations that match no state.
func (b *Bolt) Finish() error {
	var faults Refusal
	added := without(slices.Sorted(maps.Keys(b.shape.States)), b.known)
	for _, name := range slices.Sorted(maps.Keys(b.stored)) {
		lost, err := b.handleUnopened(name)
		if err != nil {
			return err
		}
		if lost {
			faults = append(faults, missing(b.path(name), "state", added)+". If the bolt opens it later than in Open, open it there")
		}
	}
	opened := slices.Sorted(maps.Keys(b.shape.States))
	for _, name := range opened {
		if renamed := b.newName(name); slices.Contains(b.known, name) && slices.Contains(opened, renamed) {
			faults = append(faults, reused(b.path(name), renamed))
		}
	}
	for _, m := range b.Migrations {
		if name, own := strings.CutPrefix(m.Path, b.id+"/"); own && !slices.Contains(opened, name) {
			faults = append(faults, fmt.Sprintf("%s: it has a migration, and the bolt opens only the states %q. A migration's path has the state's new name", m.Path, opened))
		}
	}
	b.finished, b.origin = true, b.id
	return faults.Err()
}

// handleUnopened keeps or deletes a stored state that the task has not opened, or reports that it would be lost.
func (b *Bolt) handleUnopened(name string) (lost bool, err error) {
	if was := b.stored[name]; was.Late { // The task may still open it.
		b.shape.States[name] = was
		return false, b.move(name, name, nil)
	}
	delete(b.stored, name)
	switch {
	case b.dropped(b.path(name)):
		return false, b.drop(name)
	case b.records.Write == nil:
		return true, nil
	}
	key, err := b.records.first(state.Prefix(b.origin, name)) // The state may be one that only other tasks open.
	return key != nil, err
}
