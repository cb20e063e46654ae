package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gust-stream/gust/cmd/internal/submit"
	"github.com/gust-stream/gust/cmd/internal/terminal"
	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/flux"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/java"
)

// yamlFlags give the values of a YAML file's placeholders, and its jars.
type yamlFlags struct {
	set     *pflag.FlagSet
	common  *launch.Flags
	options flux.Options
	vars    []string
}

func newYAMLFlags(cmd *cobra.Command, common *launch.Flags) *yamlFlags {
	set := pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)
	y := &yamlFlags{set: set, common: common}
	set.StringArrayVar(&y.vars, "var", nil, "give a YAML file's ${name} a value, as `name=value`; may be repeated")
	set.StringVarP(&y.options.Filter, "filter", "f", "", "take values of ${name} from this properties `file`")
	set.BoolVar(&y.options.Env, "env-filter", false, "let ${ENV-NAME} stand for an environment variable")
	set.StringSliceVar(&y.options.Jars, "jars", nil, "take a YAML file's Java classes from these `files`, with commas between them")
	cmd.Flags().AddFlagSet(set)
	return y
}

func (y *yamlFlags) load(path string) (*flux.File, error) {
	y.options.Vars, y.options.Defaults, y.options.Overrides = map[string]string{}, y.common.Settings, y.common.Overrides
	for _, pair := range y.vars {
		name, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, fmt.Errorf("--var %q: want name=value", pair)
		}
		y.options.Vars[strings.TrimSpace(name)] = value
	}
	file, err := flux.Load(path, launch.Registry(), y.options)
	if err != nil {
		return nil, err
	}
	for _, warning := range file.Warnings {
		slog.Warn(terminal.Safe(warning))
	}
	return file, y.checkDedupes(path, file.Topology)
}

// checkDedupes reports early the error that a dedupe would give when it opens. Its class cannot do that, since it does not see -c.
func (y *yamlFlags) checkDedupes(path string, t spec.Topology) error {
	guarantee := spec.Merge(y.options.Defaults, t.Config, y.options.Overrides)[core.Guarantee]
	for _, c := range t.Components {
		if c.Class == "dedupe" && guarantee != core.ExactlyOnce {
			return fmt.Errorf("%s: bolt %q: a dedupe needs %s: %s, or it would remove the replay of a failed tuple as a duplicate",
				path, c.ID, core.Guarantee, core.ExactlyOnce)
		}
	}
	return nil
}

func (y *yamlFlags) given() bool {
	return len(y.vars)+len(y.options.Jars) > 0 || y.options.Filter != "" || y.options.Env
}

// source reads a file for submission. args are more of these flags, from after "--".
// Call done once the source has been submitted.
func (y *yamlFlags) source(path string, args []string) (source submit.Source, done func(), err error) {
	if err := y.set.Parse(args); err != nil {
		return source, nil, err
	}
	if y.set.NArg() > 0 {
		return source, nil, strayArgument(y.set.Arg(0))
	}
	file, err := y.load(path)
	if err != nil {
		return source, nil, err
	}
	for _, c := range file.Topology.Components {
		if c.Class == "stdin" {
			return source, nil, fmt.Errorf("%s: spout %q: a cluster's workers have no standard input: use file-source or kafka-source", path, c.ID)
		}
	}
	if java.Used(file.Topology) {
		source.Jars = file.Jars
	}
	source.Components = launch.Registry()
	done, err = withJarResources(file)
	source.Args, source.Topology, source.Resources = []string{workerName}, file.Topology, file.Resources
	return source, done, err
}

func strayArgument(arg string) error {
	return fmt.Errorf("a YAML file takes no argument %q: use --var name=value", arg)
}

// runYAML runs a file's topology. At the end it logs the number of dead letters, since the log names only the first few.
func runYAML(ctx context.Context, file *flux.File, flags *launch.Flags) (err error) {
	remove, err := withJarResources(file)
	if err != nil {
		return err
	}
	defer remove()
	stop, err := prepareJava(file, flags)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stop()) }()
	topology, err := launch.Registry().Build(file.Topology, file.Resources)
	if err != nil {
		return err
	}
	flags.Console = true
	running, err := launch.Start(ctx, topology, flags)
	if err != nil {
		return err
	}
	err = running.Wait()
	counts := running.Status().Components
	for _, c := range file.Topology.Components {
		if n := counts[c.ID].Rejected; n > 0 {
			slog.Warn("some tuples became dead letters", "component", c.ID, "tuples", n)
		}
	}
	return errors.Join(err, running.Close())
}
