package supervisor

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func appendLog(t *testing.T, l logs, topology string, port int, text string) {
	t.Helper()
	file, err := l.of(topology, port).Open()
	if err == nil {
		_, err = file.WriteString(text)
	}
	if err != nil || file.Close() != nil {
		t.Fatal(err)
	}
}

func TestFollowingALogThroughRotationsMissesNothing(t *testing.T) {
	l := logs{t.TempDir(), 200}
	read := serveLogs(t, l)

	appendLog(t, l, "词", 1, "old\nbegun")
	place := read("词", 0, nil)
	written, followed := "begun", ""
	for i := range 100 {
		line := fmt.Sprintln(" line", i)
		appendLog(t, l, "词", 1, line)
		written += line
		if i%5 == 4 {
			for range 2 { // one read may end at the end of the older file
				place = read("词", 0, place)
				followed += place[0].Text
			}
		}
	}
	if followed != written {
		t.Errorf("followed %q", followed)
	}
	if got := read("词", 12, nil)[0].Text; got != written[strings.Index(written, " line 88"):] {
		t.Errorf("the last lines are %q", got)
	}
	if all := read("词", 1000, nil)[0].Text; len(all) > 220 {
		t.Errorf("%d bytes are kept", len(all))
	}
	for _, other := range []string{"", ".", "../" + l.dir, "词/../词"} {
		if parts := read(other, 10, nil); len(parts) > 0 {
			t.Errorf("the name %q gives %v", other, parts)
		}
	}
}

func TestOldLogsGoUnlessInUse(t *testing.T) {
	l := logs{t.TempDir(), 200}
	for port := range 2 {
		appendLog(t, l, "a", port, "text\n")
	}
	others := []string{l.dir + "/notes", l.dir + "/b/notes.log"}
	if err := errors.Join(os.Mkdir(l.folder("b"), 0o700), os.WriteFile(others[0], nil, 0o600), os.WriteFile(others[1], nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		before time.Duration
		left   int
	}{{-time.Hour, 2}, {time.Hour, 1}} {
		l.prune(time.Now().Add(c.before), map[string]bool{l.of("a", 1).Path: true})
		if left, _ := os.ReadDir(l.folder("a")); len(left) != c.left || left[c.left-1].Name() != "1.log" {
			t.Errorf("%v: %v are left", c.before, left)
		}
	}
	for _, path := range others {
		if _, err := os.Stat(path); err != nil {
			t.Error(err)
		}
	}
}
