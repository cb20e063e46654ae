package core

import (
	"context"
	"fmt"

	"github.com/gust-stream/gust/core/internal/task"
	"github.com/gust-stream/gust/core/internal/tuple"
)

// A Query reads from running tasks. It goes ahead of queued tuples and does not wait
// for a barrier. So it sees live state, which a rollback can undo. During
// a rollback it waits. Its fields are:
//
//	Component string // The component whose tasks are asked.
//	Name      string // The name of a state, or a name given to Serve.
//	Keys      []any  // Each key's owner is asked, with the key in scope. With nil, every task is asked.
//	Args      any    // The argument of the handler.
type Query = task.Query

// An Answer is one task's reply to a [Query]. Its fields are:
//
//	Value      Value
//	Task       int       // The task that answered.
//	At         time.Time // The time of the answer.
//	Checkpoint uint64    // The last checkpoint committed by that time, or 0.
//	Attempt    uint32    // It grows each time that state is restored, as in a rollback. It is 0 without checkpoints.
type Answer = task.Answer

// A Querier is a [Task], or a run of package worker.
type Querier interface {
	// Query returns one answer for each key, or for each task, in order. It returns
	// all of the answers or none.
	Query(ctx context.Context, q Query) ([]Answer, error)
}

// Query implements [Querier]. When a hook calls it, the task is blocked until it returns.
// So a hook must not ask its own component, or a component that it is chained to.
func (t *Task) Query(ctx context.Context, q Query) ([]Answer, error) { return t.t.Host.Query(ctx, q) }

// Serve answers the queries of one name. Call it in Open. The handler runs on
// the task's goroutine between tuples. It can read state, but it cannot change
// state or emit. Its error or panic fails only that query.
func Serve[Args, Result any](t *Task, name string, handler func(Args) (Result, error)) {
	t.t.Serve(name, func(v Value) (Value, error) {
		var args Args
		if err := v.Decode(&args); err != nil {
			return Value{}, fmt.Errorf("arguments: %w", err)
		}
		result, err := handler(args)
		if err != nil {
			return Value{}, err
		}
		return tuple.Of(&result)
	})
}

// Ask runs a query and decodes the values of its answers.
func Ask[Result any](ctx context.Context, from Querier, q Query) ([]Result, error) {
	answers, err := from.Query(ctx, q)
	if err != nil {
		return nil, err
	}
	results := make([]Result, len(answers))
	for i, a := range answers {
		if err := a.Value.Decode(&results[i]); err != nil {
			return nil, fmt.Errorf("query %q of %q: %w", q.Name, q.Component, err)
		}
	}
	return results, nil
}

// Tell sends a message to a task's listener of that name, without waiting. It is
// for replies and cancellations, which go against the flow of tuples. Messages
// keep their order, need no credit and belong to no checkpoint. A message for a task
// that has ended or is restarting is lost.
func (t *Task) Tell(task int, name string, message any) error {
	v, err := tuple.Of(message)
	if err == nil {
		t.t.Host.Tell(task, name, v)
	}
	return err
}

// Listen receives what [Task.Tell] sends under a name. Call it in Open. f runs
// as if given to [Task.Post].
func Listen[Message any](t *Task, name string, f func(Message) error) {
	t.t.Listen(name, func(v Value) error {
		var message Message
		if err := v.Decode(&message); err != nil {
			return fmt.Errorf("message %q: %w", name, err)
		}
		return f(message)
	})
}
