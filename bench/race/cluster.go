//go:build linux

package main

import (
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// waitLimit bounds every wait.
const waitLimit = 3 * time.Minute

// A cluster is one system's processes, running one job. It keeps its first error, and later steps then do
// nothing.
type cluster struct {
	entry
	*referee
	dir     string
	daemons []*exec.Cmd
	// restarts has a function for each worker, by its process id, that the system does not restart itself.
	restarts map[int]func()
	// addStandby, in a system that can use one, starts an idle worker and waits until it is ready.
	addStandby func()
	err        error
}

// onCluster starts a system and its job, measures, and ends every process of it.
func onCluster(e entry, job, input string, measure func(*cluster) error) (err error) {
	c := &cluster{entry: e, restarts: map[int]func(){}}
	if c.referee, err = newReferee(); err != nil {
		return err
	}
	defer c.close()
	if c.dir, err = os.MkdirTemp("", e.system); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.stop(), os.RemoveAll(c.dir)) }()
	starters[e.system](c, job, input, fmt.Sprint(e.tasks))
	if c.err == nil {
		c.err = measure(c)
		c.logWorkerOptions()
	}
	if c.err != nil {
		logs, _ := exec.Command("find", c.dir, "-maxdepth", "4", "-name", "*.log", "-exec", "tail", "-v", "-n", "15", "{}", "+").Output()
		return fmt.Errorf("%w\n%s", c.err, logs)
	}
	return nil
}

func (c *cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *cluster) note(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *cluster) write(name string, lines ...string) {
	c.note(os.MkdirAll(filepath.Dir(c.path(name)), 0o700))
	c.note(os.WriteFile(c.path(name), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
}

func (c *cluster) spawn(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	output, err := os.Create(c.path(name + ".log"))
	c.note(err)
	if c.err == nil {
		cmd.Dir, cmd.Stdout, cmd.Stderr = c.dir, output, output
		c.note(cmd.Start())
	}
	_ = output.Close()
	return cmd
}

// daemon returns the new process's id, or 0 after an error.
func (c *cluster) daemon(name string, args ...string) (pid int) {
	cmd := c.spawn(name, with(c.launcher, args...)...)
	if c.err != nil {
		return 0
	}
	c.daemons = append(c.daemons, cmd)
	return cmd.Process.Pid
}

// kill ends a worker. If the system does not restart it, kill does so at once, as a service manager would.
func (c *cluster) kill(pid int) error {
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		return err
	}
	if restart := c.restarts[pid]; restart != nil {
		restart()
	}
	return c.err
}

func (c *cluster) submit(args ...string) {
	cmd := c.spawn("submit", args...)
	if c.err == nil {
		c.note(cmd.Wait())
	}
}

func (c *cluster) awaitPort(port int) {
	c.await(func() error {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// await polls, since no system announces that it is ready.
func (c *cluster) await(check func() error) {
	for end := time.Now().Add(waitLimit); c.err == nil; time.Sleep(10 * time.Millisecond) {
		if err := check(); err == nil || time.Now().After(end) {
			c.err = err
			return
		}
	}
}

// processes returns the daemons and all their descendants, parents first.
func (c *cluster) processes() (family []procfs.ProcStat, err error) {
	procs, err := procfs.AllProcs()
	var all []procfs.ProcStat
	for _, p := range procs {
		if stat, err := p.Stat(); err == nil { // An error means that the process has ended.
			all = append(all, stat)
			if slices.ContainsFunc(c.daemons, func(d *exec.Cmd) bool { return d.Process.Pid == p.PID }) {
				family = append(family, stat)
			}
		}
	}
	for i := 0; i < len(family); i++ {
		for _, stat := range all {
			if stat.PPID == family[i].PID {
				family = append(family, stat)
			}
		}
	}
	return family, err
}

// cpuSeconds returns the user and system time that the cluster has used so far, with that of the children that its
// processes have waited for. The referee, the submitter and Kafka are not part of the cluster.
func (c *cluster) cpuSeconds() (seconds float64, err error) {
	const ticksPerSecond = 100 // Linux has this unit in /proc on every architecture that Gust runs on.
	family, err := c.processes()
	for _, p := range family {
		seconds += p.CPUTime() + float64(p.CUTime+p.CSTime)/ticksPerSecond
	}
	return seconds, err
}

// logWorkerOptions shows that a jar has the same heap and collector on both systems.
func (c *cluster) logWorkerOptions() {
	family, _ := c.processes() // stop makes the same call, and reports its error.
	for _, p := range family {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p.PID))
		args := strings.Split(string(line), "\x00")
		isWorker := slices.Contains(args, "org.apache.storm.daemon.worker.Worker") || slices.Contains(args, "gust.host.Worker")
		if isWorker && !slices.Contains(args, "org.apache.storm.LogWriter") {
			log.Println("  a worker's JVM:", slices.DeleteFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-X") }))
		}
	}
}

func (c *cluster) stop() error {
	family, err := c.processes()
	for _, p := range family {
		_ = syscall.Kill(p.PID, syscall.SIGKILL)
	}
	for _, d := range c.daemons {
		_ = d.Wait()
	}
	c.err = err
	c.await(func() error { // The next cluster needs their ports.
		if slices.ContainsFunc(family, func(p procfs.ProcStat) bool { return syscall.Kill(p.PID, 0) == nil }) {
			return errors.New("a killed process is still running")
		}
		return nil
	})
	return c.err
}
