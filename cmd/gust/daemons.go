package main

import (
	"context"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus"
	"github.com/gust-stream/gust/core/supervisor"
	"github.com/gust-stream/gust/internal/disk"
	"github.com/gust-stream/gust/internal/jsonlog"
)

// daemonSettings are the flags' settings, with --data-dir as storm.local.dir.
func daemonSettings(flags *launch.Flags) config.Values {
	if flags.DataDir == "" {
		return flags.Settings
	}
	return config.Values{"storm.local.dir": flags.DataDir}.Over(flags.Settings)
}

// newNimbus waits for space if the disk is full, as newSupervisor does.
func newNimbus(ctx context.Context, settings config.Values) (*nimbus.Nimbus, error) {
	c, err := nimbus.ReadConfig(settings)
	if err != nil {
		return nil, err
	}
	components := launch.Registry()
	c.Complete = components.Complete
	c.Registered = func(class string) bool {
		_, err := components.Class(class)
		return err == nil
	}
	return disk.Retry(ctx, slog.Default(), func() (*nimbus.Nimbus, error) { return nimbus.New(c) })
}

func newSupervisor(ctx context.Context, settings config.Values, tied bool) (*supervisor.Supervisor, error) {
	c, err := supervisor.ReadConfig(settings)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	c.Gust, c.Tied, c.LogJSON = []string{self, workerName}, tied, jsonlog.IsDefault()
	return disk.Retry(ctx, slog.Default(), func() (*supervisor.Supervisor, error) { return supervisor.New(c) })
}

func nimbusCommand(flags *launch.Flags) *cobra.Command {
	return &cobra.Command{
		Use:   "nimbus",
		Short: "Run Nimbus, which takes topologies and assigns their tasks",
		Long: `Run Nimbus, which takes topologies, stores their code and assigns their tasks.

It keeps all that it knows in --data-dir (or storm.local.dir). Topologies run on
while it is down. Whoever may use its port can run code on the cluster: see "gust certs".

Settings, with their defaults ("gust config" lists all):
  nimbus.bind=127.0.0.1      the address to listen on
  nimbus.thrift.port=6627
  nimbus.http.port=6626      serves /metrics; a free one if only the Thrift port is moved
  storm.local.hostname       the address that others reach it at, if that differs
  blobstore.dir              a shared folder or an s3:// URL, for code and checkpoints
  storm.zookeeper.servers    keep the state there instead, and let several Nimbuses stand by
  security.dir               the certificates, without which it binds only loopback
  drpc.servers               where topologies serve their functions`,
		Example: "  gust nimbus --config cluster.yaml --data-dir /var/lib/gust",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, _, release := launch.Interrupts(cmd.Context())
			defer release()
			daemon, err := newNimbus(ctx, daemonSettings(flags))
			if err != nil {
				return err
			}
			slog.Info("Nimbus listening", "thrift", daemon.Addr(), "http", daemon.HTTPAddr())
			if seeds := flags.Settings.Reader().Strings("nimbus.seeds"); len(seeds) > 0 && !config.Loopback(seeds[0]) && config.Loopback(daemon.Addr()) {
				slog.Warn("Nimbus listens on loopback, where other machines cannot reach it: set nimbus.bind", "nimbus.seeds", seeds[0])
			}
			return daemon.Run(ctx)
		},
	}
}

func supervisorCommand(flags *launch.Flags) *cobra.Command {
	return &cobra.Command{
		Use:   "supervisor",
		Short: "Run a Supervisor, which keeps this machine's workers running",
		Long: `Run a Supervisor, which starts this machine's workers and restarts those that fail.

Its workers go on when it stops, and the next Supervisor on the same --data-dir
(or storm.local.dir) adopts them.

Settings, with their defaults ("gust config" lists all):
  nimbus.seeds=127.0.0.1                        the Nimbuses, as HOST or HOST:PORT
  supervisor.slots.ports=6700,6701,6702,6703    one port for each worker
  supervisor.bind=127.0.0.1                     the address to listen on
  storm.local.hostname                          the address that others reach it at, if that differs
  logviewer.port=8000                           serves "gust logs" and /metrics; 0 picks a free one`,
		Example: "  gust supervisor -c nimbus.seeds=master -c supervisor.bind=10.0.0.7 -c security.dir=certs/cluster",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, _, release := launch.Interrupts(cmd.Context())
			defer release()
			daemon, err := newSupervisor(ctx, daemonSettings(flags), false)
			if err != nil {
				return err
			}
			slog.Info("Supervisor running", "id", daemon.ID(), "http", daemon.Addr())
			return daemon.Run(ctx)
		},
	}
}

const workerName = "worker"

// workerCommand is what a Supervisor runs for a topology that brings no program.
func workerCommand(flags *launch.Flags) *cobra.Command {
	return &cobra.Command{
		Use:    workerName,
		Hidden: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return launch.Work(cmd.Context(), launch.Registry(), flags)
		},
	}
}
