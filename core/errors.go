package core

import "github.com/gust-stream/gust/core/internal/task"

var (
	// ErrIdle is what a spout's Next returns to wait for [Task.Wake].
	ErrIdle = task.ErrIdle
	// ErrTimeout is the cause of a [Failure] when a tree outlived [MessageTimeout].
	ErrTimeout = task.ErrTimeout
)

// Reject marks an error as the tuple's own fault, which no replay would fix.
// The tuple goes to the dead letters and counts as processed. Under exactly
// once, reject before you emit or write to state. A later rejection counts as a failure.
func Reject(err error) error {
	if err == nil {
		return nil
	}
	return task.Rejection{Err: err}
}

// Fatal marks an error as one that ends the run.
func Fatal(err error) error {
	if err == nil {
		return nil
	}
	return task.Fatal{Err: err}
}

// IsFinal reports whether err is marked by [Reject] or [Fatal]. A bolt that retries
// its own work uses it to know which errors to return at once.
func IsFinal(err error) bool { return task.IsRejection(err) || task.IsFatal(err) }

// A Failure is an error with the place where it happened. It has the fields
// Component, Task, Tuple (as text) and Err, and it wraps Err.
type Failure = task.Failure

// A DeadLetter is a tuple that a bolt rejected, or that failed more often than [MaxRetries] allows.
type DeadLetter struct {
	// Component and Task say where the tuple failed.
	Component string
	Task      int
	// Source and Stream say where the tuple was emitted.
	Source string
	Stream string
	Values map[string]Value
	Cause  string
}
