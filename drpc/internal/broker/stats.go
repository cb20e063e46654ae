package broker

import (
	"slices"
	"time"

	"github.com/gust-stream/gust/drpc/internal/call"
)

// Outcomes are the ways in which a call can end. An unknown kind from a provider counts as failed.
var Outcomes = [...]call.Kind{
	call.OK, call.Failed, call.BadArgs, call.Unknown, call.Denied, call.TooLarge,
	call.Overloaded, call.Timeout, call.Shutdown, call.Unreachable, call.Interrupted, call.RolledBack, call.NotWatchable,
}

// Ended counts calls, in the order of [Outcomes].
type Ended [len(Outcomes)]int64

// Stats holds one function's counts of calls.
type Stats struct {
	// Function is "" for all names that nobody serves, since callers can make up any number of names.
	Function          string
	Ended             Ended
	Queued, Providers int
	// Running counts the calls that providers are working on.
	Running int
	// Direct counts those of the ended calls that went straight to a provider.
	Direct int64
}

// count records how a call to f has ended. f is nil for an unknown name.
func (d *dispatcher) count(f *function, err *call.Error) {
	ended, outcome := &d.unknownEnded, 0
	if f != nil && !f.seen.IsZero() {
		ended = &f.ended
	}
	if err != nil {
		outcome = max(1, outcomeOf(err.Kind))
	}
	ended[outcome]++
}

// outcomeOf returns a kind's index in [Outcomes].
func outcomeOf(kind call.Kind) int {
	if i := slices.Index(Outcomes[:], kind); i >= 0 {
		return i
	}
	return outcomeOf(call.Failed)
}

// Refuse counts a call that has failed before it could be queued, and returns its error.
func (b *Broker) Refuse(function string, err *call.Error) *call.Error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.dispatcher.count(b.dispatcher.functions[function], err)
	return err
}

// Stats returns an entry for each of [Broker.Functions], and one entry for all other names.
func (b *Broker) Stats() []Stats {
	b.mu.Lock()
	defer b.mu.Unlock()
	now, all := time.Now(), []Stats{{Ended: b.dispatcher.unknownEnded}}
	for name, f := range b.dispatcher.functions {
		if !f.known(now) {
			all[0].Queued += f.queue.Len()
			continue
		}
		stats := Stats{Function: name, Ended: f.ended, Queued: f.queue.Len(), Providers: len(f.subscriptions), Direct: f.endedDirect}
		for _, s := range f.subscriptions {
			stats.Running += s.load()
		}
		all = append(all, stats)
	}
	return all
}

// Closed reports whether the broker refuses new calls.
func (b *Broker) Closed() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.dispatcher.closed
}
