package main

import (
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/drpc"
)

// completionTimeout is how long a shell's completion may wait for a server.
const completionTimeout = time.Second

// plainName matches names that no shell will expand. The names that servers list come from other people.
var plainName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]*$`)

type nameSource func(context.Context, config.Values) ([]string, error)

// addCompletions lets the shell complete a first argument with the names of topologies or functions.
func addCompletions(root *cobra.Command, flags *launch.Flags) {
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "describe", "logs", "tap", "dead-letters", "profile", "rebalance", "activate", "deactivate", "kill", "export", "state":
			cmd.ValidArgsFunction = completeFrom(flags, topologyNames)
		case "call":
			cmd.ValidArgsFunction = completeFrom(flags, functionNames)
		}
	}
}

// addCompletionCommand adds cobra's own, with the examples that it lacks.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	examples := map[string]string{
		"bash":       "  source <(gust completion bash)",
		"zsh":        "  source <(gust completion zsh)",
		"fish":       "  gust completion fish | source",
		"powershell": "  gust completion powershell | Out-String | Invoke-Expression",
	}
	completion, _, _ := root.Find([]string{"completion"})
	completion.Example = examples["bash"]
	for _, shell := range completion.Commands() {
		shell.Example = examples[shell.Name()]
	}
}

func completeFrom(flags *launch.Flags, source nameSource) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		// Only now have --config and -c been parsed.
		if cmd.Root().PersistentPreRunE(cmd, args) != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		names, _ := source(ctx, flags.Settings) // A completion has nowhere to show an error.
		return slices.DeleteFunc(names, func(name string) bool { return !plainName.MatchString(name) }), cobra.ShellCompDirectiveNoFileComp
	}
}

func topologyNames(ctx context.Context, settings config.Values) (names []string, err error) {
	nimbus, err := client.FromConfig(settings)
	if err != nil {
		return nil, err
	}
	defer nimbus.Close()
	cluster, err := nimbus.List(ctx)
	for _, t := range cluster.Topologies {
		names = append(names, t.Name)
	}
	return names, err
}

func functionNames(ctx context.Context, settings config.Values) ([]string, error) {
	servers, err := drpc.ReadClient(settings)
	if err != nil {
		return nil, err
	}
	defer servers.Close()
	return servers.Functions(ctx)
}
