//go:build integration && linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

func TestCluster(t *testing.T) {
	gust, sample := testenv.Build(t, "cmd/gust"), testenv.Build(t, "internal/testing/clustertest/sample")
	t.Run("failures", func(t *testing.T) {
		t.Parallel()
		testFailures(t, gust, sample)
	})
	t.Run("production", func(t *testing.T) {
		t.Parallel()
		testProduction(t, gust, sample)
	})
	t.Run("monitoring", func(t *testing.T) {
		t.Parallel()
		testMonitoring(t, gust, sample)
	})
	t.Run("operating", func(t *testing.T) {
		t.Parallel()
		o := &operator{t: t, sample: sample, Cluster: clustertest.Dev(t, gust,
			"a: cluster", "b: cluster", "c: cluster", "supervisor.worker.timeout.secs: 3", "logviewer.max.per.worker.logs.size.mb: 1")}
		for _, step := range []func(){
			o.submitItself, o.deactivate, o.showErrors, o.boundLogs, o.busyAndHung, o.leaveNoOrphans, o.replace, o.keepState,
			o.refuseBadPrograms, o.showWorkersErrors, o.lackTheFolder, o.runYAML, o.restartDev,
		} {
			step()
		}
	})
}

// An operator uses the commands on "gust dev", with the sample program.
type operator struct {
	*clustertest.Cluster
	t      *testing.T
	sample string
}

func (o *operator) expect(got, pattern string) {
	o.t.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) {
		o.t.Errorf("want %q in:\n%s", pattern, got)
	}
}

func (o *operator) refuses(pattern string, args ...string) {
	o.t.Helper()
	_, err := o.Try(args...)
	_, said, _ := strings.Cut(fmt.Sprint(err), "\n")
	o.expect(said, pattern)
}

// awaitOutput repeats a command until its output matches.
func (o *operator) awaitOutput(pattern string, args ...string) (out string) {
	o.t.Helper()
	o.Await(fmt.Sprintf("%q from %q", pattern, args), func(context.Context) (err error) {
		if out, err = o.Try(args...); err == nil && !regexp.MustCompile(pattern).MatchString(out) {
			err = fmt.Errorf("got:\n%s", out)
		}
		return err
	})
	return out
}

func (o *operator) write(lines string) { appendTo(o.t, filepath.Join(o.Dir, "lines.txt"), lines) }

func (o *operator) awaitCount(line string, want int) {
	o.t.Helper()
	o.awaitOutput(fmt.Sprintf("^%d\n$", want), "call", "sample-count", line)
}

func (o *operator) do(what string) int {
	pid, _ := strconv.Atoi(o.Call("sample-do", what))
	return pid
}

func (o *operator) submitItself() {
	o.write("a\nb\na\n")
	out, err := o.Exec(o.sample, "submit", "-c", "c=flag", "-c", "topology.guarantee=exactly-once", "--", "lines.txt", "--tag", "one")
	if err != nil {
		o.t.Fatal(err)
	}
	o.expect(out, "^sample is running on 1 worker\n$")
	o.awaitCount("a", 2)
	o.expect(o.Call("sample-about", ""), "^one cluster program flag$")
	o.expect(o.Gust("config", "--topology", "sample"), `(?s)\na +cluster .*\nb +topology +"program".*\nc +submission +"flag".*\ntopology.max.retries +default`)
	o.expect(o.Gust("list"), `(?s)sample +ACTIVE +1 .*127\.0\.0\.1 .* 4 +1 `)

	var d struct{ Workers []map[string]any }
	if err := json.Unmarshal([]byte(o.Gust("describe", "sample", "--json")), &d); err != nil || len(d.Workers) != 1 {
		o.t.Fatal(d, err)
	}
	w := d.Workers[0]
	o.expect(fmt.Sprintf("%s:%.0f %.0f", w["host"], w["port"], w["pid"]), fmt.Sprintf(`^127\.0\.0\.1:\d{5} %d$`, o.do("nothing")))

	o.refuses("--replace", "submit", o.sample, "--", "lines.txt")
	o.refuses(`"simple"`, "describe", "simple")
	o.refuses(`"simple"`, "logs", "simple")
	o.refuses(`"cuont"`, "rebalance", "sample", "-e", "cuont=2")
	o.refuses("kill", "purge", "sample")
}

func (o *operator) deactivate() {
	o.Gust("deactivate", "sample")
	o.write("a\n")
	// A restart would read the new line at once, if it forgot.
	pid := o.do("nothing")
	_ = syscall.Kill(pid, syscall.SIGKILL)
	o.expect(string(o.AwaitRunning("sample", pid).Status), "INACTIVE")
	if count := o.Call("sample-count", "a"); count == "3" {
		o.t.Error("an inactive spout went on")
	}
	o.Gust("activate", "sample")
	o.awaitCount("a", 3)
}

func (o *operator) showErrors() {
	o.write("reject \x1b[2J\n")
	o.awaitOutput(`(?s)count +bolt +2 .* 1\n.*ERRORS.*count, task \d.*reject \\x1b`, "describe", "sample")
	o.AwaitRunning("sample", o.do("panic"))
	o.awaitOutput("panic: a stray goroutine", "describe", "sample")
}

func (o *operator) boundLogs() {
	for range 3 {
		o.do("shout")
		o.Await("a rotation", func(context.Context) error {
			files := o.Files("supervisor/workers/sample/*.log")
			if len(files) == 0 {
				return errors.New("the log is renamed, and the next is not yet created")
			}
			info, err := os.Stat(files[0])
			if err == nil && info.Size() > 1<<19 {
				err = fmt.Errorf("the log has %d bytes", info.Size())
			}
			return err
		})
	}
	logs := o.Gust("logs", "sample", "-n", "100000")
	o.expect(logs[len(logs)-300:], `127\.0\.0\.1:\d+  shouted \\x1b\[2J\n`)
	if len(logs) > 1<<20 {
		o.t.Errorf("%d bytes of logs are kept", len(logs))
	}
}

func (o *operator) busyAndHung() {
	pid := o.do("nothing")
	answer, err := o.DRPC.Call(o.t.Context(), "sample-do", "spin")
	if answer.Result != strconv.Itoa(pid) || o.do("nothing") != pid {
		o.t.Errorf("a busy worker was taken for a dead one: %v", err)
	}
	_ = syscall.Kill(pid, syscall.SIGSTOP)
	o.AwaitEnd(pid)
	o.AwaitRunning("sample", pid)
	o.awaitOutput("no sign of life", "logs", "sample")
	o.awaitCount("a", 3)
}

// leaveNoOrphans also makes a fourth crash in a row, so Nimbus moves the worker.
func (o *operator) leaveNoOrphans() {
	before, child := o.Describe("sample").Workers[0], o.do("spawn")
	_ = syscall.Kill(before.PID, syscall.SIGKILL)
	o.AwaitEnd(child)
	o.Await("a move", func(context.Context) error {
		if d := o.AwaitRunning("sample", before.PID); d.Workers[0].Port == before.Port {
			return fmt.Errorf("%+v", d.Workers)
		}
		return nil
	})
	o.awaitCount("a", 3)
}

func (o *operator) replace() {
	for fault, words := range map[string]string{"open": "on fire", "graph": "stowaway"} {
		o.refuses("(?s)the old one goes on.*"+words, "submit", o.sample, "--replace", "--", "lines.txt", "--tag", "bad", "--fault", fault)
		o.expect(o.Call("sample-about", ""), "^one ")
	}
	o.Gust("submit", o.sample, "--replace", "-c", "topology.guarantee=exactly-once", "--", "lines.txt", "--tag", "two", "--copy", "copy.txt")
	o.expect(o.Call("sample-about", ""), "^two ")
	o.write("a\n")
	o.awaitCount("a", 4)
}

// keepState tells resuming from reading again by what the workers copy.
func (o *operator) keepState() {
	resubmit := func(copied string) {
		o.Gust("submit", o.sample, "-c", "topology.guarantee=exactly-once", "--", "lines.txt", "--copy", "copy.txt")
		o.awaitCount("a", 5)
		text, _ := os.ReadFile(filepath.Join(o.Dir, "copy.txt"))
		o.expect(strconv.Itoa(bytes.Count(text, []byte("a\n"))), copied)
	}
	pid, child := o.do("nothing"), o.do("spawn")
	o.Gust("kill", "sample")
	if syscall.Kill(pid, 0) == nil {
		o.t.Error("the kill returned before its worker had ended")
	}
	o.AwaitEnd(child)
	o.expect(o.Gust("logs", "sample"), "draining")
	o.Await("the code to be removed", func(context.Context) error {
		if left := append(o.Files("supervisor/code/*"), o.Files("supervisor/slots/*/data")...); len(left) > 0 {
			return fmt.Errorf("%q are left", left)
		}
		return nil
	})
	o.write("a\n")
	resubmit("^2$")
	o.Gust("kill", "sample")
	o.Gust("purge", "sample")
	resubmit("^7$")
}

// patched returns a copy of the sample, with some of its bytes changed.
func (o *operator) patched(from, to string) string {
	image, err := os.ReadFile(o.sample)
	path := filepath.Join(o.t.TempDir(), "patched")
	if err != nil || os.WriteFile(path, bytes.ReplaceAll(image, []byte(from), []byte(to)), 0o700) != nil {
		o.t.Fatal(err)
	}
	return path
}

func (o *operator) refuseBadPrograms() {
	foreign, newer := o.patched("GOOS=linux", "GOOS=plan9"), o.patched(protocol.Version, "gust-protocol/0;")
	o.refuses("plan9/.*--worker-binary", "submit", foreign, "--", "lines.txt")
	o.refuses("gust-protocol/0", "submit", newer, "--", "lines.txt")
	o.refuses("plan9/", "submit", o.sample, "--name", "other", "--worker-binary", foreign, "--", "lines.txt")
	o.refuses("gust-protocol/0", "submit", o.sample, "--name", "other", "--worker-binary", newer, "--", "lines.txt")
	o.refuses("not a Go executable", "submit", "lines.txt")
	o.refuses("neither a file nor.*trending", "submit", "trendy")
	o.refuses("gust jar topology.jar", "submit", "topology.jar", "org.example.Main")
	o.refuses("after --", "submit", o.sample, "--tag", "x")
	o.refuses("(?s)accepts 1 arg.*nothing was submitted", "submit", o.sample)
	o.refuses("--data-dir is for local runs", "submit", o.sample, "--", "lines.txt", "--data-dir", "state")

	o.Gust("submit", o.sample, "--name", "other", "--worker-binary", o.patched("%s %v %v %v", "%s.%v.%v.%v"), "--", "lines.txt", "--tag", "t")
	o.expect(o.Call("other-about", ""), `^t\.cluster\.`)
	o.Gust("kill", "other")
}

func (o *operator) showWorkersErrors() {
	for fault, words := range map[string]string{"open": "the database is on fire", "graph": `"stowaway" was not submitted`, "exit": "the licence has run out"} {
		o.refuses(words, "submit", o.sample, "--name", fault, "--", "lines.txt", "--fault", fault)
		o.Gust("kill", fault)
	}
}

// lackTheFolder stands for a machine other than the submitter's.
func (o *operator) lackTheFolder() {
	home := o.Dir
	o.Dir = filepath.Join(home, "gone")
	_ = os.Mkdir(o.Dir, 0o700)
	o.Gust("submit", o.sample, "--name", "absolute", "--", filepath.Join(home, "lines.txt"))
	o.Gust("submit", o.sample, "--name", "relative", "--", filepath.Join(home, "lines.txt"), "--copy", "copy.txt")
	_, o.Dir = os.RemoveAll(o.Dir), home
	pid := o.Describe("absolute").Workers[0].PID
	_, _ = syscall.Kill(pid, syscall.SIGKILL), syscall.Kill(o.Describe("relative").Workers[0].PID, syscall.SIGKILL)
	o.AwaitRunning("absolute", pid)
	o.awaitOutput(`copy\.txt: no such file.*lacks the folder`, "describe", "relative")
	o.Gust("kill", "absolute", "relative")
}

func (o *operator) runYAML() {
	appendTo(o.t, filepath.Join(o.Dir, "tally.yaml"), `
name: tally
config: {topology.guarantee: exactly-once}
spouts:
  - {id: lines, use: file-source, path: "${file}"}
  - {id: tally, use: drpc-query, of: totals}
bolts:
  - {id: totals, use: table, from: lines, by: text, parallelism: 2, aggregates: {n: count()}}
`)
	o.expect(o.Gust("submit", "tally.yaml", "--workers", "2", "--", "--var", "file=lines.txt"), "2 workers")
	o.awaitOutput(`"n": ?5`, "call", "tally", `{"text": "a"}`)
	o.Gust("kill", "tally")
}

// restartDev shows that workers end with "gust dev" however it ends, and return with it.
func (o *operator) restartDev() {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		pid, child := o.do("nothing"), o.do("spawn")
		if err := o.Nimbus.Stop(signal); signal == syscall.SIGINT && err != nil {
			o.t.Error(err)
		}
		o.AwaitEnd(pid, child)
		o.refuses("gust dev", "list")
		o.Nimbus.Start()
		o.awaitCount("a", 5)
	}
}
