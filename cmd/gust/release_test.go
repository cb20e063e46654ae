//go:build integration && linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// TestRelease checks the promises to users of the last release, with its real
// binaries: their data opens whole, and their programs run on today's daemons.
func TestRelease(t *testing.T) {
	old, current := testenv.Released(t, "gust"), testenv.Build(t, "cmd/gust")
	for name, test := range map[string]func(t *testing.T, old, current string){
		"trending": testReleasedTrending, "pipeline": testReleasedPipeline, "cluster": testReleasedCluster,
		"exports": testReleasedExports, "stories": testReleasedStories, "dead letters": testReleasedDeadLetters,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, old, current)
		})
	}
}

func testReleasedTrending(t *testing.T, old, current string) {
	r := newCrashRig(t, old)
	r.feed(20_000)
	r.must(r.check(r.run()))

	// The first posts are then in the stored state alone, so reading again cannot give the right counts.
	r.must(os.Remove(r.source))
	r.source = filepath.Join(filepath.Dir(r.source), "later.jsonl")
	r.write = func(lines []string) error {
		appendTo(t, r.source, strings.Join(lines, "\n")+"\n")
		return nil
	}
	r.feed(20_000)
	r.must(r.check(r.run()))

	r.binary = current
	for range 2 {
		r.feed(1000)
		r.must(r.check(r.run()))
	}
}

// testReleasedExports resumes files that the release misread. What it stored must stay as it is.
func testReleasedExports(t *testing.T, old, current string) {
	for _, name := range strings.Fields("mention-column.csv weibo-mixed.csv turkish.jsonl jetstream-like.jsonl date-created.csv") {
		args := []string{"trending", filepath.Join("testdata/misread", name), "--once", "--json", "--data-dir", t.TempDir()}
		want, oldErr := exec.CommandContext(t.Context(), old, args...).Output()
		got, err := exec.CommandContext(t.Context(), current, args...).Output()
		if oldErr != nil || err != nil || string(got) != string(want) {
			t.Errorf("%s: got %s, %v\nwant %s, %v", name, got, err, want, oldErr)
		}
	}
}

const salesPipeline = `
name: sales
config: {topology.guarantee: exactly-once, topology.state.checkpoint.interval.ms: 20}
spouts:
  - {id: lines, use: file-source, path: sales.csv, follow: "${follow}"}
bolts:
  - {id: sales, use: csv, from: lines, fields: [shop, at, cents], types: {at: time, cents: int}}
  - {id: timed, use: event-time, from: sales, time: at}
  - id: hours
    use: window
    from: timed
    by: shop
    parallelism: 2
    time: at
    size: 1h
    aggregates: {sales: count(), total: sum(cents), opening: first(cents), closing: last(cents)}
  - {id: rows, use: map, from: hours, set: {hour: window_start.Unix()}}
  - {id: report, use: file-sink, from: rows, parallelism: 1, path: hours.csv, fields: [shop, hour, sales, total, opening, closing]}
`

// testReleasedPipeline kills the release with windows open and a file sink at work.
func testReleasedPipeline(t *testing.T, old, current string) {
	dir := t.TempDir()
	input, output := filepath.Join(dir, "sales.csv"), filepath.Join(dir, "hours.csv")
	appendTo(t, filepath.Join(dir, "sales.yaml"), salesPipeline)
	appendTo(t, input, "shop,at,cents\n")

	random, at := rand.New(rand.NewPCG(1, 2)), time.Unix(1_700_000_000, 0).UTC()
	sales := map[string][]int{} // by shop and hour
	sell := func(count int) {
		var rows strings.Builder
		for range count {
			at = at.Add(7 * time.Second)
			shop, cents := fmt.Sprint("shop", random.IntN(5)), random.IntN(10_000)
			key := fmt.Sprint(shop, ",", at.Truncate(time.Hour).Unix())
			sales[key] = append(sales[key], cents)
			fmt.Fprintf(&rows, "%s,%s,%d\n", shop, at.Format(time.RFC3339), cents)
		}
		appendTo(t, input, rows.String())
	}
	command := func(gust, follow string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), gust, "run", "sales.yaml", "--data-dir", "data", "--var", "follow="+follow, "-c", "ui.port=0")
		cmd.Dir, cmd.Stdout, cmd.Stderr = dir, t.Output(), t.Output()
		return cmd
	}
	written := func() []string {
		text, _ := os.ReadFile(output)
		return strings.Fields(string(text))
	}

	sell(3000)
	first := &crashRun{Cmd: command(old, "true"), ended: make(chan struct{})}
	if err := first.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = first.Wait() // it is killed
		close(first.ended)
	}()
	if !first.await(func() bool { return len(written()) > 1 }) || !first.kill() {
		t.Fatal("the release ended by itself:", first.ProcessState)
	}
	sell(3000)
	if err := command(current, "false").Run(); err != nil {
		t.Fatal(err)
	}

	want := []string{"shop,hour,sales,total,opening,closing"}
	for key, cents := range sales {
		total := 0
		for _, c := range cents {
			total += c
		}
		want = append(want, fmt.Sprintf("%s,%d,%d,%d,%d", key, len(cents), total, cents[0], cents[len(cents)-1]))
	}
	got := written()
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("got\n%q\nwant\n%q", got, want)
	}
}

const pricesPipeline = `
name: prices
config: {topology.guarantee: "${guarantee}"}
spouts: [{id: lines, use: file-source, path: prices.csv}]
bolts:
  - {id: prices, use: csv, from: lines, fields: [item, price], types: {price: "${type}"}}
  - {id: print, use: stdout, from: prices}
`

// testReleasedDeadLetters lists and replays the rows that the release's parser has rejected.
func testReleasedDeadLetters(t *testing.T, old, current string) {
	for _, guarantee := range []string{"exactly-once", "at-least-once"} {
		dir := t.TempDir()
		appendTo(t, filepath.Join(dir, "prices.yaml"), pricesPipeline)
		appendTo(t, filepath.Join(dir, "prices.csv"), "item,price\ntea,3\njam,2.5\nsalt,free\n")
		output := func(gust string, args ...string) string {
			t.Helper()
			cmd := exec.CommandContext(t.Context(), gust, args...)
			cmd.Dir, cmd.Stderr = dir, t.Output()
			out, err := cmd.Output()
			if err != nil {
				t.Fatalf("%s: %q: %v", guarantee, args, err)
			}
			return string(out)
		}
		run := func(gust, priceType string) string {
			return output(gust, "run", "prices.yaml", "--data-dir", "data", "-c", "ui.port=0", "--var", "guarantee="+guarantee, "--var", "type="+priceType)
		}
		run(old, "int")
		listed := output(current, "dead-letters", "./data", "--component", "prices")
		if strings.Count(listed, `{"version":1,`) != 2 || !strings.Contains(listed, `"jam,2.5"`) {
			t.Errorf("%s: the list is\n%s", guarantee, listed)
		}
		output(current, "dead-letters", "./data", "--replay")
		if got, want := run(current, "float"), `{"item":"jam","price":2.5}`+"\n"; got != want {
			t.Errorf("%s: the replay gave %q, want %q", guarantee, got, want)
		}
		listed = output(current, "dead-letters", "./data")
		if strings.Count(listed, "\n") != 1 || !strings.Contains(listed, `\"free\" is not a number`) {
			t.Errorf("%s: after the replay, the list is\n%s", guarantee, listed)
		}
	}
}

func testReleasedCluster(t *testing.T, old, current string) {
	oldSample, currentSample := testenv.Released(t, "sample"), testenv.Build(t, "internal/testing/clustertest/sample")
	o := &operator{t: t, Cluster: clustertest.Start(t, old, 2, 2, "topology.guarantee: exactly-once")}
	lines := 0
	flow := func() {
		t.Helper()
		lines++
		o.write("a\nb\nc\nd\n")
		for _, line := range []string{"a", "b", "c", "d"} {
			o.awaitCount(line, lines)
		}
	}
	// copied returns how many lines the workers that were given this file have read.
	copied := func(name string) int {
		text, _ := os.ReadFile(filepath.Join(o.Dir, name))
		return len(strings.Fields(string(text)))
	}
	o.write("")
	o.Gust("submit", oldSample, "-n", "2", "--", "lines.txt")
	flow()
	o.Gust("kill", "sample")
	o.Gust("export", "sample", "sample.gust")
	o.Gust("submit", oldSample, "-n", "2", "--", "lines.txt")
	flow()

	t.Log("Today's daemons open the old records, adopt the old workers, and restart and move them.")
	o.Upgrade(current)
	flow()
	victim := o.AwaitRunning("sample").Workers[0].PID
	if err := syscall.Kill(victim, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	o.AwaitRunning("sample", victim)
	flow()
	o.Gust("rebalance", "sample", "-n", "3", "-e", "count=3")
	flow()

	t.Log("Today's program takes the old program's checkpoint over.")
	o.Gust("submit", currentSample, "--replace", "--", "lines.txt", "--copy", "replaced.txt")
	flow()
	if n := copied("replaced.txt"); n != 4 {
		t.Errorf("the new program has read %d lines, want the 4 new ones", n)
	}

	t.Log("The old export is imported, and the old program submits itself and resumes from it.")
	o.Gust("kill", "sample")
	o.Gust("purge", "sample")
	o.Gust("import", "sample.gust")
	if _, err := o.Exec(oldSample, "submit", "--", "lines.txt", "--copy", "imported.txt"); err != nil {
		t.Fatal(err)
	}
	flow()
	if n, want := copied("imported.txt"), 4*(lines-1); n != want {
		t.Errorf("the old program has read %d lines, want the %d after the export", n, want)
	}
}
