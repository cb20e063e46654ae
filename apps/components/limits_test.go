package components_test

import (
	"strings"
	"testing"

	"github.com/gust-stream/gust/internal/memtest"
)

func TestLimitsOfAnExpression(t *testing.T) {
	r := newRig(t, "a\n")
	building := func(expression string) func() error {
		return func() error { _, err := r.build("filter, where: '" + expression + "'"); return err }
	}
	memtest.Refused(t, "nesting depth", 32<<20, building(strings.Repeat("(", 200_000)))
	memtest.Refused(t, "maximum allowed nodes", 16<<20, building(strings.Repeat("1+", 6000)+"1 > 0"))
	memtest.Proportional(t, 50, func(n int) func() error { return building(strings.Repeat("line > 1 or ", n) + "true") })

	memtest.Within(t, 128<<20, func() {
		r.same(r.run("filter, where: 'len(1..line*1000000000) > 0'", `filter, id: b, from: in, where: 'repeat("x", line*1000000000) == ""'`))
	})
	r.rejected("memory budget exceeded", "memory budget exceeded")
}

func TestAComparisonChainCannotDoubleAnExpression(t *testing.T) {
	nested := "line"
	for range 16 {
		nested = "(0 < " + nested + " < 2 ? 1 : 0)"
	}
	if _, err := newRig(t, "").build("map, set: {a: '" + nested + "'}"); err == nil || !strings.Contains(err.Error(), "too many terms") {
		t.Errorf("got %v", err)
	}
}

func TestNothingEscapesTheBudgetOfAnExpression(t *testing.T) {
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

func TestTheAssignmentsOfAMapShareOneBudgetForEachTuple(t *testing.T) {
	r := newRig(t, "400000\n400000\n600000\n")
	r.same(r.run("map, set: {a: 'len(1..int(text))', b: 'len(1..a)'}, fields: b"), `{"b":400000}`, `{"b":400000}`)
	r.rejected(`setting "b": memory budget exceeded`)
}

func TestLimitsOfParsedJSON(t *testing.T) {
	r := newRig(t, `{"a": `+strings.Repeat("9", 1001)+"}\n"+`{"a": `+strings.Repeat("[", 200_000)+strings.Repeat("]", 200_000)+"}\n")
	memtest.Within(t, 128<<20, func() { r.same(r.run("json, fields: a")) })
	r.rejected("over 1000 digits", "exceeded max depth")
}
