package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/cmd/internal/submit"
	"github.com/gust-stream/gust/cmd/internal/terminal"
	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/deadletter"
	"github.com/gust-stream/gust/internal/inspect"
	"github.com/gust-stream/gust/storage/blob"
)

const (
	replayPoll = 200 * time.Millisecond
	// replayPatience is how long the command waits before it says why a replay may not be moving.
	replayPatience = 10 * time.Second
)

// A letterPlace is where a topology's dead letters are.
type letterPlace struct {
	deadletter.Source
	workers func() []inspect.Worker
	// stopped reports whether it is certain that nothing runs the topology.
	stopped func() bool
}

func lettersCommand(flags *launch.Flags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dead-letters NAME|FOLDER",
		Short: "Print a topology's latest dead letters, or replay them",
		Long: `Print a topology's latest dead letters as JSON Lines, newest first. It need not be running.
Give its name on the cluster, or else a path with a slash or a dot: a --data-dir, or a checkpoint
store (a folder or an s3:// URL).

Once their cause is fixed, --replay sends all of them to the components that rejected them.
Those that succeed leave the list. The topology does the work, so it goes on if the command is
interrupted, and it is safe to run the command again. A topology that is stopped does it when it starts.`,
		Example: `  gust dead-letters logs -n 100
  gust dead-letters logs --component parse --replay
  gust dead-letters ./data --replay`,
		Args: cobra.MaximumNArgs(1),
	}
	limit := cmd.Flags().Uint16P("count", "n", 10, "print `N`, at most 1000")
	component := cmd.Flags().String("component", "", "take only those of the component with this `id`")
	replay := cmd.Flags().Bool("replay", false, "send them through again, and wait for the outcome")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 && flags.DataDir != "" {
			args = []string{filepath.Clean(flags.DataDir) + "/"}
		}
		switch {
		case len(args) != 1:
			return errors.New(`name one topology or folder; "gust list" shows the topologies`)
		case *replay && cmd.Flags().Changed("count"):
			return errors.New("--replay takes all dead letters, so it cannot have -n")
		}
		ctx, _, release := launch.Interrupts(cmd.Context())
		defer release()
		return withLetterPlace(ctx, flags, args[0], func(place letterPlace) error {
			if *replay {
				return replayLetters(ctx, cmd, place, *component)
			}
			return printLetters(ctx, cmd, place, *component, int(*limit))
		})
	}
	return cmd
}

// withLetterPlace tells a path from a name by the slash or the dot, which no topology's name has.
func withLetterPlace(ctx context.Context, flags *launch.Flags, where string, use func(letterPlace) error) error {
	if strings.ContainsAny(where, "/.") {
		place, err := lettersAt(where)
		if err != nil {
			return err
		}
		return use(place)
	}
	nimbus, err := client.FromConfig(flags.Settings)
	if err != nil {
		return err
	}
	defer nimbus.Close()
	return submit.Explain(nimbus, use(letterPlace{
		Source: nimbus.DeadLetters(where),
		workers: func() []inspect.Worker {
			_, workers, _ := lookUp(ctx, flags, nimbus, where) // Nimbus's first error says enough.
			return workers
		},
		stopped: func() bool {
			_, err := nimbus.Describe(ctx, where)
			return errors.Is(err, protocol.NotAlive)
		},
	}))
}

// lettersAt opens a data folder or a store.
func lettersAt(path string) (letterPlace, error) {
	place := letterPlace{workers: func() []inspect.Worker { return nil }, stopped: func() bool { return false }}
	exists := func(name string) bool {
		_, err := os.Stat(filepath.Join(path, name))
		return err == nil
	}
	switch {
	case strings.Contains(path, "://"), exists("checkpoints"), exists(deadletter.Folder):
	case exists("store"):
		lock := filepath.Join(path, "gust.lock")
		path, place.stopped = filepath.Join(path, "store"), func() bool { return isUnlocked(lock) }
	default:
		return place, fmt.Errorf("%s is not a data folder with a store, nor a checkpoint store", path)
	}
	store, err := blob.Open(path)
	place.Source = deadletter.Store{Blobs: store}
	return place, err
}

// isUnlocked reports whether no run holds a data folder's lock.
func isUnlocked(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	locked, err := lock.TryRLock()
	_ = lock.Unlock()
	return locked || errors.Is(err, os.ErrNotExist)
}

func printLetters(ctx context.Context, cmd *cobra.Command, place letterPlace, component string, limit int) error {
	listing, err := inspect.DeadLetters(ctx, place, place.workers, component, limit)
	for _, letter := range listing.Letters {
		err = errors.Join(err, printJSON(letter))
	}
	switch {
	case len(listing.Letters) > 0 || err != nil:
	case component != "":
		cmd.PrintErrf("There are no dead letters of %q.\n", component)
	default:
		cmd.PrintErrln("There are no dead letters.")
	}
	return err
}

func replayLetters(ctx context.Context, cmd *cobra.Command, place letterPlace, component string) error {
	if _, err := place.RequestReplay(ctx, component); err != nil {
		return err
	}
	patience := time.After(replayPatience)
	for {
		// The run is checked first. One that ends in between has then stored its outcome.
		stopped := place.stopped()
		listing, err := place.List(ctx, "", 0)
		replay := listing.Replay
		switch {
		case err != nil:
			return fmt.Errorf("the replay is requested and goes on, but its outcome is not known: %w", err)
		case replay == nil || replay.Component != component:
			return errors.New("a request for another component has replaced this replay; the dead letters that it had not reached are still listed")
		case replay.Ended():
			return reportReplay(replay)
		case stopped:
			return printResult("The replay is requested. The topology is not running, and does it when it next starts.")
		}
		select {
		case <-time.After(replayPoll):
		case <-patience:
			cmd.PrintErrln(replayProgress(replay), "It goes on if you interrupt this command.")
			patience = time.After(replayPatience)
		case <-ctx.Done():
			return errors.New("interrupted; the replay is requested and goes on")
		}
	}
}

func replayProgress(r *deadletter.Replay) string {
	if r.State == deadletter.Waiting {
		return "The replay has not begun. It needs a running topology that is built with this release of Gust."
	}
	return fmt.Sprintf("The replay is running: %d replayed and %d kept so far.", r.Replayed, r.Kept)
}

// reportReplay returns an error if any dead letter is left or was late, so that a script can tell.
func reportReplay(r *deadletter.Replay) error {
	if err := printResult(fmt.Sprintf("Dead letters replayed: %d. Kept: %d.", r.Replayed, r.Kept)); err != nil {
		return err
	}
	var faults []error
	for _, problem := range r.Problems() {
		faults = append(faults, errors.New(terminal.Safe(problem)))
	}
	if r.State == deadletter.Failed {
		faults = append(faults, fmt.Errorf("the replay has stopped, and the rest stay dead letters: %s", terminal.Safe(r.Error)))
	}
	return errors.Join(faults...)
}
