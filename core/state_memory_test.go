package core_test

import (
	"fmt"
	"io"
	"runtime"
	"strconv"
	"testing"
	"time"
	"unsafe"

	"github.com/gust-stream/gust/core"
)

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // empties the pools
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// A snippet's text and bytes are a small part of a large block.
type snippet struct {
	Text  string
	Bytes []byte
}

// snippets emits so many, each from a block of its own.
func snippets(count, blockBytes int) core.SpoutSpec {
	return spout(func(_ *core.Task, out *core.Out[snippet]) core.Spout {
		next := 0
		return core.Spout{Next: func() error {
			if next == count {
				return io.EOF
			}
			part := fmt.Appendf(make([]byte, 0, blockBytes), "%07d", next)
			out.Emit(snippet{unsafe.String(&part[0], len(part)), part})
			next++
			return nil
		}}
	})
}

// storer is a bolt that gives each snippet to the function that open returns.
func storer(open func(*core.Task) func(snippet)) core.BoltSpec {
	return keyed(bolt(func(t *core.Task, _ *core.Out[nothing]) core.Bolt {
		store := open(t)
		return core.Bolt{
			Execute: core.Each(t, func(s snippet) error { store(s); return nil }),
			Timer:   func(core.Timer) error { return nil },
		}
	}))
}

// setter stores what value makes of each snippet, under the snippet's text as a subkey.
func setter[V any](value func(snippet) V) core.BoltSpec {
	return storer(func(t *core.Task) func(snippet) {
		table := core.OpenTable(t, core.StateSpec[V]{Name: "s"})
		return func(s snippet) { table.Set(s.Text, value(s)) }
	})
}

// held runs a bolt to its end, and returns the memory that stays in use and what its cache reports.
func held(t *testing.T, from core.SpoutSpec, spec core.BoltSpec, grouping core.Grouping) (heap, reported int64) {
	topology := core.NewTopology("t").Set(core.Ackers, 0)
	topology.Spout("in", from)
	topology.Bolt("b", spec).From("in", grouping)
	before := liveHeap()
	w := start(t, topology, "")
	must(t, w.Wait())
	return liveHeap() - before, w.Figures().Tasks[0].StateBytes
}

func TestStateKeepsNoReadBlockAlive(t *testing.T) {
	type nested struct {
		List    []string
		Map     map[string][]byte
		Pointer *[1]string
		Any     any
		Value   core.Value
	}
	for name, spec := range map[string]core.BoltSpec{
		"string": core.Keyed("s", func(s snippet, text *string, _ *core.Out[nothing]) error { *text = s.Text; return nil }),
		"bytes":  setter(func(s snippet) []byte { return s.Bytes }),
		"nested": setter(func(s snippet) nested {
			v, _ := core.ValueOf(map[string]any{s.Text: []any{s.Bytes}})
			return nested{[]string{s.Text}, map[string][]byte{s.Text: s.Bytes}, &[1]string{s.Text}, map[any]any{s.Text: s.Text}, v}
		}),
		"part of a list": setter(func(snippet) []int { return make([]int, 16<<10)[:1] }),
		"one growing map": storer(func(t *core.Task) func(snippet) {
			state := core.OpenState(t, core.StateSpec[map[string]int]{Name: "s"})
			return func(s snippet) {
				t.SetKey("all")
				counts, found := state.Get()
				if !found {
					counts = map[string]int{}
				}
				counts[s.Text]++
				state.Set(counts)
			}
		}),
		"merged": storer(func(t *core.Task) func(snippet) {
			table := core.OpenTable(t, core.StateSpec[[]string]{Name: "s", Merge: func(sum, delta []string) []string { return append(sum, delta...) }})
			return func(s snippet) {
				table.Set("", []string{s.Text})
				table.Merge("", []string{s.Text})
			}
		}),
		"timers": storer(func(t *core.Task) func(snippet) {
			return func(s snippet) { t.SetTimer(core.Timer{At: time.Now().Add(time.Hour), Tag: s.Text}) }
		}),
	} {
		t.Run(name, func(t *testing.T) {
			const blocks, blockBytes = 200, 128 << 10
			if heap, _ := held(t, snippets(blocks, blockBytes), spec, core.Fields("text")); heap > blocks*blockBytes/10 {
				t.Fatalf("%d snippets of 7 bytes hold %d bytes", blocks, heap)
			}
		})
	}
}

func TestCacheCountsTheMemoryThatItHolds(t *testing.T) {
	for name, spec := range map[string]core.BoltSpec{
		"strings":       setter(func(snippet) string { return string(make([]byte, 2000)) }),
		"small numbers": setter(func(snippet) []int { return make([]int, 250) }),
		"small maps": setter(func(s snippet) (list [5]map[string]int) {
			for i := range list {
				list[i] = map[string]int{s.Text: 1}
			}
			return list
		}),
		"grown by the last write": storer(func(t *core.Task) func(snippet) {
			state := core.OpenState(t, core.StateSpec[[]string]{Name: "s"})
			return func(snippet) {
				state.Set(nil)
				state.Set(nil)
				list := make([]string, 50)
				for i := range list {
					list[i] = strconv.Itoa(i << 50)
				}
				state.Set(list)
			}
		}),
	} {
		t.Run(name, func(t *testing.T) {
			heap, reported := held(t, snippets(4000, 8), spec, core.Fields("text"))
			if ratio := float64(reported) / float64(heap); ratio < 0.75 || ratio > 1.33 {
				t.Fatalf("the cache reports %d bytes, and holds %d", reported, heap)
			}
		})
	}
}

// The index points into the list, so a copy of the list alone would leave it out of date.
func TestFieldThatIsNotStoredStaysInStepWithThoseThatAre(t *testing.T) {
	type indexed struct {
		Counts []*int
		Index  map[int]*int `gust:"-"`
	}
	topology := core.NewTopology("t")
	topology.Spout("in", upTo(10_000))
	topology.Bolt("b", core.Keyed("s", func(n int, s *indexed, _ *core.Out[nothing]) error {
		if s.Counts == nil {
			s.Counts = []*int{new(0), new(0)}
		}
		if s.Index == nil {
			s.Index = map[int]*int{0: s.Counts[0], 1: s.Counts[1]}
		}
		*s.Index[n%2]++
		if n%1000 == 1 {
			return core.Reject(errPlanted)
		}
		return nil
	})).From("in", core.Global())
	w := start(t, topology, "")
	must(t, w.Wait())
	got, err := core.Ask[indexed](t.Context(), w, core.Query{Component: "b", Name: "s", Keys: []any{core.Values{}}})
	must(t, err)
	equal(t, "counts", got[0].Counts, []*int{new(5000), new(4990)})
}
