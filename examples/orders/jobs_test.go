//go:build integration

package main_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// A job is one form of the example, running in real processes.
type job interface {
	start(kafka, service string)
	// kill ends a process with SIGKILL, and returns when it is gone.
	kill()
	// restart returns when a new process has taken its place.
	restart()
	// upgrade tries the next version without the rename, which must be refused, and then with it.
	upgrade()
	// stop drains the job, and returns the number of its dead letters.
	stop() int
}

const checkpoints = "topology.state.checkpoint.interval.ms=100"

// edit writes a copy of one of the example's files, with pairs of old and new text replaced.
func edit(t *testing.T, name string, pairs ...string) string {
	t.Helper()
	text := string(must(os.ReadFile(name)))
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(text, pair[0]) {
			t.Fatalf("%s lacks %q", name, pair[0])
		}
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	path := filepath.Join(t.TempDir(), name)
	check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// A goJob is main.go on a cluster, with two workers.
type goJob struct {
	*clustertest.Cluster
	t           *testing.T
	first, next string // programs
	args        []string
	kills       int
	killed      int // the last process
}

// In the next version, the state's field Cents is TotalCents. So is the row's Total, which shows who wrote a row.
func newGoJob(t *testing.T) job {
	source := edit(t, "main.go",
		"Total", "TotalCents", `"total"`, `"total_cents"`,
		"account struct{ Cents", "account struct{ TotalCents", "a.Cents", "a.TotalCents")
	overlay, next := filepath.Join(t.TempDir(), "overlay.json"), filepath.Join(t.TempDir(), "orders")
	check(os.WriteFile(overlay, must(json.Marshal(map[string]any{"Replace": map[string]string{"main.go": source}})), 0o600))
	if out, err := exec.Command("go", "build", "-ldflags=-w", "-overlay", overlay, "-o", next, ".").CombinedOutput(); err != nil {
		t.Fatalf("building the next version: %v\n%s", err, out)
	}
	return &goJob{t: t, first: testenv.Build(t, "examples/orders"), next: next, Cluster: clustertest.Start(t, testenv.Build(t, "cmd/gust"), 2, 2)}
}

func (j *goJob) submit(program string, flags ...string) error {
	_, err := j.Exec(program, slices.Concat([]string{"submit", "--workers", "2", "-c", checkpoints}, flags, j.args)...)
	return err
}

func (j *goJob) start(kafka, service string) {
	j.args = []string{"--", kafka, service}
	if err := j.submit(j.first); err != nil {
		j.t.Fatal(err)
	}
}

func (j *goJob) workers() (pids []int) {
	for _, w := range j.AwaitRunning("orders").Workers {
		pids = append(pids, w.PID)
	}
	if len(pids) != 2 {
		j.t.Fatalf("the workers are %v, want two", pids)
	}
	return pids
}

// kill takes the workers in turn. One of them is the coordinator.
func (j *goJob) kill() {
	j.killed = j.workers()[j.kills%2]
	j.kills++
	check(syscall.Kill(j.killed, syscall.SIGKILL))
	j.AwaitEnd(j.killed)
}

func (j *goJob) restart() { j.AwaitRunning("orders", j.killed) }

func (j *goJob) upgrade() {
	const rename = "topology.state.rename=totals/account/cents=total_cents"
	before := j.workers()
	if err := j.submit(j.next, "--replace"); err == nil || !strings.Contains(err.Error(), rename) {
		j.t.Fatalf("without the rename, got %v, want a refusal that offers %s", err, rename)
	}
	if after := j.workers(); !slices.Equal(after, before) {
		j.t.Fatalf("the refusal chung the workers from %v to %v", before, after)
	}
	if err := j.submit(j.next, "--replace", "-c", rename); err != nil {
		j.t.Fatal(err)
	}
}

func (j *goJob) stop() int {
	workers := j.workers()
	letters := j.Gust("dead-letters", "orders", "-n", "1000")
	j.Gust("kill", "orders")
	j.AwaitEnd(workers...)
	return strings.Count(letters, "\n")
}

// A yamlJob is orders.yaml in a local run.
type yamlJob struct {
	t               *testing.T
	gust, file, dir string
	vars            []string
	process         *exec.Cmd
	log             bytes.Buffer // of all its processes; read it only while none runs
}

func newYAMLJob(t *testing.T) job {
	j := &yamlJob{t: t, gust: testenv.Build(t, "cmd/gust"), file: "orders.yaml", dir: t.TempDir()}
	t.Cleanup(func() {
		if j.process != nil {
			_ = j.end(syscall.SIGKILL)
		}
		if t.Failed() {
			t.Logf("the log ends:\n%s", j.log.Bytes()[max(0, j.log.Len()-5000):])
		}
	})
	return j
}

func (j *yamlJob) command(ctx context.Context, file string) *exec.Cmd {
	args := []string{"run", file, "--data-dir", j.dir, "-c", checkpoints, "-c", "ui.port=0"}
	cmd := exec.CommandContext(ctx, j.gust, slices.Concat(args, j.vars)...)
	testenv.DieWithTest(cmd)
	return cmd
}

func (j *yamlJob) start(kafka, service string) {
	j.vars = []string{"--var", "kafka=" + kafka, "--var", "service=" + service}
	j.restart()
}

func (j *yamlJob) restart() {
	j.process = j.command(context.Background(), j.file)
	j.process.Stderr = &j.log
	check(j.process.Start())
}

func (j *yamlJob) end(signal syscall.Signal) error {
	process := j.process
	j.process = nil
	_ = process.Process.Signal(signal) // If it has ended already, Wait says how.
	return process.Wait()
}

func (j *yamlJob) kill() {
	if err := j.end(syscall.SIGKILL); fmt.Sprint(err) != "signal: killed" {
		j.t.Fatalf("the run had ended before the kill, with %v", err)
	}
}

// In the next version, the field cents is amount and the aggregate total is total_cents. It also counts rows.
// It takes over after a kill, so it must also write the rows that are only in the checkpoint.
func (j *yamlJob) upgrade() {
	const rename = "renamed: {cents: amount}"
	changes := []string{
		" cents: right_cents", " amount: right_cents", "order, payment, cents]", "order, payment, amount]",
		"{total: sum(cents)}", "{rows: count(), total_cents: sum(amount)}",
	}
	j.kill()
	ctx, cancel := context.WithTimeout(context.Background(), waitLimit)
	defer cancel()
	out, err := j.command(ctx, edit(j.t, j.file, changes...)).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "holds sum(cents)") || !strings.Contains(string(out), "add renamed") {
		j.t.Fatalf("without the rename, got %v and\n%s\nwant a refusal that offers it", err, out)
	}
	j.file = edit(j.t, j.file, append(changes, "use: table", "use: table\n    "+rename)...)
	j.restart()
}

func (j *yamlJob) stop() (letters int) {
	if err := j.end(syscall.SIGINT); err != nil {
		j.t.Fatalf("the drain ended with %v", err)
	}
	for _, path := range must(filepath.Glob(filepath.Join(j.dir, "store", "dead-letters", "*.jsonl"))) {
		letters += bytes.Count(must(os.ReadFile(path)), []byte("\n"))
	}
	return letters
}
