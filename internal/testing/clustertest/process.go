package clustertest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/gust-stream/gust/core/nimbus/protocol"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

// A Daemon is a command that keeps its folder and ports from one start to the next.
type Daemon struct {
	// Dir is its data folder.
	Dir string

	c    *Cluster
	args []string
	// cmd is nil while the daemon is down.
	cmd *exec.Cmd
}

// Daemon starts a command with the cluster's file and a data folder of this name.
func (c *Cluster) Daemon(name string, args ...string) *Daemon {
	c.t.Helper()
	d := &Daemon{Dir: filepath.Join(c.home, name), c: c}
	d.args = append(args, "--config", c.Config, "--data-dir", d.Dir)
	c.must(os.Mkdir(d.Dir, 0o700))
	c.t.Cleanup(d.Kill)
	d.Start()
	return d
}

// Start starts a daemon that is down.
func (d *Daemon) Start() {
	d.c.t.Helper()
	log, err := os.OpenFile(filepath.Join(d.Dir, "daemon.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	d.c.must(err)
	defer func() { _ = log.Close() }()
	cmd := exec.Command(d.c.gust, d.args...)
	cmd.Stdout, cmd.Stderr = log, log
	testenv.DieWithTest(cmd)
	d.c.must(cmd.Start())
	d.cmd = cmd
}

// PID returns the id of a daemon that is up.
func (d *Daemon) PID() int { return d.cmd.Process.Pid }

// Signal signals the daemon alone.
func (d *Daemon) Signal(signal syscall.Signal) {
	if d.cmd != nil {
		_ = d.cmd.Process.Signal(signal)
	}
}

// Stop signals the daemon, and returns how it ends.
func (d *Daemon) Stop(signal syscall.Signal) (err error) {
	d.Signal(signal)
	if d.cmd != nil {
		err, d.cmd = d.cmd.Wait(), nil
	}
	return err
}

// Kill ends the daemon with no warning.
func (d *Daemon) Kill() { _ = d.Stop(syscall.SIGKILL) }

// A Machine is a Supervisor with its workers.
type Machine struct {
	*Daemon
	Ports []int
}

// AddMachine starts a Supervisor. Each setting is key=value.
func (c *Cluster) AddMachine(slots int, settings ...string) *Machine {
	c.t.Helper()
	m := &Machine{Ports: c.reservePorts(slots)}
	args := []string{"supervisor", "-c", "supervisor.slots.ports=" + commas(m.Ports)}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	m.Daemon = c.Daemon(fmt.Sprint("machine", len(c.Machines)), args...)
	c.Machines = append(c.Machines, m)
	return m
}

// MachineOf returns the machine that a worker is on.
func (c *Cluster) MachineOf(w protocol.WorkerInfo) *Machine {
	return c.Machines[slices.IndexFunc(c.Machines, func(m *Machine) bool { return slices.Contains(m.Ports, w.Port) })]
}

// Workers returns the ids of the worker processes that live under a daemon's folder.
func (d *Daemon) Workers() (pids []int) {
	locks, _ := filepath.Glob(filepath.Join(d.Dir, "supervisor", "slots", "*", "lock"))
	for _, lock := range locks {
		text, _ := os.ReadFile(lock)
		pid, _ := strconv.Atoi(string(text))
		if held, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/3", pid)); held == lock {
			pids = append(pids, pid)
		}
	}
	return pids
}

// SignalAll signals every process of the machine: SIGSTOP freezes it, and SIGKILL cuts its power.
func (m *Machine) SignalAll(signal syscall.Signal) {
	m.Signal(signal)
	if signal == syscall.SIGKILL {
		m.Kill()
	}
	for _, pid := range m.Workers() {
		_ = syscall.Kill(-pid, signal)
	}
}

// AwaitEnd waits until these processes have ended.
func (c *Cluster) AwaitEnd(pids ...int) {
	c.t.Helper()
	c.Await("processes to end", func(context.Context) error {
		for _, pid := range pids {
			// A process that nobody has reaped yet has ended too.
			if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil && !strings.Contains(string(stat), ") Z ") {
				return fmt.Errorf("%s", stat)
			}
		}
		return nil
	})
}

// guard kills the workers under a folder once its input closes. They are made to
// outlive everything else, and so would outlive a test that timed out.
const guard = `read _; for lock in "$0"/*/supervisor/slots/*/lock; do
	pid=$(cat "$lock") && [ "$(readlink "/proc/$pid/fd/3")" = "$lock" ] && kill -9 "-$pid" && flock "$lock" true
done`

func (c *Cluster) guardWorkers() {
	cmd := exec.Command("sh", "-c", guard, c.home)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := cmd.StdinPipe()
	c.must(err)
	c.must(cmd.Start())
	c.t.Cleanup(func() { _, _ = input.Close(), cmd.Wait() })
}

func (c *Cluster) reservePort() int {
	port, err := testenv.ReservePort("127.0.0.1")
	c.must(err)
	return port
}

func (c *Cluster) reservePorts(n int) (ports []int) {
	for range n {
		ports = append(ports, c.reservePort())
	}
	return ports
}

func commas(numbers []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ",")
}
