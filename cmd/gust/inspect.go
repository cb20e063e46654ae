package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/cmd/internal/terminal"
	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/nimbus/protocol"
)

func listCommand(flags *launch.Flags) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List a cluster's topologies and Supervisors",
		Example: "  gust list -c nimbus.seeds=master",
		Args:    cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = withNimbus(flags, func(ctx context.Context, nimbus *client.Client, _ []string) error {
		cluster, err := nimbus.List(ctx)
		if err != nil {
			return err
		}
		return show(cluster, *asJSON, listSections)
	})
	return cmd
}

func describeCommand(flags *launch.Flags) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "describe NAME",
		Short:   "Show why a topology is slow or failing, with its workers, counts, errors and events",
		Example: "  gust describe trending --json",
		Args:    oneName,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON, with every error that Nimbus keeps")
	cmd.RunE = withNimbus(flags, func(ctx context.Context, nimbus *client.Client, args []string) error {
		d, workers, err := lookUp(ctx, flags, nimbus, args[0])
		if err != nil {
			return err
		}
		return show(diagnose(ctx, d, workers), *asJSON, describeSections)
	})
	return cmd
}

// show prints a value as JSON, or as those of its sections that are not empty.
func show[T any](value T, asJSON bool, sections func(T) []string) error {
	if asJSON {
		return json.NewEncoder(os.Stdout).Encode(value)
	}
	_, err := fmt.Print(terminal.Safe(strings.Join(slices.DeleteFunc(sections(value), func(s string) bool { return s == "" }), "\n")))
	return err
}

func listSections(cluster protocol.Cluster) []string {
	topologies := terminal.NewTable("TOPOLOGY", "STATUS", "WORKERS", "TASKS", "UPTIME", "NOTE")
	for _, t := range cluster.Topologies {
		note, _, _ := strings.Cut(noteOn(t), "\n")
		topologies.Add(t.Name, t.Status, t.Workers, t.Tasks, uptime(t.UptimeSecs), note)
	}
	machines := terminal.NewTable("SUPERVISOR", "HOST", "PLATFORM", "SLOTS", "USED", "UPTIME", "JAVA", "NOTE")
	for _, s := range cluster.Supervisors {
		machines.Add(s.ID, s.Host, s.Platform, s.Slots, s.Used, uptime(s.UptimeSecs), map[bool]string{true: "yes", false: "no"}[s.Java], s.Problem)
	}
	nimbuses := terminal.NewTable("NIMBUS", "ROLE")
	for i, role := 0, "leader"; len(cluster.Nimbuses) > 1 && i < len(cluster.Nimbuses); i, role = i+1, "standby" {
		nimbuses.Add(cluster.Nimbuses[i], role)
	}
	return []string{cmp.Or(topologies.String(), "No topologies.\n"), cmp.Or(machines.String(), "No Supervisors.\n"), nimbuses.String()}
}

func noteOn(t protocol.Summary) string {
	if t.Failure == "" && t.Scheduling == "" && !t.Running && t.Status != protocol.Killed {
		return "starting"
	}
	return cmp.Or(t.Failure, t.Scheduling)
}

func uptime(secs int) time.Duration { return time.Duration(secs) * time.Second }

func describeSections(d diagnosed) []string {
	head := fmt.Sprintf("%s is %s: revision %d, up %v, checkpoint %d of attempt %d, restarts %d, rollbacks %d\n",
		d.Name, d.Status, d.Revision, uptime(d.UptimeSecs), d.Checkpoint%(1<<32), d.Checkpoint>>32, d.Restarts, d.Rollbacks)
	notes := append([]string{noteOn(d.Summary)}, d.Warnings...)
	if d.Rejected > d.Revision {
		notes = append(notes, fmt.Sprintf("revision %d could not start: %s", d.Rejected, d.Rejection))
	}
	for _, note := range notes {
		if note != "" {
			head += indent(note)
		}
	}
	components := terminal.NewTable("COMPONENT", "KIND", "TASKS", "EXECUTED", "EMITTED", "ACKED", "FAILED", "DEAD")
	var partialNote string
	for _, c := range d.Components {
		kind := "bolt"
		if c.Spout {
			kind = "spout"
		}
		row, mark := []any{c.ID, kind, c.Parallelism}, ""
		if n := reportingTasks(d.Description, c); n < c.Parallelism {
			row[2], mark = fmt.Sprintf("%d of %d", n, c.Parallelism), ">="
			partialNote = "Counts with >= are partial: some tasks are on a worker that is not running, or that Nimbus does not hear.\n"
		}
		for _, count := range []int64{c.Counts.Executed, c.Counts.Emitted, c.Counts.Acked, c.Counts.Failed, c.Counts.Rejected} {
			row = append(row, fmt.Sprint(mark, count))
		}
		components.Add(row...)
	}
	workers := terminal.NewTable("HOST", "PORT", "PID", "PHASE", "UPTIME", "TASKS", "CRASHES", "LAST FAILURE")
	for _, w := range d.Workers {
		failure, _, _ := strings.Cut(w.Error, "\n")
		workers.Add(w.Host, w.Port, w.PID, w.Phase, uptime(w.UptimeSecs), len(w.Tasks), w.Crashes, failure)
	}
	var scaling string
	if len(d.Autoscaling) > 0 {
		scaling = "AUTOSCALING\n" + indent(strings.Join(d.Autoscaling, "\n"))
	}
	return []string{head, d.section(), scaling, components.String() + partialNote, workers.String(), errorSection(d.Errors), eventSection(d.Events)}
}

// reportingTasks returns how many of a component's tasks have current counts at Nimbus.
func reportingTasks(d protocol.Description, c protocol.ComponentInfo) (n int) {
	for _, w := range d.Workers {
		if w.Phase != protocol.Running && w.Phase != protocol.Drained {
			continue
		}
		for _, task := range w.Tasks {
			if c.FirstTask <= task && task < c.FirstTask+c.Parallelism {
				n++
			}
		}
	}
	return n
}

// errorSection shows each component's newest errors.
func errorSection(errors []protocol.TaskError) (text string) {
	shown := map[string]int{}
	for _, e := range errors {
		shown[e.Component]++
		if shown[e.Component] > 3 {
			continue
		}
		source := "the worker"
		if e.Component != "" {
			source = fmt.Sprintf("%s, task %d,", e.Component, e.Task)
		}
		text = cmp.Or(text, "ERRORS\n") + fmt.Sprintf("%s  %s on %s:%d\n", e.Time.Local().Format(time.DateTime), source, e.Host, e.Port) + indent(e.Text)
	}
	return text
}

func eventSection(events []protocol.Event) (text string) {
	for _, e := range events[max(0, len(events)-10):] {
		line, _, _ := strings.Cut(e.Text, "\n")
		text = cmp.Or(text, "EVENTS\n") + e.Time.Local().Format(time.DateTime) + "  " + line + "\n"
	}
	return text
}

func indent(text string) string { return "  " + strings.ReplaceAll(text, "\n", "\n  ") + "\n" }
