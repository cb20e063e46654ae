package main

import (
	"cmp"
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
	lines        int
	follow, json bool
}

func logsCommand(flags *launch.Flags) *cobra.Command {
	p := &logPrinter{}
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
			return p.run(ctx, nimbus, workerlog.NewReader(nimbus, web.NewClient(policy)), args[0])
		}),
	}
	cmd.Flags().IntVarP(&p.lines, "lines", "n", 100, "begin with `N` of each worker's last lines")
	cmd.Flags().BoolVarP(&p.follow, "follow", "f", false, "keep printing new lines")
	cmd.Flags().BoolVar(&p.json, "json", false, "print a JSON object for each line")
	return cmd
}

func (p *logPrinter) run(ctx context.Context, nimbus *client.Client, reader *workerlog.Reader, name string) error {
	cursor := workerlog.Cursor{}
	batch, err := reader.Next(ctx, name, p.lines, cursor)
	if err != nil {
		return err
	}
	if len(batch.Lines) == 0 && batch.Missing == nil {
		if _, err := nimbus.Describe(ctx, name); err != nil {
			return err
		}
		if !p.follow {
			return fmt.Errorf("no running Supervisor has a log of %q", name)
		}
	}
	for warned := ""; ctx.Err() == nil; batch, err = reader.Next(ctx, name, p.lines, cursor) {
		for _, lines := range batch.Lines {
			p.print(lines)
		}
		if !p.follow {
			return batch.Missing
		}
		switch problem := cmp.Or(err, batch.Missing); {
		case problem == nil:
			warned = ""
		case problem.Error() != warned:
			warned = problem.Error()
			_, _ = fmt.Fprintln(jsonlog.Stderr(), "warning:", terminal.Safe(warned))
		}
		time.Sleep(followEvery)
	}
	return nil
}

func (p *logPrinter) print(part workerlog.Lines) {
	for line := range strings.Lines(part.Text) {
		line = strings.TrimRight(line, "\r\n")
		if p.json {
			_ = json.NewEncoder(os.Stdout).Encode(map[string]any{"host": part.Host, "port": part.Port, "line": line})
		} else {
			fmt.Println(terminal.Safe(net.JoinHostPort(part.Host, strconv.Itoa(part.Port)) + "  " + line))
		}
	}
}
