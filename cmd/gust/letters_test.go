//go:build integration

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// Most rows have n as text, which the filter rejects until it is told to convert n.
const mixedTypes = `
name: rows
config: {topology.guarantee: exactly-once}
vars: {n: n}
spouts: [{id: lines, use: file-source, path: "${here}/rows.jsonl", follow: "${follow}"}]
bolts:
  - {id: parse, use: json, from: lines, fields: [n]}
  - {id: check, use: filter, from: parse, where: "${n} * 2 >= 0", parallelism: 3}
  - {id: out, use: file-sink, from: check, path: "${here}/out.txt", format: lines}
`

// writeMixedTypes returns the topology's file, and a function that checks that each row has reached the sink once.
func writeMixedTypes(t *testing.T, rows int) (file string, check func(context.Context) error) {
	dir := t.TempDir()
	var input strings.Builder
	var want []string
	for n := range rows {
		want = append(want, fmt.Sprint(n))
		if n%10 == 0 {
			fmt.Fprintf(&input, "{\"n\": %d}\n", n)
		} else {
			fmt.Fprintf(&input, "{\"n\": \"%d\"}\n", n)
		}
	}
	slices.Sort(want)
	file = filepath.Join(dir, "rows.yaml")
	if err := errors.Join(os.WriteFile(file, []byte(mixedTypes), 0o600), os.WriteFile(filepath.Join(dir, "rows.jsonl"), []byte(input.String()), 0o600)); err != nil {
		t.Fatal(err)
	}
	return file, func(context.Context) error {
		var out []byte
		files, err := filepath.Glob(filepath.Join(dir, "out*.txt"))
		for _, name := range files {
			part, readErr := os.ReadFile(name)
			out, err = append(out, part...), errors.Join(err, readErr)
		}
		if got := slices.Sorted(strings.FieldsSeq(string(out))); !slices.Equal(got, want) {
			return errors.Join(err, fmt.Errorf("the sink has %d rows, want each of %d once", len(got), rows))
		}
		return nil
	}
}

func TestAReplayIsExactThoughWorkersAndTheCommandAreKilled(t *testing.T) {
	t.Parallel()
	gust := testenv.Build(t, "cmd/gust")
	file, check := writeMixedTypes(t, 40_000)
	c := clustertest.Dev(t, gust)
	c.Gust("submit", file, "--workers", "2", "--var", "follow=true")
	c.Await("all dead letters", func(context.Context) error {
		if check := c.Describe("rows").Components[0]; check.Counts.Rejected != 36_000 {
			return fmt.Errorf("got %+v", check)
		}
		return nil
	})
	c.Gust("submit", file, "--replace", "--workers", "2", "--var", "follow=true", "--var", "n=int(n)")
	workers := c.AwaitRunning("rows").Workers

	first := exec.Command(gust, "--config", c.Config, "dead-letters", "rows", "--replay")
	if err := first.Start(); err != nil {
		t.Fatal(err)
	}
	replayed := 0
	for _, w := range workers {
		c.Await("the replay to move", func(ctx context.Context) error {
			listing, err := c.Client.DeadLetters("rows").List(ctx, "", 0)
			if r := listing.Replay; r == nil || r.Replayed == replayed && !r.Ended() {
				return fmt.Errorf("got %+v and %w", r, err)
			}
			replayed = listing.Replay.Replayed
			return nil
		})
		t.Log("a worker is killed after", replayed)
		_ = syscall.Kill(w.PID, syscall.SIGKILL)
		_ = first.Process.Kill()
	}
	_ = first.Wait()
	c.Gust("dead-letters", "rows", "--replay")
	if out := c.Gust("dead-letters", "rows", "--replay") + c.Gust("dead-letters", "rows"); out != "Dead letters replayed: 0. Kept: 0.\n" {
		t.Errorf("got %q", out)
	}
	c.Await("each row once", check)

	c.Gust("kill", "rows")
	c.Gust("purge", "rows")
	if _, err := c.Try("purge", "rows"); err == nil {
		t.Error("a purge has left the records of the replay")
	}
}

func TestTheNextLocalRunDoesAReplay(t *testing.T) {
	t.Parallel()
	gust, data := testenv.Build(t, "cmd/gust"), t.TempDir()
	file, check := writeMixedTypes(t, 20)
	run := []string{"run", file, "--data-dir", data, "-c", "ui.port=0", "--var", "follow=false", "--log-format", "json"}
	for _, step := range []struct {
		args []string
		want string
	}{
		{run, `"tuple":"{n: \"1\"}"`},
		{[]string{"dead-letters", data, "-n", "100"}, `"values":{"n":"19"}`},
		{[]string{"dead-letters", data, "--component", "parse"}, `There are no dead letters of "parse".`},
		{[]string{"dead-letters", data, "--replay"}, "does it when it next starts"},
		{append(run, "--var", "n=int(n)"), `"replayed":18,"kept":0`},
		{[]string{"dead-letters", data}, "There are no dead letters."},
	} {
		if out, err := exec.Command(gust, step.args...).CombinedOutput(); err != nil || !strings.Contains(string(out), step.want) {
			t.Fatalf("%q gave %v, want %s:\n%s", step.args, err, step.want, out)
		}
	}
	if err := check(t.Context()); err != nil {
		t.Error(err)
	}
}

// Every tenth row has n as text. Rows are a minute apart, and a join pairs each with itself.
const timedRows = `
name: rows
config: {topology.guarantee: exactly-once}
vars: {n: n}
spouts: [{id: lines, use: file-source, path: "${here}/rows.jsonl", follow: true}]
bolts:
  - {id: parse, use: json, from: lines, fields: [n, at], types: {at: time}}
  - {id: check, use: map, from: parse, set: {v: "${n} * 1"}}
  - {id: timed, use: event-time, from: check, time: at}
  - {id: hours, use: window, from: timed, time: at, size: 1h, aggregates: {rows: count()}}
  - {id: copy, use: filter, from: timed, where: "true"}
  - {id: pairs, use: join, from: [{id: timed, by: v}, {id: copy, by: v}], time: [at, at], size: 1h, left_prefix: left_}
`

// A dead letter whose window has closed changes no result, and the replay must not seem to have succeeded.
func TestAReplayReportsLateTuples(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var rows strings.Builder
	for n := range 150 {
		value := fmt.Sprint(n)
		if n%10 == 0 {
			value = strconv.Quote(value)
		}
		fmt.Fprintf(&rows, `{"n": %s, "at": "2026-01-01T%02d:%02d:00Z"}`+"\n", value, n/60, n%60)
	}
	file := filepath.Join(dir, "rows.yaml")
	if err := errors.Join(os.WriteFile(file, []byte(timedRows), 0o600), os.WriteFile(filepath.Join(dir, "rows.jsonl"), []byte(rows.String()), 0o600)); err != nil {
		t.Fatal(err)
	}
	c := clustertest.Dev(t, testenv.Build(t, "cmd/gust"))
	c.Gust("submit", file, "--workers", "2")
	c.Await("15 dead letters", func(context.Context) error {
		if out, err := c.Try("dead-letters", "rows", "-n", "100"); strings.Count(out, `"cause"`) != 15 {
			return fmt.Errorf("got %.300s and %w", out, err)
		}
		return nil
	})
	c.Gust("submit", file, "--replace", "--workers", "2", "--var", "n=int(n)")

	// Twelve are from the two hours that have closed. The join gets each on both sides.
	out, err := c.Try("dead-letters", "rows", "--replay")
	for _, want := range []string{"replayed: 15. Kept: 0.", `late 12: they came too late for "hours"`, `late 24: they came too late for "pairs"`} {
		if err == nil || !strings.Contains(out+err.Error(), want) {
			t.Errorf("got %q and %v, want %s", out, err, want)
		}
	}
}
