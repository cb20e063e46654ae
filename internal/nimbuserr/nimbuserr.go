// Package nimbuserr classifies failed calls to Nimbus, so that commands and pages can say what is
// true: whether a cluster exists, whether waiting can help, and whether a change may still happen.
package nimbuserr

import (
	"errors"
	"fmt"
)

// Nimbus puts these phrases in its errors, and clients search for them. They are not new kinds of
// refusal, because an older client would stop waiting for an election at a kind that it does not know.
const (
	// NoZooKeeper is why a Nimbus can neither lead nor elect another.
	NoZooKeeper = "it cannot reach ZooKeeper"
	// NotConfirmed means that Nimbus has sent a change to ZooKeeper, and does not know if it was stored.
	NotConfirmed = "ZooKeeper did not confirm the write"
)

// These errors are for errors.Is. [Mark] adds one to the cause of a failed call.
var (
	// ErrNeverReached means that no Nimbus has ever answered this client.
	ErrNeverReached = errors.New("no Nimbus was reached")
	// ErrMayHaveRun means that the call was sent and its outcome is unknown. Nimbus may even run it later.
	ErrMayHaveRun = errors.New("the call may have run")
	// ErrUnconfirmed is ErrMayHaveRun for a call that changes the cluster.
	ErrUnconfirmed = errors.New("the change is not confirmed")
)

// Mark returns an error that has the text of err, and matches both err and class.
func Mark(err, class error) error { return marked{err, class} }

type marked struct{ err, class error }

func (m marked) Error() string   { return m.err.Error() }
func (m marked) Unwrap() []error { return []error{m.err, m.class} }

// OfChange takes the error of a call that changes the cluster. If the change may still take effect,
// the result says so, names the command that shows whether it did, and matches [ErrUnconfirmed].
// Any other error is returned as it is.
func OfChange(err error, check string) error {
	if !errors.Is(err, ErrMayHaveRun) {
		return err
	}
	return Mark(fmt.Errorf("%w\nThe command may still take effect. Before you repeat it, check with %q", err, check), ErrUnconfirmed)
}
