package components_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnAnswerThatTakesTwoRoundsIsWhole(t *testing.T) {
	const rows = 2500
	objects := make([]string, rows)
	for i := range objects {
		objects[i] = fmt.Sprintf(`{"line":%d,"text":"a"}`, i+1)
	}
	call := newRig(t, strings.Repeat("a\n", rows)).serve(
		"map, fields: [line, text]", "table, by: line, parallelism: 3", "drpc-query, id: rows, of: table",
		"top, from: map, by: text, of: line, n: 10000, parallelism: 2", "drpc-query, id: best, of: top")
	if got := call("rows", ""); got != "["+strings.Join(objects, ",")+"]" {
		t.Errorf("the scan gave %d rows: %.200s", strings.Count(got, "{"), got)
	}
	if got := call("best", "a"); strings.Count(got, "{") != rows {
		t.Errorf("the lookup gave %d rows: %.200s", strings.Count(got, "{"), got)
	}
}
