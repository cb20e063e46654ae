package link

import (
	"context"
	"sync"

	"github.com/gust-stream/gust/drpc/internal/broker"
	"github.com/gust-stream/gust/drpc/internal/call"
	"github.com/gust-stream/gust/thrift"
	"github.com/gust-stream/gust/thrift/gen/gust"
)

// An Acceptor is the server's end of links.
type Acceptor struct{ Broker *broker.Broker }

// GustLink subscribes the caller to a function's calls for as long as its connection lasts.
func (a Acceptor) GustLink(ctx context.Context, theirVersion int32, function string, window int32) error {
	if theirVersion < 1 || theirVersion > Version {
		return call.Refusef(call.BadArgs, "the topology speaks version %d of the DRPC link, and this server version %d", theirVersion, Version).Wire()
	}
	if window < 1 || window > MaxWindow {
		return call.Refusef(call.BadArgs, "the window must be from 1 to %d, not %d", MaxWindow, window).Wire()
	}
	if err := call.CheckName(function); err != nil {
		return call.Refusef(call.BadArgs, "%v", err).Wire()
	}
	thrift.Upgrade(ctx, func(stream *thrift.Stream) {
		ended := make(chan struct{})
		p := &pusher{stream: stream, version: theirVersion, end: sync.OnceFunc(func() { close(ended) })}
		p.turn.read, p.turn.interrupt = p.read, stream.Interrupt
		var err error
		if p.subscription, err = a.Broker.Attach(function, int(window), p); err != nil {
			return // The topology will dial again.
		}
		defer p.subscription.Close()
		stream.SetMaxSilence(maxSilence)
		go p.read()
		<-ended
	})
	return nil
}

// A pusher sends calls to a remote topology, and reads their replies. It and remoteSubscription ignore the errors
// of Send, since the stream's reader reports a broken stream.
type pusher struct {
	stream       *thrift.Stream
	version      int32
	subscription *broker.Subscription
	turn         readTurn
	// end ends the link. Whoever calls it keeps the turn for ever.
	end func()
}

func (p *pusher) ObeysReadOnly() bool { return p.version >= 2 }

func (p *pusher) Push(r call.Request) {
	p.turn.addDue(1)
	_ = p.stream.Send(pushOf(r))
	p.turn.ensureReader()
}

func (p *pusher) Queue(r call.Request) {
	p.turn.addDue(1)
	_ = p.stream.Queue(pushOf(r))
}

func (p *pusher) Flush(settled <-chan struct{}) {
	p.stream.Flush()
	if settled == nil || !p.turn.borrow() {
		p.turn.ensureReader()
		return
	}
	for !isClosed(settled) && p.stream.Await() {
		if _, err := p.receive(); err != nil {
			p.end()
			return
		}
	}
	p.turn.giveBack()
}

func pushOf(r call.Request) *gust.Push {
	return &gust.Push{Kind: gust.PushKind_CALL, ID: r.ID, Arguments: r.Args, TimeoutNanos: int64(r.Timeout), ReadOnly: r.ReadOnly}
}

func (p *pusher) Cancel(id int64) { _ = p.stream.Send(&gust.Push{Kind: gust.PushKind_CANCEL, ID: id}) }

func (p *pusher) shared(others []call.Topology) {
	sharing := &gust.Sharing{}
	for _, other := range others {
		sharing.Others = append(sharing.Others, other.Wire())
	}
	_ = p.stream.Send(&gust.Push{Kind: gust.PushKind_SHARED, Sharing: sharing})
}

func (p *pusher) read() {
	for {
		kind, err := p.receive()
		if err != nil {
			p.end()
			return
		}
		if kind == gust.ReplyKind_DONE && !p.stream.HasMessage() && p.turn.leave() {
			return
		}
	}
}

// receive reads one message, and acts on it.
func (p *pusher) receive() (gust.ReplyKind, error) {
	var reply gust.Reply
	if err := p.stream.Receive(&reply); err != nil {
		return 0, err
	}
	switch reply.Kind {
	case gust.ReplyKind_ALIVE: // Receiving it has reset the time-out.
		_ = p.stream.Send(&gust.Push{Kind: gust.PushKind_ALIVE})
	case gust.ReplyKind_DONE:
		p.turn.addDue(-1)
		p.subscription.Reply(reply.ID, call.AnswerFromWire(reply.Answer), call.ErrorFromWire(reply.Failure))
	case gust.ReplyKind_RETURNED:
		p.turn.addDue(-1)
		p.subscription.Return(reply.ID)
	case gust.ReplyKind_SERVES:
		if reply.Topology != nil {
			p.subscription.Introduce(call.TopologyFromWire(reply.Topology), p.shared)
		}
	case gust.ReplyKind_DIRECT:
		if reply.Direct != nil {
			p.subscription.ReportDirect(call.DirectReportFromWire(reply.Direct))
		}
	case gust.ReplyKind_WITHDRAW:
		p.subscription.Withdraw()
		// The echo tells the topology that no more calls are on their way.
		_ = p.stream.Send(&gust.Push{Kind: gust.PushKind_WITHDRAWN})
	}
	return reply.Kind, nil
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
