package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/internal/diagnosis"
	"github.com/gust-stream/gust/internal/inspect"
)

func lookUp(ctx context.Context, flags *launch.Flags, nimbus *client.Client, name string) (protocol.Description, []inspect.Worker, error) {
	d, err := nimbus.Describe(ctx, name)
	if err != nil {
		return d, nil, err
	}
	policy, err := security.ReadPolicy(flags.Settings)
	return d, inspect.Remotes(web.NewClient(policy), d), err
}

// withWorkers is withNimbus for a command that asks the workers of the topology that it names.
func withWorkers(flags *launch.Flags, run func(context.Context, []inspect.Worker, []string) error) func(*cobra.Command, []string) error {
	return withNimbus(flags, func(ctx context.Context, nimbus *client.Client, args []string) error {
		_, workers, err := lookUp(ctx, flags, nimbus, args[0])
		if err == nil && len(workers) == 0 {
			err = fmt.Errorf("topology %q has no workers", args[0])
		}
		if err != nil {
			return err
		}
		return run(ctx, workers, args)
	})
}

func tapCommand(flags *launch.Flags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tap NAME COMPONENT [STREAM]",
		Short: "Print a sample of the tuples that a component emits",
		Long: `Print the next tuples that a component emits, on one stream or on all, as a JSON
object each. The topology never waits for a tap. A value of over a KiB is cut short.`,
		Example: "  gust tap trending parse -n 5",
		Args:    cobra.RangeArgs(2, 3),
	}
	limit := cmd.Flags().IntP("count", "n", 10, "stop after `N` tuples, at most 1000")
	wait := cmd.Flags().Duration("wait", 5*time.Second, "stop after this long if there are fewer tuples, at most 30s")
	cmd.RunE = withWorkers(flags, func(ctx context.Context, workers []inspect.Worker, args []string) error {
		seen, err := inspect.Tap(ctx, workers, args[1], strings.Join(args[2:], ""), *limit, *wait)
		for _, t := range seen {
			values := map[string]json.RawMessage{}
			for i, field := range t.Fields {
				values[field] = t.Values[i]
			}
			err = errors.Join(err, printJSON(struct {
				figures.Tuple
				Fields struct{}                   `json:"fields,omitzero"`
				Values map[string]json.RawMessage `json:"values"`
			}{Tuple: t, Values: values}))
		}
		if len(seen) == 0 && err == nil {
			cmd.PrintErrf("Nothing was emitted in %v.\n", *wait)
		}
		return err
	})
	return cmd
}

func printJSON(value any) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return printResult(line.String())
}

func profileCommand(flags *launch.Flags) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "profile NAME FILE",
		Short:   "Save a Go profile of one of a topology's workers",
		Example: "  gust profile trending cpu.prof && go tool pprof -top cpu.prof\n  gust profile trending stacks.txt --kind stacks --worker 2",
		Args:    cobra.ExactArgs(2),
	}
	kind := cmd.Flags().String("kind", "cpu", "one of "+strings.Join(inspect.Profiles, ", "))
	length := cmd.Flags().Duration("time", 10*time.Second, "how long to profile the CPU for, at most 30s")
	number := cmd.Flags().Int("worker", 1, `which one, from 1, in the order of "gust describe"`)
	cmd.RunE = withWorkers(flags, func(ctx context.Context, workers []inspect.Worker, args []string) error {
		if *number < 1 || *number > len(workers) {
			return fmt.Errorf("--worker must be from 1 to %d", len(workers))
		}
		profile, err := workers[*number-1].Profile(ctx, *kind, *length)
		if err != nil {
			return err
		}
		return os.WriteFile(args[1], profile, 0o600)
	})
	return cmd
}

// A diagnosed is Nimbus's description of a topology, with the diagnosis from its workers' metrics.
type diagnosed struct {
	protocol.Description
	Verdict   diagnosis.Verdict `json:"verdict"`
	Diagnosis []figures.Finding `json:"diagnosis"`
	// Unseen says which workers have sent no metrics, and why.
	Unseen string `json:"unseen,omitempty"`
}

func diagnose(ctx context.Context, d protocol.Description, workers []inspect.Worker) diagnosed {
	all, err := inspect.Metrics(ctx, workers)
	found := diagnosis.Diagnose(diagnosis.Evidence{Description: d, Metrics: all, Unanswered: err})
	result := diagnosed{Description: d, Verdict: found.Verdict, Diagnosis: append([]figures.Finding{}, found.Findings...)}
	if err != nil {
		result.Unseen = err.Error()
	}
	return result
}

func (d diagnosed) section() string {
	text := fmt.Sprintf("DIAGNOSIS: %s\n", d.Verdict.State)
	if d.Verdict.State != diagnosis.Faulty {
		return text + indent(d.Verdict.Text)
	}
	for _, finding := range d.Diagnosis {
		text += indent(finding.Text)
	}
	if d.Unseen != "" && d.Running {
		text += indent("There are no metrics from " + d.Unseen)
	}
	return text
}
