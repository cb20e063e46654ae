//go:build integration && linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/kafkatest"
)

// A failureRig is three machines with two topologies of two workers each:
// trending, exactly once from Kafka, and the sample program, at least once from a file.
type failureRig struct {
	*clustertest.Cluster
	t     *testing.T
	posts *crashRig
	lines int
}

// testFailures is one story, since a cluster takes a while to start.
func testFailures(t *testing.T, gust, sample string) {
	r := &failureRig{t: t, posts: newCrashRig(t, gust)}
	broker, err := kafkatest.Start()
	r.posts.must(err)
	t.Cleanup(broker.Close)
	r.posts.must(broker.CreateTopic("posts", 3))
	r.posts.source = "kafka://" + broker.Addr + "/posts"
	r.posts.write = func(lines []string) error { return broker.Produce("posts", lines...) }

	r.Cluster = clustertest.Start(t, gust, 3, 2, "topology.workers: 2", "topology.state.checkpoint.interval.ms: 100")
	r.feed()
	r.Gust("submit", "trending", "--", r.posts.source, "--parallelism", "2")
	r.Gust("submit", sample, "--", "lines.txt", "--copy", "copy.txt")
	r.settle()

	for _, step := range []struct {
		name string
		do   func()
	}{
		{"workers die", r.killWorkers},
		{"the daemons die", r.killDaemons},
		{"Nimbus's machine vanishes", r.freezeNimbus},
		{"a machine freezes and comes back", r.freezeMachine},
		{"a machine dies", r.killMachine},
		{"a rebalance", r.rebalance},
		{"a replace", r.replace},
		{"a kill and a new submission", r.resubmit},
	} {
		began := time.Now()
		t.Log(step.name)
		r.feed()
		step.do()
		r.feed()
		r.settle()
		t.Log("  exact after", time.Since(began).Round(time.Millisecond))
	}
}

func (r *failureRig) feed() {
	r.posts.feed(3000)
	var text strings.Builder
	for range 3000 {
		r.lines++
		fmt.Fprintln(&text, "line", r.lines)
	}
	appendTo(r.t, filepath.Join(r.Dir, "lines.txt"), text.String())
}

// settle waits until trending's counts are exact, and the sample has copied every line.
func (r *failureRig) settle() {
	r.t.Helper()
	r.Await("exact counts", func(ctx context.Context) error {
		answer, err := r.DRPC.Call(ctx, "trending", `{"n": 10000}`)
		if err != nil {
			return err
		}
		return r.posts.compare([]byte(answer.Result))
	})
	r.Await("every line", func(context.Context) error {
		text, err := os.ReadFile(filepath.Join(r.Dir, "copy.txt"))
		copied := map[string]bool{}
		for line := range strings.Lines(string(text)) {
			copied[line] = true
		}
		for n := 1; n <= r.lines && err == nil; n++ {
			if !copied[fmt.Sprintln("line", n)] {
				err = fmt.Errorf("line %d of %d is lost", n, r.lines)
			}
		}
		return err
	})
}

// layout says where every task is, and in which process.
func (r *failureRig) layout(withPIDs bool) (layout string) {
	for _, name := range []string{"trending", "sample"} {
		d := r.AwaitRunning(name)
		layout += fmt.Sprintln(name, d.Epoch)
		for _, w := range d.Workers {
			if !withPIDs {
				w.PID = 0
			}
			layout += fmt.Sprintln(w.Port, w.PID, w.Tasks)
		}
	}
	return layout
}

func (r *failureRig) expectLayout(want string, withPIDs bool) {
	r.t.Helper()
	if got := r.layout(withPIDs); got != want {
		r.t.Fatalf("tasks have moved, from:\n%sto:\n%s", want, got)
	}
}

func (r *failureRig) kill(workers ...protocol.WorkerInfo) {
	for _, w := range workers {
		r.posts.must(syscall.Kill(w.PID, syscall.SIGKILL))
		r.AwaitEnd(w.PID)
	}
}

// killWorkers kills the one that coordinates, and then the other.
func (r *failureRig) killWorkers() {
	before := r.layout(false)
	for i := range 2 {
		trending, sample := r.AwaitRunning("trending").Workers[i], r.AwaitRunning("sample").Workers[i]
		r.feed()
		r.kill(trending, sample)
		r.AwaitRunning("trending", trending.PID)
		r.AwaitRunning("sample", sample.PID)
	}
	r.expectLayout(before, false)
}

// killDaemons keeps a Supervisor down until Nimbus has given it up.
func (r *failureRig) killDaemons() {
	const claims = "nimbus/blobs/state/*/attempts/*" // one for each start and rollback
	before, claimed := r.layout(true), r.Files(claims)
	machine := r.MachineOf(r.Describe("trending").Workers[0])
	machine.Kill()
	r.Nimbus.Kill()
	r.feed()
	r.settle()
	r.Nimbus.Start()
	r.Await("Nimbus to miss a Supervisor", func(ctx context.Context) error {
		cluster, err := r.Client.List(ctx)
		if err == nil && (len(cluster.Supervisors) != 2 || cluster.UptimeSecs < 6) {
			err = fmt.Errorf("%+v", cluster)
		}
		return err
	})
	r.expectLayout(before, true)
	machine.Start()
	r.AwaitSupervisors(3)
	r.expectLayout(before, true)
	if now := r.Files(claims); len(now) == 0 || !slices.Equal(now, claimed) {
		r.t.Errorf("the workers noticed: they have claimed %q, from %q", now, claimed)
	}
}

// freezeNimbus restarts an adopted worker, and a whole machine, with Nimbus silent.
func (r *failureRig) freezeNimbus() {
	before, workers := r.layout(false), r.Describe("trending").Workers
	r.Nimbus.Signal(syscall.SIGSTOP)
	r.kill(workers[0])
	r.feed()
	r.settle()
	machine := r.MachineOf(workers[1])
	machine.SignalAll(syscall.SIGKILL)
	r.AwaitEnd(workers[1].PID)
	machine.Start()
	r.feed()
	r.settle()
	r.awaitCheckpoint()
	r.Nimbus.Signal(syscall.SIGCONT)
	r.AwaitRunning("trending", workers[0].PID, workers[1].PID)
	r.expectLayout(before, false)
}

// awaitCheckpoint waits for trending to commit, as the blob store shows it.
func (r *failureRig) awaitCheckpoint() {
	const manifests = "nimbus/blobs/state/trending/checkpoints/*.manifest"
	before := r.Files(manifests)
	r.feed()
	r.Await("a checkpoint", func(context.Context) error {
		if now := r.Files(manifests); slices.Equal(now, before) {
			return fmt.Errorf("the store still has %q", now)
		}
		return nil
	})
}

// freezeMachine wakes the coordinator's machine while Nimbus is down, so that
// nothing but the store can tell it that it has been replaced.
func (r *failureRig) freezeMachine() {
	machine := r.MachineOf(r.Describe("trending").Workers[0])
	frozen := machine.Workers()
	machine.SignalAll(syscall.SIGSTOP)
	trending := r.AwaitRunning("trending", frozen...)
	r.AwaitRunning("sample", frozen...)
	r.feed()
	r.settle()
	r.expectAnswers()

	r.Nimbus.Kill()
	machine.SignalAll(syscall.SIGCONT)
	r.awaitCheckpoint()
	r.settle()
	r.kill(trending.Workers...) // so what follows is built on what the store holds
	r.feed()
	r.settle()
	r.Nimbus.Start()
	r.AwaitEnd(frozen...)
	r.AwaitSupervisors(3)
}

// expectAnswers checks that no call goes to a frozen worker, whose connections stay open.
func (r *failureRig) expectAnswers() {
	ctx, cancel := context.WithTimeout(r.t.Context(), 20*time.Second)
	defer cancel()
	functions, err := r.DRPC.Functions(ctx)
	r.posts.must(err)
	for _, function := range functions {
		for range 2 { // servers take turns among a function's workers
			if _, err := r.DRPC.Call(ctx, function, "{}"); ctx.Err() != nil || errors.Is(err, drpc.ErrTimeout) {
				r.t.Fatalf("%s gave no answer: %v", function, err)
			}
		}
	}
}

func (r *failureRig) killMachine() {
	machine := r.MachineOf(r.AwaitRunning("trending").Workers[1])
	dead := machine.Workers()
	machine.SignalAll(syscall.SIGKILL)
	r.AwaitRunning("sample", dead...)
	for _, w := range r.AwaitRunning("trending", dead...).Workers {
		if r.MachineOf(w) == machine {
			r.t.Errorf("a worker is still on the dead machine: %+v", w)
		}
	}
	r.AddMachine(2)
	r.AwaitSupervisors(3)
}

func (r *failureRig) rebalance() {
	r.Gust("rebalance", "trending", "-n", "3", "-e", "count=5", "-e", "kafka-posts=3")
	r.Gust("rebalance", "sample", "-e", "count=3")
	d := r.Describe("trending")
	count := d.Components[slices.IndexFunc(d.Components, func(c protocol.ComponentInfo) bool { return c.ID == "count" })]
	if len(d.Workers) != 3 || count.Parallelism != 5 {
		r.t.Errorf("got %d workers and %+v", len(d.Workers), count)
	}
	if logs := r.Gust("logs", "trending"); !strings.Contains(logs, "the state for the next placement is loaded ahead") {
		r.t.Errorf("no worker loaded its state ahead:\n%s", logs)
	}
}

func (r *failureRig) replace() {
	old := r.Describe("trending").Workers
	r.Gust("submit", "trending", "--replace", "--", r.posts.source, "--parallelism", "3")
	for _, w := range old {
		r.AwaitEnd(w.PID)
	}
}

func (r *failureRig) resubmit() {
	r.Gust("kill", "trending")
	r.feed()
	r.Gust("submit", "trending", "--", r.posts.source)
}

func appendTo(t *testing.T, path, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		_, err = file.WriteString(text)
	}
	if err != nil || file.Close() != nil {
		t.Fatal(err)
	}
}
