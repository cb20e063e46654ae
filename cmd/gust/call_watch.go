package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/gust-stream/gust/cmd/internal/terminal"
	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/drpc"
	"github.com/gust-stream/gust/internal/jsonlog"
)

// watchAnswers prints each answer until an interrupt or --timeout. It fails if the watch is
// refused, or if the time runs out before any answer has come.
func (o callOptions) watchAnswers(ctx context.Context, client *drpc.Client, function, args string) error {
	interrupted, _, release := launch.Interrupts(ctx)
	defer release()
	ctx, cancel := o.withTimeout(interrupted)
	defer cancel()
	answered := false
	for update, failure := range client.Watch(ctx, function, args) {
		if err := o.printUpdate(update, failure); err != nil {
			return err
		}
		if update.Last {
			return failure
		}
		answered = answered || failure == nil
	}
	if !answered && interrupted.Err() == nil {
		return errors.New("no answer came within --timeout")
	}
	return nil
}

// printUpdate prints answers to standard output and notes to standard error. With --json, both go to standard output.
func (o callOptions) printUpdate(update drpc.Update, failure error) error {
	if o.json {
		report := callReport(update.Answer, failure)
		if update.Restarted {
			report["restarted"] = true
		}
		if update.RolledBack {
			report["rolled_back"] = true
		}
		return json.NewEncoder(os.Stdout).Encode(report)
	}
	note := func(text string) { _, _ = fmt.Fprintf(jsonlog.Stderr(), "gust: %s\n", terminal.Safe(text)) }
	switch {
	case update.Last:
		return nil // It is printed as the command's own error.
	case failure != nil:
		note(failure.Error() + " (still watching)")
		return nil
	case update.Restarted:
		note("the topology or the connection has restarted")
	case update.RolledBack:
		note("the topology has rolled back")
	}
	return printResult(update.Result)
}
