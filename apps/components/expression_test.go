package components_test

import (
	"fmt"
	"testing"
)

// parsedRow has the kinds of value that a parser gives.
const parsedRow = `{"big": 9223372036854775808, "most": 9223372036854775807, "ids": [1, 2, 2], "two": 2.0, "huge": 1e19, "at": "1970-01-01T00:00:02Z",` +
	`"inner": {"n": 18446744073709551616, "same": 9223372036854775808, "ids": [2]}}`

const parseRow = "json, fields: [big, most, ids, two, huge, at, inner], types: {at: time}"

func TestExpressionsAreRightForParsedValues(t *testing.T) {
	for _, c := range [][2]string{
		{"string(big)", `"9223372036854775808"`},
		{"[string(inner.n), string([big]), toJSON(big), big.String()]", `["18446744073709551616","[9223372036854775808]","9223372036854775808","9223372036854775808"]`},
		{"[type(big), float(big) > 9e18, big ?? 0, {a: [inner.n]}]", `["int",true,9223372036854775808,{"a":[18446744073709551616]}]`},
		{"[big == inner.same, big == inner.n, big == most, big in [1, inner.same], uniq([big, inner.same])]", "[true,false,false,true,[9223372036854775808]]"},
		{"[groupBy([big, inner.same], #), groupBy([big], #)[inner.same]]", `[{"9223372036854775808":[9223372036854775808,9223372036854775808]},[9223372036854775808]]`},
		{"[groupBy(ids, #)[2], groupBy([1, 2, 2], #)[ids[1]], groupBy(ids, #)[inner.ids[0]], len(groupBy(ids, #)[3])]", "[[2,2],[2,2],[2,2],0]"},
		{"[groupBy(ids, #)[two], groupBy(ids, # / 1)[2], groupBy(ids, #)[at.Unix()], get(groupBy(ids, #), two)]", "[[2,2],[2,2],[2,2],[2,2]]"},
		{"[2 in groupBy(ids, #), two in groupBy(ids, #), fromPairs([[ids[0], 5]])[1], fromPairs([[two, 5]])[2], inner.ids == [2]]", "[true,true,5,5,true]"},
		{`string(b"ab")`, `"ab"`},
		// The guards change nothing else.
		{"most + 1", "-9223372036854775808"},
		{"[0 < ids[ids[0]] < 3, 0 < len(map(ids, #)) < 3, two in 1..3, 2.5 in ids, inner?.none?.[two]]", "[true,false,true,false,null]"},
		{"let n = len(ids); [reduce(ids, #acc + #), reduce(ids, #acc * #, n), sortBy(ids, -#), sum(map(ids, # * n)), map(filter(ids, # > 1), #index)]", "[5,12,[2,2,1],15,[0,1]]"},
		{`let later = at.Add(duration("1h")); [later.Hour(), map([at], #.Year()), let zone = timezone("Asia/Tokyo"); at.In(zone).Hour()]`, "[1,[1970],9]"},
	} {
		t.Run(c[0], func(t *testing.T) {
			r := newRig(t, parsedRow)
			r.same(r.run(parseRow, "map, set: {r: '"+c[0]+"'}, fields: r"), fmt.Sprintf(`{"r":%s}`, c[1]))
			r.rejected()
		})
	}
}

func TestAnExpressionWithNoRightResultSaysWhy(t *testing.T) {
	const beyond = "an integer beyond 64 bits"
	for _, c := range [][2]string{
		{"big + 1", beyond}, {"-big", beyond}, {"big > 1", beyond}, {"int(big)", beyond}, {"abs(big)", beyond}, {"round(big)", beyond},
		{"max(big, 1)", beyond}, {"sum([big])", beyond}, {"mean([big])", beyond}, {"sort([big, 1])", beyond}, {"ids[big]", beyond}, {"bitand(big, 1)", beyond},
		{"int(huge)", "1e+19 does not fit in 64 bits"},
		{`string(b"\xff")`, "not UTF-8"},
	} {
		t.Run(c[0], func(t *testing.T) {
			r := newRig(t, parsedRow)
			r.same(r.run(parseRow, "map, set: {r: '"+c[0]+"'}, fields: r"))
			r.rejected(c[1])
		})
	}
}
