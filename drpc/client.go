package drpc

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/drpc/internal/call"
	"github.com/gust-stream/gust/drpc/internal/route"
	"github.com/gust-stream/gust/thrift"
	"github.com/gust-stream/gust/thrift/gen/gust"
)

// tryLastFor is how long a server that could not be reached is tried after all others.
const tryLastFor = 5 * time.Second

// A Client calls functions on DRPC servers, round-robin, over pooled
// connections. It is safe for concurrent use.
//
// When a server is unreachable, stopping or overloaded, the call goes to the
// next. A call that may have reached its function is never sent again.
//
// A client that calls a function often learns from the server where the function runs, and
// then calls it there. If that is not possible, it goes on calling through the server.
type Client struct {
	servers []*endpoint
	policy  security.Policy
	direct  bool
	turn    atomic.Uint32
}

type endpoint struct {
	*thrift.Client
	addr   string
	routes *route.Table
	// tryLastUntil is a time in Unix nanoseconds. Until then this server is tried after the others, because
	// it was unreachable.
	tryLastUntil atomic.Int64
}

// NewClient returns a client without TLS for servers given as host:port. With no servers, it uses
// 127.0.0.1:3772. It connects when it first needs to.
func NewClient(servers ...string) *Client {
	if len(servers) == 0 {
		servers, _ = ReadServers(nil) // Only bad settings cause an error.
	}
	return newClient(servers, security.Policy{}, true)
}

// ReadClient returns a client for drpc.servers, or else for this machine, with
// the identity in security.dir. If drpc.direct is false, all of its calls go through a server.
func ReadClient(settings config.Values) (*Client, error) {
	policy, policyErr := security.ReadPolicy(settings)
	servers, err := ReadServers(settings)
	r := settings.Reader()
	direct := r.Bool(directKey, true)
	if err = errors.Join(err, policyErr, r.Err()); err != nil {
		return nil, err
	}
	return newClient(servers, policy, direct), nil
}

func newClient(servers []string, policy security.Policy, direct bool) *Client {
	c := &Client{policy: policy, direct: direct}
	for _, addr := range servers {
		server := thrift.NewClient(addr, policy)
		c.servers = append(c.servers, &endpoint{Client: server, addr: addr, routes: route.NewTable(server, addr, policy)})
	}
	return c
}

// Close closes the client's connections. Calls under way finish.
func (c *Client) Close() {
	for _, server := range c.servers {
		server.routes.Close()
		server.Close()
	}
}

// Call calls a function. See [Caller].
func (c *Client) Call(ctx context.Context, function, args string) (Answer, error) {
	var answer *gust.Answer
	failure := c.failOver(ctx, func(conn *endpoint) (err error) {
		if answer, err = conn.routes.Call(ctx, function, args, timeLeft(ctx)); !errors.Is(err, route.ErrUseServer) {
			return err
		}
		answer, err = gust.NewCallsClient(conn).GustCall(ctx, function, args, int64(timeLeft(ctx)))
		if err == nil && c.direct {
			conn.routes.Answered(function)
		}
		return err
	})
	return outcome(ctx, call.AnswerFromWire(answer), failure)
}

// Functions lists the functions that one of the servers knows.
func (c *Client) Functions(ctx context.Context) ([]string, error) {
	var info *gust.ServerInfo
	if failure := c.failOver(ctx, func(conn *endpoint) (err error) {
		info, err = gust.NewDirectoryClient(conn).GustDescribe(ctx)
		return err
	}); failure != nil {
		return nil, failure
	}
	return info.Functions, nil
}

// failOver tries the servers until one gives an answer, or an error that is final.
func (c *Client) failOver(ctx context.Context, attempt func(*endpoint) error) *Error {
	var refusal *Error
	var unreachable []string
	for _, server := range c.order() {
		err := attempt(server)
		if err == nil {
			return nil
		}
		switch failure := classify(err); {
		case (failure.Kind == call.Unreachable || failure.Kind == call.Interrupted) && expired(ctx):
			timeout := call.TimedOut()
			timeout.NotRun = failure.NotRun
			return timeout
		case !failure.NotRun || ctx.Err() != nil:
			return failure
		case failure.Kind == call.Unreachable:
			server.tryLastUntil.Store(time.Now().Add(tryLastFor).UnixNano())
			unreachable = append(unreachable, failure.Message)
		case failure.Kind == call.Shutdown || failure.Kind == call.Overloaded:
			refusal = failure
		default:
			return failure
		}
	}
	if refusal != nil {
		return refusal
	}
	return call.Refusef(call.Unreachable, "no DRPC server can be reached: %s", strings.Join(unreachable, "; "))
}

func (c *Client) order() []*endpoint {
	if len(c.servers) == 1 {
		return c.servers
	}
	first := c.turn.Add(1) % uint32(len(c.servers))
	now := time.Now().UnixNano()
	var healthy, suspect []*endpoint
	for _, server := range slices.Concat(c.servers[first:], c.servers[:first]) {
		if server.tryLastUntil.Load() > now {
			suspect = append(suspect, server)
		} else {
			healthy = append(healthy, server)
		}
	}
	return append(healthy, suspect...)
}

func classify(err error) *Error {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure
	}
	if failure, ok := errors.AsType[*gust.CallFailure](err); ok {
		return call.ErrorFromWire(failure)
	}
	if refusal, ok := errors.AsType[apache.TApplicationException](err); ok {
		switch refusal.TypeId() {
		case thrift.FrameTooLarge:
			return call.Refusef(call.TooLarge, "the arguments are over the server's drpc.max_buffer_size: %v", err)
		case thrift.Denied:
			return call.Refusef(call.Denied, "%v", err)
		case apache.UNKNOWN_METHOD:
			return call.Refusef(call.Unreachable, "not the callers' port of a Gust DRPC server: %v", err)
		}
		return call.Errorf(call.Failed, "%v", err)
	}
	if errors.As(err, new(*security.Denial)) {
		return call.Refusef(call.Denied, "%v", err)
	}
	if errors.As(err, new(*thrift.NotSentError)) {
		return call.Refusef(call.Unreachable, "%v", err)
	}
	return call.Errorf(call.Interrupted, "%v", err)
}

// expired reads the clock, since a dial can notice the deadline before ctx does.
func expired(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ok && !time.Now().Before(deadline)
}
