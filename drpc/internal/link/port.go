package link

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/drpc/internal/alarm"
	"github.com/gust-stream/gust/drpc/internal/call"
	"github.com/gust-stream/gust/thrift"
	"github.com/gust-stream/gust/thrift/gen/gust"
)

// A PortConfig says where a worker listens for direct calls.
type PortConfig struct {
	Host string
	// The first of Ports that is free is used. With none, any free port is.
	Ports    []int
	Security security.Policy
}

const (
	// frameSlack is the room in a frame for everything except the arguments.
	frameSlack = 4 << 10
	// closeGrace is how long a closing port waits for handlers that ignore their context.
	closeGrace = time.Second
)

// A port takes the direct calls of all offers of one topology in this process.
type port struct {
	name  string
	addr  *net.TCPAddr
	clock alarm.Clock
	// targets holds each *directCalls by its id.
	targets sync.Map
	stop    context.CancelFunc
	stopped chan struct{}
	// offers counts the port's users, and is guarded by openPorts.
	offers int
}

// openPorts is global, since a port belongs to the process and tasks share nothing else.
var openPorts = struct {
	sync.Mutex
	byName map[string]*port
}{byName: map[string]*port{}}

// openPort returns nil if the offer is to have no port, or cannot have one. Its calls then go through the servers.
func (o *Offer) openPort() *port {
	if o.Direct == nil || isClosed(o.closed) {
		return nil
	}
	name := fmt.Sprint(o.Topology.ID, " ", o.Direct.Host, o.Direct.Ports, o.Direct.Security.Settings())
	openPorts.Lock()
	defer openPorts.Unlock()
	p := openPorts.byName[name]
	if p == nil {
		listener, err := o.Direct.listen()
		if err != nil {
			o.Log.Warn("cannot listen for direct calls, so all calls go through the DRPC server: check drpc.direct.bind and drpc.direct.ports", "function", o.Function, "error", err)
			return nil
		}
		p = servePort(name, listener, o.Direct.Security, o.Log)
		openPorts.byName[name] = p
	}
	p.offers++
	for _, d := range o.direct {
		p.targets.Store(d.id, d)
	}
	return p
}

// closePort leaves the port. The last offer to leave closes it, and waits for the last replies to be sent.
func (o *Offer) closePort() {
	p := o.port()
	if p == nil {
		return
	}
	for _, d := range o.direct {
		p.targets.Delete(d.id)
	}
	openPorts.Lock()
	p.offers--
	isLast := p.offers == 0
	if isLast {
		delete(openPorts.byName, p.name)
	}
	openPorts.Unlock()
	if !isLast {
		return
	}
	p.stop()
	select {
	case <-p.stopped:
	case <-time.After(closeGrace):
	}
}

func (c *PortConfig) listen() (listener net.Listener, err error) {
	ports := c.Ports
	if len(ports) == 0 {
		ports = []int{0}
	}
	for _, number := range ports {
		if listener, err = thrift.Listen(net.JoinHostPort(c.Host, strconv.Itoa(number))); err == nil {
			return c.Security.Listen(listener, security.Anyone)
		}
	}
	return nil, err
}

// portRoles let any identity try a call: the role that it needs depends on its function.
var portRoles = map[string]security.Role{"gustCallDirect": security.Anyone, "gustHasTarget": security.Anyone}

func servePort(name string, listener net.Listener, policy security.Policy, log *slog.Logger) *port {
	ctx, stop := context.WithCancel(context.Background())
	p := &port{name: name, addr: listener.Addr().(*net.TCPAddr), stop: stop, stopped: make(chan struct{})}
	server := thrift.NewServer(listener, thrift.ServerConfig{
		MaxRequest: call.MaxDirectArgs + frameSlack, Security: policy, Roles: portRoles, AnnouncesClose: true, Log: log,
	}, gust.NewDirectProcessor(p))
	go func() {
		defer close(p.stopped)
		_ = server.Run(ctx) // It fails only if another goroutine closes the listener, and none does.
	}()
	log.Debug("listening for direct DRPC calls", "addr", p.addr)
	return p
}

// hostFor returns the host at which a server's clients should reach the port, or "" for the server's own host.
// local is this end of the link to that server. A port on loopback is of no use to a server on another machine.
func (p *port) hostFor(local *net.TCPAddr) (host string, reachable bool) {
	switch {
	case p.addr.IP.IsLoopback():
		return p.addr.IP.String(), local.IP.IsLoopback()
	case !p.addr.IP.IsUnspecified():
		return p.addr.IP.String(), true
	case local.IP.IsLoopback():
		return "", true
	}
	return local.IP.String(), true
}

func (p *port) GustHasTarget(_ context.Context, id string) (bool, error) {
	_, found := p.targets.Load(id)
	return found, nil
}

func (p *port) GustCallDirect(ctx context.Context, id, key, args string, timeout int64) (*gust.Answer, error) {
	target, found := p.targets.Load(id)
	if !found {
		return nil, &gust.Declined{Reason: "the task is not here"}
	}
	d := target.(*directCalls)
	if security.Need(ctx, security.Call(d.offer.Function)) != nil {
		return nil, &gust.Declined{Reason: "the caller lacks the role for the function"}
	}
	return d.serve(ctx, p, key, args, time.Duration(timeout))
}
