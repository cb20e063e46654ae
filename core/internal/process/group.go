package process

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// guardScript waits for the end of its input, which only this process holds open,
// and then kills its process group. Linux's parent-death signal would miss the
// child's own children, and macOS has none.
const guardScript = `trap '' HUP INT TERM; read -r _; rm -rf -- "$1"; kill -s KILL 0`

// A group is a process group that ends with this process, even at kill -9. Its leader is a guard
// process, so its id cannot be reused until the guard has been waited for. A terminal's Ctrl-C
// does not reach the group, so the children keep running while the topology drains.
type group struct {
	guard    *exec.Cmd
	lifeline *os.File
	dir      string // dir is removed when the group ends.
}

// newGroup makes a folder for the group, unless it is given one.
func newGroup(dir string) (_ *group, err error) {
	if dir == "" {
		if dir, err = os.MkdirTemp("", "gust-child-"); err != nil {
			return nil, err
		}
	}
	r, w, err := os.Pipe()
	if err != nil {
		_ = os.Remove(dir)
		return nil, err
	}
	defer closeAll(r)
	g := &group{exec.Command("/bin/sh", "-c", guardScript, "gust-guard", dir), w, dir}
	g.guard.Stdin = r
	g.guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := g.guard.Start(); err != nil {
		closeAll(w)
		_ = os.Remove(dir)
		return nil, fmt.Errorf("starting its guard: %w", err)
	}
	return g, nil
}

func (g *group) admit(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.guard.Process.Pid}
}

func (g *group) signal(s syscall.Signal) { _ = syscall.Kill(-g.guard.Process.Pid, s) }

func (g *group) end() {
	g.signal(syscall.SIGKILL)
	_ = g.guard.Wait()
	closeAll(g.lifeline)
	_ = os.RemoveAll(g.dir)
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}
