package main

import (
	"bufio"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/cmd/internal/stored"
	"github.com/gust-stream/gust/cmd/internal/submit"
	"github.com/gust-stream/gust/cmd/internal/terminal"
	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/snapshot"
	"github.com/gust-stream/gust/storage/checkpoint"
)

func stateCommand(flags *launch.Flags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "state NAME|FOLDER|FILE [BOLT/STATE]",
		Short: "List or print what a topology's latest checkpoint holds",
		Long: `List the states and positions in a topology's latest checkpoint, or print one state's
entries as JSON Lines. The topology may be running, or killed.

Give its name on the cluster, or else a path with a slash or a dot: a --data-dir, a checkpoint
store (a folder or an s3:// URL), or a file from "gust export". The command needs room
for a copy of the state in the folder for temporary files.`,
		Example: `  gust state orders
  gust state orders totals/spent --key ann
  gust state ./data totals/spent -n 10`,
		Args: cobra.RangeArgs(0, 2),
	}
	key := cmd.Flags().StringArray("key", nil, "print only the entries with this key; repeat it for a key of several `fields`")
	limit := cmd.Flags().UintP("limit", "n", 0, "print at most `N` entries")
	asJSON := cmd.Flags().Bool("json", false, "print the list as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if flags.DataDir != "" {
			args = append([]string{filepath.Clean(flags.DataDir) + "/"}, args...)
		}
		switch {
		case len(args) == 0 || len(args) > 2:
			return errors.New("name one topology, folder or export")
		case len(args) == 1 && (len(*key) > 0 || *limit > 0):
			return errors.New("--key and --limit need a state: add BOLT/STATE")
		}
		ctx, _, release := launch.Interrupts(cmd.Context())
		defer release()
		out := bufio.NewWriter(cmd.OutOrStdout())
		err := withSnapshot(ctx, flags, args[0], func(s *snapshot.Snapshot) error {
			if len(args) == 1 {
				return listState(ctx, out, s, *asJSON)
			}
			return printEntries(ctx, out, s, args[1], *key, *limit)
		})
		return errors.Join(err, out.Flush())
	}
	return cmd
}

// withSnapshot opens the checkpoint at where. That is a path if it has a slash or a dot, which no topology's name has.
func withSnapshot(ctx context.Context, flags *launch.Flags, where string, use func(*snapshot.Snapshot) error) error {
	nimbus, err := client.FromConfig(flags.Settings)
	if err != nil {
		return err
	}
	defer nimbus.Close()
	place, isPath := stored.InCluster(nimbus, where), strings.ContainsAny(where, "/.")
	if isPath {
		if place, err = placeAt(where); err != nil {
			return err
		}
	}
	defer place.Close()
	exported, err := place.Export(ctx)
	if err != nil {
		return explainPlace(submit.Explain(nimbus, err), where, isPath)
	}
	s, err := snapshot.New(exported.Checkpoint(), func() (*checkpoint.Exported, error) { return exported, nil })
	if err != nil {
		return err
	}
	return use(s)
}

func explainPlace(err error, where string, isPath bool) error {
	_, statErr := os.Stat(where)
	switch {
	case isPath && errors.Is(err, checkpoint.ErrNoCheckpoint):
		return fmt.Errorf("%s: %w there\nFor a topology on a cluster, give its name", where, err)
	case isPath:
		return fmt.Errorf("%s: %w", where, err)
	case statErr == nil:
		return fmt.Errorf("%w\nFor the folder or file of that name, write ./%s", err, where)
	case errors.Is(err, protocol.NotAlive):
		return fmt.Errorf("%w\nIf it has a %s of its own, give that in place of its name", err, core.CheckpointStore)
	}
	return err
}

func placeAt(path string) (*stored.Place, error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return stored.InFile(path)
	}
	inDataDir := filepath.Join(path, "store")
	if _, err := os.Stat(inDataDir); err == nil {
		return stored.InStore(inDataDir)
	}
	return stored.InStore(path)
}

func listState(ctx context.Context, out io.Writer, s *snapshot.Snapshot, asJSON bool) error {
	contents, err := s.Contents(ctx)
	if err != nil {
		return err
	}
	if asJSON {
		return json.NewEncoder(out).Encode(contents)
	}
	states := terminal.NewTable("STATE", "KIND", "KEY", "ENTRIES", "BYTES", "VERSION", "SHAPE")
	positions := terminal.NewTable("COMPONENT", "POSITION", "VALUE")
	pins := terminal.NewTable("PINNED SETTING", "VALUE")
	for _, c := range contents.Components {
		for _, state := range c.States {
			version := ""
			if state.Version > 0 {
				version = fmt.Sprint(state.Version)
			}
			states.Add(c.ID+"/"+state.Name, state.Kind, strings.Join(c.Keys, " or "), state.Entries, state.Bytes, version, state.Shape)
		}
		for _, name := range slices.Sorted(maps.Keys(c.Positions)) {
			positions.Add(c.ID, name, positionText(c.Positions[name]))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(contents.Pins)) {
		pins.Add(name, contents.Pins[name])
	}
	tables := slices.DeleteFunc([]string{states.String(), positions.String(), pins.String()}, func(table string) bool { return table == "" })
	if len(tables) == 0 {
		tables = []string{"The checkpoint holds no state and no positions.\n"}
	}
	_, err = io.WriteString(out, strings.Join(tables, "\n"))
	return err
}

// positionText is a short form for the table. --json has all of it.
func positionText(position []byte) string {
	const most = 100
	switch {
	case position == nil:
		return "(large)"
	case !utf8.Valid(position):
		return fmt.Sprintf("(%d bytes)", len(position))
	case utf8.RuneCount(position) > most:
		return fmt.Sprintf("%.*s…", most, position)
	}
	return string(position)
}

// printEntries matches a key by its text, so "3" finds both the number and the string.
func printEntries(ctx context.Context, out io.Writer, s *snapshot.Snapshot, path string, key []string, limit uint) error {
	at := strings.LastIndex(path, "/")
	if at < 0 {
		return fmt.Errorf("want BOLT/STATE, as the list shows it, not %q", path)
	}
	var printed uint
	var writeErr error
	lines := json.NewEncoder(out)
	lines.SetEscapeHTML(false)
	err := s.Entries(ctx, path[:at], path[at+1:], func(e snapshot.Entry) bool {
		if len(key) > 0 && len(key) != len(e.Key) {
			writeErr = fmt.Errorf("its keys have %d fields: give --key once for each", len(e.Key))
			return false
		}
		if len(key) > 0 && !slices.EqualFunc(e.Key, key, func(v core.Value, text string) bool { return v.String() == text }) {
			return true
		}
		line := struct {
			snapshot.Entry
			SubkeyHex string `json:"subkey_hex,omitempty"`
		}{Entry: e}
		if !utf8.ValidString(e.Subkey) { // JSON would replace the invalid bytes.
			line.Subkey, line.SubkeyHex = "", hex.EncodeToString([]byte(e.Subkey))
		}
		writeErr = lines.Encode(line)
		printed++
		return writeErr == nil && printed != limit
	})
	return errors.Join(err, writeErr)
}
