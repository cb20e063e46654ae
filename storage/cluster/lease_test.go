//go:build integration

package cluster_test

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/internal/testing/zktest"
)

// A proxy passes loopback connections on to a server.
type proxy struct {
	net.Listener
	frozen atomic.Bool // nothing is passed on any more, not even a close

	mu    sync.Mutex
	conns []net.Conn
}

func startProxy(t *testing.T, listen, server string) *proxy {
	listener, err := net.Listen("tcp", listen)
	must(t, err)
	p := &proxy{Listener: listener}
	t.Cleanup(p.stop)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			upstream, err := net.Dial("tcp", server)
			if err != nil {
				_ = client.Close()
				continue
			}
			p.mu.Lock()
			p.conns = append(p.conns, client, upstream)
			p.mu.Unlock()
			go p.pass(client, upstream)
			go p.pass(upstream, client)
		}
	}()
	return p
}

func (p *proxy) pass(from, to net.Conn) {
	for buffer := make([]byte, 4096); ; {
		n, err := from.Read(buffer)
		if p.frozen.Load() {
			return
		}
		_, _ = to.Write(buffer[:n])
		if err != nil {
			_ = to.Close()
			return
		}
	}
}

func (p *proxy) stop() {
	_ = p.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		_ = conn.Close()
	}
}

func TestTheLeaseGoesByTheGrantedTimeout(t *testing.T) {
	t.Parallel()
	server, err := zktest.StartWith("127.0.0.1", zktest.Options{Settings: []string{"maxSessionTimeout=4000"}})
	must(t, err)
	t.Cleanup(server.Close)
	link := startProxy(t, "127.0.0.1:0", server.Addr)
	first, second := election(link.Addr().String(), "first"), election(server.Addr, "second")
	first.Timeout, second.Timeout = 40*time.Second, 40*time.Second
	old, err := first.Win(t.Context())
	must(t, err)
	defer func() { _ = old.Close() }()

	link.frozen.Store(true)
	next, err := second.Win(t.Context())
	must(t, err)
	defer func() { _ = next.Close() }()
	if old.Held() == nil {
		t.Error("two lead at once")
	}
}

// The name's syntax is invalid, so no resolver sends a query for it.
func TestANameThatDoesNotResolveIsSkipped(t *testing.T) {
	t.Parallel()
	e := election(startZooKeeper(t), "one")
	e.Servers = append(e.Servers, "no..such..name:2181")
	for range 5 { // the servers are tried in a random order
		store, err := e.Win(t.Context())
		must(t, err)
		must(t, store.Close())
	}
}
