// Package submit sends a topology to a cluster. It serves "gust submit", and the
// command "submit" that every program has for itself.
package submit

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/cmd/internal/terminal"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/registry"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/bundle"
	"github.com/gust-stream/gust/internal/java"
)

// A Source is what to submit: a program with its arguments, or a topology of shell
// and registered components.
type Source struct {
	Program string
	// Args are passed to the program, and to --worker-binary.
	Args     []string
	Topology spec.Topology
	// Resources is the folder of the topology's resources, or "".
	Resources string
	// Archive is a jar that takes the place of Resources, and comes first on the class path.
	Archive string
	// Jars are files for the class path of the topology's Java components.
	Jars []string
	// Components, if set, builds Topology, so that a replacement can be checked against the stored state.
	Components *registry.Registry
}

// Options are the flags of a submit command.
type Options struct {
	cmd                             *cobra.Command
	name, workerBinary              string
	workers                         int
	replace, inactive, noWait, json bool
	noCheck                         bool
}

// NewOptions adds the flags to a command.
func NewOptions(cmd *cobra.Command) *Options {
	o, set := NewJarOptions(cmd), cmd.Flags()
	set.StringVar(&o.workerBinary, "worker-binary", "", "run this `file` on the cluster: the same program, built for its platform")
	set.BoolVar(&o.noCheck, "no-check", false, "with --replace, leave the check of the stored state to the workers, after the old version has stopped")
	set.BoolVar(&o.json, "json", false, "print the topology's id, name and revision as JSON")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w (the application's own flags go after --)", err)
	})
	return o
}

// NewJarOptions adds only the flags that also apply to a Java program.
func NewJarOptions(cmd *cobra.Command) *Options {
	o, set := &Options{cmd: cmd}, cmd.Flags()
	set.StringVar(&o.name, "name", "", "the topology's `name` in the cluster (default its own)")
	set.IntVarP(&o.workers, "workers", "n", 0, "run in `N` processes (default topology.workers, or 1)")
	set.BoolVar(&o.replace, "replace", false, "take the place of the topology with this name, and keep its state")
	set.BoolVar(&o.inactive, "inactive", false, "start with the spouts stopped")
	set.BoolVar(&o.noWait, "no-wait", false, "return once Nimbus has stored it, before it runs")
	return o
}

// Name returns --name, or "".
func (o *Options) Name() string { return o.name }

// Replace reports whether --replace was given.
func (o *Options) Replace() bool { return o.replace }

// Run submits, and waits until the topology runs. Settings are those of --config
// and -c, and overrides those of -c alone.
func (o *Options) Run(ctx context.Context, cmd *cobra.Command, source Source, settings, overrides config.Values) error {
	log := cmd.ErrOrStderr()
	nimbus, err := client.FromConfig(settings)
	if err != nil {
		return err
	}
	defer nimbus.Close()
	// Fail early, before the program prints a token that nobody will need.
	if _, err := nimbus.List(ctx); err != nil {
		return Explain(nimbus, err)
	}
	if cmd.Flags().Changed("data-dir") {
		_, _ = fmt.Fprintln(log, "warning: --data-dir does nothing here: a cluster keeps a topology's state in its blob store")
	}
	submission, err := o.Prepare(ctx, source, settings, overrides)
	if err != nil {
		return err
	}
	receipt, err := o.Send(ctx, nimbus, submission, source)
	if err != nil {
		return err
	}
	Warn(log, receipt, settings)
	return o.Report(ctx, nimbus, receipt, cmd.OutOrStdout())
}

// Send uploads a source's files, and submits them with what [Options.Prepare] has made of it.
func (o *Options) Send(ctx context.Context, nimbus *client.Client, s protocol.Submission, source Source) (none protocol.Receipt, err error) {
	if s.Program, err = uploadFile(ctx, nimbus, cmp.Or(o.workerBinary, source.Program)); err != nil {
		return none, err
	}
	if source.Archive != "" {
		s.Archive, err = uploadFile(ctx, nimbus, source.Archive)
	} else {
		s.Archive, err = uploadResources(ctx, nimbus, source.Resources)
	}
	if err != nil {
		return none, err
	}
	for _, jar := range source.Jars {
		location, err := uploadFile(ctx, nimbus, jar)
		if err != nil {
			return none, err
		}
		s.Jars = append(s.Jars, location)
	}
	return nimbus.Submit(ctx, s)
}

// Report waits until a topology runs, unless --no-wait was given, and says so on out.
func (o *Options) Report(ctx context.Context, nimbus *client.Client, receipt protocol.Receipt, out io.Writer) (err error) {
	outcome := "is submitted"
	if !o.noWait {
		if outcome, err = Await(ctx, nimbus, receipt, o.cmd.ErrOrStderr()); err != nil {
			return err
		}
	}
	if o.json {
		return json.NewEncoder(out).Encode(receipt)
	}
	_, err = fmt.Fprintln(out, terminal.Safe(receipt.Name), outcome)
	return err
}

// Prepare returns a source's topology with the flags applied. Only a replacement needs the cluster, to be checked against its state.
func (o *Options) Prepare(ctx context.Context, source Source, settings, overrides config.Values) (s protocol.Submission, err error) {
	if o.cmd.Flags().Changed("workers") {
		overrides = config.Values{"topology.workers": o.workers}.Over(overrides)
	}
	q := Question{Name: o.name, Settings: spec.Config(settings), Overrides: spec.Config(overrides), Check: o.replace && !o.noCheck}
	a := Answer{Topology: source.Topology, Settings: q.Settings, Overrides: q.Overrides}
	if source.Program != "" {
		if a, err = ask(ctx, source.Program, source.Args, q, o.cmd.ErrOrStderr()); err != nil {
			return s, err
		}
	}
	s = protocol.Submission{Topology: a.Topology, Args: source.Args, Inactive: o.inactive, Replace: o.replace}
	s.Topology.Name = cmp.Or(o.name, s.Topology.Name)
	s.Topology.Config = spec.Merge(spec.Config(config.Values(a.Settings).OfTopology()), s.Topology.Config)
	s.Overrides = spec.Merge(spec.Config(config.Values(a.Overrides).OfTopology()), spec.Config{
		"drpc.servers": a.Overrides["drpc.servers"], "drpc.invocations.port": a.Overrides["drpc.invocations.port"],
	})
	if java.Used(s.Topology) {
		s.Overrides = java.OfTopology(config.Values(a.Overrides))
	}
	if a.Refusal != "" {
		return s, refused(s.Topology.Name, a.Refusal)
	}
	if q.Check && source.Components != nil {
		if err := checkBuilt(ctx, s, source, settings, o.cmd.ErrOrStderr()); err != nil {
			return s, err
		}
	}
	s.Dir, err = os.Getwd()
	return s, err
}

func uploadFile(ctx context.Context, nimbus *client.Client, path string) (string, error) {
	if path == "" {
		return "", nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	return nimbus.Upload(ctx, file)
}

func uploadResources(ctx context.Context, nimbus *client.Client, folder string) (string, error) {
	if folder == "" {
		return "", nil
	}
	r, w := io.Pipe()
	defer func() { _ = r.Close() }()
	go func() { w.CloseWithError(bundle.Write(w, folder)) }()
	return nimbus.Upload(ctx, r)
}
