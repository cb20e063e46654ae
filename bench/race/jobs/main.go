// Jobs is Gust's side of the race, written on the public API alone.
package main

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core"
)

var jobs = map[string]func(t *core.Topology, input string, tasks int) error{
	"words": words, "trending": trending, "echo": echo, "reach": reach, "nexmark": nexmarkQuery,
}

func main() {
	root := &cobra.Command{Use: "jobs JOB INPUT TASKS", Args: cobra.ExactArgs(3)}
	flags := launch.NewFlags(root)
	root.RunE = func(cmd *cobra.Command, args []string) error {
		tasks, err := strconv.Atoi(args[2])
		if err != nil || jobs[args[0]] == nil {
			return fmt.Errorf("%q is not a job, an input and a number", args)
		}
		t := core.NewTopology(args[0])
		if err := jobs[args[0]](t, args[1], tasks); err != nil {
			return err
		}
		return launch.Run(cmd.Context(), t, flags)
	}
	launch.Execute(root)
}
