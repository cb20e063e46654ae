package broker

import (
	"container/list"
	"slices"
	"strings"
	"time"

	"github.com/gust-stream/gust/drpc/internal/call"
)

// A Provider takes calls that are pushed to it. Its methods run under the
// broker's lock: they must not block, or call the broker.
type Provider interface {
	// Push hands over a call, which the provider must answer or return exactly once.
	Push(call.Request)
	// Cancel says that nobody waits for a call any more.
	Cancel(id int64)
}

// A Flusher is a [Provider] that sends calls over a connection. If it has answered all of its calls, the broker
// calls Queue in place of Push. It then calls Flush outside its lock, so Flush may write to the connection.
// The calls of a busy provider are pushed, so that they can be sent in batches.
type Flusher interface {
	Queue(call.Request)
	// Flush sends the queued call. If settled is not nil, the goroutine has nothing to do until that is closed.
	// So Flush may use it for a few milliseconds to read the reply.
	Flush(settled <-chan struct{})
}

// Limits that are not configurable.
const (
	// maxQueuedBytes bounds the arguments that wait for each function.
	maxQueuedBytes = 64 << 20
	// maxFunctions bounds the known functions, and separately the unknown names that have calls waiting.
	maxFunctions = 1024
	// restartGrace is how long a function with no provider counts as restarting.
	restartGrace = 5 * time.Minute
)

// A dispatcher matches calls with providers and pollers. It reads no clock, starts
// no goroutine and takes no lock.
//
// Invariants:
//   - An open call is in exactly one place: its function's queue, one subscription, or polled. Each call is
//     settled at most once.
//   - A call leaves the queue once, unless its provider returns it unstarted.
//   - No call is queued while one of its function's subscriptions has room.
//   - An abandoned call keeps its place in a subscription until the provider answers it.
//     Freeing it sooner would let impatient callers pile unbounded work on a
//     slow function, and keep a frozen provider looking idle.
type dispatcher struct {
	maxQueued int
	lastID    int64
	// starts counts the starts of all functions.
	starts    int64
	functions map[string]*function
	// unknownNames counts the functions that callers have named, but that nobody has served.
	unknownNames int
	polled       map[int64]*ticket
	// open counts the calls that are not settled.
	open   int
	closed bool
	// unknownEnded counts the ended calls to unknown names.
	unknownEnded Ended
	// unflushed is the provider whose Flush the broker must call next, or nil.
	unflushed Flusher
}

type function struct {
	name          string
	queue         list.List // queue holds a *ticket for each call that waits.
	queuedBytes   int
	subscriptions []*subscription
	// turn is where the search for a subscription begins, so that equally busy providers take turns.
	turn int
	// seen is the time of the last poll, attach or detach. It is zero if nobody has served the function.
	seen     time.Time
	lastPoll time.Time
	// start changes when a provider attaches while no other is serving.
	start int64
	ended Ended
	// endedDirect counts those of the ended calls that were direct.
	endedDirect int64
	// sharedBy lists the topologies that serve the function. It is nil unless there are several.
	sharedBy []call.Topology
}

// A subscription is one provider's registration for a function's calls.
type subscription struct {
	provider Provider
	function *function
	window   int
	// tickets holds the calls that the provider has not answered, by id. An abandoned call's value is nil.
	tickets map[int64]*ticket
	// direct is the provider's last report on its direct calls.
	direct call.DirectReport

	// topology and notify are set by Introduce. others is what notify was last told.
	topology call.Topology
	notify   func(others []call.Topology)
	others   []call.Topology
}

// load returns how much of the window is in use.
func (s *subscription) load() int { return len(s.tickets) + s.direct.Running }

// A ticket is the dispatcher's record of one call.
type ticket struct {
	id           int64
	args         string
	access       access
	deadline     time.Time
	function     *function
	queued       *list.Element
	subscription *subscription
	// start is the function's start at the time when the call left the queue.
	start int64

	settled bool
	// done is closed when the call is settled.
	done   chan struct{}
	answer call.Answer
	err    *call.Error
}

// newDispatcher numbers calls from firstID. That must exceed every id of an earlier
// server on the same port, or a poller's late result would answer the wrong call.
func newDispatcher(maxQueued int, firstID int64) *dispatcher {
	return &dispatcher{maxQueued: maxQueued, lastID: firstID - 1, functions: map[string]*function{}, polled: map[int64]*ticket{}}
}

func (f *function) known(now time.Time) bool {
	return len(f.subscriptions) > 0 || !f.seen.IsZero() && now.Sub(f.seen) < restartGrace
}

// names lists the known functions, and forgets those that have been gone too long.
func (d *dispatcher) names(now time.Time) []string {
	names := []string{}
	for name, f := range d.functions {
		if f.known(now) {
			names = append(names, name)
		} else if !f.seen.IsZero() && f.queue.Len() == 0 {
			delete(d.functions, name)
		}
	}
	slices.Sort(names)
	return names
}

// submit queues a call, even to an unknown function: its provider may be about to connect.
func (d *dispatcher) submit(name, args string, access access, deadline, now time.Time) (*ticket, *call.Error) {
	if d.closed {
		return nil, notRun(call.ShuttingDown())
	}
	f := d.functions[name]
	if f == nil {
		if d.unknownNames >= maxFunctions {
			return nil, unknown(name, d.names(now))
		}
		f = &function{name: name}
		d.functions[name] = f
		d.unknownNames++
	}
	if f.queue.Len() >= d.maxQueued || f.queue.Len() > 0 && f.queuedBytes+len(args) > maxQueuedBytes {
		if !f.known(now) {
			return nil, unknown(name, d.names(now))
		}
		return nil, call.Refusef(call.Overloaded, "function %q is overloaded: %d calls (%d bytes) are waiting", name, f.queue.Len(), f.queuedBytes)
	}
	d.lastID++
	d.open++
	t := &ticket{id: d.lastID, args: args, access: access, deadline: deadline, function: f, done: make(chan struct{})}
	t.queued = f.queue.PushBack(t)
	f.queuedBytes += len(args)
	d.dispatch(f, now)
	return t, nil
}

// dispatch gives queued calls to the least busy subscriptions.
func (d *dispatcher) dispatch(f *function, now time.Time) {
	for f.queue.Len() > 0 {
		var best *subscription
		for i := range f.subscriptions {
			s := f.subscriptions[(f.turn+i)%len(f.subscriptions)]
			if s.load() < s.window && (best == nil || s.load() < best.load()) {
				best = s
			}
		}
		if best == nil {
			return
		}
		t := d.next(f, obeysReadOnly(best.provider), now)
		if t == nil {
			return
		}
		f.turn = (f.turn + 1) % len(f.subscriptions)
		t.subscription = best
		best.tickets[t.id] = t
		d.push(best, call.Request{ID: t.id, Args: t.args, Timeout: t.deadline.Sub(now), ReadOnly: t.access != readWrite})
	}
}

func (d *dispatcher) push(s *subscription, request call.Request) {
	flusher, flushes := s.provider.(Flusher)
	if flushes && len(s.tickets) == 1 && d.unflushed == nil {
		flusher.Queue(request)
		d.unflushed = flusher
	} else {
		s.provider.Push(request)
	}
}

// next takes the oldest call that has time left, or returns nil. Unless the receiver obeys ReadOnly, it fails
// the read-only calls.
func (d *dispatcher) next(f *function, obeysReadOnly bool, now time.Time) *ticket {
	for f.queue.Len() > 0 {
		t := f.queue.Front().Value.(*ticket)
		d.dequeue(t)
		switch {
		case !t.deadline.After(now):
			d.settle(t, call.Answer{}, notRun(call.TimedOut()))
		case t.access == readOnly && !obeysReadOnly:
			d.settle(t, call.Answer{}, mayWrite(f.name))
		default:
			t.start = f.start
			return t
		}
	}
	return nil
}

func (d *dispatcher) dequeue(t *ticket) {
	f := t.function
	f.queue.Remove(t.queued)
	f.queuedBytes -= len(t.args)
	t.queued = nil
	if f.seen.IsZero() && f.queue.Len() == 0 {
		delete(d.functions, f.name)
		d.unknownNames--
	}
}

func (d *dispatcher) settle(t *ticket, answer call.Answer, err *call.Error) {
	t.settled, t.answer, t.err = true, answer, err
	d.open--
	d.count(t.function, err)
	close(t.done)
}

// abandon fails a call wherever it is, unless it is settled.
func (d *dispatcher) abandon(t *ticket, err *call.Error) {
	switch {
	case t.settled:
		return
	case t.queued != nil:
		d.dequeue(t)
		err.NotRun = true
	case t.subscription != nil:
		t.subscription.tickets[t.id] = nil
		t.subscription.provider.Cancel(t.id)
	default:
		delete(d.polled, t.id)
	}
	d.settle(t, call.Answer{}, err)
}

// failIfUnknown ends the wait of a call whose function has still not appeared.
func (d *dispatcher) failIfUnknown(t *ticket, now time.Time) {
	if t.queued != nil && !t.function.known(now) {
		d.abandon(t, unknown(t.function.name, d.names(now)))
	}
}

// announce records that someone serves a function.
func (d *dispatcher) announce(name string, now time.Time) (*function, *call.Error) {
	f := d.functions[name]
	if f == nil || f.seen.IsZero() {
		if len(d.functions)-d.unknownNames >= maxFunctions && len(d.names(now)) >= maxFunctions {
			return nil, call.Refusef(call.Overloaded, "the server has %d functions, which is its limit", maxFunctions)
		}
		if f != nil {
			d.unknownNames--
		} else {
			f = &function{name: name}
			d.functions[name] = f
		}
	}
	f.seen = now
	return f, nil
}

func (d *dispatcher) attach(name string, window int, provider Provider, now time.Time) (*subscription, *call.Error) {
	if d.closed {
		return nil, notRun(call.ShuttingDown())
	}
	f, err := d.announce(name, now)
	if err != nil {
		return nil, err
	}
	if !f.pushed() {
		d.starts++
		f.start = d.starts
	}
	s := &subscription{provider: provider, function: f, window: window, tickets: map[int64]*ticket{}}
	f.subscriptions = append(f.subscriptions, s)
	d.dispatch(f, now)
	return s, nil
}

// reply settles a subscription's call. A provider cannot answer another provider's call.
func (d *dispatcher) reply(s *subscription, id int64, answer call.Answer, err *call.Error, now time.Time) {
	if t := s.tickets[id]; t != nil {
		d.settle(t, answer, err)
	}
	delete(s.tickets, id)
	d.dispatch(s.function, now)
}

// giveBack requeues a call that a leaving provider did not start, in its old place.
func (d *dispatcher) giveBack(s *subscription, id int64, now time.Time) {
	t, f := s.tickets[id], s.function
	delete(s.tickets, id)
	s.window = 0 // Otherwise the call would be pushed straight back.
	switch {
	case t == nil:
	case d.closed:
		d.settle(t, call.Answer{}, notRun(call.ShuttingDown()))
	default:
		t.subscription = nil
		t.queued = f.queue.PushFront(t)
		for e := t.queued.Next(); e != nil && e.Value.(*ticket).id < id; e = t.queued.Next() {
			f.queue.MoveAfter(t.queued, e)
		}
		f.queuedBytes += len(t.args)
		d.dispatch(f, now)
	}
}

// detach removes a subscription. Its calls may have run, so they fail rather than move.
func (d *dispatcher) detach(s *subscription, now time.Time) {
	f := s.function
	f.subscriptions = slices.DeleteFunc(f.subscriptions, func(other *subscription) bool { return other == s })
	f.seen = now
	for _, t := range s.tickets {
		if t != nil {
			d.settle(t, call.Answer{}, call.TopologyLeft(f.name))
		}
	}
	clear(s.tickets)
}

// fetch hands a poller the oldest waiting call, if there is one.
func (d *dispatcher) fetch(name string, now time.Time) (*ticket, *call.Error) {
	f, err := d.announce(name, now)
	if err != nil {
		return nil, err
	}
	f.lastPoll = now
	t := d.next(f, false, now)
	if t != nil {
		d.polled[t.id] = t
	}
	return t, nil
}

// replyPolled settles a fetched call. As in Storm, an unknown id is no error.
func (d *dispatcher) replyPolled(id int64, answer call.Answer, err *call.Error) {
	if t := d.polled[id]; t != nil {
		delete(d.polled, id)
		d.settle(t, answer, err)
	}
}

// close refuses new calls and fails the queued ones, which can go to another server.
func (d *dispatcher) close() {
	d.closed = true
	for _, f := range d.functions {
		for f.queue.Len() > 0 {
			d.abandon(f.queue.Front().Value.(*ticket), call.ShuttingDown())
		}
	}
}

func notRun(err *call.Error) *call.Error {
	err.NotRun = true
	return err
}

func unknown(name string, known []string) *call.Error {
	if len(known) == 0 {
		return call.Refusef(call.Unknown, "unknown function %q: no topology serves any function on this server", name)
	}
	return call.Refusef(call.Unknown, "unknown function %q: the functions are %s", name, strings.Join(known, ", "))
}
