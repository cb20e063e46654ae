package launch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"syscall"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/console"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/site"
)

// A localConsole is the console of a local run. The methods of a nil localConsole do nothing.
type localConsole struct {
	cluster *console.Local
	url     string
	stop    func()
}

// startConsole returns an error only if the address came from the command line. An address
// in a configuration file may be meant for a cluster's "gust ui".
func startConsole(topology *core.Topology, flags *Flags, caller drpc.Caller) (*localConsole, error) {
	if !flags.Console {
		return nil, nil
	}
	c, err := serveConsole(topology, flags, caller)
	switch {
	case err == nil || topology.Validate() != nil: // The worker reports an invalid topology.
		return c, nil
	case flags.Overrides["ui.host"] != nil || flags.Overrides["ui.port"] != nil:
		return nil, fmt.Errorf("cannot serve the console: %w", err)
	}
	slog.Warn("this run has no console", "error", err)
	return nil, nil
}

func serveConsole(topology *core.Topology, flags *Flags, caller drpc.Caller) (*localConsole, error) {
	config, err := site.ReadConfig(flags.Settings)
	if err != nil {
		return nil, err
	}
	policy := config.Security
	listener, err := net.Listen("tcp", config.Addr())
	if errors.Is(err, syscall.EADDRINUSE) && flags.Overrides["ui.port"] == nil {
		slog.Info("the console's port is taken, so it gets a free one", "port", config.Port)
		listener, err = net.Listen("tcp", net.JoinHostPort(config.Host, "0"))
	}
	if err == nil {
		listener, err = policy.ListenHTTP(listener)
	}
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	cluster, err := console.NewLocal(ctx, topology, flags.Settings)
	if err != nil {
		cancel()
		return nil, errors.Join(err, listener.Close())
	}
	routes := site.Console(ctx, cluster, policy, functionsOf(topology, caller))
	server := web.NewServer(web.Admit(policy, security.View, routes), config.Allowed...)
	go func() { _ = server.Serve(listener) }()
	return &localConsole{cluster, web.URL(listener, policy), func() {
		cancel()
		_ = server.Close()
		_ = listener.Close()
	}}, nil
}

func functionsOf(topology *core.Topology, caller drpc.Caller) console.DRPC {
	if caller == nil {
		return console.DRPC{}
	}
	functions := drpc.Functions(topology)
	return console.DRPC{
		Functions: func(context.Context) ([]string, error) { return functions, nil },
		Call:      site.Call(caller),
	}
}

func (c *localConsole) logger() *slog.Logger {
	if c == nil {
		return nil
	}
	return c.cluster.Logger(slog.Default())
}

func (c *localConsole) attach(w *worker.Worker) {
	if c != nil {
		c.cluster.Attach(w)
		slog.Info("serving the console", "url", c.url)
	}
}

func (c *localConsole) close() {
	if c != nil {
		c.stop()
		c.cluster.Attach(nil)
	}
}
