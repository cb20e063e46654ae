package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/cmd/internal/terminal"
	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/client"
)

func configCommand(flags *launch.Flags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config [PREFIX]",
		Short: "Show each setting's value and where it comes from",
		Long: `Show each setting's value and where it comes from: the built-in default, the file of
--config, or -c. It also checks them, as every command does. Secrets are not shown.

With --topology it asks Nimbus what a topology runs with. The origins are then the
default, the cluster's file, the topology, its submission or a rebalance, and the component.`,
		Example: `  gust config --config storm.yaml
  gust config nimbus.
  gust config --topology trending --component count`,
		Args: cobra.MaximumNArgs(1),
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	topology := cmd.Flags().String("topology", "", "show the settings of the cluster's topology with this `name`")
	component := cmd.Flags().String("component", "", "with --topology, add those of the component with this `id`")
	trace := func(args []string, layers ...config.Layer) error {
		settings, prefix := config.Trace(layers...), strings.Join(args, "")
		settings = slices.DeleteFunc(settings, func(s config.Setting) bool { return !strings.HasPrefix(s.Key, prefix) })
		if len(settings) == 0 {
			return fmt.Errorf("no setting begins with %q", prefix)
		}
		return show(settings, *asJSON, settingSections)
	}
	traceTopology := withNimbus(flags, func(ctx context.Context, nimbus *client.Client, args []string) error {
		layers, err := layersOf(ctx, nimbus, *topology, *component)
		if err != nil {
			return err
		}
		return trace(args, layers...)
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case *topology != "":
			return traceTopology(cmd, args)
		case *component != "":
			return errors.New("--component needs --topology")
		}
		return trace(args,
			config.Layer{Origin: "default", Values: config.Defaults()},
			config.Layer{Origin: cmd.Flag("config").Value.String(), Values: flags.Settings},
			config.Layer{Origin: "-c", Values: flags.Overrides},
		)
	}
	return cmd
}

func layersOf(ctx context.Context, nimbus *client.Client, name, component string) ([]config.Layer, error) {
	job, err := nimbus.Job(ctx, name)
	if err != nil {
		return nil, err
	}
	// A submitter that reads the cluster's file sends its values again.
	maps.DeleteFunc(job.Topology.Config, func(key string, value any) bool { return reflect.DeepEqual(value, job.Defaults[key]) })
	layers := []config.Layer{
		{Origin: "default", Values: config.Defaults().OfTopology()},
		{Origin: "cluster", Values: config.Values(job.Defaults)},
		{Origin: "topology", Values: config.Values(job.Topology.Config)},
		{Origin: "submission", Values: config.Values(job.Overrides)},
	}
	if component == "" {
		return layers, nil
	}
	c := job.Topology.Component(component)
	if c == nil {
		return nil, fmt.Errorf(`topology %q has no component %q; "gust describe" lists them`, name, component)
	}
	return append(layers, config.Layer{Origin: "component", Values: config.Values(c.Config)}), nil
}

func settingSections(settings []config.Setting) []string {
	table := terminal.NewTable("KEY", "ORIGIN", "VALUE")
	for _, s := range settings {
		value, _ := json.Marshal(s.Value)
		if s.Ignored {
			s.Origin += " (ignored)"
		}
		table.Add(s.Key, s.Origin, runewidth.Truncate(string(value), 200, "…"))
	}
	return []string{table.String()}
}
