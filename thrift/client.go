package thrift

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/gust-stream/gust/core/security"
)

const (
	dialTimeout = 2 * time.Second
	maxIdle     = 128
)

// A Client makes calls to one server, each on a pooled connection of its own.
// Hand it to a generated client's constructor, but share it rather than the
// generated client, which is not safe for concurrent use.
//
// When a call's context ends, the client closes the connection, which the server notices. No call is ever sent
// twice.
type Client struct {
	addr   string
	policy security.Policy

	mu     sync.Mutex
	idle   []*clientConn
	closed bool
}

// A NotSentError says that a call cannot have run, since the server never received all of it.
type NotSentError struct{ Err error }

func (e *NotSentError) Error() string { return e.Err.Error() }
func (e *NotSentError) Unwrap() error { return e.Err }

// NewClient returns a client for host:port. It dials when it first needs to.
func NewClient(addr string, policy security.Policy) *Client {
	return &Client{addr: addr, policy: policy}
}

// Call implements the library's TClient.
func (c *Client) Call(ctx context.Context, method string, args, result apache.TStruct) (apache.ResponseMeta, error) {
	conn, err := c.take(ctx)
	if err != nil {
		return apache.ResponseMeta{}, err
	}
	defer c.release(conn)
	return conn.Call(ctx, method, args, result)
}

// Pooled returns a view of the client whose calls never wait for a dial. If no connection is idle, a call
// fails with a [NotSentError], and noneIdle is called.
func (c *Client) Pooled(noneIdle func()) apache.TClient { return pooled{c, noneIdle} }

type pooled struct {
	client   *Client
	noneIdle func()
}

var errNoneIdle = errors.New("no connection is idle")

func (p pooled) Call(ctx context.Context, method string, args, result apache.TStruct) (apache.ResponseMeta, error) {
	if err := ctx.Err(); err != nil {
		return apache.ResponseMeta{}, &NotSentError{err}
	}
	conn := p.client.takeIdle()
	if conn == nil {
		p.noneIdle()
		return apache.ResponseMeta{}, &NotSentError{errNoneIdle}
	}
	defer p.client.release(conn)
	return conn.Call(ctx, method, args, result)
}

// Dial adds a connection to the pool.
func (c *Client) Dial(ctx context.Context) error {
	conn, err := c.dial(ctx)
	if err == nil {
		c.release(conn)
	}
	return err
}

// Upgrade makes the call whose handler calls [Upgrade], and returns the stream.
func (c *Client) Upgrade(ctx context.Context, call func(apache.TClient) error) (*Stream, error) {
	conn, err := c.take(ctx)
	if err != nil {
		return nil, err
	}
	if err := call(conn); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return newStream(conn.wire), nil
}

// Close closes the pooled connections. Calls under way finish.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.idle {
		_ = conn.Close()
	}
	c.idle, c.closed = nil, true
}

func (c *Client) take(ctx context.Context) (*clientConn, error) {
	if err := ctx.Err(); err != nil {
		return nil, &NotSentError{err}
	}
	if conn := c.takeIdle(); conn != nil {
		return conn, nil
	}
	return c.dial(ctx)
}

// takeIdle returns an open connection from the pool, or nil.
func (c *Client) takeIdle() *clientConn {
	// A write to a connection that the server has closed succeeds, and leaves the
	// call in doubt. Checking the connection first keeps a restart from failing the next call.
	for conn := c.pop(); conn != nil; conn = c.pop() {
		if conn.probe.IsOpen() {
			return conn
		}
		_ = conn.Close()
	}
	return nil
}

func (c *Client) dial(ctx context.Context) (*clientConn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	raw, err := (&net.Dialer{KeepAliveConfig: keepAlive}).DialContext(ctx, "tcp", c.addr)
	if err != nil {
		return nil, &NotSentError{err}
	}
	conn, err := c.policy.Connect(ctx, raw)
	if err != nil {
		return nil, &NotSentError{err}
	}
	return &clientConn{wire: newWire(conn, stallTimeout), probe: apache.NewTSocketFromConnConf(raw, nil)}, nil
}

func (c *Client) pop() *clientConn {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := len(c.idle) - 1
	if last < 0 {
		return nil
	}
	conn := c.idle[last]
	c.idle[last], c.idle = nil, c.idle[:last]
	return conn
}

func (c *Client) release(conn *clientConn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if conn.broken || c.closed || len(c.idle) == maxIdle {
		_ = conn.Close()
		return
	}
	c.idle = append(c.idle, conn)
}

type clientConn struct {
	*wire
	probe  *apache.TSocket
	seq    int32
	broken bool
}

func (c *clientConn) Call(ctx context.Context, method string, args, result apache.TStruct) (meta apache.ResponseMeta, err error) {
	c.seq++
	if err := c.out.message(ctx, method, apache.CALL, c.seq, args); err != nil {
		c.out.reset()
		return meta, &NotSentError{err}
	}
	stop := context.AfterFunc(ctx, func() { _ = c.Close() })
	sendErr := c.flush(c.out)
	if err = sendErr; err == nil {
		err = c.readFrame()
	}
	c.broken = !stop() || err != nil
	if c.broken && ctx.Err() != nil {
		err = ctx.Err()
	}
	switch alert, _ := errors.AsType[*net.OpError](err); {
	case errors.Is(err, errWantsTLS):
		return meta, &NotSentError{&security.Denial{Reason: fmt.Sprintf("%s wants a certificate: set %s", c.RemoteAddr(), security.DirKey)}}
	case alert != nil && alert.Op == "remote error" && c.seq == 1: // TLS 1.3 refuses a client only after the handshake.
		return meta, &NotSentError{&security.Denial{Reason: fmt.Sprintf("%s does not take this certificate: it is of another authority, expired, revoked, or without the role for this port", c.RemoteAddr())}}
	case sendErr != nil:
		return meta, &NotSentError{fmt.Errorf("sending to %s: %w", c.RemoteAddr(), err)}
	case err != nil:
		return meta, fmt.Errorf("no reply from %s: %w", c.RemoteAddr(), err)
	case c.in.buf.Len() == 0: // This is the closingFrame.
		c.broken = true
		return meta, &NotSentError{fmt.Errorf("%s has closed the connection", c.RemoteAddr())}
	}
	defer c.in.reset()
	err = new(apache.TStandardClient).Recv(ctx, c.in.TProtocol, c.seq, method, result)
	c.broken = err != nil
	return meta, err
}
