//go:build heavy

package components_test

import (
	"strings"
	"testing"

	"github.com/gust-stream/gust/internal/memtest"
)

func TestHeavyAnAnswersRowsAreLimited(t *testing.T) {
	// Of the 100,001 rows, 100,000 have the same text. No task has more than a third of them.
	text := strings.Repeat("a", 500)
	r := newRig(t, strings.Repeat(text+"\n", 100_000)+"b\n")
	call := r.serve("table, by: line, fields: text, parallelism: 4", "drpc-query, id: rows, of: table")
	var got string
	allocated := memtest.Allocated(func() { got = call("rows", "") })
	if !strings.Contains(got, "over 100000 rows match") || allocated > 32<<20 {
		t.Errorf("allocated %d bytes for %.200s", allocated, got)
	}
	t.Logf("the refusal allocated %d MB", allocated>>20)
	if rows := strings.Count(call("rows", `{"text": "`+text+`"}`), text); rows != 100_000 {
		t.Errorf("an answer at the limit has %d rows", rows)
	}
}

func TestHeavyAnAnswersBytesAreLimited(t *testing.T) {
	r := newRig(t, strings.Repeat("a\n", 600))
	call := r.serve("map, set: {large: 'repeat(text, 499000)'}", "table, by: line, fields: large, parallelism: 2", "drpc-query, id: rows, of: table")
	if got := call("rows", ""); !strings.Contains(got, "hold over 256 MiB") {
		t.Errorf("got %.200s", got)
	}
}
