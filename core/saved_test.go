package core_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/internal/testing/workertest"
)

func TestLargeSavesAreRestored(t *testing.T) { largeSaves(t, 300<<10) }

// largeSaves has two tasks on two workers save this number of bytes each, and then fails once.
func largeSaves(t *testing.T, size int) {
	saved := func(index int) []byte { return bytes.Repeat([]byte{'a' + byte(index)}, size) }
	var failed atomic.Bool
	var restored shared[string]
	topology := exactlyOnce().Set(core.CheckpointInterval, time.Hour)
	topology.Spout("in", core.FromSlice([]int{1}))
	topology.Bolt("saves", bolt(func(t *core.Task, _ *core.Out[int]) core.Bolt {
		index, _ := t.Index()
		if all := t.Restored(); len(all) > 0 {
			_ = restored.add(fmt.Sprint(len(all), bytes.Equal(all["0"], saved(0)), bytes.Equal(all["1"], saved(1))))
		}
		return core.Bolt{
			Execute: func(*core.Tuple) error {
				if !failed.Swap(true) {
					return errPlanted
				}
				return nil
			},
			Save: func(uint64) (map[string][]byte, error) {
				return map[string][]byte{fmt.Sprint(index): saved(index)}, nil
			},
		}
	})).From("in", core.Shuffle()).Parallelism(2)
	c := workertest.Start(t, 2, same(topology))
	must(t, c.Wait())
	equal(t, "what the tasks restored", restored.take(), []string{"2 true true", "2 true true"})
	expectSmallManifests(t, c.Store)
}

func expectSmallManifests(t *testing.T, store string) {
	t.Helper()
	manifests, _ := filepath.Glob(filepath.Join(store, "checkpoints", "*.manifest"))
	equal(t, "there is a manifest", len(manifests) > 0, true)
	for _, name := range manifests {
		info, err := os.Stat(name)
		must(t, err)
		equal(t, fmt.Sprint("a manifest of ", info.Size(), " bytes is small"), info.Size() < 8<<10, true)
	}
}

func TestATaskRestoresOnlyTheNamesThatItChooses(t *testing.T) {
	var restored shared[string]
	build := func(tasks int) func() *core.Topology {
		spec := bolt(func(t *core.Task, _ *core.Out[int]) core.Bolt {
			index, _ := t.Index()
			_ = restored.add(fmt.Sprint(index, slices.Sorted(maps.Keys(t.Restored()))))
			return core.Bolt{Execute: ignore, Save: func(uint64) (map[string][]byte, error) {
				return map[string][]byte{fmt.Sprint(index): make([]byte, index*20_000)}, nil // only the first is small
			}}
		})
		spec.Restores = func(name string, index, tasks int) bool {
			owner, _ := strconv.Atoi(name)
			return owner%tasks == index
		}
		topology := exactlyOnce()
		topology.Spout("in", core.FromSlice([]int{1}))
		topology.Bolt("saves", spec).From("in", core.Shuffle()).Parallelism(tasks)
		return same(topology)
	}
	c := workertest.Start(t, 1, build(4))
	must(t, c.Wait())
	restored.take()
	c.Replace(2, build(3))
	equal(t, "the names by task", slices.Sorted(slices.Values(restored.take())), []string{"0 [0 3]", "1 [1]", "2 [2]"})
}

func TestManyPendingTuplesAreRestored(t *testing.T) {
	const tuples = 500
	var held, executed atomic.Int64
	lines := make([]string, tuples)
	for i := range lines {
		lines[i] = fmt.Sprintf("%1000d", i)
	}
	build := func(hold bool) func() *core.Topology {
		topology := core.NewTopology("t").Set(core.CheckpointInterval, 5).Set(core.MessageTimeout, 3600)
		topology.Spout("in", core.FromSlice(lines))
		topology.Bolt("out", bolt(func(t *core.Task, _ *core.Out[int]) core.Bolt {
			return core.Bolt{Execute: func(*core.Tuple) error {
				if hold {
					t.Hold()
					held.Add(1)
				} else {
					executed.Add(1)
				}
				return nil
			}}
		})).From("in", core.Shuffle())
		return same(topology)
	}
	c := workertest.Start(t, 2, build(true))
	eventually(t, "all are held", func() bool { return held.Load() == tuples })
	before := c.Workers[0].Status().Checkpoint
	eventually(t, "a later checkpoint has committed", func() bool { return c.Workers[0].Status().Checkpoint > before+1 })
	c.Close()
	expectSmallManifests(t, c.Store)
	c.Workers = nil
	c.Replace(1, build(false))
	must(t, c.Wait())
	equal(t, "tuples replayed", executed.Load(), tuples)
}

func TestAFollowerRejectsManyTuples(t *testing.T) { manyRejections(t, 500) }

// manyRejections has a follower reject this number of tuples of 10 KB between two checkpoints.
func manyRejections(t *testing.T, tuples int) {
	padding := strings.Repeat("x", 10_000)
	topology := exactlyOnce().Set(core.CheckpointInterval, time.Hour)
	topology.Spout("a", spout(func(_ *core.Task, out *core.Out[string]) core.Spout {
		next := 0
		return core.Spout{Next: func() error {
			if next == tuples {
				return io.EOF
			}
			out.Emit(fmt.Sprint("<", next, "/", padding))
			next++
			return nil
		}}
	}))
	topology.Bolt("b", core.Sink(func(string) error { return core.Reject(errPlanted) })).From("a", core.Shuffle())
	c := workertest.Start(t, 2, same(topology))
	must(t, c.Wait())
	equal(t, "rollbacks", c.Workers[1].Status().Rollbacks, 0)
	expectSmallManifests(t, c.Store)
	check := func() (files []string) {
		files, _ = filepath.Glob(filepath.Join(c.Store, "dead-letters", "*"))
		equal(t, "files of dead letters", len(files), 1)
		file, err := os.Open(files[0])
		must(t, err)
		lines, n := bufio.NewScanner(file), 0
		for ; lines.Scan(); n++ {
			if !bytes.Contains(lines.Bytes(), fmt.Append(nil, "u003c", n, "/", padding)) {
				t.Fatalf("letter %d is %.300s", n, lines.Bytes())
			}
		}
		must(t, errors.Join(lines.Err(), file.Close()))
		equal(t, "dead letters", n, tuples)
		return files
	}
	// Without the file, the store is as if the follower had died right after the commit.
	must(t, os.Remove(check()[0]))
	topology = exactlyOnce()
	topology.Spout("a", core.FromSlice([]int{}))
	c.Replace(1, same(topology))
	check()
}
