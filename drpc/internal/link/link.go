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
	attach(ctx context.Context, function string, window int, provider *session) (subscription, <-chan error, error)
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

func (l Local) attach(_ context.Context, function string, window int, provider *session) (subscription, <-chan error, error) {
	s, err := l.Broker.Attach(function, window, provider)
	return s, nil, err
}

// The backoff stays short, so that a link reconnects before a new server reports the function as unknown.
const (
	firstRedial = 10 * time.Millisecond
	lastRedial  = 500 * time.Millisecond
)

// An Owner runs the calls of an offer. It must finish or return each call that it takes, even a cancelled one.
//
// A server in this process calls Take and Cancel under its lock. So those must not block, or finish a call.
type Owner interface {
	// Take hands over a call that a server has pushed. It reports whether the call must wait for its turn.
	Take(*Call) (waits bool)
	// TryStart takes a call, which is not read-only, only if it can start at once. The caller must then run
	// work, unless that is nil.
	TryStart(*Call) (work func(), started bool)
	// Cancel says that nobody waits for a call: its deadline has passed, or its caller or its server has gone.
	Cancel(*Call)
	// ReturnWaiting returns the calls that have not been started.
	ReturnWaiting()
}

// An Offer keeps one function attached to some servers, and gives their calls to its owner.
type Offer struct {
	Terms
	stop        context.CancelFunc
	connections sync.WaitGroup
	// direct has the direct calls of each server, by its index.
	direct []*directCalls
	// port opens the port for direct calls when it is first needed. It returns nil if there is none.
	port func() *port
	// closed is closed when the owner will finish no more calls.
	closed chan struct{}

	mu        sync.Mutex
	sessions  map[*session]bool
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
	Owner  Owner
	// Direct says where to listen for direct calls. It is nil if there are to be none.
	Direct *PortConfig
	// Shared is called when another topology starts or stops serving the function on
	// any of the servers. Its calls never overlap, and it must not call the offer.
	Shared func(other call.Topology, serves bool)
}

// NewOffer offers a function to servers.
func NewOffer(servers []Server, terms Terms) *Offer {
	ctx, stop := context.WithCancel(context.Background())
	o := &Offer{Terms: terms, stop: stop, sessions: map[*session]bool{}, sharers: map[call.Topology]int{}}
	o.closed, o.port = make(chan struct{}), sync.OnceValue(o.openPort)
	for i := range servers {
		o.direct = append(o.direct, newDirectCalls(o, i))
	}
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
	direct := o.direct[s.server]
	renewals := direct.announce(s.subscription)
	for err == nil {
		select {
		case <-renewals:
			direct.renewKey()
		case err = <-lost:
		case <-ctx.Done():
			err = ctx.Err()
			o.Owner.ReturnWaiting()
		}
	}
	direct.suspend()
	s.subscription.Close()
	s.shared(nil)
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.sessions, s)
	for _, c := range s.calls {
		o.Owner.Cancel(c)
	}
	return err
}

// Withdraw stops the servers' pushing, and gives them back the calls not yet
// started, which then wait for another topology.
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
	o.Owner.ReturnWaiting()
}

// Close withdraws and disconnects. The callers of unfinished calls are told that
// the calls were interrupted.
func (o *Offer) Close() {
	o.Withdraw()
	close(o.closed)
	o.closePort()
	o.stop()
	o.connections.Wait()
}
