package launch

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"

	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/cmd/internal/member"
	"github.com/gust-stream/gust/cmd/internal/terminal"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/internal/java"
	"github.com/gust-stream/gust/internal/jsonlog"
)

// A Mode is why a program was started.
type Mode int

const (
	// Local runs the topology in this process.
	Local Mode = iota
	// Submitting only builds the topology, so that it can be sent to a cluster.
	Submitting
	// Working serves as one of the topology's workers in a cluster.
	Working
)

// Flags holds the flags that every command takes.
type Flags struct {
	// Mode is Local unless a cluster is involved. In the other modes, a program must
	// only build its topology. For example, it must not bind a port.
	Mode Mode
	// Name is the topology's name in the cluster, or "" if it keeps its own.
	Name string
	// Settings are --config and -c, merged. In a worker they are the submitted
	// topology's configuration, over the cluster's.
	Settings config.Values
	// Overrides are -c alone.
	Overrides config.Values
	// DataDir is --data-dir, or "" if nothing should outlast the run.
	DataDir string
	// Console makes a local run serve the console, at ui.host and ui.port. The program
	// sets it. [Main] does so if the command line has -c ui.port.
	Console bool

	// member is set in the mode Working.
	member *member.Member
	// checkState is set in the mode Submitting, if a replacement must be checked against the stored state.
	checkState bool
}

// settingsOf returns the DRPC settings that a topology runs with.
func (f *Flags) settingsOf(topology *core.Topology) config.Values {
	settings := config.Values{}
	maps.Copy(settings, f.Settings)
	for _, key := range []string{
		"drpc.servers", "drpc.bind", "drpc.port", "drpc.invocations.port", "drpc.http.port",
		"drpc.request.timeout.secs", "drpc.queue.size", "drpc.max_buffer_size",
		"drpc.watch.interval.ms", "drpc.watch.max.watchers", "drpc.watch.max.watches", "drpc.watch.trusted",
	} {
		if value := topology.Config(key); value != nil {
			settings[key] = value
		}
	}
	return settings
}

// NewFlags adds the common flags to a root command and all below it, and fills
// the result before any of them runs. It also adds the command "submit", unless
// the program has its own.
func NewFlags(root *cobra.Command) *Flags {
	f := &Flags{}
	set := root.PersistentFlags()
	file := set.String("config", "", "read settings from this YAML `file`, with Storm's keys")
	overrides := set.StringArrayP("set", "c", nil, "override a setting, as `key=value`; may be repeated")
	set.StringVar(&f.DataDir, "data-dir", "", "keep state in this `folder`, and resume from it")
	open := set.Bool("allow-unauthenticated", false, "let ports with no TLS bind more than loopback: whoever reaches them can run code")
	level := set.String("log-level", "info", "log at this `level` and above: debug, info, warn or error")
	format := set.String("log-format", "text", "log in this `format`: text or json; a Supervisor's workers follow it")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := setUpLog(*level, *format); err != nil {
			return usageError{err}
		}
		if jsonlog.IsDefault() {
			root.SetErr(jsonlog.Stderr())
		}
		if member.Supervised() {
			return f.join()
		}
		if *open {
			*overrides = append(*overrides, security.OpenKey+"=true")
		}
		return f.load(cmd, *file, *overrides)
	}
	root.AddCommand(submitCommand(root, f))
	return f
}

func (f *Flags) load(cmd *cobra.Command, file string, overrides []string) (err error) {
	if f.Overrides, err = config.Load("", overrides); err != nil {
		return usageError{err}
	}
	for key := range f.Overrides {
		if config.IsSecret(key) {
			cmd.PrintErrf("warning: anyone on this machine can read arguments: put %s in the file of --config\n", terminal.Safe(key))
		}
	}
	if f.Settings, err = config.Load(file, overrides); err != nil {
		return err
	}
	check := config.Check
	if cmd.Name() == "jar" { // Storm's classes read more keys than Gust does.
		check = java.CheckSettings
	}
	warnings, err := check(f.Settings)
	for _, warning := range warnings {
		cmd.PrintErrln("warning:", terminal.Safe(warning))
	}
	if err != nil {
		return err
	}
	return f.readSubmitterFlags()
}

// A usageError is a mistake in the command line.
type usageError struct{ error }

// Execute runs a root command, prints its error if it has one, and ends the process. The exit
// status is 0 for success, 2 for a wrong command line, 130 for a run that a second interrupt
// stopped, and 1 for any other error.
func Execute(root *cobra.Command) {
	root.SilenceErrors, root.SilenceUsage = true, true
	parsed := false
	prepare := root.PersistentPreRunE
	root.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		parsed = true
		if prepare == nil {
			return nil
		}
		return prepare(cmd, args)
	}
	adjustSubmitCommand(root)
	cmd, err := root.ExecuteC()
	if member.Supervised() {
		member.Exit(err)
	}
	if err == nil {
		os.Exit(0)
	}
	if jsonlog.IsDefault() {
		slog.Error("stopped", "cause", err)
	} else {
		fmt.Fprintf(os.Stderr, "%s: %s\n", root.Name(), terminal.Safe(err.Error()))
	}
	switch {
	case !parsed || errors.As(err, new(usageError)):
		_, _ = fmt.Fprintf(jsonlog.Stderr(), "See '%s --help'.\n", cmd.CommandPath())
		os.Exit(2)
	case errors.Is(err, ErrStopped):
		os.Exit(130)
	}
	os.Exit(1)
}
