package main

import (
	"context"
	"errors"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/drpc"
)

// shareServers prepares a local run that names drpc.servers. A server spreads a function's calls
// over all topologies that offer it, so two feeds would answer in turn. The run is therefore refused
// if another topology already answers. Otherwise shareServers returns a private caller for the
// dashboard, which only this run answers. The caller is nil if the run has its own server.
func shareServers(ctx context.Context, topology *core.Topology, settings config.Values) (drpc.Caller, error) {
	if len(settings.Reader().Strings("drpc.servers")) == 0 {
		return nil, nil
	}
	servers, err := drpc.ReadServers(settings)
	if err != nil {
		return nil, err
	}
	client := drpc.NewClient(servers...)
	defer client.Close()
	// The server's list of functions is not enough, because it keeps those of a run that has just ended.
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	if _, err := client.Call(ctx, "trending.status", ""); err == nil {
		return nil, errors.New("another topology answers trending on drpc.servers: stop it, leave that setting out, or use gust submit trending --name NAME")
	}
	limits, err := drpc.ReadServerConfig(settings)
	if err != nil {
		return nil, err
	}
	own, err := drpc.NewServer(drpc.ServerConfig{Timeout: limits.Timeout, QueueSize: limits.QueueSize, MaxArgs: limits.MaxArgs})
	if err != nil {
		return nil, err
	}
	own.Embed(topology)
	return own, nil
}
