package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

// drpcChildEnv makes this program a child process. Its value is a role of runDRPCChild, and the address of the
// next process if the role has one.
const drpcChildEnv = "GUST_BENCH_DRPC_CHILD"

// A child runs until its standard input closes, so it cannot outlive its parent.
func init() {
	role, next, _ := strings.Cut(os.Getenv(drpcChildEnv), " ")
	if role == "" {
		return
	}
	addrs, err := runDRPCChild(role, next)
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
	fmt.Println(addrs)
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

// runDRPCChild starts a role, and returns its addresses with spaces between them.
func runDRPCChild(role, next string) (string, error) {
	switch role {
	case "echo":
		return serveBare(apache.NewTProcessorFactory(storm.NewDistributedRPCProcessor(echoService{})))
	case "relay":
		return serveBare(relay(next))
	case "worker":
		return "", startLoaded(drpcTopology().Set("drpc.servers", next))
	}
	// This is what "gust drpc" does.
	const anyPort = "127.0.0.1:0"
	server, err := drpc.NewServer(drpc.ServerConfig{Addr: anyPort, InvocationsAddr: anyPort, HTTPAddr: anyPort})
	if err != nil {
		return "", err
	}
	go func() { _ = server.Run(context.Background()) }() // A server that fails shows as failed calls.
	if role == "embedded" {
		topology := drpcTopology()
		server.Embed(topology)
		err = startLoaded(topology)
	}
	return server.Addr() + " " + server.HTTPAddr(), err
}

func startLoaded(topology *core.Topology) error {
	w, err := worker.Start(context.Background(), topology, worker.Options{})
	if err == nil {
		<-w.Processed()
	}
	return err
}

// startDRPCChild returns the child's addresses once it is ready.
func (h *harness) startDRPCChild(role ...string) []string {
	self, err := os.Executable()
	h.must(err)
	child := exec.Command(self)
	child.Env, child.Stderr = append(os.Environ(), drpcChildEnv+"="+strings.Join(role, " ")), os.Stderr
	lifeline, err := child.StdinPipe()
	h.must(err)
	ready, err := child.StdoutPipe()
	h.must(err)
	h.must(child.Start())
	h.Cleanup(func() { _, _ = lifeline.Close(), child.Wait() })
	line, err := bufio.NewReader(ready).ReadString('\n')
	if err != nil {
		h.Fatalf("the %s process did not start", role[0])
	}
	return strings.Fields(line)
}

// A drpcService is a DRPC server and a worker, each in a process of its own.
type drpcService struct{ addr, httpAddr string }

func (h *harness) startDRPC() drpcService {
	addrs := h.startDRPCChild("server")
	h.startDRPCChild("worker", addrs[0])
	return drpcService{addrs[0], addrs[1]}
}

// checkDirect returns an error unless the server has heard of direct calls to a function.
func (s drpcService) checkDirect(function string) error {
	response, err := http.Get("http://" + s.httpAddr + "/metrics")
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	metrics, err := io.ReadAll(response.Body)
	if err == nil && !regexp.MustCompile(`gust_drpc_direct_calls_total\{function="`+function+`"\} [1-9]`).Match(metrics) {
		return fmt.Errorf("the Go client has made no direct call to %q", function)
	}
	return err
}
