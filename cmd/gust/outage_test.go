//go:build integration && linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/testenv"
	"github.com/gust-stream/gust/internal/testing/zktest"
)

const (
	mayTakeEffect = "may still take effect"
	startACluster = "Start a cluster"
)

// failAll runs commands at the same time. Each must fail with an error that has want and lacks unwanted.
func failAll(t *testing.T, c *clustertest.Cluster, want, unwanted string, commands ...string) {
	t.Helper()
	var running sync.WaitGroup
	for _, command := range commands {
		running.Go(func() {
			_, err := c.Try(strings.Fields(command)...)
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), unwanted) {
				t.Errorf("gust %s: got %v, want %q and not %q", command, err, want, unwanted)
			}
		})
	}
	running.Wait()
}

func awaitStatus(c *clustertest.Cluster, name string, want protocol.Status) {
	c.Await(fmt.Sprint(name, " to be ", want), func(ctx context.Context) error {
		d, err := c.Client.Describe(ctx, name)
		if err == nil && d.Status != want {
			err = fmt.Errorf("it is %s", d.Status)
		}
		return err
	})
}

func TestACommandSaysWhetherItMayStillTakeEffect(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, testenv.Build(t, "cmd/gust"), 1, 1)
	c.Gust("submit", testenv.Build(t, "internal/testing/clustertest/planted"), "--", "--echo")
	c.Call("orders-echo", "hello")
	changes := []string{"deactivate orders", "activate other", "kill other", "rebalance other", "purge other", "drain other", "dead-letters other --replay"}

	c.Nimbus.Signal(syscall.SIGSTOP)
	var reads sync.WaitGroup
	reads.Go(func() { failAll(t, c, "timed out", mayTakeEffect, "list", "describe orders", "submit trending") })
	failAll(t, c, mayTakeEffect+`. Before you repeat it, check with "gust `, startACluster, changes...)
	reads.Wait()
	c.Nimbus.Signal(syscall.SIGCONT)
	awaitStatus(c, "orders", protocol.Inactive)

	// A DRPC call that times out may have reached its function too.
	c.Machines[0].SignalAll(syscall.SIGSTOP)
	failAll(t, c, "the call "+mayTakeEffect, startACluster, "call orders-echo hello --timeout 1s")
	failAll(t, c, "unknown", mayTakeEffect, "call unknown hello")

	c.Nimbus.Kill()
	failAll(t, c, startACluster, mayTakeEffect, changes...)
}

// A backgroundCommand is a command whose standard error a test reads while it runs.
type backgroundCommand struct {
	*exec.Cmd
	t      *testing.T
	stdout strings.Builder
	stderr *bufio.Reader
}

func startCommand(t *testing.T, c *clustertest.Cluster, gust, command string) *backgroundCommand {
	b := &backgroundCommand{t: t, Cmd: exec.CommandContext(t.Context(), gust, append(strings.Fields(command), "--config", c.Config)...)}
	b.Stdout = &b.stdout
	stderr, err := b.StderrPipe()
	if err == nil {
		err = b.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	b.stderr = bufio.NewReader(stderr)
	return b
}

func (b *backgroundCommand) awaitLine(want string) {
	b.t.Helper()
	for printed := ""; !strings.Contains(printed, want); {
		line, err := b.stderr.ReadString('\n')
		printed += line
		if err != nil {
			b.t.Fatalf("%v ended without %q:\n%s", b.Args[1:], want, printed)
		}
	}
}

func (b *backgroundCommand) succeeds(want string) {
	b.t.Helper()
	rest, _ := io.ReadAll(b.stderr)
	if err := b.Wait(); err != nil || b.stdout.String() != want || strings.Contains(string(rest), startACluster) {
		b.t.Fatalf("%v: got %v, %q and %q, want %q", b.Args[1:], err, &b.stdout, rest, want)
	}
}

func TestAWaitOutlastsARestartOfNimbus(t *testing.T) {
	t.Parallel()
	gust := testenv.Build(t, "cmd/gust")
	c := clustertest.Start(t, gust, 1, 2, "nimbus.task.timeout.secs: 60")
	c.Gust("submit", testenv.Build(t, "internal/testing/clustertest/planted"))

	// Frozen workers cannot drain, so the command is still waiting when Nimbus is killed.
	loseNimbusDuring := func(command string, status protocol.Status) *backgroundCommand {
		c.AwaitRunning("orders")
		c.Machines[0].SignalAll(syscall.SIGSTOP)
		b := startCommand(t, c, gust, command)
		awaitStatus(c, "orders", status)
		c.Gust("list") // gives the reply time to leave Nimbus
		c.Nimbus.Kill()
		b.awaitLine("waiting for Nimbus, which has stored the change")
		return b
	}
	restart := func() {
		c.Nimbus.Start()
		c.Machines[0].SignalAll(syscall.SIGCONT)
	}

	b := loseNimbusDuring("rebalance orders -w 30 -n 2", protocol.Rebalancing)
	restart()
	b.succeeds("orders is running on 2 workers\n")

	b = loseNimbusDuring("deactivate orders", protocol.Inactive)
	if err := b.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	b.awaitLine(`The change is stored, and the cluster goes on with it. Check with "gust describe orders"`)
	if b.Wait() == nil {
		t.Error("an interrupted wait ended with status 0")
	}
	restart()

	b = loseNimbusDuring("kill orders -w 30", protocol.Killed)
	restart()
	b.succeeds("orders is killed\n")
}

func TestCommandsWaitForAnElectionButNotForZooKeeper(t *testing.T) {
	t.Parallel()
	zooKeeper, err := zktest.Start("127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(zooKeeper.Close)
	// The election takes this long, which is over twice as long as a command waits for ZooKeeper.
	c := clustertest.StartTwo(t, testenv.Build(t, "cmd/gust"), 0, 0, "storm.zookeeper.servers: "+zooKeeper.Addr, "storm.zookeeper.session.timeout: 8000")
	awaitBoth := func() {
		c.Await("both Nimbuses", func(ctx context.Context) error {
			cluster, err := c.Client.List(ctx)
			if err == nil && len(cluster.Nimbuses) < 2 {
				err = fmt.Errorf("got only %v", cluster.Nimbuses)
			}
			return err
		})
	}
	awaitBoth()
	c.Nimbus.Kill()
	c.Gust("list")
	c.Nimbus.Start()
	awaitBoth()

	zooKeeper.Kill()
	c.Await("the leader's lease to end", func(context.Context) error {
		if _, err := c.Try("list"); err == nil {
			return errors.New("it still answers")
		}
		return nil
	})
	// Only the early exit has these words, so they show that no command waited for an election.
	const down = "ZooKeeper is down, or no Nimbus can reach it"
	failAll(t, c, down, mayTakeEffect, "list", "describe a", "logs a", "kill a", "rebalance a", "activate a", "submit trending", "state a")
	c.Standby.Kill()
	failAll(t, c, "cannot reach ZooKeeper at "+zooKeeper.Addr, startACluster, "list")
}
