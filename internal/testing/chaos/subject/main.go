// Subject has the topologies that the chaos test runs beside trending.
//
//	subject relay KAFKA FILE   at least once: append each record to a file, unreliably
//	subject ledger             exactly once: the DRPC functions add, counts and echo
//	subject tail LOG...        exactly once: count the lines of rotated logs, for the DRPC function lines
package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/core/connectors/kafka"
	"github.com/gust-stream/gust/drpc"
)

func main() {
	root := &cobra.Command{Use: "subject", Args: cobra.MinimumNArgs(1)}
	flags := launch.NewFlags(root)
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if args[0] == "ledger" {
			return launch.Run(cmd.Context(), ledger(), flags)
		}
		if args[0] == "tail" {
			t, err := tail(args[1:])
			if err != nil {
				return err
			}
			return launch.Run(cmd.Context(), t, flags)
		}
		source, err := kafka.Parse(args[1])
		if err != nil {
			return err
		}
		return launch.Run(cmd.Context(), relay(source, args[2]), flags)
	}
	launch.Execute(root)
}

// relay fails one tuple in a hundred, and holds the rest for a while: so there is
// always something that only a replay can save. It has no keyed state, so its workers restart alone.
func relay(source kafka.Address, path string) *core.Topology {
	t := core.NewTopology("relay")
	t.Spout("records", kafka.Spout(source)).Parallelism(2)
	t.Bolt("write", core.BoltSpec{Open: func(task *core.Task) (core.Bolt, error) {
		if err := noteOpen(path + ".opens"); err != nil {
			return core.Bolt{}, err
		}
		out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		return core.Bolt{Close: out.Close, Execute: core.Each(task, func(record kafka.Record) error {
			if rand.IntN(100) == 0 {
				return errors.New("bad luck")
			}
			held := task.Hold()
			time.AfterFunc(50*time.Millisecond, func() {
				if _, err := out.WriteString(record.Value + "\n"); err != nil {
					held.Fail(err)
				}
				held.Ack()
			})
			return nil
		})}, err
	}}).From("records", core.Shuffle()).Parallelism(2)
	return t
}

// noteOpen appends this process's id to a file. A bolt keeps its memory for as long as it is not opened again.
func noteOpen(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, os.Getpid())
	return errors.Join(err, file.Close())
}

type entry struct{ ID string }

func ledger() *core.Topology {
	t := core.NewTopology("ledger").Set(core.Guarantee, core.ExactlyOnce)
	entries := drpc.NewInput[entry](t, "entries")
	entries.Into("book", core.Keyed("count", func(_ entry, count *int, _ *core.Out[struct{}]) error {
		*count++
		return nil
	}), core.Fields("id")).Parallelism(2)
	drpc.Handle(t, "add", func(c *drpc.Call, id string) (string, error) { return id, entries.Commit(c, entry{id}) })
	drpc.Handle(t, "counts", drpc.JSON(func(c *drpc.Call, ids []any) ([]int, error) { return drpc.Get[int](c, "book", "count", ids...) }))
	drpc.Handle(t, "echo", func(_ *drpc.Call, text string) (string, error) { return text, nil })
	return t
}

// A logLine begins with its number.
type logLine struct {
	Number int
	Text   string
}

// A lineCount keeps its line's text, to give the state some size.
type lineCount struct {
	Count int
	Text  string
}

// tail has a small cache, so that most of its state is on the worker's disk.
func tail(logs []string) (*core.Topology, error) {
	source, err := file.New(file.Config{Paths: logs, Format: file.Lines, Follow: true})
	if err != nil {
		return nil, err
	}
	t := core.NewTopology("tail").Set(core.Guarantee, core.ExactlyOnce).Set("topology.state.cache.mb", 1)
	t.Spout("rows", source.Spout())
	t.Bolt("parse", core.Func(func(row file.Row, out *core.Out[logLine]) error {
		first, _, _ := strings.Cut(row.Text, " ")
		number, err := strconv.Atoi(first)
		if err != nil {
			return core.Fatal(err) // The spout has cut a line in the wrong place.
		}
		out.Emit(logLine{number, row.Text})
		return nil
	})).From("rows", core.Shuffle())
	t.Bolt("count", core.Keyed("count", func(line logLine, seen *lineCount, _ *core.Out[struct{}]) error {
		*seen = lineCount{seen.Count + 1, line.Text}
		return nil
	})).From("parse", core.Fields("number")).Parallelism(2)
	drpc.Handle(t, "lines", drpc.JSON(func(c *drpc.Call, numbers []any) ([]int, error) {
		seen, err := drpc.Get[lineCount](c, "count", "count", numbers...)
		counts := make([]int, len(seen))
		for i, s := range seen {
			counts[i] = s.Count
		}
		return counts, err
	}))
	return t, nil
}
