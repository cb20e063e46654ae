// Package watch calls functions again and again on behalf of their watchers, and
// tells them what has changed.
//
// A watcher may skip any number of outcomes. So a rollback or a restart is not an
// outcome of its own: each answer carries counters, and a watcher compares them
// with those of the last answer that it took.
package watch

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gust-stream/gust/drpc/internal/broker"
	"github.com/gust-stream/gust/drpc/internal/call"
	"github.com/gust-stream/gust/internal/hub"
)

// MaxAnswer bounds a watched answer, in bytes. Each watch keeps one in memory.
const MaxAnswer = 4 << 20

// Config is drpc.WatchConfig, which documents it.
type Config struct {
	Interval                time.Duration
	MaxWatchers, MaxWatches int
	Trusted                 []string
}

// A Hub runs the watches of one server.
type Hub struct {
	broker *broker.Broker
	config Config
	feeds  hub.Hub[key, *outcome]
	open   context.Context
	close  context.CancelFunc
}

type key struct{ function, args string }

// NewHub returns a hub with no watches.
func NewHub(b *broker.Broker, config Config) *Hub {
	h := &Hub{broker: b, config: config}
	h.open, h.close = context.WithCancel(context.Background())
	return h
}

// Close ends every watcher's context.
func (h *Hub) Close() { h.close() }

// Size returns how many watchers and different watches there are.
func (h *Hub) Size() (watchers, watches int) { return h.feeds.Size() }

// An outcome is the result of one call.
type outcome struct {
	broker.Reading
	rollbacks int
	failure   *call.Error
	// event is encoded once for all watchers.
	event []byte
}

func (o *outcome) Failed() bool { return o.failure != nil }

// Same ignores AsOf, which differs in every call.
func (o *outcome) Same(other *outcome) bool {
	if o.failure != nil || other.failure != nil {
		return o.failure != nil && other.failure != nil && *o.failure == *other.failure
	}
	return o.Result == other.Result && o.Start == other.Start && o.rollbacks == other.rollbacks
}

// A poller makes the calls of one watch.
type poller struct {
	hub *Hub
	key
	last *outcome

	start int64
	// attempt is the newest attempt that an answer has read since start changed.
	attempt   int64
	rollbacks int
}

func (p *poller) poll(ctx context.Context) *outcome {
	if p.last != nil && Final(p.last.failure) {
		return p.last // Its watchers are leaving, and the function must not run again.
	}
	trusted := slices.Contains(p.hub.config.Trusted, p.function) || slices.Contains(p.hub.config.Trusted, "*")
	o := new(outcome)
	o.Reading, o.failure = p.hub.broker.Read(ctx, p.function, p.args, trusted)
	switch {
	case o.failure != nil:
	case len(o.Result) > MaxAnswer:
		o = &outcome{failure: call.Errorf(call.TooLarge, "the answer of %q is over %d bytes, which is the limit for a watch", p.function, MaxAnswer)}
	default:
		o.rollbacks = p.countRollbacks(o.Reading)
	}
	if p.last == nil || !o.Same(p.last) {
		o.event = o.encode()
		p.last = o
	}
	return p.last
}

// countRollbacks counts only a rise of the attempt, since topologies that share a function answer in turn.
func (p *poller) countRollbacks(r broker.Reading) int {
	if r.Start != p.start {
		p.start, p.attempt = r.Start, 0
	}
	attempt := call.AttemptOf(r.Answer)
	if p.attempt != 0 && attempt > p.attempt {
		p.rollbacks++
	}
	p.attempt = max(p.attempt, attempt)
	return p.rollbacks
}

// Final reports whether a call's error, which may be nil, ends its watch.
func Final(err *call.Error) bool { return err != nil && err.Kind == call.NotWatchable }

// A Watcher is one client's view of a watch. It belongs to one goroutine.
type Watcher struct {
	*hub.Viewer[*outcome]
	// Context ends with the client's own, or with the cause [call.ShuttingDown].
	Context context.Context
	release func()
	// answered is the last answer that Next has returned.
	answered *outcome
}

// Join adds a watcher. The caller must call [Watcher.Close].
func (h *Hub) Join(ctx context.Context, function, args string) (*Watcher, *call.Error) {
	if h.open.Err() != nil {
		return nil, call.Refusef(call.Shutdown, "%v", call.ShuttingDown())
	}
	if err := h.broker.Check(function, args); err != nil {
		return nil, err
	}
	p := &poller{hub: h, key: key{function, args}}
	limits := hub.Limits{Viewers: h.config.MaxWatchers, Feeds: h.config.MaxWatches}
	viewer, err := h.feeds.Join(limits, hub.Feed[key, *outcome]{Key: p.key, Every: h.config.Interval, Fetch: p.poll})
	switch {
	case errors.Is(err, hub.ErrTooManyViewers):
		return nil, call.Refusef(call.Overloaded, "the server has %d watchers, which is its drpc.watch.max.watchers", limits.Viewers)
	case err != nil:
		return nil, call.Refusef(call.Overloaded, "the server has %d different watches, which is its drpc.watch.max.watches", limits.Feeds)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(h.open, func() { cancel(call.ShuttingDown()) })
	return &Watcher{Viewer: viewer, Context: ctx, release: func() { stop(); cancel(nil) }}, nil
}

// Close ends the watcher, and the watch if it was the last.
func (w *Watcher) Close() {
	w.release()
	w.Leave()
}

// Refusal waits for the first outcome, and returns its error if the request is at fault. A client that resumes
// was accepted before, so only a final error refuses it: the topology may be restarting.
func (w *Watcher) Refusal(resumes bool) *call.Error {
	for _, o := range w.AwaitFirst(w.Context) {
		mistaken := o.failure.Kind == call.Unknown || o.failure.Kind == call.BadArgs
		if Final(o.failure) || mistaken && !resumes {
			return o.failure
		}
	}
	return nil
}

// Next returns the newest outcome, unless it has returned that before.
func (w *Watcher) Next() (notice Notice, ok bool) {
	outcomes := w.Take()
	if len(outcomes) == 0 {
		return Notice{}, false
	}
	o := outcomes[0]
	notice = Notice{Update: Update{Answer: o.Answer}, Failure: o.failure, Final: Final(o.failure), event: o.event}
	if o.failure != nil {
		return notice, true
	}
	if w.answered != nil {
		notice.Restarted, notice.RolledBack = o.Start != w.answered.Start, o.rollbacks != w.answered.rollbacks
	}
	w.answered = o
	return notice, true
}
