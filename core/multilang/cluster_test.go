//go:build integration

package multilang_test

import (
	"archive/zip"
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// TestWithTheBinary does what the docs tell users to do.
func TestWithTheBinary(t *testing.T) {
	t.Parallel()
	gust := testenv.Build(t, "cmd/gust")
	for name, test := range map[string]func(*testing.T, string){
		"manual": manual, "word counts": wordCounts, "streamparse": streamparse, "Java clients": javaClients,
		"pip": pipPackage, "state through kills": stateThroughKills, "state on a cluster": stateOnACluster,
	} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t, gust) })
	}
}

// manualFiles returns a folder with the files that docs/multilang.md shows.
func manualFiles(t *testing.T) (dir string) {
	page, err := os.ReadFile("../../docs/multilang.md")
	must(t, err)
	dir = t.TempDir()
	for _, file := range regexp.MustCompile("(?s)```\\w+\n# (\\S+)\n(.*?)```").FindAllSubmatch(page, -1) {
		must(t, os.WriteFile(filepath.Join(dir, string(file[1])), file[2], 0o600))
	}
	return dir
}

// manual runs the first example of docs/multilang.md.
func manual(t *testing.T, gust string) {
	dir := manualFiles(t)
	must(t, os.CopyFS(dir, os.DirFS("adapters/python")))
	cmd := exec.Command(gust, "run", "words.yaml")
	cmd.Dir, cmd.Stdin = dir, strings.NewReader("to be to\n")
	same(t, strings.Fields(output(t, cmd)), `{"word":"to","count":1}`, `{"word":"be","count":1}`, `{"word":"to","count":2}`)
}

func wordCounts(t *testing.T, gust string) {
	dir, want, text := t.TempDir(), map[string]int{}, ""
	random, vocabulary := rand.New(rand.NewPCG(1, 2)), strings.Fields(`end the "quoted" back\slash naïve 话题 😀 1 1.0`)
	for range 2000 {
		word := vocabulary[random.IntN(len(vocabulary))]
		want[word]++
		text += word + []string{" ", "\t ", " ", "\n", "\n\n"}[random.IntN(5)]
	}
	must(t, os.CopyFS(dir, os.DirFS("adapters")))
	must(t, os.WriteFile(dir+"/text", []byte(text), 0o600))
	classes := compile(t, "adapters/java", "adapters/java/WordCount.java", "adapters/java/gust/KeyedBolt.java")
	for _, language := range []string{"python", "ruby", "java", "clojure"} {
		must(t, os.RemoveAll(filepath.Join(dir, language, "classes")))
		must(t, os.Symlink(classes, filepath.Join(dir, language, "classes")))
		cmd := exec.Command(gust, "run", filepath.Join(dir, language, "wordcount.yaml"), "--var", "text="+dir+"/text")
		cmd.Env = append(os.Environ(), "JAVA_TOOL_OPTIONS="+quickJVM)
		got := map[string]int{}
		for line := range strings.Lines(output(t, cmd)) {
			var row struct {
				Word  string
				Count int
			}
			must(t, json.Unmarshal([]byte(line), &row))
			got[row.Word] = row.Count
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s counted %v, want %v", language, got, want)
		}
	}
}

// jar zips a folder that holds the folder resources.
func jar(t *testing.T, dir string) string {
	f, err := os.Create(filepath.Join(t.TempDir(), "topology.jar"))
	must(t, err)
	w := zip.NewWriter(f)
	must(t, w.AddFS(os.DirFS(dir)))
	must(t, w.Close())
	must(t, f.Close())
	return f.Name()
}

// quickstart makes a stock project, changes its connection settings alone, and
// returns the way to run sparse in it, and its jar.
func quickstart(t *testing.T, c *clustertest.Cluster) (sparse func(args ...string) string, jarPath string) {
	dir, packed, bin := t.TempDir(), t.TempDir(), t.TempDir()
	// The commands that use Storm's UI first ask Leiningen for the project's version of Storm, and for nothing else.
	must(t, os.WriteFile(bin+"/lein", []byte("#!/bin/sh\necho '[org.apache.storm/storm-core \"2.8.8\"]'\n"), 0o700))
	sparse = func(args ...string) string {
		cmd := exec.Command(tool("sparse"), args...)
		// Run by root, sparse asks for LEIN_ROOT, though these commands need no Leiningen.
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "LEIN_ROOT=1", "PATH="+bin+":"+os.Getenv("PATH"), fmt.Sprint("STREAMPARSE_NIMBUS=127.0.0.1:", c.NimbusPort))
		return output(t, cmd)
	}
	sparse("quickstart", "project")
	dir = filepath.Join(dir, "project")
	config, err := os.ReadFile(dir + "/config.json")
	must(t, err)
	settings := fmt.Sprintf(`"nimbus": "127.0.0.1:%d", "use_ssh_for_nimbus": false, "use_virtualenv": false, "ui.port": %d`, c.NimbusPort, c.UIPort)
	if !strings.Contains(string(config), `"nimbus": ""`) {
		t.Fatalf("there is no Nimbus to set in %s", config)
	}
	must(t, os.WriteFile(dir+"/config.json", []byte(strings.Replace(string(config), `"nimbus": ""`, settings, 1)), 0o600))
	must(t, os.CopyFS(packed+"/resources", os.DirFS(dir+"/src")))
	return sparse, jar(t, packed)
}

var startedPattern = regexp.MustCompile(`child started.*component\W+(\w+).*pid\W+(\d+)`)

// children returns the pids of every child that a topology has started, by component.
func children(c *clustertest.Cluster, topology string) map[string][]int {
	pids := map[string][]int{}
	for _, match := range startedPattern.FindAllStringSubmatch(c.Gust("logs", topology, "-n", "100000"), -1) {
		pid, _ := strconv.Atoi(match[2])
		pids[match[1]] = append(pids[match[1]], pid)
	}
	return pids
}

func streamparse(t *testing.T, gust string) {
	c := clustertest.Dev(t, gust, fmt.Sprintf(`topology.environment: {PATH: %q}`, tool("")))
	sparse, jar := quickstart(t, c)
	sparse("submit", "-j", jar, "--workers", "2")
	before := c.AwaitRunning("wordcount")
	if len(before.Workers) != 2 {
		t.Fatalf("it has the workers %+v, want two", before.Workers)
	}
	// Its table cuts words to fit.
	if list := sparse("list"); !regexp.MustCompile(`\| word\S* +\| 3 +\| 3 +\| 2 +\|.*\| ACTI`).MatchString(list) {
		t.Errorf("sparse list printed\n%s", list)
	}

	counting := func(pids ...int) {
		c.Await(fmt.Sprint("the log of a count by one of ", pids), func(context.Context) error {
			log := c.Gust("logs", "wordcount", "-n", "100000")
			if slices.ContainsFunc(pids, func(pid int) bool { return strings.Contains(log, fmt.Sprintf("words [pid=%d]", pid)) }) {
				return nil
			}
			return fmt.Errorf("the log ends %s", log[max(0, len(log)-2000):])
		})
	}
	pids := children(c, "wordcount")
	counting(pids["count_bolt"]...)
	// The stock spout never rests. On a small machine it would make each command take seconds.
	c.Gust("deactivate", "wordcount")
	for command, pattern := range map[string]string{
		"stats":                            `(?s)\| +2\.8\.8 .*\| +1 \| +4 \| +2 \| +2 \| +3 \| +3 \|.*wordcount.*INACTIVE.*127\.0\.0\.1`,
		"stats -n wordcount":               `(?s)All time \| +[1-9].*word_spout.*\| co`,
		"stats -n wordcount -c count_bolt": `(?s)count_bolt \| wordcount \| +2 \|.*word_spout \| default \|`,
		"stats -n wordcount -c word_spout": `(?s)Executors.*\[3-3\].*127\.0\.0\.1`,
		"worker_uptime":                    `(?s)\[1-1\].*\[2-2\].*\[3-3\].*http://127`,
		"slot_usage":                       `127\.0\.0\.1 \| 2 \(3\)`,
	} {
		if out := sparse(strings.Fields(command)...); !regexp.MustCompile(pattern).MatchString(out) || strings.Contains(out, "MISSING") {
			t.Errorf("sparse %s printed\n%s", command, out)
		}
	}
	c.Gust("activate", "wordcount")
	victims := append(pids["count_bolt"], pids["word_spout"]...)
	for _, pid := range victims {
		must(t, syscall.Kill(pid, syscall.SIGKILL))
	}
	c.Await("three losses and three new children", func(context.Context) error {
		pids = children(c, "wordcount")
		if losses := strings.Count(c.Gust("describe", "wordcount"), "signal: killed"); losses < 3 || len(pids["count_bolt"])+len(pids["word_spout"]) != 6 {
			return fmt.Errorf("%d losses, children %v", losses, pids)
		}
		return nil
	})
	counting(slices.DeleteFunc(slices.Clone(pids["count_bolt"]), func(pid int) bool { return slices.Contains(victims, pid) })...)
	if after := c.Describe("wordcount"); !slices.EqualFunc(before.Workers, after.Workers, func(a, b protocol.WorkerInfo) bool { return a.PID == b.PID }) || after.Rollbacks > before.Rollbacks {
		t.Errorf("more than the children restarted: %+v", after)
	}

	sparse("kill")
	c.Await("the end of the topology and its children", func(ctx context.Context) error {
		if cluster, err := c.Client.List(ctx); err != nil || len(cluster.Topologies) > 0 {
			return fmt.Errorf("%+v, %w", cluster, err)
		}
		for _, pid := range append(pids["count_bolt"], pids["word_spout"]...) {
			if syscall.Kill(pid, 0) == nil {
				return fmt.Errorf("%d lives", pid)
			}
		}
		return nil
	})
}

// javaClients submits a function whose one step is a shell bolt, and calls it.
func javaClients(t *testing.T, gust string) {
	classPath := strings.Join(stormJars(t, "*.jar"), ":")
	classPath += ":" + compile(t, classPath, "testdata/clients/Clients.java")
	packed := t.TempDir()
	must(t, os.CopyFS(packed+"/resources", os.DirFS("adapters/python")))
	must(t, os.CopyFS(packed+"/resources", os.DirFS("testdata/clients")))
	c := clustertest.Dev(t, gust)

	cmd := exec.Command("java", "-cp", classPath, "Clients", fmt.Sprint(c.NimbusPort), fmt.Sprint(c.DRPCPort), jar(t, packed), tool("python"))
	var seen record
	cmd.Env, cmd.Stderr = append(os.Environ(), "JAVA_TOOL_OPTIONS="+quickJVM), &seen
	input, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	testenv.DieWithTest(cmd)
	must(t, cmd.Start())
	for lines := bufio.NewScanner(out); lines.Scan(); {
		seen.add(lines.Text())
		if lines.Text() == "submitted" {
			c.Call("shout", "")
			must(t, input.Close())
		}
	}
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
	for _, parts := range [][]string{
		{"again: AlreadyAliveException"}, {"allowed: [false, true]"}, {"serialized: InvalidTopologyException", "only under at least once"},
		{"call: true"}, {"call: AGAIN"},
		{"raise: DRPCExecutionException", "upper", "no shouting", "FAILED_REQUEST"}, {"exit: DRPCExecutionException", "exit status 5"},
		{"listed: shout ACTIVE 1"}, {"script: upper.py"}, {"executors: 3"}, {"status: INACTIVE"}, {"unknown: NotAliveException"},
	} {
		if len(seen.all(parts...)) != 1 {
			t.Errorf("want a line with %q", parts)
		}
	}
	if t.Failed() {
		t.Log(strings.Join(seen.all(), "\n"))
	}
}
