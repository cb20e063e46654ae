//go:build integration && linux

package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/disktest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

const diskIsFull = "the disk is full"

func TestFullDisk(t *testing.T) {
	if !disktest.Enter(t) {
		return
	}
	gust := testenv.Build(t, "cmd/gust")
	t.Run("a local run", func(t *testing.T) {
		t.Parallel()
		testLocalRunOnAFullDisk(t, gust)
	})
	t.Run("a cluster", func(t *testing.T) {
		t.Parallel()
		testClusterOnFullDisks(t, gust)
	})
}

// A followRun is "gust trending --follow", with its log on another disk than its data.
type followRun struct {
	*crashRig
	process   *os.Process
	log, addr string
	ended     chan struct{}
}

func (r *crashRig) follow() *followRun {
	f := &followRun{crashRig: r, log: filepath.Join(r.t.TempDir(), "log"), addr: testenv.FreeAddr(r.t), ended: make(chan struct{})}
	log, err := os.Create(f.log)
	r.must(err)
	// The small cache sends state to the disk early.
	cmd := exec.CommandContext(r.t.Context(), r.binary, "trending", r.source, "--follow", "--data-dir", r.dataDir, "--addr", f.addr,
		"-c", "topology.state.cache.mb=1", "-c", "drpc.port=0", "-c", "drpc.invocations.port=0", "-c", "drpc.http.port=0")
	cmd.Stdout, cmd.Stderr = log, log
	testenv.DieWithTest(cmd)
	r.must(cmd.Start())
	f.process = cmd.Process
	go func() {
		_, _ = cmd.Wait(), log.Close()
		close(f.ended)
	}()
	r.t.Cleanup(func() { <-f.ended })
	return f
}

func (f *followRun) await(check func() error) {
	f.t.Helper()
	deadline := time.After(90 * time.Second)
	for err := check(); err != nil; err = check() {
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-f.ended:
		case <-deadline:
		}
		log, _ := os.ReadFile(f.log)
		f.t.Fatalf("%v\n%.3000s", err, log)
	}
}

func (f *followRun) exact() error {
	reply, err := http.Get("http://" + f.addr + "/api/trending?n=10000")
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	ranking, err := io.ReadAll(reply.Body)
	if err != nil {
		return err
	}
	return f.compare(ranking)
}

func fileSays(path, words string) error {
	if text, _ := os.ReadFile(path); !strings.Contains(string(text), words) {
		return fmt.Errorf("%s does not say %q", path, words)
	}
	return nil
}

func testLocalRunOnAFullDisk(t *testing.T, gust string) {
	r := newCrashRig(t, gust)
	disk := disktest.Mount(t, t.TempDir(), 300)
	r.dataDir = filepath.Join(disk.Dir, "data")
	r.feed(50_000)
	run := r.follow()
	run.await(run.exact)

	free := disk.Fill()
	r.feed(100_000)
	run.await(func() error { return fileSays(run.log, diskIsFull) })
	free()
	run.await(run.exact)

	r.must(run.process.Kill())
	<-run.ended
	free = disk.Fill()
	r.feed(1000)
	run = r.follow()
	run.await(func() error { return fileSays(run.log, diskIsFull) })
	free()
	run.await(run.exact)
}

// onSmallDisk restarts a daemon with an empty small disk as one of its folders.
func onSmallDisk(t *testing.T, c *clustertest.Cluster, d *clustertest.Daemon, folder string) *disktest.Disk {
	d.Kill()
	dir := filepath.Join(d.Dir, folder)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	disk := disktest.Mount(t, dir, 400)
	d.Start()
	t.Cleanup(func() { // workers are found by their files, so they must end before the disk goes
		d.Kill()
		workers := d.Workers()
		for _, pid := range workers {
			_ = syscall.Kill(-pid, syscall.SIGKILL)
		}
		c.AwaitEnd(workers...)
	})
	return disk
}

func testClusterOnFullDisks(t *testing.T, gust string) {
	c := clustertest.Start(t, gust, 0, 0, "blobstore.dir: {home}/blobs")
	nimbusDisk := onSmallDisk(t, c, c.Nimbus, "nimbus")
	machine := c.AddMachine(1)
	machineDisk := onSmallDisk(t, c, machine.Daemon, "supervisor")
	c.Await("the Supervisor to hear from Nimbus", func(context.Context) error {
		_, err := os.Stat(filepath.Join(machineDisk.Dir, "store.json"))
		return err
	})
	posts := newCrashRig(t, gust)
	settle := func() {
		t.Helper()
		posts.feed(1000)
		c.Await("exact counts", func(ctx context.Context) error {
			answer, err := c.DRPC.Call(ctx, "trending", `{"n": 10000}`)
			if err != nil {
				return err
			}
			return posts.compare([]byte(answer.Result))
		})
	}
	awaitLog := func(d *clustertest.Daemon, words string) {
		t.Helper()
		c.Await("a line of the log", func(context.Context) error { return fileSays(filepath.Join(d.Dir, "daemon.log"), words) })
	}
	posts.feed(1000)
	c.Gust("submit", "trending", "--", posts.source, "--follow")
	settle()

	t.Log("Commands are refused and change nothing, while reading goes on.")
	free := nimbusDisk.Fill()
	for _, command := range [][]string{{"deactivate", "trending"}, {"kill", "trending"}, {"rebalance", "trending"}, {"submit", "trending", "--name", "other"}} {
		if _, err := c.Try(command...); err == nil || !strings.Contains(err.Error(), diskIsFull) {
			t.Fatalf("%s gave %v", command, err)
		}
	}
	c.Gust("list")
	settle()

	t.Log("Nimbus has a change of its own to store: a machine dies, and its worker is moved.")
	spare := c.AddMachine(1)
	c.AwaitSupervisors(2)
	machine.SignalAll(syscall.SIGKILL)
	machine.Kill()
	awaitLog(c.Nimbus, "not leading until the disk has room")
	free()
	settle()

	t.Log("Nimbus stops and starts on a full disk.")
	free = nimbusDisk.Fill()
	if err := c.Nimbus.Stop(syscall.SIGTERM); err != nil {
		t.Errorf("stopping Nimbus: %v", err)
	}
	c.Nimbus.Start()
	awaitLog(c.Nimbus, "waiting for free disk space")
	free()
	c.AwaitRunning("trending")

	t.Log("The only machine left has no room for the program.")
	posts.must(os.RemoveAll(filepath.Join(machineDisk.Dir, "code")))
	free = machineDisk.Fill()
	spare.SignalAll(syscall.SIGKILL)
	spare.Kill()
	machine.Start()
	awaitLog(machine.Daemon, diskIsFull)
	free()
	settle()
}
