// Faulty has the topologies for the tests of the diagnosis. Each works until the file NAME.fault
// appears in its working folder, and works again once that file is gone.
//
//	faulty exit           exactly once; its bolt ends the process
//	faulty python FOLDER  its spout raises at every call; the folder has gust.py
package main

import (
	"log"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/multilang"
)

const script = `
import os, sys, gust

class Numbers(gust.Spout):
    def next(self):
        if os.path.exists(sys.argv[1]):
            raise ValueError("the sensor is unplugged")

Numbers().run()
`

type tick struct{ Key int }

func main() {
	root := &cobra.Command{Use: "faulty", Args: cobra.MinimumNArgs(1)}
	flags := launch.NewFlags(root)
	root.RunE = func(cmd *cobra.Command, args []string) error {
		t, faultFile := core.NewTopology(flags.Name), flags.Name+".fault"
		if args[0] == "python" {
			command := multilang.Command{Args: []string{"python3", "-B", "-c", script, faultFile}, Env: map[string]string{"PYTHONPATH": args[1]}}
			t.Spout("numbers", multilang.Spout(command, multilang.Stream(core.DefaultStream, "key")))
			t.Bolt("drop", core.Sink(func(tick) error { return nil })).From("numbers", core.Shuffle())
			return launch.Run(cmd.Context(), t, flags)
		}
		t.Set(core.Guarantee, core.ExactlyOnce)
		t.Spout("ticks", core.SpoutSpec{Streams: []core.Stream{core.StreamOf[tick](core.DefaultStream)}, Open: openTicks})
		t.Bolt("count", core.Keyed("count", func(_ tick, count *int, _ *core.Out[struct{}]) error {
			if _, err := os.Stat(faultFile); err == nil {
				log.Fatal("the licence has run out")
			}
			*count++
			return nil
		})).From("ticks", core.Fields("key")).Parallelism(2)
		return launch.Run(cmd.Context(), t, flags)
	}
	launch.Execute(root)
}

// openTicks saves no real position, since nothing checks the counts.
func openTicks(t *core.Task) (core.Spout, error) {
	out, n := core.Output[tick](t, core.DefaultStream), 0
	return core.Spout{
		Next: func() error {
			time.Sleep(50 * time.Millisecond)
			n++
			out.Emit(tick{n % 16})
			return nil
		},
		Save: func(uint64) (map[string][]byte, error) { return nil, nil },
	}, nil
}
