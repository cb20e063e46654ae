package route

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/drpc/internal/call"
	"github.com/gust-stream/gust/thrift"
	"github.com/gust-stream/gust/thrift/gen/gust"
)

// checkEvery is how often a call that lasts checks its worker. With askTimeout, a frozen worker is found after
// four seconds, as the server would find it.
const checkEvery = time.Second

// Call calls a function in a worker, or returns [ErrUseServer]. A timeout of 0 means that ctx has no deadline.
// Other errors are a *call.Error, or those that the same call to the server could give.
func (t *Table) Call(ctx context.Context, name, args string, timeout time.Duration) (*gust.Answer, error) {
	found, known := t.functions.Load(name)
	if !known {
		return nil, ErrUseServer
	}
	f := found.(*function)
	r := f.route.Load()
	if r == nil || len(args) > r.maxArgs {
		return nil, ErrUseServer
	}
	to := r.pick()
	if to == nil {
		return nil, ErrUseServer
	}
	if timeout == 0 {
		timeout = r.timeout
	}
	to.open.Add(1)
	defer to.open.Add(-1)

	// The handler runs on the goroutine that would send the time-out, so the client must keep the time itself.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	now := time.Now()
	defer t.clock.Set(now.Add(min(timeout, checkEvery)), func() { cancel(to.supervise(ctx, name, now.Add(timeout))) }).Stop()

	answer, err := gust.NewDirectClient(to.pooled).GustCallDirect(ctx, to.id, to.key, args, int64(timeout))
	if err == nil {
		f.calls.Add(1)
		return answer, nil
	}
	if failure, ok := errors.AsType[*gust.CallFailure](err); ok {
		return nil, failure
	}
	if errors.As(err, new(*security.Denial)) { // The worker has refused a new connection's certificate.
		to.up.Store(false)
	}
	if errors.As(err, new(*thrift.NotSentError)) {
		return nil, ErrUseServer
	}
	if isRefusal(err) {
		f.route.CompareAndSwap(r, nil) // Until the next refresh, no call should pay for being refused.
		return nil, ErrUseServer
	}
	if errors.Is(context.Cause(ctx), context.Canceled) { // The caller has left, which says nothing about the worker.
		return nil, err
	}
	to.up.Store(false) // The worker has not answered, so it gets no more calls until it is checked.
	if cause, ok := errors.AsType[*call.Error](context.Cause(ctx)); ok {
		return nil, cause
	}
	if ctx.Err() != nil || errors.As(err, new(apache.TApplicationException)) {
		return nil, err
	}
	return nil, call.TopologyLeft(name)
}

// isRefusal reports whether a worker has said that it did not run a call.
func isRefusal(err error) bool {
	if refusal, ok := errors.AsType[apache.TApplicationException](err); ok {
		id := refusal.TypeId()
		return id == thrift.Denied || id == thrift.FrameTooLarge || id == apache.UNKNOWN_METHOD
	}
	return errors.As(err, new(*gust.Declined))
}

// pick returns one of the targets that have the fewest open calls, or nil if any worker is in doubt.
func (r *route) pick() (best *target) {
	first := rand.IntN(len(r.targets))
	for i := range r.targets {
		to := &r.targets[(first+i)%len(r.targets)]
		if !to.up.Load() {
			return nil
		}
		if best == nil || to.open.Load() < best.open.Load() {
			best = to
		}
	}
	return best
}

// supervise watches over a call that lasts. It returns why the call must end, or nil once it has ended.
func (to *target) supervise(ctx context.Context, function string, deadline time.Time) error {
	timeout := time.NewTimer(time.Until(deadline))
	defer timeout.Stop()
	check := time.After(0)
	var frozen <-chan bool
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-timeout.C:
			return call.TimedOut()
		case <-check:
			frozen = to.checkFrozen()
		case isFrozen := <-frozen:
			if isFrozen {
				return call.TopologyLeft(function)
			}
			check = time.After(checkEvery)
		}
	}
}
