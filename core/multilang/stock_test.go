//go:build integration

package multilang_test

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/multilang"
	"github.com/gust-stream/gust/internal/testing/javatest"
)

// stormJars returns the jars that match a pattern.
func stormJars(t *testing.T, pattern string) []string {
	jars, _ := filepath.Glob(filepath.Join(javatest.Libraries(t), pattern))
	if len(jars) == 0 {
		t.Fatal("Storm's jars are missing: run .ci/install/storm.sh")
	}
	return jars
}

// stock returns a command that can load Storm's own adapters, in a locale that is not UTF-8.
func stock(t *testing.T, program, script string) multilang.Command {
	dir := t.TempDir()
	for _, path := range stormJars(t, "multilang-*.jar") {
		jar, err := zip.OpenReader(path)
		must(t, err)
		must(t, os.CopyFS(filepath.Join(dir, filepath.Base(path)), jar))
		must(t, jar.Close())
	}
	folders, _ := filepath.Glob(dir + "/*/resources")
	path := strings.Join(folders, ":")
	return multilang.Command{
		Args: []string{program, absolute(t, "testdata/stock/"+script)},
		Env:  map[string]string{"PYTHONPATH": path, "RUBYLIB": path, "NODE_PATH": path, "LC_ALL": "C"},
	}
}

func TestStormsOwnAdapters(t *testing.T) {
	for script, program := range map[string]string{"split.py": tool("python"), "split.rb": "ruby", "split.cjs": "node"} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			var lines, want []string
			for i := range 500 {
				lines, want = append(lines, fmt.Sprintf("é%d 中😀", i)), append(want, fmt.Sprintf("[é%d]", i), "[中😀]")
			}
			var out record
			finish(t, pipeline(stock(t, program, script), out.sink(nil), lines...)).lost(t, 0)
			same(t, out.all(), want...)
		})
	}
}

func TestTheCommandThatStormJSLeavesOpenIsNamed(t *testing.T) {
	t.Parallel()
	topology := core.NewTopology("test").Set(multilang.Timeout, 0.2)
	topology.Spout("js", multilang.Spout(stock(t, "node", "silent_spout.cjs")))
	start(t, topology).log.await(t, 1, `no sync for \"activate\"`)
}

// Its tuples wait for ticks, also at a barrier, and its source has a field that no named tuple can have.
func TestPystormsBatchingBolt(t *testing.T) {
	t.Parallel()
	type call struct {
		Args string
		Info string `gust:"return-info"`
	}
	var out record
	topology := core.NewTopology("test").Set(core.Guarantee, core.ExactlyOnce).Set(core.CheckpointInterval, 20).Set(core.TickInterval, 0.05)
	topology.Spout("2 calls", core.FromSlice(make([]call, 3000)))
	batch := multilang.Command{Args: []string{tool("python"), "testdata/stock/batch.py"}}
	topology.Bolt("batch", multilang.Bolt(batch, words)).From("2 calls", core.Shuffle()).Set(multilang.Stateless, true)
	topology.Bolt("out", out.sink(nil)).From("batch", core.Shuffle())
	r := finish(t, topology)
	total := 0
	for _, line := range out.all() {
		n, _ := strconv.Atoi(strings.Trim(line, "[]"))
		total += n
	}
	if s := r.Status(); total != 3000 || s.Rollbacks > 0 {
		t.Errorf("the batches hold %d tuples, want 3000: %+v", total, s)
	}
}
