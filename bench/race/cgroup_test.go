//go:build linux

package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheLimitedGroupIsAChildOfTheOwnOne(t *testing.T) {
	for own, want := range map[string]string{
		"5:cpu:/a\n4:memory:/b/c\n0::/d\n": "/sys/fs/cgroup/memory/b/c/gust-race",
		"0::/d\n4:blkio,memory:/\n":        "/sys/fs/cgroup/memory/gust-race",
		"0::/user.slice/x.scope\n":         "/sys/fs/cgroup/user.slice/x.scope/gust-race",
		"5:cpu:/a\n":                       "",
	} {
		if g, err := childGroup(own); g.dir != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q, %v; want %q", own, g.dir, err, want)
		}
	}
}

func TestAKillByTheKernelIsAFailure(t *testing.T) {
	g := memoryGroup{t.TempDir(), cgroupV1}
	for events, killed := range map[string]bool{"oom_kill_disable 1\noom_kill 0\n": false, "oom_kill_disable 0\noom_kill 10\n": true} {
		if err := os.WriteFile(filepath.Join(g.dir, g.events), []byte(events), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := g.checkKills(); (err != nil) != killed {
			t.Errorf("%q gives %v", events, err)
		}
	}
}
