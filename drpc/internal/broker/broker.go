// Package broker is the heart of a DRPC server: it queues calls by function and
// hands them to providers, which have them pushed, or to pollers. It knows no
// protocol. The ledger decides; the Broker adds the lock and the clock.
package broker

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/gust-stream/gust/drpc/internal/call"
)

// Config sets a broker's limits.
type Config struct {
	Timeout   time.Duration // for calls that bring no deadline
	MaxQueued int           // waiting calls per function
	MaxArgs   int           // bytes
	Log       *slog.Logger
}

// unknownAfter is how long a call waits for a function that nobody has offered.
// It outlasts a link's redialling, so that a restarted server fails no call.
const unknownAfter = 2 * time.Second

// A Broker is safe for concurrent use.
type Broker struct {
	config  Config
	stopped chan struct{} // closed when the remaining callers must give up

	mu      sync.Mutex
	ledger  *ledger
	drained chan struct{} // set by Close while calls are open
}

// New returns an empty broker.
func New(config Config) *Broker {
	return &Broker{config: config, ledger: newLedger(config.MaxQueued, time.Now().UnixNano()), stopped: make(chan struct{})}
}

// MaxArgs returns the limit on a call's arguments, in bytes.
func (b *Broker) MaxArgs() int { return b.config.MaxArgs }

// ArgsTooLarge counts and returns the refusal of arguments over the limit.
func (b *Broker) ArgsTooLarge(function string) *call.Error {
	return b.Refuse(function, call.Refusef(call.TooLarge, "the arguments to %q are too large: drpc.max_buffer_size is %d bytes", function, b.config.MaxArgs))
}

// Call waits for a function's answer, for timeout, or for the default if that
// is 0, or until ctx ends.
func (b *Broker) Call(ctx context.Context, function, args string, timeout time.Duration) (call.Answer, *call.Error) {
	t, err := b.run(ctx, function, args, readWrite, timeout)
	if err != nil {
		return call.Answer{}, err
	}
	return t.answer, nil
}

// Check counts and returns the refusal of a name or of arguments that no call may have.
func (b *Broker) Check(function, args string) *call.Error {
	if err := call.CheckName(function); err != nil {
		return b.Refuse(function, call.Refusef(call.Unknown, "%v", err))
	}
	if len(args) > b.config.MaxArgs {
		return b.ArgsTooLarge(function)
	}
	return nil
}

// run returns the settled ticket of a call, or its error.
func (b *Broker) run(ctx context.Context, function, args string, access access, timeout time.Duration) (*ticket, *call.Error) {
	if err := b.Check(function, args); err != nil {
		return nil, err
	}
	if timeout == 0 {
		timeout = b.config.Timeout
	}
	now := time.Now()
	b.mu.Lock()
	t, err := b.ledger.submit(function, args, access, now.Add(timeout), now)
	b.mu.Unlock()
	if err != nil {
		return nil, b.Refuse(function, err)
	}
	b.await(ctx, t, timeout)
	return t, t.err
}

// await returns once t is settled.
func (b *Broker) await(ctx context.Context, t *ticket, timeout time.Duration) {
	// A short deadline should still hear that the name is wrong.
	timer := time.NewTimer(min(unknownAfter, timeout*9/10))
	defer timer.Stop()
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
				err = call.Errorf(call.Interrupted, "the caller left")
			}
		case <-timer.C:
			if checked {
				err = call.TimedOut()
			}
			timer.Reset(time.Until(t.deadline))
		}
		b.mu.Lock()
		if err != nil {
			b.ledger.abandon(t, err)
		} else {
			b.ledger.failIfUnknown(t, time.Now())
			b.ledger.failIfUnserved(t, time.Now())
		}
		b.unlock()
	}
}

// unlock ends a step that may have settled the last call that Close waits for.
func (b *Broker) unlock() {
	if b.drained != nil && b.ledger.open == 0 {
		close(b.drained)
		b.drained = nil
	}
	b.mu.Unlock()
}

// Functions lists the functions that are served, or were until lately.
func (b *Broker) Functions() []string {
	b.mu.Lock()
	defer b.unlock()
	return b.ledger.names(time.Now())
}

// Fetch hands a poller a waiting call. Its ID is 0 if there is none.
func (b *Broker) Fetch(function string) (call.Request, error) {
	if err := call.CheckName(function); err != nil {
		return call.Request{}, err
	}
	b.mu.Lock()
	defer b.unlock()
	t, err := b.ledger.fetch(function, time.Now())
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
	b.ledger.replyPolled(id, answer, err)
}

// Close fails the queued calls at once, and those under way after a grace
// period. Call it once.
func (b *Broker) Close(grace time.Duration) {
	drained := make(chan struct{})
	b.mu.Lock()
	b.ledger.close()
	b.drained = drained
	b.unlock()
	select {
	case <-drained:
	case <-time.After(grace):
	}
	close(b.stopped)
	<-drained
}

// A Seat is a provider's hold on a function.
type Seat struct {
	broker *Broker
	seat   *seat
}

// Attach begins to push a function's calls to a provider, at most window at a time.
func (b *Broker) Attach(function string, window int, provider Provider) (*Seat, error) {
	if err := call.CheckName(function); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.unlock()
	s, err := b.ledger.attach(function, window, provider, time.Now())
	if err != nil {
		return nil, err
	}
	return &Seat{b, s}, nil
}

// Reply settles a call, with an error unless err is nil.
func (s *Seat) Reply(id int64, answer call.Answer, err *call.Error) {
	s.broker.mu.Lock()
	defer s.broker.unlock()
	s.broker.ledger.reply(s.seat, id, answer, err, time.Now())
}

// Return withdraws, and gives back a call that was not started.
func (s *Seat) Return(id int64) {
	s.broker.mu.Lock()
	defer s.broker.unlock()
	s.broker.ledger.giveBack(s.seat, id, time.Now())
	s.broker.reviewSharing(s.seat.function)
}

// Withdraw stops the pushing of calls. Those pushed can still be answered.
func (s *Seat) Withdraw() {
	s.broker.mu.Lock()
	defer s.broker.unlock()
	s.seat.window = 0
	s.broker.reviewSharing(s.seat.function)
}

// Close gives up the seat, and fails the calls that it has not answered.
func (s *Seat) Close() {
	s.broker.mu.Lock()
	defer s.broker.unlock()
	s.broker.ledger.detach(s.seat, time.Now())
	s.broker.reviewSharing(s.seat.function)
}
