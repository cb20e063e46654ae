package lookup

import (
	"errors"
	"fmt"
	"time"

	"github.com/gust-stream/gust/internal/async"
)

// Options tune a lookup. The zero value retries until a call succeeds, so an outage loses nothing.
type Options struct {
	// Concurrency limits each task's calls in flight. The default is 64, and the maximum is 16,384. A task
	// holds about 16 times as many tuples, and then slows its sources down.
	Concurrency int
	// Timeout limits one try. The default is 10 seconds. Keep it well below [core.MessageTimeout].
	Timeout time.Duration
	// Ordered emits each task's results in the order of its input.
	Ordered bool

	// Tries limits the calls for one tuple, including the first. By default there is no limit. Behind a
	// transient spout, such as a DRPC function's, the default is 3.
	Tries int
	// Exhausted says what happens to a tuple whose last try has failed. It needs Tries.
	Exhausted Outcome
	// Backoff is the wait before the second retry, 10 ms by default. The first retry does not wait. The wait
	// doubles up to MaxBackoff, which is 2 seconds by default.
	Backoff, MaxBackoff time.Duration

	// Missing says what happens to a tuple whose call returns [ErrNotFound].
	Missing Outcome

	// Cache is how many keys each task caches, whether they were found or not. If it is set, tuples with the
	// same key also share a call in flight. Errors are not cached.
	Cache int
	// TTL is how long a key stays in the cache. The default is a minute. It needs Cache.
	TTL time.Duration
}

// An Outcome says what happens to a tuple for which a lookup has no value.
type Outcome int

// These are the values of [Outcome].
const (
	// Reject makes the tuple a dead letter.
	Reject Outcome = iota
	// Keep emits the tuple with the zero value, or with nulls.
	Keep
	// Drop acks the tuple and emits nothing.
	Drop
	// Fail fails the tuple, which causes a replay or a rollback.
	Fail
)

// ErrNotFound is the error that a call should return if the service has no value for the key. It counts as an
// answer, so it is cached and not retried. [Options.Missing] says what happens to the tuple.
var ErrNotFound = errors.New("the lookup found nothing")

// RetryAfter marks a call's error so that the next try waits for at least delay.
func RetryAfter(err error, delay time.Duration) error {
	if err == nil {
		return nil
	}
	return async.Delayed{Delay: delay, Err: err}
}

// Validate reports an option that is out of range or would have no effect. A lookup with such an option does
// not open.
func (o Options) Validate() error {
	for _, outcome := range []Outcome{o.Missing, o.Exhausted} {
		if outcome < Reject || outcome > Fail {
			return fmt.Errorf("%d is not an Outcome", outcome)
		}
	}
	if o.Exhausted != Reject && o.Tries == 0 {
		return errors.New("the option Exhausted has no effect without Tries")
	}
	if o.TTL > 0 && o.Cache == 0 {
		return errors.New("the option TTL has no effect without Cache")
	}
	return o.forRunner().Check()
}

func (o Options) forRunner() async.Options {
	return async.Options{
		Concurrency: o.Concurrency, Timeout: o.Timeout, Ordered: o.Ordered,
		Tries: o.Tries, Backoff: o.Backoff, MaxBackoff: o.MaxBackoff, Cache: o.Cache, TTL: o.TTL,
	}
}
