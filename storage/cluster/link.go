package cluster

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"time"
)

const (
	lookupTimeout    = 3 * time.Second
	handshakeTimeout = 5 * time.Second
)

// serverList takes the servers in turn, by their names. The library's own list resolves
// them all once, and fails if any one does not resolve.
type serverList struct {
	servers []string
	next    int
	// tried counts the servers that were tried in this round.
	tried int
}

func (l *serverList) Init(servers []string) error { l.servers = servers; return nil }
func (l *serverList) Len() int                    { return len(l.servers) }
func (l *serverList) Connected()                  { l.tried = 1 }

// Next also reports that all have been tried. The library then fails its waiting calls, and pauses.
func (l *serverList) Next() (server string, roundOver bool) {
	server = l.servers[l.next]
	l.next = (l.next + 1) % len(l.servers)
	roundOver = l.tried == len(l.servers)
	if roundOver {
		l.tried = 0
	}
	l.tried++
	return server, roundOver
}

// A link makes one session's connections, and learns what time-out the servers grant it.
type link struct {
	election *Election
	// granted is the shortest time-out granted so far, as a time.Duration. It is zero before the first.
	granted atomic.Int64
}

// timeout returns the session's time-out. A server may grant another one than was asked for.
func (l *link) timeout() time.Duration {
	if granted := l.granted.Load(); granted > 0 {
		return time.Duration(granted)
	}
	return l.election.Timeout
}

// grant is called by one goroutine at a time.
func (l *link) grant(timeout time.Duration) {
	if last := time.Duration(l.granted.Load()); last != 0 && last <= timeout {
		return
	}
	l.granted.Store(int64(timeout))
	if e := l.election; timeout != e.Timeout.Truncate(time.Millisecond) {
		e.Log.Warn("ZooKeeper granted another session time-out than was asked for, and that one applies", "asked", e.Timeout, "granted", timeout)
	}
}

func (l *link) dial(_, server string, timeout time.Duration) (net.Conn, error) {
	conn, err := l.election.connect(server, timeout)
	if err != nil {
		l.election.noteFault(server, err)
		return nil, err
	}
	return &greetedConn{Conn: conn, link: l, server: server}, nil
}

// connect resolves a server's name each time, since its addresses may have changed.
func (e *Election) connect(server string, timeout time.Duration) (net.Conn, error) {
	host, port, err := net.SplitHostPort(server)
	if err != nil {
		return nil, err
	}
	lookup := e.lookup
	if lookup == nil {
		lookup = net.DefaultResolver.LookupHost
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	addrs, err := lookup(ctx, host)
	// One name may stand for a whole ensemble, whose first server may accept connections but not serve them.
	for _, i := range rand.Perm(len(addrs)) {
		var conn net.Conn
		if conn, err = net.DialTimeout("tcp", net.JoinHostPort(addrs[i], port), timeout); err == nil {
			return e.secure(conn, host)
		}
	}
	return nil, err
}

// secure starts TLS if the election uses it. After an error conn is closed.
func (e *Election) secure(conn net.Conn, host string) (net.Conn, error) {
	if e.TLS == nil {
		return conn, nil
	}
	config, err := e.TLS()
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	config = config.Clone()
	config.ServerName = host
	ctx, cancel := context.WithTimeout(context.Background(), handshakeTimeout)
	defer cancel()
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("the TLS handshake failed: %w", withoutAddresses(err))
	}
	return secured, nil
}

// withoutAddresses drops an error's local port, which would make every repeat look like a new fault.
func withoutAddresses(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}

// noteFault records why a server cannot be used, and logs each new reason once.
func (e *Election) noteFault(server string, err error) {
	if last, _ := e.faults.Swap(server, err.Error()); last != err.Error() {
		e.Log.Warn("cannot use a ZooKeeper server", "server", server, "cause", err)
	}
}

// greetingSize covers the first three numbers that a server sends, each of four bytes:
// the length of its reply, its protocol version, and the session's time-out in milliseconds.
const greetingSize = 12

// A greetedConn reads the granted time-out from the server's first reply, since the library does not expose it.
type greetedConn struct {
	net.Conn
	link     *link
	server   string
	greeting []byte
}

func (c *greetedConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	missing := greetingSize - len(c.greeting)
	if missing == 0 {
		return n, err
	}
	c.greeting = append(c.greeting, b[:min(n, missing)]...)
	switch {
	case len(c.greeting) == greetingSize:
		c.link.election.faults.Delete(c.server)
		// The time-out is zero if the session has expired.
		if milliseconds := int32(binary.BigEndian.Uint32(c.greeting[8:])); milliseconds > 0 {
			c.link.grant(time.Duration(milliseconds) * time.Millisecond)
		}
	case err != nil: // Under TLS 1.3, this is also how a server refuses the client's certificate.
		c.link.election.noteFault(c.server, fmt.Errorf("it gave no session: %w", withoutAddresses(err)))
	}
	return n, err
}
