//go:build heavy

package stormsuite

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	withStorm = flag.Bool("storm", false, "run the suite on real Storm too, and compare the two")
	update    = flag.Bool("update", false, "write the table of features into docs/storm.md")
	keep      = flag.String("keep", "", "keep the jar, the results and Storm's logs in this `folder`")
	patience  = flag.Duration("patience", 2*time.Minute, "how long to wait for the results of a step")
)

func TestHeavyStormSuite(t *testing.T) {
	t.Run("table", checkTable)
	if _, err := os.Stat(tools("stormsuite/refused")); err == nil {
		if *withStorm {
			t.Fatal("Storm's jars are missing, so nothing can be compared: run .ci/install/stormsuite.sh")
		}
		t.Skip("not run: Storm's jars could not be had")
	}
	jar := buildJar(t)
	onStorm := map[string][]string{}
	if *withStorm {
		onStorm = runAll(t, "Storm", startStorm, jar)
	}
	onGust := runAll(t, "Gust", startGust, jar)
	for name, storms := range onStorm {
		if gusts, ran := onGust[name]; ran && differences(gusts, storms) != "" {
			t.Errorf("%s: Gust differs from Storm: %s", name, differences(gusts, storms))
		}
	}
}

// runAll runs every topology on one system, and returns the results by feature.
func runAll(t *testing.T, name string, start func(*testing.T) *system, jar string) map[string][]string {
	var lock sync.Mutex
	results := map[string][]string{}
	t.Run(name, func(t *testing.T) {
		s := start(t)
		s.jar = jar
		// The runs mostly wait, so more go at once than t.Parallel allows on a small machine.
		var running sync.WaitGroup
		turns := make(chan struct{}, s.atOnce)
		for _, topology := range topologies {
			turns <- struct{}{}
			running.Go(func() {
				defer func() { <-turns }()
				t.Run(topology.name, func(t *testing.T) {
					for feature, lines := range newRun(t, s, topology).play() {
						lock.Lock()
						results[feature] = lines
						lock.Unlock()
					}
				})
			})
		}
		running.Wait()
	})
	return results
}

// checkTable compares the table in docs/storm.md with the list of features.
func checkTable(t *testing.T) {
	const page, begin, end = "../../../docs/storm.md", "<!-- suite -->\n", "<!-- /suite -->"
	var table strings.Builder
	table.WriteString("| Feature | What is compared |\n|---|---|\n")
	for _, topology := range topologies {
		for _, f := range topology.features {
			fmt.Fprintf(&table, "| %s | %s |\n", f.title, f.compared)
		}
	}
	text, err := os.ReadFile(page)
	must(t, err)
	before, rest, _ := strings.Cut(string(text), begin)
	old, after, found := strings.Cut(rest, end)
	switch {
	case !found:
		t.Fatalf("docs/storm.md lacks the lines %q and %q, between which the table belongs", strings.TrimSpace(begin), end)
	case *update:
		must(t, os.WriteFile(page, []byte(before+begin+table.String()+end+after), 0o600))
	case old != table.String():
		t.Error("the table in docs/storm.md is out of date: go test -tags heavy ./internal/testing/stormsuite -run /table -update")
	}
}

// folder returns an empty folder, which outlives the test only with -keep.
func folder(t *testing.T, name string) string {
	if *keep == "" {
		return t.TempDir()
	}
	dir, err := filepath.Abs(filepath.Join(*keep, t.Name(), name))
	must(t, err)
	must(t, os.RemoveAll(dir))
	must(t, os.MkdirAll(dir, 0o750))
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
