// Package javatest gives tests Storm's client jars, and compiles Java against them.
package javatest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gust-stream/gust/internal/testing/testenv"
)

// Libraries returns the folder of Storm's client jars. It skips the test if they could not be installed.
func Libraries(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(testenv.Tools(), "storm")
	if _, err := os.Stat(filepath.Join(dir, "refused")); err == nil {
		t.Skip("not run: Storm's jars could not be had")
	}
	return filepath.Join(dir, "libs")
}

// Home makes a folder fit for STORM_HOME, with only the client's jars.
func Home(t testing.TB, dir string) {
	t.Helper()
	if err := os.Symlink(Libraries(t), filepath.Join(dir, "lib")); err != nil {
		t.Fatal(err)
	}
}

// Compile writes class files into a folder. args are source files, after any options of javac.
func Compile(t testing.TB, into string, args ...string) {
	t.Helper()
	args = append([]string{"-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", Libraries(t) + "/*", "-d", into}, args...)
	if output, err := exec.Command("javac", args...).CombinedOutput(); err != nil {
		t.Fatalf("javac (it needs a JDK and .ci/install/storm.sh): %v\n%s", err, output)
	}
}
