package thrift

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"log/slog"
	"maps"
	"net"
	"sync"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"
	"golang.org/x/time/rate"

	"github.com/gust-stream/gust/core/security"
)

// ServerConfig sets a server's limits. The zero value is usable.
type ServerConfig struct {
	// MaxRequest bounds a request's frame, in bytes. The default is 1 MiB.
	MaxRequest int
	// MaxConns bounds open connections. The default is 4,096.
	MaxConns int
	// StallTimeout is how long a peer may take over each MiB of a frame that it
	// has begun to send, or must take. The default is 30 seconds.
	StallTimeout time.Duration
	// Security is the policy that the listener came through.
	Security security.Policy
	// Roles says which role a caller needs for each method. A method that is not listed needs Cluster.
	Roles map[string]security.Role
	// Serves, if set, may refuse a method for now, as [Misdirected].
	Serves func(method string) error
	// Quick names methods that never wait. If a client sends several such calls at once, their replies leave in one write.
	Quick map[string]bool
	// AnnouncesClose makes the server send an empty frame before it closes an idle connection. A [Client] whose
	// call has crossed that frame then knows that the call has not run. Storm's clients do not understand it.
	AnnouncesClose bool
	Log            *slog.Logger
}

// A Server serves Thrift services on one port, each connection's calls in order.
// A handler's context ends when its caller disconnects or the server stops.
//
// Idle connections have no time-out, because Storm's clients keep theirs for
// ever and do not redial. Instead, at the connection limit a new connection replaces the one that has gone
// longest without a call.
type Server struct {
	config   ServerConfig
	listener net.Listener
	methods  map[string]apache.TProcessorFunction
	// refusals limits the rate at which refused connections are logged.
	refusals rate.Sometimes

	mu   sync.Mutex
	open int
	// idle lists each *session that has no handler running, with the longest idle first.
	idle     list.List
	stopping bool
}

// stopGrace is how long a stopping server lets replies drain to slow readers.
const stopGrace = time.Second

// Listen binds a TCP address for a server, with keep-alives that find dead peers.
// Pass the listener through a [security.Policy].
func Listen(addr string) (net.Listener, error) {
	config := net.ListenConfig{KeepAliveConfig: keepAlive}
	return config.Listen(context.Background(), "tcp", addr)
}

// NewServer returns a server for generated processors, whose methods' names must
// differ. It takes over the listener.
func NewServer(listener net.Listener, config ServerConfig, services ...apache.TProcessor) *Server {
	config.MaxRequest = min(cmp.Or(config.MaxRequest, 1<<20), MaxFrame)
	config.MaxConns = cmp.Or(config.MaxConns, 4096)
	config.StallTimeout = cmp.Or(config.StallTimeout, stallTimeout)
	config.Log = cmp.Or(config.Log, slog.Default())
	s := &Server{config: config, listener: listener, methods: map[string]apache.TProcessorFunction{}}
	s.refusals.First, s.refusals.Interval = 5, 10*time.Second
	for _, service := range services {
		maps.Copy(s.methods, service.ProcessorMap())
	}
	return s
}

// Addr returns the address that the server is bound to.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Run serves until ctx ends, and returns once every handler has.
func (s *Server) Run(ctx context.Context) error {
	var sessions sync.WaitGroup
	defer sessions.Wait()
	serving, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(serving, s.stop)
	for {
		conn, err := s.listener.Accept()
		switch {
		case err == nil:
			if c := s.admit(conn); c != nil {
				sessions.Go(func() { c.serve(serving) })
			}
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default: // The error is temporary, such as a lack of file descriptors.
			s.config.Log.Warn("cannot accept a connection", "addr", s.Addr(), "error", err)
			time.Sleep(100 * time.Millisecond)
		}
	}
}

func (s *Server) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopping = true
	_ = s.listener.Close()
	for s.idle.Len() > 0 {
		s.evictLocked(s.idle.Front().Value.(*session))
	}
}

// admit returns a session for conn. If there is no room, it closes conn and returns nil.
func (s *Server) admit(conn net.Conn) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open >= s.config.MaxConns && s.idle.Len() > 0 {
		s.evictLocked(s.idle.Front().Value.(*session))
	}
	if s.open >= s.config.MaxConns || s.stopping {
		_ = conn.Close()
		return nil
	}
	c := &session{server: s, wire: newWire(conn, s.config.StallTimeout)}
	c.idle = s.idle.PushBack(c)
	s.open++
	return c
}

// setBusy moves a session off or onto the idle list, and reports whether it may go on.
func (s *Server) setBusy(c *session, busy bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.evicted || s.stopping {
		return false
	}
	if busy {
		s.idle.Remove(c.idle)
	} else {
		c.idle = s.idle.PushBack(c)
	}
	return true
}

func (s *Server) evict(c *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.evictLocked(c)
}

func (s *Server) evictLocked(c *session) {
	if c.evicted {
		return
	}
	c.evicted = true
	s.open--
	s.idle.Remove(c.idle) // This does nothing if the session is busy.
	if s.config.AnnouncesClose {
		c.interruptRead() // The session then sends the frame, and closes the connection.
	} else {
		_ = c.Close()
	}
}
