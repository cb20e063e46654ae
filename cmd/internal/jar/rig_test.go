//go:build integration

package jar_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gust-stream/gust/internal/testing/javatest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// patience bounds each wait, for a machine that is busy with other tests.
const patience = 2 * time.Minute

// shared has the test programs as app.jar and lib.jar, and is the STORM_HOME of the commands.
var shared string

// binary is kept, since even a build that is up to date takes a second. No test here is parallel.
var binary string

func TestMain(m *testing.M) {
	var err error
	if shared, err = os.MkdirTemp("", "gust-jar-test-"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(shared) }()
	m.Run()
}

// compile builds against the host's sources for LocalCluster, which storm-client lacks.
var compile = sync.OnceValue(func() error {
	libs := filepath.Join(testenv.Tools(), "storm", "libs")
	sources, _ := filepath.Glob("testdata/*/*.java")
	javac := []string{
		"javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-implicit:none", "-cp", libs + "/*",
		"-sourcepath", "../../../internal/java/host/src/main/java", "-d", shared + "/classes",
	}
	pack := func(name string) []string {
		return []string{"jar", "cf", shared + "/" + name + ".jar", "-C", shared + "/classes", name}
	}
	for _, argv := range [][]string{append(javac, sources...), pack("app"), pack("lib")} {
		if output, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s (it needs a JDK and .ci/install/storm.sh): %w\n%s", argv[0], err, output)
		}
	}
	return os.Symlink(libs, filepath.Join(shared, "lib"))
})

// A run is a gust command, with all that it has printed.
type run struct {
	t    *testing.T
	cmd  *exec.Cmd
	done chan struct{} // closes when the command and all that share its output have ended

	mu     sync.Mutex
	output bytes.Buffer
}

// gust starts a command in the shared folder. Each of env is NAME=VALUE.
func gust(t *testing.T, args string, env ...string) *run {
	t.Helper()
	javatest.Libraries(t)
	if err := compile(); err != nil {
		t.Fatal(err)
	}
	if binary == "" {
		binary = testenv.Build(t, "cmd/gust")
	}
	r := &run{t: t, cmd: exec.Command(binary, strings.Fields(args)...), done: make(chan struct{})}
	temp, err := os.MkdirTemp(shared, "") // takes what a killed command leaves
	if err != nil {
		t.Fatal(err)
	}
	r.cmd.Env = append(append(os.Environ(), "STORM_HOME="+shared, "TMPDIR="+temp, "STORM_JAR_JVM_OPTS=-XX:TieredStopAtLevel=1"), env...)
	r.cmd.Dir, r.cmd.Stdin, r.cmd.Stdout, r.cmd.Stderr = shared, strings.NewReader("typed\n"), r, r
	testenv.DieWithTest(r.cmd)
	if r.cmd.SysProcAttr == nil {
		r.cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	r.cmd.SysProcAttr.Setpgid = true
	if err := r.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = r.cmd.Wait()
		close(r.done)
	}()
	t.Cleanup(func() {
		_ = r.cmd.Process.Signal(syscall.SIGTERM)
		r.wait()
	})
	return r
}

// freePorts keeps a cluster off the usual ports, which other tests expect to be free.
const freePorts = " -c nimbus.thrift.port=0 -c drpc.port=0 -c drpc.invocations.port=0 -c drpc.http.port=0 -c ui.port=0 "

func (r *run) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.output.Write(p)
}

func (r *run) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.output.String()
}

func (r *run) wait() {
	r.t.Helper()
	select {
	case <-r.done:
	case <-time.After(patience):
		_ = r.cmd.Process.Kill()
		r.t.Fatalf("%v has not ended:\n%s", r.cmd.Args[1:], r)
	}
}

// await returns the last group of a pattern, once the output matches that.
func (r *run) await(pattern string) string {
	r.t.Helper()
	re := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		select {
		case <-r.done:
			deadline = time.Time{}
		case <-time.After(20 * time.Millisecond):
		}
		if match := re.FindStringSubmatch(r.String()); match != nil {
			return match[len(match)-1]
		}
	}
	r.t.Fatalf("%v has not printed %s:\n%s", r.cmd.Args[1:], pattern, r)
	return ""
}

// ends waits for an exit status, and wants the texts in the output in their order.
func (r *run) ends(status int, texts ...string) *run {
	r.t.Helper()
	r.wait()
	if got := r.cmd.ProcessState.ExitCode(); got != status {
		r.t.Fatalf("%v: status %d, want %d:\n%s", r.cmd.Args[1:], got, status, r)
	}
	rest := r.String()
	for _, text := range texts {
		var found bool
		_, rest, found = strings.Cut(rest, text)
		if !found {
			r.t.Fatalf("%v has not printed %q in its place:\n%s", r.cmd.Args[1:], text, r)
		}
	}
	return r
}

func (r *run) lacks(texts ...string) {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.String(), text) {
			r.t.Fatalf("%v has printed %q:\n%s", r.cmd.Args[1:], text, r)
		}
	}
}
