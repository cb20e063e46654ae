package core_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/coretest"
	"github.com/gust-stream/gust/core/worker"
)

type wordSum struct {
	Word  string
	Count int
}

func sumWords() core.BoltSpec {
	return core.Combine(func(word string) string { return word }, func(sum *wordSum, word string) {
		sum.Word = word
		sum.Count++
	})
}

func totalWords() core.BoltSpec {
	return core.Keyed("total", func(in wordSum, total *int, _ *core.Out[struct{}]) error {
		*total += in.Count
		return nil
	})
}

func ExampleCombine() {
	t := core.NewTopology("words").Set(core.Guarantee, core.ExactlyOnce)
	t.Spout("words", core.FromSlice(strings.Fields("to be or not to be")))
	t.Bolt("sums", core.Combine(func(word string) string { return word }, func(sum *wordSum, word string) {
		sum.Word = word
		sum.Count++
	})).From("words", core.None())
	t.Bolt("count", core.Keyed("total", func(in wordSum, total *int, _ *core.Out[struct{}]) error {
		*total += in.Count
		if *total == 2 {
			fmt.Println(in.Word, "is there twice")
		}
		return nil
	})).From("sums", core.Fields("word"))
	runQuietly(t)
	// Output:
	// to is there twice
	// be is there twice
}

func TestCombinedCountsAreExactWithFewerTuples(t *testing.T) {
	words, want := make([]string, 100_000), map[string]int{}
	for i := range words {
		words[i] = fmt.Sprint(i * i % 7)
		want[words[i]]++
	}
	for guarantee, merges := range map[string]bool{core.ExactlyOnce: true, core.AtLeastOnce: false} {
		top := core.NewTopology("words").Set(core.Guarantee, guarantee).Set(core.CheckpointInterval, 1)
		top.Spout("words", core.FromSlice(words))
		top.Bolt("sums", sumWords()).From("words", core.None())
		top.Bolt("count", totalWords()).From("sums", core.Fields("word"))
		w, err := worker.Start(t.Context(), top, worker.Options{})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = w.Close() })
		if err := w.Wait(); err != nil {
			t.Fatal(err)
		}
		got, err := core.Ask[map[string]int](t.Context(), w, core.Query{Component: "count", Name: "total"})
		sums := w.Status().Components["sums"].Emitted
		if err != nil || !maps.Equal(got[0], want) || sums < int64(len(words)) != merges {
			t.Errorf("%s: got %v from %d sums, %v; want %v", guarantee, got, sums, err, want)
		}
	}
}

func TestCombinedSumsAreInTheCheckpointOfTheirTuples(t *testing.T) {
	top := core.NewTopology("words").Set(core.Guarantee, core.ExactlyOnce)
	top.Spout("words", core.FromSlice([]string{}))
	top.Bolt("sums", sumWords()).From("words", core.None())
	top.Bolt("count", totalWords()).From("sums", core.Fields("word"))
	coretest.RunDurable(t, top, func(t *testing.T, h *coretest.Harness) {
		h.Feed("words", "a", "a", "b")
		h.Checkpoint()
		h.Feed("words", "a")
		h.Crash()
		if got := coretest.State[int](h, "count", "total", "a"); got != 3 {
			t.Fatalf("got %d, want 3", got)
		}
	})
}

func TestNoCombinedSumComesAfterItsWatermark(t *testing.T) {
	const tuples, perSecond = 200_000, 1500
	top := core.NewTopology("seconds").Set(core.Guarantee, core.ExactlyOnce)
	top.Spout("seconds", core.SpoutSpec{Streams: []core.Stream{core.StreamOf[int64](core.DefaultStream)}, Open: func(t *core.Task) (core.Spout, error) {
		out, n := core.Output[int64](t, core.DefaultStream), int64(0)
		return core.Spout{Next: func() error {
			if n == tuples {
				return io.EOF
			}
			t.SetWatermark(time.Unix(n/perSecond, 0))
			out.Emit(n / perSecond)
			n++
			return nil
		}}, nil
	}})
	type sum struct{ Second, Count int64 }
	top.Bolt("sums", core.Combine(func(second int64) int64 { return second }, func(s *sum, second int64) {
		s.Second = second
		s.Count++
	})).From("seconds", core.None())
	var total, late int64
	top.Bolt("check", core.BoltSpec{Open: func(t *core.Task) (core.Bolt, error) {
		return core.Bolt{Execute: core.Each(t, func(s sum) error {
			total += s.Count
			if time.Unix(s.Second, 0).Before(t.Watermark()) {
				late++
			}
			return nil
		})}, nil
	}}).From("sums", core.Global())
	if err := worker.Run(context.Background(), top, worker.Options{}); err != nil || total != tuples || late > 0 {
		t.Fatalf("got %d tuples, and %d late sums: %v", total, late, err)
	}
}
