package main

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

// A drpcProcess is a program that serves, or connects to, DRPC.
type drpcProcess struct {
	*exec.Cmd
	log *bufio.Scanner
}

func startDRPCProcess(t *testing.T, binary string, args ...string) drpcProcess {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), binary, append([]string{"-c", "drpc.port=0", "-c", "drpc.invocations.port=0", "-c", "drpc.http.port=-1"}, args...)...)
	log, _ := cmd.StderrPipe()
	testenv.DieWithTest(cmd)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return drpcProcess{cmd, bufio.NewScanner(log)}
}

// logs waits for a line that matches, and returns the last group.
func (p drpcProcess) logs(t *testing.T, pattern string) string {
	t.Helper()
	for expression := regexp.MustCompile(pattern); p.log.Scan(); {
		if match := expression.FindStringSubmatch(p.log.Text()); match != nil {
			return match[len(match)-1]
		}
	}
	t.Fatalf("%v ended without logging %s: %s", p.Args, pattern, p.log.Text())
	return ""
}

func (p drpcProcess) ends(t *testing.T, signal os.Signal) {
	t.Helper()
	_ = p.Process.Signal(signal)
	if err := p.Wait(); err != nil && signal != os.Kill {
		t.Errorf("after %v: %v", signal, err)
	}
}

func TestDRPCCommands(t *testing.T) {
	gust := testenv.Build(t, "cmd/gust")
	call := func(t *testing.T, addr, want string, args ...string) {
		t.Helper()
		cmd := exec.Command(gust, append([]string{"call", "-c", "drpc.servers=" + addr}, args...)...)
		cmd.Stdin = strings.NewReader("from stdin")
		out, _ := cmd.CombinedOutput()
		if got := fmt.Sprint(string(out), cmd.ProcessState.ExitCode()); !regexp.MustCompile("(?s)^" + want + "$").MatchString(got) {
			t.Errorf("gust call %q: got %q, want %q", args, got, want)
		}
	}

	t.Run("run reach", func(t *testing.T) {
		dir := t.TempDir()
		p := startDRPCProcess(t, gust, "run", "reach", "--data-dir", dir)
		addr := p.logs(t, `thrift=(\S+)`)
		call(t, addr, "16\n0", "reach", "foo.com/blog/1")
		call(t, addr, "follow\npost\nreach\nunfollow\n0")
		call(t, addr, `{"as_of":"2.*Z","result":"0"}\n0`, "--json", "reach", "x")
		call(t, addr, "gust: reach takes a URL\n1", "reach")
		call(t, addr, `{.*"kind":"bad-arguments".*}\n.*1`, "--json", "post", "{")
		call(t, addr, ".*put quotes around ARGS.*2", "reach", "a", "b")
		call(t, addr, "true\n0", "follow", `{"user": "tim", "follower": "zoe"}`)
		p.ends(t, os.Kill)
		call(t, addr, "gust: no DRPC server can be reached.*1", "reach", "x")

		p = startDRPCProcess(t, gust, "run", "reach", "--data-dir", dir)
		call(t, p.logs(t, `thrift=(\S+)`), "17\n0", "reach", "foo.com/blog/1")
		p.ends(t, os.Interrupt)
	})

	t.Run("a second trending on one server is refused", func(t *testing.T) {
		posts, port := filepath.Join(t.TempDir(), "posts.jsonl"), testenv.FreePort(t)
		if err := os.WriteFile(posts, []byte(`{"text": "#a"}`), 0o600); err != nil {
			t.Fatal(err)
		}
		addr := fmt.Sprint("127.0.0.1:", port)
		args := []string{"trending", posts, "--addr", "127.0.0.1:0", "-c", "drpc.servers=" + addr}
		first := startDRPCProcess(t, gust, args...)
		response, err := http.Get(first.logs(t, `Dashboard: (\S+)`) + "api/status")
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if response.StatusCode != http.StatusOK {
			t.Errorf("with no server up, the dashboard gave %s", response.Status)
		}
		server := startDRPCProcess(t, gust, "drpc", "-c", fmt.Sprint("drpc.port=", port))
		server.logs(t, "listening")
		call(t, addr, `{"sources".*0`, "trending.status")
		startDRPCProcess(t, gust, args...).logs(t, "^gust: another topology answers trending")
		first.ends(t, os.Interrupt)
		server.ends(t, os.Interrupt)
	})

	t.Run("exclaim behind gust drpc, each killed in turn", func(t *testing.T) {
		exclaim, port := testenv.Build(t, "examples/exclaim"), testenv.FreePort(t)
		addr := fmt.Sprint("127.0.0.1:", port)
		startServer := func() drpcProcess { return startDRPCProcess(t, gust, "drpc", "-c", fmt.Sprint("drpc.port=", port)) }
		startTopology := func() drpcProcess { return startDRPCProcess(t, exclaim, "-c", "drpc.servers="+addr) }

		topology := startTopology()
		topology.logs(t, "cannot reach")
		server := startServer()
		topology.logs(t, "connected")
		call(t, addr, "hello!\n0", "exclaim", "hello")
		call(t, addr, "from stdin!\n0", "exclaim", "--stdin")

		server.ends(t, os.Kill)
		server = startServer()
		topology.logs(t, "connected")
		call(t, addr, "again!\n0", "exclaim", "again")

		topology.ends(t, os.Kill)
		call(t, addr, "gust: Timed Out\nIf the function changes state, the call may still take effect. Read the state before you repeat the call\n1", "exclaim", "--timeout", "100ms")
		topology = startTopology()
		call(t, addr, "back!\n0", "exclaim", "back")
		topology.ends(t, syscall.SIGTERM)
		server.ends(t, syscall.SIGTERM)
	})
}
