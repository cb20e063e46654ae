package transport

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/gust-stream/gust/core/security"
)

// Version is the version of the protocol between workers.
const Version = 3

const (
	greetTimeout = 5 * time.Second
	maxGreeting  = 256 // This many connections may be waiting for their greeting at once.
	maxRedial    = 100 * time.Millisecond
)

// keepAlive detects the loss of a peer's machine on an idle connection.
var keepAlive = net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 5}

// These errors of Dial are permanent: no retry fixes them.
var (
	ErrVersion = errors.New("it speaks another version of the workers' protocol")
	ErrGraph   = errors.New("it has built another graph, or pinned other settings, from the same program and arguments")
)

// An Identity is what all the workers of one placement agree on, as hashes.
type Identity struct{ Placement, Graph [16]byte }

// A Slot names one of the connections that a worker expects.
type Slot struct{ From, Channel uint32 }

// A greeting opens each connection, and is answered with one byte.
type greeting struct {
	Magic   [4]byte
	Version uint32
	Identity
	Slot
	Session uint64
}

var magic = [4]byte{'g', 'u', 's', 't'}

const (
	welcome byte = iota
	otherPlacement
	otherVersion
	otherGraph
)

// An Endpoint is one worker's port, and the connections to and from it.
type Endpoint struct {
	listener   net.Listener
	identity   Identity
	policy     security.Policy
	ctx        context.Context
	cancel     context.CancelFunc
	goroutines sync.WaitGroup

	mu      sync.Mutex
	arrived map[Slot]arrival // arrived has the newest connection for each slot, until it is accepted.
	changed chan struct{}    // changed is closed and replaced at each arrival.
}

type arrival struct {
	socket  net.Conn
	session uint64
}

// Listen takes over a listener, which the security policy must already have wrapped.
func Listen(listener net.Listener, identity Identity, policy security.Policy) *Endpoint {
	e := &Endpoint{listener: listener, identity: identity, policy: policy, arrived: map[Slot]arrival{}, changed: make(chan struct{})}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	e.goroutines.Go(e.serve)
	return e
}

func (e *Endpoint) serve() {
	greeting := make(chan struct{}, maxGreeting)
	for e.ctx.Err() == nil {
		socket, err := e.listener.Accept()
		if err != nil {
			sleep(e.ctx, maxRedial) // The process is out of file descriptors, or the listener is closed.
			continue
		}
		greeting <- struct{}{}
		e.goroutines.Go(func() {
			defer func() { <-greeting }()
			if e.admit(socket) != nil {
				_ = socket.Close()
			}
		})
	}
}

// handshake runs one exchange on a new socket, with a deadline. The exchange is aborted if ctx ends.
func handshake(ctx context.Context, socket net.Conn, exchange func() error) error {
	_ = socket.SetDeadline(time.Now().Add(greetTimeout))
	closeSocket := socket.Close
	stop := context.AfterFunc(ctx, func() { _ = closeSocket() })
	err := exchange()
	if !stop() {
		return ctx.Err()
	}
	_ = socket.SetDeadline(time.Time{})
	if secured, ok := socket.(interface{ NetConn() net.Conn }); ok {
		socket = secured.NetConn()
	}
	if tcp, ok := socket.(*net.TCPConn); ok {
		_ = tcp.SetKeepAliveConfig(keepAlive)
	}
	return err
}

func (e *Endpoint) admit(socket net.Conn) error {
	var g greeting
	err := handshake(e.ctx, socket, func() error {
		if err := binary.Read(socket, binary.LittleEndian, &g); err != nil {
			return err
		}
		verdict := e.judge(g)
		if _, err := socket.Write([]byte{verdict}); err != nil || verdict == welcome {
			return err
		}
		return errors.New("refused")
	})
	if err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if old, found := e.arrived[g.Slot]; found {
		_ = old.socket.Close()
	}
	e.arrived[g.Slot] = arrival{socket, g.Session}
	close(e.changed)
	e.changed = make(chan struct{})
	return nil
}

func (e *Endpoint) judge(g greeting) byte {
	switch {
	case g.Magic != magic || g.Version != Version:
		return otherVersion
	case g.Placement != e.identity.Placement:
		return otherPlacement
	case g.Graph != e.identity.Graph:
		return otherGraph
	}
	return welcome
}

// Accept waits for a peer to dial a slot for this session.
func (e *Endpoint) Accept(ctx context.Context, slot Slot, session uint64) (*Conn, error) {
	c, _, err := e.accept(ctx, session, func(s Slot) bool { return s == slot })
	return c, err
}

// AcceptAny waits for any peer to dial a channel for this session, and returns which peer did.
func (e *Endpoint) AcceptAny(ctx context.Context, channel uint32, session uint64) (_ *Conn, from uint32, err error) {
	c, slot, err := e.accept(ctx, session, func(s Slot) bool { return s.Channel == channel })
	return c, slot.From, err
}

func (e *Endpoint) accept(ctx context.Context, session uint64, wanted func(Slot) bool) (*Conn, Slot, error) {
	for {
		e.mu.Lock()
		for slot, a := range e.arrived {
			if a.session == session && wanted(slot) {
				delete(e.arrived, slot)
				e.mu.Unlock()
				return newConn(a.socket, &e.goroutines), slot, nil
			}
		}
		changed := e.changed
		e.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, Slot{}, errors.New("it has not connected")
		}
	}
}

// Dial is Connect for a new connection.
func (e *Endpoint) Dial(ctx context.Context, addr string, slot Slot, session uint64) (*Conn, error) {
	c := NewConn()
	if err := e.Connect(ctx, c, addr, slot, session); err != nil {
		return nil, err
	}
	return c, nil
}

// Connect tries until ctx ends, since the peer may be starting, or still be
// running an earlier placement. It then returns the last try's error.
func (e *Endpoint) Connect(ctx context.Context, c *Conn, addr string, slot Slot, session uint64) error {
	g := greeting{magic, Version, e.identity, slot, session}
	for wait := time.Millisecond; ; wait = min(2*wait, maxRedial) {
		socket, err := e.connect(ctx, addr)
		if err == nil {
			if err = handshake(ctx, socket, func() error { return greet(socket, g) }); err == nil {
				c.start(socket, &e.goroutines)
				return nil
			}
			_ = socket.Close()
		}
		if errors.Is(err, ErrVersion) || errors.Is(err, ErrGraph) || !sleep(ctx, wait) {
			return err
		}
	}
}

func (e *Endpoint) connect(ctx context.Context, addr string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, greetTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	return e.policy.Connect(ctx, socket)
}

func greet(socket net.Conn, g greeting) error {
	if err := binary.Write(socket, binary.LittleEndian, g); err != nil {
		return err
	}
	var verdict [1]byte
	if _, err := io.ReadFull(socket, verdict[:]); err != nil {
		return fmt.Errorf("it did not answer as a worker: %w", err)
	}
	switch verdict[0] {
	case welcome:
		return nil
	case otherVersion:
		return ErrVersion
	case otherGraph:
		return ErrGraph
	}
	return errors.New("it runs another topology or placement")
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Close frees the port, and waits for the connections, which must have been closed.
func (e *Endpoint) Close() {
	e.cancel()
	_ = e.listener.Close()
	e.goroutines.Wait()
	for _, a := range e.arrived {
		_ = a.socket.Close()
	}
}
