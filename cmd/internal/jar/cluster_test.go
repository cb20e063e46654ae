package jar

import (
	"net"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/thrift/gen/storm"
)

func TestAChangeThatLosesItsReplyMayStillTakeEffect(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_, _ = conn.Read(make([]byte, 1<<16))
			_ = conn.Close()
		}
	}()
	c := &cluster{nimbus: client.New(security.Policy{}, listener.Addr().String())}
	defer c.nimbus.Close()
	nimbus, ctx := storm.NewNimbusClient(c), t.Context()
	const warning = "may still take effect"
	for name, err := range map[string]error{
		"kill":              nimbus.KillTopology(ctx, "orders"),
		"kill with options": nimbus.KillTopologyWithOpts(ctx, "orders", &storm.KillOptions{}),
		"activate":          nimbus.Activate(ctx, "orders"),
		"deactivate":        nimbus.Deactivate(ctx, "orders"),
		"rebalance":         nimbus.Rebalance(ctx, "orders", &storm.RebalanceOptions{}),
	} {
		if err == nil || !strings.Contains(err.Error(), warning) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := nimbus.GetClusterInfo(ctx); err == nil || strings.Contains(err.Error(), warning) {
		t.Errorf("a call that changes nothing: got %v", err)
	}
}
