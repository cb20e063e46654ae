package file

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/worker"
)

// collector is a bolt that gathers rows, and goes back with each rollback.
type collector struct {
	texts  []string
	failAt map[string]bool // Each of these fails once.
	seals  bool
	seen   chan<- string
}

func (c *collector) open(task *core.Task) (core.Bolt, error) {
	c.texts = strings.Fields(string(task.Restored()["texts"]))
	bolt := core.Bolt{
		Execute: core.Each(task, func(row Row) error {
			if c.failAt[row.Text] {
				delete(c.failAt, row.Text)
				return errors.New("planted")
			}
			c.texts = append(c.texts, row.Text)
			if len(c.texts)%20_000 == 0 {
				task.RequestCheckpoint()
			}
			if c.seen != nil {
				c.seen <- row.Text
			}
			return nil
		}),
		Save: func(uint64) (map[string][]byte, error) {
			return map[string][]byte{"texts": []byte(strings.Join(c.texts, " "))}, nil
		},
	}
	if c.seals {
		bolt.Finish = func() error { return nil }
	}
	return bolt, nil
}

func (c *collector) topology(config Config) *core.Topology {
	topology := core.NewTopology("rows").Set(core.Guarantee, core.ExactlyOnce)
	topology.Spout("rows", must(New(config)).Spout()).Parallelism(2)
	topology.Bolt("collect", core.BoltSpec{Open: c.open}).From("rows", core.Shuffle())
	return topology
}

func quiet(dataDir string) worker.Options {
	return worker.Options{DataDir: dataDir, Logger: slog.New(slog.DiscardHandler)}
}

func TestRollbackLosesNoRow(t *testing.T) {
	var want []string
	for i := range 100_000 {
		want = append(want, fmt.Sprint(i))
	}
	text := compressed(strings.Join(want, "\n"))
	for _, path := range []string{"-", putTemp(t, "f.gz", text)} {
		c := collector{failAt: map[string]bool{"7": true, "55000": true, "99999": true}}
		err := worker.Run(t.Context(), c.topology(Config{Paths: []string{path}, Format: Lines, Stdin: strings.NewReader(text)}), quiet(""))
		if err != nil || len(c.failAt) > 0 || !slices.Equal(c.texts, want) {
			t.Errorf("%s: got %d rows, %v", path, len(c.texts), err)
		}
	}
}

func TestFinishedRunOnGrownFile(t *testing.T) {
	for _, seals := range []bool{false, true} {
		path, options := putTemp(t, "f.log", "a\n"), quiet(t.TempDir())
		c := collector{seals: seals}
		check(worker.Run(t.Context(), c.topology(linesOf(path)), options))
		check(worker.Run(t.Context(), c.topology(linesOf(path)), options))
		extend(path, "b\n")
		err := worker.Run(t.Context(), c.topology(linesOf(path)), options)
		if seals {
			wantError(t, err, "f.log has new rows from line 2")
		} else if err != nil || !slices.Equal(c.texts, []string{"a", "b"}) {
			t.Errorf("got %q, %v", c.texts, err)
		}
	}
}

func TestDrainKeepsWhatWasTakenFromAPipe(t *testing.T) {
	const rows = 10_000 // more than the queues hold, in one write
	in, out := io.Pipe()
	defer func() { check(out.Close()) }()
	seen := make(chan string)
	c := collector{seen: seen}
	w := must(worker.Start(t.Context(), c.topology(Config{Paths: []string{"-"}, Format: Lines, Stdin: in}), quiet("")))
	must(io.WriteString(out, strings.Repeat("a\n", rows)))
	must(out.Write(nil)) // This returns once all earlier text is in the stream.
	w.Drain()
	go func() {
		for range seen {
		}
	}()
	check(w.Wait())
	check(w.Close())
	close(seen)
	if len(c.texts) != rows {
		t.Errorf("got %d rows; want %d", len(c.texts), rows)
	}
}
