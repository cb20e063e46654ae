package launch_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gust-stream/gust/cmd/launch"
	"github.com/gust-stream/gust/core"
)

const childEnv = "GUST_TEST_LAUNCH_CHILD"

// The child is a user's program. Its one tuple is processed when its standard input closes.
func TestMain(m *testing.M) {
	if os.Getenv(childEnv) == "" {
		os.Exit(m.Run())
	}
	topology := core.NewTopology("child").Set("b", "program").Set("c", "program")
	topology.Spout("one", core.FromSlice([]int{1}))
	topology.Bolt("wait", core.BoltSpec{Keyed: true, Open: func(t *core.Task) (core.Bolt, error) {
		return core.Bolt{Execute: func(*core.Tuple) error {
			fmt.Fprintln(os.Stderr, "executing with", t.Config("a"), t.Config("b"), t.Config("c"))
			_, err := io.Copy(io.Discard, os.Stdin)
			return err
		}}, nil
	}}).From("one", core.Global())
	launch.Main(topology)
}

type child struct {
	*testing.T
	cmd   *exec.Cmd
	stdin io.Closer
	log   *bufio.Scanner
	temp  string
}

func startChild(t *testing.T, args ...string) child {
	t.Helper()
	c := child{T: t, cmd: exec.CommandContext(t.Context(), os.Args[0], args...), temp: t.TempDir()}
	c.cmd.Env = append(os.Environ(), childEnv+"=1", "TMPDIR="+c.temp)
	c.stdin, _ = c.cmd.StdinPipe()
	log, _ := c.cmd.StderrPipe()
	if err := c.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	c.log = bufio.NewScanner(log)
	return c
}

func (c child) says(text string) {
	c.Helper()
	var seen []string
	for c.log.Scan() {
		seen = append(seen, c.log.Text())
		if strings.Contains(c.log.Text(), text) {
			return
		}
	}
	c.Fatalf("want %q in %q", text, seen)
}

func (c child) exits(status int) {
	c.Helper()
	err := c.cmd.Wait()
	if c.cmd.ProcessState.ExitCode() != status {
		c.Errorf("it ended with %v, want status %d", err, status)
	}
	if left, _ := os.ReadDir(c.temp); len(left) > 0 {
		c.Errorf("it left %v behind", left)
	}
}

func TestOverridesBeatTheProgramWhichBeatsTheFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "storm.yaml")
	if err := os.WriteFile(file, []byte("a: file\nb: file\nc: file\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	c := startChild(t, "--config", file, "-c", "c=flag")
	c.says("executing with file program flag")
	_ = c.stdin.Close()
	c.exits(0)
}

func TestTheFirstInterruptDrainsAndTheSecondStops(t *testing.T) {
	for _, twice := range []bool{false, true} {
		c := startChild(t, "-c", "topology.guarantee=exactly-once")
		c.says("executing")
		_ = c.cmd.Process.Signal(os.Interrupt)
		c.says("interrupt again")
		if !twice {
			_ = c.stdin.Close()
			c.exits(0)
			continue
		}
		_ = c.cmd.Process.Signal(os.Interrupt)
		c.says(launch.ErrStopped.Error())
		c.exits(130)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, m := range []struct {
		args, want string
		status     int
	}{
		{"--nope", "unknown flag", 2},
		{"-c oops", "want key=value", 2},
		{"--log-level loud", "debug, info, warn or error", 2},
		{"--config missing\x1b[2J", `missing\x1b[2J: no such file`, 1},
		{"-c topology.guarantee=maybe", "topology.guarantee", 1},
	} {
		c := startChild(t, strings.Fields(m.args)...)
		c.says(m.want)
		c.exits(m.status)
	}
}
