package components_test

import (
	"strings"
	"testing"

	"github.com/gust-stream/gust/internal/testing/memtest"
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

func TestASharedListCountsEachTimeThatItIsEmitted(t *testing.T) {
	r := newRig(t, "a\n")
	memtest.Within(t, 16<<20, func() { r.same(r.run("map, set: {tree: 'reduce(1..20, [#acc, #acc], text)'}, fields: line")) })
	r.rejected("over 1000000 items")
}

func TestLimitsOfParsedJSON(t *testing.T) {
	r := newRig(t, `{"a": `+strings.Repeat("9", 1001)+"}\n"+`{"a": `+strings.Repeat("[", 200_000)+strings.Repeat("]", 200_000)+"}\n")
	memtest.Within(t, 128<<20, func() { r.same(r.run("json, fields: a")) })
	r.rejected("over 1000 digits", "exceeded max depth")
}
