package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gust-stream/gust/cmd/internal/terminal"
	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core/nimbus/client"
	"github.com/gust-stream/gust/core/security"
	"github.com/gust-stream/gust/core/web"
	"github.com/gust-stream/gust/internal/jsonlog"
	"github.com/gust-stream/gust/internal/workerlog"
)

const followEvery = 500 * time.Millisecond

// A logPrinter prints a topology's logs from every Supervisor.
type logPrinter struct {
	client       web.Client
	lines        int
	follow, json bool
	places       map[string][]workerlog.LogPart // by Supervisor
}

func logsCommand(flags *launch.Flags) *cobra.Command {
	p := &logPrinter{places: map[string][]workerlog.LogPart{}}
	cmd := &cobra.Command{
		Use:     "logs NAME",
		Short:   "Print what a topology's workers have logged, also after they have ended",
		Example: "  gust logs trending -f",
		Args: func(cmd *cobra.Command, args []string) error {
			if p.lines < 0 {
				return errors.New("--lines must be 0 or more")
			}
			return oneName(cmd, args)
		},
		RunE: withNimbus(flags, func(ctx context.Context, nimbus *client.Client, args []string) error {
			policy, err := security.ReadPolicy(flags.Settings)
			if err != nil {
				return err
			}
			p.client = web.NewClient(policy)
			return p.run(ctx, nimbus, args[0])
		}),
	}
	cmd.Flags().IntVarP(&p.lines, "lines", "n", 100, "begin with `N` of each worker's last lines")
	cmd.Flags().BoolVarP(&p.follow, "follow", "f", false, "go on printing what they log")
	cmd.Flags().BoolVar(&p.json, "json", false, "print a JSON object for each line")
	return cmd
}

func (p *logPrinter) run(ctx context.Context, nimbus *client.Client, name string) error {
	found, err := p.round(ctx, nimbus, name)
	if !found && err == nil {
		if _, err = nimbus.Describe(ctx, name); err == nil && !p.follow {
			err = fmt.Errorf("no running Supervisor has a log of %q", name)
		}
	}
	if !p.follow || !found && err != nil {
		return err
	}
	for said := ""; ctx.Err() == nil; _, err = p.round(ctx, nimbus, name) {
		if err != nil && err.Error() != said {
			said = err.Error()
			_, _ = fmt.Fprintln(jsonlog.Stderr(), "warning:", terminal.Safe(said))
		}
		time.Sleep(followEvery)
	}
	return nil
}

func (p *logPrinter) round(ctx context.Context, nimbus *client.Client, name string) (found bool, faults error) {
	cluster, err := nimbus.List(ctx)
	if err != nil {
		return false, err
	}
	for _, machine := range cluster.Supervisors {
		parts, err := workerlog.Read(ctx, p.client, machine.Addr, name, p.lines, p.places[machine.ID])
		if err != nil {
			faults = errors.Join(faults, fmt.Errorf("reading the logs on %s: %w", machine.Addr, err))
			continue
		}
		p.places[machine.ID] = parts
		for _, part := range parts {
			found = true
			p.print(machine.Host, part)
		}
	}
	return found, faults
}

func (p *logPrinter) print(host string, part workerlog.LogPart) {
	for line := range strings.Lines(part.Text) {
		line = strings.TrimRight(line, "\r\n")
		if p.json {
			_ = json.NewEncoder(os.Stdout).Encode(map[string]any{"host": host, "port": part.Port, "line": line})
		} else {
			fmt.Println(terminal.Safe(net.JoinHostPort(host, strconv.Itoa(part.Port)) + "  " + line))
		}
	}
}
