package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/cmd/internal/submit"
	"github.com/gust-stream/gust/cmd/internal/terminal"
	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/internal/jsonlog"
)

// withNimbus makes a command's RunE from a function that calls Nimbus.
func withNimbus(flags *launch.Flags, run func(context.Context, *client.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx, _, release := launch.Interrupts(cmd.Context())
		defer release()
		nimbus, err := client.FromConfig(flags.Settings)
		if err != nil {
			return err
		}
		defer nimbus.Close()
		return submit.Explain(nimbus, run(ctx, nimbus, args))
	}
}

// oneName accepts a topology's name, and nothing else.
func oneName(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New(`name one topology; "gust list" shows them`)
	}
	return nil
}

func report(name, outcome string) error {
	_, err := fmt.Println(terminal.Safe(name), outcome)
	return err
}

// waitFlag is Storm's -w, in seconds. It also takes a duration such as 2m.
type waitFlag time.Duration

func addWaitFlag(cmd *cobra.Command) *time.Duration {
	wait := protocol.DefaultWait
	cmd.Flags().VarP((*waitFlag)(&wait), "wait", "w", "wait at most this long for what is in flight (default the message time-out)")
	return &wait
}

func (w *waitFlag) Type() string   { return "seconds" }
func (w *waitFlag) String() string { return "" }

func (w *waitFlag) Set(text string) error {
	d, err := time.ParseDuration(text)
	if err != nil {
		d, err = time.ParseDuration(text + "s")
	}
	if err != nil || d < 0 {
		return errors.New("want a number of seconds, 0 or more")
	}
	*w = waitFlag(d)
	return nil
}

func killCommand(flags *launch.Flags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kill NAME…",
		Short: "Drain topologies and end their workers",
		Long: `Stop a topology's spouts, let what is in flight complete, and end its workers.

Its state stays: submit the same name to resume, or remove it with "gust purge".`,
		Example: "  gust kill trending -w 10",
		Args:    func(cmd *cobra.Command, args []string) error { return oneName(cmd, args[:min(len(args), 1)]) },
	}
	wait := addWaitFlag(cmd)
	noWait := cmd.Flags().Bool("no-wait", false, "return before its workers have ended")
	cmd.RunE = withNimbus(flags, func(ctx context.Context, nimbus *client.Client, names []string) (faults error) {
		for _, name := range names {
			id, err := nimbus.Kill(ctx, name, *wait)
			if err == nil && !*noWait {
				err = submit.Wait(ctx, nimbus, cmd.ErrOrStderr(), "gust list", func() error { return nimbus.AwaitGone(ctx, name, id) })
			}
			if err == nil {
				err = report(name, "is killed")
			}
			faults = errors.Join(faults, err)
		}
		return faults
	})
	return cmd
}

func purgeCommand(flags *launch.Flags) *cobra.Command {
	return &cobra.Command{
		Use:     "purge NAME",
		Short:   "Delete the state and dead letters that a killed topology left",
		Example: "  gust kill trending && gust purge trending",
		Args:    oneName,
		RunE: withNimbus(flags, func(ctx context.Context, nimbus *client.Client, args []string) error {
			if err := nimbus.RemoveState(ctx, args[0]); err != nil {
				return err
			}
			return report(args[0], "has no state any more")
		}),
	}
}

func activateCommand(flags *launch.Flags, active bool) *cobra.Command {
	verb, short, outcome := "activate", "Start a topology's spouts", "is active"
	if !active {
		verb, short, outcome = "deactivate", "Stop a topology's spouts; its bolts and queries keep running", "is inactive"
	}
	return &cobra.Command{
		Use:     verb + " NAME",
		Short:   short,
		Example: "  gust " + verb + " trending",
		Args:    oneName,
		RunE: withNimbus(flags, func(ctx context.Context, nimbus *client.Client, args []string) error {
			if err := nimbus.SetActive(ctx, args[0], active); err != nil {
				return err
			}
			var d protocol.Description
			err := submit.Wait(ctx, nimbus, jsonlog.Stderr(), "gust describe "+args[0], func() (err error) {
				d, err = nimbus.Describe(ctx, args[0])
				return err
			})
			// Wait until the workers have applied the change, if they can.
			if err == nil && len(d.Workers) > 0 && d.Failure == "" {
				_, err = submit.Await(ctx, nimbus, protocol.Receipt{ID: d.ID, Name: d.Name, Revision: d.Revision}, jsonlog.Stderr())
			}
			if err != nil {
				return err
			}
			return report(args[0], outcome)
		}),
	}
}

func rebalanceCommand(flags *launch.Flags) *cobra.Command {
	var change protocol.Rebalance
	var parallelism []string
	cmd := &cobra.Command{
		Use:   "rebalance NAME",
		Short: "Change a topology's workers, parallelism or settings, keeping its state",
		Long: `Change a topology's workers, parallelism or settings, and wait until it runs again.

Keyed state follows its keys. Settings of the topology that -c gives replace its own.
With no flags, it spreads the topology over the machines that there are now.`,
		Example: "  gust rebalance trending -n 4 -e count=8 -e parse=4",
		Args: func(cmd *cobra.Command, args []string) (err error) {
			if cmd.Flags().Changed("workers") && change.Workers < 1 {
				return errors.New("--workers must be 1 or more")
			}
			change.Parallelism, err = parseParallelism(parallelism)
			return errors.Join(oneName(cmd, args), err)
		},
	}
	wait := addWaitFlag(cmd)
	cmd.Flags().IntVarP(&change.Workers, "workers", "n", 0, "run in `N` processes")
	cmd.Flags().StringArrayVarP(&parallelism, "executor", "e", nil, "give a component this many tasks, as `COMPONENT=N`; may be repeated")
	noWait := cmd.Flags().Bool("no-wait", false, "return once Nimbus has stored the change")
	cmd.RunE = withNimbus(flags, func(ctx context.Context, nimbus *client.Client, args []string) error {
		change.Name, change.Wait, change.Overrides = args[0], *wait, spec.Config(flags.Overrides.OfTopology())
		receipt, err := nimbus.Rebalance(ctx, change)
		if err != nil {
			return err
		}
		submit.Warn(cmd.ErrOrStderr(), receipt, flags.Settings)
		outcome := "is rebalancing"
		if !*noWait {
			if outcome, err = submit.Await(ctx, nimbus, receipt, cmd.ErrOrStderr()); err != nil {
				return err
			}
		}
		return report(args[0], outcome)
	})
	return cmd
}

func parseParallelism(pairs []string) (map[string]int, error) {
	tasks := map[string]int{}
	for _, pair := range pairs {
		cut := strings.LastIndex(pair, "=")
		n, err := strconv.Atoi(pair[cut+1:])
		if cut < 1 || err != nil || n < 1 {
			return nil, fmt.Errorf("-e %q: want COMPONENT=N, with N of 1 or more", pair)
		}
		tasks[pair[:cut]] = n
	}
	return tasks, nil
}
