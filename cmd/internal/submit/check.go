package submit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/gust-stream/gust/cmd/internal/stored"
	"github.com/gust-stream/gust/cmd/internal/terminal"
	"github.com/gust-stream/gust/core"
	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/snapshot"
	"github.com/gust-stream/gust/core/spec"
	"github.com/gust-stream/gust/storage/checkpoint"
)

// CheckState returns why a topology cannot take over the state that the cluster has under a name.
// The topology must have its overrides. If the state cannot be fetched, CheckState only
// warns on log: the workers check it again, and the old version comes back if they refuse.
func CheckState(ctx context.Context, topology *core.Topology, name string, settings config.Values, log io.Writer) error {
	nimbus, err := client.FromConfig(settings)
	if err != nil {
		return err
	}
	defer nimbus.Close()
	running, _ := nimbus.Job(ctx, name) // A killed topology has no job, but may still have state.
	defaults := spec.Merge(running.Defaults, spec.Config(settings.OfTopology()))
	warnings, err := check(ctx, topology, defaults, nimbus, name, log)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, protocol.NotAlive), errors.Is(err, checkpoint.ErrNoCheckpoint):
		return nil
	case errors.Is(err, errUnfetched):
		warnings, err = append(warnings, err.Error()), nil
	}
	for _, warning := range warnings {
		_, _ = fmt.Fprintln(log, "warning:", terminal.Safe(warning))
	}
	return err
}

var errUnfetched = errors.New("the state is not checked ahead, since it cannot be fetched")

func unfetched(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errUnfetched, err)
}

func check(ctx context.Context, topology *core.Topology, defaults spec.Config, nimbus *client.Client, name string, log io.Writer) (warnings []string, err error) {
	place := stored.InCluster(nimbus, name)
	if own, _ := cmp.Or(topology.Config(core.CheckpointStore), defaults[core.CheckpointStore]).(string); own != "" {
		if place, err = stored.InStore(own); err != nil {
			return nil, unfetched(err)
		}
	}
	defer place.Close()
	latest, err := place.Latest(ctx)
	if err != nil {
		return nil, unfetched(err)
	}
	s, err := snapshot.New(latest, func() (*checkpoint.Exported, error) {
		_, _ = fmt.Fprintln(log, "fetching the state of", terminal.Safe(name), "to check its values")
		exported, err := place.Export(ctx)
		return exported, unfetched(err)
	})
	if err != nil {
		return nil, err
	}
	return s.Check(ctx, topology, defaults)
}

// refused returns the error for a replacement that was refused before anything was sent.
func refused(name, why string) error {
	return fmt.Errorf("nothing was submitted, and %s goes on as it is: %s", name, why)
}

// checkBuilt checks a topology that is submitted as data. It is built as a worker would build it.
func checkBuilt(ctx context.Context, s protocol.Submission, source Source, settings config.Values, log io.Writer) error {
	topology, err := source.Components.Build(s.Topology, source.Resources)
	if err != nil {
		return err
	}
	for key, value := range s.Overrides {
		topology.Set(key, value)
	}
	if err := CheckState(ctx, topology, s.Topology.Name, settings, log); err != nil {
		return refused(s.Topology.Name, err.Error())
	}
	return nil
}
