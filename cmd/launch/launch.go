package launch

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/disk"
)

// Main is all that a program needs to run one topology. It reads the common
// flags, calls [Run], and ends the process. The same program submits itself to a
// cluster, with its command "submit", and serves there as the worker. With
// -c ui.port=PORT, a local run serves the console.
//
// For flags of your own, give a cobra command to [NewFlags] and [Execute], and call
// Run in it.
func Main(topology *core.Topology) {
	root := &cobra.Command{Use: filepath.Base(os.Args[0]), Short: "Run the topology " + topology.Name(), Args: cobra.NoArgs}
	flags := NewFlags(root)
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		flags.Console = flags.Overrides["ui.port"] != nil
		return Run(cmd.Context(), topology, flags)
	}
	Execute(root)
}

// Run runs a topology, as [Start] does, until it ends or is interrupted. A topology
// that has DRPC functions does not end by itself.
func Run(ctx context.Context, topology *core.Topology, flags *Flags) error {
	running, err := Start(ctx, topology, flags)
	if err != nil {
		return err
	}
	return errors.Join(running.Wait(), running.Close())
}

// Running is a topology in this process.
type Running struct {
	*worker.Worker
	// Caller reaches the topology's functions. It is nil if there are none.
	Caller drpc.Caller
	// Server is the DRPC server in this process, or nil.
	Server *drpc.Server

	// stopping ends at the second interrupt.
	stopping context.Context
	close    func() error
}

// Start starts a topology under the common flags. The file's settings are
// defaults for the topology's own, and those of -c override both.
//
// If the topology has functions and drpc.servers names no server, one starts in
// this process. Until Close, Ctrl-C or SIGTERM drains the topology, and a second
// interrupt stops it at once, as does the end of ctx. Unless GOGC is set, Start also lets
// a small heap that is collected very often grow by up to 64 MiB.
//
// Unless the mode is [Local], Start returns only with an error: it hands the
// topology over, or serves as its worker, and then ends the process.
func Start(ctx context.Context, topology *core.Topology, flags *Flags) (*Running, error) {
	if err := flags.enterCluster(ctx, topology); err != nil {
		return nil, err
	}
	paceCollector()
	first, second, release := Interrupts(ctx)
	for key, value := range flags.Overrides {
		topology.Set(key, value)
	}
	r := &Running{stopping: second}
	stopDRPC, err := r.startDRPC(topology, flags)
	if err != nil {
		release()
		return nil, err
	}
	page, err := startConsole(topology, flags, r.Caller)
	if err == nil {
		err = awaitDiskSpace(first, flags.DataDir)
	}
	if err == nil {
		r.Worker, err = worker.Start(second, topology, worker.Options{DataDir: flags.DataDir, Config: flags.Settings, Logger: page.logger()})
	}
	if err != nil {
		defer release()
		page.close()
		return nil, errors.Join(r.explain(disk.Explain(err)), stopDRPC())
	}
	page.attach(r.Worker)
	if r.Server != nil {
		slog.Info("serving DRPC", "functions", drpc.Functions(topology), "thrift", r.Server.Addr(), "http", r.Server.HTTPAddr())
	}
	cancelDrain := context.AfterFunc(first, func() {
		if second.Err() == nil {
			slog.Info("finishing the work under way; interrupt again to stop at once")
			r.Drain()
		}
	})
	r.close = sync.OnceValue(func() error {
		defer release()
		cancelDrain()
		page.close()
		return errors.Join(r.Worker.Close(), stopDRPC())
	})
	return r, nil
}

// awaitDiskSpace waits while the disk of a data folder is full. Starting again after a failure
// would not be safe: a source such as standard input cannot be opened twice.
func awaitDiskSpace(ctx context.Context, dataDir string) error {
	if dataDir == "" {
		return nil
	}
	const roomToStart = 1 << 20
	_, err := disk.Retry(ctx, slog.Default(), func() (any, error) {
		if err := os.MkdirAll(dataDir, 0o700); err != nil {
			return nil, err
		}
		return nil, disk.Check(dataDir, roomToStart)
	})
	if !disk.Full(err) {
		return nil // The worker reports any other problem with the folder.
	}
	return err
}

func (r *Running) startDRPC(topology *core.Topology, flags *Flags) (stop func() error, err error) {
	if len(drpc.Functions(topology)) == 0 {
		return func() error { return nil }, nil
	}
	settings := flags.settingsOf(topology)
	if reader := settings.Reader(); len(reader.Strings("drpc.servers")) > 0 || reader.Err() != nil {
		client, err := drpc.ReadClient(settings)
		if err != nil {
			return nil, err
		}
		r.Caller = client
		return func() error { client.Close(); return nil }, nil
	}
	config, err := drpc.ReadServerConfig(settings)
	if err != nil {
		return nil, err
	}
	if r.Server, err = drpc.NewServer(config); err != nil {
		return nil, err
	}
	r.Server.Embed(topology)
	r.Caller = r.Server
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() { stopped <- r.Server.Run(ctx) }()
	return func() error { cancel(); return <-stopped }, nil
}

// Wait returns nil once the topology has ended or drained, and [ErrStopped] after
// a second interrupt. Queries are served until Close.
func (r *Running) Wait() error { return r.explain(r.Worker.Wait()) }

func (r *Running) explain(err error) error {
	if err != nil && errors.Is(context.Cause(r.stopping), ErrStopped) {
		return ErrStopped
	}
	return err
}

// Close stops the topology and its server, and removes their temporary files.
func (r *Running) Close() error { return r.close() }
