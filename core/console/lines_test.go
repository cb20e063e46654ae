package console

import (
	"fmt"
	"strings"
	"testing"
)

func TestALocalLogKeepsItsLastLinesAndCutsLongOnes(t *testing.T) {
	var log lineLog
	var want strings.Builder
	for i := range 1499 {
		line := fmt.Sprintln("line", i)
		must(log.Write([]byte(line)))
		if i >= 500 {
			want.WriteString(line)
		}
	}
	must(log.Write([]byte(strings.Repeat("x", 20_000) + "\n")))
	want.WriteString(strings.Repeat("x", 8<<10) + "…\n")
	if got := must(log.read("0")).Parts[0].Text; got != want.String() {
		t.Errorf("got %d lines in %d bytes, from %.20q", strings.Count(got, "\n"), len(got), got)
	}
}
