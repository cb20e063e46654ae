package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/multilang"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

var _ = register(benchmark{name: "multilang-state", long: true, run: benchMultilangState})

const (
	countedWords    = 300_000
	countVocabulary = 100_000
)

type wordTotal struct {
	Word  string
	Count int
}

// benchMultilangState times a Python word count that keeps its counts in keyed state. The floor is the
// same count in a dict, which a crash would lose. Both take checkpoints, and both start with no counts.
// The keyed bolt writes each emit together with its ack, which saves part of what its state costs.
func benchMultilangState(r *report) error {
	words, want := make([]string, countedWords), map[string]int{}
	// The words' frequencies follow Zipf's law, as in English text.
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.01, 2.7, countVocabulary-1)
	for i := range words {
		words[i] = fmt.Sprint("w", zipf.Uint64())
		want[words[i]]++
	}
	python := filepath.Join(testenv.Tools(), "python", "bin", "python")
	stream := multilang.Stream(core.DefaultStream, "word", "count")
	inDict := multilang.Bolt(multilang.Command{Args: []string{python, wordCountScript, "count"}}, stream)
	inState := multilang.KeyedBolt(multilang.Command{Args: []string{python, wordCountScript, "keyed-count"}}, []string{"count"}, stream)
	for _, guarantee := range []string{core.ExactlyOnce, core.AtLeastOnce} {
		rates, err := medians(3,
			func() (float64, error) { return countInPython(inDict, guarantee, words, want) },
			func() (float64, error) { return countInPython(inState, guarantee, words, want) })
		if err != nil {
			return err
		}
		r.atLeast("Python word count with state, "+guarantee, "k words/s", rates[1], rates[0], 0.8)
	}
	return nil
}

func countInPython(count core.BoltSpec, guarantee string, words []string, want map[string]int) (float64, error) {
	dir, err := os.MkdirTemp("", "gust-bench-")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	got := map[string]int{}
	topology := core.NewTopology("bench").Set(core.Guarantee, guarantee).Set(multilang.Stateless, true)
	topology.Spout("words", core.FromSlice(words))
	topology.Bolt("count", count).From("words", core.Fields("value"))
	topology.Bolt("last", core.Sink(func(in wordTotal) error { got[in.Word] = in.Count; return nil })).From("count", core.Shuffle())
	began := time.Now()
	err = worker.Run(context.Background(), topology, worker.Options{DataDir: dir, Logger: slog.New(slog.DiscardHandler)})
	took := time.Since(began)
	if !maps.Equal(got, want) {
		return 0, errors.Join(errors.New("the counts differ from a plain count"), err)
	}
	return float64(len(words)) / took.Seconds() / 1e3, err
}
