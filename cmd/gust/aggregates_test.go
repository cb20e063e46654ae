//go:build integration && linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// totalsPipeline takes the source's options and the table's.
const totalsPipeline = `
name: totals
config: {topology.guarantee: exactly-once, topology.state.checkpoint.interval.ms: 50}
spouts:
  - {id: lines, use: file-source, path: lines.txt, %s}
  - {id: rows, use: drpc-query, of: totals}
bolts:
  - {id: sales, use: json, from: lines, fields: [shop, cents, till-no], types: {cents: int}}
  - {id: totals, use: table, from: sales, by: shop, parallelism: 2, %s}
`

func writeTotals(t *testing.T, dir, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, "totals.yaml"), []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

func saleLine(cents int) string {
	return fmt.Sprintf(`{"shop": "pier", "cents": %d, "till-no": 1}`+"\n", cents)
}

const (
	releasedTotals = "fields: cents, aggregates: {n: count(), tills: sum(till-no)}"
	grownTotals    = "fields: [till-no, cents], aggregates: {low: min(cents), tills: sum(till-no), sales: count(), mid: median(2 * cents)}"
)

// TestReleasedTableGainsAggregates passes one data folder back and forth between the last release and today's program.
func TestReleasedTableGainsAggregates(t *testing.T) {
	t.Parallel()
	old, current, dir := testenv.Released(t, "gust"), testenv.Build(t, "cmd/gust"), t.TempDir()
	expect := func(gust, table string, succeeds bool, want string) {
		t.Helper()
		text := fmt.Sprintf(totalsPipeline, "", table) + "  - {id: print, use: stdout, from: totals, parallelism: 1}\n"
		writeTotals(t, dir, strings.Replace(text, "  - {id: rows, use: drpc-query, of: totals}\n", "", 1))
		cmd := exec.CommandContext(t.Context(), gust, "run", "totals.yaml", "--data-dir", "data", "-c", "ui.port=0")
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		if (err == nil) != succeeds || !strings.Contains(string(output), want) {
			t.Fatalf("%s gave %v, want %s in:\n%s", table, err, want, output)
		}
	}
	sell := func(cents int) { appendTo(t, filepath.Join(dir, "lines.txt"), saleLine(cents)) }

	sell(10)
	expect(old, releasedTotals, true, `{"shop":"pier","cents":10,"n":1,"tills":1}`)
	sell(20)
	expect(current, "fields: cents, aggregates: {n: count()}", false, `drop: ["sum(till-no)"]`)
	expect(old, releasedTotals, true, `{"shop":"pier","cents":20,"n":2,"tills":2}`)
	sell(30)
	expect(current, grownTotals, true, `{"shop":"pier","till-no":1,"cents":30,"low":30,"tills":3,"sales":3,"mid":60}`)
	expect(old, releasedTotals, false, "does not read")
	sell(40)
	expect(current, grownTotals, true, `{"shop":"pier","till-no":1,"cents":40,"low":30,"tills":4,"sales":4,"mid":70}`)
}

// TestReplaceAddsAggregates starts a table on a cluster of the last release.
func TestReplaceAddsAggregates(t *testing.T) {
	t.Parallel()
	current := testenv.Build(t, "cmd/gust")
	o := &operator{t: t, Cluster: clustertest.Start(t, testenv.Released(t, "gust"), 1, 3)}
	await := func(want string) {
		t.Helper()
		o.Await("the table's row", func(ctx context.Context) error {
			answer, err := o.DRPC.Call(ctx, "rows", "pier")
			if err == nil && answer.Result != want {
				err = fmt.Errorf("got %s, want %s", answer.Result, want)
			}
			return err
		})
	}
	write := func(table string) { writeTotals(t, o.Dir, fmt.Sprintf(totalsPipeline, "follow: true", table)) }

	o.write(saleLine(10))
	write(releasedTotals)
	o.Gust("submit", "totals.yaml")
	await(`[{"shop":"pier","cents":10,"n":1,"tills":1}]`)

	o.Upgrade(current)
	write("fields: cents, aggregates: {n: count()}")
	o.refuses(`drop: \["sum\(till-no\)"\]`, "submit", "totals.yaml", "--replace")
	await(`[{"shop":"pier","cents":10,"n":1,"tills":1}]`)

	write(grownTotals)
	o.Gust("submit", "totals.yaml", "--replace", "-n", "2")
	await(`[{"shop":"pier","till-no":null,"cents":10,"low":null,"tills":1,"sales":1,"mid":null}]`)
	o.write(saleLine(20))
	await(`[{"shop":"pier","till-no":1,"cents":20,"low":20,"tills":2,"sales":2,"mid":40}]`)
}
