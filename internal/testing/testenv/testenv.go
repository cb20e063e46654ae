// Package testenv finds what tests need from outside the module: real data,
// installed servers and built binaries.
package testenv

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"
)

const module = "github.com/gust-stream/gust"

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
// returns the binary's path. Linking takes seconds, so all tests share the
// binary, and Go links it again only when its source has changed.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		t.Fatalf("finding the module's folder: %v", err)
	}
	dir := filepath.Join(strings.TrimSpace(string(root)), ".tools", "bin", pkg)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		t.Fatal(err)
	}
	// The tests of several packages run at once, and none may start a binary that is half written.
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = lock.Close() }()

	binary := filepath.Join(dir, path.Base(pkg))
	cmd := exec.Command("go", "build", "-ldflags=-w", "-o", binary, module+"/"+pkg)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", pkg, err, out)
	}
	return binary
}
