//go:build integration && linux

package nimbus_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gust-stream/gust/internal/testing/clustertest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

func TestTheManualsPythonSubmitsBuiltInComponents(t *testing.T) {
	t.Parallel()
	c := clustertest.Dev(t, testenv.Build(t, "cmd/gust"))
	lines := []byte("one\n话题\nthree\n")
	for name, data := range map[string][]byte{"in.txt": lines, "storm.thrift": got(os.ReadFile("../../thrift/idl/storm.thrift"))} {
		if err := os.WriteFile(filepath.Join(c.Dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	_, script, _ := strings.Cut(string(got(os.ReadFile("../../docs/nimbus.md"))), "```python\n")
	script, _, _ = strings.Cut(script, "```")
	python := exec.CommandContext(t.Context(), filepath.Join(testenv.Tools(), "python/bin/python"), "-c", strings.Replace(script, "6627", fmt.Sprint(c.NimbusPort), 1))
	python.Dir = c.Dir
	if out, err := python.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if d := c.AwaitRunning("copy"); len(d.Workers) != 2 {
		t.Errorf("it has the workers %+v", d.Workers)
	}
	c.Await("the copy", func(context.Context) error {
		if copied, err := os.ReadFile(filepath.Join(c.Dir, "out.txt")); !bytes.Equal(copied, lines) {
			return fmt.Errorf("got %q, %w", copied, err)
		}
		return nil
	})
}
