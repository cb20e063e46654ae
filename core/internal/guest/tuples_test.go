//go:build integration

package guest_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/jvm"
	"github.com/gust-stream/gust/internal/testing/workertest"
)

func TestValuesCrossBothWaysAndKeysMeet(t *testing.T) {
	t.Parallel()
	huge, _ := new(big.Int).SetString("-123456789012345678901234567890", 10)
	var values []core.Value
	var classes []string
	for class, examples := range map[string][]any{
		"null": {nil}, "Boolean": {true, false}, "Long": {0, -7, int64(math.MaxInt64)}, "Double": {3.0, -0.25, math.Inf(1)},
		"String": {"", "naïve 雨 😀", strings.Repeat("long", 100_000)}, "byte[]": {[]byte{0, 200, 3}}, "BigInteger": {huge},
		"Instant":   {time.Unix(-5, 6).UTC()},
		"ArrayList": {[]any{1, "two", nil, []any{3.5}}},
		"HashMap":   {map[string]any{"b": 1, "a": map[int]string{-1: "x", 300: "y", 2: "z"}, "é": nil}},
	} {
		for _, example := range examples {
			v, err := core.ValueOf(example)
			must(t, err)
			values, classes = append(values, v), append(classes, class)
		}
	}
	type item struct{ Value core.Value }
	type report struct {
		Value        core.Value
		Class        string
		Task, Storms int
	}
	var items []item
	for _, v := range values {
		items = append(items, item{v})
	}
	reports := make(chan report, 2*len(values))
	topology := newTopology(t)
	topology.Spout("values", core.FromSlice(items))
	jvm.Bolt(topology, "echo", part("Echo"), fields("value")).From("values", core.None())
	jvm.Bolt(topology, "inspect", part("Inspect"), fields("value", "class", "task", "storms")).Parallelism(7).
		From("values", core.Fields("value")).From("echo", core.Fields("value"))
	topology.Bolt("sink", core.Sink(func(r report) error { reports <- r; return nil })).From("inspect", core.None())
	must(t, start(t, topology, "").Wait())

	if len(reports) != 2*len(values) {
		t.Fatalf("got %d reports of %d values", len(reports), len(values))
	}
	for range len(reports) {
		r := <-reports
		at := slices.IndexFunc(values, func(v core.Value) bool { return reflect.DeepEqual(v.Any(), r.Value.Any()) })
		if at < 0 || classes[at] != r.Class || r.Task != r.Storms {
			t.Errorf("%.80v came back as a %s from task %d; Storm's hash gives task %d", r.Value, r.Class, r.Task, r.Storms)
		}
	}
}

func TestKeysReachAGoBoltsState(t *testing.T) {
	t.Parallel()
	topology := newTopology(t)
	topology.Spout("numbers", core.FromSlice(slices.Repeat(upTo(20), 3)))
	jvm.Bolt(topology, "echo", part("Echo"), fields("value")).Parallelism(2).From("numbers", core.Shuffle())
	topology.Bolt("count", core.Keyed("n", func(_ int64, n *int, _ *core.Out[int]) error { *n++; return nil })).
		Parallelism(3).From("echo", core.Fields("value"))
	r := start(t, topology, "")
	must(t, r.Wait())
	for _, key := range upTo(20) {
		counts, err := core.Ask[int](t.Context(), r, core.Query{Component: "count", Name: "n", Keys: []any{key}})
		if err != nil || counts[0] != 3 {
			t.Errorf("key %d: got %v, %v; want 3", key, counts, err)
		}
	}
}

func TestASpoutHearsVerdictsAndKeepsItsLimit(t *testing.T) {
	t.Parallel()
	var failed atomic.Bool
	topology := newTopology(t).Set(core.MaxSpoutPending, 5)
	jvm.Spout(topology, "numbers", part("Numbers", int64(500), false), fields("value"))
	jvm.Bolt(topology, "echo", part("Echo"), fields("value")).Parallelism(2).From("numbers", core.All())
	topology.Bolt("sink", core.Sink(func(n int64) error {
		if n == 77 && !failed.Swap(true) {
			return errors.New("planted")
		}
		return nil
	})).From("echo", core.Shuffle())
	r := start(t, topology, "")
	r.await("is activated", "number failed: 77", "all acked, most pending 5.")
	r.SetActive(false)
	r.await("is deactivated")
	r.Drain()
	must(t, r.Wait())
	if got := r.Status().Components; got["numbers"].Acked != 500 || got["numbers"].Emitted != 501 || got["echo"].Executed != 1002 {
		t.Errorf("counts: %+v", got)
	}
}

func TestASpoutThatBlocksHoldsNothingBack(t *testing.T) {
	t.Parallel()
	var got tally
	topology := newTopology(t).Set(core.CheckpointInterval, 20)
	jvm.Spout(topology, "numbers", part("Numbers", int64(3), true), fields("value"))
	topology.Bolt("sink", got.sink()).From("numbers", core.Shuffle())
	r := start(t, topology, t.TempDir())
	eventually(t, "the tuple before the blocking call", func() bool { return got.distinct() == 3 })
	before := r.Status().Checkpoint
	eventually(t, "more checkpoints", func() bool { return r.Status().Checkpoint > before+2 })
	must(t, r.Close())
	r.await("closed after 3 numbers.")
}

func TestADrainLosesNoTupleThatIsInNoTree(t *testing.T) {
	t.Parallel()
	var got tally
	topology := newTopology(t).Set(core.Ackers, 0)
	jvm.Spout(topology, "numbers", part("Numbers", int64(1e9), false), fields("value"))
	jvm.Bolt(topology, "later", part("Later"), fields("value")).From("numbers", core.Shuffle())
	topology.Bolt("sink", got.sink()).From("later", core.Shuffle())
	r := start(t, topology, "")
	eventually(t, "progress", func() bool { return r.Status().Components["later"].Executed > 20_000 })
	r.Drain()
	must(t, r.Wait())
	must(t, r.Close())
	if want := fmt.Sprintf("closed after %d numbers.", got.distinct()); !strings.Contains(r.logged(), want) {
		t.Errorf("the spout was not %s", want)
	}
}

func TestASlowBoltSlowsItsSpout(t *testing.T) {
	t.Parallel()
	topology := newTopology(t)
	jvm.Spout(topology, "numbers", part("Numbers", int64(1e9), false), fields("value"))
	jvm.Bolt(topology, "slow", part("Slow")).From("numbers", core.Shuffle())
	r := start(t, topology, "")
	eventually(t, "progress", func() bool { return r.Status().Components["slow"].Executed > 200 })
	if counts := r.Status().Components; counts["numbers"].Emitted > counts["slow"].Executed+500 {
		t.Errorf("the spout ran ahead: %+v", counts)
	}
}

func TestResetTimeoutReachesASpoutOnAnotherWorker(t *testing.T) {
	t.Parallel()
	c := workertest.Start(t, 2, func() *core.Topology {
		topology := newTopology(t).Set(core.MessageTimeout, 1.5)
		topology.Spout("numbers", core.FromSlice(upTo(1)))
		jvm.Bolt(topology, "patient", part("Patient")).From("numbers", core.Shuffle())
		return topology
	})
	must(t, c.Wait())
	if got := c.Workers[0].Status().Components["numbers"]; got.Acked != 1 || got.Failed != 0 {
		t.Errorf("the spout's counts: %+v", got)
	}
}

func TestJavaTasksCanBeObserved(t *testing.T) {
	t.Parallel()
	topology := newTopology(t).Set("worker.heap.memory.mb", 200).Set("topology.worker.childopts", "-Dport=%WORKER-PORT% -Dpassword=x").Set("ratio", 2.0)
	jvm.Spout(topology, "numbers", part("Numbers", int64(1e9), false), fields("value")).Set(core.MaxSpoutPending, 1)
	jvm.Bolt(topology, "wrap", part("Wrap"), fields("key", "object")).From("numbers", core.Shuffle())
	jvm.Bolt(topology, "observed", part("Observed")).From("wrap", core.Fields("key"))
	r := start(t, topology, "")
	r.await(`level=WARN msg="heap 3 property 0 ratio 2.0"`, "component=observed task=2 logger=parts", "on standard output",
		"IllegalArgumentException: reported", "-Dpassword=(hidden)", `level=ERROR msg="through Log4j 2" component=observed`, `level=WARN msg="through Log4j 1"`)

	tuples, err := r.Tap(t.Context(), "wrap", "", 10)
	must(t, err)
	seen := map[string]int{}
	for _, tuple := range tuples {
		seen[fmt.Sprintf("%s", tuple.Values)]++
	}
	if want := (map[string]int{`["hot" "an object"]`: 9, `["rare" "an object"]`: 1}); !reflect.DeepEqual(seen, want) {
		t.Errorf("tapped %v, want %v", seen, want)
	}
	eventually(t, "the hot key", func() bool { return r.tasksOf("observed")[0].HotKey.Key == "hot" })
	want := []figures.Metric{
		{Name: "storm_my_counter", Labels: map[string]string{}, Value: 7},
		{Name: "storm_old", Labels: map[string]string{"stat": "a"}, Value: 2},
	}
	eventually(t, "Storm's metrics", func() bool { return reflect.DeepEqual(r.tasksOf("observed")[0].Metrics, want) })
	r.Drain()
	must(t, r.Wait())
	must(t, r.Close())
	r.await("cleaned up")
}
