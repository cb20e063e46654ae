// Package drpc lets clients call functions that topologies compute, from their
// live state if they wish.
//
// A [Server] stands between the two. Callers reach it with a [Client], with
// Storm's Thrift clients or over HTTP; topologies connect to it and have calls
// pushed to them. A [Client] may then call a topology directly. docs/drpc.md is the manual.
package drpc

import (
	"context"
	"time"

	"github.com/gust-stream/gust/drpc/internal/call"
)

// A Caller calls functions. [Client] is one; so is [Server], for callers in its
// own process, such as tests.
type Caller interface {
	// Call waits for a function's answer until ctx's deadline, or for the server's
	// default time-out if ctx has none. Its error is an [*Error], or ctx's own if
	// ctx was cancelled.
	Call(ctx context.Context, function, args string) (Answer, error)
}

// An Answer holds a function's Result, and AsOf: the time at which its earliest
// query read the topology's state, or zero if it made none.
type Answer = call.Answer

// An Error is a failed call. It has a Kind, which errors.Is matches against the
// constants below; a Message; the Component at fault, if any; and NotRun, set if
// the call never reached the function. Its method Retryable reports whether the
// call may succeed later and is safe to send again.
type Error = call.Error

// The kinds of [Error].
const (
	// ErrFailed is a function's own error or panic.
	ErrFailed = call.Failed
	// ErrBadArgs is a function's refusal of its arguments: see [BadArgs].
	ErrBadArgs = call.BadArgs
	// ErrUnknownFunction says that no topology serves the function.
	ErrUnknownFunction = call.Unknown
	// ErrDenied says that the caller has no certificate, or lacks the role for the function.
	ErrDenied = call.Denied
	// ErrTooLarge says that the arguments are over the server's limit.
	ErrTooLarge = call.TooLarge
	// ErrOverloaded says that the function's queue is full.
	ErrOverloaded = call.Overloaded
	// ErrTimeout says that the deadline passed. It also matches context.DeadlineExceeded.
	ErrTimeout = call.Timeout
	// ErrShutdown says that the server is stopping.
	ErrShutdown = call.Shutdown
	// ErrUnreachable says that no server could be reached.
	ErrUnreachable = call.Unreachable
	// ErrInterrupted says that the server or the topology went away during the
	// call, which may or may not have taken effect.
	ErrInterrupted = call.Interrupted
	// ErrRolledBack says that a durable call's effect was undone before it was committed.
	ErrRolledBack = call.RolledBack
	// ErrNotWatchable ends the watch of a function that changes state, or that may do so.
	ErrNotWatchable = call.NotWatchable
)

// BadArgs returns the error with which a function reports that its caller's arguments are wrong.
func BadArgs(format string, args ...any) error { return call.Errorf(call.BadArgs, format, args...) }

// timeLeft returns the time until ctx's deadline. It returns 0 only if there is no deadline.
func timeLeft(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return max(time.Until(deadline), time.Nanosecond)
	}
	return 0
}

// outcome gives a call's results in the form that Caller promises.
func outcome(ctx context.Context, answer Answer, err *Error) (Answer, error) {
	switch {
	case err == nil:
		return answer, nil
	case ctx.Err() == context.Canceled:
		return Answer{}, ctx.Err()
	}
	return Answer{}, err
}
