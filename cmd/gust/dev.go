package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/drpc"
)

func devCommand(flags *launch.Flags) *cobra.Command {
	return &cobra.Command{
		Use:   "dev",
		Short: "Run a whole cluster on this machine",
		Long: `Run a whole cluster on this machine: Nimbus, a Supervisor with four slots, a DRPC
server and the console. Workers are real processes, and end with it.

With --data-dir (or storm.local.dir), topologies and their state are back at the next
start. Without, it leaves nothing behind.`,
		Example: `  gust dev
  gust submit trending    # in another terminal`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, _, release := launch.Interrupts(cmd.Context())
			defer release()
			settings := daemonSettings(flags).Over(config.Values{"logviewer.port": 0})
			delete(settings, "storm.zookeeper.servers") // A real cluster's file must not make this Nimbus join that cluster.
			if settings["storm.local.dir"] == nil {
				dir, err := os.MkdirTemp("", "gust-dev-")
				if err != nil {
					return err
				}
				defer func() { _ = os.RemoveAll(dir) }()
				settings["storm.local.dir"] = dir
			}
			group, ctx := errgroup.WithContext(ctx)
			group.Go(func() error {
				dev, err := startDev(ctx, group, settings)
				if ctx.Err() != nil {
					return nil
				} else if err != nil {
					return err
				}
				_, err = fmt.Fprintf(cmd.ErrOrStderr(), "Nimbus  %s\nDRPC    %s (Thrift), %s (HTTP)\nConsole %s\nThe cluster is ready, with %d slots. Ctrl-C stops it.\n",
					dev.nimbus, dev.drpc, dev.drpcHTTP, dev.console, dev.slots)
				return err
			})
			return group.Wait()
		},
	}
}

// A devCluster says where the daemons of this process listen.
type devCluster struct {
	nimbus, drpc, drpcHTTP, console string
	slots                           int
}

// startDev starts each daemon with the real addresses of those before it, which it adds to settings.
func startDev(ctx context.Context, group *errgroup.Group, settings config.Values) (none devCluster, _ error) {
	run := func(daemon interface{ Run(context.Context) error }) {
		group.Go(func() error { return daemon.Run(ctx) })
	}
	drpcConfig, err := drpc.ReadServerConfig(settings)
	if err != nil {
		return none, err
	}
	if drpcConfig.Addr == "" || drpcConfig.InvocationsAddr == "" {
		return none, errors.New("gust dev needs both drpc.port and drpc.invocations.port")
	}
	calls, err := drpc.NewServer(drpcConfig)
	if err != nil {
		return none, err
	}
	run(calls)
	settings["drpc.servers"], settings["drpc.port"] = reachable(calls.Addr())
	_, settings["drpc.invocations.port"] = reachable(calls.InvocationsAddr())

	master, err := newNimbus(ctx, settings.Over(nil))
	if err != nil {
		return none, err
	}
	run(master)
	settings["nimbus.seeds"], settings["nimbus.thrift.port"] = reachable(master.Addr())

	page, err := newUI(settings)
	if err != nil {
		return none, err
	}
	run(page)
	machine, err := newSupervisor(ctx, settings, true)
	if err != nil {
		return none, err
	}
	run(machine)

	slots, err := awaitSlots(ctx, settings, machine.ID())
	return devCluster{master.Addr(), calls.Addr(), calls.HTTPAddr(), page.URL(), slots}, err
}

// reachable splits a bound address into a host that this machine can dial, and a port.
func reachable(addr string) (host string, port int) {
	bound := netip.MustParseAddrPort(addr)
	if bound.Addr().IsUnspecified() {
		return "127.0.0.1", int(bound.Port())
	}
	return bound.Addr().String(), int(bound.Port())
}

// awaitSlots returns a Supervisor's number of slots, once Nimbus knows it.
func awaitSlots(ctx context.Context, settings config.Values, id string) (int, error) {
	nimbus, err := client.FromConfig(settings)
	if err != nil {
		return 0, err
	}
	defer nimbus.Close()
	for ; ; time.Sleep(10 * time.Millisecond) {
		cluster, err := nimbus.List(ctx)
		if err != nil {
			return 0, err
		}
		for _, machine := range cluster.Supervisors {
			if machine.ID == id {
				return machine.Slots, nil
			}
		}
	}
}
