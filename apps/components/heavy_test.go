//go:build heavy

package components_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gust-stream/gust/internal/testing/memtest"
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
		long      = `let long = repeat(text, 200000); `
		items     = "over 1000000 items"
		bytes     = "over 16 MiB of text"
		library   = "memory budget exceeded"
	)
	doubledByLet := "let a0 = text; "
	for i := range 40 {
		doubledByLet += fmt.Sprintf("let a%d = [a%d, a%[2]d]; ", i+1, i)
	}
	for _, c := range [][2]string{
		{tree, items},
		{otherTree, items},
		{"string(" + tree + ")", items},
		{"toJSON(" + otherTree + ")", items},
		{"median(reduce(1..24, [#acc, #acc], line))", items},
		{"max(reduce(1..60, [#acc, #acc], []))", items},
		{doubledByLet + "a40 == [a39, a39]", items},
		{"[line]" + strings.Repeat(" | map([#, #])", 40) + " | max()", items},
		{"let n = 1..400000; [n, n, n]", items},
		{"let n = map(1..400000, #); len(reduce(1..1000, #acc, n))", "over 50000000 keys and items"},
		{"string(reduce(1..200, [#acc], text))", "over 100 levels"},
		{"len(reduce(1..40, #acc + #acc, text))", library},
		{"len(reduce(1..40, join([#acc, #acc]), text))", library},
		{`len(reduce(1..40, replace(#acc, "a", "aa"), text))`, library},
		{"len(reduce(1..99, toJSON(#acc), text))", library},
		{"len(reduce(1..99, toBase64(#acc), text))", library},
		{"len(reduce(1..40, concat(#acc, #acc), [text]))", library},
		{long + "map(1..400, long)", bytes},
		{long + "len(map(1..400, upper(long)))", bytes},
		{long + "len(sortBy(1..400, upper(long)))", bytes},
		{long + "len(groupBy(1..400, long + string(#)))", bytes},
		{long + "len(reduce(1..90, [#acc, upper(long)], text))", bytes},
		{long + `len(map(1..400, fromBase64(long)))`, bytes},
		{`let j = "[" + repeat("0,", 20000) + "0]"; len(map(1..400, fromJSON(j)))`, items},
		{"let n = 1..20000; len(map(1..400, groupBy(n, 0)))", items},
		{"let n = 1..20000; let m = fromPairs(map(n, [#, #])); len(map(1..400, keys(m)))", items},
	} {
		t.Run(c[0], func(t *testing.T) {
			r := newRig(t, "ab\n")
			memtest.Within(t, 192<<20, func() { r.same(r.run("map, set: {result: '" + c[0] + "'}, fields: line")) })
			r.rejected(c[1])
		})
	}
}
