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

// Remote is a server in another process, by the address of either of its Thrift ports.
type Remote struct {
	Addr     string
	Security security.Policy
}

func (r Remote) String() string { return r.Addr }

func (r Remote) attach(ctx context.Context, function string, window int, provider *session) (subscription, <-chan error, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	addr, info, err := r.describe(ctx)
	if err != nil {
		return nil, nil, err
	}
	version := min(max(info.LinkVersion, 1), Version) // This is the newest version that both sides speak.
	stream, err := thrift.NewClient(addr, r.Security).Upgrade(ctx, func(conn apache.TClient) error {
		return gust.NewLinksClient(conn).GustLink(ctx, version, function, int32(window))
	})
	if failure, ok := errors.AsType[*gust.CallFailure](err); ok {
		err = call.ErrorFromWire(failure)
	}
	if err != nil {
		return nil, nil, err
	}
	s := &remoteSubscription{stream: stream, server: info, provider: provider, withdrawn: make(chan struct{}, 1), lost: make(chan error, 1), ended: make(chan struct{})}
	s.turn.read = s.receive
	go s.receive()
	go s.sendHeartbeats()
	return s, s.lost, nil
}

// describe asks the server for its invocations port, so that one address serves callers
// and topologies alike.
func (r Remote) describe(ctx context.Context) (addr string, info *gust.ServerInfo, err error) {
	host, _, err := net.SplitHostPort(r.Addr)
	if err != nil {
		return "", nil, err
	}
	client := thrift.NewClient(r.Addr, r.Security)
	defer client.Close()
	info, err = gust.NewDirectoryClient(client).GustDescribe(ctx)
	if err != nil {
		return "", nil, err
	}
	if info.InvocationsPort == 0 { // This is the invocations port, perhaps mapped from another number.
		return r.Addr, info, nil
	}
	return net.JoinHostPort(host, strconv.Itoa(int(info.InvocationsPort))), info, nil
}

type remoteSubscription struct {
	stream    *thrift.Stream
	server    *gust.ServerInfo
	provider  *session
	turn      readTurn
	withdrawn chan struct{}
	lost      chan error
	// ended is closed when the last message has been read.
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

func (s *remoteSubscription) receive() {
	for {
		var push gust.Push
		if err := s.stream.Receive(&push); err != nil {
			s.lost <- fmt.Errorf("connection lost: %w", err)
			close(s.ended)
			return
		}
		switch push.Kind {
		case gust.PushKind_CALL:
			request := call.Request{ID: push.ID, Args: push.Arguments, Timeout: time.Duration(push.TimeoutNanos), ReadOnly: push.ReadOnly}
			if work := s.provider.accept(request, !s.stream.HasMessage()); work != nil && !s.runHere(work) {
				return
			}
		case gust.PushKind_ALIVE: // Only now is it known that this server answers heartbeats.
			s.stream.SetMaxSilence(maxServerSilence)
		case gust.PushKind_CANCEL:
			s.provider.Cancel(push.ID)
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

// runHere runs a handler on the reader's goroutine, and reports whether that is still the reader afterwards.
func (s *remoteSubscription) runHere(work func()) bool {
	s.turn.leave()
	work()
	return s.turn.retake()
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
	sendReply(s.stream.Send, id, answer, failure)
}

// replyNow is Reply for a call whose reply has no others to share a write with.
func (s *remoteSubscription) replyNow(id int64, answer call.Answer, failure *call.Error) {
	sendReply(s.stream.Queue, id, answer, failure)
	s.stream.Flush()
}

func sendReply(send func(apache.TStruct) error, id int64, answer call.Answer, failure *call.Error) {
	err := send(&gust.Reply{Kind: gust.ReplyKind_DONE, ID: id, Answer: answer.Wire(), Failure: failure.Wire()})
	if err != nil && errors.As(err, new(apache.TApplicationException)) {
		_ = send(&gust.Reply{Kind: gust.ReplyKind_DONE, ID: id, Failure: call.Errorf(call.Failed, "cannot send the answer: %v", err).Wire()})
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
