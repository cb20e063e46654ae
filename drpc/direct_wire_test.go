package drpc_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/testing/testenv"
	"github.com/gust-stream/gust/thrift"
	"github.com/gust-stream/gust/thrift/gen/gust"
)

func policyOf(t *testing.T, settings config.Values) security.Policy {
	t.Helper()
	policy, err := security.ReadPolicy(settings)
	if err != nil {
		t.Fatal(err)
	}
	return policy
}

func dialThrift(t *testing.T, addr string, settings config.Values) *thrift.Client {
	client := thrift.NewClient(addr, policyOf(t, settings))
	t.Cleanup(client.Close)
	return client
}

func askRoute(t *testing.T, addr string, settings config.Values) *gust.Route {
	t.Helper()
	client := thrift.NewClient(addr, policyOf(t, settings))
	defer client.Close()
	route, err := gust.NewRoutesClient(client).GustRoute(t.Context(), "do")
	if err != nil {
		t.Fatal(err)
	}
	return route
}

// issue returns the settings of a new identity.
func issue(t *testing.T, dir, name string, role security.Role) config.Values {
	t.Helper()
	folder, err := security.Issue(dir, security.Identity{Name: name, Roles: []security.Role{role}})
	if err != nil {
		t.Fatal(err)
	}
	return config.Values{security.DirKey: folder}
}

func clientOf(t *testing.T, addr string, settings config.Values) *drpc.Client {
	t.Helper()
	client, err := drpc.ReadClient(config.Values{"drpc.servers": addr}.Over(settings))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func TestAWorkerIsNoWayAroundTheServersChecks(t *testing.T) {
	t.Parallel()
	dir, ctx := t.TempDir(), t.Context()
	ofServer, ofWorker := issue(t, dir, "server", security.Cluster), issue(t, dir, "worker", security.Cluster)
	allowed, other := issue(t, dir, "allowed", security.Call("do")), issue(t, dir, "other", security.Call("other"))
	s := startServer(t, drpc.ServerConfig{MaxArgs: 100, Security: policyOf(t, ofServer)})
	link(t, obedient("t", newGate()).Set(security.DirKey, ofWorker[security.DirKey]), s)
	client := clientOf(t, s.Addr(), allowed)
	awaitPath(t, client, "direct")

	_, err := gust.NewRoutesClient(dialThrift(t, s.Addr(), other)).GustRoute(ctx, "do")
	if failure, ok := errors.AsType[*gust.CallFailure](err); !ok || failure.Kind != "denied" {
		t.Errorf("a caller without the role asked for the route, and got %v", err)
	}
	target := askRoute(t, s.Addr(), allowed).Targets[0]
	callDirect := func(as config.Values, key, args string) error {
		conn := thrift.NewClient(net.JoinHostPort(target.Host, strconv.Itoa(int(target.Port))), policyOf(t, as))
		defer conn.Close()
		_, err := gust.NewDirectClient(conn).GustCallDirect(ctx, target.ID, key, args, 0)
		return err
	}
	says := func(err error, text string) bool {
		if declined, ok := errors.AsType[*gust.Declined](err); ok {
			return strings.Contains(declined.Reason, text)
		}
		return err != nil && strings.Contains(err.Error(), text)
	}
	for want, try := range map[string]func(key string) error{
		"wants a certificate": func(key string) error { return callDirect(nil, key, "") },
		"lacks the role":      func(key string) error { return callDirect(other, key, "") },
		"key is wrong":        func(string) error { return callDirect(allowed, "", "") },
		"are too large":       func(key string) error { return callDirect(allowed, key, strings.Repeat("x", 101)) },
		"message too large":   func(key string) error { return callDirect(allowed, key, strings.Repeat("x", 2<<20)) },
	} {
		if err := try(askRoute(t, s.Addr(), allowed).Targets[0].Key); !says(err, want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}

	// Only the server learns of the revocation.
	if err := os.WriteFile(filepath.Join(ofServer[security.DirKey].(string), "revoked"), []byte("allowed"), 0o600); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the denial", func() bool { return errors.Is(do(ctx, client, "do", "").err, drpc.ErrDenied) })
	eventually(t, "the key to expire", func() bool { return says(callDirect(allowed, target.Key, ""), "has expired") })
}

// A misleadingServer answers calls itself, and gives a route that does not work.
type misleadingServer struct {
	port   int
	routes atomic.Int64
}

func (*misleadingServer) GustCall(_ context.Context, _, args string, _ int64) (*gust.Answer, error) {
	return &gust.Answer{Result_: args}, nil
}

func (m *misleadingServer) GustRoute(context.Context, string) (*gust.Route, error) {
	m.routes.Add(1)
	return &gust.Route{Targets: []*gust.Target{{Port: int32(m.port), ID: "id", Key: "the key"}}, MaxBytes: 100, TimeoutNanos: 1e9}, nil
}

func serveThrift(t *testing.T, services ...apache.TProcessor) string {
	t.Helper()
	listener, err := thrift.Listen(anyPort)
	if err != nil {
		t.Fatal(err)
	}
	stopped := make(chan error)
	go func() { stopped <- thrift.NewServer(listener, thrift.ServerConfig{}, services...).Run(t.Context()) }()
	t.Cleanup(func() { <-stopped })
	return listener.Addr().String()
}

func TestCallsGoThroughTheServerWhileTheWorkerIsOutOfReach(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", anyPort)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = silent.Close() }()
	var dials atomic.Int64
	heard := &logBuffer{}
	go func() {
		for conn, err := silent.Accept(); err == nil; conn, err = silent.Accept() {
			dials.Add(1)
			go func() { _, _ = io.Copy(heard, conn); _ = conn.Close() }()
		}
	}()

	closed, unanswered, unasked := &misleadingServer{port: testenv.FreePort(t)}, &misleadingServer{port: silent.Addr().(*net.TCPAddr).Port}, &misleadingServer{}
	serve := func(m *misleadingServer) string {
		return serveThrift(t, gust.NewCallsProcessor(m), gust.NewRoutesProcessor(m))
	}
	clients := []*drpc.Client{
		dial(t, serve(closed)), dial(t, serve(unanswered)),
		clientOf(t, serve(unasked), config.Values{"drpc.direct": false}),
		dial(t, serveThrift(t, gust.NewCallsProcessor(unasked))), // This server has no routes.
	}
	calls := int64(0)
	eventually(t, "the tries", func() bool {
		for _, client := range clients {
			do(t.Context(), client, "do", "a secret").is(t, "a secret")
		}
		calls++
		return calls >= 200 && closed.routes.Load() > 0 && heard.String() != ""
	})
	if dials.Load() > calls/20 || closed.routes.Load() > calls/2 || unasked.routes.Load() > 0 {
		t.Errorf("%d calls caused %d dials, and %d and %d requests for a route", calls, dials.Load(), closed.routes.Load(), unasked.routes.Load())
	}
	if text := heard.String(); strings.Contains(text, "a secret") || strings.Contains(text, "the key") {
		t.Errorf("another process was sent %q", text)
	}
}
