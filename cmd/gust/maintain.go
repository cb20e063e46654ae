package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/cmd/internal/submit"
	"github.com/gust-stream/gust/cmd/internal/terminal"
	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core/nimbus/client"
)

func drainCommand(flags *launch.Flags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain SUPERVISOR",
		Short: "Move a Supervisor's workers elsewhere, for maintenance",
		Long: `Move a Supervisor's workers elsewhere, and wait until it has none. SUPERVISOR is its
id or its host, as "gust list" shows them.

It gets no workers until --undo, even after a restart. Topologies move back to it
when you rebalance them, or if they are short of slots.`,
		Example: "  gust drain 10.0.0.7\n  gust drain 10.0.0.7 --undo",
		Args:    cobra.ExactArgs(1),
	}
	undo := cmd.Flags().Bool("undo", false, "let it have workers again")
	noWait := cmd.Flags().Bool("no-wait", false, "return once Nimbus has stored the change")
	cmd.RunE = withNimbus(flags, func(ctx context.Context, nimbus *client.Client, args []string) error {
		ids, err := nimbus.Drain(ctx, args[0], !*undo)
		switch {
		case err != nil:
			return err
		case *undo:
			return report(args[0], "takes workers again")
		case *noWait:
			return report(args[0], "is draining")
		}
		said := map[string]bool{}
		waiting := func(delay string) {
			if !said[delay] {
				said[delay] = true
				cmd.PrintErrln("waiting:", terminal.Safe(delay))
			}
		}
		err = submit.Wait(ctx, nimbus, cmd.ErrOrStderr(), "gust list", func() error { return nimbus.AwaitEmpty(ctx, ids, waiting) })
		if err != nil {
			return fmt.Errorf("%s goes on draining until --undo: %w", args[0], err)
		}
		return report(args[0], "is drained")
	})
	return cmd
}

func exportCommand(flags *launch.Flags) *cobra.Command {
	return &cobra.Command{
		Use:   "export NAME FILE",
		Short: "Save a topology's latest checkpoint to a file",
		Long: `Save a topology's latest checkpoint to a file: its state, and its sources' positions.
The topology may be running, or killed.`,
		Example: "  gust export trending trending.gust",
		Args:    cobra.ExactArgs(2),
		RunE: withNimbus(flags, func(ctx context.Context, nimbus *client.Client, args []string) error {
			file, err := renameio.NewPendingFile(args[1])
			if err != nil {
				return fmt.Errorf("cannot write %s: %w", args[1], errors.Unwrap(err))
			}
			defer func() { _ = file.Cleanup() }()
			if err := nimbus.Export(ctx, args[0], file); err != nil {
				return err
			}
			if err := file.CloseAtomicallyReplace(); err != nil {
				return err
			}
			return report(args[0], "is saved in "+terminal.Safe(args[1]))
		}),
	}
}

func importCommand(flags *launch.Flags) *cobra.Command {
	return &cobra.Command{
		Use:     "import FILE",
		Short:   "Give this cluster an exported checkpoint, for the next submission to start from",
		Example: "  gust import trending.gust && gust submit trending -- kafka://broker:9092/posts",
		Args:    cobra.ExactArgs(1),
		RunE: withNimbus(flags, func(ctx context.Context, nimbus *client.Client, args []string) error {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer func() { _ = file.Close() }()
			name, err := nimbus.Import(ctx, file)
			if err != nil {
				return fmt.Errorf("importing %s: %w", args[0], err)
			}
			return report(name, "has its state: submit it under that name")
		}),
	}
}
