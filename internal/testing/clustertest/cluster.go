// Package clustertest runs real clusters of processes on loopback, for tests and
// benchmarks. It drives them as an operator would, through the gust binary.
package clustertest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/drpc"
)

// patience bounds every wait. It allows for a loaded machine, and does not test speed.
const patience = 90 * time.Second

// T is the part of testing.TB that a cluster needs.
type T interface {
	Helper()
	TempDir() string
	Cleanup(func())
	Failed() bool
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// A Cluster lasts until its test ends. A test that fails shows its logs.
type Cluster struct {
	// Dir is the working folder of commands, and so of workers.
	Dir string
	// Config is the cluster's file, which every command is given.
	Config string

	NimbusPort, StandbyPort, InvocationsPort, DRPCPort, DRPCHTTPPort, UIPort int
	NimbusHTTPPort, StandbyHTTPPort                                          int

	Client *client.Client
	DRPC   *drpc.Client

	// Nimbus is the Nimbus process. In a cluster from [Dev], it is the one process of all daemons.
	Nimbus *Daemon
	// Standby is the other Nimbus of a cluster from [StartTwo]. Calls is the cluster's DRPC server.
	Standby, Calls *Daemon
	Machines       []*Machine

	t    T
	gust string
	// home holds the daemons' data folders.
	home string
}

// Dev starts "gust dev" from a built binary. Each setting is a line of the cluster's file.
func Dev(t T, gust string, settings ...string) *Cluster {
	t.Helper()
	c := newCluster(t, gust, settings, 4)
	c.Nimbus = c.Daemon("dev", "dev")
	c.AwaitSupervisors(1)
	return c
}

// Start starts Nimbus, a DRPC server and some Supervisors, each a process of its own.
func Start(t T, gust string, machines, slots int, settings ...string) *Cluster {
	t.Helper()
	return newCluster(t, gust, settings, 1).start(machines, slots)
}

// StartTwo is Start with a second Nimbus. The settings must name a ZooKeeper.
func StartTwo(t T, gust string, machines, slots int, settings ...string) *Cluster {
	t.Helper()
	c := newCluster(t, gust, append(settings, `nimbus.seeds: [127.0.0.1, "127.0.0.1:{standby}"]`, "blobstore.dir: {home}/shared/blobs"), 1).start(machines, slots)
	c.Standby = c.Daemon("standby", "nimbus", "-c", fmt.Sprint("nimbus.thrift.port=", c.StandbyPort), "-c", fmt.Sprint("nimbus.http.port=", c.StandbyHTTPPort))
	return c
}

func (c *Cluster) start(machines, slots int) *Cluster {
	c.t.Helper()
	c.Nimbus, c.Calls = c.Daemon("nimbus", "nimbus"), c.Daemon("drpc", "drpc")
	for range machines {
		c.AddMachine(slots)
	}
	c.AwaitSupervisors(machines)
	return c
}

func newCluster(t T, gust string, settings []string, slots int) *Cluster {
	t.Helper()
	c := &Cluster{t: t, gust: gust, Dir: t.TempDir(), home: t.TempDir()}
	c.Config = filepath.Join(c.home, "cluster.yaml")
	c.NimbusPort, c.DRPCPort, c.DRPCHTTPPort, c.UIPort = c.reservePort(), c.reservePort(), c.reservePort(), c.reservePort()
	c.StandbyPort, c.InvocationsPort = c.reservePort(), c.reservePort()
	c.NimbusHTTPPort, c.StandbyHTTPPort = c.reservePort(), c.reservePort()
	file := fmt.Sprintf(`nimbus.thrift.port: %d
nimbus.http.port: %d
drpc.servers: [127.0.0.1]
drpc.port: %d
drpc.invocations.port: %d
drpc.http.port: %d
ui.port: %d
logviewer.port: 0
supervisor.slots.ports: [%s]
%s
`, c.NimbusPort, c.NimbusHTTPPort, c.DRPCPort, c.InvocationsPort, c.DRPCHTTPPort, c.UIPort, commas(c.reservePorts(slots)), strings.Join(settings, "\n"))
	file = strings.NewReplacer("{standby}", fmt.Sprint(c.StandbyPort), "{home}", c.home).Replace(file)
	c.must(os.WriteFile(c.Config, []byte(file), 0o600))
	values, err := config.Load(c.Config, nil)
	c.must(err)
	c.Client, err = client.FromConfig(values)
	c.must(err)
	c.DRPC, err = drpc.ReadClient(values)
	c.must(err)
	t.Cleanup(c.Client.Close)
	t.Cleanup(c.DRPC.Close)
	t.Cleanup(c.showLogs)
	c.guardWorkers()
	return c
}

func (c *Cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("%v", err)
	}
}

// Upgrade makes later commands use another gust binary, and restarts each daemon with it.
// Workers keep running.
func (c *Cluster) Upgrade(gust string) {
	c.t.Helper()
	c.gust = gust
	daemons := []*Daemon{c.Nimbus, c.Standby, c.Calls}
	for _, m := range c.Machines {
		daemons = append(daemons, m.Daemon)
	}
	for _, d := range daemons {
		if d != nil {
			c.must(d.Stop(syscall.SIGTERM))
			d.Start()
		}
	}
	c.AwaitSupervisors(len(c.Machines))
}

// AwaitSupervisors waits until Nimbus knows this many Supervisors.
func (c *Cluster) AwaitSupervisors(n int) {
	c.t.Helper()
	c.Await("the Supervisors", func(ctx context.Context) error {
		cluster, err := c.Client.List(ctx)
		if err == nil && len(cluster.Supervisors) < n {
			err = fmt.Errorf("only %d of %d are known", len(cluster.Supervisors), n)
		}
		return err
	})
}

// Await calls check until it returns nil.
func (c *Cluster) Await(what string, check func(context.Context) error) {
	c.t.Helper()
	deadline := time.Now().Add(patience)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		err := check(ctx)
		cancel()
		if err == nil {
			return
		} else if time.Now().After(deadline) {
			c.t.Fatalf("waiting for %s: %v", what, err)
		}
		time.Sleep(pause)
	}
}

// Exec runs a program of Gust's against the cluster, and returns its standard
// output. The error, if it fails, holds its standard error.
func (c *Cluster) Exec(program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, append([]string{"--config", c.Config}, args...)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = c.Dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", filepath.Base(program), strings.Join(args, " "), err, &stderr)
	}
	return string(out), err
}

// Try is Exec for gust.
func (c *Cluster) Try(args ...string) (string, error) { return c.Exec(c.gust, args...) }

// Gust is Try for a command that must succeed.
func (c *Cluster) Gust(args ...string) string {
	c.t.Helper()
	out, err := c.Try(args...)
	c.must(err)
	return out
}

// Describe returns what Nimbus knows of a topology.
func (c *Cluster) Describe(name string) (d protocol.Description) {
	c.t.Helper()
	c.Await("a description of "+name, func(ctx context.Context) (err error) {
		d, err = c.Client.Describe(ctx, name)
		return err
	})
	return d
}

// AwaitRunning returns a topology's description once it runs, and none of its workers has one of these process ids.
func (c *Cluster) AwaitRunning(name string, gone ...int) (d protocol.Description) {
	c.t.Helper()
	c.Await(name+" to run", func(ctx context.Context) (err error) {
		d, err = c.Client.Describe(ctx, name)
		stale := slices.ContainsFunc(d.Workers, func(w protocol.WorkerInfo) bool { return w.PID == 0 || slices.Contains(gone, w.PID) })
		if err == nil && (stale || !d.Running) {
			err = fmt.Errorf("%+v\n%+v\n%+v", d.Summary, d.Workers, d.Events)
		}
		return err
	})
	return d
}

// Call returns a DRPC function's result, once it gives one.
func (c *Cluster) Call(function, args string) (result string) {
	c.t.Helper()
	c.Await("an answer from "+function, func(ctx context.Context) error {
		answer, err := c.DRPC.Call(ctx, function, args)
		result = answer.Result
		return err
	})
	return result
}

// Files returns the paths that match a pattern in every daemon's data folder.
func (c *Cluster) Files(pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(c.home, "*", pattern))
	return paths
}

func (c *Cluster) showLogs() {
	if !c.t.Failed() {
		return
	}
	for _, path := range append(c.Files("daemon.log"), c.Files("supervisor/workers/*/*.log")...) {
		text, _ := os.ReadFile(path)
		c.t.Logf("%s:\n%s", strings.TrimPrefix(path, c.home), text[max(0, len(text)-3000):])
	}
}
