// Nexmark runs one query of the Nexmark benchmark on generated events of an online auction, exactly once.
// The queries are in the folder queries, and are short examples of windows, joins and keyed state.
//
//	go run ./examples/nexmark q5
//	go run ./examples/nexmark q9 --events 1000000 --out winners.csv --data-dir state
package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/connectors/file"
	"github.com/gust-stream/gust/examples/nexmark/queries"
	"github.com/gust-stream/gust/internal/nexmark"
)

func main() {
	root := &cobra.Command{Use: "nexmark QUERY", Short: "Run a query of the Nexmark benchmark", Long: help(), Args: cobra.ExactArgs(1)}
	events := root.Flags().Int64("events", 100_000, "number of events; 100,000 are one second of event time")
	out := root.Flags().String("out", "-", "file for the results: .csv, .tsv or JSON Lines; - is standard output")
	tasks := root.Flags().Int("tasks", 2, "parallelism of the query's keyed bolts")
	flags := launch.NewFlags(root)
	root.RunE = func(cmd *cobra.Command, args []string) error {
		top, err := topology(args[0], *events, *tasks, *out)
		if err != nil {
			return err
		}
		return launch.Run(cmd.Context(), top, flags)
	}
	launch.Execute(root)
}

func help() string {
	var text strings.Builder
	text.WriteString("Run a query of the Nexmark benchmark. A result with the change -1 withdraws an earlier one.\n")
	for _, q := range nexmark.Queries {
		fmt.Fprintf(&text, "\n  %-4s %s", q.Name, q.Title)
	}
	return text.String()
}

func topology(name string, events int64, tasks int, out string) (*core.Topology, error) {
	query, found := nexmark.Find(strings.ToLower(name))
	if !found {
		return nil, fmt.Errorf("there is no query %q: --help lists them", name)
	}
	const most = nexmark.MaxEvents * nexmark.Partitions
	if events < 0 || events > most || events%nexmark.Partitions != 0 {
		return nil, fmt.Errorf("--events %d: give a multiple of %d, from 0 to %d", events, nexmark.Partitions, int64(most))
	}
	top := core.NewTopology("nexmark-"+query.Name).Set(core.Guarantee, core.ExactlyOnce)
	top.Spout("events", nexmark.Spout(nexmark.Source{Events: events / nexmark.Partitions})).Parallelism(nexmark.Partitions)
	top.Bolt("write", file.Sink(file.SinkConfig{Path: out, Fields: query.Fields})).From("results", core.Global())
	return top, queries.Add(top, query.Name, tasks)
}
