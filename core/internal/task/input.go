package task

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/gust-stream/gust/core/internal/graph"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// An Input is a received tuple.
type Input struct {
	Edge   *graph.Edge
	Number int // Number is the same as Edge.Input.
	Sender int // Sender is a task id.
	Values []tuple.Value
	Letter uint64 // Letter is not 0 if the tuple is a replayed dead letter. See [ReplayNote].
}

// Named returns the values by field name.
func (in *Input) Named() map[string]tuple.Value { return named(in.Edge.Source().Fields, in.Values) }

func named(fields []tuple.Field, row []tuple.Value) map[string]tuple.Value {
	byName := make(map[string]tuple.Value, len(row))
	for i, v := range row {
		byName[fields[i].Name] = v
	}
	return byName
}

func (in *Input) String() string { return ShowTuple(in.Edge.From.ID, in.Edge.Source(), in.Values) }

// ShowTuple returns a tuple in words, for a [Failure] or a log.
func ShowTuple(source string, stream *graph.Stream, row []tuple.Value) string {
	return fmt.Sprintf("%s from %q", tuple.Show(stream.Fields, row), source)
}

// A Cursor is a place in a batch.
type Cursor struct{ row, value, anchor int }

// Done reports whether every row of b has been executed.
func (c *Cursor) Done(b *tuple.Batch) bool { return c.row == len(b.Rows) }

// blankLast clears the edges of the row before the cursor, so that acking that row has no effect.
func (c *Cursor) blankLast(b *tuple.Batch) {
	for i := c.anchor - int(b.Rows[c.row-1].Anchors); i < c.anchor; i++ {
		b.Anchors[i].Edge = 0
	}
}

// Execute runs the bolt on the rows of b from the cursor. It returns early when
// the goroutine has other work to do, and after a panic. This loop is
// the engine's cost per tuple.
//
// The edges of a row's children are XORed into the row's anchors in the batch. All anchors are acked
// together at the end. The anchors of a row that failed, was rejected or is held are cleared first.
func (t *Task) Execute(b *tuple.Batch, c *Cursor) {
	defer t.leave(b, c, *c)
	if c.row == 0 && t.Keeper != nil {
		t.Keeper.Warm(b)
	}
	if len(t.inputs) == 1 && len(b.Anchors) == 0 && t.Keeper == nil {
		t.executePlain(b, c)
		return
	}
	for c.row < len(b.Rows) && t.executeRun(b, c) {
	}
}

// Expire fails the rows of b from the cursor on as timed out, and returns how many it failed.
// It stops at a row that is in no tree, since nothing would replay that row.
func (t *Task) Expire(b *tuple.Batch, c *Cursor) int {
	first := *c
	for !c.Done(b) && b.Rows[c.row].Anchors > 0 {
		row := b.Rows[c.row]
		*c = Cursor{c.row + 1, c.value + t.inputs[row.Input].width, c.anchor + int(row.Anchors)}
	}
	rows := c.row - first.row
	if rows > 0 {
		t.Failed += int64(rows)
		failure, in := t.Failure(ErrTimeout), t.inputs[b.Rows[first.row].Input]
		// The first tuple stands for all.
		failure.Tuple = ShowTuple(in.edge.From.ID, in.edge.Source(), b.Values[first.value:][:in.width])
		t.Host.Fail(t, failure, b.Anchors[first.anchor:c.anchor])
	}
	return rows
}

// executePlain is a faster executeRun for a bolt with one input and no state, and a batch with no
// anchors. It never reads the rows' headers, which saves one cache line in five.
func (t *Task) executePlain(b *tuple.Batch, c *Cursor) {
	width, execute, attention := t.inputs[0].width, t.Hooks.Execute, &t.Inbox.Attention
	t.In.Edge, t.In.Number = t.inputs[0].edge, 0
	for values, rows := b.Values, len(b.Rows); c.row < rows; {
		at := c.row * width
		t.In.Values = values[at : at+width : at+width]
		t.effects = t.Emitted
		c.row++
		if err := execute(&t.In); err != nil || t.unusual {
			t.conclude(err)
		}
		if attention.Load() {
			return
		}
	}
}

// executeRun executes consecutive rows from the same input, and reports whether to continue.
func (t *Task) executeRun(b *tuple.Batch, c *Cursor) bool {
	number := b.Rows[c.row].Input
	in, keeper, execute, attention := &t.inputs[number], t.Keeper, t.Hooks.Execute, &t.Inbox.Attention
	t.In.Edge, t.In.Number = in.edge, int(number)
	for _, row := range b.Rows[c.row:] {
		if row.Input != number {
			break
		}
		next := Cursor{c.row + 1, c.value + in.width, c.anchor + int(row.Anchors)}
		t.In.Values = b.Values[c.value:next.value:next.value]
		t.anchors = b.Anchors[c.anchor:next.anchor]
		*c = next
		t.effects = t.Emitted
		if keeper != nil {
			t.scope(in, row.Hash)
		}
		if err := execute(&t.In); err != nil || t.unusual {
			t.conclude(err)
			c.blankLast(b)
		}
		if attention.Load() || keeper != nil && keeper.Full() {
			return false
		}
	}
	return true
}

// scope puts the key of the current tuple in scope.
func (t *Task) scope(in *input, hash uint32) {
	k := t.Keeper
	k.Written, k.Lent = false, false
	k.HasKey, k.Key.Hash = in.hasKey, hash
	var lone bool
	if in.keyAt >= 0 {
		k.Key.Text, lone = tuple.LoneKey(t.In.Values[in.keyAt])
	}
	if !lone && in.hasKey {
		k.Key.Text = tuple.KeyText(t.In.Values, in.edge.Keys, &t.keyText)
	}
}

func (t *Task) leave(b *tuple.Batch, c *Cursor, first Cursor) {
	if p := recover(); p != nil {
		t.reached = nil
		t.conclude(&Panic{p, debug.Stack()})
		c.blankLast(b)
	}
	t.Executed += int64(c.row - first.row)
	t.ack(b.Anchors[first.anchor:c.anchor])
	t.In.Edge, t.In.Values, t.anchors = nil, nil, nil
	t.ClearKey()
}

// conclude ends the Execute of a tuple that failed, caused a misuse, or is held.
func (t *Task) conclude(err error) {
	if t.misuse != nil && (err == nil || t.rejecting) && !IsFatal(err) {
		err = t.misuse
	}
	if t.rejecting {
		t.setRejecting(false)
	}
	if err != nil && t.Keeper != nil && !t.Keeper.Undo() {
		err = t.failedWithoutBackup(err)
	}
	held := t.holding
	effects := t.Emitted != t.effects || t.Keeper != nil && t.Keeper.Written
	t.misuse, t.holding, t.unusual = nil, nil, false
	if held != nil {
		// The tuple may be rejected later, when the backups are gone, so check for changes now.
		held.effects = effects || t.Keeper != nil && t.Plan.Settings.ExactlyOnce && t.Keeper.ChangedInPlace()
		if err == nil {
			return
		}
		held.claimed.Store(true)
		defer held.release()
	}
	t.settle(&t.In, t.anchors, err, effects)
}

// failedWithoutBackup handles the error of a tuple that may have changed a large value
// in place. This happens only once for a task, because the task backs up every value from then on.
func (t *Task) failedWithoutBackup(err error) error {
	exactlyOnce := t.Plan.Settings.ExactlyOnce
	if IsFatal(err) || exactlyOnce && !IsRejection(err) {
		return err // The whole attempt is discarded.
	}
	t.Keeper.BackUpAll.Store(true)
	t.Logger.Warn("a tuple failed after reading a large value of state, which it may have changed in place; "+
		"this task now copies each value that it reads, so a Table of small values would be faster", "error", err, "undone", exactlyOnce)
	if exactlyOnce {
		return fmt.Errorf("rejected after reading a large value of state; one rollback undoes any change to it: %s", err.Error())
	}
	return err
}

// setRejecting keeps a tuple that the engine is going to reject from emitting or changing state. Such
// an effect would turn the rejection into a failure, which every replay would repeat.
func (t *Task) setRejecting(rejecting bool) {
	t.rejecting, t.muted, t.Keeper.ReadOnly = rejecting, rejecting, rejecting
}

func (t *Task) settle(in *Input, anchors []tuple.Anchor, err error, effects bool) {
	if effects && err != nil && IsRejection(err) && !errors.As(err, new(Undone)) && t.Plan.Settings.ExactlyOnce && !t.Node.Transient {
		err = fmt.Errorf("rejected after emitting or changing state, which cannot be undone: %s", err.Error())
	}
	switch {
	case err == nil:
		t.ack(anchors)
	case IsRejection(err) && in.Letter != 0:
		t.rejectedAgain(in, err)
	case IsRejection(err):
		t.DeadLetter(&DeadLetter{
			Component: t.Node.ID, Task: t.ID, Input: in.Edge, Source: in.Edge.From, Stream: in.Edge.Source(), Values: in.Values, Cause: err.Error(),
		}, anchors)
		t.ack(anchors)
	default:
		t.Failed++
		t.Host.Fail(t, &Failure{Component: t.Node.ID, Task: t.ID, Tuple: in.String(), Err: err}, anchors)
	}
}
