package task

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gust-stream/gust/core/internal/tuple"
)

// A Query is core.Query, which documents it.
type Query struct {
	Component string
	Name      string
	Keys      []any
	Args      any
}

// An Answer is core.Answer, which documents it.
type Answer struct {
	Value      tuple.Value
	Task       int
	At         time.Time
	Checkpoint uint64
	Attempt    uint32
}

// A Handler answers one kind of query.
type Handler func(args tuple.Value) (tuple.Value, error)

// Serve registers a handler under a name.
func (t *Task) Serve(name string, h Handler) {
	if t.handlers[name] != nil {
		t.Misuse(fmt.Errorf("two states or queries are named %q", name))
	}
	t.handlers[name] = h
}

// Answer runs a handler with key, which may be nil, in scope. The handler can
// neither emit nor change state, so its error harms nothing.
func (t *Task) Answer(name string, key *tuple.Key, args tuple.Value) (answer tuple.Value, err error) {
	h := t.handlers[name]
	if h == nil {
		return answer, fmt.Errorf("no query is named %q; there are %q", name, slices.Sorted(maps.Keys(t.handlers)))
	}
	defer t.Mute(t.Mute(true))
	if k := t.Keeper; k != nil {
		k.ReadOnly, k.Now = true, time.Now()
		defer func() { k.ReadOnly = false }()
		if key != nil {
			k.Key, k.HasKey = *key, true
		}
	}
	err = t.Guard(func() error {
		answer, err = h(args)
		return err
	})
	if err != nil {
		return tuple.Value{}, err
	}
	// Copy the answer, because it may refer to state that the task goes on changing.
	answer, _, err = tuple.Read(tuple.Append(nil, answer))
	return answer, err
}

// Row is core.Values: a tuple without a Go type, or a key of several fields.
type Row []tuple.Value

// KeyOf converts a Go value to a key.
func KeyOf(key any) (tuple.Key, error) {
	if row, ok := key.(Row); ok {
		return tuple.KeyOf(row), nil
	}
	v, err := tuple.Of(key)
	return tuple.KeyOf([]tuple.Value{v}), err
}

// Listen registers a receiver of messages under a name.
func (t *Task) Listen(name string, f func(tuple.Value) error) {
	if t.listeners[name] != nil {
		t.Misuse(fmt.Errorf("two listeners are named %q", name))
	}
	t.listeners[name] = f
}

// Hear passes a message to its listener.
func (t *Task) Hear(name string, message tuple.Value) error {
	if f := t.listeners[name]; f != nil {
		return f(message)
	}
	return fmt.Errorf("told %q, which it does not listen for", name)
}
