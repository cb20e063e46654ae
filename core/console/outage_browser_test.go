//go:build integration && linux

package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/go-rod/rod/lib/input"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// slowToMove keeps a lost worker in its place, so that the page can be read meanwhile.
const slowToMove = "nimbus.task.timeout.secs: 600"

// startSplit runs the topology "orders" on two machines, and opens its page.
// The component "totals" has one task on each.
func startSplit(t *testing.T, settings ...string) (*clustertest.Cluster, *clustertest.Daemon, tab) {
	c := clustertest.Start(t, testenv.Build(t, "cmd/gust"), 2, 1, settings...)
	ui := c.Daemon("ui", "ui")
	c.Gust("submit", testenv.Build(t, "internal/testing/clustertest/planted"), "--workers", "2")
	c.Await("the console", func(ctx context.Context) error {
		_, err := fetch(ctx, c, "/")
		return err
	})
	b := open(t, fmt.Sprintf("http://127.0.0.1:%d/?topology=orders&tab=figures", c.UIPort))
	b.shows(".tabs [aria-current]", "^Metrics$")
	b.shows(".node small", "^×1,×1,×2$")
	b.shows(".rate", `^[1-9][\d,.]*/s,[1-9][\d,.]*/s$`)
	return c, ui, b
}

func fetch(ctx context.Context, c *clustertest.Cluster, path string) (string, error) {
	response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprint("http://127.0.0.1:", c.UIPort, path), nil)))
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

// withoutSpout returns the worker that does not run the spout.
func withoutSpout(d protocol.Description) protocol.WorkerInfo {
	return d.Workers[slices.IndexFunc(d.Workers, func(w protocol.WorkerInfo) bool { return !slices.Contains(w.Tasks, d.Components[0].FirstTask) })]
}

const workerStates = `() => [...document.querySelectorAll("#workers .state")].map(e => e.dataset.state + ":" + e.textContent).sort().join()`

// Nothing that is only remembered may look current, and a change must say whether it can still take effect.
func TestPageWithNimbusDown(t *testing.T) {
	t.Parallel()
	c, ui, b := startSplit(t)
	b.click("#tab-workers")
	b.await(workerStates, "^live:Running,live:Running$")
	victim := withoutSpout(c.Describe("orders"))

	// A frozen Nimbus has the command, and runs it when it wakes.
	b.click("#deactivate")
	c.Nimbus.Signal(syscall.SIGSTOP)
	b.click("dialog [type=submit]")
	b.shows("dialog [role=alert]", "^The change may still take effect. Check the topology's status.*timed out")
	c.Nimbus.Signal(syscall.SIGCONT)
	b.press(input.Escape)
	b.shows("#status .state", "^Inactive$")

	// A dead Nimbus cannot have it.
	b.click("#activate")
	c.Nimbus.Kill()
	b.click("dialog [type=submit]")
	b.shows("dialog [role=alert]", "^calling Nimbus at [^\n]*connection refused$")
	b.press(input.Escape)

	b.await(workerStates, "^live:Answers,live:Answers$")
	c.MachineOf(victim).SignalAll(syscall.SIGKILL)
	b.await(workerStates, "^:Unknown,(live:Answers|:Unknown)$")
	b.shows("#workers td:nth-child(4)", "^–,–$")
	b.shows("#stale", "may be out of date")
	b.shows("#status", "^Unknown$")
	b.click(".brand")
	b.shows("#supervisors td:not(:first-child)", "^Unknown,,,Unknown,,$")
	b.await(`() => document.querySelectorAll("main [data-state=live]").length`, "^0$")

	b.click("#topologies a")
	b.shows("#status", "^Unknown$")
	ui.Kill()
	b.shows("body > [role=alert]", "shows what was last known")

	// A console that starts without Nimbus knows nothing. That does not mean that there is nothing.
	ui.Start()
	b.shows("#connection", "^Live$")
	b.shows("#gone[role=alert]", "^calling Nimbus at")
	b.click(".brand")
	b.shows("main .empty", "^Unknown,Unknown,Unknown,Unknown$")
}

// Sums that lack some tasks are marked, and the logs that were shown stay.
func TestPageWithSupervisorDown(t *testing.T) {
	t.Parallel()
	c, _, b := startSplit(t, slowToMove)
	d := c.Describe("orders")
	victim := withoutSpout(d)
	stormPage := func(path string) string { return must(fetch(t.Context(), c, "/api/v1/topology/"+d.ID+path)) }
	if page := stormPage(""); strings.Contains(page, "partial") || strings.Contains(c.Gust("describe", "orders"), ">=") {
		t.Errorf("whole counts are marked as partial: %s", page)
	}
	b.await(`() => document.querySelectorAll(".partial").length`, "^0$")
	b.click("#tab-logs")
	itsLog := fmt.Sprintf(":%d [^\n]*INFO running", victim.Port)
	b.shows("#logs", itsLog)

	c.MachineOf(victim).Kill() // Its worker keeps running.
	const gone = "no more lines come from 127.0.0.1, because its Supervisor is down"
	b.shows(".panel [role=alert]", gone)
	b.click("#tab-workers")
	b.await(workerStates, "^:Unknown,live:Running$")
	b.click("#tab-logs")
	b.shows(".panel [role=alert]", gone)
	b.shows("#logs", itsLog)
	if out, err := c.Try("logs", "orders"); err == nil || !strings.Contains(err.Error(), gone) || !strings.Contains(out, "INFO running") {
		t.Errorf("gust logs printed %q and %v", out, err)
	}

	b.click("#tab-metrics")
	b.shows("#answering", "^2 of 4$")
	b.shows(".tiles .partial", `^≥[1-9][\d,.]*/s$`)
	b.shows(".node small", ",1/2$")
	b.shows(".rate", `,≥[\d,.]+/s$`)
	b.shows("#components tr:last-child td", `^totals,1 of 2,≥[\d,.]+/s,`)
	b.click("#components tr:last-child a")
	b.shows("#tasks tbody tr:first-child td", `^All tasks,≥[\d,.]+/s,`)
	b.shows(".keys b", "^(–,?)*$")
	b.click(".brand")
	b.shows("#topologies .partial", `^≥[1-9][\d,.]*/s$`)
	for path, mark := range map[string]string{"": `"partial":true`, "/component/totals": `"partial":true`, "/visualization": `":partial":true`} {
		if page := stormPage(path); !strings.Contains(page, mark) {
			t.Errorf("the REST route %q lacks %s: %s", path, mark, page)
		}
	}

	// The counts of "gust describe" come from Nimbus, so they are whole until the worker ends too.
	c.MachineOf(victim).SignalAll(syscall.SIGKILL)
	c.Await("partial counts", func(context.Context) error {
		if out := c.Gust("describe", "orders"); !strings.Contains(out, " of 2  >=") {
			return errors.New(out)
		}
		return nil
	})
}
