package thrift

import (
	"context"
	"encoding/binary"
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
//
// Waking the writer costs as much as the write. So a sender that expects no other
// messages can write for itself, with Queue and Flush.
type Stream struct {
	wire    *wire
	wake    chan struct{}
	stopped chan struct{}

	// writing is held during a write, and guards wire.out. It is locked before mu.
	writing sync.Mutex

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

// Send queues a message, and has the writer send it. Any goroutine may call it.
func (s *Stream) Send(message apache.TStruct) error {
	defer s.signal()
	return s.Queue(message)
}

// Queue queues a message for the next Flush or Send.
func (s *Stream) Queue(message apache.TStruct) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return net.ErrClosed
	}
	s.messages++
	return s.pending.frame(func() error { return message.Write(context.Background(), s.pending.TProtocol) })
}

// maxFlush is less than the smallest buffer that a socket has by default.
const maxFlush = 4 << 10

// Flush sends what is queued on the caller's goroutine, if that is little and no write is under way. Otherwise it
// leaves that to the writer. It does not block if the peer has read the earlier messages.
func (s *Stream) Flush() {
	if !s.writing.TryLock() {
		s.signal()
		return
	}
	defer s.writing.Unlock()
	s.mu.Lock()
	mayWrite := !s.closed && s.pending.buf.Len() <= maxFlush
	if mayWrite {
		s.takePending()
	}
	s.mu.Unlock()
	if !mayWrite || !s.writeTaken() {
		s.signal()
	}
}

// LocalAddr returns the address of this end of the connection.
func (s *Stream) LocalAddr() net.Addr { return s.wire.LocalAddr() }

// Receive waits for the next message. One goroutine at a time may call it.
func (s *Stream) Receive(message apache.TStruct) error {
	if err := s.wire.readFrame(); err != nil {
		return err
	}
	return message.Read(context.Background(), s.wire.in.TProtocol)
}

// HasMessage reports whether Receive would return without waiting. Call it from the goroutine that receives.
func (s *Stream) HasMessage() bool { return s.wire.frameWaits() }

// Await waits until HasMessage is true. It returns false if it is interrupted, if the message is large, or on an
// error. It consumes nothing, so a later Receive gets the message or the error.
func (s *Stream) Await() bool {
	header, err := s.wire.reader.Peek(headerSize)
	if err != nil {
		return false
	}
	size := int64(binary.BigEndian.Uint32(header)) + headerSize
	if size > int64(s.wire.reader.Size()) {
		return false
	}
	_, err = s.wire.reader.Peek(int(size))
	return err == nil
}

// Interrupt ends the wait of Await, now and until the next Receive that has to wait. The stream must have a
// maximum silence, and no Receive may be waiting. Any goroutine may call it.
func (s *Stream) Interrupt() { s.wire.interruptRead() }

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
	messages, open := 0, true
	for writes := 1; open; writes++ {
		<-s.wake
		if messages > 1 || writes%16 == 0 {
			runtime.Gosched()
		}
		s.writing.Lock()
		s.mu.Lock()
		messages, open = s.messages, !s.closed
		s.takePending()
		s.mu.Unlock()
		open = s.writeTaken() && open
		s.writing.Unlock()
	}
	_ = s.wire.Close()
	close(s.stopped)
}

// takePending moves the queued messages to wire.out. The caller holds both locks.
func (s *Stream) takePending() {
	s.wire.out, s.pending = s.pending, s.wire.out
	s.messages = 0
}

// writeTaken sends wire.out, and reports whether that worked. The caller holds s.writing.
func (s *Stream) writeTaken() bool {
	if s.wire.flush(s.wire.out) == nil {
		return true
	}
	_ = s.wire.Close() // A frame may be cut short, so nothing may follow it.
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return false
}
