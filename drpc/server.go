package drpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/drpc/internal/broker"
	"github.com/gust-stream/gust/drpc/internal/front"
	"github.com/gust-stream/gust/drpc/internal/watch"
	"github.com/gust-stream/gust/internal/httpconns"
	"github.com/gust-stream/gust/thrift"
)

// stopGrace is how long a stopping server waits for calls that are under way.
const stopGrace = 2 * time.Second

// A Server passes calls to the topologies that serve them. It keeps nothing on
// disk, and servers need not know of each other.
type Server struct {
	config  ServerConfig
	broker  *broker.Broker
	watches *watch.Hub
	// A listener is nil if its port is off.
	calls, invocations, web net.Listener
}

// NewServer binds the server's ports. [Server.Run] serves and releases them; a
// server with no ports works without it.
func NewServer(c ServerConfig) (*Server, error) {
	c.Timeout = cmp.Or(c.Timeout, defaultTimeout)
	c.QueueSize = cmp.Or(c.QueueSize, defaultQueueSize)
	c.MaxArgs = cmp.Or(c.MaxArgs, defaultMaxArgs)
	c.Log = cmp.Or(c.Log, slog.Default())
	s := &Server{config: c, broker: broker.New(broker.Config{Timeout: c.Timeout, MaxQueued: c.QueueSize, MaxArgs: c.MaxArgs, Log: c.Log})}
	s.watches = watch.NewHub(s.broker, c.Watch.withDefaults())

	var bound []net.Listener
	needing := func(role security.Role) func(net.Listener) (net.Listener, error) {
		return func(l net.Listener) (net.Listener, error) { return c.Security.Listen(l, role) }
	}
	for _, port := range []struct {
		key, addr string
		listener  *net.Listener
		secure    func(net.Listener) (net.Listener, error)
	}{
		{"drpc.port", c.Addr, &s.calls, needing(security.Anyone)},
		{"drpc.invocations.port", c.InvocationsAddr, &s.invocations, needing(security.Cluster)},
		{"drpc.http.port", c.HTTPAddr, &s.web, c.Security.ListenHTTP},
	} {
		if port.addr == "" {
			continue
		}
		listener, err := thrift.Listen(port.addr)
		if err != nil {
			err = fmt.Errorf("%w (the setting %s moves this port)", err, port.key)
		} else {
			listener, err = port.secure(listener)
		}
		if err != nil {
			for _, l := range bound {
				_ = l.Close()
			}
			return nil, fmt.Errorf("starting the DRPC server: %w", err)
		}
		*port.listener = listener
		bound = append(bound, listener)
	}
	return s, nil
}

// Addr returns the address for Thrift callers, or "" if there is none.
func (s *Server) Addr() string { return addrOf(s.calls) }

// InvocationsAddr returns the address for topologies and pollers, or "".
func (s *Server) InvocationsAddr() string { return addrOf(s.invocations) }

// HTTPAddr returns the address for HTTP callers, or "".
func (s *Server) HTTPAddr() string { return addrOf(s.web) }

func addrOf(l net.Listener) string {
	if l == nil {
		return ""
	}
	return l.Addr().String()
}

func portOf(l net.Listener) int {
	if l == nil {
		return 0
	}
	return l.Addr().(*net.TCPAddr).Port
}

// Call calls a function without crossing the network. See [Caller].
func (s *Server) Call(ctx context.Context, function, args string) (Answer, error) {
	if ctx.Err() == context.Canceled {
		return Answer{}, ctx.Err()
	}
	answer, err := s.broker.Call(ctx, function, args, timeLeft(ctx))
	return outcome(ctx, answer, err)
}

// Functions lists the functions that are served, or whose topologies may be restarting.
func (s *Server) Functions() []string { return s.broker.Functions() }

// Run serves until ctx ends. It then ends the watches, refuses new and waiting calls, gives those
// under way two seconds, and closes every connection. Call it once.
func (s *Server) Run(ctx context.Context) error {
	// The ports stay open after ctx ends, so that the last answers can be sent.
	ports, closePorts := context.WithCancel(context.WithoutCancel(ctx))
	defer closePorts()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		<-ctx.Done()
		s.watches.Close()
		s.broker.Close(stopGrace)
		closePorts()
		return nil
	})

	calls, invocations := front.Services(s.broker, portOf(s.invocations), portOf(s.web))
	if s.calls != nil {
		server := thrift.NewServer(s.calls, thrift.ServerConfig{
			MaxRequest: s.config.MaxArgs + frameSlack, Security: s.config.Security, Roles: front.CallRoles, Log: s.config.Log,
		}, calls...)
		group.Go(func() error { return server.Run(ports) })
	}
	if s.invocations != nil { // Its requests carry answers, which may be large.
		server := thrift.NewServer(s.invocations, thrift.ServerConfig{
			MaxRequest: thrift.MaxFrame, Security: s.config.Security, Quick: front.QuickInvocations, Log: s.config.Log,
		}, invocations...)
		group.Go(func() error { return server.Run(ports) })
	}
	if s.web != nil {
		group.Go(func() error { return s.serveHTTP(ports) })
	}
	return group.Wait()
}

func (s *Server) serveHTTP(ctx context.Context) error {
	server := &http.Server{
		Handler:           s.monitored(front.HTTP{Broker: s.broker, Watches: s.watches, Security: s.config.Security}),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    64 << 10,
		ConnState:         httpconns.Limit(httpconns.Max),
		ErrorLog:          slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.web) }()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // This disconnects the clients that are slow to read.
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
