package testenv

import (
	"os/exec"
	"syscall"
)

// DieWithTest makes the kernel kill a child when the test's process ends. Cleanups are not
// enough: none runs after a time-out, a panic or a kill.
func DieWithTest(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
