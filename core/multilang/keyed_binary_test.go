//go:build integration

package multilang_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// pipPackage installs the adapter into a new environment, and runs the manual's stateful example from it.
func pipPackage(t *testing.T, gust string) {
	venv, dir := t.TempDir(), manualFiles(t)
	output(t, exec.Command(tool("python"), "-m", "venv", "--without-pip", venv))
	python, wheels := filepath.Join(venv, "bin", "python"), filepath.Join(testenv.Tools(), "python", "wheels")
	output(t, exec.Command(tool("pip"), "--python", python, "install", "--no-index", "--find-links", wheels, "./adapters/python"))

	var ports []string
	for _, key := range []string{"drpc.port", "drpc.invocations.port", "drpc.http.port"} {
		ports = append(ports, "-c", fmt.Sprint(key, "=", testenv.FreePort(t)))
	}
	run, printed := exec.Command(gust, append([]string{"run", "count.yaml"}, ports...)...), new(record)
	run.Dir, run.Env = dir, append(os.Environ(), "PATH="+filepath.Dir(python)+":"+os.Getenv("PATH"))
	run.Stdin = strings.NewReader("to be or not to be\n")
	background(t, run, printed)
	printed.await(t, 1, `{"word":"be","count":2}`)
	printed.await(t, 1, "serving DRPC")
	call := func(args ...string) string {
		return strings.TrimSpace(output(t, exec.Command(gust, slices.Concat([]string{"call"}, ports, args)...)))
	}
	same(t, []string{call("seen", "be"), call("seen", `{"word": "be", "times": 3}`), call("total", "to")}, "true", "false", "2")

	must(t, os.WriteFile(dir+"/wrong.py", []byte("import gust\ngust.KeyedBolt().set_timer('soon')\n"), 0o600))
	mypy := exec.Command(tool("mypy"), "--python-executable", python, "wrong.py")
	mypy.Dir = dir
	found, _ := mypy.CombinedOutput() // It fails, since it finds the error.
	contains(t, string(found), `Argument 1 to "set_timer" of "KeyedBolt" has incompatible type "str"`)
}

// background starts a command that lasts at most as long as the test, and records its output.
func background(t *testing.T, cmd *exec.Cmd, printed *record) {
	cmd.Stdout, cmd.Stderr = printed, printed
	testenv.DieWithTest(cmd)
	must(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
}

const killedCount = `
name: counts
vars: {tasks: 2, python: python3, state: count}
config: {topology.guarantee: exactly-once, topology.state.checkpoint.interval.ms: 20, topology.subprocess.state.cache.mb: 1}
spouts:
  - {id: words, use: file-source, path: "${dir}/words.txt", follow: true}
  %s
bolts:
  - {id: count, shell: ["${python}", wordcount.py, keyed-count], from: words, by: text, state: ["${state}"], fields: [word, count], parallelism: "${tasks}"}
  - {id: out, use: file-sink, from: count, grouping: global, path: "${dir}/out.jsonl"}
`

// countFiles writes a word count's files. It returns the lines of a text, and the rows that a plain count gives for them.
func countFiles(t *testing.T, dir, yaml string, size int) (lines, rows []string) {
	must(t, os.CopyFS(dir, os.DirFS("adapters/python")))
	must(t, os.WriteFile(dir+"/counts.yaml", []byte(yaml), 0o600))
	zipf, counts := rand.NewZipf(rand.New(rand.NewPCG(5, 6)), 1.01, 2, 50_000), map[uint64]int{}
	for range size {
		word := zipf.Uint64()
		counts[word]++
		lines, rows = append(lines, fmt.Sprintf("w%d\n", word)), append(rows, fmt.Sprintf(`{"word":"w%d","count":%d}`, word, counts[word]))
	}
	return lines, sorted(rows)
}

func appendTo(t *testing.T, path string, lines []string) {
	f, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	must(t, err)
	_, err = f.WriteString(strings.Join(lines, ""))
	must(t, err)
	must(t, f.Close())
}

// awaitRows waits until the sink has published at least so many rows, and returns them.
func awaitRows(t *testing.T, dir string, count int) []string {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		data, _ := os.ReadFile(dir + "/out.jsonl") // It is missing at first.
		if strings.Count(string(data), "\n") >= count {
			return strings.Fields(string(data))
		}
		if time.Now().After(deadline) {
			t.Fatalf("the sink has %d rows, want %d", strings.Count(string(data), "\n"), count)
		}
	}
}

// stateThroughKills kills a child and then the whole process in each of four runs, which differ in parallelism.
// The text grows in parts, and each kill comes when a part has begun to be published.
func stateThroughKills(t *testing.T, gust string) {
	const part = 8000
	dir, parallelisms := t.TempDir(), []int{2, 3, 1, 2}
	lines, want := countFiles(t, dir, fmt.Sprintf(killedCount, ""), 2*len(parallelisms)*part)
	written := 0
	grow := func() {
		appendTo(t, dir+"/words.txt", lines[written:written+part])
		awaitRows(t, dir, written+1)
		written += part
	}
	must(t, os.WriteFile(dir+"/words.txt", nil, 0o600))
	start := func(tasks int) (*exec.Cmd, *record) {
		cmd, log := exec.Command(gust, "run", dir+"/counts.yaml", "--data-dir", dir+"/data", "--var", "dir="+dir, "--var", fmt.Sprint("tasks=", tasks)), new(record)
		background(t, cmd, log)
		return cmd, log
	}
	for _, tasks := range parallelisms {
		cmd, log := start(tasks)
		grow()
		pid, err := strconv.Atoi(startedPattern.FindStringSubmatch(log.await(t, 1, "child started")[0])[2])
		must(t, err)
		must(t, syscall.Kill(pid, syscall.SIGKILL))
		log.await(t, 1, "lost a child")
		grow()
		must(t, cmd.Process.Kill())
		_ = cmd.Wait() // It was killed.
	}
	start(3)
	same(t, sorted(awaitRows(t, dir, len(want))), want...)
}

// stateOnACluster kills a worker, replaces the topology, and asks for a count over DRPC.
func stateOnACluster(t *testing.T, gust string) {
	const part = 8000
	c, dir, scripts := clustertest.Dev(t, gust), t.TempDir(), t.TempDir()
	lines, want := countFiles(t, scripts, fmt.Sprintf(killedCount, "- {id: total, use: drpc-query, of: count, query: count}"), 3*part)
	submit := []string{"submit", scripts + "/counts.yaml", "--var", "dir=" + dir, "-c", "topology.workers=2"}
	appendTo(t, dir+"/words.txt", lines[:part])
	c.Gust(submit...)
	worker := c.AwaitRunning("counts").Workers[1].PID
	awaitRows(t, dir, 1)
	must(t, syscall.Kill(worker, syscall.SIGKILL))
	c.AwaitRunning("counts", worker)

	appendTo(t, dir+"/words.txt", lines[part:2*part])
	awaitRows(t, dir, part+1)
	// The check finds the states without a child, so the missing program does not matter.
	_, err := c.Try(append(submit, "--replace", "--var", "state=total", "--var", "python=no-such-program")...)
	contains(t, fmt.Sprint(err), "topology.state.rename=count/count=total")
	c.Gust(append(submit, "--replace", "--var", "tasks=3")...)
	appendTo(t, dir+"/words.txt", lines[2*part:])
	same(t, sorted(awaitRows(t, dir, len(want))), want...)
	same(t, []string{c.Call("total", "w0")}, strconv.Itoa(strings.Count(strings.Join(lines, ""), "w0\n")))
}
