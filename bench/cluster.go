package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/zktest"
)

var _ = register(
	benchmark{name: "cluster-dev", long: true, run: withHarness(benchDev)},
	benchmark{name: "cluster-recovery", long: true, run: withHarness(benchRecovery)},
	benchmark{name: "cluster-failover", long: true, run: withHarness(benchFailover)},
	benchmark{name: "cluster-rebalance", long: true, run: withHarness(benchRebalance)},
)

// A harness takes the place of the *testing.T that the test rigs expect.
type harness struct {
	workDir
	cleanups []func()
	failure  error
}

// withHarness gives a benchmark a harness that has the programs gust and sample.
func withHarness(run func(*report, *harness)) func(*report) error {
	return withBareHarness(func(r *report, h *harness) {
		h.must(h.build("cmd/gust", "internal/testing/clustertest/sample"))
		run(r, h)
	})
}

func withBareHarness(run func(*report, *harness)) func(*report) error {
	return inWorkDir(func(r *report, w workDir) error {
		h, done := &harness{workDir: w}, make(chan struct{})
		go func() {
			defer close(done)
			run(r, h)
		}()
		<-done
		for _, cleanup := range slices.Backward(h.cleanups) {
			cleanup()
		}
		return h.failure
	})
}

func (h *harness) Helper()                         {}
func (h *harness) Cleanup(f func())                { h.cleanups = append(h.cleanups, f) }
func (h *harness) Failed() bool                    { return h.failure != nil }
func (h *harness) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (h *harness) Fatalf(format string, args ...any) {
	h.failure = fmt.Errorf(format, args...)
	runtime.Goexit()
}

func (h *harness) TempDir() string {
	dir, err := os.MkdirTemp(h.path(""), "")
	h.must(err)
	return dir
}

func (h *harness) must(err error) {
	if err != nil {
		h.Fatalf("%v", err)
	}
}

func benchDev(r *report, h *harness) {
	var ready, submitted []float64
	for range 3 {
		began := time.Now()
		c := clustertest.Dev(h, h.path("gust"))
		ready = append(ready, time.Since(began).Seconds())
		began = time.Now()
		c.Gust("submit", "reach")
		submitted = append(submitted, time.Since(began).Seconds())
		c.Nimbus.Kill()
	}
	r.under("gust dev, until its slots are known", "s", median(ready), 2)
	r.note("gust submit, until it runs", "s", median(submitted))
}

// A probedCluster runs the sample program on two workers, exactly once, with
// every setting at its default.
type probedCluster struct {
	*clustertest.Cluster
	h     *harness
	input *os.File
	lines int
}

func newProbedCluster(h *harness, args ...string) *probedCluster {
	p := &probedCluster{Cluster: clustertest.Start(h, h.path("gust"), 3, 2), h: h}
	var err error
	p.input, err = os.Create(filepath.Join(p.Dir, "lines.txt"))
	h.must(err)
	h.Cleanup(func() { _ = p.input.Close() })
	p.Gust(append([]string{"submit", h.path("sample"), "-n", "2", "-c", "topology.guarantee=exactly-once", "--", "lines.txt"}, args...)...)
	return p
}

// flow writes new lines, and returns the seconds until DRPC shows that each of the last eight is counted once.
// That needs every worker. A call times out after a quarter of a second.
func (p *probedCluster) flow(lines int) float64 {
	var text strings.Builder
	for range lines {
		p.lines++
		fmt.Fprintln(&text, p.lines)
	}
	began := time.Now()
	_, err := p.input.WriteString(text.String())
	p.h.must(err)
	for line := p.lines - 7; line <= p.lines; line++ {
		p.Await("a new line to be counted", func(context.Context) error { return p.counted(line, 250*time.Millisecond) })
	}
	return time.Since(began).Seconds()
}

func (p *probedCluster) counted(line int, within time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), within)
	defer cancel()
	answer, err := p.DRPC.Call(ctx, "sample-count", fmt.Sprint(line))
	if err == nil && answer.Result != "1" {
		err = fmt.Errorf("line %d is counted %s times", line, answer.Result)
	}
	return err
}

// commit waits until all the lines so far are in a checkpoint.
func (p *probedCluster) commit() {
	before := p.AwaitRunning("sample").Checkpoint
	p.Await("checkpoints", func(context.Context) error {
		p.flow(8)
		if p.Describe("sample").Checkpoint < before+3 {
			return errors.New("too few")
		}
		return nil
	})
}

// answering returns the worker that the DRPC server sends the calls to.
func (p *probedCluster) answering() protocol.WorkerInfo {
	d := p.AwaitRunning("sample")
	spout := d.Components[slices.IndexFunc(d.Components, func(c protocol.ComponentInfo) bool { return c.Spout && strings.Contains(c.ID, "sample-count") })]
	return d.Workers[slices.IndexFunc(d.Workers, func(w protocol.WorkerInfo) bool { return slices.Contains(w.Tasks, spout.FirstTask) })]
}

// kill returns the seconds from a worker's kill to new results.
func (p *probedCluster) kill(pid int) float64 {
	began := time.Now()
	p.h.must(syscall.Kill(pid, syscall.SIGKILL))
	p.AwaitEnd(pid)
	p.flow(8)
	return time.Since(began).Seconds()
}

func benchRecovery(r *report, h *harness) {
	p := newProbedCluster(h)
	p.flow(1000)
	workers := p.AwaitRunning("sample").Workers
	r.under("from a worker's kill to results", "s", max(p.kill(workers[0].PID), p.kill(workers[1].PID)), 3)

	workers = p.AwaitRunning("sample", workers[0].PID, workers[1].PID).Workers
	p.Nimbus.Kill()
	r.under("  with Nimbus down", "s", p.kill(workers[0].PID), 3)
	p.Nimbus.Start()
	p.AwaitSupervisors(3)

	for _, fault := range []struct {
		work   string
		signal syscall.Signal
	}{{"from a machine's death to results", syscall.SIGKILL}, {"from a machine's freezing to results", syscall.SIGSTOP}} {
		p.commit()
		p.MachineOf(p.answering()).SignalAll(fault.signal)
		r.under(fault.work, "s", p.flow(8), 10)
		unanswered := 0.0
		for range 20 {
			if p.counted(p.lines, time.Second) != nil {
				unanswered++
			}
		}
		r.notOver("  of the next 20 calls, unanswered", "calls", unanswered, 0)
	}
}

// benchFailover times a command that is given just after the leader has gone.
func benchFailover(r *report, h *harness) {
	zooKeeper, err := zktest.Start("127.0.0.1")
	h.must(err)
	h.Cleanup(zooKeeper.Close)
	c := clustertest.StartTwo(h, h.path("gust"), 1, 1, "storm.zookeeper.servers: "+zooKeeper.Addr)
	leader, standby := c.Nimbus, c.Standby
	for _, fault := range []struct {
		work   string
		signal syscall.Signal
	}{{"a standby's takeover from a leader that is killed", syscall.SIGKILL}, {"  or frozen", syscall.SIGSTOP}, {"  or stopped cleanly", syscall.SIGTERM}} {
		c.Await("a standby", func(ctx context.Context) error {
			if cluster, err := c.Client.List(ctx); len(cluster.Nimbuses) < 2 {
				return fmt.Errorf("%q: %w", cluster.Nimbuses, err)
			}
			return nil
		})
		began := time.Now()
		leader.Signal(fault.signal)
		if fault.signal != syscall.SIGSTOP {
			c.AwaitEnd(leader.PID())
		}
		c.Gust("list")
		r.under(fault.work, "s", time.Since(began).Seconds(), 10)
		leader.Kill()
		leader.Start()
		leader, standby = standby, leader
	}
}

func benchRebalance(r *report, h *harness) {
	p := newProbedCluster(h, "--ballast", "1000") // The ballast is random bytes, so it does not compress.
	p.flow(100_000)
	var pauses []float64
	for _, change := range [][]string{{"-n", "3", "-e", "count=6"}, {"-n", "2", "-e", "count=4"}, {"-n", "4", "-e", "count=5"}} {
		p.commit()
		done := make(chan error, 1)
		go func() {
			_, err := p.Try(append([]string{"rebalance", "sample"}, change...)...)
			done <- err
		}()
		pause := 0.0
		for len(done) == 0 {
			pause = max(pause, p.flow(8))
		}
		h.must(errors.Join(<-done, p.counted(1, time.Minute)))
		pauses = append(pauses, max(pause, p.flow(8)))
	}
	r.under("longest of 3 rebalance pauses, 100 MB of state", "s", slices.Max(pauses), 2)
	p.commit()
	r.under("from a worker's kill to results, with that state", "s", p.kill(p.AwaitRunning("sample").Workers[0].PID), 3)
}
