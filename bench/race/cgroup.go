//go:build linux

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A memoryGroup limits the memory of some processes, with their page cache. It is a child of this process's
// own memory cgroup, which it never changes.
type memoryGroup struct {
	dir string
	cgroupFiles
}

// cgroupFiles has what differs between the two versions of cgroups. Version 2 is untested. There the
// parent must already pass on its memory controller, which most groups with processes cannot do.
type cgroupFiles struct{ mount, limit, unlimited, events string }

var (
	cgroupV1 = cgroupFiles{"/sys/fs/cgroup/memory", "memory.limit_in_bytes", "-1", "memory.oom_control"}
	cgroupV2 = cgroupFiles{"/sys/fs/cgroup", "memory.max", "max", "memory.events"}
)

// childGroup names a child of the group that /proc/self/cgroup gives for memory.
func childGroup(procCgroup string) (g memoryGroup, err error) {
	for line := range strings.Lines(procCgroup) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, parent, _ := strings.Cut(rest, ":")
		child := func(files cgroupFiles) memoryGroup {
			return memoryGroup{filepath.Join(files.mount, parent, "gust-race"), files}
		}
		if slices.Contains(strings.Split(controllers, ","), "memory") {
			return child(cgroupV1), nil
		}
		if controllers == "" && parent != "" {
			g = child(cgroupV2)
		}
	}
	if g.dir == "" {
		return g, errors.New("this process is in no memory cgroup")
	}
	return g, nil
}

// withMemoryLimit makes a group, calls use, and removes the group. It fails if the kernel has killed a process of the group.
func withMemoryLimit(bytes int64, use func(memoryGroup) error) (err error) {
	own, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return err
	}
	g, err := childGroup(string(own))
	if err != nil {
		return err
	}
	// An interrupted run leaves its group behind. The kernel removes only one that has no process.
	if err := os.Remove(g.dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("limiting memory: %w", err)
	}
	if err := os.Mkdir(g.dir, 0o755); err != nil {
		return fmt.Errorf("limiting memory: %w", err)
	}
	defer func() { err = errors.Join(err, g.checkKills(), os.Remove(g.dir)) }()
	if err := g.setLimit(fmt.Sprint(bytes)); err != nil {
		return fmt.Errorf("limiting memory: %w", err)
	}
	return use(g)
}

func (g memoryGroup) setLimit(value string) error {
	return os.WriteFile(filepath.Join(g.dir, g.limit), []byte(value), 0o644)
}

// launcher runs the command that follows it inside the group. Moving a running process would leave its memory uncounted.
func (g memoryGroup) launcher() []string {
	return []string{"sh", "-c", `echo $$ > "$0" && exec "$@"`, filepath.Join(g.dir, "cgroup.procs")}
}

var killedForMemory = regexp.MustCompile(`(?m)^oom_kill [1-9]`)

func (g memoryGroup) checkKills() error {
	events, err := os.ReadFile(filepath.Join(g.dir, g.events))
	if killedForMemory.Match(events) {
		return errors.New("the kernel killed a process that passed the memory limit")
	}
	return err
}
