// Package testenv finds what tests need from outside the module: real data,
// installed servers and built binaries.
package testenv

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"testing"
)

// Data returns the path of a real input file. The data may not be
// redistributed, so its absence is the one skip that "make test-all" allows.
func Data(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("GUST_TEST_DATA")
	if dir == "" {
		t.Skip("not run: real data is absent; set GUST_TEST_DATA")
	}
	file := filepath.Join(dir, name)
	if _, err := os.Stat(file); err != nil {
		t.Fatalf("GUST_TEST_DATA is set, but: %v", err)
	}
	return file
}

// Tools returns the folder that the scripts in .ci/install fill.
func Tools() string {
	if dir := os.Getenv("GUST_TOOLS"); dir != "" {
		return dir
	}
	return filepath.Join(os.Getenv("HOME"), ".cache", "gust-tools")
}

// Released returns the path of a program of the last release: "gust" or "sample".
func Released(t testing.TB, program string) string {
	t.Helper()
	binary := filepath.Join(Tools(), "release", "bin", program)
	if _, err := os.Stat(binary); err != nil {
		t.Fatalf("has .ci/release.sh run? %v", err)
	}
	return binary
}

// Build compiles a main package of this module, such as "cmd/gust", and
// returns the binary's path.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), path.Base(pkg))
	cmd := exec.Command("go", "build", "-ldflags=-w", "-o", binary, "github.com/gust-stream/gust/"+pkg)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", pkg, err, out)
	}
	return binary
}
