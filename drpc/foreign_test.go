//go:build integration

package drpc_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

func TestAPythonCallerAndPoller(t *testing.T) {
	t.Parallel()
	s := startServer(t, drpc.ServerConfig{Timeout: 6 * time.Second})
	link(t, sampler(newGate()), s)
	_, calls, _ := net.SplitHostPort(s.Addr())
	_, invocations, _ := net.SplitHostPort(s.InvocationsAddr())
	python := exec.CommandContext(t.Context(), filepath.Join(testenv.Tools(), "python/bin/python"), "testdata/foreign.py", "../thrift/idl/storm.thrift", calls, invocations)
	python.Env = append(os.Environ(), "PYTHONUTF8=1")
	got, err := python.CombinedOutput()
	const want = `idle ['', '']
话题 🌩!
5000000 characters
FAILED_REQUEST bolt fail: no luck
FAILED_REQUEST bolt panic: panic: boom
FAILED_REQUEST unknown function "exclam": the functions are exclaim, fail, hold, large, panic, reverse
SERVER_TIMEOUT Timed Out
FAILED_REQUEST the arguments to "exclaim" are too large: drpc.max_buffer_size is 1048576 bytes
application exception message too large: 4194345 bytes, and the limit is 1052672
cba
5000000 characters
FAILED_REQUEST Request failed
INTERNAL_ERROR my own words
`
	if err != nil || string(got) != want {
		t.Fatalf("got %v and:\n%s\nwant:\n%s", err, got, want)
	}
}

func TestCurl(t *testing.T) {
	t.Parallel()
	s, g := startServer(t, drpc.ServerConfig{Timeout: time.Hour}), newGate()
	link(t, sampler(g), s)
	base := "http://" + s.HTTPAddr() + "/drpc/"
	curl := func(want, stdin string, args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "curl", append([]string{"-sS", "--noproxy", "*", "-w", " %{http_code}"}, args...)...)
		cmd.Stdin = strings.NewReader(stdin)
		got, err := cmd.CombinedOutput()
		prefix, status, _ := strings.Cut(want, "…")
		if err != nil || !strings.HasPrefix(string(got), prefix) || !strings.HasSuffix(string(got), status) {
			t.Errorf("curl %q: got %v, %.200s; want %.200s", args, err, got, want)
		}
	}
	curl("hello! 200", "", base+"exclaim/hello")
	curl("a=b&c d! 200", "", "-d", "a=b&c d", base+"exclaim")
	curl(strings.Repeat("0123456789", 1_000_000)+" 200", "", base+"large/10000000")
	curl(`{"error":"FAILED_REQUEST","errorMessage":"bolt fail: why"… 400`, "", base+"fail/why")
	curl(`{"error":"FAILED_REQUEST","errorMessage":"the arguments to… 413`, strings.Repeat("x", 2<<20), "--data-binary", "@-", base+"exclaim")
	curl("This port speaks Thrift… 400", "", "http://"+s.Addr()+"/drpc/exclaim/hello")
	go func() { <-g.entered; s.stop() }()
	curl(`{"error":"SERVER_SHUTDOWN","errorMessage":"Server Shutting Down"… 503`, "", base+"hold")
}
