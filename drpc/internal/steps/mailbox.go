package steps

import (
	"math/rand/v2"
	"sync"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc/internal/call"
)

// A Mailbox is the address at which a call, in any process, is told what happened to its tuples.
type Mailbox struct {
	Component string
	// Task is needed only by Notify.
	Task   int
	Ticket int64
}

// Mail holds the channels on which a mailbox's messages arrive.
type Mail struct {
	// Rejected receives the first rejection.
	Rejected chan *call.Error
	Notified chan struct{}
}

const (
	rejectedQuery = "drpc.rejected"
	notifyMessage = "drpc.ring"
)

type rejection struct {
	Ticket  int64
	Failure *call.Error
}

// OpenMailbox opens a mailbox for the call. It also returns the function that closes the mailbox.
func (c *Call) OpenMailbox() (Mailbox, Mail, func()) {
	box := Mailbox{c.Task().Component(), c.Task().ID(), rand.Int64()}
	mail := Mail{make(chan *call.Error, 1), make(chan struct{}, 1)}
	c.bolt.mailboxes.open.Store(box.Ticket, mail)
	return box, mail, func() { c.bolt.mailboxes.open.Delete(box.Ticket) }
}

// Reject returns once the mailbox, if it is still open, has the failure.
func (m Mailbox) Reject(t *core.Task, failure *call.Error) error {
	_, err := t.Query(t.Context(), core.Query{Component: m.Component, Name: rejectedQuery, Args: rejection{m.Ticket, failure}})
	return err
}

// Notify tells the call to ask for its write's status again. The message may be lost in a rollback.
func (m Mailbox) Notify(t *core.Task) { _ = t.Tell(m.Task, notifyMessage, m.Ticket) } // A number always converts to a value.

// mailboxes holds the open mailboxes of one task's calls.
type mailboxes struct{ open sync.Map } // Its values are Mail, by ticket.

func (m *mailboxes) serve(t *core.Task) {
	core.Serve(t, rejectedQuery, func(r rejection) (struct{}, error) {
		offer(m.find(r.Ticket).Rejected, r.Failure)
		return struct{}{}, nil
	})
	core.Listen(t, notifyMessage, func(ticket int64) error {
		offer(m.find(ticket).Notified, struct{}{})
		return nil
	})
}

// find returns a mailbox's channels. For a closed mailbox they are nil, so offer drops the message.
func (m *mailboxes) find(ticket int64) Mail {
	found, _ := m.open.Load(ticket)
	mail, _ := found.(Mail)
	return mail
}

func offer[T any](to chan T, value T) {
	select {
	case to <- value:
	default:
	}
}
