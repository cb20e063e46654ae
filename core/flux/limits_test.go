package flux_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core/flux"
	"github.com/gust-stream/gust/internal/testing/memtest"
)

// numbered repeats a format that takes a number, or that and the next.
func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

const oneSpout = "spouts: [{id: b0, use: source}]\n"

func TestLimits(t *testing.T) {
	for _, c := range []struct {
		want string
		mib  int
		text string
	}{
		{"over the limit of 4 MiB", 20, strings.Repeat("#", 16<<20)},
		{"depth", 32, "a: " + strings.Repeat("[", 100_000)},
		{"64 levels", 1, "a: " + strings.Repeat("[", 70) + strings.Repeat("]", 70)},
		{"16 MiB of text", 128, "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 10_000) + "]"},
		{"placeholders come to over 4 MiB", 64, "vars:\n  v0: x\n" + numbered(60, "  v%[2]d: ${v%[1]d}${v%[1]d}\n") + oneSpout},
		{"at most 256 files", 64, oneSpout + "includes:\n" + strings.Repeat("- {file: other.yaml}\n", 300)},
		{"up to 4096 components", 64, "spouts:\n" + numbered(4097, "- {id: s%[2]d, use: source}\n")},
	} {
		memtest.Refused(t, c.want, c.mib<<20+len(c.text), func() error {
			_, err := load(t, flux.Options{}, c.text, "other.yaml", "config: {}")
			return err
		})
	}
}

func TestCostIsInProportion(t *testing.T) {
	for name, text := range map[string]func(n int) string{
		"components": func(n int) string {
			return "spouts:\n" + numbered(n, "- {id: s%[2]d, use: source}\n")
		},
		"settings and components": func(n int) string {
			return "config:\n" + numbered(n, "  own%d: %d\n") + "spouts:\n" + numbered(n, "- {id: s%[2]d, use: source}\n")
		},
		"items of a variable": func(n int) string {
			return oneSpout + "vars: {v: '[" + strings.Repeat("x,", n) + "]'}\nconfig:\n" + numbered(n, "  own%d: ${v[%[1]d]}\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			memtest.Proportional(t, 50, func(n int) func() error {
				return func() error { _, err := load(t, flux.Options{}, text(n)); return err }
			})
		})
	}
}
