// Package broker is the core of a DRPC server. It queues calls by function, and pushes them to providers or
// hands them to pollers. It knows no protocol. The dispatcher makes the decisions, and the Broker adds the lock
// and the clock.
package broker

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/gust-stream/gust/drpc/internal/alarm"
	"github.com/gust-stream/gust/drpc/internal/call"
)

// Config sets a broker's limits.
type Config struct {
	// Timeout applies to calls that have no deadline.
	Timeout time.Duration
	// MaxQueued bounds the calls that wait for each function.
	MaxQueued int
	// MaxArgs bounds a call's arguments, in bytes.
	MaxArgs int
	Log     *slog.Logger
}

// unknownAfter is how long a call waits for a function that nobody has offered.
// It is longer than a link takes to reconnect, so that a restarted server fails no call.
const unknownAfter = 2 * time.Second

// A Broker is safe for concurrent use.
type Broker struct {
	config Config
	// stopped is closed when the remaining callers must give up.
	stopped chan struct{}
	clock   *alarm.Clock

	mu         sync.Mutex
	dispatcher *dispatcher
	// drained is set by Close while calls are open, and is closed when the last one is settled.
	drained chan struct{}
}

// New returns an empty broker.
func New(config Config) *Broker {
	return &Broker{config: config, dispatcher: newDispatcher(config.MaxQueued, time.Now().UnixNano()), stopped: make(chan struct{}), clock: new(alarm.Clock)}
}

// MaxArgs returns the limit on a call's arguments, in bytes.
func (b *Broker) MaxArgs() int { return b.config.MaxArgs }

// Timeout returns the time-out of calls that have no deadline.
func (b *Broker) Timeout() time.Duration { return b.config.Timeout }

// ArgsTooLarge returns the error for arguments that are over the limit, and counts the refused call.
func (b *Broker) ArgsTooLarge(function string) *call.Error {
	return b.Refuse(function, call.Refusef(call.TooLarge, "the arguments to %q are too large: drpc.max_buffer_size is %d bytes", function, b.config.MaxArgs))
}

// Call waits for a function's answer until the timeout passes or ctx ends. A timeout of 0 means the default.
func (b *Broker) Call(ctx context.Context, function, args string, timeout time.Duration) (call.Answer, *call.Error) {
	t, err := b.run(ctx, function, args, readWrite, timeout)
	if err != nil {
		return call.Answer{}, err
	}
	return t.answer, nil
}

// Check returns an error if the name is invalid or the arguments are too large, and counts the refused call.
func (b *Broker) Check(function, args string) *call.Error {
	if err := call.CheckName(function); err != nil {
		return b.Refuse(function, call.Refusef(call.Unknown, "%v", err))
	}
	if len(args) > b.config.MaxArgs {
		return b.ArgsTooLarge(function)
	}
	return nil
}

// run makes a call, and returns it once it is settled.
func (b *Broker) run(ctx context.Context, function, args string, access access, timeout time.Duration) (*ticket, *call.Error) {
	if err := b.Check(function, args); err != nil {
		return nil, err
	}
	if timeout == 0 {
		timeout = b.config.Timeout
	}
	now := time.Now()
	b.mu.Lock()
	t, err := b.dispatcher.submit(function, args, access, now.Add(timeout), now)
	if err != nil {
		b.unlock()
		return nil, b.Refuse(function, err)
	}
	b.unlockFor(t.done)
	// A caller with a short deadline should still learn that the name is wrong.
	b.await(ctx, t, now.Add(min(unknownAfter, timeout*9/10)))
	return t, t.err
}

// await returns once t is settled. At checkAt, it checks that somebody serves the function.
func (b *Broker) await(ctx context.Context, t *ticket, checkAt time.Time) {
	select {
	case <-t.done:
		return
	default:
	}
	due := make(chan struct{}, 1)
	ring := func() { due <- struct{}{} }
	next := b.clock.Set(checkAt, ring)
	defer func() { next.Stop() }()
	for checked := false; ; checked = true {
		var err *call.Error
		select {
		case <-t.done:
			return
		case <-b.stopped:
			err = call.ShuttingDown()
		case <-ctx.Done():
			err = call.TimedOut()
			if errors.Is(ctx.Err(), context.Canceled) {
				err = call.CallerLeft()
			}
		case <-due:
			if checked {
				err = call.TimedOut()
			} else {
				next = b.clock.Set(t.deadline, ring)
			}
		}
		b.mu.Lock()
		if err != nil {
			b.dispatcher.abandon(t, err)
		} else {
			b.dispatcher.failIfUnknown(t, time.Now())
			b.dispatcher.failIfUnserved(t, time.Now())
		}
		b.unlock()
	}
}

// unlock releases the lock. It first wakes Close if the last open call has been settled. Afterwards it sends a
// call that a provider has queued.
func (b *Broker) unlock() { b.unlockFor(nil) }

// unlockFor is unlock for a goroutine that will then wait for settled. See [Flusher].
func (b *Broker) unlockFor(settled <-chan struct{}) {
	if b.drained != nil && b.dispatcher.open == 0 {
		close(b.drained)
		b.drained = nil
	}
	unflushed := b.dispatcher.unflushed
	b.dispatcher.unflushed = nil
	b.mu.Unlock()
	if unflushed != nil {
		unflushed.Flush(settled)
	}
}

// Functions lists the functions that are served, or were until recently.
func (b *Broker) Functions() []string {
	b.mu.Lock()
	defer b.unlock()
	return b.dispatcher.names(time.Now())
}

// Fetch hands a poller a waiting call. Its ID is 0 if there is none.
func (b *Broker) Fetch(function string) (call.Request, error) {
	if err := call.CheckName(function); err != nil {
		return call.Request{}, err
	}
	b.mu.Lock()
	defer b.unlock()
	t, err := b.dispatcher.fetch(function, time.Now())
	switch {
	case err != nil:
		return call.Request{}, err
	case t == nil:
		return call.Request{}, nil
	}
	return call.Request{ID: t.id, Args: t.args}, nil
}

// ReplyPolled settles a fetched call.
func (b *Broker) ReplyPolled(id int64, answer call.Answer, err *call.Error) {
	b.mu.Lock()
	defer b.unlock()
	b.dispatcher.replyPolled(id, answer, err)
}

// Close fails the queued calls at once, and those under way after a grace
// period. Call it once.
func (b *Broker) Close(grace time.Duration) {
	drained := make(chan struct{})
	b.mu.Lock()
	b.dispatcher.close()
	b.drained = drained
	b.unlock()
	select {
	case <-drained:
	case <-time.After(grace):
	}
	close(b.stopped)
	<-drained
}

// A Subscription is one provider's registration for a function's calls.
type Subscription struct {
	broker       *Broker
	subscription *subscription
}

// Attach begins to push a function's calls to a provider, at most window at a time.
func (b *Broker) Attach(function string, window int, provider Provider) (*Subscription, error) {
	if err := call.CheckName(function); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.unlock()
	s, err := b.dispatcher.attach(function, window, provider, time.Now())
	if err != nil {
		return nil, err
	}
	return &Subscription{b, s}, nil
}

// Reply settles a call, with an error unless err is nil.
func (s *Subscription) Reply(id int64, answer call.Answer, err *call.Error) {
	s.broker.mu.Lock()
	defer s.broker.unlock()
	s.broker.dispatcher.reply(s.subscription, id, answer, err, time.Now())
}

// Return withdraws the subscription, and gives back a call that was not started.
func (s *Subscription) Return(id int64) {
	s.broker.mu.Lock()
	defer s.broker.unlock()
	s.broker.dispatcher.giveBack(s.subscription, id, time.Now())
	s.broker.reviewSharing(s.subscription.function)
}

// Withdraw stops the pushing of calls. The calls that were already pushed can still be answered.
func (s *Subscription) Withdraw() {
	s.broker.mu.Lock()
	defer s.broker.unlock()
	s.subscription.window = 0
	s.broker.reviewSharing(s.subscription.function)
}

// Close ends the subscription, and fails the calls that its provider has not answered.
func (s *Subscription) Close() {
	s.broker.mu.Lock()
	defer s.broker.unlock()
	s.broker.dispatcher.detach(s.subscription, time.Now())
	s.broker.reviewSharing(s.subscription.function)
}
