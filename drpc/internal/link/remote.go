package link

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/drpc/internal/broker"
	"github.com/gust-stream/gust/drpc/internal/call"
	"github.com/gust-stream/gust/thrift"
	"github.com/gust-stream/gust/thrift/gen/gust"
)

// Version is the newest version of the link. A topology that speaks version 2 obeys a call's ReadOnly;
// otherwise it is the same as version 1.
const Version = 2

const (
	handshakeTimeout = 5 * time.Second
	// A frozen process keeps its connections open, and would get its share of the calls for ever. So each link
	// sends heartbeats, and the server drops a silent link before Nimbus has moved its tasks.
	heartbeatEvery, maxSilence = time.Second, 4 * time.Second
	// The server answers the heartbeats, so that the diagnosis can name a frozen server. That is less urgent.
	maxServerSilence = 10 * time.Second
)

// MaxWindow bounds the calls that may be open on one link.
const MaxWindow = 1 << 16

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
		provider := pusher{stream, theirVersion}
		subscription, err := a.Broker.Attach(function, int(window), provider)
		if err != nil {
			return // The topology will dial again.
		}
		defer subscription.Close()
		stream.SetMaxSilence(maxSilence)
		for {
			var reply gust.Reply
			if stream.Receive(&reply) != nil {
				return
			}
			switch reply.Kind {
			case gust.ReplyKind_ALIVE: // Receiving it has reset the time-out.
				_ = stream.Send(&gust.Push{Kind: gust.PushKind_ALIVE})
			case gust.ReplyKind_DONE:
				subscription.Reply(reply.ID, call.AnswerFromWire(reply.Answer), call.ErrorFromWire(reply.Failure))
			case gust.ReplyKind_RETURNED:
				subscription.Return(reply.ID)
			case gust.ReplyKind_SERVES:
				if reply.Topology != nil {
					subscription.Introduce(call.TopologyFromWire(reply.Topology), provider.shared)
				}
			case gust.ReplyKind_WITHDRAW:
				subscription.Withdraw()
				// The echo tells the topology that no more calls are on their way.
				_ = stream.Send(&gust.Push{Kind: gust.PushKind_WITHDRAWN})
			}
		}
	})
	return nil
}

// A pusher sends calls to a remote topology. It and remoteSubscription ignore the errors of Send, since the
// stream's reader reports a broken stream.
type pusher struct {
	stream  *thrift.Stream
	version int32
}

func (p pusher) ObeysReadOnly() bool { return p.version >= 2 }

func (p pusher) Push(r call.Request) {
	_ = p.stream.Send(&gust.Push{Kind: gust.PushKind_CALL, ID: r.ID, Arguments: r.Args, TimeoutNanos: int64(r.Timeout), ReadOnly: r.ReadOnly})
}

func (p pusher) Cancel(id int64) { _ = p.stream.Send(&gust.Push{Kind: gust.PushKind_CANCEL, ID: id}) }

func (p pusher) shared(others []call.Topology) {
	sharing := &gust.Sharing{}
	for _, other := range others {
		sharing.Others = append(sharing.Others, other.Wire())
	}
	_ = p.stream.Send(&gust.Push{Kind: gust.PushKind_SHARED, Sharing: sharing})
}

// Remote is a server in another process, by the address of either of its Thrift ports.
type Remote struct {
	Addr     string
	Security security.Policy
}

func (r Remote) String() string { return r.Addr }

func (r Remote) attach(ctx context.Context, function string, window int, provider broker.Provider) (subscription, <-chan error, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	addr, version, err := r.describe(ctx)
	if err != nil {
		return nil, nil, err
	}
	stream, err := thrift.NewClient(addr, r.Security).Upgrade(ctx, func(conn apache.TClient) error {
		return gust.NewLinksClient(conn).GustLink(ctx, version, function, int32(window))
	})
	if failure, ok := errors.AsType[*gust.CallFailure](err); ok {
		err = call.ErrorFromWire(failure)
	}
	if err != nil {
		return nil, nil, err
	}
	s := &remoteSubscription{stream: stream, withdrawn: make(chan struct{}, 1), ended: make(chan struct{})}
	lost := make(chan error, 1)
	go func() {
		lost <- s.receive(provider)
		close(s.ended)
	}()
	go s.sendHeartbeats()
	return s, lost, nil
}

// describe asks the server for its invocations port, so that one address serves callers
// and topologies alike. It also returns the newest version that both sides speak.
func (r Remote) describe(ctx context.Context) (addr string, version int32, err error) {
	host, _, err := net.SplitHostPort(r.Addr)
	if err != nil {
		return "", 0, err
	}
	client := thrift.NewClient(r.Addr, r.Security)
	defer client.Close()
	info, err := gust.NewDirectoryClient(client).GustDescribe(ctx)
	if err != nil {
		return "", 0, err
	}
	version = min(max(info.LinkVersion, 1), Version)
	if info.InvocationsPort == 0 { // This is the invocations port, perhaps mapped from another number.
		return r.Addr, version, nil
	}
	return net.JoinHostPort(host, strconv.Itoa(int(info.InvocationsPort))), version, nil
}

type remoteSubscription struct {
	stream    *thrift.Stream
	withdrawn chan struct{}
	// ended is closed when receive has returned.
	ended  chan struct{}
	notify atomic.Pointer[func(others []call.Topology)]
}

func (s *remoteSubscription) sendHeartbeats() {
	for ticks := time.Tick(heartbeatEvery); ; {
		select {
		case <-ticks:
			_ = s.stream.Send(&gust.Reply{Kind: gust.ReplyKind_ALIVE})
		case <-s.ended:
			return
		}
	}
}

func (s *remoteSubscription) receive(provider broker.Provider) error {
	for {
		var push gust.Push
		if err := s.stream.Receive(&push); err != nil {
			return fmt.Errorf("connection lost: %w", err)
		}
		switch push.Kind {
		case gust.PushKind_CALL:
			provider.Push(call.Request{ID: push.ID, Args: push.Arguments, Timeout: time.Duration(push.TimeoutNanos), ReadOnly: push.ReadOnly})
		case gust.PushKind_ALIVE: // Only now is it known that this server answers heartbeats.
			s.stream.SetMaxSilence(maxServerSilence)
		case gust.PushKind_CANCEL:
			provider.Cancel(push.ID)
		case gust.PushKind_SHARED:
			s.shared(push.Sharing)
		case gust.PushKind_WITHDRAWN:
			select {
			case s.withdrawn <- struct{}{}:
			default:
			}
		}
	}
}

func (s *remoteSubscription) Introduce(topology call.Topology, notify func(others []call.Topology)) {
	s.notify.Store(&notify)
	_ = s.stream.Send(&gust.Reply{Kind: gust.ReplyKind_SERVES, Topology: topology.Wire()})
}

func (s *remoteSubscription) shared(sharing *gust.Sharing) {
	notify := s.notify.Load()
	if notify == nil || sharing == nil {
		return
	}
	var others []call.Topology
	for _, other := range sharing.Others {
		others = append(others, call.TopologyFromWire(other))
	}
	(*notify)(others)
}

func (s *remoteSubscription) Reply(id int64, answer call.Answer, failure *call.Error) {
	err := s.stream.Send(&gust.Reply{Kind: gust.ReplyKind_DONE, ID: id, Answer: answer.Wire(), Failure: failure.Wire()})
	if errors.As(err, new(apache.TApplicationException)) {
		_ = s.stream.Send(&gust.Reply{Kind: gust.ReplyKind_DONE, ID: id, Failure: call.Errorf(call.Failed, "cannot send the answer: %v", err).Wire()})
	}
}

func (s *remoteSubscription) Return(id int64) {
	_ = s.stream.Send(&gust.Reply{Kind: gust.ReplyKind_RETURNED, ID: id})
}

func (s *remoteSubscription) Withdraw() {
	_ = s.stream.Send(&gust.Reply{Kind: gust.ReplyKind_WITHDRAW})
	select {
	case <-s.withdrawn:
	case <-s.ended:
	case <-time.After(time.Second):
	}
}

func (s *remoteSubscription) Close() {
	s.stream.Close()
	<-s.ended
}
