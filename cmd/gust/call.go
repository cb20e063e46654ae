package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gust-stream/gust/cmd/internal/terminal"
	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/jsonlog"
	"github.com/gust-stream/gust/internal/site"
	"github.com/gust-stream/gust/thrift"
)

type callOptions struct {
	timeout time.Duration
	stdin   bool
	json    bool
	watch   bool
}

func callCommand(flags *launch.Flags) *cobra.Command {
	var options callOptions
	cmd := &cobra.Command{
		Use:   "call FUNCTION [ARGS]",
		Short: "Call a DRPC function",
		Long: `Call a DRPC function and print its result. With no FUNCTION, list the functions.

The call goes to one of drpc.servers, or else to this machine.

With --watch, the result is printed again whenever it changes, until Ctrl-C or --timeout.
Errors and restarts go to standard error, and the watch goes on.`,
		Example: `  gust call reach foo.com/blog/1
  gust call trending '{"n": 3, "window": "1h"}'
  gust call -c drpc.servers=one,two:4772 exclaim hello
  gust call --watch reach foo.com/blog/1`,
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) > 2:
				return errors.New("a function takes one string: put quotes around ARGS")
			case len(args) == 2 && options.stdin:
				return errors.New("give ARGS or --stdin, not both")
			case len(args) == 0 && options.watch:
				return errors.New("--watch needs a FUNCTION")
			case options.timeout < 0:
				return errors.New("--timeout must be positive")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := drpc.ReadClient(flags.Settings)
			if err != nil {
				return err
			}
			defer client.Close()
			if len(args) == 0 {
				return options.list(cmd.Context(), client)
			}
			return options.call(cmd.Context(), client, args[0], strings.Join(args[1:], ""))
		},
	}
	cmd.Flags().DurationVar(&options.timeout, "timeout", 0, "give up after this long (default: the server's, 30s unless configured)")
	cmd.Flags().BoolVar(&options.stdin, "stdin", false, "read ARGS from standard input")
	cmd.Flags().BoolVar(&options.json, "json", false, "print the result and its freshness, or the error, as JSON")
	cmd.Flags().BoolVar(&options.watch, "watch", false, "print the result again whenever it changes")
	return cmd
}

func (o callOptions) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if o.timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, o.timeout)
}

func (o callOptions) list(ctx context.Context, client *drpc.Client) error {
	ctx, cancel := o.withTimeout(ctx)
	defer cancel()
	names, err := client.Functions(ctx)
	switch {
	case err != nil:
		return err
	case o.json:
		return json.NewEncoder(os.Stdout).Encode(map[string]any{"functions": names})
	case len(names) == 0:
		_, _ = fmt.Fprintln(jsonlog.Stderr(), "No topology serves any function on this server.")
		return nil
	}
	return printResult(strings.Join(names, "\n"))
}

func (o callOptions) call(ctx context.Context, client *drpc.Client, function, args string) error {
	if o.stdin {
		// Anything longer is refused as too large, so it is not cut silently.
		text, err := io.ReadAll(io.LimitReader(os.Stdin, thrift.MaxFrame))
		if err != nil {
			return fmt.Errorf("reading the arguments: %w", err)
		}
		args = string(text)
	}
	if o.watch {
		return o.watchAnswers(ctx, client, function, args)
	}
	ctx, cancel := o.withTimeout(ctx)
	defer cancel()
	answer, err := client.Call(ctx, function, args)
	err = site.ExplainCall(err)
	if o.json {
		return errors.Join(err, json.NewEncoder(os.Stdout).Encode(callReport(answer, err)))
	}
	if err != nil {
		return err
	}
	return printResult(answer.Result)
}

func callReport(answer drpc.Answer, err error) map[string]any {
	if failure, ok := errors.AsType[*drpc.Error](err); ok {
		return map[string]any{"error": failure.Message, "kind": failure.Kind, "component": failure.Component, "retryable": failure.Retryable()}
	}
	report := map[string]any{"result": answer.Result}
	if !utf8.ValidString(answer.Result) {
		report["result_base64"] = []byte(answer.Result) // JSON replaces the bad bytes of "result".
	}
	if !answer.AsOf.IsZero() {
		report["as_of"] = answer.AsOf.UTC()
	}
	return report
}

// printResult prints a result unchanged, except on a terminal, where it escapes control characters.
func printResult(result string) error {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		result = terminal.Safe(result)
	}
	_, err := fmt.Println(strings.TrimSuffix(result, "\n"))
	return err
}
