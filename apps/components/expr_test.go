package components_test

import (
	"fmt"
	"strings"
	"testing"
)

// parsedRow has the kinds of value that a parser gives.
const parsedRow = `{"big": 9223372036854775808, "most": 9223372036854775807, "odd": 9007199254740993, "ids": [1, 2, 2], "two": 2.0, "zero": 0,` +
	`"word": "日本語 text", "at": "2024-02-29T12:00:00Z", "old": "1600-01-01", "inner": {"status": "404", "low": "9", "high": "10", "n": 18446744073709551616}}`

const parseRow = "json, fields: [big, most, odd, ids, two, zero, word, at, old, inner], types: {at: time, old: time}"

func TestExpressionsAreRightForParsedValues(t *testing.T) {
	for _, c := range [][2]string{
		{"string(big)", `"9223372036854775808"`},
		{"[string(inner.n), toJSON(big), type(big), big ?? 0]", `["18446744073709551616","9223372036854775808","int",9223372036854775808]`},
		{"[most + 1, most * 2, -most - 2, sum([most, most]), abs(-most - 1)]", "[9223372036854775808,18446744073709551614,-9223372036854775809,18446744073709551614,9223372036854775808]"},
		{"[big == most + 1, big > most, big in [inner.n / 2], odd == 9007199254740992.0]", "[true,true,true,false]"},
		{"[round(odd), int(1e19), fromJSON(string(odd)), bitshl(1, 64)]", "[9007199254740993,10000000000000000000,9007199254740993,18446744073709551616]"},
		{"[groupBy(ids, #)[2], groupBy([1, 2, 2], #)[ids[1]], groupBy(ids, #)[two], len(groupBy(ids, #)[3])]", "[[2,2],[2,2],[2,2],0]"},
		{"[2 in groupBy(ids, #), get(groupBy(ids, #), 1), fromPairs([[ids[0], 5]])[1], len(groupBy([big, most + 1], #))]", "[true,[1],5,1]"},
		{"fromJSON(toJSON(groupBy(ids, #)))", `{"1":[1],"2":[2,2]}`},
		{"map(1..20, keys(inner)[0] + values(inner)[0]) | uniq()", `["high10"]`},
		{`[word[0], word[:2], word[:len(word) - 1], word[indexOf(word, "t"):], last(word)]`, `["日","日本","日本語 tex","text","t"]`},
		{`[at.Month() == 2, at.Weekday() in [4], string(at.Month()), at.ISOWeek(), at.Unix() % 60, old.UnixNano()]`, `[true,true,"February",[2024,9],0,-11676096000000000000]`},
		{`len(groupBy([at, at.In(timezone("Asia/Tokyo"))], #))`, "1"},
		{`[max(at, old) == at, at + duration("1h") * 1.5, mean(ids[:0])]`, `[true,"2024-02-29T13:30:00Z",null]`},
		{`[fromBase64("/w=="), toBase64(fromBase64("/w=="))]`, `["/w==","/w=="]`},
	} {
		t.Run(c[0], func(t *testing.T) {
			r := newRig(t, parsedRow)
			r.same(r.run(parseRow, "map, set: {r: '"+c[0]+"'}, fields: r"), fmt.Sprintf(`{"r":%s}`, c[1]))
			r.rejected()
		})
	}
}

func TestAnExpressionWithNoRightResultSaysWhy(t *testing.T) {
	for _, c := range [][2]string{
		{"two / zero", "division by zero"},
		{"two ** 2000", "too large for a float"},
		{"ids[two / 4]", "want a whole number, not 0.5"},
		{"sort(inner)", "sort: want an array, not map"},
		{"max(word)", "max: want numbers, times or durations, not string"},
		{"at - old", "over 292 years"},
		{`at - at == zero`, "a duration is compared with a number"},
		{`date("Thu, 29 Feb 2024 12:00:00 XST")`, `the zone "XST" is ambiguous`},
		{"inner.status == 404", `the text "404" is compared with a number`},
		{"inner.low < inner.high", "a number written as text"},
		{`any(ids, # == "2")`, `the text "2" is compared with a number`},
		{`groupBy(ids, #)["2"]`, `the map has the key "2" as a number, not as string`},
		{`fromPairs([[ids[0], 0], ["1", 0]])`, `two keys of a map are both written as "1"`},
		{`upper(fromBase64("/w=="))`, "not UTF-8"},
		{"big.Lsh(big, 9)", "int has no method Lsh"},
	} {
		t.Run(c[0], func(t *testing.T) {
			r := newRig(t, parsedRow)
			r.same(r.run(parseRow, "map, set: {r: '"+c[0]+"'}, fields: r"))
			r.rejected(c[1])
		})
	}
}

func TestBytesInAFieldAreTheTextThatTheyHold(t *testing.T) {
	r := newRig(t, "ab\n")
	uses := []string{"string(b)", "b == text", `b startsWith "a"`, "upper(b)", "len(b)", "toBase64(b)"}
	r.same(r.run(`map, set: {b: 'b"ab"', r: '[`+strings.Join(uses, ", ")+`]'}, fields: r`), `{"r":["ab",true,true,"AB",2,"YWI="]}`)
}
