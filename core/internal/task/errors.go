package task

import (
	"errors"
	"fmt"
)

// The errors that core exports.
var (
	ErrIdle    = errors.New("the spout has nothing to emit")
	ErrTimeout = errors.New("the tuple tree timed out")
)

// A Failure is an error with the place where it happened.
type Failure struct {
	Component string
	Task      int
	Tuple     string // Tuple describes the tuple. It is empty outside Execute.
	Err       error
}

func (f *Failure) Error() string {
	if f.Tuple == "" {
		return fmt.Sprintf("%s: %v", f.Component, f.Err)
	}
	return fmt.Sprintf("%s: tuple %s: %v", f.Component, f.Tuple, f.Err)
}

func (f *Failure) Unwrap() error { return f.Err }

// A Panic is a recovered panic.
type Panic struct {
	Value any
	Stack []byte
}

func (p *Panic) Error() string { return fmt.Sprintf("panic: %v", p.Value) }

// A Rejection says that a tuple can never be processed.
type Rejection struct{ Err error }

func (r Rejection) Error() string { return r.Err.Error() }
func (r Rejection) Unwrap() error { return r.Err }

// IsRejection reports whether err has a Rejection in it, and no Fatal.
func IsRejection(err error) bool { return errors.As(err, new(Rejection)) && !IsFatal(err) }

// Undone is the cause of a [Rejection] whose bolt knows that the tuple has had no effect. The task
// cannot know that by itself if the tuple's Execute also emitted the results of earlier tuples.
type Undone struct{ Err error }

func (u Undone) Error() string { return u.Err.Error() }
func (u Undone) Unwrap() error { return u.Err }

// A Fatal says that the run cannot go on.
type Fatal struct{ Err error }

func (f Fatal) Error() string { return f.Err.Error() }
func (f Fatal) Unwrap() error { return f.Err }

// IsFatal reports whether err has a Fatal in it.
func IsFatal(err error) bool { return errors.As(err, new(Fatal)) }

// FatalUnless makes err fatal if there is no way to recover from it.
func FatalUnless(recoverable bool, err error) error {
	if recoverable {
		return err
	}
	return Fatal{err}
}
