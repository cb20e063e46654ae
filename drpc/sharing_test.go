package drpc_test

import (
	"strings"
	"testing"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/drpc"
)

// naming returns a topology whose function "who" answers with the topology's name, from two tasks.
func naming(name string, servers ...server) *core.Topology {
	var addrs []string
	for _, s := range servers {
		addrs = append(addrs, s.Addr())
	}
	t := core.NewTopology(name).Set("drpc.servers", addrs)
	drpc.Handle(t, "who", func(*drpc.Call, string) (string, error) { return name, nil }).Parallelism(2)
	drpc.Handle(t, "only-"+name, func(*drpc.Call, string) (string, error) { return name, nil })
	return t
}

// sharing returns the texts of a topology's findings on shared functions.
func sharing(name string, w *worker.Worker) (text string) {
	for _, f := range figures.Diagnose(name, []figures.Worker{w.Figures()}) {
		if f.Kind == "shared-function" {
			text += f.Component + ": " + f.Text
		}
	}
	return text
}

func TestASharedFunctionIsReportedUntilOneTopologyGoes(t *testing.T) {
	t.Parallel()
	serverLog := &logBuffer{}
	one, two := startServer(t, drpc.ServerConfig{Log: serverLog.logger()}), startServer(t, drpc.ServerConfig{})
	shop, shopLog := startLogged(t, naming("shop", one, two))
	blog, _ := startLogged(t, naming("blog", one, two))
	eventually(t, "both findings, and the server's warning", func() bool {
		return strings.HasPrefix(sharing("shop", shop), `who-calls: The DRPC function "who" is served by "shop" and also by "blog". Each`) &&
			strings.Contains(sharing("blog", blog), `by "blog" and also by "shop".`) && strings.Contains(serverLog.String(), "WARN")
	})
	for log, want := range map[*logBuffer][]string{serverLog: {"function=who", "blog@", ", shop@"}, shopLog: {"WARN", "function=who", "this=shop@", "other=blog@"}} {
		for _, text := range want {
			if !strings.Contains(log.String(), text) {
				t.Errorf("want %q in\n%s", text, log)
			}
		}
	}

	two.stop()
	eventually(t, "the loss of a server", func() bool { return strings.Contains(shopLog.String(), "cannot reach") })
	blog.Drain()
	eventually(t, "the finding to clear", func() bool {
		return sharing("shop", shop) == "" && strings.Contains(serverLog.String(), "no longer shared") && strings.Contains(shopLog.String(), "no longer shared")
	})
	do(t.Context(), one, "who", "").is(t, "shop")
}

func TestTopologiesAreToldApartByTheirIDs(t *testing.T) {
	t.Parallel()
	log := &logBuffer{}
	s := startServer(t, drpc.ServerConfig{Log: log.logger()})
	serving := func(id, answer string) *worker.Worker {
		topology := core.NewTopology("shop").Set("storm.id", id).Set("drpc.servers", s.Addr())
		drpc.Handle(topology, "who", func(*drpc.Call, string) (string, error) { return answer, nil })
		w := start(t, topology, "")
		// A task says who it is long before it has answered twice.
		for range 2 {
			eventually(t, "an answer from "+answer, func() bool { return do(t.Context(), s, "who", "").Result == answer })
		}
		return w
	}
	first := serving("shop-1-100", "a worker")
	serving("shop-1-100", "its replacement")
	if text := log.String() + sharing("shop", first); strings.Contains(text, "who") {
		t.Errorf("one topology was taken for two: %s", text)
	}
	serving("shop-7-200", "another cluster's")
	eventually(t, "the finding", func() bool { return strings.Contains(sharing("shop", first), "also by another topology of that name") })
}
