//go:build integration

package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

// follow starts a program, and gives its standard output and error as one log.
func follow(t *testing.T, program string, args ...string) drpcProcess {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	out, _ := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	testenv.DieWithTest(cmd)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return drpcProcess{cmd, bufio.NewScanner(out)}
}

func callOn(t *testing.T, gust, addr string, code int, want string, args ...string) {
	t.Helper()
	cmd := exec.Command(gust, append([]string{"call", "-c", "drpc.servers=" + addr}, args...)...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code || strings.Count(string(out), want) != 1 {
		t.Errorf("gust call %q: got %q and status %d, want %q once and %d", args, out, cmd.ProcessState.ExitCode(), want, code)
	}
}

const (
	watchedURL  = "foo.com/blog/1"
	newFollower = `{"user": "tim", "follower": "zoe"}`
)

// runReachOn starts the reach topology, and waits until a server passes calls to it.
func runReachOn(t *testing.T, gust, addr, dataDir string) drpcProcess {
	t.Helper()
	p := startDRPCProcess(t, gust, "run", "reach", "--data-dir", dataDir, "-c", "drpc.servers="+addr)
	var out []byte
	for range 30 { // A call to an unknown function takes two seconds.
		out, _ = exec.Command(gust, "call", "-c", "drpc.servers="+addr, "reach", watchedURL).CombinedOutput()
		if string(out) == "16\n" {
			return p
		}
	}
	t.Fatalf("reach gave %q", out)
	return p
}

func TestWatchingALocalRun(t *testing.T) {
	t.Parallel()
	gust := testenv.Build(t, "cmd/gust")
	run := startDRPCProcess(t, gust, "run", "reach", "-c", "drpc.http.port=0")
	addr, web, _ := strings.Cut(run.logs(t, `thrift=(\S+ http=\S+)`), " http=")
	curl := follow(t, "curl", "-sN", "--noproxy", "*", "http://"+web+"/watch/reach/"+watchedURL)
	curl.logs(t, `^data: {"result":"16","as_of":"2.*Z"}$`)
	callOn(t, gust, addr, 1, "changes state", "--watch", "follow", newFollower)
	callOn(t, gust, addr, 1, "reach takes a URL", "--watch", "reach")
	callOn(t, gust, addr, 2, "needs a FUNCTION", "--watch")
	callOn(t, gust, addr, 0, `"result":"16"`, "--watch", "--json", "--timeout", "3s", "reach", watchedURL)
	callOn(t, gust, addr, 0, "true", "follow", newFollower)
	curl.logs(t, `^data: {"result":"17"`)
	run.ends(t, os.Interrupt)
	curl.logs(t, `"kind":"shutdown"`)
}

func TestAWatchOutlivesAnUpgradeAndAKilledOrFrozenServer(t *testing.T) {
	t.Parallel()
	gust, dir, port := testenv.Build(t, "cmd/gust"), t.TempDir(), testenv.FreePort(t)
	addr := fmt.Sprint("127.0.0.1:", port)
	serve := func() drpcProcess {
		server := startDRPCProcess(t, gust, "drpc", "-c", fmt.Sprint("drpc.port=", port), "-c", "drpc.http.port=0")
		server.logs(t, "listening")
		return server
	}
	run := func(binary string) drpcProcess { return runReachOn(t, binary, addr, dir) }
	server := serve()

	// The released worker would not know that a call must only read.
	topology := run(testenv.Released(t, "gust"))
	callOn(t, gust, addr, 1, "drpc.watch.trusted", "--watch", "follow", newFollower)
	callOn(t, gust, addr, 0, "16", "reach", watchedURL)
	topology.ends(t, os.Interrupt)

	topology = run(gust)
	watcher := follow(t, gust, "call", "-c", "drpc.servers="+addr, "--watch", "reach", watchedURL)
	watcher.logs(t, "^16$")
	topology.ends(t, os.Interrupt)
	watcher.logs(t, "no topology serves.*still watching")
	run(gust)
	watcher.logs(t, "has restarted")
	watcher.logs(t, "^16$")

	server.ends(t, os.Kill)
	watcher.logs(t, "still watching")
	server = serve()
	watcher.logs(t, "^16$")

	_ = server.Process.Signal(syscall.SIGSTOP)
	watcher.logs(t, "stopped responding")
	_ = server.Process.Signal(syscall.SIGCONT)
	watcher.logs(t, "^16$")
	callOn(t, gust, addr, 0, "true", "follow", newFollower)
	watcher.logs(t, "^17$")
	watcher.ends(t, os.Interrupt)
}

func TestAReleasedServerServesCallsAndRefusesWatches(t *testing.T) {
	t.Parallel()
	gust := testenv.Build(t, "cmd/gust")
	addr := startDRPCProcess(t, testenv.Released(t, "gust"), "drpc", "-c", "drpc.http.port=0").logs(t, `thrift=(\S+)`)
	runReachOn(t, gust, addr, t.TempDir())
	callOn(t, gust, addr, 1, "older release", "--watch", "reach", watchedURL)
}
