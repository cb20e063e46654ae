package drpc

import (
	"reflect"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc/internal/writes"
)

// An Input lets functions change state. It is a spout of T, inside the
// topology's guarantee, that emits what calls give it.
type Input[T any] struct {
	topology *core.Topology
	spout    *writes.Input
	fields   []core.Field
}

// NewInput adds such a spout, which never ends, to a topology.
func NewInput[T any](t *core.Topology, id string) *Input[T] {
	in := &Input[T]{topology: t, spout: &writes.Input{ID: id}, fields: core.FieldsOf[T]()}
	t.Spout(id, in.spout.Spout(in.fields))
	return in
}

// Into adds a bolt that is subscribed to the input, and may be given other sources too. When its Execute fails
// or panics on a call's tuple, the tuple is rejected, and [Input.Commit] returns the cause. So the bolt should
// check a tuple before it emits or changes state. Into also adds a small bolt that carries the cause back. Its id
// is the given id followed by "-rejections".
func (in *Input[T]) Into(id string, spec core.BoltSpec, grouping core.Grouping) *core.Component {
	in.topology.Bolt(id+"-rejections", writes.Rejections()).FromStream(id, core.DeadLetters, core.None())
	return in.topology.Bolt(id, in.spout.Guard(spec)).From(in.spout.ID, grouping)
}

// Commit emits items, and returns nil once a checkpoint that holds their effect
// has committed. It asks for that checkpoint at once. Under at least once, a
// restart may apply the items again.
//
// If a rollback comes first, none of them took effect, and the error is
// [ErrRolledBack]. A step that returns it unwrapped tells the caller that the
// call is safe to repeat, so do that only if the call has changed nothing else.
// If one item is rejected, the others may still take effect.
func (in *Input[T]) Commit(c *Call, items ...T) error { return in.write(c, items, true) }

// Send emits items without waiting for a checkpoint, so a rollback or a crash
// can lose them, and the caller may not learn of a rejection.
func (in *Input[T]) Send(c *Call, items ...T) error { return in.write(c, items, false) }

func (in *Input[T]) write(c *Call, items []T, durable bool) error {
	if len(items) == 0 {
		return nil
	}
	rows := make([][]core.Value, len(items))
	for i, item := range items {
		var err error
		if rows[i], err = in.row(item); err != nil {
			return err
		}
	}
	return in.spout.Write(c.at, rows, durable)
}

func (in *Input[T]) row(item T) ([]core.Value, error) {
	whole, err := core.ValueOf(&item)
	if err != nil || len(in.fields) == 1 && in.fields[0].Type == reflect.TypeFor[T]() {
		return []core.Value{whole}, err
	}
	var named map[string]core.Value
	if err := whole.Decode(&named); err != nil {
		return nil, err
	}
	row := make([]core.Value, len(in.fields))
	for i, field := range in.fields {
		row[i] = named[field.Name]
	}
	return row, nil
}
