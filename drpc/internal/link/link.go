// Package link joins a function in a topology to the DRPC servers that push
// calls to it, whether in this process or over TCP, and redials when one restarts.
package link

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gust-stream/gust/drpc/internal/broker"
	"github.com/gust-stream/gust/drpc/internal/call"
)

// A Server is a [Local] or a [Remote].
type Server interface {
	// attach subscribes a provider. The channel receives an error if the subscription is lost.
	attach(ctx context.Context, function string, window int, provider broker.Provider) (subscription, <-chan error, error)
}

// A subscription is a broker.Subscription, or its proxy for a remote server. No push follows Withdraw or Close.
type subscription interface {
	Introduce(topology call.Topology, notify func(others []call.Topology))
	Reply(id int64, answer call.Answer, err *call.Error)
	Return(id int64)
	Withdraw()
	Close()
}

// Local is a server in this process.
type Local struct{ Broker *broker.Broker }

func (l Local) attach(_ context.Context, function string, window int, provider broker.Provider) (subscription, <-chan error, error) {
	s, err := l.Broker.Attach(function, window, provider)
	return s, nil, err
}

// The backoff stays short, so that a link reconnects before a new server reports the function as unknown.
const (
	firstRedial = 10 * time.Millisecond
	lastRedial  = 500 * time.Millisecond
)

// An Offer keeps one function attached to some servers, and collects their calls.
// Its owner takes the calls and must finish each one, even if it is cancelled.
type Offer struct {
	Terms
	stop        context.CancelFunc
	connections sync.WaitGroup

	mu        sync.Mutex
	sessions  map[*session]bool
	events    []Event
	withdrawn bool
	// sharers counts, for each other topology that serves the function, the sessions that have named it.
	sharers map[call.Topology]int
}

// Terms say what is offered, and by whom.
type Terms struct {
	Function string
	Topology call.Topology
	// Window is how many calls each server may have open.
	Window int
	// Watchable is false if the function's author has said that it has side effects.
	Watchable bool
	Log       *slog.Logger
	// Outage, if set, gets each failure to reach a server, and nil when that ends.
	Outage func(service string, cause error)
	// Wake is called when there are events to take. It must not block.
	Wake func()
	// Shared is called when another topology starts or stops serving the function on
	// any of the servers. Its calls never overlap, and it must not call the offer.
	Shared func(other call.Topology, serves bool)
}

// NewOffer offers a function to servers.
func NewOffer(servers []Server, terms Terms) *Offer {
	ctx, stop := context.WithCancel(context.Background())
	o := &Offer{Terms: terms, stop: stop, sessions: map[*session]bool{}, sharers: map[call.Topology]int{}}
	for i, server := range servers {
		o.connections.Go(func() { o.stayConnected(ctx, i, server) })
	}
	return o
}

func (o *Offer) stayConnected(ctx context.Context, index int, server Server) {
	log := o.Log.With("function", o.Function, "server", server)
	warned := false
	for delay := firstRedial; ; delay = min(2*delay, lastRedial) {
		s := &session{offer: o, server: index, calls: map[int64]*Call{}, subscribed: make(chan struct{})}
		subscription, lost, err := server.attach(ctx, o.Function, o.Window, s)
		if err == nil {
			if warned {
				log.Info("connected to the DRPC server")
			}
			o.reportOutage(server, nil)
			since := time.Now()
			s.subscription = subscription
			close(s.subscribed)
			err = o.hold(ctx, s, lost)
			warned = false
			if time.Since(since) > lastRedial {
				delay = firstRedial
			}
		}
		if _, local := server.(Local); local || ctx.Err() != nil {
			return // A server in this process never restarts.
		}
		o.reportOutage(server, err)
		if !warned {
			log.Warn("cannot reach the DRPC server; trying again", "error", err)
			warned = true
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return
		}
	}
}

func (o *Offer) reportOutage(server Server, cause error) {
	if remote, is := server.(Remote); is && o.Outage != nil {
		o.Outage("the DRPC server at "+remote.Addr, cause)
	}
}

// hold keeps a session until it is lost or the offer closes.
func (o *Offer) hold(ctx context.Context, s *session, lost <-chan error) (err error) {
	o.mu.Lock()
	o.sessions[s] = true
	withdrawn := o.withdrawn
	o.mu.Unlock()
	if withdrawn {
		s.subscription.Withdraw()
	}
	s.subscription.Introduce(o.Topology, s.shared)
	select {
	case err = <-lost:
	case <-ctx.Done():
		o.returnArrived()
	}
	s.subscription.Close()
	s.shared(nil)
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.sessions, s)
	for _, c := range s.calls {
		o.addLocked(Event{Call: c, Cancelled: true})
	}
	return err
}

// An Event is a call's arrival or, later, its cancellation. A call is cancelled when nobody waits for it:
// its deadline has passed, or its caller or its server has gone.
type Event struct {
	Call      *Call
	Cancelled bool
}

func (o *Offer) addLocked(e Event) {
	o.events = append(o.events, e)
	if len(o.events) == 1 {
		o.Wake()
	}
}

// Take returns what has happened since the last Take. It reuses spare, a slice
// that it returned before, for the next events.
func (o *Offer) Take(spare []Event) []Event {
	clear(spare)
	o.mu.Lock()
	defer o.mu.Unlock()
	taken := o.events
	o.events = spare[:0]
	return taken
}

// Withdraw stops the servers' pushing, and gives them back the calls not yet
// taken, which then wait for another topology.
func (o *Offer) Withdraw() {
	o.mu.Lock()
	sessions := slices.Collect(maps.Keys(o.sessions))
	again := o.withdrawn
	o.withdrawn = true
	o.mu.Unlock()
	if again {
		return
	}
	for _, s := range sessions {
		s.subscription.Withdraw()
	}
	o.returnArrived()
}

func (o *Offer) returnArrived() {
	var arrived []*Call
	o.mu.Lock()
	o.events = slices.DeleteFunc(o.events, func(e Event) bool {
		if !e.Cancelled {
			arrived = append(arrived, e.Call)
		}
		return !e.Cancelled
	})
	o.mu.Unlock()
	for _, c := range arrived {
		c.Return()
	}
}

// Close withdraws and disconnects. The callers of unfinished calls are told that
// the calls were interrupted.
func (o *Offer) Close() {
	o.Withdraw()
	o.stop()
	o.connections.Wait()
}

// A session is one connection to one server.
type session struct {
	offer *Offer
	// server is the index of the server among the offer's servers.
	server       int
	subscription subscription
	// subscribed is closed once subscription is set. The first push may come before that.
	subscribed chan struct{}
	// calls and others are guarded by offer.mu.
	calls  map[int64]*Call
	others []call.Topology
}

// shared replaces the other topologies that this server has named.
func (s *session) shared(others []call.Topology) {
	o := s.offer
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, other := range others {
		o.sharers[other]++
		if o.sharers[other] == 1 {
			o.Shared(other, true)
		}
	}
	for _, other := range s.others {
		o.sharers[other]--
		if o.sharers[other] == 0 {
			delete(o.sharers, other)
			o.Shared(other, false)
		}
	}
	s.others = others
}

// ObeysReadOnly implements [broker.Guard].
func (s *session) ObeysReadOnly() bool { return true }

func (s *session) Push(request call.Request) {
	c := &Call{Args: request.Args, ReadOnly: request.ReadOnly, Deadline: time.Now().Add(request.Timeout), id: request.ID, session: s}
	s.offer.mu.Lock()
	defer s.offer.mu.Unlock()
	s.calls[c.id] = c
	s.offer.addLocked(Event{Call: c})
}

func (s *session) Cancel(id int64) {
	s.offer.mu.Lock()
	defer s.offer.mu.Unlock()
	if c := s.calls[id]; c != nil {
		s.offer.addLocked(Event{Call: c, Cancelled: true})
	}
}

// A Call is a request that a server has pushed.
type Call struct {
	Args string
	// ReadOnly means that the owner must fail the call rather than let it change state.
	ReadOnly bool
	Deadline time.Time
	// Tag is for the offer's owner to use.
	Tag int64

	id      int64
	session *session
}

// Server returns the index of the call's server. It stays the same when the link is dialed again.
func (c *Call) Server() int { return c.session.server }

// Return gives back a call that was not started. Use it only once the offer has been withdrawn.
func (c *Call) Return() {
	if subscription, ok := c.release(); ok {
		subscription.Return(c.id)
	}
}

// Finish answers the call, with an error unless err is nil. Only the first
// Finish counts. Any goroutine may call it.
func (c *Call) Finish(answer call.Answer, err *call.Error) {
	if subscription, ok := c.release(); ok {
		subscription.Reply(c.id, answer, err)
	}
}

func (c *Call) release() (subscription, bool) {
	s := c.session
	s.offer.mu.Lock()
	_, open := s.calls[c.id]
	delete(s.calls, c.id)
	s.offer.mu.Unlock()
	<-s.subscribed
	return s.subscription, open
}
