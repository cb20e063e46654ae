package broker

import (
	"context"
	"slices"
	"time"

	"github.com/gust-stream/gust/drpc/internal/call"
)

// A Guard is a [Provider] that may promise to fail a read-only request rather than change state.
type Guard interface{ ObeysReadOnly() bool }

func obeysReadOnly(p Provider) bool {
	guard, ok := p.(Guard)
	return ok && guard.ObeysReadOnly()
}

// An access says what a call may do, and so who may take it.
type access uint8

const (
	readWrite access = iota
	readOnly         // Only a provider that obeys ReadOnly may take the call.
	trusted          // The call is read-only, but anyone may take it.
)

// A Reading is the answer to a call that changed nothing.
type Reading struct {
	call.Answer
	// Start differs between two readings if the function's topology has started again between them.
	Start int64
}

// Read makes a call that must not change state. Unless the function is trusted, the call
// fails rather than reach a poller or a provider that cannot promise that. It also fails
// early while nobody serves the function, so that a watcher is told of that.
func (b *Broker) Read(ctx context.Context, function, args string, isTrusted bool) (Reading, *call.Error) {
	access := readOnly
	if isTrusted {
		access = trusted
	}
	t, err := b.run(ctx, function, args, access, 0)
	if err != nil {
		return Reading{}, err
	}
	return Reading{t.answer, t.start}, nil
}

// pushed reports whether any provider takes the function's calls.
func (f *function) pushed() bool {
	return slices.ContainsFunc(f.subscriptions, func(s *subscription) bool { return s.window > 0 })
}

// failIfUnserved fails a queued read-only call if no topology serves its function now.
func (d *dispatcher) failIfUnserved(t *ticket, now time.Time) {
	f := t.function
	if t.queued != nil && t.access != readWrite && !f.pushed() && now.Sub(f.lastPoll) >= unknownAfter {
		d.abandon(t, call.Refusef(call.Interrupted, "no topology serves %q now; it may be restarting", f.name))
	}
}

func mayWrite(function string) *call.Error {
	return call.Refusef(call.NotWatchable, "function %q is served by a poller or by a worker of an older release, so the server cannot keep a watch from changing state: "+
		"if the function only reads, add it to the server's drpc.watch.trusted", function)
}
