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

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// upgradeKeys is enough for every task to have many, however they are dealt.
const upgradeKeys = 200

// TestUpgradeMovesExports carries state between the last release's programs and today's, in
// exports from both daemons. Each resumption must have every key, and read no line again.
func TestUpgradeMovesExports(t *testing.T) {
	t.Parallel()
	oldSample, currentSample := testenv.Released(t, "sample"), testenv.Build(t, "internal/testing/clustertest/sample")
	current := testenv.Build(t, "cmd/gust")
	o := &operator{t: t, Cluster: clustertest.Start(t, testenv.Released(t, "gust"), 1, 3, "topology.guarantee: exactly-once")}
	rounds := 0
	// resume runs a program on state that has this number of rounds of input, and gives it one more.
	resume := func(program, workers string, stored int) {
		t.Helper()
		rounds++
		for key := range upgradeKeys {
			o.write(fmt.Sprintln("key", key))
		}
		copied := fmt.Sprint("copy", rounds)
		o.Gust("submit", program, "-n", workers, "--", "lines.txt", "--ballast", "1500", "--copy", copied)
		for key := range upgradeKeys {
			o.Await("a count", func(ctx context.Context) error {
				answer, err := o.DRPC.Call(ctx, "sample-count", fmt.Sprint("key ", key))
				if err == nil && answer.Result != fmt.Sprint(rounds) {
					err = fmt.Errorf("key %d is counted %s times, want %d", key, answer.Result, rounds)
				}
				return err
			})
		}
		o.Gust("kill", "sample")
		text, err := os.ReadFile(filepath.Join(o.Dir, copied))
		if got, want := strings.Count(string(text), "\n"), (rounds-stored)*upgradeKeys; err != nil || got != want {
			t.Fatalf("the program has read %d lines (%v), want the %d that its state lacked", got, err, want)
		}
	}
	replaceState := func(export string) {
		t.Helper()
		o.Gust("purge", "sample")
		o.Gust("import", export)
	}
	resume(oldSample, "2", 0)
	o.Gust("export", "sample", "by-old-daemons.gust")
	o.Upgrade(current)
	resume(oldSample, "2", 1)
	o.Gust("export", "sample", "by-new-daemons.gust")

	t.Log("The old program resumes from what today's daemons have exported and imported.")
	replaceState("by-new-daemons.gust")
	resume(oldSample, "2", 2)

	t.Log("So does today's program.")
	replaceState("by-new-daemons.gust")
	resume(currentSample, "1", 2)

	t.Log("Today's program resumes from the old daemons' export.")
	replaceState("by-old-daemons.gust")
	resume(currentSample, "2", 1)
}

const hoursPipeline = `
name: hours
config: {topology.guarantee: exactly-once, topology.state.checkpoint.interval.ms: 50}
spouts:
  - {id: lines, use: file-source, path: lines.txt, follow: true}
bolts:
  - {id: sales, use: csv, from: lines, fields: [shop, at, cents], types: {at: time, cents: int}}
  - {id: timed, use: event-time, from: sales, time: at, delay: 1h}
  - {id: hours, use: window, from: timed, by: shop, parallelism: %d, time: at, size: 1h, aggregates: {total: sum(cents)}}
  - {id: report, use: file-sink, from: hours, parallelism: 1, path: hours.csv, fields: [shop, total]}
`

// TestUpgradeKeepsTimers has two of the last release's workers leave windows open, and three of
// today's take them over. Their keys get no more input, so only the stored timers can close them.
func TestUpgradeKeepsTimers(t *testing.T) {
	t.Parallel()
	current := testenv.Build(t, "cmd/gust")
	o := &operator{t: t, Cluster: clustertest.Start(t, testenv.Released(t, "gust"), 1, 5)}
	submit := func(workers int, flags ...string) {
		t.Helper()
		file := fmt.Sprint("hours", workers, ".yaml")
		appendTo(t, filepath.Join(o.Dir, file), fmt.Sprintf(hoursPipeline, workers))
		o.Gust(append([]string{"submit", file, "-n", fmt.Sprint(workers)}, flags...)...)
	}
	want := []string{"shop,total", "early,1"}
	awaitReport := func() {
		t.Helper()
		slices.Sort(want)
		o.Await("the report", func(context.Context) error {
			text, err := os.ReadFile(filepath.Join(o.Dir, "hours.csv"))
			if got := slices.Sorted(strings.FieldsSeq(string(text))); !slices.Equal(got, want) {
				return fmt.Errorf("got %q (%w)\nwant %q", got, err, want)
			}
			return nil
		})
	}

	o.write("shop,at,cents\nearly,2024-05-01T00:30:00Z,1\n")
	var open []string
	for shop := range upgradeKeys {
		o.write(fmt.Sprintf("shop%d,2024-05-01T01:30:00Z,%d\n", shop, shop))
		open = append(open, fmt.Sprintf("shop%d,%d", shop, shop))
	}
	// Only the last line closes the early window. So once that is reported, every line is in a checkpoint.
	o.write("late,2024-05-01T02:10:00Z,2\n")
	submit(2)
	awaitReport()

	o.Upgrade(current)
	submit(3, "--replace")
	o.write("last,2024-05-01T09:00:00Z,3\n")
	want = append(slices.Concat(want, open), "late,2")
	awaitReport()

	// A rollback sets the count back to 0, so lines of the open window are added until it shows any.
	var read int64
	added := int64(1)
	o.Await("a count of the lines that today's workers have read", func(context.Context) error {
		components := o.Describe("hours").Components
		read = components[slices.IndexFunc(components, func(c protocol.ComponentInfo) bool { return c.ID == "lines" })].Counts.Emitted
		if read > 0 {
			return nil
		}
		added++
		o.write("last,2024-05-01T09:00:00Z,3\n")
		return errors.New("it is 0")
	})
	if read > added {
		t.Errorf("they have read %d lines, of which only %d are new", read, added)
	}
}

// TestUpgradeRestartsMixedWorkers loses a worker of the last release after the daemons are upgraded. Its
// replacement has today's binary, which the other worker refuses, so Nimbus must restart them both.
func TestUpgradeRestartsMixedWorkers(t *testing.T) {
	t.Parallel()
	current := testenv.Build(t, "cmd/gust")
	o := &operator{t: t, Cluster: clustertest.Start(t, testenv.Released(t, "gust"), 2, 1)}
	awaitRow := func(row string) {
		t.Helper()
		o.Await("the row "+row, func(context.Context) error {
			text, err := os.ReadFile(filepath.Join(o.Dir, "hours.csv"))
			if !slices.Contains(strings.Fields(string(text)), row) {
				return fmt.Errorf("got %q (%w)", text, err)
			}
			return nil
		})
	}
	appendTo(t, filepath.Join(o.Dir, "hours.yaml"), fmt.Sprintf(hoursPipeline, 2))
	o.write("shop,at,cents\nearly,2024-05-01T00:30:00Z,1\nopen,2024-05-01T02:10:00Z,2\n")
	o.Gust("submit", "hours.yaml", "-n", "2")
	awaitRow("early,1")

	o.Upgrade(current)
	before := o.AwaitRunning("hours").Workers
	if err := syscall.Kill(before[1].PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	o.awaitEvent("hours", "restarting every worker")
	for i, w := range o.AwaitRunning("hours", before[0].PID, before[1].PID).Workers {
		if w.Port != before[i].Port {
			t.Errorf("worker %d has moved from port %d to %d", i, before[i].Port, w.Port)
		}
	}
	o.write("open,2024-05-01T02:20:00Z,3\nlast,2024-05-01T09:00:00Z,4\n")
	awaitRow("open,5")
}
