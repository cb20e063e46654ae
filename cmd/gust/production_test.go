//go:build integration && linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/zktest"
)

// planted is a secret that is given in every way that there is.
const planted = "hunter2hunter2"

// A production cluster has two Nimbuses, ZooKeeper and TLS. The sample program
// runs on two of its three machines.
type production struct {
	*operator
	gust, certs string
	zooKeeper   *zktest.Server
	ui          *clustertest.Daemon
	lines       int
}

func testProduction(t *testing.T, gust, sample string) {
	p := &production{gust: gust, certs: t.TempDir()}
	var err error
	if p.zooKeeper, err = zktest.Start("127.0.0.1"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.zooKeeper.Close)
	p.makeCerts(t)
	p.operator = &operator{t: t, sample: sample, Cluster: clustertest.StartTwo(t, gust, 3, 2,
		"security.dir: "+p.identity("cluster"), "storm.zookeeper.servers: "+p.zooKeeper.Addr, "storm.zookeeper.auth.payload: gust:"+planted,
		"topology.guarantee: exactly-once", "topology.environment: {DB_PASSWORD: "+planted+"}", "my.api.key: "+planted)}
	p.ui = p.Daemon("ui", "ui")
	p.write("")
	p.Gust("submit", sample, "-n", "2", "-c", "security.dir="+p.identity("admin"), "--", "lines.txt", "--tag", "db://ann:"+planted+"@host")
	for _, step := range []func(){
		p.refuseStrangers, p.keepSecrets, p.showMetrics, p.renewCerts, p.writeNoHeartbeats, p.failOver, p.loseZooKeeper, p.restartEach, p.drain, p.moveState,
	} {
		step()
		p.flow()
	}
}

// flow checks that each line so far has been counted once.
func (p *production) flow() {
	p.t.Helper()
	p.lines++
	p.write("a\nb\nc\nd\n")
	for _, line := range []string{"a", "b", "c", "d"} {
		p.awaitCount(line, p.lines)
	}
}

func (p *production) layout() string {
	d := p.AwaitRunning("sample")
	layout := fmt.Sprint(d.Epoch, d.Rollbacks)
	for _, w := range d.Workers {
		layout += fmt.Sprint(" ", w.PID, w.Tasks)
	}
	return layout
}

// awaitNimbuses waits for them to stand in this order, and for the leader to have
// been up for longer than it waits for members.
func (p *production) awaitNimbuses(uptime int, ports ...int) {
	p.t.Helper()
	p.Await("the Nimbuses", func(ctx context.Context) error {
		cluster, err := p.Client.List(ctx)
		stand := slices.EqualFunc(cluster.Nimbuses, ports, func(addr string, port int) bool { return addr == fmt.Sprint("127.0.0.1:", port) })
		if err == nil && (!stand || cluster.UptimeSecs < uptime || len(cluster.Supervisors) != 3) {
			err = fmt.Errorf("%+v", cluster)
		}
		return err
	})
}

func (p *production) writeNoHeartbeats() {
	p.awaitNimbuses(0, p.NimbusPort, p.StandbyPort)
	before, _ := p.zooKeeper.LastWrite()
	checkpoint := p.Describe("sample").Checkpoint
	p.Await("some heartbeats", func(context.Context) error {
		if now := p.Describe("sample").Checkpoint; now < checkpoint+2 {
			return fmt.Errorf("the checkpoint is %d", now)
		}
		return nil
	})
	if after, err := p.zooKeeper.LastWrite(); after != before || err != nil {
		p.t.Errorf("ZooKeeper has gone from %s to %s (%v)", before, after, err)
	}
}

// failOver freezes the leader, which is worse than its death: it keeps its
// connections, and comes back believing that it leads.
func (p *production) failOver() {
	before := p.layout()
	p.Nimbus.Signal(syscall.SIGSTOP)
	p.flow()
	p.Gust("submit", p.sample, "--name", "later", "-c", "topology.worker.max.heap.size.mb=64", "--", "lines.txt")
	later := p.Describe("later").Workers[0].PID
	p.awaitNimbuses(11, p.StandbyPort)
	p.Nimbus.Signal(syscall.SIGCONT)
	p.awaitNimbuses(0, p.StandbyPort, p.NimbusPort)
	p.expect(p.Gust("list", "-c", "nimbus.seeds=127.0.0.1"), fmt.Sprintf(`(?s)later +ACTIVE.*:%d +leader.*:%d +standby`, p.StandbyPort, p.NimbusPort))
	if after := p.layout(); after != before || p.Describe("later").Workers[0].PID != later {
		p.t.Errorf("tasks have moved, from %s to %s", before, after)
	}
	p.refuses("", "call", "later-do", "hoard")
	p.awaitOutput(`needs over \d+ MiB, and topology.worker.max.heap.size.mb is 64`, "describe", "later")
	p.Gust("kill", "later")
}

func (p *production) loseZooKeeper() {
	before := p.layout()
	p.zooKeeper.Kill()
	p.Await("changes to stop", func(ctx context.Context) error {
		if _, err := p.Client.List(ctx); err == nil || !strings.Contains(err.Error(), "ZooKeeper") {
			return fmt.Errorf("got %w", err)
		}
		return nil
	})
	p.flow()
	if err := p.zooKeeper.Restart(); err != nil {
		p.t.Fatal(err)
	}
	p.expect(p.layout(), "^"+strings.NewReplacer("[", `\[`, "]", `\]`).Replace(before)+"$")
}

func (p *production) restartEach() {
	before := p.layout()
	for _, daemon := range []*clustertest.Daemon{p.Standby, p.Nimbus, p.Calls, p.Machines[0].Daemon, p.Machines[1].Daemon, p.Machines[2].Daemon} {
		if err := daemon.Stop(syscall.SIGTERM); err != nil {
			p.t.Error(err)
		}
		daemon.Start()
		p.flow()
	}
	if after := p.layout(); after != before {
		p.t.Errorf("the workers noticed: from %s to %s", before, after)
	}
}

func (p *production) drain() {
	p.AwaitSupervisors(3)
	old := p.Describe("sample").Workers[0]
	p.refuses(`"nowhere"`, "drain", "nowhere")
	p.expect(p.Gust("drain", old.Supervisor), "is drained")
	p.AwaitEnd(old.PID)
	p.Gust("rebalance", "sample", "-n", "3")
	onIt := func(w protocol.WorkerInfo) bool { return w.Supervisor == old.Supervisor }
	if workers := p.Describe("sample").Workers; len(workers) != 3 || slices.ContainsFunc(workers, onIt) {
		p.t.Errorf("got %+v", workers)
	}
	p.expect(p.Gust("list"), old.Supervisor+".*drained")
	p.Gust("drain", old.Supervisor, "--undo")
	p.Gust("rebalance", "sample")
	if workers := p.Describe("sample").Workers; !slices.ContainsFunc(workers, onIt) {
		p.t.Errorf("got %+v", workers)
	}
}

// moveState tells resuming from reading again by what the workers copy.
func (p *production) moveState() {
	p.Gust("kill", "sample")
	p.refuses(`"absent"`, "export", "absent", "absent.gust")
	p.Gust("export", "sample", "sample.gust")
	p.refuses("gust purge", "import", "sample.gust")
	dir := p.Dir
	p.Cluster = clustertest.Dev(p.t, p.gust, "topology.guarantee: exactly-once")
	p.Dir = dir
	p.refuses(`not a file from "gust export"`, "import", "lines.txt")
	p.expect(p.Gust("import", "sample.gust"), "^sample has its state")
	p.Gust("submit", p.sample, "--", "lines.txt", "--copy", "copy.txt")
	p.flow()
	copied, _ := os.ReadFile(filepath.Join(dir, "copy.txt"))
	if _, err := os.Stat(filepath.Join(dir, "absent.gust")); len(copied) != len("a\nb\nc\nd\n") || err == nil {
		p.t.Errorf("it has read %q; the failed export: %v", copied, err)
	}
}
