// Package writes carries the effects of calls into a topology's state.
//
// A function runs outside checkpoints, so it hands its tuples to an ordinary
// spout, from which they travel as data, in barrier order. It then asks that
// spout for their status. Both are queries, which wait through a rollback and
// reach a task in any process.
package writes

import (
	"errors"
	"io"
	"slices"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc/internal/call"
	"github.com/gust-stream/gust/drpc/internal/steps"
)

const (
	upcomingQuery = "drpc.upcoming"
	submitQuery   = "drpc.submit"
	statusQuery   = "drpc.fate"
	journalName   = "journal"

	// Two fields follow the user's, and name the mailbox of the call.
	componentField = "drpc_component"
	ticketField    = "drpc_ticket"

	maxQueuedRows = 1 << 16
	// recheck is how often a writer asks for the status without being notified. After a rollback, the spout no
	// longer knows which calls to notify.
	recheck = 50 * time.Millisecond
)

// An Input is a spout that calls feed.
type Input struct{ ID string }

type write struct {
	Rows    [][]core.Value
	Mailbox steps.Mailbox
	Durable bool
	// NotBefore is the earliest receipt that the write can get. After a rollback the engine repeats a query, and
	// the spout detects such a repeat by this field.
	NotBefore receipt
}

type submitted struct {
	Receipt receipt
	Refusal *call.Error
}

// Write makes the spout emit rows. It waits until they are emitted or, if durable is set, committed.
func (in *Input) Write(c *steps.Call, rows [][]core.Value, durable bool) error {
	if err := c.MayWrite(); err != nil {
		return err
	}
	mailbox, mail, closeMailbox := c.OpenMailbox()
	defer closeMailbox()
	upcoming, err := ask[receipt](c, in.ID, upcomingQuery, nil)
	if err != nil {
		return err
	}
	taken, err := ask[submitted](c, in.ID, submitQuery, write{rows, mailbox, durable, upcoming})
	if err != nil {
		return inDoubt(err)
	}
	if taken.Refusal != nil {
		return taken.Refusal
	}
	for {
		status, err := ask[status](c, in.ID, statusQuery, taken.Receipt)
		switch {
		case err != nil:
			return inDoubt(err)
		case len(mail.Rejected) > 0: // A rejection comes before its checkpoint, so none is missed.
			return <-mail.Rejected
		case status == committed || status == emitted && !durable:
			return nil
		case status == rolledBack:
			return undone("rolled back")
		case status == forgotten:
			return inDoubt(errRestarted)
		}
		select {
		case failure := <-mail.Rejected:
			return failure
		case <-c.Done():
			return c.Err()
		case <-mail.Notified:
		case <-time.After(recheck):
		}
	}
}

func undone(how string) *call.Error {
	return call.Errorf(call.RolledBack, "the topology %s before the call was committed; it is safe to call again", how)
}

var errRestarted = errors.New("the topology restarted")

func inDoubt(cause error) *call.Error {
	return call.Errorf(call.Interrupted, "the call may or may not have taken effect: %v", cause)
}

// ask returns the first task's answer, since the spout's other tasks are idle.
func ask[T any](c *steps.Call, component, name string, args any) (answer T, err error) {
	answers, err := core.Ask[T](c, c.Task(), core.Query{Component: component, Name: name, Args: args})
	if err != nil {
		return answer, err
	}
	return answers[0], nil
}

// Spout returns the input's spout, whose tuples begin with fields.
func (in *Input) Spout(fields []core.Field) core.SpoutSpec {
	fields = append(slices.Clip(fields), core.Field{Name: componentField}, core.Field{Name: ticketField})
	return core.SpoutSpec{
		Streams:     []core.Stream{{Name: core.DefaultStream, Fields: fields}},
		Publishes:   true, // Callers are told that their writes are safe.
		RunsInTests: true,
		Open: func(t *core.Task) (core.Spout, error) {
			journal, err := openJournal(t.Restored()[journalName], time.Now().UnixNano())
			if err != nil {
				return core.Spout{}, core.Fatal(err)
			}
			index, _ := t.Index()
			s := &spout{task: t, out: core.Output[core.Values](t, core.DefaultStream), journal: journal, active: index == 0}
			t.SetIdle()
			core.Serve(t, upcomingQuery, func(any) (receipt, error) { return journal.upcoming(), nil })
			core.Serve(t, submitQuery, s.submit)
			core.Serve(t, statusQuery, func(r receipt) (status, error) { return journal.status(r), nil })
			return core.Spout{Next: s.next, Drain: func() { s.draining = true }, Save: s.save, Committed: s.committed}, nil
		},
	}
}

type spout struct {
	task    *core.Task
	out     *core.Out[core.Values]
	journal *journal
	active  bool

	queue      []write
	queuedRows int
	waiting    []waiter // waiting is in the order of the waiters' receipts.
	draining   bool
}

// A waiter is a durable write that is emitted, and not yet committed.
type waiter struct {
	seq     int64
	mailbox steps.Mailbox
}

func (s *spout) submit(w write) (submitted, error) {
	switch {
	case !s.active:
		return submitted{}, nil
	case w.Durable && !s.task.Checkpointed():
		return submitted{Refusal: call.Errorf(call.Failed, "a durable call needs checkpoints: run with --data-dir")}, nil
	case w.NotBefore.Life != s.journal.life && s.journal.status(w.NotBefore) == rolledBack:
		return submitted{Refusal: undone("rolled back")}, nil
	case w.NotBefore.Life != s.journal.life:
		return submitted{Refusal: inDoubt(errRestarted)}, nil
	case s.draining:
		return submitted{Refusal: undone("began to stop")}, nil
	case s.queuedRows > 0 && s.queuedRows+len(w.Rows) > maxQueuedRows: // A larger write enters alone.
		return submitted{Refusal: call.Errorf(call.Overloaded, "%d tuples from calls are waiting to enter the topology", s.queuedRows)}, nil
	}
	s.queue = append(s.queue, w)
	s.queuedRows += len(w.Rows)
	s.task.Wake()
	return submitted{Receipt: s.journal.take()}, nil
}

// next emits a whole write at once, so that no barrier comes between its rows.
func (s *spout) next() error {
	if len(s.queue) == 0 {
		if s.draining {
			return io.EOF
		}
		return core.ErrIdle
	}
	w := s.queue[0]
	s.queue[0], s.queue = write{}, s.queue[1:]
	component, _ := core.ValueOf(w.Mailbox.Component) // Neither conversion can fail.
	ticket, _ := core.ValueOf(w.Mailbox.Ticket)
	for _, row := range w.Rows {
		s.out.Emit(append(row, component, ticket))
	}
	s.queuedRows -= len(w.Rows)
	s.journal.emitted++
	if w.Durable {
		s.waiting = append(s.waiting, waiter{s.journal.emitted, w.Mailbox})
		s.task.RequestCheckpoint()
	} else {
		w.Mailbox.Notify(s.task)
	}
	return nil
}

func (s *spout) save(checkpoint uint64) (map[string][]byte, error) {
	if !s.active {
		return nil, nil
	}
	record, err := s.journal.save(checkpoint)
	return map[string][]byte{journalName: record}, err
}

func (s *spout) committed(checkpoint uint64) error {
	s.journal.commit(checkpoint)
	for len(s.waiting) > 0 && s.waiting[0].seq <= s.journal.committed {
		s.waiting[0].mailbox.Notify(s.task)
		s.waiting = s.waiting[1:]
	}
	return nil
}
