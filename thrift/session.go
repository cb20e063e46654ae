package thrift

import (
	"container/list"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/gust-stream/gust/core/security"
)

// A session is one connection to a server.
type session struct {
	*wire
	server *Server
	// upgrade is set by a handler that calls [Upgrade].
	upgrade func(*Stream)

	watch *hangUpWatch
	// unanswered is set from the start of a handler until its reply has been sent.
	unanswered bool

	// Guarded by server.mu.
	idle    *list.Element
	evicted bool
}

const (
	handshakeTimeout = 10 * time.Second
	// messageHead is how much of an oversized frame is read, to get the method and the sequence number.
	messageHead = 256
)

var errNotThrift = errors.New("the peer does not speak framed binary Thrift")

type sessionKey struct{}

func (c *session) serve(serving context.Context) {
	defer c.close()
	ctx, cancel := context.WithCancel(context.WithValue(serving, sessionKey{}, c))
	defer cancel()
	defer context.AfterFunc(serving, func() { time.AfterFunc(stopGrace, func() { _ = c.Close() }) })()

	c.watch = newHangUpWatch(c.wire, cancel)

	err := c.handshake(ctx)
	for err == nil {
		err = c.serveCall(ctx)
	}
	if errors.Is(err, errNotThrift) {
		c.server.config.Log.Warn("closing a connection", "addr", c.LocalAddr(), "peer", c.RemoteAddr(), "error", err)
	}
}

func (c *session) close() {
	c.server.evict(c)
	if c.server.config.AnnouncesClose && !c.unanswered {
		_ = c.SetDeadline(time.Now().Add(stopGrace))
		_, _ = io.WriteString(c.Conn, closingFrame) // A caller that misses it stays in doubt, which is safe.
	}
	_ = c.Close()
}

// handshake runs the TLS handshake with a time-out, so that an unauthenticated peer cannot hold a connection.
func (c *session) handshake(ctx context.Context) error {
	secured, ok := c.Conn.(interface{ HandshakeContext(context.Context) error })
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	err := secured.HandshakeContext(ctx)
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	c.server.refusals.Do(func() {
		c.server.config.Log.Warn("refused a connection", "addr", c.LocalAddr(), "peer", c.RemoteAddr(), "error", err)
	})
	raw := c.Conn.(interface{ NetConn() net.Conn }).NetConn()
	_ = raw.SetDeadline(time.Now().Add(stopGrace))
	if errors.As(err, new(tls.RecordHeaderError)) {
		_, _ = io.WriteString(raw, tlsAlert)
	}
	// Closing with the peer's call unread would reset the connection, and lose the alert.
	_, _ = io.CopyN(io.Discard, raw, chunkSize)
	return err
}

func (c *session) serveCall(ctx context.Context) error {
	size, err := c.readSize()
	if err != nil {
		return err
	}
	if size < 0 || size > c.server.config.MaxRequest {
		return c.refuse(ctx, size)
	}
	if err := c.readBody(c.in.buf, size); err != nil {
		return err
	}
	method, kind, seq, err := c.in.ReadMessageBegin(ctx)
	if err != nil || kind != apache.CALL {
		return errNotThrift
	}
	quick := c.server.config.Quick[method]
	if !quick && c.out.buf.Len() > 0 {
		if err := c.flush(c.out); err != nil {
			return err
		}
	}
	// held is the size of the unsent replies to earlier quick calls. If there are any, the session is already busy.
	held := c.out.buf.Len()
	if held == 0 && !c.server.setBusy(c, true) {
		return io.EOF
	}
	c.unanswered = true
	c.watch.begin()
	failure := c.dispatch(ctx, method, seq)
	c.watch.end()
	if failure != nil {
		c.upgrade = nil
		c.out.buf.Truncate(held)
		err = c.out.message(ctx, method, apache.EXCEPTION, seq, failure)
	}
	if err == nil && quick && c.out.buf.Len() < keptBuffer && c.frameWaits() {
		return nil
	}
	if err = errors.Join(err, c.flush(c.out)); err != nil {
		return err
	}
	if c.upgrade != nil {
		c.serveStream(ctx)
		return io.EOF
	}
	c.unanswered = false
	if !c.server.setBusy(c, false) {
		return io.EOF
	}
	return nil
}

// dispatch runs a handler and leaves its reply in c.out, or returns the exception to send instead.
func (c *session) dispatch(ctx context.Context, method string, seq int32) (failure apache.TApplicationException) {
	handler, ok := c.server.methods[method]
	if !ok {
		return apache.NewTApplicationException(apache.UNKNOWN_METHOD, fmt.Sprintf("no method %.100q on this port", method))
	}
	ctx, failure = c.admit(ctx, method)
	if failure != nil {
		return failure
	}
	defer func() {
		if p := recover(); p != nil {
			c.server.config.Log.Error("a handler panicked", "method", method, "panic", p, "stack", string(debug.Stack()))
			failure = apache.NewTApplicationException(apache.INTERNAL_ERROR, fmt.Sprintf("%s: panic: %v", method, p))
		}
	}()
	err := c.out.frame(func() error {
		before := c.out.buf.Len()
		// Process also returns the errors that it has already written as the reply.
		_, err := handler.Process(ctx, seq, c.in.TProtocol, c.out.TProtocol)
		if c.out.buf.Len() == before {
			return fmt.Errorf("no reply: %w", err)
		}
		return nil
	})
	if err != nil {
		return apache.NewTApplicationException(apache.INTERNAL_ERROR, method+": "+err.Error())
	}
	return nil
}

func (c *session) admit(ctx context.Context, method string) (context.Context, apache.TApplicationException) {
	config := &c.server.config
	role, listed := config.Roles[method]
	if !listed {
		role = security.Cluster
	}
	ctx, err := config.Security.Admit(ctx, c.Conn, role)
	if err != nil {
		return ctx, apache.NewTApplicationException(Denied, err.Error())
	}
	if config.Serves != nil {
		if err := config.Serves(method); err != nil {
			return ctx, apache.NewTApplicationException(Misdirected, err.Error())
		}
	}
	return ctx, nil
}

// refuse answers a frame over the limit without keeping it. Another protocol's
// first bytes also read as a huge size, and end the connection.
func (c *session) refuse(ctx context.Context, size int) error {
	if isHTTP(size) {
		c.out.buf.WriteString("HTTP/1.1 400 Bad Request\r\nConnection: close\r\nContent-Type: text/plain\r\n\r\nThis port speaks Thrift, not HTTP.\n")
		return errors.Join(errNotThrift, c.flush(c.out))
	}
	if size < 0 || size > MaxFrame {
		// Only Thrift's version mark distinguishes such a large frame from garbage.
		if mark, _ := c.reader.Peek(min(2, c.reader.Buffered())); string(mark) != "\x80\x01" {
			return errNotThrift
		}
	}
	head := min(size, messageHead)
	if err := c.readBody(c.in.buf, max(head, 0)); err != nil {
		return err
	}
	method, kind, seq, err := c.in.ReadMessageBegin(ctx)
	if err != nil || kind != apache.CALL {
		return errNotThrift
	}
	err = c.out.message(ctx, method, apache.EXCEPTION, seq, tooLarge(size, c.server.config.MaxRequest))
	if err = errors.Join(err, c.flush(c.out)); err != nil {
		return err
	}
	// A client reads its reply only when it has sent everything.
	return c.readBody(io.Discard, size-head)
}

func isHTTP(size int) bool {
	switch string([]byte{byte(size >> 24), byte(size >> 16), byte(size >> 8), byte(size)}) {
	case "GET ", "POST", "HEAD", "PUT ":
		return true
	}
	return false
}

func (c *session) serveStream(ctx context.Context) {
	stream := newStream(c.wire)
	defer stream.Close()
	defer context.AfterFunc(ctx, stream.Close)()
	c.upgrade(stream)
}
