//go:build integration && linux

package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/thrift"
	"github.com/gust-stream/gust/thrift/gen/cluster"
	"github.com/gust-stream/gust/thrift/gen/gust"
	"github.com/gust-stream/gust/thrift/gen/letters"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

func (p *production) identity(name string) string { return filepath.Join(p.certs, name) }

func (p *production) makeCerts(t *testing.T) {
	for _, args := range [][]string{
		{p.certs}, {p.certs, "viewer", "--role", "view"}, {p.certs, "caller", "--role", "call:sample-count"}, {p.identity("foreign")},
	} {
		if out, err := exec.Command(p.gust, append([]string{"certs"}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	// The foreigner trusts our servers, so that it is they who must refuse.
	ours, _ := os.ReadFile(p.identity("admin/ca.pem"))
	appendTo(t, p.identity("foreign/cluster/ca.pem"), string(ours))
}

func (p *production) policy(name string) (policy security.Policy) {
	if name == "nobody" {
		return policy
	}
	policy, err := security.ReadPolicy(config.Values{security.DirKey: p.identity(name)})
	if err != nil {
		p.t.Fatal(err)
	}
	return policy
}

func (p *production) pids() []int {
	pids := []int{p.Nimbus.PID(), p.Standby.PID(), p.Calls.PID(), p.ui.PID()}
	for _, machine := range p.Machines {
		pids = append(append(pids, machine.PID()), machine.Workers()...)
	}
	return pids
}

// ports asks the kernel what the cluster's processes listen on.
func (p *production) ports() (ports []int) {
	table, _ := os.ReadFile("/proc/net/tcp")
	table6, _ := os.ReadFile("/proc/net/tcp6")
	listening := map[string]int{}
	for line := range strings.Lines(string(table) + string(table6)) {
		if fields := strings.Fields(line); fields[3] == "0A" {
			port, _ := strconv.ParseUint(fields[1][len(fields[1])-4:], 16, 16)
			listening["socket:["+fields[9]+"]"] = int(port)
		}
	}
	for _, pid := range p.pids() {
		files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, file := range files {
			if target, _ := os.Readlink(file); listening[target] != 0 {
				ports = append(ports, listening[target])
			}
		}
	}
	return ports
}

// refuseStrangers fails on a port that it has no check for.
func (p *production) refuseStrangers() {
	p.awaitNimbuses(0, p.NimbusPort, p.StandbyPort)
	nimbus := []apache.TProcessor{storm.NewNimbusProcessor(nil), cluster.NewMembersProcessor(nil), cluster.NewOperatorsProcessor(nil),
		letters.NewDeadLettersProcessor(nil)}
	mayUseNimbus := map[string]string{
		"caller": "^$", "viewer": "^(get.*|isTopologyNameAllowed|gust(Leader|List|Job|DescribeTopology|DeadLetters))$",
		"admin": "^([^g].*|get.*|gust([^SWO].*|S[^u].*|Submit))$", "cluster": ".",
	}
	checks := map[int]func(addr string){
		p.NimbusPort:  func(addr string) { p.checkThrift(addr, mayUseNimbus, nimbus...) },
		p.StandbyPort: func(addr string) { p.checkThrift(addr, mayUseNimbus, nimbus...) },
		p.DRPCPort: func(addr string) {
			p.checkThrift(addr, map[string]string{"caller": ".", "viewer": ".", "admin": ".", "cluster": "."},
				storm.NewDistributedRPCProcessor(nil), gust.NewCallsProcessor(nil), gust.NewRoutesProcessor(nil), gust.NewDirectoryProcessor(nil))
			p.checkFunctions(addr)
		},
		p.InvocationsPort: func(addr string) {
			p.checkThrift(addr, map[string]string{"cluster": "."}, storm.NewDistributedRPCInvocationsProcessor(nil), gust.NewLinksProcessor(nil), gust.NewDirectoryProcessor(nil))
		},
		p.DRPCHTTPPort: func(addr string) {
			p.checkHTTP(addr, "admin caller", "GET /drpc/sample-count/a", "POST /drpc/sample-count")
			p.checkHTTP(addr, "admin", "GET /drpc/sample-about", "POST /drpc/absent")
			p.checkHTTP(addr, "admin viewer", monitoring...)
		},
		p.UIPort: func(addr string) {
			p.checkHTTP(addr, "admin viewer", "GET /", "GET /absent", "GET /apps/trending/", "GET /apps/trending/api/trending", "POST /apps/trending/api/posts")
			p.checkHTTP(addr, "admin viewer", "GET /console/events?task=x", "GET /console/rights", "GET /console/tap", "GET /console/letters", "GET /console/logs")
			p.checkHTTP(addr, "admin", "POST /console/activate", "POST /console/deactivate", "POST /console/rebalance", "POST /console/kill",
				"POST /console/profile", "POST /console/call?function=sample-count")
			p.checkHTTP(addr, "admin viewer", append(monitoring, "GET /api/v1/cluster/configuration", "GET /api/v1/topology/absent")...)
			p.checkHTTP(addr, "admin", "POST /api/v1/topology/absent/activate", "POST /api/v1/topology/absent/deactivate",
				"POST /api/v1/topology/absent/kill/0", "POST /api/v1/topology/absent/rebalance/0")
		},
	}
	for _, port := range []int{p.NimbusHTTPPort, p.StandbyHTTPPort} {
		checks[port] = func(addr string) { p.checkHTTP(addr, "admin viewer", append(monitoring, "GET /absent")...) }
	}
	list, _ := p.Client.List(p.t.Context())
	for _, machine := range list.Supervisors {
		_, port := reachable(machine.Addr)
		checks[port] = func(addr string) {
			p.checkHTTP(addr, "admin viewer", "GET /v1/logs?topology=sample&lines=1", "GET /absent",
				"GET /v1/workers/1/figures", "GET /v1/workers/1/tap", "GET /v1/workers/1/letters")
			p.checkHTTP(addr, "admin", "GET /v1/workers/1/profile")
			p.checkHTTP(addr, "admin viewer", monitoring...)
		}
	}
	for _, w := range p.AwaitRunning("sample").Workers {
		checks[w.Port] = p.checkWorker
	}
	for _, file := range p.Files("supervisor/slots/*/inspect") {
		addr, _ := os.ReadFile(file)
		_, port := reachable(string(addr))
		checks[port] = func(addr string) { p.checkHTTP(addr, "", "GET /v1/workers/1/figures") }
	}
	for _, port := range p.directPorts() {
		checks[port] = func(addr string) { // The tests of package drpc check the key, and the role for each function.
			p.checkThrift(addr, map[string]string{"caller": ".", "viewer": ".", "admin": ".", "cluster": "."}, gust.NewDirectProcessor(nil))
		}
	}
	ports := p.ports()
	if len(ports) != len(checks) {
		p.t.Fatalf("the cluster listens on %v, and there are %d checks", ports, len(checks))
	}
	for _, port := range ports {
		checks[port](fmt.Sprint("127.0.0.1:", port))
	}
	p.refuses("wants a certificate: set security.dir", "list", "-c", "security.dir=")
	p.refuses(`needs the role "admin", and "viewer" has`, "kill", "sample", "-c", "security.dir="+p.identity("viewer"))
}

// directPorts asks the DRPC server where the sample's functions take direct calls.
func (p *production) directPorts() (ports []int) {
	conn := thrift.NewClient(fmt.Sprint("127.0.0.1:", p.DRPCPort), p.policy("admin"))
	defer conn.Close()
	for _, function := range []string{"sample-count", "sample-about", "sample-do"} {
		p.Await("a route to "+function, func(ctx context.Context) error {
			route, err := gust.NewRoutesClient(conn).GustRoute(ctx, function)
			if err != nil || len(route.Targets) == 0 {
				return errors.Join(err, errors.New("there is none"))
			}
			ports = append(ports, int(route.Targets[0].Port))
			return nil
		})
	}
	return ports
}

var monitoring = []string{"GET /metrics", "GET /healthz", "GET /readyz"}

var visitors = []string{"nobody", "foreign/cluster", "caller", "viewer", "admin", "cluster"}

// A blank is a call with no arguments, and ignores its result.
type blank struct{}

func (blank) Write(ctx context.Context, out apache.TProtocol) error { return out.WriteFieldStop(ctx) }
func (blank) Read(ctx context.Context, in apache.TProtocol) error   { return in.Skip(ctx, apache.STRUCT) }

// checkThrift makes every call as every visitor. Allowed has a pattern for the methods that each may reach.
func (p *production) checkThrift(addr string, allowed map[string]string, services ...apache.TProcessor) {
	for _, visitor := range visitors {
		conn := thrift.NewClient(addr, p.policy(visitor))
		for _, service := range services {
			for method := range service.ProcessorMap() {
				_, err := conn.Call(p.t.Context(), method, blank{}, blank{})
				refusal, _ := errors.AsType[apache.TApplicationException](err)
				denied := errors.As(err, new(*security.Denial)) || refusal != nil && refusal.TypeId() == thrift.Denied
				if may := allowed[visitor] != "" && regexp.MustCompile(allowed[visitor]).MatchString(method); denied == may {
					p.t.Errorf("%s calling %s at %s: %v", visitor, method, addr, err)
				}
			}
		}
		conn.Close()
	}
}

func (p *production) checkFunctions(addr string) {
	for visitor, allowed := range map[string]string{"viewer": "", "caller": "sample-count", "admin": "sample-count sample-about"} {
		conn := thrift.NewClient(addr, p.policy(visitor))
		for _, function := range []string{"sample-count", "sample-about"} {
			_, stormErr := storm.NewDistributedRPCClient(conn).Execute(p.t.Context(), function, "a")
			_, err := p.Try("call", function, "a", "-c", "security.dir="+p.identity(visitor))
			denied := errors.As(stormErr, new(*storm.AuthorizationException)) && strings.Contains(fmt.Sprint(err), "access denied")
			if may := strings.Contains(allowed, function); may && errors.Join(err, stormErr) != nil || !may && !denied {
				p.t.Errorf("%s calling %s: %v; %v", visitor, function, stormErr, err)
			}
		}
		conn.Close()
	}
}

// browser checks the server's name, as curl does.
func (p *production) browser(visitor string) *http.Client {
	authority, _ := os.ReadFile(p.identity("admin/ca.pem"))
	settings := &tls.Config{RootCAs: x509.NewCertPool()}
	settings.RootCAs.AppendCertsFromPEM(authority)
	if own, err := tls.LoadX509KeyPair(p.identity(visitor+"/cert.pem"), p.identity(visitor+"/key.pem")); err == nil {
		settings.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &own, nil }
	}
	return &http.Client{Transport: &http.Transport{TLSClientConfig: settings, DisableKeepAlives: true}}
}

func (p *production) checkHTTP(addr, allowed string, routes ...string) {
	for _, route := range routes {
		method, path, _ := strings.Cut(route, " ")
		status := func(scheme string, client *http.Client, token []byte) int {
			request, _ := http.NewRequest(method, scheme+"://"+addr+path, nil)
			request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
			response, err := client.Do(request)
			if err != nil {
				return http.StatusUnauthorized
			}
			_ = response.Body.Close()
			return response.StatusCode
		}
		if got := status("http", p.browser("nobody"), nil); got < 400 {
			p.t.Errorf("%s at %s, without TLS: %d", route, addr, got)
		}
		for _, visitor := range []string{"nobody", "foreign/admin", "caller", "viewer", "admin"} {
			token, _ := os.ReadFile(p.identity(visitor + "/token"))
			for _, got := range []int{status("https", p.browser(visitor), nil), status("https", p.browser("nobody"), token)} {
				if denied := got == http.StatusUnauthorized || got == http.StatusForbidden; denied == slices.Contains(strings.Fields(allowed), visitor) {
					p.t.Errorf("%s at %s, as %s: %d", route, addr, visitor, got)
				}
			}
		}
	}
}

// checkWorker sends a greeting of another version, which a worker answers with one byte.
func (p *production) checkWorker(addr string) {
	for _, visitor := range visitors {
		conn, err := net.Dial("tcp", addr)
		if err == nil {
			conn, err = p.policy(visitor).Connect(p.t.Context(), conn)
		}
		if err != nil {
			p.t.Fatal(err)
		}
		_, _ = conn.Write(make([]byte, 56))
		answer, _ := io.ReadAll(conn)
		_ = conn.Close()
		if (len(answer) == 1) != (visitor == "cluster") {
			p.t.Errorf("the worker at %s answers %s with %q", addr, visitor, answer)
		}
	}
}

func (p *production) keepSecrets() {
	conn := thrift.NewClient(fmt.Sprint("127.0.0.1:", p.NimbusPort), p.policy("viewer"))
	defer conn.Close()
	nimbus, id := storm.NewNimbusClient(conn), p.Describe("sample").ID
	own, err1 := nimbus.GetNimbusConf(p.t.Context())
	topology, err2 := nimbus.GetTopologyConf(p.t.Context(), id)
	if err := errors.Join(err1, err2); err != nil {
		p.t.Fatal(err)
	}
	shown := []string{own, topology, p.Gust("config"), p.Gust("config", "--topology", "sample"), p.Gust("describe", "sample", "--json")}
	shown = append(shown, p.fetch(p.UIPort, "/api/v1/cluster/configuration"), p.fetch(p.UIPort, "/api/v1/topology/"+id))
	for _, text := range shown {
		p.expect(text, `\(hidden\)`)
	}
	files := p.Files("daemon.log")
	for _, pid := range p.pids() {
		files = append(files, fmt.Sprintf("/proc/%d/cmdline", pid))
	}
	for _, file := range files {
		text, _ := os.ReadFile(file)
		shown = append(shown, string(text))
	}
	for _, text := range append(shown, p.Gust("logs", "sample"), p.Gust("describe", "sample")) {
		if strings.Contains(text, planted) {
			p.t.Errorf("the secret is in %s", text)
		}
	}
	p.expect(p.Call("sample-about", ""), planted) // the program still has it
}

// renewCerts waits for every port to show a new certificate, and to refuse a revoked one.
func (p *production) renewCerts() {
	// A daemon reads the names after the certificate. They are written first, so a daemon with the new certificate has them too.
	appendTo(p.t, p.identity("cluster/revoked"), "viewer\n")
	p.Gust("certs", p.certs)
	renewed, _ := tls.LoadX509KeyPair(p.identity("cluster/cert.pem"), p.identity("cluster/key.pem"))
	for _, port := range p.ports() {
		p.Await("a new certificate", func(context.Context) error {
			conn, err := tls.Dial("tcp", fmt.Sprint("127.0.0.1:", port), p.browser("cluster").Transport.(*http.Transport).TLSClientConfig)
			if err != nil {
				return err
			}
			_ = conn.Close()
			if !conn.ConnectionState().PeerCertificates[0].Equal(renewed.Leaf) {
				return fmt.Errorf("port %d has the old one", port)
			}
			return nil
		})
	}
	p.refuses("does not take this certificate", "list", "-c", "security.dir="+p.identity("viewer"))
}
