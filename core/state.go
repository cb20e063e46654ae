package core

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/gust-stream/gust/core/internal/state"
	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
)

var errNotKeyed = errors.New("the bolt's spec must set Keyed")

// A StateSpec names a piece of keyed state.
//
// Entries stay decoded in a cache, and go to disk when it is full. V may be any
// type that [ValueOf] takes. A struct is stored by field name, so it can gain
// fields; for other changes see [Topology.Rename]. If *V has the method Size() int, its result
// counts as the bytes of memory that a value refers to. Otherwise Gust measures them.
type StateSpec[V any] struct {
	Name string
	// TTL, if set, expires an entry this long after it was last written.
	TTL time.Duration
	// Merge, if set, enables [Table.Merge]. It must be associative, with the zero V
	// as its identity. It may modify and return sum, and must not keep any memory
	// of delta that either side could change. It cannot be combined with a TTL.
	Merge func(sum, delta V) V
	// Packed makes a [Table] keep its entries encoded in memory, and each key's together. Writes and
	// checkpoints are then several times cheaper, and every read decodes. It suits entries that are written
	// once and then scanned, as the rows of a join are. It cannot be combined with TTL or Merge.
	// The stored form is the same, so a new version of a topology may set or clear it.
	Packed bool
}

func openState[V, S any](t *Task, spec StateSpec[V], open func(*state.Keeper, string, state.Options[V]) (*S, error)) (s *S) {
	err := errNotKeyed
	if spec.Name == "" || len(spec.Name) > 255 || strings.HasPrefix(spec.Name, "__") {
		err = errors.New("a name must have 1 to 255 bytes and no leading __")
	} else if t.t.Keeper != nil {
		s, err = open(t.t.Keeper, spec.Name, state.Options[V]{TTL: spec.TTL, Merge: spec.Merge})
	}
	if err != nil {
		t.t.Misuse(fmt.Errorf("state %q: %w", spec.Name, err))
	}
	return s
}

// A State holds one value for each key. Its methods act on the key in scope:
// the key of the current tuple, timer or query, or the key given to [Task.SetKey].
//
// They return no errors. Misuse fails the hook when it returns, and a storage
// fault stops the topology before anything wrong can be committed.
type State[V any] struct {
	m      *state.Map[V]
	keeper *state.Keeper
}

// OpenState opens a State. Call it in Open.
//
// It also serves a query of the state's name. A query by key gets the value or null.
// A query of all tasks gets a map from key to value, in which
// a key of several fields is a list.
func OpenState[V any](t *Task, spec StateSpec[V]) *State[V] {
	if spec.Merge != nil {
		t.t.Misuse(fmt.Errorf("state %q: only a Table can merge", spec.Name))
	}
	if spec.Packed {
		t.t.Misuse(fmt.Errorf("state %q: only a Table can be packed", spec.Name))
	}
	s := &State[V]{openState(t, spec, state.OpenMap[V]), t.t.Keeper}
	t.t.Serve(spec.Name, s.answer)
	return s
}

func (s *State[V]) answer(Value) (Value, error) {
	if s.keeper.HasKey {
		if v, found := s.Get(); found {
			return tuple.Of(&v)
		}
		return Value{}, nil
	}
	all := map[*Value]V{}
	for key, v := range s.All() {
		if len(key) == 1 {
			all[&key[0]] = v
		} else {
			all[new(tuple.List(key))] = v
		}
	}
	return tuple.Of(all)
}

// Get returns the value. After changing what it refers to, Set it again. If the
// hook fails or rejects its tuple before that, the change is undone.
//
// For this, Execute gets backups of the first 4 KiB of maps, slices and pointers
// that it reads. Once it has failed after reading more, its task backs up all that
// it reads, which is slow for large values. That first failure is undone by a
// rollback under exactly once. Under at least once it is logged and not undone.
func (s *State[V]) Get() (value V, found bool) { return s.m.Get() }

// Set replaces the value. The state keeps it, with all that it refers to, and soon
// replaces it with a copy, so that a short string keeps no large buffer alive.
func (s *State[V]) Set(value V) { s.m.Set(value) }

// Delete removes the value.
func (s *State[V]) Delete() { s.m.Delete() }

// All yields this task's keys and values in no order, each with its key in scope.
func (s *State[V]) All() iter.Seq2[Values, V] {
	return func(yield func(Values, V) bool) {
		defer restoreKey(s.keeper)()
		s.m.All(func(key tuple.Key, v V) bool {
			s.keeper.Key, s.keeper.HasKey = key, true
			return yield(key.Values(), v)
		})
	}
}

func restoreKey(k *state.Keeper) func() {
	key, had := k.Key, k.HasKey
	return func() { k.Key, k.HasKey = key, had }
}

// A Table holds, for each key, values under subkeys that sort as bytes. One key
// can outgrow memory. In other ways it is like a [State].
type Table[V any] struct {
	// Only one of t and packed is set. Through an interface, each scan would allocate.
	t      *state.Table[V]
	packed *state.Packed[V]
	keeper *state.Keeper
}

// OpenTable opens a Table. Call it in Open.
//
// It also serves a query of the table's name. The query must have keys, and each
// answer is a map from subkey to value.
func OpenTable[V any](t *Task, spec StateSpec[V]) *Table[V] {
	table := &Table[V]{keeper: t.t.Keeper}
	if spec.Packed {
		table.packed = openState(t, spec, state.OpenPacked[V])
	} else {
		table.t = openState(t, spec, state.OpenTable[V])
	}
	t.t.Serve(spec.Name, func(Value) (Value, error) {
		entries := map[string]V{}
		for subkey, v := range table.Scan("", "") {
			entries[subkey] = v
		}
		return tuple.Of(entries)
	})
	return table
}

// Get returns the value under a subkey.
func (t *Table[V]) Get(subkey string) (value V, found bool) {
	if t.packed != nil {
		return t.packed.Get(subkey)
	}
	return t.t.Get(subkey)
}

// Set replaces the value under a subkey.
func (t *Table[V]) Set(subkey string, value V) {
	if t.packed != nil {
		t.packed.Set(subkey, value)
	} else {
		t.t.Set(subkey, value)
	}
}

// Merge adds delta to the value under a subkey, with [StateSpec.Merge]. It never
// reads the disk, so it stays fast when the keys outgrow the cache.
func (t *Table[V]) Merge(subkey string, delta V) {
	if t.packed != nil {
		t.keeper.Misuse(state.ErrNoMerge)
	} else {
		t.t.Add(subkey, delta)
	}
}

// Delete removes a subkey.
func (t *Table[V]) Delete(subkey string) {
	if t.packed != nil {
		t.packed.Delete(subkey)
	} else {
		t.t.Delete(subkey)
	}
}

// Scan yields the subkeys in [from, to) in order; an empty to means no upper bound. It
// evicts nothing from the cache, and the loop may change the table.
func (t *Table[V]) Scan(from, to string) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) { t.scan(from, to, yield) }
}

func (t *Table[V]) scan(from, to string, yield func(string, V) bool) {
	if t.packed != nil {
		t.packed.Scan(from, to, yield)
	} else {
		t.t.Scan(from, to, yield)
	}
}

// Keys yields this task's keys that have an entry, each with its key in scope.
func (t *Table[V]) Keys() iter.Seq[Values] {
	return func(yield func(Values) bool) {
		defer restoreKey(t.keeper)()
		visit := func(key tuple.Key) bool {
			t.keeper.Key, t.keeper.HasKey = key, true
			return yield(key.Values())
		}
		if t.packed != nil {
			t.packed.Keys(visit)
		} else {
			t.t.Keys(visit)
		}
	}
}

// Key returns the key in scope, or nil.
func (t *Task) Key() Values {
	if k := t.t.Keeper; k != nil && k.HasKey {
		if tuple.Plain(k.Key.Text) { // The values of any other key are copies already.
			return Values{tuple.String(strings.Clone(k.Key.Text))}
		}
		return k.Key.Values()
	}
	return nil
}

// SetKey puts a key in scope until the hook returns, and reports whether this
// task owns it. If it does not, no key is in scope. A key of several fields, or
// the empty key of the global grouping, is a [Values].
func (t *Task) SetKey(key any) bool {
	k := t.t.Keeper
	parsed, err := task.KeyOf(key)
	if k == nil {
		err = errNotKeyed
	}
	if err != nil {
		t.t.Misuse(err)
		return false
	}
	k.Key, k.HasKey = parsed, k.Owns(parsed)
	return k.HasKey
}
