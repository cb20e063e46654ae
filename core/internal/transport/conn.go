// Package transport carries frames between the workers of one placement. It
// knows nothing of what they hold.
//
// A connection is never repaired. It belongs to one session, and when it breaks
// the session ends on both sides. So frames need no sequence numbers, nothing
// is sent twice, and no frame of an earlier session can arrive.
//
// Senders append and signal, and one writer sends all that has piled up: an
// idle connection sends at once and a busy one in bulk. Send never blocks. What
// piles up is bounded by the engine's credits, and in time by stallTimeout.
package transport

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"
)

// MaxFrame bounds a frame's content, and so a tuple that crosses workers.
const MaxFrame = 256 << 20

// ErrTooLarge refuses a frame over MaxFrame.
var ErrTooLarge = fmt.Errorf("it is larger than %d MiB, the limit between workers", MaxFrame>>20)

const (
	headerBytes = 4 // The header is the content's length.
	bufferBytes = 256 << 10
	// keepBytes is the size of the largest buffer that is kept for reuse after a burst.
	keepBytes = 4 << 20
	// stallTimeout is how long a peer may take to read each buffer. A reader only
	// queues frames, so it is never this slow, however busy its tasks are.
	stallTimeout = 30 * time.Second
	// linger is how long a closed connection waits for its last frames to be read.
	linger = 250 * time.Millisecond
)

// A Conn is an ordered stream of frames each way.
type Conn struct {
	socket net.Conn
	in     *bufio.Reader
	taken  int // taken is the number of bytes of the last frame that are still in the buffer.
	wake   chan struct{}
	gone   chan struct{} // gone is closed when the socket is closed.
	drop   func()

	mu      sync.Mutex
	pending []byte
	closing bool
	failure error // failure is the error that stopped the writer.
}

// NewConn returns a connection for [Endpoint.Connect]. Until that succeeds, only Send may be called.
func NewConn() *Conn { return &Conn{wake: make(chan struct{}, 1), gone: make(chan struct{})} }

func newConn(socket net.Conn, writers *sync.WaitGroup) *Conn {
	c := NewConn()
	c.start(socket, writers)
	return c
}

func (c *Conn) start(socket net.Conn, writers *sync.WaitGroup) {
	c.socket, c.in = socket, bufio.NewReaderSize(socket, bufferBytes)
	c.drop = sync.OnceFunc(func() {
		_ = socket.Close()
		close(c.gone)
	})
	writers.Go(c.write)
}

// Send queues the frame that encode appends. Any goroutine may call it. On a
// broken connection the frame is dropped; Receive reports the cause.
func (c *Conn) Send(encode func([]byte) []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closing {
		return nil
	}
	start := len(c.pending)
	grown := encode(append(c.pending, make([]byte, headerBytes)...))
	size := len(grown) - start - headerBytes
	if size > MaxFrame {
		return ErrTooLarge
	}
	binary.LittleEndian.PutUint32(grown[start:], uint32(size))
	c.pending = grown
	if start == 0 {
		c.signal()
	}
	return nil
}

func (c *Conn) signal() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *Conn) write() {
	var out []byte
	for closing := false; !closing; {
		<-c.wake
		if cap(out) > keepBytes {
			out = nil
		}
		c.mu.Lock()
		out, c.pending = c.pending, out[:0]
		closing = c.closing
		c.mu.Unlock()
		if err := c.writeAll(out); err != nil {
			c.mu.Lock()
			c.pending, c.closing, c.failure = nil, true, err
			c.mu.Unlock()
			break
		}
	}
	// Closing with frames unread would reset the connection, and the peer would lose our last
	// frames. So the socket stays open until Receive has seen the peer close its side.
	if half, ok := c.socket.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
	time.AfterFunc(linger, c.drop)
	<-c.gone
}

func (c *Conn) writeAll(out []byte) error {
	for part := range slices.Chunk(out, bufferBytes) {
		_ = c.socket.SetWriteDeadline(time.Now().Add(stallTimeout))
		if _, err := c.socket.Write(part); err != nil {
			return err
		}
	}
	return nil
}

// Receive returns the next frame, which is valid until the next call. One
// goroutine calls it, until it returns an error.
func (c *Conn) Receive() ([]byte, error) {
	frame, err := c.read()
	if err == nil {
		return frame, nil
	}
	c.Close()
	c.drop()
	c.mu.Lock()
	defer c.mu.Unlock()
	if errors.Is(err, net.ErrClosed) && c.failure != nil {
		return nil, c.failure
	}
	return nil, err
}

func (c *Conn) read() ([]byte, error) {
	_, _ = c.in.Discard(c.taken)
	c.taken = 0
	header, err := c.in.Peek(headerBytes)
	if err != nil {
		return nil, err
	}
	size := int(binary.LittleEndian.Uint32(header))
	_, _ = c.in.Discard(headerBytes)
	switch {
	case size > MaxFrame:
		return nil, ErrTooLarge
	case size <= bufferBytes:
		c.taken = size
		return c.in.Peek(size)
	}
	// The buffer grows with the bytes that arrive, because the claimed length may be false.
	large := bytes.NewBuffer(make([]byte, 0, min(size, keepBytes)+bytes.MinRead))
	_, err = io.CopyN(large, c.in, int64(size))
	return large.Bytes(), err
}

// Close sends what is queued and closes the connection. This happens in the background, within linger.
func (c *Conn) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closing {
		c.closing = true
		c.signal()
		time.AfterFunc(linger, c.drop)
	}
}
