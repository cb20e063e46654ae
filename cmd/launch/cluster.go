package launch

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/cmd/internal/member"
	"github.com/gust-stream/gust/cmd/internal/submit"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/registry"
	"github.com/gust-stream/gust/core/spec"
)

// join fills the flags of a worker. They come from Nimbus, since a file that
// --config names may not be on this machine.
func (f *Flags) join() (err error) {
	if f.member, err = member.Join(); err == nil {
		f.Mode, f.Name, f.Settings = Working, f.member.Job().Topology.Name, f.member.Settings()
	}
	return err
}

// readSubmitterFlags adds the submitter's flags, if this process was started to describe its topology.
func (f *Flags) readSubmitterFlags() error {
	q, err := submit.Asked()
	if q == nil || err != nil {
		return err
	}
	if f.DataDir != "" {
		return usageError{errors.New("--data-dir is for local runs: a cluster keeps a topology's state in its blob store")}
	}
	f.Mode, f.Name, f.checkState = Submitting, q.Name, q.Check
	f.Overrides = f.Overrides.Over(config.Values(q.Overrides))
	f.Settings = f.Overrides.Over(f.Settings.Over(config.Values(q.Settings)))
	return nil
}

// enterCluster does nothing in a local run. In the other modes it ends the process, or returns an error.
func (f *Flags) enterCluster(ctx context.Context, topology *core.Topology) (err error) {
	if f.Mode == Local { // The program may have made its Flags without NewFlags.
		if member.Supervised() {
			err = f.join()
		} else {
			err = f.readSubmitterFlags()
		}
	}
	switch {
	case err != nil || f.Mode == Local:
		return err
	case f.Mode == Submitting:
		return f.describe(ctx, topology)
	}
	f.work(ctx, topology)
	return nil
}

// describe hands the topology to the submitter, and ends the process.
func (f *Flags) describe(ctx context.Context, topology *core.Topology) error {
	for key, value := range f.Overrides {
		topology.Set(key, value)
	}
	plain, err := spec.Of(topology)
	if err != nil {
		return err
	}
	answer := submit.Answer{Topology: plain, Settings: spec.Config(f.Settings), Overrides: spec.Config(f.Overrides)}
	if f.checkState {
		if refusal := submit.CheckState(ctx, topology, cmp.Or(f.Name, topology.Name()), f.Settings, os.Stderr); refusal != nil {
			answer.Refusal = refusal.Error()
		}
	}
	if err := submit.Reply(answer); err != nil {
		return err
	}
	os.Exit(0)
	return nil
}

// work serves as a worker, and ends the process.
func (f *Flags) work(ctx context.Context, topology *core.Topology) {
	paceCollector()
	ctx, _, _ = Interrupts(ctx)
	member.Exit(f.member.Serve(ctx, topology))
}

// Work serves as the worker of a topology that was submitted as data, by a YAML
// file or a Thrift client, with the components of a registry. It returns only
// with an error.
func Work(ctx context.Context, components *registry.Registry, flags *Flags) error {
	if flags.Mode != Working {
		return errors.New("only a Supervisor starts a worker")
	}
	topology, err := components.Build(flags.member.Job().Topology, flags.member.Resources())
	if err == nil {
		flags.work(ctx, topology)
	}
	return err
}

// selfSubmit marks the command that submitCommand returns.
const selfSubmit = "gust.submit"

// submitCommand lets a program submit itself.
func submitCommand(root *cobra.Command, flags *Flags) *cobra.Command {
	cmd := &cobra.Command{
		Use:         "submit [-- ARGS]",
		Short:       "Run on a cluster, with the arguments of a local run",
		Example:     "  " + root.Name() + " submit --workers 2 -c nimbus.seeds=HOST",
		Annotations: map[string]string{selfSubmit: ""},
	}
	options := submit.NewOptions(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, _, release := Interrupts(cmd.Context())
		defer release()
		self, err := os.Executable()
		if err != nil {
			return err
		}
		return options.Run(ctx, cmd, submit.Source{Program: self, Args: args}, flags.Settings, flags.Overrides)
	}
	return cmd
}

// adjustSubmitCommand removes the added "submit" command if the program has its own. If the program
// has no other commands, it keeps cobra from treating the program as one with subcommands.
func adjustSubmitCommand(root *cobra.Command) {
	var added *cobra.Command
	taken := false
	for _, cmd := range root.Commands() {
		if _, ok := cmd.Annotations[selfSubmit]; ok {
			added = cmd
		} else if cmd.Name() == "submit" {
			taken = true
		}
	}
	switch {
	case added != nil && taken:
		root.RemoveCommand(added)
	case added != nil && len(root.Commands()) == 1:
		root.CompletionOptions.DisableDefaultCmd = true
		if root.Args == nil { // Otherwise cobra would treat an argument as a misspelt command.
			root.Args = cobra.ArbitraryArgs
		}
	}
}
