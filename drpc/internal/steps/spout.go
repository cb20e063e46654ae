package steps

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/drpc/internal/call"
	"github.com/gust-stream/gust/drpc/internal/link"
)

// Connect offers a function to its servers, on behalf of an owner.
type Connect func(*core.Task, link.Owner) (*link.Offer, error)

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

// openSpout passes calls and their cancellations to emit, which may be nil for a function of one step.
func (f *Function) openSpout(t *core.Task, connect Connect, emit func(parcel)) (hooks core.Spout, err error) {
	if f.Fault != nil {
		return hooks, f.Fault
	}
	s := &spout{task: t, emit: emit, hasSteps: len(f.Steps) > 0, running: map[int64]*running{}, lanes: map[int]*lane{}}
	if len(f.Steps) == 1 {
		s.only = f.open(t, 0)
	}
	if s.offer, err = connect(t, s); err != nil {
		return hooks, errors.Join(err, s.closeStep())
	}
	core.Listen(t, replyName, func(r reply) error { s.finish(r); return nil })
	return core.Spout{Next: s.next, Drain: s.drain, Close: s.close}, nil
}

// A spout starts the calls of one function, at most a window of them for each server. It is their [link.Owner].
//
// A call counts until the last step has replied, which it does only after every task
// of every step has returned. Otherwise handlers that never return would pile up. The
// server's own count is not enough: it forgets a call once one task has failed it,
// and forgets all calls when the link is dialed again.
//
// The goroutine that receives a call starts it, and the goroutine that has the answer sends it. So a function of
// one step does not wait for the task's goroutine at all. Its tuples are emitted later, only for metrics and taps.
type spout struct {
	task  *core.Task
	offer *link.Offer
	emit  func(parcel)
	// hasSteps is false for ordinary bolts, which may drop a call and never reply.
	hasSteps bool
	// only is the step of a function that has just one, and otherwise nil.
	only *bolt
	// emitted is the buffer that was the outbox before.
	emitted []outgoing

	// A server in this process calls the owner under its own lock. So no call is finished or returned under mu.
	mu sync.Mutex
	// running is keyed by the call's tag.
	running map[int64]*running
	// awaited counts the running calls that have not ended.
	awaited int
	lanes   map[int]*lane // lanes has a lane for each DRPC server.
	outbox  []outgoing
	// started is set by the first Next. Until then other tasks may not be open, and offer may not be set.
	started, draining bool
}

const (
	// recordAfter is how long the tuples of a function of one step are collected before they are emitted.
	recordAfter = 10 * time.Millisecond
	// largeArgs is the size from which a call's arguments are not kept that long.
	largeArgs = 4 << 10
	// maxOutbox is the number of tuples that wait to be emitted at which no more calls start.
	maxOutbox = 1 << 14
)

// An outgoing is a parcel that waits for the task's goroutine.
type outgoing struct {
	call *link.Call
	kind parcelKind
}

// A lane holds the calls of one server.
type lane struct {
	running int
	// overdue counts the running calls that ended at least overdueAfter ago.
	overdue int
	// waiting holds the calls that were pushed while there was no room.
	waiting []*link.Call
	warned  bool
}

// A running call is one that has been started, and has had no final reply.
type running struct {
	*link.Call
	// ctx is used only for a function of one step.
	ctx lazyContext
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

func (s *spout) hasRoom(l *lane) bool {
	return s.started && !s.draining && l.running < s.offer.Window && len(s.outbox) < maxOutbox
}

// Take implements [link.Owner].
func (s *spout) Take(c *link.Call) (waits bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.laneOf(c)
	l.waiting = append(l.waiting, c)
	s.startWaiting(l)
	if s.draining {
		s.task.Wake()
	}
	return len(l.waiting) > 0
}

// TryStart implements [link.Owner].
func (s *spout) TryStart(c *link.Call) (work func(), started bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.laneOf(c)
	if len(l.waiting) > 0 || !s.hasRoom(l) {
		return nil, false
	}
	return s.start(l, c), true
}

func (s *spout) startWaiting(l *lane) {
	for len(l.waiting) > 0 && s.hasRoom(l) {
		c := l.waiting[0]
		l.waiting = slices.Delete(l.waiting, 0, 1)
		if c.ReadOnly && !s.offer.Watchable {
			go c.Finish(call.Answer{}, call.Refusef(call.NotWatchable, "function %q cannot be watched: its drpc.watchable is false, which is also the default for a drpc-in with a sink behind it", s.offer.Function))
		} else if work := s.start(l, c); work != nil {
			s.only.pool.run(work)
		}
	}
}

// start gives a call its place. For a function of one step, it returns the work that the caller must have run.
func (s *spout) start(l *lane, c *link.Call) (work func()) {
	c.Tag = rand.Int64() | 1 // The tag is unique among all of the spout's tasks, past and present.
	r := &running{Call: c, ctx: lazyContext{parent: s.task.Context(), deadline: c.Deadline}}
	s.running[c.Tag] = r
	s.awaited++
	l.running++
	if s.only == nil {
		s.send(c, last)
		return nil
	}
	s.record(c)
	return func() {
		at := &Call{Context: &r.ctx, Args: c.Args, bolt: s.only, readOnly: c.ReadOnly}
		s.only.run(at, nil, 0, func(o outcome) {
			r.ctx.cancel()
			s.finish(o.reply(c.Tag, at.asOf.Load(), at.attempt.Load()))
		})
	}
}

func (s *spout) send(c *link.Call, kind parcelKind) {
	s.outbox = append(s.outbox, outgoing{c, kind})
	s.task.Wake()
}

// record queues the tuple of a call that runs without it.
func (s *spout) record(c *link.Call) {
	if s.emit == nil {
		return
	}
	s.outbox = append(s.outbox, outgoing{c, last})
	if len(c.Args) >= largeArgs {
		s.task.Wake()
	} else if len(s.outbox) == 1 {
		time.AfterFunc(recordAfter, s.task.Wake)
	}
}

func (s *spout) next() error {
	s.mu.Lock()
	s.started = true
	s.emitted, s.outbox = s.outbox, s.emitted[:0]
	for _, l := range s.lanes {
		s.startWaiting(l)
	}
	draining, awaited := s.draining, s.awaited
	s.mu.Unlock()

	for _, o := range s.emitted {
		s.emit(s.parcelOf(o))
	}
	clear(s.emitted)
	if draining {
		s.ReturnWaiting()
	}
	if draining && awaited == 0 {
		return io.EOF
	}
	return core.ErrIdle
}

func (s *spout) parcelOf(o outgoing) parcel {
	c := o.call
	if o.kind == cancel {
		return parcel{Call: c.Tag, Kind: cancel}
	}
	return parcel{Call: c.Tag, Origin: s.task.ID(), Kind: last, Timeout: time.Until(c.Deadline), ReadOnly: c.ReadOnly, Args: c.Args}
}

// Cancel implements [link.Owner]. A running call keeps its place in the server's window, so that the server
// prefers other tasks.
func (s *spout) Cancel(c *link.Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.laneOf(c)
	if r := s.running[c.Tag]; r != nil {
		s.end(r)
	} else if i := slices.Index(l.waiting, c); i >= 0 {
		l.waiting = slices.Delete(l.waiting, i, i+1)
		go c.Finish(call.Answer{}, call.TimedOut())
	}
}

// end asks the steps to stop work on a call.
func (s *spout) end(r *running) {
	if r.ended != nil {
		return
	}
	s.stopAwaiting()
	if s.hasSteps {
		r.ended = after(s.task, overdueAfter, func() { s.markOverdue(r) })
	} else {
		r.ended = after(s.task, lostAfter, func() { s.finish(reply{Call: r.Tag, Failure: call.TimedOut()}) })
	}
	if s.only != nil {
		r.ctx.cancel()
	} else {
		s.send(r.Call, cancel)
	}
}

func (s *spout) stopAwaiting() {
	s.awaited--
	if s.draining {
		s.task.Wake()
	}
}

func (s *spout) markOverdue(r *running) {
	s.mu.Lock()
	defer s.mu.Unlock()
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

// finish answers a call before it frees the call's place, so that a drain cannot end ahead of the answer. For each
// call, only one goroutine calls it.
func (s *spout) finish(reply reply) {
	s.mu.Lock()
	r := s.running[reply.Call]
	s.mu.Unlock()
	if r == nil {
		return
	}
	answer := call.WithAttempt(call.Answer{Result: reply.Result}, reply.Attempt)
	if reply.AsOf != 0 {
		answer.AsOf = time.Unix(0, reply.AsOf)
	}
	r.Finish(answer, reply.Failure)

	s.mu.Lock()
	defer s.mu.Unlock()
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
		s.stopAwaiting()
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
	s.startWaiting(l)
}

// ReturnWaiting implements [link.Owner].
func (s *spout) ReturnWaiting() {
	var waiting []*link.Call
	s.mu.Lock()
	for _, l := range s.lanes {
		waiting = append(waiting, l.waiting...)
		l.waiting = nil
	}
	s.mu.Unlock()
	for _, c := range waiting {
		c.Return()
	}
}

func (s *spout) drain() {
	s.mu.Lock()
	s.draining = true
	s.mu.Unlock()
	s.offer.Withdraw()
}

func (s *spout) close() error {
	s.drain()
	s.offer.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.running {
		if r.ended != nil {
			r.ended.Stop()
		}
	}
	return s.closeStep()
}

func (s *spout) closeStep() error {
	if s.only == nil {
		return nil
	}
	return s.only.close()
}
