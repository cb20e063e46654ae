package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
)

var _ = register(
	benchmark{name: "wordcount", run: benchWordCount},
	benchmark{name: "checkpoint-cost", run: benchCheckpointCost},
)

const (
	distinctWords = 10_000
	wordsPerLine  = 10
	corpusLines   = 100_000
)

// corpus returns lines of words of 3 to 10 letters, each word as likely as any.
func corpus() []string {
	random := rand.New(rand.NewPCG(1, 2))
	var words []string
	for seen := map[string]bool{}; len(words) < distinctWords; {
		word := make([]byte, 3+random.IntN(8))
		for i := range word {
			word[i] = byte('a' + random.IntN(26))
		}
		if !seen[string(word)] {
			seen[string(word)] = true
			words = append(words, string(word))
		}
	}
	lines, line := make([]string, corpusLines), make([]string, wordsPerLine)
	for i := range lines {
		for j := range line {
			line[j] = words[random.IntN(len(words))]
		}
		lines[i] = strings.Join(line, " ")
	}
	return lines
}

// A wordRace counts a corpus a number of times, and checks each count.
type wordRace struct {
	lines  []string
	passes int
	want   map[string]int64
}

func newWordRace(passes int) *wordRace {
	w := &wordRace{lines: corpus(), passes: 1}
	w.want = w.loop()
	w.passes = passes
	for word := range w.want {
		w.want[word] *= int64(passes)
	}
	return w
}

func (w *wordRace) loop() map[string]int64 {
	counts := map[string]int64{}
	for range w.passes {
		for _, line := range w.lines {
			for word := range strings.FieldsSeq(line) {
				counts[word]++
			}
		}
	}
	return counts
}

// rate returns millions of words a second.
func (w *wordRace) rate(took time.Duration, counts map[string]int64) (float64, error) {
	if !maps.Equal(counts, w.want) {
		return 0, errors.New("the counts are wrong")
	}
	return float64(w.passes*corpusLines*wordsPerLine) / took.Seconds() / 1e6, nil
}

func (w *wordRace) plain() (float64, error) {
	began := time.Now()
	counts := w.loop()
	return w.rate(time.Since(began), counts)
}

type word struct{ Word string }

// topology sends every word as a tuple of its own: nothing is pre-aggregated.
func (w *wordRace) topology() *core.Topology {
	tasks := runtime.GOMAXPROCS(0)
	t := core.NewTopology("wordcount")
	t.Spout("lines", core.SpoutSpec{
		Streams: []core.Stream{core.StreamOf[string](core.DefaultStream)},
		Open: func(t *core.Task) (core.Spout, error) {
			out, at := core.Output[string](t, core.DefaultStream), new(padded)
			index, _ := t.Index()
			at.n = int64(index)
			return core.Spout{
				Next: func() error {
					if at.n >= int64(w.passes*corpusLines) {
						return io.EOF
					}
					out.Emit(w.lines[at.n%corpusLines])
					at.n += int64(tasks)
					return nil
				},
				Save: func(uint64) (map[string][]byte, error) {
					return map[string][]byte{fmt.Sprint(index): fmt.Append(nil, at.n)}, nil
				},
			}, nil
		},
	}).Parallelism(tasks)
	t.Bolt("split", core.Func(func(line string, out *core.Out[word]) error {
		for text := range strings.FieldsSeq(line) {
			out.Emit(word{text})
		}
		return nil
	})).From("lines", core.None())
	t.Bolt("count", core.Keyed("n", func(_ word, n *int64, _ *core.Out[struct{}]) error {
		*n++
		return nil
	})).From("split", core.Fields("word")).Parallelism(tasks)
	return t
}

// gust times a whole run, from its start to its last commit.
func (w *wordRace) gust(key string, value any, durable bool) func() (float64, error) {
	return func() (_ float64, err error) {
		var options worker.Options
		if durable {
			if options.DataDir, err = os.MkdirTemp("", "gust-bench-"); err != nil {
				return 0, err
			}
			defer func() { err = errors.Join(err, os.RemoveAll(options.DataDir)) }()
		}
		began := time.Now()
		run, err := worker.Start(context.Background(), w.topology().Set(key, value), options)
		if err != nil {
			return 0, err
		}
		defer func() { err = errors.Join(err, run.Close()) }()
		if err := run.Wait(); err != nil {
			return 0, err
		}
		took := time.Since(began)
		parts, err := core.Ask[map[string]int64](context.Background(), run, core.Query{Component: "count", Name: "n"})
		if err != nil {
			return 0, err
		}
		counts := map[string]int64{}
		for _, part := range parts {
			maps.Copy(counts, part)
		}
		return w.rate(took, counts)
	}
}

func benchWordCount(r *report) error {
	w := newWordRace(10)
	rates, err := medians(5, w.plain, w.gust(core.Guarantee, core.AtLeastOnce, false), w.gust(core.Guarantee, core.ExactlyOnce, false))
	if err != nil {
		return err
	}
	r.atLeast("word count, at least once", "M words/s", rates[1], rates[0], 0.9)
	r.atLeast("word count, exactly once", "M words/s", rates[2], rates[0], 0.9)
	return nil
}

// The floor has neither checkpoints nor acks, and a run lasts several intervals.
func benchCheckpointCost(r *report) error {
	w := newWordRace(80)
	rates, err := medians(3, w.gust(core.Guarantee, core.ExactlyOnce, true), w.gust(core.Ackers, 0, false))
	if err != nil {
		return err
	}
	r.atLeast("word count, synced checkpoints each second, or none", "M words/s", rates[0], rates[1], 0.85)
	return nil
}
