//go:build integration

package guest_test

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/jvm"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

func TestDRPCCallsGetTheirOwnAnswersThroughAServersRestart(t *testing.T) {
	t.Parallel()
	port := testenv.FreePort(t)
	topology := newTopology(t).Set("drpc.servers", "127.0.0.1").Set("drpc.invocations.port", port)
	jvm.Spout(topology, "calls", jvm.Class{Name: "org.apache.storm.drpc.DRPCSpout", Args: []any{"shout"}}, fields("args", "return-info"))
	jvm.Bolt(topology, "shout", part("Shout"), fields("result", "return-info")).Parallelism(2).From("calls", core.Shuffle())
	jvm.Bolt(topology, "return", jvm.Class{Name: "org.apache.storm.drpc.ReturnResults"}).From("shout", core.Shuffle())
	r := start(t, topology, "")
	r.await("the DRPC server at 127.0.0.1") // it is not up yet

	for range 2 {
		server, err := drpc.NewServer(drpc.ServerConfig{InvocationsAddr: net.JoinHostPort("127.0.0.1", strconv.Itoa(port))})
		must(t, err)
		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan error, 1)
		go func() { stopped <- server.Run(ctx) }()
		eventually(t, "the first poll", func() bool { return len(server.Functions()) == 1 })
		var callers sync.WaitGroup
		for i := range 200 {
			callers.Go(func() {
				args := fmt.Sprint("é", strings.Repeat("x", 50*i))
				if answer, err := server.Call(ctx, "shout", args); err != nil || answer.Result != strings.ToUpper(args) {
					t.Errorf("call %d: got %d bytes, %v", i, len(answer.Result), err)
				}
			})
		}
		if _, err := server.Call(ctx, "shout", "bad"); err == nil || !strings.Contains(err.Error(), "Request failed") {
			t.Errorf("a call whose tuple failed: got %v", err)
		}
		callers.Wait()
		stop()
		must(t, <-stopped)
	}
}
