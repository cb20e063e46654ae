package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/multilang"
	"github.com/gust-stream/gust/core/worker"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

var _ = register(benchmark{name: "multilang", long: true, run: benchMultilang})

const (
	shellLines      = 40_000
	shellLine       = "four score and seven years"
	shellWords      = 5 * shellLines
	wordCountScript = "core/multilang/adapters/python/wordcount.py"
	pystormSplit    = `
import pystorm
class Split(pystorm.Bolt):
    def process(self, tup):
        for word in tup.values[0].split():
            self.emit([word])
Split().run()`
)

var shellStream = multilang.Stream(core.DefaultStream, "value")

// benchMultilang times Python bolts that split lines, from the start of the
// process to its end. The floor is the same script between two files.
func benchMultilang(r *report) error {
	dir, err := os.MkdirTemp("", "gust-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := writeShellInput(dir); err != nil {
		return err
	}
	python := filepath.Join(testenv.Tools(), "python", "bin", "python")
	for _, script := range []struct {
		name string
		args []string
	}{
		{"Python bolt, Gust's adapter", []string{python, wordCountScript, "split"}},
		{"Python bolt, pystorm", []string{python, "-c", pystormSplit}},
	} {
		rates, err := medians(3,
			func() (float64, error) { return splitFromFile(script.args, dir) },
			func() (float64, error) { return splitInTopology(script.args) })
		if err != nil {
			return err
		}
		r.atLeast(script.name, "k lines/s", rates[1], rates[0], 0.8)
	}
	rates, err := medians(3, func() (float64, error) { return readWithShellSpout(python, dir) })
	if err == nil {
		r.note("Python spout, each tuple acked", "k lines/s", rates[0])
	}
	return err
}

func readWithShellSpout(python, dir string) (float64, error) {
	path, words := filepath.Join(dir, "lines"), 0
	if err := os.WriteFile(path, []byte(strings.Repeat(shellLine+"\n", shellLines)), 0o600); err != nil {
		return 0, err
	}
	topology := core.NewTopology("bench")
	topology.Spout("lines", multilang.Spout(multilang.Command{Args: []string{python, wordCountScript, "lines", path}}, shellStream))
	topology.Bolt("sum", core.Sink(func(line string) error { words += len(strings.Fields(line)); return nil })).From("lines", core.Shuffle())
	return timeTopology(topology, &words)
}

func writeShellInput(dir string) error {
	f, err := os.Create(filepath.Join(dir, "in"))
	if err != nil {
		return err
	}
	w := bufio.NewWriter(f)
	_, _ = fmt.Fprintf(w, `{"pidDir":%q,"conf":{},"context":{"taskid":2,"componentid":"split","source->stream->fields":{"lines":{"default":["value"]}}}}`+"\nend\n", dir)
	for i := range shellLines {
		_, _ = fmt.Fprintf(w, `{"id":"%d","comp":"lines","stream":"default","task":1,"tuple":[%q]}`+"\nend\n", int64(1)<<61+int64(i), shellLine)
	}
	return errors.Join(w.Flush(), f.Close())
}

func splitFromFile(args []string, dir string) (float64, error) {
	in, err := os.Open(filepath.Join(dir, "in"))
	if err != nil {
		return 0, err
	}
	defer func() { _ = in.Close() }()
	out, err := os.Create(filepath.Join(dir, "out"))
	if err != nil {
		return 0, err
	}
	defer func() { _ = out.Close() }()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout = in, out
	began := time.Now()
	exit := cmd.Run() // pystorm exits with an error at the end of its input.
	took := time.Since(began)
	written, err := os.ReadFile(out.Name())
	return shellRate(strings.Count(string(written), `"emit"`), took, errors.Join(err, exit))
}

func splitInTopology(args []string) (float64, error) {
	lines, words := make([]string, shellLines), 0
	for i := range lines {
		lines[i] = shellLine
	}
	topology := core.NewTopology("bench")
	topology.Spout("lines", core.FromSlice(lines))
	topology.Bolt("split", multilang.Bolt(multilang.Command{Args: args}, shellStream)).From("lines", core.Shuffle())
	topology.Bolt("sum", core.Sink(func(string) error { words++; return nil })).From("split", core.Shuffle())
	return timeTopology(topology, &words)
}

func timeTopology(topology *core.Topology, words *int) (float64, error) {
	began := time.Now()
	err := worker.Run(context.Background(), topology, worker.Options{Logger: slog.New(slog.DiscardHandler)})
	return shellRate(*words, time.Since(began), err)
}

func shellRate(words int, took time.Duration, cause error) (float64, error) {
	if words != shellWords {
		return 0, errors.Join(fmt.Errorf("got %d words, want %d", words, shellWords), cause)
	}
	return shellLines / took.Seconds() / 1e3, nil
}
