package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/gust-stream/gust/cmd/internal/jar"
	"github.com/gust-stream/gust/cmd/internal/submit"
	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/internal/java"
	"github.com/gust-stream/gust/internal/jsonlog"
)

type jarFlags struct {
	program               jar.Program
	local, check, install bool
	ttl                   uint32
	repository            string
}

func jarCommand(flags *launch.Flags) *cobra.Command {
	f := &jarFlags{}
	cmd := &cobra.Command{
		Use:   "jar [flags] FILE.jar CLASS [ARGS]",
		Short: "Run a Java program that was built for Storm",
		Long: `Run the main method of a Java program that was built for Storm, as "storm jar" does.
The topologies that it submits go to the cluster, and each is waited for until it runs.

It needs Java 17 or later, and Storm's libraries from $STORM_HOME or from --install.

ARGS go to the program. As with Storm, -c, --config, --jars and --local-ttl are
Gust's there too, until a "--". $STORM_JAR_JVM_OPTS has options for the program's JVM.`,
		Example: `  gust jar --install
  gust jar --check app.jar com.example.Main
  gust jar --local app.jar com.example.Main words.txt
  gust jar --workers 2 app.jar com.example.Main words.txt -c nimbus.seeds=master`,
		Args: f.parse,
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return []string{"jar"}, cobra.ShellCompDirectiveFilterFileExt
			}
			return nil, cobra.ShellCompDirectiveDefault
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := f.run(cmd, flags)
			if status, ok := errors.AsType[jar.Exit](err); ok {
				os.Exit(int(status))
			}
			return err
		},
	}
	f.program.Options = submit.NewJarOptions(cmd)
	set := cmd.Flags()
	set.SetInterspersed(false)
	set.StringSliceVar(&f.program.Jars, "jars", nil, "add these `jars`, with commas between, to the class path of the program and its topologies")
	set.BoolVar(&f.local, "local", false, `run the topologies on a cluster in this process, as "storm local" does`)
	set.Uint32Var(&f.ttl, "local-ttl", 20, "with --local, go on for this many `seconds` after main has returned; 0 means until Ctrl-C")
	set.BoolVar(&f.check, "check", false, "run no topology, but list what Gust cannot run in each")
	set.BoolVar(&f.install, "install", false, "fetch Storm's libraries, once for this user")
	set.StringVar(&f.repository, "repository", java.Central, "with --install, fetch from the Maven repository at this `URL`")
	set.String("artifacts", "", "")
	_ = set.MarkHidden("artifacts") // The flag exists only so that it can be refused with advice.
	return cmd
}

// lateFlags maps the flags that "storm jar" also takes after the class to their names in Gust.
var lateFlags = map[string]string{"-c": "set", "--config": "config", "--jars": "jars", "--local-ttl": "local-ttl", "--artifacts": "artifacts"}

// parse takes Gust's flags from among the arguments. It runs before the settings are loaded.
func (f *jarFlags) parse(cmd *cobra.Command, args []string) (err error) {
	set, p := cmd.Flags(), &f.program
	if len(args) > 0 {
		if err := set.Parse(args[1:]); err != nil { // These are the flags between the jar and the class.
			return err
		}
		p.Jar, args = args[0], set.Args()
	}
	if len(args) > 0 {
		p.Class = args[0]
		if p.Args, err = takeLateFlags(args[1:], set.Set); err != nil {
			return err
		}
	}
	p.Jars = slices.DeleteFunc(p.Jars, func(path string) bool { return path == "" })
	switch {
	case set.Changed("artifacts"):
		return errors.New(`--artifacts is not supported: fetch the jars with "mvn dependency:copy-dependencies", and name them with --jars`)
	case f.install && (p.Jar != "" || f.local || f.check):
		return errors.New("--install runs no program: give it alone")
	case f.install:
		return nil
	case set.Changed("repository"):
		return errors.New("--repository is for --install")
	case f.local && f.check:
		return errors.New("give either --local or --check")
	case p.Class == "":
		return errors.New("name a jar, and the class that has its main method")
	}
	return nil
}

// takeLateFlags sets the flags that it finds in args, and returns the rest.
func takeLateFlags(args []string, set func(name, value string) error) (rest []string, _ error) {
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			return append(rest, args[i+1:]...), nil
		}
		flag, value, joined := strings.Cut(args[i], "=")
		if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		// A -c with no setting after it can only be the program's.
		if lateFlags[flag] == "" || flag == "-c" && !strings.Contains(value, "=") {
			rest = append(rest, args[i])
			continue
		}
		if !joined {
			i++
		}
		if i == len(args) {
			return nil, fmt.Errorf(`%s needs a value; if it is the program's own flag, put "--" before it`, flag)
		}
		if err := set(lateFlags[flag], value); err != nil {
			return nil, err
		}
	}
	return rest, nil
}

func (f *jarFlags) run(cmd *cobra.Command, flags *launch.Flags) error {
	first, second, release := launch.Interrupts(cmd.Context())
	defer release()
	p := f.program
	p.Settings, p.Overrides, p.Log = flags.Settings, flags.Overrides, cmd.ErrOrStderr()
	if !f.local && flags.DataDir != "" {
		cmd.PrintErrln("warning: --data-dir does nothing without --local")
	}
	switch {
	case f.install:
		return installLibraries(first, cmd, f.repository)
	case f.check:
		return jar.Check(first, p, launch.Registry().Complete, cmd.OutOrStdout())
	case !f.local:
		return jar.Submit(first, second, p)
	}
	if !cmd.Flags().Changed("log-level") { // The daemons' info logs would hide the program's own output.
		if jsonlog.IsDefault() {
			slog.SetDefault(jsonlog.New(os.Stderr, slog.LevelWarn))
		}
		slog.SetLogLoggerLevel(slog.LevelWarn)
	}
	start := func(ctx context.Context, group *errgroup.Group, settings config.Values) (string, error) {
		dev, err := startDev(ctx, group, settings)
		return dev.console, err
	}
	return jar.Local{Start: start, DataDir: flags.DataDir, TTL: time.Duration(f.ttl) * time.Second}.Run(first, second, p)
}

func installLibraries(ctx context.Context, cmd *cobra.Command, repository string) error {
	dir, err := java.InstallDir()
	if err != nil {
		return err
	}
	fetched, err := java.Install(ctx, repository, dir, func(name string) { cmd.PrintErrln("fetching", name) })
	if err != nil {
		return err
	}
	verb := "are now"
	if fetched == 0 {
		verb = "are already"
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "The libraries of Storm %s %s in %s\n", java.StormVersion, verb, dir)
	return err
}
