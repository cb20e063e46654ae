package steps

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc/internal/call"
	"github.com/gust-stream/gust/drpc/internal/link"
)

// Connect offers a function to its servers.
type Connect func(*core.Task) (*link.Offer, error)

// Spout returns the function's spout.
func (f *Function) Spout(connect Connect) core.SpoutSpec {
	return core.SpoutSpec{
		Transient:   true,
		RunsInTests: true,
		Streams:     []core.Stream{core.StreamOf[parcel](core.DefaultStream)},
		Open: func(t *core.Task) (core.Spout, error) {
			if end := f.Steps[len(f.Steps)-1]; end.Answer == nil && f.Fault == nil {
				return core.Spout{}, fmt.Errorf("function %q stops at step %q: end it with drpc.Finish", f.Name, end.ID)
			}
			return f.openSpout(t, connect, core.Output[parcel](t, core.DefaultStream).Emit)
		},
	}
}

// openSpout passes calls and their cancellations to send.
func (f *Function) openSpout(t *core.Task, connect Connect, send func(parcel)) (core.Spout, error) {
	if f.Fault != nil {
		return core.Spout{}, f.Fault
	}
	offer, err := connect(t)
	if err != nil {
		return core.Spout{}, err
	}
	s := &spout{task: t, offer: offer, send: send, hasSteps: len(f.Steps) > 0, running: map[int64]*running{}, lanes: map[int]*lane{}}
	core.Listen(t, replyName, s.reply)
	return core.Spout{Next: s.next, Drain: s.drain, Close: s.close}, nil
}

// A spout starts the calls of one function, at most a window of them for each server.
//
// A call counts until the last step has replied, which it does only after every task
// of every step has returned. Otherwise handlers that never return would pile up. The
// server's own count is not enough: it forgets a call once one task has failed it,
// and forgets all calls when the link is dialed again.
type spout struct {
	task   *core.Task
	offer  *link.Offer
	send   func(parcel)
	events []link.Event
	// hasSteps is false for ordinary bolts, which may drop a call and never reply.
	hasSteps bool

	// running is keyed by the call's tag.
	running map[int64]*running
	// awaited counts the running calls that have not ended.
	awaited  int
	lanes    map[int]*lane // lanes has a lane for each DRPC server.
	draining bool
}

// A lane holds the calls of one server.
type lane struct {
	running int
	// overdue counts the running calls that ended at least overdueAfter ago.
	overdue int
	// waiting holds the calls that were pushed while the window was full.
	waiting []*link.Call
	warned  bool
}

// A running call is one that has been started, and has had no final reply.
type running struct {
	*link.Call
	// ended is set once nobody waits for the call, because it has failed or has been cancelled.
	ended   *time.Timer
	overdue bool
}

func (s *spout) laneOf(c *link.Call) *lane {
	if s.lanes[c.Server()] == nil {
		s.lanes[c.Server()] = &lane{}
	}
	return s.lanes[c.Server()]
}

func (s *spout) drain() {
	s.draining = true
	s.offer.Withdraw()
	for _, l := range s.lanes {
		for _, c := range l.waiting {
			c.Return()
		}
		l.waiting = nil
	}
}

func (s *spout) next() error {
	s.events = s.offer.Take(s.events)
	for _, e := range s.events {
		switch l := s.laneOf(e.Call); {
		case e.Cancelled:
			s.cancel(l, e.Call)
		case e.Call.ReadOnly && !s.offer.Watchable:
			e.Call.Finish(call.Answer{}, call.Refusef(call.NotWatchable, "function %q cannot be watched: its drpc.watchable is false, which is also the default for a drpc-in with a sink behind it", s.offer.Function))
		case l.running < s.offer.Window:
			s.start(l, e.Call)
		default:
			l.waiting = append(l.waiting, e.Call)
		}
	}
	clear(s.events)
	if s.draining && s.awaited == 0 {
		return io.EOF
	}
	return core.ErrIdle
}

func (s *spout) start(l *lane, c *link.Call) {
	c.Tag = rand.Int64() | 1 // The tag is unique among all of the spout's tasks, past and present.
	s.running[c.Tag] = &running{Call: c}
	s.awaited++
	l.running++
	s.send(parcel{Call: c.Tag, Origin: s.task.ID(), Kind: last, Timeout: time.Until(c.Deadline), ReadOnly: c.ReadOnly, Args: c.Args})
}

// cancel ends a call that nobody waits for. A running call keeps its place in the server's window, so that the
// server prefers other tasks.
func (s *spout) cancel(l *lane, c *link.Call) {
	if r := s.running[c.Tag]; r != nil {
		s.end(r)
	} else if i := slices.Index(l.waiting, c); i >= 0 {
		l.waiting = slices.Delete(l.waiting, i, i+1)
		c.Finish(call.Answer{}, call.TimedOut())
	}
}

// end asks the steps to stop work on a call.
func (s *spout) end(r *running) {
	if r.ended != nil {
		return
	}
	s.awaited--
	if s.hasSteps {
		r.ended = after(s.task, overdueAfter, func() { s.markOverdue(r) })
	} else {
		r.ended = after(s.task, lostAfter, func() { s.finish(reply{Call: r.Tag, Failure: call.TimedOut()}) })
	}
	s.send(parcel{Call: r.Tag, Kind: cancel})
}

func (s *spout) markOverdue(r *running) {
	if s.running[r.Tag] == nil {
		return
	}
	l := s.laneOf(r.Call)
	r.overdue = true
	l.overdue++
	if l.overdue == s.offer.Window && !l.warned {
		l.warned = true
		s.task.Logger().Warn("handlers that still run after their calls have ended fill drpc.max.concurrent, so this task starts no more calls: "+
			"a handler must return when its context ends, and a goroutine profile shows where it waits", "function", s.offer.Function, "handlers", l.overdue)
	}
}

func (s *spout) reply(r reply) error {
	s.finish(r)
	if s.draining {
		s.task.Wake()
	}
	return nil
}

func (s *spout) finish(reply reply) {
	r := s.running[reply.Call]
	if r == nil {
		return
	}
	answer := call.WithAttempt(call.Answer{Result: reply.Result}, reply.Attempt)
	if reply.AsOf != 0 {
		answer.AsOf = time.Unix(0, reply.AsOf)
	}
	r.Finish(answer, reply.Failure)
	if reply.Early {
		s.end(r)
	} else {
		s.release(r)
	}
}

// release gives a call's place to the next one that waits.
func (s *spout) release(r *running) {
	l := s.laneOf(r.Call)
	delete(s.running, r.Tag)
	l.running--
	if r.ended == nil {
		s.awaited--
	} else {
		r.ended.Stop()
	}
	if r.overdue {
		l.overdue--
	}
	// Waiting until half of the handlers have returned keeps slow handlers from causing a log line for every call.
	if l.warned && l.overdue <= s.offer.Window/2 {
		l.warned = false
		s.task.Logger().Info("handlers have returned, and this task starts calls again", "function", s.offer.Function)
	}
	if len(l.waiting) > 0 {
		next := l.waiting[0]
		l.waiting = slices.Delete(l.waiting, 0, 1)
		s.start(l, next)
	}
}

func (s *spout) close() error {
	s.drain()
	s.offer.Close()
	for _, r := range s.running {
		if r.ended != nil {
			r.ended.Stop()
		}
	}
	return nil
}
