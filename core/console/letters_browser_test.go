//go:build integration

package console

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// The parser rejects one large row. The filter rejects 60 rows, until it is told to convert s.
const rejecting = `
name: rows
config: {topology.guarantee: exactly-once}
vars: {where: s}
spouts: [{id: lines, use: file-source, path: %q, follow: true}]
bolts:
  - {id: parse, use: json, from: lines, fields: [n, s]}
  - {id: check, use: filter, from: parse, where: "${where} / n > 0"}
`

func TestDeadLettersInABrowser(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	rows, file := filepath.Join(dir, "rows.jsonl"), filepath.Join(dir, "rows.yaml")
	good := `{"n": 13, "s": "13"}` + "\n"
	must(0, os.WriteFile(rows, []byte(good+`{"cut": "`+strings.Repeat("x", 100<<10)+"\n"+strings.Repeat(good, 59)), 0o600))
	must(0, os.WriteFile(file, fmt.Appendf(nil, rejecting, rows), 0o600))
	c := clustertest.Start(t, testenv.Build(t, "cmd/gust"), 1, 2, "nimbus.supervisor.timeout.secs: 3")
	c.Daemon("ui", "ui")
	c.Gust("submit", file)
	c.Await("61 dead letters", func(context.Context) error {
		if out, err := c.Try("dead-letters", "rows", "-n", "100"); strings.Count(out, `"cause"`) != 61 {
			return fmt.Errorf("got %.300s and %w", out, err)
		}
		return nil
	})
	b := open(t, fmt.Sprintf("http://127.0.0.1:%d/?topology=rows&tab=errors", c.UIPort))
	b.shows("#errors", `tuple=\{n: 13, s: "13"\}`)
	b.shows("#errors", `source: "[^"]*rows.jsonl", line: 2\b`)
	if out := c.Gust("describe", "rows"); !strings.Contains(out, `{n: 13, s: "13"}`) {
		t.Errorf("describe lacks the tuple:\n%s", out)
	}
	b.click("#tab-logs")
	b.shows("#logs", `n: 13, s: \\"13\\"`)

	// Only the store has the dead letters now.
	c.Machines[0].SignalAll(syscall.SIGKILL)
	b.click("#tab-letters")
	b.shows("#letters td:nth-child(2)", "^(check,?|parse,?){50}$")
	b.shows("#letters dd", `^13,"13",`)
	b.do(b.page.Navigate(fmt.Sprintf("http://127.0.0.1:%d/?topology=rows&tab=letters&component=parse", c.UIPort)))
	b.shows("#letters td:nth-child(2)", "^parse$")
	b.shows("#letters td:last-child", `^[^{]*JSON.*line2.*rows.jsonl.*xxx….*truncated`)

	c.AddMachine(2)
	c.Gust("submit", file, "--replace", "--var", "where=int(s)")
	b.do(b.page.Navigate(fmt.Sprintf("http://127.0.0.1:%d/?topology=rows&tab=letters", c.UIPort)))
	b.click("#replay")
	b.click("dialog [type=submit]")
	b.shows("#replay-outcome", `done\. 60 replayed, 1 kept.*Kept 1: "parse" rejected them again`)
	b.shows("#letters td:nth-child(2)", "^parse$")
}
