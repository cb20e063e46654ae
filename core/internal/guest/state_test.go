//go:build integration

package guest_test

import (
	"crypto/rand"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/internal/guest"
	"github.com/gust-stream/gust/core/jvm"
	"github.com/gust-stream/gust/core/multilang"
)

// A collector is a stateful topology, wired as Storm's TopologyBuilder would. The test feeds it one number at a time.
type collector struct {
	*run
	task  atomic.Pointer[core.Task]
	input chan int64
	acked chan struct{}
	size  atomic.Int64 // This is the size of the bolt's list, as the bolt last reported it.
}

func startCollector(t *testing.T, dataDir string, tasks int) (c *collector, err error) {
	c = &collector{input: make(chan int64, 1), acked: make(chan struct{}, 1)}
	topology := newTopology(t).Set(core.CheckpointInterval, 100).KeepAbsent()
	source := "numbers" + rand.Text() // under its old id, it would replay the tuples that its last checkpoint has as pending
	topology.Spout(source, core.SpoutSpec{Streams: []core.Stream{fields("value")}, Open: func(task *core.Task) (core.Spout, error) {
		c.task.Store(task)
		out := core.Output[int64](task, core.DefaultStream)
		return core.Spout{
			Next: func() error {
				if len(c.input) == 0 {
					return core.ErrIdle
				}
				out.EmitID(<-c.input, 1)
				return nil
			},
			Ack: func(uint64) { c.acked <- struct{}{} },
		}, nil
	}})
	checkpoints := multilang.Stream("$checkpoint", "txid", "action")
	jvm.Spout(topology, "$checkpointspout", jvm.Class{Name: "org.apache.storm.spout.CheckpointSpout"}, checkpoints)
	code := &guest.Code{Class: "Parts$Collect", Args: []any{filepath.Join(t.TempDir(), "marker")}}
	guest.Bolt(topology, "collect", code, []core.Stream{fields("value"), checkpoints}, true).Parallelism(tasks).
		From(source, core.Global()).FromStream("$checkpointspout", "$checkpoint", core.All())
	topology.Bolt("sink", core.Sink(func(size int64) error { c.size.Store(size); return nil })).From("collect", core.Shuffle())
	c.run, err = tryStart(t, topology, dataDir)
	return c, err
}

// add returns the size of the list, once the number is acked.
func (c *collector) add(number int64) int64 {
	c.t.Helper()
	c.input <- number
	c.task.Load().Wake()
	eventually(c.t, "an ack", func() bool { return len(c.acked) > 0 })
	<-c.acked
	return c.size.Load()
}

func TestAnAckedChangeOutlastsTheJVMAndTheWorker(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	for life := range int64(2) {
		c, err := startCollector(t, dataDir, 2)
		must(t, err)
		for step, number := range []int64{7, -1, 8} { // -1 halts the JVM
			if got, want := c.add(number), 2*life+1+int64(step/2); got != want {
				t.Fatalf("in life %d, the list has %d numbers after %d, want %d", life, got, number, want)
			}
		}
		if status := c.Status(); status.Rollbacks != 0 || len(startedPID.FindAllString(c.logged(), -1)) != 2 {
			t.Errorf("want a second JVM and no rollback: %+v", status)
		}
		must(t, c.Close()) // at once, with no last checkpoint
	}
	if _, err := startCollector(t, dataDir, 3); err == nil || !strings.Contains(err.Error(), "kept by 2 tasks") {
		t.Errorf("with another number of tasks: got %v", err)
	}
}
