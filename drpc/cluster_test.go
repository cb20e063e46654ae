//go:build integration && linux

package drpc_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/promtest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

var directTotal = regexp.MustCompile(`gust_drpc_direct_calls_total\{.*\} (\S+)`)

// directCalls returns the number of direct calls that a server has been told of.
func directCalls(t *testing.T, client *http.Client, url string) (total float64) {
	t.Helper()
	text, err := promtest.Get(client, url+"/metrics")
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range directTotal.FindAllStringSubmatch(text, -1) {
		count, _ := strconv.ParseFloat(match[1], 64)
		total += count
	}
	return total
}

// A noteTaker calls the program "calls" without pause, each time with a new id.
type noteTaker struct {
	t        *testing.T
	cluster  *clustertest.Cluster
	client   *drpc.Client
	answered sync.Map // It holds the process that answered each id.
	ids      atomic.Int64
	inDoubt  atomic.Int64
}

func (n *noteTaker) call(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
		id := strconv.FormatInt(n.ids.Add(1), 10)
		switch got := do(context.WithoutCancel(ctx), n.client, "note", id); {
		case got.err == nil:
			n.answered.Store(id, got.Result)
		case errors.Is(got.err, drpc.ErrInterrupted):
			n.inDoubt.Add(1)
		default:
			n.t.Errorf("call %s: %v", id, got.err)
			return
		}
	}
}

// notes returns the process that ran each call.
func (n *noteTaker) notes() map[string]string {
	text, _ := os.ReadFile(filepath.Join(n.cluster.Dir, "notes.txt"))
	notes := map[string]string{}
	for line := range strings.Lines(string(text)) {
		id, pid, _ := strings.Cut(line, " ")
		if notes[id] != "" {
			n.t.Errorf("call %s ran twice", id)
		}
		if strings.HasSuffix(pid, "\n") {
			notes[id] = strings.TrimSpace(pid)
		}
	}
	return notes
}

// hold starts a call that lasts, and returns the process that runs it.
func (n *noteTaker) hold(how string) (call <-chan result, pid int) {
	id := fmt.Sprint(how, n.ids.Add(1))
	call = begin(within(n.t, time.Hour), n.client, "note", id)
	eventually(n.t, "the call to start", func() bool {
		pid, _ = strconv.Atoi(n.notes()[id])
		return pid != 0
	})
	return call, pid
}

func TestDirectCallsOnASecuredCluster(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	folder := issue(t, dir, "cluster", security.Cluster)[security.DirKey].(string)
	c := clustertest.Start(t, testenv.Build(t, "cmd/gust"), 2, 2, "security.dir: "+folder, "drpc.request.timeout.secs: 60")
	c.Gust("submit", testenv.Build(t, "internal/testing/clustertest/calls"), "-n", "1")
	own, err := tls.LoadX509KeyPair(filepath.Join(folder, "cert.pem"), filepath.Join(folder, "key.pem"))
	if err != nil {
		t.Fatal(err)
	}
	scraper := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{Certificates: []tls.Certificate{own}, InsecureSkipVerify: true}}}
	addr := fmt.Sprint("127.0.0.1:", c.DRPCPort)
	n := &noteTaker{t: t, cluster: c, client: clientOf(t, addr, issue(t, dir, "caller", security.Call("note")))}
	do(t.Context(), clientOf(t, addr, issue(t, dir, "viewer", security.View)), "note", "0").fails(t, drpc.ErrDenied, "call:note")

	calling, stop := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	defer callers.Wait()
	defer stop()
	for range 3 {
		callers.Go(func() { n.call(calling) })
	}
	// The first report may still count calls from before.
	awaitDirect := func() {
		t.Helper()
		for range 2 {
			count := func() float64 { return directCalls(t, scraper, fmt.Sprint("https://127.0.0.1:", c.DRPCHTTPPort)) }
			goal := count() + 50
			c.Await("direct calls", func(context.Context) error {
				if count() < goal {
					return errors.New("too few")
				}
				return nil
			})
		}
	}
	awaitDirect()
	c.Gust("deactivate", "calls")
	awaitDirect()
	c.Gust("activate", "calls")
	slow, pid := n.hold("slow")
	c.Gust("rebalance", "calls", "-n", "2")
	(<-slow).is(t, strconv.Itoa(pid))
	awaitDirect()
	if lost := n.inDoubt.Load(); lost > 0 {
		t.Errorf("%d calls were interrupted without a fault", lost)
	}

	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		call, pid := n.hold("hold")
		if err := syscall.Kill(pid, signal); err != nil {
			t.Fatal(err)
		}
		if e := (<-call).fails(t, drpc.ErrInterrupted, "during the call"); e.Retryable() {
			t.Error("a call that has run is not safe to repeat")
		}
		if signal == syscall.SIGSTOP {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		c.AwaitRunning("calls", pid)
		awaitDirect()
	}

	stop()
	callers.Wait()
	notes := n.notes()
	for id, pid := range n.answered.Range {
		if notes[id.(string)] != pid {
			t.Errorf("process %s answered call %s, and %q ran it", pid, id, notes[id.(string)])
		}
	}
	c.Gust("kill", "calls")
	do(within(t, time.Second), n.client, "note", "late").fails(t, drpc.ErrTimeout, "")
}

func TestReleasesMix(t *testing.T) {
	t.Parallel()
	const sample = "internal/testing/clustertest/sample"
	oldGust, newGust := testenv.Released(t, "gust"), testenv.Build(t, "cmd/gust")
	for name, c := range map[string]struct {
		gust, worker string
		direct       bool
	}{
		"an old server": {oldGust, testenv.Build(t, sample), false},
		"an old worker": {newGust, testenv.Released(t, "sample"), false},
		"an old client": {newGust, testenv.Build(t, sample), true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			addr, web := testenv.FreeAddr(t), testenv.FreeAddr(t)
			port := func(addr string) string { return strings.TrimPrefix(addr, "127.0.0.1:") }
			lines := filepath.Join(t.TempDir(), "lines.txt")
			if err := os.WriteFile(lines, []byte("a\na\n"), 0o600); err != nil {
				t.Fatal(err)
			}
			background(t, c.gust, "drpc", "-c", "drpc.port="+port(addr), "-c", "drpc.invocations.port=0", "-c", "drpc.http.port="+port(web))
			background(t, c.worker, lines, "-c", "drpc.servers="+addr)
			client := dial(t, addr)
			eventually(t, "the count", func() bool { return do(t.Context(), client, "sample-count", "a").Result == "2" })
			for range 2000 {
				do(t.Context(), client, "sample-count", "a").is(t, "2")
			}
			eventually(t, "the expected path", func() bool {
				do(t.Context(), client, "sample-count", "a").is(t, "2")
				return directCalls(t, http.DefaultClient, "http://"+web) > 0 == c.direct
			})
			out, err := exec.CommandContext(t.Context(), oldGust, "call", "sample-count", "a", "-c", "drpc.servers="+addr).Output()
			if strings.TrimSpace(string(out)) != "2" {
				t.Errorf("the old client got %q, %v", out, err)
			}
		})
	}
}

// background runs a program until the test ends.
func background(t *testing.T, program string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = t.TempDir(), append(os.Environ(), "TMPDIR="+t.TempDir()), t.Output()
	testenv.DieWithTest(cmd)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // It has been killed.
}
