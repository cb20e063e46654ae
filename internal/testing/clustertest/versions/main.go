// Versions is the sample program as its author changes it, for tests of upgrades. Each version follows
// a file, counts its lines, and answers "sample-count LINE" with what its state holds.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/drpc"
)

type (
	first struct {
		Count   int
		Ballast []byte
	}
	renamed struct {
		Total   int
		Ballast []byte
	}
	byUnit struct {
		Count   map[string]int
		Ballast []byte
	}
)

func main() {
	root := &cobra.Command{Use: "versions FILE first|renamed|map|migrated", Args: cobra.ExactArgs(2)}
	bolt := root.Flags().String("bolt", "count", "the id of the bolt that counts")
	broken := root.Flags().Bool("broken", false, "add a bolt that always fails")
	fragile := root.Flags().Bool("fragile", false, "end the process at each commit")
	flags := launch.NewFlags(root)
	root.RunE = func(cmd *cobra.Command, args []string) error {
		source, err := file.New(file.Config{Paths: args[:1], Format: file.Lines, Follow: true})
		if err != nil {
			return err
		}
		t := core.NewTopology("sample")
		t.Spout("lines", source.Spout())
		if *broken {
			t.Spout("tick", core.FromSlice([]int{1}))
			t.Bolt("bug", core.Sink(func(int) error { return errors.New("the new code has a bug") })).From("tick", core.Shuffle())
		}
		if *fragile {
			t.Bolt("crash", core.BoltSpec{Open: func(*core.Task) (core.Bolt, error) {
				return core.Bolt{Execute: func(*core.Tuple) error { return nil }, Committed: func(uint64) error { os.Exit(1); return nil }}, nil
			}}).From("lines", core.All()).Parallelism(2)
		}
		switch args[1] {
		case "first":
			count(t, *bolt, func(s first) int { return s.Count }, func(n int) first { return first{Count: n} })
		case "renamed":
			count(t, *bolt, func(s renamed) int { return s.Total }, func(n int) renamed { return renamed{Total: n} })
		case "migrated":
			core.Migrate(t, *bolt+"/tally", 1, func(old renamed) (byUnit, error) { return inLines(old.Total), nil })
			fallthrough
		default:
			count(t, *bolt, func(s byUnit) int { return s.Count["lines"] }, inLines)
		}
		return launch.Run(cmd.Context(), t, flags)
	}
	launch.Execute(root)
}

func inLines(n int) byUnit { return byUnit{Count: map[string]int{"lines": n}} }

// count adds the bolt and the function, for a state of type S.
func count[S any](t *core.Topology, bolt string, read func(S) int, write func(int) S) {
	t.Bolt(bolt, core.Keyed("tally", func(_ file.Row, s *S, _ *core.Out[struct{}]) error {
		*s = write(read(*s) + 1)
		return nil
	})).From("lines", core.Fields("text")).Parallelism(3)
	drpc.Handle(t, "sample-count", func(c *drpc.Call, line string) (string, error) {
		states, err := drpc.Get[S](c, bolt, "tally", line)
		if err != nil {
			return "", err
		}
		return fmt.Sprint(read(states[0])), nil
	})
}
