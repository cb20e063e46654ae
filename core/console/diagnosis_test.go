//go:build integration && linux

package console

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gust-stream/gust/core/figures"
	"github.com/gust-stream/gust/internal/diagnosis"
	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/promtest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// Four topologies each get one fault, and all places that show a diagnosis must name it until it is fixed.
func TestEveryViewNamesAFaultUntilItIsFixed(t *testing.T) {
	t.Parallel()
	c, faulty := clustertest.Start(t, testenv.Build(t, "cmd/gust"), 2, 4), testenv.Build(t, "internal/testing/clustertest/faulty")
	c.Daemon("ui", "ui")
	c.Gust("submit", faulty, "--name", "killed", "--workers", "2", "--", "exit")
	c.Gust("submit", faulty, "--name", "exits", "--", "exit")
	c.Gust("submit", faulty, "--name", "store", "--", "exit")
	c.Gust("submit", faulty, "--name", "python", "--", "python", must(filepath.Abs("../multilang/adapters/python")))
	v := views{c, fmt.Sprintf("http://127.0.0.1:%d/", c.UIPort), tab{}}
	v.expectText(v.address + "healthz")
	v.browser = open(t, v.address)
	v.expect("store", diagnosis.Healthy, "", "")
	v.expect("python", diagnosis.Idle, "", "")

	store, file := c.Files("nimbus/blobs/state/store")[0], filepath.Join(c.Dir, "file")
	swapStore := func() error { return unix.Renameat2(unix.AT_FDCWD, store, unix.AT_FDCWD, file, unix.RENAME_EXCHANGE) }
	exitsFault, pythonFault := filepath.Join(c.Dir, "exits.fault"), filepath.Join(c.Dir, "python.fault")
	v.browser.do(errors.Join(os.WriteFile(file, nil, 0o600), swapStore(), os.WriteFile(exitsFault, nil, 0o600), os.WriteFile(pythonFault, nil, 0o600)))
	v.expect("python", diagnosis.Faulty, figures.Failing, `The spout numbers is failing.*ValueError: the sensor is unplugged`)
	v.expect("store", diagnosis.Faulty, diagnosis.CheckpointFailing, `failing since \d{4}-\d\d-\d\dT[\d:]+Z \(\w+ ago\).*not a directory`)
	v.expect("exits", diagnosis.Faulty, diagnosis.CrashLoop, `exit status 1\. Its last log line: .*the licence has run out`)
	v.browser.do(errors.Join(swapStore(), os.Remove(exitsFault), os.Remove(pythonFault)))

	const kills = 8
	first := c.AwaitRunning("killed")
	d := first
	for n := 1; n <= kills; n++ {
		before, victim := d, d.Workers[1].PID
		v.browser.do(syscall.Kill(victim, syscall.SIGKILL))
		d = c.AwaitRunning("killed", victim)
		if d.Restarts != n || d.Rollbacks < before.Rollbacks {
			t.Fatalf("after kill %d there are %d restarts, and the rollbacks went from %d to %d", n, d.Restarts, before.Rollbacks, d.Rollbacks)
		}
	}
	if d.Epoch == first.Epoch || d.Rollbacks == 0 {
		t.Fatalf("the tasks have not moved, or not rolled back: %+v", d)
	}
	v.expect("killed", diagnosis.Faulty, diagnosis.CrashLoop, `8 restarts.*signal: killed`)
	v.browser.shows(".tiles div", `Restarts8 ,Rollbacks[1-9]`)

	c.Nimbus.Kill()
	c.Nimbus.Start()
	v.expect("store", diagnosis.Healthy, "", "")
	v.expect("exits", diagnosis.Healthy, "", "")
	v.expect("python", diagnosis.Idle, "", "")
	v.expect("killed", diagnosis.Healthy, "", "")
	c.Await("the totals from before Nimbus's restart", func(context.Context) error {
		now := c.Describe("killed")
		if now.Rollbacks < d.Rollbacks {
			t.Fatalf("the rollbacks went from %d to %d", d.Rollbacks, now.Rollbacks)
		}
		return promtest.Check(v.expectText(v.address+"metrics"), map[string]float64{
			"gust_topology_restarts_total topology=killed": kills, "gust_topology_rollbacks_total topology=killed": float64(now.Rollbacks),
		})
	})

	c.Gust("deactivate", "store")
	v.expect("store", diagnosis.Inactive, "", "")
}

// views are all the places that show a cluster's diagnosis.
type views struct {
	*clustertest.Cluster
	address string
	browser tab
}

// A shownDiagnosis decodes the command's JSON and the console's, which name the findings differently.
type shownDiagnosis struct {
	Verdict             diagnosis.Verdict
	Findings, Diagnosis []figures.Finding
}

// expect waits until every view shows a state. Unless kind is "", each must also have such a finding, whose text matches.
func (v views) expect(name string, state diagnosis.State, kind figures.Kind, pattern string) {
	v.browser.t.Helper()
	check := func(got shownDiagnosis, err error) error {
		matches := func(f figures.Finding) bool { return f.Kind == kind && regexp.MustCompile(pattern).MatchString(f.Text) }
		if err == nil && (got.Verdict.State != state || kind != "" && !slices.ContainsFunc(slices.Concat(got.Findings, got.Diagnosis), matches)) {
			return fmt.Errorf("got %+v, want %s with %q", got, state, pattern)
		}
		return err
	}
	v.Await("gust describe "+name, func(context.Context) error {
		var got shownDiagnosis
		if err := check(got.decode(v.Try("describe", name, "--json"))); err != nil {
			return err
		}
		text, err := v.Try("describe", name)
		if !regexp.MustCompile(fmt.Sprintf(`DIAGNOSIS: %s\n(  .*\n)*  .*%s`, state, pattern)).MatchString(text) {
			return errors.Join(err, errors.New(text))
		}
		return nil
	})
	v.Await("the console's JSON for "+name, func(ctx context.Context) error {
		return check(shownDiagnosis{}.decode(v.firstEvent(ctx, "topology", name)))
	})
	want := map[string]float64{fmt.Sprintf("gust_topology_verdict topology=%s state=%s", name, state): 1, "gust_topology_findings topology=" + name: 0}
	if kind != "" {
		delete(want, "gust_topology_findings topology="+name)
		want[fmt.Sprintf("gust_topology_findings topology=%s kind=%s", name, kind)] = 1
	}
	v.Await("the metrics of "+name, func(context.Context) error { return promtest.Check(v.expectText(v.address+"metrics"), want) })

	b, row := v.browser, fmt.Sprintf("#topologies tr:has(a[href$='=%s'])", name)
	label := map[diagnosis.State]string{diagnosis.Healthy: "No fault found", diagnosis.Idle: "No fault found", diagnosis.Inactive: "Deactivated"}[state] +
		map[figures.Kind]string{figures.Failing: "Failing: numbers", diagnosis.CrashLoop: "Crash loop", diagnosis.CheckpointFailing: "Checkpoints failing"}[kind]
	b.click(".brand")
	b.shows(fmt.Sprintf("%s [data-verdict=%s]", row, state), label)
	b.click(row + " a")
	if kind == "" {
		b.shows(fmt.Sprintf(".verdict[data-verdict=%s]", state), "^"+label)
		return
	}
	b.shows(fmt.Sprintf(".finding[data-kind=%s] p", kind), pattern)
	b.shows("#diagnosis", "^(?!.*No fault found)")
}

func (d shownDiagnosis) decode(text string, err error) (shownDiagnosis, error) {
	if err == nil {
		err = json.Unmarshal([]byte(text), &d)
	}
	return d, err
}

func (v views) expectText(url string) (text string) {
	v.Await(url, func(context.Context) (err error) {
		text, err = promtest.Get(http.DefaultClient, url)
		return err
	})
	return text
}

// firstEvent returns the data of the first event of a kind that the page would get.
func (v views) firstEvent(ctx context.Context, kind, topology string) (string, error) {
	response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, v.address+"console/events?topology="+topology, nil)))
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, 1<<20)
	for wanted := false; lines.Scan(); wanted = wanted || lines.Text() == "event: "+kind {
		if data, isData := strings.CutPrefix(lines.Text(), "data: "); isData && wanted {
			return data, nil
		}
	}
	return "", errors.Join(lines.Err(), errors.New("the stream has ended"))
}
