//go:build integration && linux

package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

// checkLocalConsole has a run find the console's port taken.
func checkLocalConsole(t *testing.T, gust string) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = taken.Close() }()
	port, file := taken.Addr().(*net.TCPAddr).Port, filepath.Join(t.TempDir(), "gust.yaml")
	if err := os.WriteFile(file, fmt.Append(nil, "ui.port: ", port), 0o600); err != nil {
		t.Fatal(err)
	}
	run := startDRPCProcess(t, gust, "run", "reach", "--config", file)
	run.logs(t, `port is taken`)
	response, err := http.Post(run.logs(t, `console url=(http://127.0.0.1:\S+)`)+"console/call?function=reach", "", strings.NewReader(`"foo.com/blog/1"`))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if body, _ := io.ReadAll(response.Body); !strings.HasPrefix(string(body), `{"result":"16"`) {
		t.Errorf("got %s", body)
	}
	run.ends(t, os.Interrupt)

	for args, want := range map[string]string{
		fmt.Sprint("run reach -c ui.port=", port):                        "cannot serve the console",
		"run reach -c ui.port=0 -c ui.host=0.0.0.0":                      "is not loopback",
		fmt.Sprint("ui --addr 0.0.0.0:0 -c drpc.servers=", taken.Addr()): "is not loopback",
	} {
		cmd := exec.CommandContext(t.Context(), gust, strings.Fields(args+" -c drpc.port=0 -c drpc.invocations.port=0 -c drpc.http.port=-1")...)
		testenv.DieWithTest(cmd)
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
			t.Errorf("gust %s: %v: %s", args, err, out)
		}
	}
}
