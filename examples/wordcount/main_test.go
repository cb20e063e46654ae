package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/gust-stream/gust/core/coretest"
	"github.com/gust-stream/gust/internal/testing/testenv"
)

func TestTopology(t *testing.T) {
	coretest.Run(t, wordCount(nil), func(t *testing.T, h *coretest.Harness) {
		h.Feed("lines", "to be or", "not to be")
		if got := coretest.State[int](h, "count", "total", "be"); got != 2 {
			t.Errorf("counted %d of be, want 2", got)
		}
	})
}

func TestProgramAgreesWithAPlainCount(t *testing.T) {
	const path = "../../LICENSE"
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	for _, word := range strings.Fields(string(text)) {
		counts[word]++
	}
	var want []string
	for word, n := range counts {
		want = append(want, fmt.Sprintln(n, word))
	}
	slices.Sort(want)

	out, err := exec.Command(testenv.Build(t, "examples/wordcount"), path).Output()
	if err != nil || !slices.Equal(slices.Sorted(strings.Lines(string(out))), want) {
		t.Fatalf("got %v and\n%s", err, out)
	}
}
