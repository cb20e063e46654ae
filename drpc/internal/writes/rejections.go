package writes

import (
	"fmt"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc/internal/call"
	"github.com/gust-stream/gust/drpc/internal/steps"
)

// Guard returns a bolt whose errors on the input's tuples are rejections. Otherwise one call's bad tuple would
// cause a rollback, which would fail all other calls.
func (in *Input) Guard(spec core.BoltSpec) core.BoltSpec {
	open := spec.Open
	if open == nil {
		return spec
	}
	spec.Open = func(t *core.Task) (core.Bolt, error) {
		bolt, err := open(t)
		if execute := bolt.Execute; execute != nil {
			bolt.Execute = func(tuple *core.Tuple) error {
				if tuple.Source() == in.ID {
					return rejecting(execute, tuple)
				}
				return execute(tuple)
			}
		}
		return bolt, err
	}
	return spec
}

func rejecting(execute func(*core.Tuple) error, tuple *core.Tuple) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = core.Reject(fmt.Errorf("panic: %v", p))
		}
	}()
	return core.Reject(execute(tuple))
}

// Rejections returns the bolt that tells calls of their dead letters. It waits until the call has been told, so
// that the rejection arrives before the next checkpoint.
func Rejections() core.BoltSpec {
	return core.BoltSpec{Open: func(t *core.Task) (core.Bolt, error) {
		return core.Bolt{Execute: core.Each(t, func(letter core.DeadLetter) error {
			component, ticket := letter.Values[componentField], letter.Values[ticketField]
			var mailbox steps.Mailbox
			if ticket.IsNull() || component.Decode(&mailbox.Component) != nil || ticket.Decode(&mailbox.Ticket) != nil {
				return nil // The tuple did not come from a call.
			}
			return mailbox.Reject(t, &call.Error{Kind: call.Failed, Component: letter.Component, Message: letter.Cause})
		})}, nil
	}}
}
