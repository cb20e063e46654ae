// Package disktest gives a test a small disk that it can fill. The disk is a tmpfs in
// a mount namespace of the test's own, so nothing else on the machine is affected.
package disktest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

// insideVariable is set in the process that has the mount namespace.
const insideVariable = "GUST_DISKTEST_INSIDE"

// Enter runs the calling test again in a new mount namespace. It returns true in that
// second run, which should do the test's work, and false in the first.
func Enter(t *testing.T) bool {
	t.Helper()
	if os.Getenv(insideVariable) != "" {
		return true
	}
	cmd := exec.Command("unshare", "--map-root-user", "--mount", os.Args[0], "-test.v", "-test.timeout=5m", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), insideVariable+"=1")
	testenv.DieWithTest(cmd)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("in the mount namespace: %v\n%s", err, out)
	}
	return false
}

// A Disk is a small file system that lasts until its test ends.
type Disk struct {
	// Dir is where it is mounted.
	Dir string

	t    testing.TB
	size int64
}

// Mount mounts a disk of so many MiB on an existing folder. Call [Enter] first.
func Mount(t testing.TB, dir string, mebibytes int64) *Disk {
	t.Helper()
	if os.Getenv(insideVariable) == "" {
		t.Fatal("disktest.Mount needs the mount namespace of disktest.Enter")
	}
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%dm", mebibytes)); err != nil {
		t.Fatalf("mounting a tmpfs on %s: %v", dir, err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	return &Disk{Dir: dir, t: t, size: mebibytes << 20}
}

// Fill takes all free space at once, and keeps taking whatever becomes free, as a
// runaway log would. Calling free gives it all back. Any goroutine may call Fill.
func (d *Disk) Fill() (free func()) {
	filler, err := os.Create(filepath.Join(d.Dir, "filler"))
	if err != nil {
		d.t.Errorf("filling the disk: %v", err)
		return func() {}
	}
	var taken int64
	take := func() {
		for taken < d.size {
			var disk syscall.Statfs_t
			if syscall.Statfs(d.Dir, &disk) != nil || disk.Bavail == 0 {
				return
			}
			step := int64(disk.Bavail) * int64(os.Getpagesize())
			if err := syscall.Fallocate(int(filler.Fd()), 0, taken, step); err == nil {
				taken += step
			} else if !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EINTR) {
				d.t.Errorf("filling the disk: %v", err)
				return
			}
		}
	}
	take()
	stop := repeat(take)
	return func() {
		stop()
		_ = filler.Close()
		_ = os.Remove(filler.Name())
	}
}

// repeat calls do every millisecond until stop is called.
func repeat(do func()) (stop func()) {
	stopping := make(chan struct{})
	var loop sync.WaitGroup
	loop.Go(func() {
		for ticks := time.Tick(time.Millisecond); ; do() {
			select {
			case <-ticks:
			case <-stopping:
				return
			}
		}
	})
	return func() {
		close(stopping)
		loop.Wait()
	}
}
