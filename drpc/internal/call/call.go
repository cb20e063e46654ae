// Package call holds the types that every part of DRPC uses for a call: its request, its answer and its errors.
package call

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// A Request is a call on its way to a function.
type Request struct {
	ID   int64
	Args string
	// Timeout is the time that is left until the caller's deadline.
	Timeout time.Duration
	// ReadOnly marks the call of a watch, which must fail rather than change state.
	ReadOnly bool
}

// An Answer is what a function returned.
type Answer struct {
	Result string
	// AsOf is when the function's earliest query read its state: the result
	// reflects all that those tasks had processed by then. It is zero if the
	// function made no query.
	AsOf time.Time

	attempt int64
}

// WithAttempt returns an answer that says which attempt of its topology it has read. See core.Answer.
func WithAttempt(a Answer, attempt int64) Answer {
	a.attempt = attempt
	return a
}

// AttemptOf returns what [WithAttempt] was given, or 0.
func AttemptOf(a Answer) int64 { return a.attempt }

// A Topology identifies a topology that serves a function.
type Topology struct {
	// ID is the same in all of its workers, and after a replace or a rebalance.
	ID   string
	Name string
}

// A Kind is a class of error. Its text is sent on the wire.
type Kind string

func (k Kind) Error() string { return string(k) }

// The kinds. Package drpc documents them.
const (
	// OK is no error. It stands for an answered call where outcomes are counted.
	OK Kind = "ok"

	Failed       Kind = "failed"
	BadArgs      Kind = "bad-arguments"
	Unknown      Kind = "unknown-function"
	Denied       Kind = "denied"
	TooLarge     Kind = "too-large"
	Overloaded   Kind = "overloaded"
	Timeout      Kind = "timeout"
	Shutdown     Kind = "shutdown"
	Unreachable  Kind = "unreachable"
	Interrupted  Kind = "interrupted"
	RolledBack   Kind = "rolled-back"
	NotWatchable Kind = "not-watchable"
)

// An Error is a failed call.
type Error struct {
	Kind    Kind
	Message string
	// Component is the bolt at fault, if one is.
	Component string
	// NotRun says that the call never reached the function.
	NotRun bool
}

// Errorf returns an error of a call that may have run.
func Errorf(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// Refusef returns an error of a call that has not run.
func Refusef(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...), NotRun: true}
}

// TimedOut returns the error of an expired call, in Storm's words.
func TimedOut() *Error { return Errorf(Timeout, "Timed Out") }

// ShuttingDown returns the error of a stopping server, in Storm's words.
func ShuttingDown() *Error { return Errorf(Shutdown, "Server Shutting Down") }

// CallerLeft returns the error of a call whose caller has disconnected.
func CallerLeft() *Error { return Errorf(Interrupted, "the caller left") }

// TopologyLeft returns the error of a call whose topology has stopped, or cannot be reached any more.
func TopologyLeft(function string) *Error {
	return Errorf(Interrupted, "the topology that serves %q went away during the call", function)
}

// From converts the error of a function's bolt. An unwrapped *Error keeps its kind and component, unless its kind
// is Unknown. Any other error becomes Failed, or BadArgs if it matches that. NotRun is always false, since this
// call has run.
func From(component string, err error) *Error {
	if e, ok := err.(*Error); ok && e.Kind != Unknown { //nolint:errorlint // wrapping matters
		return &Error{Kind: e.Kind, Message: e.Message, Component: cmp.Or(e.Component, component)}
	}
	failure := &Error{Kind: Failed, Message: err.Error(), Component: component}
	if errors.Is(err, BadArgs) {
		failure.Kind = BadArgs
	}
	return failure
}

func (e *Error) Error() string {
	if e.Component == "" || e.Kind == BadArgs { // Bad arguments are the caller's fault.
		return e.Message
	}
	return fmt.Sprintf("bolt %s: %s", e.Component, e.Message)
}

// Is matches the error's kind, and context.DeadlineExceeded for a time-out.
func (e *Error) Is(target error) bool {
	return target == e.Kind || e.Kind == Timeout && target == context.DeadlineExceeded
}

// Retryable reports whether the same call may succeed later, and can be sent
// again with no risk of taking effect twice.
func (e *Error) Retryable() bool {
	switch e.Kind {
	case RolledBack:
		return true
	case BadArgs, TooLarge, Unknown, Denied, NotWatchable:
		return false
	}
	return e.NotRun
}
