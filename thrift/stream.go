package thrift

import (
	"context"
	"net"
	"runtime"
	"sync"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"
)

// A Stream carries structs both ways over a connection that began with an
// ordinary call, one struct to a frame.
//
// Senders append and signal, and one writer sends all that has piled up: an idle
// stream sends at once and a busy one in bulk. Send therefore never blocks, and
// the protocol above must bound what is outstanding.
type Stream struct {
	wire    *wire
	wake    chan struct{}
	stopped chan struct{}

	mu      sync.Mutex
	pending codec
	// messages counts the messages in pending.
	messages int
	closed   bool
}

// Upgrade is called by a handler, with its context, to turn the connection
// into a stream once the reply is sent. The stream is closed when serve returns
// or the server stops.
func Upgrade(ctx context.Context, serve func(*Stream)) {
	ctx.Value(sessionKey{}).(*session).upgrade = serve
}

func newStream(w *wire) *Stream {
	s := &Stream{wire: w, wake: make(chan struct{}, 1), stopped: make(chan struct{}), pending: newCodec()}
	go s.write()
	return s
}

// Send queues a message. Any goroutine may call it.
func (s *Stream) Send(message apache.TStruct) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return net.ErrClosed
	}
	s.messages++
	s.signal()
	return s.pending.frame(func() error { return message.Write(context.Background(), s.pending.TProtocol) })
}

// Receive waits for the next message. One goroutine at a time may call it.
func (s *Stream) Receive(message apache.TStruct) error {
	if err := s.wire.readFrame(); err != nil {
		return err
	}
	return message.Read(context.Background(), s.wire.in.TProtocol)
}

// SetMaxSilence makes Receive fail once it has waited as long as d for a message, or for the
// next MiB of a long one. Call it from the goroutine that receives.
func (s *Stream) SetMaxSilence(d time.Duration) { s.wire.maxSilence = d }

// Close sends what is queued, unless the peer is slow to read it, and closes the connection.
func (s *Stream) Close() {
	s.mu.Lock()
	s.closed = true
	s.signal()
	s.mu.Unlock()
	defer time.AfterFunc(stopGrace, func() { _ = s.wire.Close() }).Stop()
	<-s.stopped
}

func (s *Stream) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// write sends batches. The scheduler runs it straight after the first sender, ahead of other senders that are
// about to send. So it yields first if the last batch had several messages. It also yields on every 16th write,
// to find out whether that would help.
func (s *Stream) write() {
	batch, yield, writes := s.wire.out, false, 0
	for range s.wake {
		writes++
		if yield || writes%16 == 0 {
			runtime.Gosched()
		}
		s.mu.Lock()
		batch, s.pending = s.pending, batch
		yield = s.messages > 1
		s.messages = 0
		closed := s.closed
		s.mu.Unlock()
		if err := s.wire.flush(batch); err != nil || closed {
			break
		}
	}
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	_ = s.wire.Close()
	close(s.stopped)
}
