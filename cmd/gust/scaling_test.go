//go:build integration && linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// awaitEvent looks at all events that Nimbus keeps, since "gust describe" prints only the latest.
func (o *operator) awaitEvent(name, text string) {
	o.t.Helper()
	o.Await("the event "+text, func(ctx context.Context) error {
		d, err := o.Client.Describe(ctx, name)
		if err == nil && !slices.ContainsFunc(d.Events, func(e protocol.Event) bool { return strings.Contains(e.Text, text) }) {
			err = fmt.Errorf("there are only %v", d.Events)
		}
		return err
	})
}

func TestAutoscalingGrowsAndShrinksRealWorkers(t *testing.T) {
	t.Parallel()
	surge := testenv.Build(t, "cmd/gust/testdata/surge")
	o := &operator{t: t, Cluster: clustertest.Dev(t, testenv.Build(t, "cmd/gust"))}
	setRate := func(rate string) {
		if err := os.WriteFile(filepath.Join(o.Dir, "rate"), []byte(rate), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	// This is work for six tasks, so even a machine that drops half of the ticks reaches both bounds.
	setRate("300")
	o.Gust("submit", surge, "-c", "topology.autoscale.tasks=1-3", "-c", "topology.autoscale.workers=1-2",
		"-c", "topology.autoscale.tasks.per.worker=2", "-c", "topology.autoscale.window.secs=1")
	o.awaitOutput(`(?s)is ACTIVE.*\nwork +bolt +3 .*running.*running`, "describe", "surge")
	o.awaitEvent("surge", "autoscaling, as revision 2: the tasks of work go from 1 to")
	o.refuses("within 1-3", "rebalance", "surge", "-e", "work=4")

	setRate("0")
	o.awaitOutput(`(?s)is ACTIVE.*AUTOSCALING.*\nwork +bolt +1 `, "describe", "surge")
	o.awaitEvent("surge", "the workers go from 2 to 1")
}

func TestWorkersThatCannotConnectAreMoved(t *testing.T) {
	t.Parallel()
	surge := testenv.Build(t, "cmd/gust/testdata/surge")
	o := &operator{t: t, Cluster: clustertest.Start(t, testenv.Build(t, "cmd/gust"), 0, 0, "nimbus.task.timeout.secs: 5")}
	// Both machines listen on 127.0.0.1 and advertise another address, so no worker reaches one of theirs.
	o.AddMachine(1, "storm.local.hostname=127.0.0.2")
	o.AddMachine(1, "storm.local.hostname=127.0.0.3")
	o.AwaitSupervisors(2)
	o.Gust("submit", surge, "--workers", "2")
	o.awaitOutput(`(?s)a worker there could not reach the others.*the workers at 127\.0\.0\.[23]:\d+ and 127\.0\.0\.[23]:\d+ cannot reach each other`,
		"describe", "surge")
}
