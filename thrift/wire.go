// Package thrift is the one Thrift server and client that every Gust daemon
// uses: framed transport and binary protocol, as Storm speaks them.
//
// This package is Gust's own machinery, and is not for authors of topologies.
//
// The library's own server is not used because a handler's panic ends the
// process, an accept error stops it silently, stopping waits for idle
// connections, and nothing bounds their number.
//
// The IDL is in idl/, and the code generated from it in gen/.
package thrift

//go:generate ./generate.sh

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"
)

// MaxFrame bounds every frame in either direction, whatever else is configured.
const MaxFrame = 256 << 20

const (
	headerSize = 4
	// maxItems bounds a list or map. Generated code allocates all that one claims to hold, at up to 40 times
	// the bytes that follow. Gust's longest list has an item for each task.
	maxItems = 1 << 17
	// A buffer that grew past keptBuffer is dropped after use, so that one large
	// message does not stay in memory for the life of its connection.
	keptBuffer = 64 << 10
	// chunkSize is the minimum that a peer must send or read within each stall timeout.
	chunkSize    = 1 << 20
	stallTimeout = 30 * time.Second
)

// tlsAlert is TLS's fatal alert "protocol_version", which a secured port sends to
// a plain client. Read as a size, it is past MaxFrame.
const tlsAlert = "\x15\x03\x03\x00\x02\x02\x46"

// closingFrame is the empty frame of [ServerConfig.AnnouncesClose].
const closingFrame = "\x00\x00\x00\x00"

var errWantsTLS = errors.New("the port speaks TLS")

// keepAlive finds a peer whose machine is gone in about ten seconds.
var keepAlive = net.KeepAliveConfig{Enable: true, Idle: 4 * time.Second, Interval: 2 * time.Second, Count: 3}

// Without this, generated handlers start a goroutine and a ticker for each call, to poll a socket that Gust's
// server never gives them. This global is the only switch for it.
func init() { apache.ServerConnectivityCheckInterval = 0 }

// A codec is a Thrift protocol over a buffer of whole frames. Since decoding
// never touches the socket, no length inside a frame can claim more memory
// than the frame's own size justifies.
type codec struct {
	apache.TProtocol
	buf *bytes.Buffer
}

func newCodec() codec {
	memory := apache.NewTMemoryBuffer()
	limits := &apache.TConfiguration{MaxMessageSize: MaxFrame, MaxFrameSize: MaxFrame, MaxContainerSize: maxItems}
	return codec{apache.NewTBinaryProtocolConf(memory, limits), memory.Buffer}
}

func (c codec) reset() {
	if c.buf.Cap() > keptBuffer {
		*c.buf = bytes.Buffer{}
	}
	c.buf.Reset()
}

// frame appends one frame, whose payload encode writes, or nothing if it fails.
func (c codec) frame(encode func() error) error {
	start := c.buf.Len()
	c.buf.Write(make([]byte, headerSize))
	err := encode()
	size := c.buf.Len() - start - headerSize
	if err == nil && size > MaxFrame {
		err = tooLarge(size, MaxFrame)
	}
	if err != nil {
		c.buf.Truncate(start)
		return err
	}
	binary.BigEndian.PutUint32(c.buf.Bytes()[start:], uint32(size))
	return nil
}

// message appends a frame that holds a call, a reply or an exception.
func (c codec) message(ctx context.Context, method string, kind apache.TMessageType, seq int32, body apache.TStruct) error {
	return c.frame(func() error {
		if err := c.WriteMessageBegin(ctx, method, kind, seq); err != nil {
			return err
		}
		return body.Write(ctx, c.TProtocol)
	})
}

// The type ids of the TApplicationExceptions that refuse a call before it runs.
// Thrift defines none for these, so they are HTTP's numbers.
const (
	Denied        = 403
	FrameTooLarge = 413
	Misdirected   = 421 // Another server may take the call.
)

func tooLarge(size, limit int) apache.TApplicationException {
	return apache.NewTApplicationException(FrameTooLarge, fmt.Sprintf("message too large: %d bytes, and the limit is %d", size, limit))
}

// A wire is a connection that carries frames. One goroutine may read while
// another writes.
type wire struct {
	net.Conn
	reader  *bufio.Reader
	in, out codec
	stall   time.Duration
	// maxSilence, unless it is 0, bounds the wait for a frame and for each chunk of it.
	maxSilence time.Duration
}

func newWire(conn net.Conn, stall time.Duration) *wire {
	return &wire{Conn: conn, reader: bufio.NewReader(conn), in: newCodec(), out: newCodec(), stall: stall}
}

// readSize waits for the next frame to begin. Only maxSilence bounds that.
func (w *wire) readSize() (int, error) {
	w.in.reset()
	if w.maxSilence > 0 && w.reader.Buffered() < headerSize {
		if err := w.SetReadDeadline(time.Now().Add(w.maxSilence)); err != nil {
			return 0, err
		}
	}
	header, err := w.reader.Peek(headerSize)
	if err != nil {
		return 0, err
	}
	size := binary.BigEndian.Uint32(header)
	_, err = w.reader.Discard(headerSize)
	return int(size), err
}

// interruptRead ends the current read, and fails later ones until the next deadline is set.
func (w *wire) interruptRead() {
	_ = w.SetReadDeadline(time.Unix(1, 0)) // This fails only on a closed connection, whose read has ended anyway.
}

// frameWaits reports whether a whole frame can be read without waiting.
func (w *wire) frameWaits() bool {
	header, _ := w.reader.Peek(min(headerSize, w.reader.Buffered()))
	return len(header) == headerSize && int64(binary.BigEndian.Uint32(header)) <= int64(w.reader.Buffered()-headerSize)
}

// readBody moves size bytes to dst as they arrive, so a peer that announces a
// large frame and sends little costs little.
func (w *wire) readBody(dst io.Writer, size int) error {
	if size <= w.reader.Buffered() {
		body, _ := w.reader.Peek(size)
		_, _ = dst.Write(body) // dst is in memory, so this cannot fail.
		_, err := w.reader.Discard(size)
		return err
	}
	for ; size > 0; size -= chunkSize {
		if err := w.SetReadDeadline(time.Now().Add(cmp.Or(w.maxSilence, w.stall))); err != nil {
			return err
		}
		if _, err := io.CopyN(dst, w.reader, int64(min(size, chunkSize))); err != nil {
			return fmt.Errorf("frame cut short: %w", err)
		}
	}
	return w.SetReadDeadline(time.Time{})
}

// readFrame leaves the next frame's payload in w.in.
func (w *wire) readFrame() error {
	size, err := w.readSize()
	if err != nil {
		return err
	}
	if size == int(binary.BigEndian.Uint32([]byte(tlsAlert))) {
		return errWantsTLS
	}
	if size < 0 || size > MaxFrame {
		return errNotThrift
	}
	return w.readBody(w.in.buf, size)
}

// flush sends the frames in c and empties it.
func (w *wire) flush(c codec) error {
	defer c.reset()
	for c.buf.Len() > 0 {
		if err := w.SetWriteDeadline(time.Now().Add(w.stall)); err != nil {
			return err
		}
		if _, err := w.Write(c.buf.Next(chunkSize)); err != nil {
			return err
		}
	}
	return nil
}
