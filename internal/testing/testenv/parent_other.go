//go:build !linux

package testenv

import "os/exec"

// DieWithTest does nothing: only Linux can tie a child's life to its parent's.
func DieWithTest(*exec.Cmd) {}
