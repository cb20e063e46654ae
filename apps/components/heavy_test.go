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

func TestHeavyNothingEscapesTheBudgetOfAnExpression(t *testing.T) {
	const (
		tree      = "reduce(1..24, [#acc, #acc], text)"
		otherTree = "reduce(1..60, ({a: #acc, b: #acc}), text)"
		long      = `let long = repeat(text, 400000); `
		items     = "over 1000000 items"
		bytes     = "over 16 MiB of text"
		steps     = "over 50000000 steps"
	)
	for _, c := range [][2]string{
		{tree, items},
		{otherTree, items},
		{"string(" + tree + ")", items},
		{"toJSON(" + otherTree + ")", bytes},
		{"flatten(" + tree + ")", items},
		{"median(reduce(1..24, [#acc, #acc], line))", items},
		{"let t = reduce(1..26, [#acc, #acc], repeat(text, 500)); t == t", steps},
		{"max(reduce(1..26, [#acc, #acc], []))", steps},
		{"let n = 1..4000; count(n, any(n, any([1], # < 0)))", steps},
		{"string(reduce(1..200, [#acc], text))", "over 100 levels"},
		{"len(reduce(1..40, #acc + #acc, text))", bytes},
		{"len(reduce(1..40, join([#acc, #acc]), text))", bytes},
		{`len(reduce(1..40, replace(#acc, "a", "aa"), text))`, bytes},
		{"len(reduce(1..99, toJSON(#acc), text))", bytes},
		{"len(reduce(1..99, toBase64(#acc), text))", bytes},
		{"len(reduce(1..40, concat(#acc, #acc), [text]))", items},
		{"reduce(1..40, #acc * #acc, line + 1)", "over 1000 digits"},
		{"bitshl(line, 9999999999)", "over 1000 digits"},
		{long + "map(1..400, long)", bytes},
		{long + "len(map(1..400, upper(long)))", bytes},
		{long + "len(map(1..400, long + text))", bytes},
		{long + `len(map(1..400, fromBase64(long)))`, bytes},
		{`let j = "[" + repeat("0,", 20000) + "0]"; len(map(1..400, fromJSON(j)))`, items},
		{"let n = 1..20000; len(map(1..400, groupBy(n, 0)))", items},
		{"let n = 1..20000; let m = fromPairs(map(n, [#, #])); len(map(1..400, keys(m)))", items},
		{"len(-9223372036854775807..9223372036854775807 + line - 1)", items},
		{`text matches repeat("a{1000}", 2000)`, items},
	} {
		t.Run(c[0], func(t *testing.T) {
			r := newRig(t, "ab\n")
			memtest.Within(t, 192<<20, func() { r.same(r.run("map, set: {result: '" + c[0] + "'}, fields: line")) })
			r.rejected(c[1])
		})
	}
}
