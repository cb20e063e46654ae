package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core/config"
	"github.com/gust-stream/gust/internal/testing/memtest"
)

func TestLimits(t *testing.T) {
	loading := func(text string) func() error {
		path := filepath.Join(t.TempDir(), "c.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return func() error { _, err := config.Load(path, nil); return err }
	}
	bomb := "a0: &a0 [x, x]"
	for i := range 40 {
		bomb += fmt.Sprintf(", a%d: &a%[1]d [*a%d, *a%[2]d]", i+1, i)
	}
	for _, text := range []string{
		"{" + bomb + "}",
		"{a: &a [*a]}",
		"{a: &a " + strings.Repeat("x", 10_000) + ", b: [" + strings.Repeat("*a,", 200) + "]}",
		"{a: " + strings.Repeat("[", 100) + strings.Repeat("]", 100) + "}",
	} {
		memtest.Refused(t, "the settings have over", 1<<20, loading(text))
		memtest.Refused(t, "the settings have over", 1<<20, func() error { _, err := config.Load("", []string{"k=" + text}); return err })
	}
	memtest.Refused(t, "depth", 32<<20, loading("a: "+strings.Repeat("[", 500_000)))
	memtest.Refused(t, "over the limit of 1 MiB", 8<<20, loading(strings.Repeat("#", 16<<20)))
	memtest.Proportional(t, 200, func(n int) func() error {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, "key%d: [1, two]\n", i)
		}
		return loading(text.String())
	})
}
